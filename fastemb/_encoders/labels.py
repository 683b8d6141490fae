"""This module turns the texts' labels into numbers."""

import unicodedata
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError, DataError
from fastemb._input.other_columns import ValueColumn
from fastemb._input.strings import is_missing

Labels = Iterable[Any] | str | int
NO_LABEL = -1


def _as_typed(cell: str) -> str:
    """Normalise a label's spaces, case and Unicode form, as people do not type it the same way each time."""
    return unicodedata.normalize("NFKC", " ".join(cell.split())).casefold()


def label_column(labels: Labels | None) -> ValueColumn | None:
    """Return the column to read beside the texts, if `labels` picks one."""
    return ValueColumn("labels", labels) if isinstance(labels, str | int) else None


def label_numbers(labels: Any) -> NDArray[np.int32]:
    """Number the labels of a list, or of a column that has been read, in the order in which they turn up."""
    if isinstance(labels, ValueColumn):
        labels = map(_as_typed, labels.strings())
    elif hasattr(labels, "to_pylist"):
        labels = labels.to_pylist()
    elif (
        isinstance(labels, Mapping | Set | bytes)
        or not isinstance(labels, Iterable)
        or getattr(labels, "ndim", 1) != 1
    ):
        raise ArgumentTypeError(
            f"labels must be a list with one for each text, or the name of a column, not {labels!r:.60}"
        )
    numbers: dict[Any, int] = {}

    def number(label: Any) -> int:
        if is_missing(label) or (isinstance(label, str) and not label.strip()):
            return NO_LABEL
        try:
            return numbers.setdefault(label, len(numbers))
        except TypeError:
            raise ArgumentTypeError(f"a label must be one string or number, not {label!r:.60}") from None

    found = np.fromiter(map(number, labels), np.int32)
    if len(numbers) < 2:
        problem = (
            f"every labelled text has the label {next(iter(numbers))!r:.60}" if numbers else "none is given"
        )
        raise DataError(f"there must be at least two different labels, but {problem}")
    return found
