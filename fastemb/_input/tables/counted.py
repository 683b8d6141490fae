"""This module reads tables of names and a number: triples, edges, and word counts."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError
from fastemb._base.threads import ordered_map
from fastemb._input.options import Columns, TableOptions
from fastemb._input.tables.arrow import (
    Column,
    compute,
    holds_strings,
    is_filled_in,
    occurrences_of,
    pa,
    values_of,
)
from fastemb._input.tables.columns import Meaning, Roles, find_meaning, has_names_in_index
from fastemb._input.tables.layout import DelimitedTable
from fastemb._input.tables.numbers import NumberColumn, Numbers, parse_numbers, require_no_total
from fastemb._input.tables.opening import TableKind, open_table
from fastemb._input.tables.spelling import LARGEST_WHOLE_FLOAT
from fastemb._input.tables.table import NUMBER_LIKE, Batch, Block, Row, Table, Width, as_texts, picked

Kept = TypeVar("Kept")
# SNAP and KONECT fill their comments with numbers.
_COMMENT_AMONG_EDGES = re.compile(rb"(?m)^[ \t]*+(?:(?:[#%]+|//)(?: .*)?|%+bip\b.*)\n")
_DECIMAL_COMMA = re.compile(r"\S+ +\S+ +\d+,\d+|")  # in a row between spaces, unless that is blank
_NETWORKX_DATA = re.compile(r"""[ \t,;]\{(\}|['"].*\})\s*$""")

_TRIPLES = TableKind("the triples", "(word, context, count)", 2)
_EDGES = TableKind("the edges", "(source, target) or (source, target, weight)", 2, _COMMENT_AMONG_EDGES)
_WORD_COUNTS = TableKind("the word counts", "(word, count)", 2)


class _ParsedBlock(NamedTuple, Generic[Kept]):
    kept: Kept
    numbers: Numbers
    last_row: Callable[[], Row]


class CountedTable:
    def __init__(self, table: Table, roles: Roles, columns: Columns) -> None:
        self.table = table = table.with_index() if has_names_in_index(table, roles, columns) else table
        self._roles = roles
        if not table.top:
            raise self._empty()
        self.meaning: Meaning = find_meaning(table, roles, columns)
        self.has_numbers = len(self.meaning.places) > len(roles.names)
        self._numbers = NumberColumn(table, roles.number)

    def _empty(self) -> DataError:
        expected = ", ".join([*self._roles.names, self._roles.number])
        return DataError(f"there are no rows in {self.table.name}; expected rows of {expected}")

    def _as_names(self, batch: Batch, place: int) -> Column:
        """Return a column's cells as strings that are names.

        Whole floats count as integers, since pandas and NumPy make them of integers beside a gap or a
        fraction.
        """
        cells = batch.columns[place]
        if holds_strings(cells):
            return cells
        is_name = np.full(len(cells), pa.types.is_integer(cells.type))
        if pa.types.is_floating(cells.type):
            values = parse_numbers(cells)
            is_name = (values == np.round(values)) & (np.abs(values) <= LARGEST_WHOLE_FLOAT)
        if not is_name.all():
            is_name |= np.asarray(cells.is_null())
        if not is_name.all():
            row = int(is_name.argmin())
            problem = f"the {self._roles.names[place]} must be a string or an integer"
            raise self.table.error_in(batch, row, f"{problem}, not {cells[row].as_py()!r:.60}")
        if cells.null_count == len(cells):
            return pa.nulls(len(cells), pa.string())
        return (cells.cast(pa.int64()) if pa.types.is_floating(cells.type) else cells).cast(pa.string())

    def _trimmed(self, cells: Column) -> Column:
        has_spaces = self.table.is_file and holds_strings(cells) and occurrences_of(" ", cells)
        return compute.ascii_trim(cells, " ") if has_spaces else cells

    def _filled_rows(self, batch: Batch) -> Batch:
        """Drop the rows whose wanted cells are all empty, and refuse a row in which only some are."""
        names = len(self._roles.names)
        columns = [self._as_names(batch, place) for place in range(names)] + batch.columns[names:]
        columns = [*map(self._trimmed, columns)]
        is_filled = np.array([*map(is_filled_in, columns)])
        is_kept = is_filled.all(axis=0)
        if is_kept.all():
            return Batch(columns, batch.lines)
        is_partial = is_filled.any(axis=0) & ~is_kept
        if is_partial.any():
            row = int(is_partial.argmax())
            roles = [*self._roles.names, self._roles.number]
            place = int(is_filled[:, row].argmin()) if is_filled[-1, row] else len(columns) - 1
            raise self.table.error_in(batch, row, f"the {roles[place]} is missing")
        return Batch([cells.filter(pa.array(is_kept)) for cells in columns], lambda: batch.lines()[is_kept])

    def _parse(self, block: Block, keep: Callable[[list[Column]], Kept]) -> _ParsedBlock[Kept]:
        batch = self._filled_rows(block())
        numbers = Numbers(np.ones(len(batch.columns[0])), {}, has_whole=True)
        if self.has_numbers:
            numbers = self._numbers.parse(batch.columns[-1], batch.lines)
        if numbers.values.min(initial=0) < 0:
            row = int((numbers.values < 0).argmax())
            raise self.table.error_in(
                batch, row, f"the {self._roles.number} {numbers.values[row]:g} is negative"
            )

        def last_row() -> Row:
            return Row(int(batch.lines()[-1]), as_texts(values_of(cells[-1:])[0] for cells in batch.columns))

        return _ParsedBlock(keep(batch.columns[: len(self._roles.names)]), numbers, last_row)

    def _has_new_names(self, last: Row) -> bool:
        """Tell whether the last row of a short table is the only one whose names occur in no other row."""
        rows = [
            picked(cells, self.meaning.places[:-1]) for _, cells in self.table.top[self.meaning.first_row :]
        ]
        uses = Counter(name.strip() for names in rows for name in set(names))
        lonely = [names for names in rows if all(uses[name.strip()] == 1 for name in names)]
        return lonely == [last.cells[:-1]]

    def read(
        self, keep: Callable[[list[Column]], Kept], threads: int
    ) -> tuple[list[Kept], NDArray[np.float64]]:
        """Return what `keep` makes of each batch's columns of names, on any thread, and all the numbers."""
        advice = f"; set {OPTION.columns} to choose among them" if self.table.offers_options else ""
        blocks = self.table.blocks(
            self.meaning.places, self.meaning.first_row, Width(self.meaning.width, advice)
        )
        kept = []
        values = []
        last_row = None
        with ordered_map(lambda block: self._parse(block, keep), blocks, threads) as parts:
            for part in parts:
                if len(part.numbers.values):
                    kept.append(part.kept)
                    values.append(self._numbers.add(part.numbers))
                    last_row = part.last_row
        if last_row is None:
            raise self._empty()
        numbers = np.concatenate(values)
        self._numbers.require_clear_marks()
        if self.has_numbers and isinstance(self.table, DelimitedTable):
            require_no_total(self.table, numbers, last_row(), has_new_names=self._has_new_names(last_row()))
        return kept, numbers


def _require_plain_rows(table: Table) -> None:
    """Refuse the files of pairs whose delimiter would be found wrongly."""
    if not isinstance(table, DelimitedTable):
        return
    rows = [line for line in table.sample if line.strip()]
    if rows and all(map(_NETWORKX_DATA.search, rows)):
        raise DataError(
            f"{table.name} has a dict after each edge, as networkx.write_edgelist writes it; pass what "
            "networkx.read_edgelist makes of it, or write it with write_weighted_edgelist"
        )
    if table.is_stated or not rows:
        return
    if table.width == 2 and all(map(_DECIMAL_COMMA.fullmatch, rows)):
        raise table.doubt("both spaces and ',' part its rows evenly")
    is_mixed = (table.delimiter, table.width) == ("\t", 2) and table.fits[" "] == (1, 3)
    if is_mixed and all(NUMBER_LIKE.fullmatch(row.rpartition("\t")[2]) for row in rows):
        raise table.doubt("both spaces and tabs part its rows evenly")


def open_edges(source: Any, options: TableOptions, columns: Columns) -> CountedTable:
    table = open_table(source, _EDGES, options)
    _require_plain_rows(table)
    return CountedTable(table, Roles(("source", "target"), "weight"), columns)


def open_triples(source: Any, options: TableOptions, columns: Columns) -> CountedTable:
    table = open_table(source, _TRIPLES, options)
    _require_plain_rows(table)
    triples = CountedTable(table, Roles(("word", "context"), "count"), columns)
    is_bare = not triples.has_numbers and not triples.meaning.headings and not columns
    if is_bare and any(map(NUMBER_LIKE.fullmatch, table.first[1:2])):
        raise table.error(
            table.top[table.start].line,
            f"the count is missing, or the context is; set {OPTION.columns} to 1 and 2 if each row counts 1",
        )
    return triples


def word_count_rows(source: Any) -> list[tuple[str, float]]:
    counted = CountedTable(open_table(source, _WORD_COUNTS, None), Roles(("word",), "count"), None)
    batches, counts = counted.read(lambda columns: values_of(columns[0]), 1)
    words = [word for batch in batches for word in batch]
    return list(zip(words, counts.tolist(), strict=True))


def read_word_counts(source: Any) -> dict[str, float]:
    """Read a table of words and their counts. A repeated word's counts add up."""
    counts: dict[str, float] = {}
    for word, count in word_count_rows(source):
        counts[word] = counts.get(word, 0) + count
    return counts


def whole_counts(counts: list[float], name: object) -> NDArray[np.int64]:
    for count in counts:
        if not float(count).is_integer() or count >= 2**62:
            raise DataError(
                f"{name} holds the count {count:g}, where a whole number of occurrences is needed"
            )
    return np.array(counts, np.int64)
