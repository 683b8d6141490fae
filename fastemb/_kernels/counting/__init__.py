"""These kernels count windows and work on sparse rows."""
