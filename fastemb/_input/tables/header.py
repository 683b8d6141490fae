"""This module finds which row, if any, names the columns. docs/reading-tables.md states the rule."""

import re
from collections.abc import Callable, Sequence

from fastemb._base.errors import OPTION, warn
from fastemb._input.tables.layout import MAX_TITLE_ROWS, DelimitedTable
from fastemb._input.tables.table import NUMBER_LIKE, Row, Table, filled, listed

LABEL = re.compile(
    r"(?i)[#:~@_]?(?!(nan?|n/a|null|none|inf|infinity|missing|unknown|tbd)\Z)[^\W\d_](\D|(?<=\w)\d)*"
)
_FAMILIAR = re.compile(
    r"count|freq|occur|weight|value|score|sim|related|rating|human|mean|gold|label|total|amount|quantity"
    r"|^(n|f|qty|num.*|times|word.?1?|token|term|user.?(id)?|source|sentence.?[1a]|[ws]1?)$"
)
_WORD_HEADING = re.compile(r"|words?|tokens?|terms?|keys?|names?|labels?|index|id|node|item", re.IGNORECASE)

Recogniser = Callable[[list[str]], bool]


def count_from(first: int, cells: Sequence[str]) -> bool:
    """Tell whether the cells count up from `first`, as pandas names columns that have no names."""
    return [cell.strip() for cell in cells] == [str(number) for number in range(first, first + len(cells))]


def numbers_its_columns(cells: list[str], below: str, *, by_spaces: bool) -> bool:
    """Tell whether a row numbers the columns, as pandas' header does over vectors.

    A short vector between spaces may look the same.
    """
    name, *numbers = filled(cells) or [""]
    is_counting = len(numbers) > 1 and (count_from(0, numbers) or count_from(1, numbers))
    is_likely = bool(_WORD_HEADING.fullmatch(name)) or len(numbers) > 4 or not by_spaces
    return is_counting and is_likely and ("." in below or not name)


def _places_for_names(table: DelimitedTable) -> list[int]:
    """Return the places of the rows that may name the columns.

    Among texts, a header may look like a title. No row of data may stand above it.
    """
    if table.has_numbers:
        return [table.start]
    places = sorted(range(table.start + 1), key=lambda place: len(filled(table.top[place].cells)) < 2)
    if table.width == 1:  # a title looks like a text here, unless a blank line follows
        for place, (line, _) in enumerate(table.top[:MAX_TITLE_ROWS]):
            if line > 1 and not table.sample[line - 2].strip():
                places.append(place)
    return places


def _first_two_rows(table: Table) -> tuple[Row, list[str]]:
    first, *rest = [row for row in table.top[table.start :] if filled(row.cells)] or table.top
    return first, rest[0].cells if rest else []


def _warn_of_header(table: Table, row: Row) -> None:
    advice = f"; set {OPTION.header} to settle it" if table.offers_options else ""
    warn(f"{table.place_of(row.line)}: the row {listed(row.cells)} is taken as the header{advice}")


def header_place(table: Table, numeric: Sequence[int], has_names: Recogniser) -> int | None:
    """Return the header's place in `table.top`, or None.

    The reader knows a header by `has_names`, or expects numbers in the columns `numeric`.
    """
    if not table.top or table.header is False:
        return None
    if not isinstance(table, DelimitedTable):
        return 0
    for place in _places_for_names(table):
        if has_names(table.top[place].cells):
            return place
    if table.header:
        return table.start
    first, below = _first_two_rows(table)
    names = [name.strip().lower() for name in first.cells]
    has_index = names[0] == ""
    if table.has_numbers and count_from(0, names[has_index:]) and not all(map(NUMBER_LIKE.fullmatch, below)):
        return table.start
    labels = [names[column] for column in numeric if column < len(names) and LABEL.fullmatch(names[column])]
    if not labels:
        return None
    if not any(map(_FAMILIAR.search, [*labels, names[0]])):
        _warn_of_header(table, first)
    return table.start


def has_header_over_vectors(table: DelimitedTable) -> bool:
    if table.header is not None or not table.top:
        return bool(table.header)
    first, below = _first_two_rows(table)
    if not any(map(NUMBER_LIKE.fullmatch, first.cells[1:])):
        return any(map(NUMBER_LIKE.fullmatch, below[1:]))
    cells = [""] * (table.width - len(first.cells)) + first.cells
    if not numbers_its_columns(cells, "".join(below).replace(",", "."), by_spaces=table.delimiter == " "):
        return False
    if not _WORD_HEADING.fullmatch(cells[0].strip()) and cells[:2] != ["0", "1"]:
        _warn_of_header(table, first)
    return True
