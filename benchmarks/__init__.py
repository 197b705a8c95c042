"""Recall, speed and soak benchmarks. Run each with `python -m benchmarks.NAME --help`."""
