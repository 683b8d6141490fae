"""A table of vectors, such as a CSV file from pandas, has a word and its numbers in each row."""

import re
import sys

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._formats.vector_rows import RowCollector, require_dim
from fastemb._formats.vector_text import trailing_numbers
from fastemb._input.tables.arrow import (
    Column,
    compute,
    holds_lists,
    holds_strings,
    is_filled_in,
    pa,
    values_of,
)
from fastemb._input.tables.columns import INDEX_NAME, WORD_NAME
from fastemb._input.tables.header import has_header_over_vectors, numbers_its_columns
from fastemb._input.tables.layout import DelimitedTable
from fastemb._input.tables.numbers import NumberColumn, parse_numbers
from fastemb._input.tables.table import NUMBER_LIKE, Batch, Table, Width, as_texts, filled, listed, picked
from fastemb._models.vectors import Vectors

_LIST_OF_NUMBERS = re.compile(r"\[-?\d")


def looks_like_table(head: bytes) -> bool:
    """Tell whether a head is anything but plain lines of a word and numbers between spaces or tabs."""
    first, second, *_ = [line for line in head.split(b"\n", 20)[:-1] if line.strip()] + [b"", b""]
    cells = re.split("[ \t]", first.decode(errors="replace").rstrip())
    has_header = any(map(WORD_NAME.fullmatch, cells[1:2])) and b"\t" in first
    has_header |= numbers_its_columns(cells, second.decode(errors="replace"), by_spaces=b"\t" not in first)
    return bool(first) and (
        has_header or not trailing_numbers(first) or bool(re.search(rb"\d[,;|] [-\d]", first))
    )


def _word_like_columns(table: Table) -> list[int]:
    texts = table.text_columns()
    if isinstance(table, DelimitedTable):
        return texts
    # Here a cell may be a whole vector.
    return [column for column in texts if not _LIST_OF_NUMBERS.match(table.top[1].cells[column])]


def _places_by_name(table: Table) -> list[int]:
    """Return the word's column and then the numbers', if the header has the word in a later column.

    The word may stand after an index, or anywhere else.
    """
    names = [name.strip() for name in filled(table.first)]
    has_index = bool(names and INDEX_NAME.fullmatch(names[0]))
    texts = _word_like_columns(table)
    words = [column for column, name in enumerate(names) if WORD_NAME.fullmatch(name)]
    if not words and (has_index or not isinstance(table, DelimitedTable)):
        words = texts
    if table.header is False or len(words) != 1 or words == [0] or {*texts} - {*words}:
        return []
    return words + [column for column in range(has_index, len(names)) if column != words[0]]


def _delimited_layout(table: DelimitedTable) -> tuple[list[int], int]:
    """Return the columns of the word and the numbers, and the place of the first row of data."""
    places = _places_by_name(table)
    has_header = bool(places) or (table.width > 1 and has_header_over_vectors(table))
    first = table.start + has_header
    cells = next((filled(cells) for _, cells in table.top[first:] if filled(cells)), [])
    places = places or [*range(len(cells))]
    # Such as Matrix Market:
    is_other_format = table.delimiter == " " and table.start and not table.is_stated and table.header is None
    if is_other_format or table.width == 1 or not any(map(NUMBER_LIKE.fullmatch, picked(cells, places[1:]))):
        raise DataError(
            f"{table.name} is not a file of vectors or counts that fastemb knows; "
            f"expected `word 0.1 0.2 ...` on each line, but it starts {''.join(table.sample[:1])[:40]!r}"
        )
    return places, first


def _numbers_in(table: Table, batch: Batch) -> tuple[Column, NDArray[np.intp]]:
    """Return the cells after the word as one column, and a matrix of their places in it."""
    words, *columns = batch.columns
    if len(columns) == 1 and holds_lists(columns[0].type):
        lengths = np.asarray(compute.list_value_length(columns[0]).fill_null(0))
        if (lengths != lengths[0]).any():
            raise table.error_in(
                batch, int((lengths != lengths[0]).argmax()), "the vectors differ in their length"
            )
        return columns[0].flatten(), np.arange(lengths.sum()).reshape(len(words), -1)
    if len({column.type for column in columns}) > 1:
        columns = [pa.array(parse_numbers(column)) for column in columns]
    return pa.concat_arrays(columns), np.arange(len(words) * len(columns)).reshape(len(columns), -1).T


def _rows_of(
    table: Table, batch: Batch, numbers: NumberColumn, wanted: int
) -> tuple[list[str], NDArray[np.float32]]:
    """Return the words and the vectors of at most `wanted` rows of a batch. Empty rows are left out."""
    words = as_texts(values_of(batch.columns[0]))
    cells, places = _numbers_in(table, batch)
    is_filled = is_filled_in(compute.ascii_trim(cells, " ") if holds_strings(cells) else cells)[places]
    has_word = np.array([bool(word.strip(" ")) for word in words])
    rows = np.flatnonzero(is_filled.any(axis=1) | has_word)[:wanted]
    dim = places.shape[1]
    for row in rows[~is_filled[rows].all(axis=1)][:1]:
        raise table.error_in(batch, row, f"expected a word and {dim} numbers, found {is_filled[row].sum()}")
    parsed = numbers.parse(cells.take(places[rows].ravel()), lambda: np.repeat(batch.lines()[rows], dim))
    with np.errstate(over="ignore"):
        matrix = numbers.add(parsed).astype(np.float32).reshape(len(rows), dim)
    return [words[row].strip(" ") or words[row] for row in rows], matrix


def read_table(table: Table, limit: int | None) -> Vectors:
    if table.index_levels and not _word_like_columns(table):
        table = table.with_index()
    if isinstance(table, DelimitedTable):
        places, first = _delimited_layout(table)
        require_dim(table.name, len(places) - 1)
    elif table.width > 1 and len(table.top) > 1:
        places, first = _places_by_name(table) or [*range(table.width)], 1
    else:
        raise DataError(f"{table.name} holds no vectors; expected a column of words, and their numbers")
    if not isinstance(table, DelimitedTable) and set(places[1:]) <= set(_word_like_columns(table)):
        raise DataError(f"{table.name} holds no vectors, but the columns {listed(table.first)}")
    numbers = NumberColumn(table, "value")
    collector: RowCollector | None = None
    for block in table.blocks(places, first, Width(max(places) + 1)):
        batch = block()
        if len(batch.columns[0]):
            words, matrix = _rows_of(
                table, batch, numbers, collector.wanted if collector else limit or sys.maxsize
            )
            collector = collector or RowCollector(table.name, matrix.shape[1], limit)
            collector.add(words, matrix)
        if collector and not collector.wanted:
            break
    numbers.require_decimal_commas()
    if collector is None:
        raise DataError(f"{table.name} holds no vectors")
    return collector.finish(None)
