"""This package compares fastemb with other tools. Run `python -m benchmarks.run --help` in a clone."""
