"""This package holds every use of what Numba and llvmlite do not document.

tests/kernels/test_numba_internals.py has a test for each use. What happens where Numba differs depends on the
module. `shortcuts` and `calling` fall back to plain `njit`. `machine_code` leaves the kernels uncached, with
a warning. We cannot do without `lowering` and `settings`, so they give an error.
"""
