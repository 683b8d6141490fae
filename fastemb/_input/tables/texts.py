"""A column of texts or of token lists becomes the bytes of a stream. Each row gives a text, even if empty."""

from typing import Any

import numpy as np

from fastemb import _kernels
from fastemb._base.options import describe_size
from fastemb._input.decoding import MAX_RECORD_BYTES
from fastemb._input.tables.arrow import (
    Column,
    compute,
    first_true,
    holds_lists,
    holds_strings,
    pa,
    plain,
    strings_of,
)
from fastemb._input.tables.table import Batch, Table
from fastemb._input.tables.typed import TypedTable
from fastemb._input.token_lists import TOKEN_BREAK, TOKEN_LIST_BREAK, spelled_ids


def require_texts(table: Table, batch: Batch, cells: Column, wanted: str) -> Column:
    """Return the cells as valid UTF-8, which kernels trust that they get."""
    if not holds_strings(cells):
        row = first_true(compute.invert(cells.is_null(nan_is_null=True)))
        if row >= 0:
            raise table.error_in(batch, row, f"the field holds {cells[row].as_py()!r:.40}, not {wanted}")
        return pa.nulls(len(cells), pa.string())
    if isinstance(table, TypedTable):
        try:
            cells.validate(full=True)
        except pa.ArrowInvalid:
            raise table.error_in(batch, 0, "this text or one soon after it is not valid UTF-8") from None
    return cells


def as_lines(table: Table, batch: Batch) -> bytes:
    """Write a line for each text of the batch's first column. A null is an empty text."""
    data, offsets = strings_of(require_texts(table, batch, batch.columns[0], "a string"))
    lengths = np.diff(offsets)
    if table.is_file and lengths.max(initial=0) > MAX_RECORD_BYTES:
        problem = f"the text is longer than the limit of {describe_size(MAX_RECORD_BYTES)}"
        raise table.error_in(batch, int(lengths.argmax()), problem)
    lines = np.empty(len(data) + len(lengths), np.uint8)
    _kernels.cells.join_as_lines(data, offsets, lines)
    return lines.tobytes()


def tokens_in(kind: Any) -> tuple[bool, bool]:
    """Tell whether a column of this type holds token lists, and whether those are of integer ids."""
    return holds_lists(kind), holds_lists(kind) and pa.types.is_integer(kind.value_type)


def as_token_lists(table: Table, batch: Batch) -> bytes:
    """Write the lists of the batch's first column in the form of `token_list_chunks`."""
    lists = batch.columns[0]
    if not holds_lists(lists.type):
        require_texts(
            table,
            batch,
            lists.cast(pa.large_binary()) if holds_strings(lists) else lists,
            "a list, as in the first file",
        )
        return TOKEN_LIST_BREAK * len(lists)
    tokens = plain(lists.flatten())
    ends = np.cumsum(np.asarray(compute.list_value_length(lists).fill_null(0)), dtype=np.int64)
    is_usable = holds_strings(tokens) or pa.types.is_integer(tokens.type)
    if len(tokens) and (tokens.null_count or not is_usable):
        row = int(np.searchsorted(ends, max(0, first_true(tokens.is_null())), "right"))
        raise table.error_in(batch, row, "tokens must be all strings or all integers, and none may be null")
    if pa.types.is_integer(tokens.type):
        return spelled_ids(np.asarray(tokens), ends, table.name)
    data, offsets = strings_of(require_texts(table, batch, tokens, "a string"))
    spelled = np.insert(data, offsets[1:], TOKEN_BREAK[0])
    return np.insert(spelled, offsets[ends] + ends, TOKEN_LIST_BREAK[0]).tobytes()
