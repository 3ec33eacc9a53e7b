"""Measurements of speed. Run them from the project's root, as `python -m benchmarks.NAME`."""
