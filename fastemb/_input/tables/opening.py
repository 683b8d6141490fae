"""This module opens a table of names and numbers, whatever holds it."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from fastemb._base.errors import DataError
from fastemb._input.archives import raw_chunks
from fastemb._input.decoding import ANY_BYTES, text_chunks, whole_lines
from fastemb._input.options import TableOptions
from fastemb._input.tables.frames import table_in_memory
from fastemb._input.tables.json_files import is_json, json_table
from fastemb._input.tables.layout import DelimitedTable
from fastemb._input.tables.parquet import ParquetTable, is_parquet
from fastemb._input.tables.table import Table
from fastemb._input.tables.workbook import Sheet, is_workbook

_MATRIX_MARKET = re.compile(rb"%+ ?MatrixMarket", re.IGNORECASE)


class TableKind(NamedTuple):
    """A reader says what to call such a table in memory and its rows, and how many columns it needs."""

    name: str
    row_shape: str
    columns: int
    comment: re.Pattern[bytes] | None = None  # matches whole lines that are no rows, and have #, % or //


def _without_comments(blocks: Iterator[bytes], kind: TableKind) -> Iterator[bytes]:
    """Turn comments into blank lines, so that the other lines keep their numbers."""
    for block in blocks:
        if kind.comment and (b"#" in block or b"%" in block or b"// " in block):
            block = kind.comment.sub(lambda found: b"\n" * found[0].count(b"\n"), block)
        yield block


def open_table(source: Any, kind: TableKind, options: TableOptions | None) -> Table:
    """Open a file or an object in memory as a table.

    `options` is None for a vocabulary, whose reader has none to offer and whose words may be any bytes.
    """
    stated = options or TableOptions()
    if not isinstance(source, str | os.PathLike):
        stated.refuse_given(f"{kind.name} are not in a file")
        return table_in_memory(source, kind.name, kind.row_shape)
    name = os.fspath(source)
    if is_parquet(name):
        stated.refuse_given(f"{name} is a Parquet file", ["delimiter", "header"])
        return ParquetTable(name)
    if is_workbook(name):
        return Sheet(name, options, kind.columns, has_numbers=True)
    decoding = options.decoding if options else ANY_BYTES
    chunks = text_chunks(raw_chunks(source), name, decoding)
    head = next(chunks, b"")
    chunks = chain([head], chunks)
    if _MATRIX_MARKET.match(head):
        raise DataError(f"{name} is a Matrix Market file; pass what scipy.io.mmread makes of it")
    if is_json(name, head):
        stated.refuse_given(f"{name} is JSON", ["delimiter", "header"])
        return json_table(head, chunks, name, decoding.errors)
    blocks = _without_comments(whole_lines(chunks, name), kind)
    table = DelimitedTable(blocks, name, options, kind.columns, has_numbers=True)
    table.first_line = head.partition(b"\n")[0]
    return table
