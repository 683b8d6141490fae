"""This package counts co-occurrences, and computes association measures from the counts."""
