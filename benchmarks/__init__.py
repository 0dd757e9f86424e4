"""Measurements of speed and accuracy. Most modules are commands: `python -m benchmarks.NAME`."""
