"""These sources could be read, but would not give the texts that their owner means."""

import os
import re
from collections.abc import Callable, Iterator, Sequence, Set
from itertools import chain, islice
from typing import Any

import numpy as np

from fastemb._base.errors import ArgumentTypeError
from fastemb._input.tables.frames import is_frame

_ITEMS_WORTH_CHECKING = 100
_RAW_CHINESE = re.compile("[\u3040-\u30ff\u3400-\u9fff]{4}")  # or Japanese; few words are so long


def _is_list_like(source: Any) -> bool:
    if isinstance(source, str | bytes) or hasattr(source, "tocoo") or hasattr(type(source), "schema"):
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


def _is_text(cell: object, row: object) -> bool:
    """Tell a text from a token. Segmenters give lists, so only a row of another type may hold raw Chinese."""
    if not isinstance(cell, str):
        return False
    return " " in cell.strip() or (not isinstance(row, list) and bool(_RAW_CHINESE.search(cell)))


def refuse_rows(source: Any, advice: str, *, has_prepared_tokens: bool) -> Any:
    """Refuse rows such as (id, text), which would pass for token lists. Return the source to go on with.

    A prepared token may hold a space, so lists of those are let through.
    """

    def may_be_a_row(item: object) -> bool:
        if isinstance(item, list | np.ndarray):
            return not has_prepared_tokens
        return not isinstance(item, str | bytes) and isinstance(item, Sequence)

    if is_frame(source):
        return source
    rows, source = _first_items(source, may_be_a_row)
    if len({*map(len, rows)}) == 1:
        for column in zip(*rows, strict=True):
            if 2 * sum(map(_is_text, column, rows)) >= len(column):
                raise ArgumentTypeError(
                    f"a row such as {tuple(rows[0])!r:.80} would be read as a list of tokens, with each text "
                    f"as one word; {advice}"
                )
    return source


def refuse_array_of_texts(source: Any) -> None:
    shape: Any = getattr(source, "shape", ())
    if len(shape) == 2 and (cells := np.asarray(source[:100])).size and cells.dtype.kind in "OUT":
        spaces = np.array([[str(cell).count(" ") for cell in row] for row in cells[:, :100]])
        if (spaces.any() and shape[1] == 1) or spaces.mean(axis=0).max() > 2:
            advice = "pass one column, such as array[:, 0]"
            raise ArgumentTypeError(f"a 2-D array's rows are token lists, but these hold texts; {advice}")
