"""Kernels from bytes to tokens, ids, n-grams, phrases and numbers."""
