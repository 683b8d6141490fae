"""A typed table has cells that are not only strings, and a header that is beyond doubt."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fastemb._base.cached import cached
from fastemb._base.errors import DataError
from fastemb._base.threads import spans
from fastemb._input.archives import CHUNK_BYTES
from fastemb._input.strings import is_missing
from fastemb._input.tables.arrow import Column, column_of, pa, plain
from fastemb._input.tables.spelling import is_one_value, spelling
from fastemb._input.tables.table import Batch, Block, Row, Table, Width, as_texts, listed

ROWS_AT_ONCE = 1 << 16
SAMPLE_OF_TYPED_ROWS = 20
# It takes the places of some columns, and gives those columns for some rows at a time.
ColumnReader = Callable[[Sequence[int]], Iterator[list[Any]]]


class Location(NamedTuple):
    """A field is a column, or lies at a `path` of keys inside the cells of that column."""

    place: int
    path: tuple[str, ...] = ()


class StoredColumns(NamedTuple):
    """These are the columns of a container, some of which may be the levels of pandas' index.

    `names` is None if it has no header. `sample` gives the first cells of the column at a place.
    """

    names: Sequence[Any] | None
    read: ColumnReader
    sample: Callable[[int], Sequence[Any]]
    own: Sequence[int]
    levels: Sequence[int] = ()


def sample_of(cells: Any) -> list[Any]:
    """Return the first cells of an Arrow column. One that Python cannot hold shows as its type's name."""
    head = cells[:SAMPLE_OF_TYPED_ROWS]
    try:
        return head.to_pylist()
    except (ValueError, OverflowError, pa.ArrowException):
        return [str(head.type)] * len(head)


def columns_of_schema(schema: Any, read: ColumnReader, sample: Callable[[int], Any]) -> StoredColumns:
    """Describe Arrow's columns as the data frame had them that pandas made them from."""
    stated = (schema.pandas_metadata or {}).get("index_columns", ())
    levels = [schema.names.index(name) for name in stated if name in schema.names]
    names = [*schema.names]
    index = []
    for place in levels:
        is_nameless = names[place].startswith("__index_level_")
        if not (is_nameless and pa.types.is_integer(schema[place].type)):  # row numbers are no data
            index.append(place)
        if is_nameless:
            names[place] = ""

    def read_as_pandas_wrote(places: Sequence[int]) -> Iterator[list[Any]]:
        for chunk in read(places):
            yield [*map(partial(_as_pandas_wrote, schema), places, chunk)]

    own = [place for place in range(len(names)) if place not in levels]
    return StoredColumns(names, read_as_pandas_wrote, sample, own, index)


def _as_pandas_wrote(schema: Any, place: int, cells: Any) -> Any:
    """Restore a type of pandas' own, such as a period, of which Arrow knows only the number."""
    field = schema[place]
    unknown_type = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    if not getattr(field.type, "extension_name", unknown_type).startswith("pandas."):
        return cells
    try:
        frame = pa.table([cells], pa.schema([field], schema.metadata)).to_pandas()
    except ImportError:
        raise DataError(f"the column {field.name!r} has a type that only pandas knows; install it") from None
    return frame.reset_index()[field.name]


def value_at(value: Any, path: Iterable[str]) -> Any:
    """Follow keys into nested dicts, and return None where one is missing."""
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


class TypedTable(Table):
    """This table converts only the columns that are read."""

    is_file = False

    def __init__(self, name: str, stored: StoredColumns) -> None:
        self.name = name
        self.header = stored.names is not None
        self.index_levels = len(stored.levels)
        self._stored = stored
        self._places = [*stored.own]
        self.width = len(self._places)

    def with_index(self) -> Self:
        table = copy.copy(self)
        vars(table).pop("top", None)
        table._places = [*self._stored.levels, *self._stored.own]
        table.width = len(table._places)
        return table

    @property
    def names(self) -> list[str]:
        stored = self._stored.names
        return [] if stored is None else as_texts(stored[place] for place in self._places)

    @cached
    def top(self) -> list[Row]:
        rows = zip(*map(self._stored.sample, self._places), strict=True)
        header = [Row(0, self.names)] if self.header else []
        return header + [Row(line, as_texts(cells)) for line, cells in enumerate(rows, 1)]

    def place_of(self, line: int) -> str:
        return f"line {line} of {self.name}"

    def _spelled(self, values: Iterable[Any], first_line: int) -> Column:
        texts = []
        for line, value in enumerate(values, first_line):
            if not is_missing(value) and (isinstance(value, bool) or not is_one_value(value)):
                raise self.error(line, f"expected a string or a number, not {value!r:.60}")
            texts.append(spelling(value))
        try:
            return column_of(texts)
        except UnicodeError:
            raise DataError(f"a cell of {self.name} holds a lone surrogate, not text") from None

    def inner(self, cells: Column, path: tuple[str, ...]) -> Column:
        for key in path:
            keys = [field.name for field in cells.type] if pa.types.is_struct(cells.type) else []
            if key not in keys:
                has = f"its fields are {listed(keys)}" if keys else f"it holds {cells.type}"
                raise DataError(f"{self.name}: a nested field has no field {key!r}; {has}")
            cells = plain(cells.flatten()[keys.index(key)])
        return cells

    def _as_column(self, values: Any, path: tuple[str, ...], first_line: int) -> Column:
        if isinstance(values, pa.Array | pa.ChunkedArray):
            return self.inner(plain(values), path)
        if path:
            values = self._inner_values(values, path, first_line)
        try:
            cells = plain(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError, TypeError, UnicodeError):  # as for strings among numbers
            return self._spelled(values, first_line)
        # Of a period or a UUID, Arrow would keep only a number or bytes.
        return self._spelled(values, first_line) if isinstance(cells.type, pa.BaseExtensionType) else cells

    def _inner_values(self, values: Iterable[Any], path: tuple[str, ...], first_line: int) -> list[Any]:
        inner = [value_at(value, path) for value in values]
        if first_line == 1 and all(value is None for value in inner):
            raise DataError(f"{self.name}: a nested field has no field {'.'.join(path)!r} in its first rows")
        return inner

    def blocks(self, places: Sequence[int] | None, first: int, width: Width | None = None) -> Iterator[Block]:
        return self.blocks_at([*map(Location, range(self.width) if places is None else places)])

    def stored_places(self, locations: Sequence[Location]) -> list[int]:
        return [self._places[location.place] for location in locations]

    def blocks_at(self, locations: Sequence[Location]) -> Iterator[Block]:
        return self.blocks_of(self._stored.read(self.stored_places(locations)), locations, 1)

    def blocks_of(
        self, chunks: Iterator[list[Any]], locations: Sequence[Location], line: int
    ) -> Iterator[Block]:
        """Convert chunks of the columns at these locations, the first of whose rows is at `line`."""
        for chunk in chunks:
            columns = [
                self._as_column(values, location.path, line)
                for values, location in zip(chunk, locations, strict=True)
            ]
            rows = len(columns[0])
            count = max(1, round(sum(column.nbytes for column in columns) / CHUNK_BYTES))
            for start, stop in spans(rows, rows // count + 1):
                lines = partial(np.arange, line + start, line + stop)
                yield partial(Batch, [column[start:stop] for column in columns], lines)
            line += rows
