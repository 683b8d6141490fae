"""This package holds the Numba kernels, in a folder for each stage.

A kernel takes arrays and scalars, and returns scalars. Nothing here checks bounds. Other packages write
`_kernels.module.kernel(...)`, without the stage, so Numba is imported at the first call.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from fastemb._kernels.interrupts import uninterrupted
from fastemb._kernels.versions import needs_a_known_numba

if TYPE_CHECKING:
    from fastemb._kernels import jit, key_table, sampling, walks  # noqa: F401
    from fastemb._kernels.counting import association, cooccurrence, gradients, sparse  # noqa: F401
    from fastemb._kernels.duplicates import buckets, forms, leaders, runs, scores, sketching  # noqa: F401
    from fastemb._kernels.internals import settings  # noqa: F401
    from fastemb._kernels.queries import (  # noqa: F401
        analogies,
        best,
        bm25,
        candidates,
        correlations,
        keywords,
        pooling,
        products,
        row_sums,
        scan,
        units,
    )
    from fastemb._kernels.reading import (  # noqa: F401
        cells,
        decimals,
        ngrams,
        normalising,
        phrases,
        segments,
        tokens,
        utf8,
        word_table,
    )
    from fastemb._kernels.training import (  # noqa: F401
        bags,
        cbow,
        contrast,
        glove,
        inference,
        marks,
        merging,
        pairs,
        step,
        update,
        windows,
        workspace,
    )


def _imported(name: str) -> ModuleType:
    with needs_a_known_numba():
        return import_module(name)


def __getattr__(name: str) -> ModuleType:
    folder = Path(__file__).parent
    path = None if name.startswith("_") else next(folder.rglob(f"{name}.py"), None)
    if path is None:
        raise AttributeError(name)
    full_name = ".".join([__name__, *path.relative_to(folder).with_suffix("").parts])
    module = uninterrupted(lambda: _imported(full_name))
    globals()[name] = module
    return module
