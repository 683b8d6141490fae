"""We save in the safetensors layout, which has a header in JSON and then the tensors back to back."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from fastemb._base.atomic import PathLike, atomic_file
from fastemb._base.machine import require_disk

Tensors = Mapping[str, NDArray[Any] | None]
DTYPES: dict[str, np.dtype[Any]] = {
    "F64": np.dtype("<f8"),
    "I64": np.dtype("<i8"),
    "F32": np.dtype("<f4"),
    "I32": np.dtype("<i4"),
    "F16": np.dtype("<f2"),
    "I8": np.dtype("i1"),
    "U8": np.dtype("u1"),
}
LENGTH_BYTES = 8  # the file starts with the length of its header
ALIGNMENT = 64
_DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_BYTES_PER_WRITE = 1 << 24


def _pieces(array: NDArray[Any]) -> Iterator[memoryview]:
    """Yield the array's bytes, without copying the whole if its rows are padded."""
    rows = max(1, _BYTES_PER_WRITE * len(array) // max(1, array.nbytes))
    for start in range(0, len(array), rows):
        yield np.ascontiguousarray(array[start : start + rows]).data


def checksum_of(array: NDArray[Any]) -> int:
    checksum = 0
    for piece in _pieces(array):
        checksum = zlib_ng.crc32(piece, checksum)
    return checksum


def _in_order(tensors: Tensors) -> list[tuple[str, NDArray[Any]]]:
    """Sort the tensors with the widest types first, which aligns them all in a layout that allows no gaps."""
    present = [(name, array) for name, array in tensors.items() if array is not None]
    return sorted(present, key=lambda item: (-item[1].itemsize, item[0]))


def header_of(tensors: Tensors, metadata: Mapping[str, str]) -> bytes:
    """Return all the bytes that come before the first tensor."""
    header: dict[str, Any] = {"__metadata__": metadata}
    size = 0
    for name, array in _in_order(tensors):
        span = [size, size + array.nbytes]
        header[name] = {"dtype": _DTYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": span}
        size += array.nbytes
    encoded = json.dumps(header, separators=(",", ":")).encode()
    encoded += b" " * (-(len(encoded) + LENGTH_BYTES) % ALIGNMENT)
    return len(encoded).to_bytes(LENGTH_BYTES, "little") + encoded


def pieces_of(tensors: Tensors) -> Iterator[memoryview]:
    """Yield all that follows the header."""
    for _, array in _in_order(tensors):
        yield from _pieces(array)


def write_safetensors(path: PathLike, header: bytes, tensors: Tensors) -> None:
    size = sum(array.nbytes for _, array in _in_order(tensors))
    with atomic_file(path) as file:
        require_disk(size, os.path.dirname(file.name), os.fspath(path), "free some or write elsewhere")
        file.write(header)
        file.writelines(pieces_of(tensors))
