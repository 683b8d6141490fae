"""This module writes a .npy matrix whose number of rows is known only at the end."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.format import MAGIC_PREFIX, write_array_header_1_0
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike, atomic_file
from fastemb._base.outputs import FileKind
from fastemb._input.archives import first_bytes

_HEADER = re.compile(
    re.escape(MAGIC_PREFIX) + rb"(?s:.{4})\{'descr': '<f4', 'fortran_order': False, 'shape': \(\d+, \d+\), \}"
)
NPY_ARRAY = FileKind("a .npy matrix of float32", lambda path: bool(_HEADER.match(first_bytes(path, 128))))


def write_rows(path: PathLike, blocks: Iterable[NDArray[np.float32]], dim: int) -> int:
    """Write the blocks to a .npy file, and return the number of rows.

    NumPy pads its header so that the first axis can grow in place.
    """
    rows, failure = 0, None

    def watched() -> Iterator[NDArray[np.float32]]:
        nonlocal failure
        try:
            yield from blocks
        except OSError as error:
            failure = error
            raise

    try:
        with atomic_file(path) as file:
            write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (0, dim)})
            for block in watched():
                file.write(block.data)
                rows += len(block)
            file.seek(0)
            write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (rows, dim)})
    except OSError as error:
        raise failure or error from None  # the source's own error is no failure to write
    return rows
