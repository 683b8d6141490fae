"""These kernels turn bytes into tokens, ids, n-grams, phrases and numbers."""
