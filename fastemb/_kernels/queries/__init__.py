"""Kernels on finished vectors: sums of rows, pooling and analogies."""
