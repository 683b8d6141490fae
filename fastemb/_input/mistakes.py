"""These sources could be read, but would not give the texts that their owner means."""

import os
from collections.abc import Callable, Iterator, Sequence, Set
from itertools import chain, islice
from typing import Any

import numpy as np

from fastemb._base.errors import ArgumentTypeError
from fastemb._input.tables.frames import is_frame

_ITEMS_WORTH_CHECKING = 100


def _is_list_like(source: Any) -> bool:
    if isinstance(source, str | bytes) or hasattr(source, "tocoo") or hasattr(source, "schema"):
        return False
    return isinstance(source, Iterator | Sequence | Set) or hasattr(source, "dtype")


def _first_items(source: Any, is_suspect: Callable[[Any], bool]) -> tuple[list[Any], Any]:
    """Return the first items if all are suspect, and the source, which may have to be put together again."""
    if not _is_list_like(source):
        return [], source
    items = iter(source)
    first = []
    are_suspect = True
    for item in islice(items, _ITEMS_WORTH_CHECKING):
        first.append(item)
        if not is_suspect(item):
            are_suspect = False
            break
    return first if are_suspect else [], chain(first, items) if items is source else source


def refuse_file_names(source: Any) -> Any:
    """Refuse strings that all name files. Return the source to go on with."""
    names, source = _first_items(source, lambda item: isinstance(item, str) and os.path.isfile(item))
    if names:
        raise ArgumentTypeError(
            "strings in a list or an iterable are taken as text, but these name files "
            f"({str(names[0])!r}); to read the files, pass pathlib.Path objects"
        )
    return source


def refuse_rows(source: Any, advice: str, *, has_prepared_tokens: bool) -> Any:
    """Refuse rows such as (id, text), which would pass for token lists. Return the source to go on with.

    A prepared token may hold a space, so lists of those are let through.
    """
    kinds = tuple if has_prepared_tokens else tuple | list | np.ndarray
    if is_frame(source):
        return source
    rows, source = _first_items(source, lambda item: isinstance(item, kinds))
    if len({*map(len, rows)}) == 1:
        for column in zip(*rows, strict=True):
            with_spaces = sum(isinstance(cell, str) and " " in cell.strip() for cell in column)
            if 2 * with_spaces >= len(column):
                raise ArgumentTypeError(
                    f"a row such as {rows[0]!r:.80} would be read as a list of tokens, with each text as one "
                    f"word; {advice}"
                )
    return source


def refuse_array_of_texts(source: Any) -> None:
    shape: Any = getattr(source, "shape", ())
    if len(shape) == 2 and (cells := np.asarray(source[:100])).size and cells.dtype.kind in "OUT":
        spaces = np.array([[str(cell).count(" ") for cell in row] for row in cells[:, :100]])
        if (spaces.any() and shape[1] == 1) or spaces.mean(axis=0).max() > 2:
            advice = "pass one column, such as array[:, 0]"
            raise ArgumentTypeError(f"a 2-D array's rows are token lists, but these hold texts; {advice}")
