"""Tables of names and a number: triples, edges, and `word count` files."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OPTION, DataError
from fastemb._bytes.decoding import ANY_BYTES, Decoding, text_lines
from fastemb._tables.cells import Grid, Row, filled, picked
from fastemb._tables.file_options import Columns, Dialect
from fastemb._tables.header import INDEX_NAME, WORD_NAME, header_place
from fastemb._tables.json_lines import table_of_numbers
from fastemb._tables.table_numbers import NumberColumn
from fastemb._tables.tables import NUMBER_LIKE, Table, places_of

MAX_ROW_BYTES = 100_000
_NAMES = {
    "word": WORD_NAME,
    "context": re.compile(r"contexts?", re.IGNORECASE),
    "count": re.compile(r"counts?|freq(uency)?|occurrences", re.IGNORECASE),
    "source": re.compile(
        r"(source|src|from|start|head)[ _]?(node)?[ _]?(id)?|(node|id)[ _]?[1a]", re.IGNORECASE
    ),
    "target": re.compile(
        r"(target|dst|dest|to|end|tail)[ _]?(node)?[ _]?(id)?|(node|id)[ _]?[2b]", re.IGNORECASE
    ),
    "weight": re.compile(r"weights?", re.IGNORECASE),
}
Part = tuple[list[Sequence[str]], NDArray[np.float64]]  # columns of names, which may start with spaces


def _as_grid(table: Table, rows: list[Row], layout: Sequence[str], places: list[int], width: int) -> Grid:
    """Without the rows that are empty where it matters."""
    kept = {}
    for line, cells in ((line, filled(cells)) for line, cells in rows):
        if len(cells) > width:
            advice = f"; set {OPTION.columns} to choose among them" * bool(table.dialect)
            raise table.error(line, f"expected {', '.join(layout)} but found {len(cells)} columns{advice}")
        if all(chosen := picked(cells, places)):
            kept[line] = picked(cells, range(width))
        elif any(chosen):
            raise table.error(line, f"the {layout[chosen.index('') if chosen[-1] else -1]} is missing")
    return Grid([*kept], [*zip(*kept.values(), strict=True)])


def names_all(names: Sequence[str], roles: Sequence[str]) -> bool:
    return all(any(_NAMES[role].fullmatch(name.strip()) for name in names) for role in roles)


def places_by_name(
    names: Sequence[str], layout: Sequence[str], texts: Sequence[int] = ()
) -> list[int] | None:
    """Columns with a telling name go by it, and the others in their order, if none is left over.

    `texts` are the columns that cannot be an index.
    """
    if any(map(NUMBER_LIKE.fullmatch, names)):
        return None
    free = [*range(len(names))]
    if len(names) > len(layout) and INDEX_NAME.fullmatch(names[0]) and 0 not in texts:
        del free[0]
    matches = {role: [c for c in free if _NAMES[role].fullmatch(names[c])] for role in layout}
    found = {role: columns[0] for role, columns in matches.items() if len(columns) == 1}
    rest = [c for c in free if c not in found.values()]
    if len(found) < len(layout) != len(free):
        return None
    places = [found[role] if role in found else rest.pop(0) for role in layout]
    return None if places == [*range(len(names))] else places


def named_places(table: Table, layout: Sequence[str], columns: Columns) -> list[int] | None:
    if columns or table.header is False:
        return places_of(columns, table.first, table.name) if columns else None
    return places_by_name([name.strip() for name in filled(table.first)], layout, table.text_columns())


def parts_of(table: Table, layout: Sequence[str], named: list[int] | None, start: int) -> Iterator[Part]:
    """Some rows at a time. If the layout has no number, each row counts 1."""
    places, width = named or [*range(len(layout))], len(table.first if named else layout)
    counts, last = NumberColumn(table, layout[-1]) if layout[-1] in ("count", "weight") else None, None
    for batch in chain([table.top[start:]], table.next_batches(width)):
        numbers, cells = batch if isinstance(batch, Grid) else _as_grid(table, batch, layout, places, width)
        if numbers:
            values = counts.read(numbers, cells[places[-1]]) if counts else np.ones(len(numbers))
            if values.min() < 0:
                raise table.error(
                    numbers[int(values.argmin())], f"the {layout[-1]} {values.min():g} is negative"
                )
            yield [cells[place] for place in (places[:-1] if counts else places)], values
            last = (numbers[-1], [column[-1] for column in cells])
    if last is None:
        raise DataError(
            f"{table.name} is empty or has no {layout[-1]}s; expected rows of {', '.join(layout)}"
        )
    if counts:
        counts.finish(last)


def counted_columns(
    path: PathLike,
    decoding: Decoding,
    layout: Sequence[str],
    dialect: Dialect | None = None,
    columns: Columns = None,
) -> Iterator[Part]:
    lines = text_lines(path, decoding, MAX_ROW_BYTES)
    table = table_of_numbers(lines, path, dialect, len(layout), MAX_ROW_BYTES)
    named = named_places(table, layout, columns)
    has_header = header_place(table, (named or [len(layout) - 1])[-1:], columns) is not None
    return parts_of(table, layout, named, table.start + has_header)


def word_count_rows(path: PathLike) -> list[tuple[str, float]]:
    parts = counted_columns(path, ANY_BYTES, ("word", "count"))
    return [
        (word.strip(" "), n) for (words,), ns in parts for word, n in zip(words, ns.tolist(), strict=True)
    ]


def read_word_counts(path: PathLike) -> dict[str, float]:
    """A repeated word's counts add up."""
    counts: dict[str, float] = {}
    for word, count in word_count_rows(path):
        counts[word] = counts.get(word, 0) + count
    return counts


def whole_counts(counts: Sequence[float], path: PathLike) -> NDArray[np.int64]:
    if odd := [count for count in counts if not float(count).is_integer() or count >= 2**62]:
        raise DataError(f"{path} holds the count {odd[0]:g}, where a whole number of occurrences is needed")
    return np.array(counts, np.int64)
