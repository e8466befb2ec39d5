"""Reads TFLite files with only numpy, for the importer and for comparisons on a device."""
