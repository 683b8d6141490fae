"""This package computes vectors from counts without training: SPPMI and its SVD."""
