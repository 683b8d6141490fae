"""The texts' labels, as numbers."""

import unicodedata
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError, DataError
from fastemb._input.options import FileOptions
from fastemb._input.sources import column_values
from fastemb._input.strings import is_missing

Labels = Iterable[Any] | str | int
NO_LABEL = -1


def _as_typed(cell: str) -> str:
    """People do not type a label the same way each time."""
    return unicodedata.normalize("NFKC", " ".join(cell.split())).casefold()


def label_numbers(labels: Any, texts: Any, options: FileOptions) -> NDArray[np.int32]:
    """`labels` has one for each text, or picks a column of `texts`. They are numbered as they turn up."""
    if isinstance(labels, str | int):
        labels = map(_as_typed, column_values(texts, labels, options, "labels"))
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
