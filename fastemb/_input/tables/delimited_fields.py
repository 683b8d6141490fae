"""This module finds the wanted fields in delimited text, where even the header has to be found."""

from collections.abc import Sequence
from functools import partial

from fastemb._base.errors import OPTION, DataError
from fastemb._input.options import Field
from fastemb._input.tables.arrow import first_true
from fastemb._input.tables.fields import (
    EVIDENT_NAMES,
    Picked,
    Wanted,
    columns_named,
    no_field,
    picked_from,
    require_one_column,
)
from fastemb._input.tables.header import LABEL, header_place
from fastemb._input.tables.layout import MAX_TITLE_ROWS, DelimitedTable
from fastemb._input.tables.table import NUMBER_LIKE, Batch, Block, Table, Width, filled, listed

_USUAL_NAMES = ("review", "message", "comment", "title", "description", "question", "abstract", "tweet")


def _required_fields(wanted: Sequence[Wanted]) -> list[str | int]:
    return [field for column in wanted if not column.is_optional for field in column.fields]


def columns_needed(wanted: Sequence[Wanted]) -> int:
    """Return the fewest columns that a table must have for the fields that are given by their number."""
    return max([1, *(field for field in _required_fields(wanted) if isinstance(field, int))])


def _is_one_column(table: DelimitedTable, field: Field) -> bool:
    """Tell whether the seeming delimiter is a mark inside the texts of a single column."""
    has_own_tabs = table.delimiter == "\t" and table.suffix != ".csv"
    if table.is_stated or has_own_tabs or not any(map(str.strip, table.sample)):
        return False
    if field != 1:
        first, *others = [line.replace('"', "") for line in table.sample if line.strip()][:MAX_TITLE_ROWS]
        is_alone = bool(columns_named([first], field))
        rows = (line.split(table.delimiter) for line in others if table.delimiter in line)
        if is_alone and any(columns_named(cells, field) for cells in rows):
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
    """Tell whether the column may hold tags, such as text and image, whose first passes for its name."""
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
    """Tell whether the first row may be a header, where the texts' column is given by its number."""
    first = [cell.strip() for cell in table.first]
    below = [cells for _, cells in table.top[table.start + 1 :] if len(cells) == len(first)]
    if column >= len(first) or not LABEL.fullmatch(first[column]):
        return False
    if first[column].lower() in (*EVIDENT_NAMES, *_USUAL_NAMES):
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


def _leading_field(table: DelimitedTable, wanted: Sequence[Wanted]) -> Field:
    """Return the field by which the header is found: the first name, or else the texts' number."""
    if not wanted[0].fields:
        return 1 if table.header is False else None
    return next((field for field in _required_fields(wanted) if isinstance(field, str)), wanted[0].fields[0])


def _named_columns(table: DelimitedTable, names: list[str], field: str | None, first: int) -> list[int]:
    if table.header is False:
        raise DataError(
            f"{table.name} has no header to find {field!r} in; set {OPTION.field} to the column's number"
        )
    is_evident = table.header and field is None and len(filled(names)) == 1
    places = [0] if is_evident else columns_named(names, field)
    if not places:
        raise no_field(table, names, field, " (if that row is no header, give the column's number)")
    if field is None and table.header is None and _may_be_data(table, names, places[0], first):
        problem = f"the row {listed(names)} may be the header or data"
        raise DataError(f"{table.name}: {problem}; set {OPTION.header}, and {OPTION.field} if it is data")
    return places


def _places_of(table: DelimitedTable, column: Wanted, names: list[str], first: int) -> list[int]:
    places: list[int] = []
    for field in column.fields or [1 if table.header is False else None]:
        if isinstance(field, int):
            places += [field - 1] * (field <= table.width or not column.is_optional)
        elif column.is_optional:
            places += columns_named(names, field) if first else []
        else:
            places += _named_columns(table, names, field, first)
    require_one_column(table, column, places)
    return places


def _require_clear_first_row(table: DelimitedTable, wanted: Sequence[Wanted]) -> None:
    """Refuse a table whose fields are all given by number, if its first row may be a header."""
    if not wanted[0].fields and table.width > 1:
        raise no_field(table, table.top[0].cells, None)
    texts = [field - 1 for field in wanted[0].fields if isinstance(field, int)]
    if table.header is None and any(_may_be_header(table, place) for place in texts):
        problem = f"the first row, {listed(table.first)}, may be the header or data"
        raise DataError(f"{table.name}: {problem}; set {OPTION.header} to settle it")


def _with_every_cell(table: Table, block: Block, width: Width) -> Batch:
    batch = block()
    short_rows = [first_true(cells.is_null()) for cells in batch.columns if cells.null_count]
    if short_rows:
        problem = f"too few columns, where {width.columns} are expected{width.advice}"
        raise table.error_in(batch, min(short_rows), problem)
    return batch


def pick_from_delimited(table: DelimitedTable, wanted: Sequence[Wanted]) -> Picked:
    leader = _leading_field(table, wanted)
    may_be_one_column = len(wanted[0].fields) <= 1 and all(column.is_optional for column in wanted[1:])
    if may_be_one_column and not (table.tie and leader == 1) and _is_one_column(table, leader):
        table.take_as_one_column()
    elif table.tie:
        raise table.tie
    if not table.top:
        return Picked(table, (), [True] * len(wanted))

    is_by_number = isinstance(leader, int)
    place = header_place(table, (), lambda cells: not is_by_number and bool(columns_named(cells, leader)))
    first = 0 if place is None else place + 1
    names = table.first if place is None else table.top[place].cells
    width: int | None = len(names)
    if is_by_number:
        _require_clear_first_row(table, wanted)
        width = None if table.delimiter == "\t" else max(table.width, len(table.top[0].cells))
    groups = [_places_of(table, column, names, first) for column in wanted]
    places = [place for group in groups for place in group]

    if table.width == 1 and width in (None, 1):
        table.take_blank_lines_as_rows(first)
    advice = f"; quote any text that holds {table.delimiter!r}, or set {OPTION.delimiter}"
    blocks = table.blocks(places, first, None if width is None else Width(width, advice))
    expected = Width(max(width or 0, max(places) + 1), advice)
    return picked_from(table, (partial(_with_every_cell, table, block, expected) for block in blocks), groups)
