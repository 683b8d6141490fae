"""Comparisons with other tools. Run `python -m benchmarks.run --help` in a clone."""
