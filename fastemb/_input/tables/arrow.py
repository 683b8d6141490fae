"""This module imports pyarrow at the first table, and views its buffers as NumPy's arrays."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Column = Any  # a pyarrow.Array


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


pa = _LazyModule("pyarrow")
compute = _LazyModule("pyarrow.compute")
csv = _LazyModule("pyarrow.csv")
json = _LazyModule("pyarrow.json")
parquet = _LazyModule("pyarrow.parquet")


class Strings(NamedTuple):
    """String i is data[offsets[i] : offsets[i + 1]]."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]


def plain(column: Any) -> Column:
    """Return the column as one array, in a layout that the functions here know."""
    if isinstance(column, pa.ChunkedArray):
        chunks = [*map(plain, column.chunks)] or [plain(pa.nulls(0, column.type))]
        return chunks[0] if len(chunks) == 1 else pa.concat_arrays([*map(_unbounded, chunks)])
    if pa.types.is_dictionary(column.type):
        return _unbounded(plain(column.dictionary)).take(column.indices)
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def _unbounded(column: Column) -> Column:
    """Let a column of strings grow beyond the 2 GB that the offsets of Arrow's usual type can reach."""
    return column.cast(pa.large_string()) if column.type == pa.string() else column


def joined_by_lines(first: Column, second: Column) -> Column:
    """Join two columns of strings cell by cell, with a line break where both have something."""
    kind = pa.large_string()
    has_both = pa.array(is_filled_in(first) & is_filled_in(second))
    breaks = compute.if_else(has_both, pa.scalar("\n", kind), pa.scalar("", kind))
    sides = [cells.cast(kind).fill_null("") for cells in (first, second)]
    return compute.binary_join_element_wise(*sides, breaks)


def holds_strings(column: Column) -> bool:
    return column.type in (pa.string(), pa.large_string())


def holds_lists(kind: Any) -> bool:
    return hasattr(kind, "value_field") and not pa.types.is_map(kind)


def _buffers(column: Column) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """Return the bytes of a column's strings, and offsets that may not start at 0.

    A null is an empty string.
    """
    if column.null_count:
        column = column.fill_null("")
    if not len(column):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = column.buffers()
    kind = np.int32 if column.type == pa.string() else np.int64
    bounds = np.frombuffer(offsets, kind, column.offset + len(column) + 1)[column.offset :]
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds


def strings_of(column: Column) -> Strings:
    data, bounds = _buffers(column)
    return Strings(data, np.subtract(bounds, bounds[0], dtype=np.int64))


def occurrences_of(character: str, column: Column) -> int:
    """Count an ASCII character in a column of strings."""
    return int(np.count_nonzero(_buffers(column)[0] == ord(character)))


def is_filled_in(column: Column) -> NDArray[np.bool_]:
    """Tell for each cell whether it is neither null nor an empty string."""
    if holds_strings(column):
        _, bounds = _buffers(column)
        return bounds[1:] > bounds[:-1]
    return np.asarray(column.is_valid()) if column.null_count else np.ones(len(column), np.bool_)


def values_of(column: Column) -> list[Any]:
    """Return the cells as Python's values.

    Bytes that are not UTF-8, which a vocabulary may hold, become surrogates.
    """
    if not holds_strings(column):
        return column.to_pylist()
    cells = column.cast(pa.large_binary()).to_pylist()
    return [None if cell is None else cell.decode(errors="surrogateescape") for cell in cells]


def column_of(texts: Sequence[str | None]) -> Column:
    """Make a column of strings, and turn surrogates back into bytes. This reverses `values_of`."""
    encoded = [None if text is None else text.encode(errors="surrogateescape") for text in texts]
    return pa.array(encoded, pa.large_binary()).view(pa.large_string())


def first_true(mask: Column) -> int:
    return compute.index(mask, True).as_py()
