"""This module tells what Numba's settings mean for our kernels."""

from llvmlite import binding
from numba import config


def cpu_features() -> str:
    """Return the CPU features that Numba compiles for, such as "+avx2,-avx512f"."""
    if config.CPU_FEATURES is not None:
        return config.CPU_FEATURES
    try:
        return binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on this system
        return ""


def is_jit_disabled() -> bool:
    return bool(config.DISABLE_JIT)


def has_a_name_but_no_features() -> bool:
    """Return whether Numba's settings name a CPU but not its features.

    Numba then compiles for the named CPU with the features of the host.
    """
    return config.CPU_NAME is not None and config.CPU_FEATURES is None
