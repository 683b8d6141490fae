"""A value that is no string has one spelling, whether Arrow or Python has parsed it."""

import numbers
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from fastemb._input.strings import is_missing
from fastemb._input.tables.arrow import Column, column_of, compute, holds_strings, pa

LARGEST_WHOLE_FLOAT = 2**53


def is_one_value(value: object) -> bool:
    """Tell whether a value prints as a name, as a number, a date or a UUID does, and a list does not."""
    if isinstance(value, str | numbers.Number):
        return True
    return not isinstance(value, Iterable) and type(value).__str__ is not object.__str__


def spelling(value: Any) -> str | None:
    """Spell a value as it prints. A whole float is an integer that pandas has met beside a gap."""
    if is_missing(value):
        return None
    is_float = isinstance(value, float | np.floating)
    if is_float and abs(value) <= LARGEST_WHOLE_FLOAT and value == int(value):
        return str(int(value))
    return str(value)


def as_integers(cells: Column) -> Column | None:
    """Return the column as int64, or None unless each of its cells is a whole number or missing."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), pa.int64())
    if pa.types.is_floating(cells.type):
        cells = compute.if_else(compute.is_nan(cells), None, cells)
        if (compute.max(compute.abs(cells)).as_py() or 0) > LARGEST_WHOLE_FLOAT:
            return None
    elif not pa.types.is_integer(cells.type):
        return None
    with suppress(pa.ArrowInvalid):  # a fraction, or a number beyond int64
        return cells.cast(pa.int64())
    return None


def as_strings(cells: Column) -> Column:
    """Spell each cell of a column of single values."""
    if holds_strings(cells):
        return cells
    if pa.types.is_integer(cells.type):
        return cells.cast(pa.string())
    if pa.types.is_floating(cells.type):  # NumPy prints a float32 with the digits that it has
        return column_of([*map(spelling, cells.to_numpy(zero_copy_only=False))])
    if pa.types.is_binary(cells.type) or pa.types.is_large_binary(cells.type):
        with suppress(pa.ArrowInvalid):  # old writers of Parquet do not mark their strings
            return cells.cast(pa.large_string())
    try:
        return column_of([*map(spelling, cells.to_pylist())])
    except (ValueError, OverflowError):  # a time that Python's types cannot hold
        return cells.cast(pa.string())
