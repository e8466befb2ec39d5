"""Holds a model file to its source model. `sdk-gen verify` and run.py on a device share all of it."""
