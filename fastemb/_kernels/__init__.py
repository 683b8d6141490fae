"""Numba kernels: arrays and scalars in, arrays out. Nothing here checks bounds.

Other packages write `_kernels.module.kernel(...)`, so Numba is imported at the first call.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastemb._kernels import (  # noqa: F401
        analogies,
        association,
        bags,
        cbow,
        cooccurrence,
        decimals,
        jit,
        key_table,
        ngrams,
        normalising,
        pairs,
        phrases,
        pooling,
        row_sums,
        sampling,
        sparse,
        step,
        tokens,
        update,
        utf8,
        word_table,
        workspace,
    )


def __getattr__(name: str) -> ModuleType:
    if name.startswith("_"):
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
