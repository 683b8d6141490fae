"""The column of a table that holds texts or token lists. Each row gives one, even if that is empty."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from fastemb import _kernels
from fastemb._base.errors import OPTION, DataError
from fastemb._base.options import describe_size
from fastemb._input.archives import plain_suffix
from fastemb._input.decoding import MAX_RECORD_BYTES
from fastemb._input.options import Field, FileOptions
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
from fastemb._input.tables.columns import find_name
from fastemb._input.tables.header import LABEL, header_place
from fastemb._input.tables.json_lines import JsonTable
from fastemb._input.tables.layout import MAX_TITLE_ROWS, DelimitedTable
from fastemb._input.tables.table import NUMBER_LIKE, Batch, Block, Table, Width, filled, listed
from fastemb._input.token_lists import TOKEN_BREAK, TOKEN_LIST_BREAK, spelled_ids

_EVIDENT_NAMES = ("text", "content", "body", "sentence")
_USUAL_NAMES = ("review", "message", "comment", "title", "description", "question", "abstract", "tweet")


def is_table(name: str, options: FileOptions) -> bool:
    given = (options.field, options.delimiter, options.header)
    return given != (None, None, None) or plain_suffix(name) in (".csv", ".tsv")


def _find(names: Sequence[str], field: Field) -> int | None:
    return find_name(names, _EVIDENT_NAMES if field is None else [str(field)])


def _no_field(name: str, names: Sequence[str], field: Field, more: str = "") -> DataError:
    advice = f"set {OPTION.field} to the one that holds the text"
    problem = advice if field is None else f"it has no field {field!r}"
    return DataError(f"{name}: {problem}; its fields are {listed(names)}{more}")


def text_column(name: str, names: Sequence[str], field: Field) -> int:
    if field is None and len(names) == 1:
        return 0
    column = _find(names, field)
    if column is None and isinstance(field, int) and field <= len(names):
        return field - 1
    if column is None:
        raise _no_field(name, names, field)
    return column


def json_blocks(table: JsonTable, field: Field) -> Iterator[Block]:
    """The first record that has the field settles it, as Spark leaves out a field that is null."""
    names: dict[str, None] = {}
    for record in table.sample:
        names.update(dict.fromkeys(record))
        if _find([*names], field) is not None:
            break
    if not table.sample:
        return iter(())
    table.usual_fields = set(names)
    wanted = str(field) if isinstance(field, int) else field  # a record's fields have no order
    return table.blocks([text_column(table.name, [*names], wanted)], 1)


def _is_one_column(table: DelimitedTable, field: Field) -> bool:
    """Where a single column would do, a mark inside the texts must not pass for the delimiter."""
    has_own_tabs = table.delimiter == "\t" and table.suffix != ".csv"
    if table.is_stated or has_own_tabs or not any(map(str.strip, table.sample)):
        return False
    if field != 1:
        first, *others = [line.replace('"', "") for line in table.sample if line.strip()][:MAX_TITLE_ROWS]
        is_alone = _find([first], field) is not None
        rows = (line.split(table.delimiter) for line in others if table.delimiter in line)
        if is_alone and any(_find(cells, field) is not None for cells in rows):
            raise table.doubt(f"{first!r} may be a title or the header of its only column")
        return is_alone
    is_bare = table.is_bare(table.delimiter)
    if table.share < 1 and not is_bare:
        return True
    is_usual = (table.suffix, table.delimiter) == (".csv", ",")
    if table.share < 1 or table.suffix == ".tsv" or not (is_bare or is_usual):
        raise table.doubt(f"{table.delimiter!r} may part its columns or belong to the texts")
    return False


def _may_be_data(table: DelimitedTable, names: list[str], column: int, first: int) -> bool:
    """A column of tags, such as text and image, whose first passes for its name."""
    rows = [cells for _, cells in table.top[first:] if len(cells) == len(names)]
    if len(names) < 2 or not rows or not all(cells[column].isalpha() for cells in rows):
        return False
    for place, name in enumerate(names):
        if " " in name.strip() and any(" " in cells[place].strip() for cells in rows):
            return True
    is_above_a_number = (
        NUMBER_LIKE.fullmatch(below) and not NUMBER_LIKE.fullmatch(name)
        for name, below in zip(names, rows[0], strict=True)
    )
    if len(rows) < 2 or table.is_stated or not all(names) or any(is_above_a_number):
        return False
    return any(cells[column] == names[column] for cells in rows)


def _may_be_header(table: DelimitedTable, column: int) -> bool:
    """Of the first row, where the texts' column is given by its number."""
    first = [cell.strip() for cell in table.first]
    below = [cells for _, cells in table.top[table.start + 1 :] if len(cells) == len(first)]
    if column >= len(first) or not LABEL.fullmatch(first[column]):
        return False
    if first[column].lower() in (*_EVIDENT_NAMES, *_USUAL_NAMES):
        return True
    if not below:
        return False
    texts = table.text_columns()
    if any(
        LABEL.fullmatch(cell) and place not in texts for place, cell in enumerate(first) if place != column
    ):
        return True
    is_terse = all(LABEL.fullmatch(cell) and " " not in cell for cell in first)
    is_unlike_the_rest = all(" " in cells[column].strip() and set(cells).isdisjoint(first) for cells in below)
    return len(first) > 1 and len(below) > 2 and is_terse and is_unlike_the_rest


def delimited_blocks(
    blocks: Iterator[bytes], name: str, options: FileOptions
) -> tuple[Table, Iterator[Block]]:
    field = 1 if options.field is None and options.header is False else options.field
    table = DelimitedTable(blocks, name, options, field if isinstance(field, int) else 1, has_numbers=False)
    if not (table.tie and field == 1) and _is_one_column(table, field):
        table.take_as_one_column()
    elif table.tie:
        raise table.tie
    if not table.top:
        return table, iter(())
    place = header_place(
        table, (), lambda cells: not isinstance(field, int) and _find(cells, field) is not None
    )
    first = 0 if place is None else place + 1
    width: int | None
    if isinstance(field, int):
        column = field - 1
        width = None if table.delimiter == "\t" else max(table.width, len(table.top[0].cells))
        if options.field is None and table.width > 1:
            raise _no_field(name, table.top[0].cells, None)
        if table.header is None and _may_be_header(table, column):
            problem = f"the first row, {listed(table.first)}, may be the header or data"
            raise DataError(f"{name}: {problem}; set {OPTION.header} to settle it")
    else:
        names = table.first if place is None else table.top[place].cells
        column = _named_column(table, names, field, first)
        width = len(names)
    if table.width == 1 and width in (None, 1):
        table.take_blank_lines_as_rows(first)
    advice = f"; quote any text that holds {table.delimiter!r}, or set {OPTION.delimiter}"
    found = table.blocks([column], first, None if width is None else Width(width, advice))
    expected = Width(max(width or 0, column + 1), advice)
    return table, (partial(_with_every_cell, table, block, expected) for block in found)


def _named_column(table: DelimitedTable, names: list[str], field: str | None, first: int) -> int:
    if table.header is False:
        raise DataError(
            f"{table.name} has no header to find {field!r} in; set {OPTION.field} to the column's number"
        )
    is_evident = table.header and field is None and len(filled(names)) == 1
    column = 0 if is_evident else _find(names, field)
    if column is None:
        raise _no_field(table.name, names, field, " (if that row is no header, give the column's number)")
    if field is None and table.header is None and _may_be_data(table, names, column, first):
        problem = f"the row {listed(names)} may be the header or data"
        raise DataError(f"{table.name}: {problem}; set {OPTION.header}, and {OPTION.field} if it is data")
    return column


def _with_every_cell(table: Table, block: Block, width: Width) -> Batch:
    batch = block()
    (cells,) = batch.columns
    if cells.null_count:
        problem = f"too few columns, where {width.columns} are expected{width.advice}"
        raise table.error_in(batch, first_true(cells.is_null()), problem)
    return batch


def _spelled_out(block: Block) -> Batch:
    batch = block()
    (cells,) = batch.columns
    if pa.types.is_floating(cells.type):
        cells = compute.if_else(compute.is_nan(cells), None, cells)
        with suppress(pa.ArrowInvalid):  # pandas makes floats of integers beside a gap
            cells = cells.cast(pa.int64())
    if not holds_strings(cells):
        with suppress(pa.ArrowException):  # such a column is refused later, with its line
            cells = cells.cast(pa.string())
    return batch._replace(columns=[cells])


def as_strings(blocks: Iterable[Block]) -> Iterator[Block]:
    """Of one column, which may hold numbers."""
    return (partial(_spelled_out, block) for block in blocks)


def _require_texts(table: Table, batch: Batch, cells: Column, wanted: str) -> Column:
    """Kernels trust that they get UTF-8."""
    if not holds_strings(cells):
        row = first_true(compute.invert(cells.is_null(nan_is_null=True)))
        if row >= 0:
            raise table.error_in(batch, row, f"the field holds {cells[row].as_py()!r:.40}, not {wanted}")
        return pa.nulls(len(cells), pa.string())
    if not isinstance(table, DelimitedTable | JsonTable):
        try:
            cells.validate(full=True)
        except pa.ArrowInvalid:
            raise table.error_in(batch, 0, "this text or one soon after it is not valid UTF-8") from None
    return cells


def as_lines(table: Table, batch: Batch) -> bytes:
    """A line for each text. A null is an empty one."""
    data, offsets = strings_of(_require_texts(table, batch, batch.columns[0], "a string"))
    lengths = np.diff(offsets)
    if table.is_file and lengths.max(initial=0) > MAX_RECORD_BYTES:
        problem = f"the text is longer than the limit of {describe_size(MAX_RECORD_BYTES)}"
        raise table.error_in(batch, int(lengths.argmax()), problem)
    lines = np.empty(len(data) + len(lengths), np.uint8)
    _kernels.cells.join_as_lines(data, offsets, lines)
    return lines.tobytes()


def tokens_in(kind: Any) -> tuple[bool, bool]:
    """Whether a column of this type holds token lists, and whether those are of integer ids."""
    return holds_lists(kind), holds_lists(kind) and pa.types.is_integer(kind.value_type)


def as_token_lists(table: Table, batch: Batch) -> bytes:
    """In the form of `token_list_chunks`."""
    (lists,) = batch.columns
    if not holds_lists(lists.type):
        _require_texts(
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
    data, offsets = strings_of(_require_texts(table, batch, tokens, "a string"))
    spelled = np.insert(data, offsets[1:], TOKEN_BREAK[0])
    return np.insert(spelled, offsets[ends] + ends, TOKEN_LIST_BREAK[0]).tobytes()
