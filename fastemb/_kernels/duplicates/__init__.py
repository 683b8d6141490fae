"""These kernels find the texts that repeat each other."""
