"""This module finds what each column means, by its name or by `columns`, and refuses real doubt."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fastemb._base.errors import OPTION, DataError
from fastemb._input.options import Columns
from fastemb._input.tables.header import LABEL, count_from, header_place
from fastemb._input.tables.layout import DelimitedTable
from fastemb._input.tables.table import NUMBER_LIKE, Table, filled, listed


def _heading(pattern: str) -> re.Pattern[str]:
    """Compile a heading's pattern. Neo4j writes it as `:START_ID(Person)`, and Neptune as `~from`."""
    return re.compile(rf"[#:~]? ?({pattern})(\(\w+\))?", re.IGNORECASE)


WORD_NAME = _heading("words?|tokens?|terms?")
INDEX_NAME = _heading(r"|unnamed.*|index|idx?|no\.?|nr|row|rank")
_USER = _heading(r"(user|customer|client|member|basket|order|invoice|session)s?[ _]?(id|no)?")
_ITEM = _heading(r"(item|product|movie|article|song|track|book|stock[ _]?code|sku)s?[ _]?(id|no)?")
_NAMES_OF_ROLES = {
    "word": WORD_NAME,
    "context": _heading("contexts?"),
    "count": _heading("counts?|freq(uency)?|occurrences"),
    "source": _heading(r"(source|src|from|start|head)[ _]?(node)?[ _]?(id)?|(node|id|v)[ _]?[1a]"),
    "target": _heading(r"(target|dst|dest|to|end|tail)[ _]?(node)?[ _]?(id)?|(node|id|v)[ _]?[2b]"),
    "weight": _heading("weights?"),
}
_LIKE_AN_AMOUNT = re.compile(
    r"weight|(?<!ac|is)count|freq|score|value|strength|sim|rating|amount|quant|qty|^(w|n|v?\d)$",
    re.IGNORECASE,
)
_TIME_OR_ID = re.compile(
    r"(?i:^(ts|day|month|year|week|when|key|index|idx|no\.?|nr|u?uid)$"
    r"|time(?!s$)|timestamp|date|[ _]at$|(^|[ _.])id$)"
    r"|[a-z](Id|ID|At)$"
)


class Roles(NamedTuple):
    """A reader expects some columns of names and one of numbers.

    Two names may come without a number, and then count 1.
    """

    names: tuple[str, ...]
    number: str


class Meaning(NamedTuple):
    """`places` has the columns of the names, and then that of the number if there is one."""

    places: list[int]
    first_row: int  # of data, as a place in `table.top`
    width: int  # a row may have no more cells
    headings: list[str]  # of the names' columns, if there is a header
    may_have_header: bool  # its first row is read as data, though nothing shows that it is


def find_name(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    """Find the column with exactly the only wanted name, or else the only one with any in any case."""
    if len(wanted) == 1 and wanted[0] in names:
        return names.index(wanted[0])
    lowered = [name.strip().lower() for name in wanted]
    matches = [column for column, name in enumerate(names) if name.strip().lower() in lowered]
    return matches[0] if len(matches) == 1 else None


def _shown(table: Table) -> str:
    return f"the columns of {table.name} are {listed(table.first)}"


def places_of(columns: Sequence[int | str], table: Table) -> list[int]:
    """Return the places of columns that are given by name, in any case, or by number."""
    names = table.first
    found = [column - 1 if isinstance(column, int) else find_name(names, [column]) for column in columns]
    places = [place for place in found if place is not None and place < len(names)]
    if len(places) < len(found):
        raise DataError(f"{_shown(table)}, which do not include all of {columns}")
    if len(set(places)) < len(places):
        raise DataError(f"{OPTION.columns} picks a column of {table.name} twice: {columns}")
    return places


def _only_match(names: Sequence[str], among: Sequence[int], pattern: re.Pattern[str]) -> int | None:
    matches = [column for column in among if pattern.fullmatch(names[column])]
    return matches[0] if len(matches) == 1 else None


def _named_columns(names: Sequence[str], among: Sequence[int], roles: Roles) -> list[int | None]:
    """Return the column of each role of a name, where a heading tells it."""
    found = [_only_match(names, among, _NAMES_OF_ROLES[role]) for role in roles.names]
    if len(found) == 2 and found == [None, None]:
        of_purchases = [_only_match(names, among, pattern) for pattern in (_USER, _ITEM)]
        if None not in of_purchases:
            # The ends of an edge keep their order.
            return of_purchases if roles.number == "count" else sorted(of_purchases)  # type: ignore[type-var]
    return found


def _names_all(cells: Sequence[str], roles: Roles) -> bool:
    names = [cell.strip() for cell in cells]
    return None not in _named_columns(names, range(len(names)), roles)


def _number_column(table: Table, names: Sequence[str], among: Sequence[int], roles: Roles) -> int | None:
    exact = _only_match(names, among, _NAMES_OF_ROLES[roles.number])
    if exact is not None:
        return exact
    numeric = [column for column in among if column not in table.text_columns()]
    alike = [c for c in numeric if _LIKE_AN_AMOUNT.search(names[c]) and not _TIME_OR_ID.search(names[c])]
    return alike[0] if len(alike) == 1 and len(names[alike[0]]) > 2 else None


def _has_index(table: Table, names: Sequence[str], roles: Roles) -> bool:
    """Tell whether the first column is an index, as pandas and R write before those of a data frame."""
    if len(names) <= 2 or not INDEX_NAME.fullmatch(names[0]) or 0 in table.text_columns():
        return False
    is_nameless = not names[0] or names[0].lower().startswith("unnamed")
    return is_nameless or len(names) > len(roles.names) + 1 or _names_all(names[1:], roles)


def _places_by_name(table: Table, names: Sequence[str], roles: Roles) -> list[int] | None:
    """Place the columns with a telling name by it, and the others in their order, if none is left over."""
    free = [*range(_has_index(table, names, roles), len(names))]
    found = _named_columns(names, free, roles)
    free = [column for column in free if column not in found]
    number = _number_column(table, names, free, roles)
    if len(names) == 2 == len(roles.names):
        if number is not None and (number == 1 or _NAMES_OF_ROLES[roles.number].fullmatch(names[0])):
            raise DataError(f"{_shown(table)}, so one of the two names is missing")
        # One telling name is not enough here, where it may be that of a node.
        if None in found and not table.header:
            return None
        return [free.pop(0) if column is None else column for column in found]
    if number is not None:
        free.remove(number)
    if number is not None or len(free) > found.count(None):
        found.append(number)
    if None in found and len(free) != found.count(None):
        return None
    return [free.pop(0) if column is None else column for column in found]


def _require_an_amount(table: Table, heading: str, roles: Roles) -> None:
    """Refuse a heading that may not be that of a count or a weight.

    The third column of triples is usually their count, but that of edges may be anything.
    """
    is_doubtful = roles.number == "weight" and not _LIKE_AN_AMOUNT.search(heading)
    if is_doubtful or (_TIME_OR_ID.search(heading) and not re.search("(?i)count|weight", heading)):
        advice = f"; set {OPTION.columns} to the columns of the names, and to this one too if it is"
        problem = f"the column {heading!r:.40} of {table.name} may not be a {roles.number}"
        raise DataError(problem + advice if table.offers_options else problem)


def _columns_that_tell_a_header(table: Table, places: list[int], roles: Roles) -> list[int]:
    """Return the columns of numbers in which a label in the first row would be a heading."""
    if len(places) > len(roles.names):
        return places[-1:]
    first = [cell.strip() for cell in table.first]
    below = {cell.strip() for _, cells in table.top[table.start + 1 :] for cell in cells}
    names = [first[place] for place in places if place < len(first)]
    if not below or not all(map(LABEL.fullmatch, names)) or not below.isdisjoint(names):
        return []
    return [place for place in places if place not in table.text_columns()]


def _first_row_without_header(table: Table, width: int) -> int:
    """Return the place of the first row of data in a table that has no header.

    A remark such as `Source:,web` stands above a header. Without one, it may be a row like `C:,Users`.
    """
    for place, (line, cells) in enumerate(table.top[: table.start]):
        if len(filled(cells)) == width and all(filled(cells)) and cells[0].rstrip().endswith(":"):
            if table.header is False or not table.offers_options:
                return place
            advice = f"set {OPTION.header} to False if it is data, or else delete it"
            raise table.error(line, f"the row {listed(cells)} may be a title or data; {advice}")
    return table.start


def _places_in_order(table: Table, roles: Roles) -> list[int]:
    """Take the columns in their order. Two names may lack their number, if most rows do."""
    lacks_number = table.width <= 2
    if isinstance(table, DelimitedTable):
        widths = [len(filled(cells)) for _, cells in table.top[table.start :]]
        lacks_number = widths.count(2) > sum(width > 2 for width in widths)
    return [*range(2 if lacks_number else len(roles.names) + 1)]


def _places_by_heading(table: Table, names: Sequence[str], roles: Roles) -> list[int] | None:
    if table.header is False or not names:
        return None
    has_pandas_index = len(names) > 2 and not names[0] and count_from(0, names[1:])
    if has_pandas_index:
        return [*range(1, len(names))] if len(names) <= len(roles.names) + 2 else None
    if any(map(NUMBER_LIKE.fullmatch, names)):
        return None
    return _places_by_name(table, names, roles)


def _has_header(table: Table, places: list[int], roles: Roles) -> bool:
    def names_both_ends(cells: list[str]) -> bool:
        return len(roles.names) == 2 and _names_all(cells, roles)

    return header_place(table, _columns_that_tell_a_header(table, places, roles), names_both_ends) is not None


def has_names_in_index(table: Table, roles: Roles, columns: Columns) -> bool:
    """Tell whether a data frame's names are levels of its index, as after `groupby`."""
    if not table.index_levels:
        return False
    if columns:
        named = [column for column in columns if isinstance(column, str)]
        return any(find_name(table.first, [name]) is None for name in named)
    if _names_all(table.first, roles):
        return False
    amounts = _number_column(table, table.first, range(table.width), roles) is not None
    if table.index_levels > 1 or table.width - amounts < max(len(roles.names), 2 - amounts):
        return True
    indexed = table.with_index()
    if indexed.first[0] and table.width == len(roles.names) == 2 and 1 not in table.text_columns():
        raise DataError(
            f"{_shown(table)}, beside the index {indexed.first[0]!r:.40}, which may hold the "
            f"{roles.names[0]}s; set {OPTION.columns} to the names of those that are meant"
        )
    return False


def find_meaning(table: Table, roles: Roles, columns: Columns) -> Meaning:
    if table.width < 2 and not isinstance(table, DelimitedTable):
        raise DataError(f"{_shown(table)}, where {listed([*roles.names, roles.number])} are expected")
    names = [name.strip() for name in filled(table.first)]
    chosen = places_of(columns, table) if columns else _places_by_heading(table, names, roles)
    places = chosen or _places_in_order(table, roles)
    has_number = len(places) > len(roles.names)

    is_named = any(isinstance(column, str) for column in columns or ())
    has_nameless_index = table.header is not False and names[:1] == [""] and 0 not in places
    has_header = is_named or has_nameless_index or _has_header(table, places, roles)

    may_have_more = has_header or not isinstance(table, DelimitedTable)
    if may_have_more and not chosen and len(names) > len(roles.names) + 1:
        advice = f"set {OPTION.columns} to choose among them" if table.offers_options else "delete the others"
        raise DataError(
            f"{_shown(table)}, where {listed([*roles.names, roles.number])} are expected; {advice}"
        )
    if has_header and has_number and not columns and places[-1] < len(names):
        _require_an_amount(table, names[places[-1]], roles)

    if has_header:
        width = len(table.first) if columns else len(names)
        headings = [names[place] for place in places[: len(roles.names)] if place < len(names)]
        return Meaning(places, table.start + 1, max(width, len(roles.names)), headings, may_have_header=False)
    width = len(table.first) if columns else len(places)
    may_have_header = not has_number and table.header is None and all(map(LABEL.fullmatch, names))
    return Meaning(places, _first_row_without_header(table, width), width, [], may_have_header)
