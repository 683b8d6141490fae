"""Which row of a table, if any, names its columns. docs/tables.md states the rule."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from fastemb._base.errors import OPTION, warn
from fastemb._tables.cells import filled
from fastemb._tables.file_options import Columns
from fastemb._tables.table_numbers import parse_numbers
from fastemb._tables.tables import MAX_TITLE_ROWS, NUMBER_LIKE, Table, listed

_LABEL = re.compile(r"(?!(nan?|n/a|null|none|inf|infinity|missing|unknown|tbd)\Z)[^\W\d_](\D|(?<=\w)\d)*")
_FAMILIAR = re.compile(
    r"count|freq|occur|weight|value|score|sim|related|rating|human|mean|gold|label|total|amount|quantity"
    r"|^(n|f|qty|num.*|times|word.?1?|token|term|user.?(id)?|source|sentence.?[1a]|[ws]1?)$"
)
WORD_NAME = re.compile(r"words?|tokens?|terms?", re.IGNORECASE)
INDEX_NAME = re.compile(r"|#|unnamed.*|index|idx?|no\.?|nr|row|rank", re.IGNORECASE)
_WORD_HEADING = re.compile(r"|words?|tokens?|terms?|keys?|names?|labels?|index|id|node|item", re.IGNORECASE)


def numbers_its_columns(cells: list[str], below: str, *, by_spaces: bool) -> bool:
    """As pandas' header does over vectors. A short vector between spaces may look the same."""
    name, *numbers = filled(cells) or [""]
    is_named, steps = bool(_WORD_HEADING.fullmatch(name)), parse_numbers(numbers) - np.arange(len(numbers))
    is_counting = len(numbers) > 1 and steps[0] in (0, 1) and bool((steps == steps[0]).all())
    is_likely = is_named or ((len(numbers) > 4 or not by_spaces) and "." not in "".join(numbers))
    return is_counting and is_likely and ("." in below or not name)


def _places_for_names(table: Table) -> list[int]:
    """Among texts, a header may look like a title. No row of data may stand above it."""
    if table.has_numbers:
        return [table.start]
    places = sorted(range(table.start + 1), key=lambda place: len(filled(table.top[place][1])) < 2)
    if table.width == 1:  # a title looks like a text here, unless a blank line follows
        top = enumerate(table.top[:MAX_TITLE_ROWS])
        places += [i for i, (line, _) in top if not "".join(table.sample[line - 2 : line - 1] or "-").strip()]
    return places


def header_place(
    table: Table,
    numeric: Sequence[int] = (),
    asked: Columns = None,
    has_names: Callable[[list[str]], bool] = lambda cells: False,
    *,
    over_vectors: bool = False,
) -> int | None:
    """Its place in `table.top`. The reader knows it by `has_names`, or expects numbers in `numeric`."""
    if not table.top:
        return None
    if any(isinstance(column, str) for column in asked or ()):
        return table.start
    if table.header is False:
        return None
    named = [place for place in _places_for_names(table) if has_names(table.top[place][1])]
    if named or table.header or not table.has_numbers:
        return named[0] if named else table.start if table.header else None
    (line, cells), *rest = [row for row in table.top[table.start :] if filled(row[1])] or table.top
    names, below = [name.strip().lower() for name in cells], rest[0][1] if rest else []
    numbered = names[names[:1] == [""] :]  # as pandas calls columns that have no names, after any index
    if over_vectors and not any(map(NUMBER_LIKE.fullmatch, cells[1:])):
        is_header = is_usual = any(map(NUMBER_LIKE.fullmatch, below[1:]))
    elif over_vectors:
        cells, values = [""] * (table.width - len(cells)) + cells, "".join(below).replace(",", ".")
        is_header = numbers_its_columns(cells, values, by_spaces=table.delimiter == " ")
        is_usual = bool(_WORD_HEADING.fullmatch(cells[0].strip())) or cells[:2] == ["0", "1"]
    elif numbered == [*map(str, range(len(numbered)))] and np.isnan(parse_numbers(below)).any():
        is_header = is_usual = True
    else:
        labels = [names[c] for c in numeric if c < len(names) and _LABEL.fullmatch(names[c])]
        is_header, is_usual = bool(labels), any(map(_FAMILIAR.search, [*labels, names[0]]))
    if is_header and not is_usual:
        advice = f"; set {OPTION.header} to settle it" * bool(table.dialect)
        warn(f"{table.name}, line {line}: the row {listed(cells)} is taken as the header{advice}")
    return table.start if is_header else None
