"""Kernels that count windows and work on sparse rows."""
