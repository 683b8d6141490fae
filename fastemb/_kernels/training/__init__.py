"""Kernels that plan steps, take them, and merge their changes."""
