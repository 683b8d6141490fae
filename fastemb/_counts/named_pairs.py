"""This module reads pairs of names with a number each, as triples and edges are, and numbers the names."""

import re
import threading
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import OPTION, DataError
from fastemb._base.threads import run_all
from fastemb._base.words import positions_in
from fastemb._input.tables.arrow import Column, strings_of
from fastemb._input.tables.counted import CountedTable
from fastemb._input.tables.table import listed
from fastemb._tokens.characters import composed
from fastemb._tokens.splitting import MAX_TOKEN_BYTES, Tokens
from fastemb._tokens.tallies import occurrences
from fastemb._tokens.vocabulary import in_vocabulary_order
from fastemb._tokens.word_table import SPARE_BYTES, WordTable, picked

Ids = NDArray[np.int32]
Side = tuple[list[str], NDArray[np.integer]]  # some names, and a column as places among them
_COMMENT_MARKS = ("#", "%", "//")
_NAMES_BEFORE_DIGITS = 1000  # in the order of the bytes, which puts those marks first
_FLOAT = re.compile(r"-?\d+\.0+|-?\d(\.\d+)?[eE]\+[01]\d")


class NamedPairs(NamedTuple):
    """`names` are in the order of their bytes, and the two `sides` hold places among them."""

    names: list[str]
    sides: tuple[Ids, Ids]
    values: NDArray[Any]

    @classmethod
    def of_sides(cls, first: Side, second: Side, values: NDArray[Any]) -> Self:
        """Make pairs from the names and ids of two sides. Equal names become one."""
        distinct = list(dict.fromkeys([*first[0], *second[0]]))
        names = in_vocabulary_order(distinct, np.zeros(len(distinct)))[0]
        first_ids, second_ids = (
            positions_in(names, own).astype(np.int32)[ids] for own, ids in (first, second)
        )
        return cls(names, (first_ids, second_ids), values)

    def used_by(self, side: int) -> NDArray[np.intp]:
        """Return the places of the names that this side has."""
        return np.flatnonzero(occurrences(self.sides[side], len(self.names), 1))

    def renamed(self, rename: Callable[[int, list[str]], list[str]]) -> Self:
        """Return the pairs with new names. `rename` is given the number of a side and its names."""
        sides = []
        for side, ids in enumerate(self.sides):
            used = self.used_by(side)
            sides.append((rename(side, [self.names[place] for place in used]), np.searchsorted(used, ids)))
        return self.of_sides(sides[0], sides[1], self.values)


def in_new_order(ids: Ids, order: NDArray[np.intp], names: int) -> Ids:
    """Rewrite the ids, of so many `names`, as places in `order`."""
    places = np.empty(names, np.int32)
    places[order] = np.arange(len(order))
    _kernels.word_table.renumber(ids, places, True)
    return ids


class _Numbering:
    """This numbers names, which any thread looks up in Arrow's buffers. Only new ones need the lock."""

    def __init__(self) -> None:
        self.table = WordTable()
        self._adding = threading.Lock()

    def _ids_of(self, column: Column) -> Ids:
        data, offsets = strings_of(column)
        tokens = Tokens(np.append(data, np.zeros(SPARE_BYTES, np.uint8)), offsets)
        _, ids, missing, _ = self.table.look_up(tokens)
        if missing:
            places = np.flatnonzero(ids < 0)
            new = self.table.look_up(picked(tokens, places))
            with self._adding:
                self.table.add(new)
            ids[places] = new.ids
        return ids

    def ids_of(self, columns: list[Column]) -> list[Ids]:
        return [*map(self._ids_of, columns)]


def _as_meant(side: int, names: list[str]) -> list[str]:
    """Spell a column of whole floats as integers, and compose any other names.

    For 2, pandas writes 2.0 in a column that had a gap, and NumPy's savetxt writes 2.000e+00.
    """
    if all(map(_FLOAT.fullmatch, names)):
        values = [*map(Decimal, names)]
        if all(value == int(value) for value in values):
            return [str(int(value)) for value in values]
    return [*map(composed, names)]


def _require_no_header(pairs: NamedPairs, source: str) -> None:
    """Refuse a first row whose names occur nowhere else, as it may be a header that looks like a row."""
    first = [ids[0] for ids in pairs.sides]
    names = [pairs.names[place] for place in first]
    is_telling = len(pairs.values) > 2 or (len(pairs.values) == 2 and all(len(name) > 1 for name in names))
    if is_telling and not any(np.isin(ids[1:], first).any() for ids in pairs.sides):
        problem = f"the first row, {listed(names)}, may be a header, as neither name occurs again"
        raise DataError(f"{source}: {problem}; set {OPTION.header} to settle it")


def _require_no_comment(pairs: NamedPairs, source: str) -> None:
    """Refuse a line such as `#more edges` among rows that start with numbers. Elsewhere it may be a tag."""
    if not any(name.startswith(_COMMENT_MARKS) for name in pairs.names[:_NAMES_BEFORE_DIGITS]):
        return
    firsts = [pairs.names[place] for place in pairs.used_by(0)]
    others = [name for name in firsts if not name.isdecimal()]
    if 0 < len(others) < len(firsts) and all(name.startswith(_COMMENT_MARKS) for name in others):
        raise DataError(f"{source} has a row that starts {others[0]!r:.40} and may be a comment; delete it")


def read_pairs(counted: CountedTable, threads: int) -> NamedPairs:
    numbering = _Numbering()
    batches, values = counted.read(numbering.ids_of, threads)
    table = numbering.table
    if table.too_long:
        raise DataError(
            f"{counted.table.name} holds a name longer than the limit of {MAX_TOKEN_BYTES:,} bytes"
        )
    table.counts[:] = 0  # ties go by bytes
    order = table.in_vocabulary_order(np.arange(table.size))
    first, second = run_all(
        lambda side: in_new_order(np.concatenate([ids[side] for ids in batches]), order, table.size),
        (0, 1),
        threads,
    )
    pairs = NamedPairs(table.words(order), (first, second), values)
    if counted.table.is_file:
        may_be_floats = any(_FLOAT.fullmatch(pairs.names[ids[0]]) for ids in pairs.sides)
        joined = "\n".join(pairs.names)
        if may_be_floats or composed(joined) != joined:
            pairs = pairs.renamed(_as_meant)
        _require_no_comment(pairs, counted.table.name)
    if counted.meaning.may_have_header:
        _require_no_header(pairs, counted.table.name)
    return pairs
