"""Tests of the .tflite importer, against LiteRT."""
