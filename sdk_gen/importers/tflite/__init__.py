"""The TFLite importer. runtime_py.tflite reads the file."""

from runtime_py.verification.litert import is_tflite

from .source import TfliteSource, parse_tflite

__all__ = ["TfliteSource", "is_tflite", "parse_tflite"]
