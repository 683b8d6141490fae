"""Vectors that are computed from counts and not trained: SPPMI and its SVD."""
