"""Tables in memory: data frames, Arrow's own, NumPy's arrays, and rows of Python objects."""

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from fastemb._base.errors import ArgumentTypeError, DataError
from fastemb._base.threads import spans
from fastemb._input.archives import CHUNK_BYTES
from fastemb._input.strings import is_missing
from fastemb._input.tables.arrow import Column, column_of, pa, plain
from fastemb._input.tables.table import Batch, Block, Row, Table, Width, as_texts

ROWS_AT_ONCE = 1 << 16
SAMPLE_OF_TYPED_ROWS = 20
# Takes the places of some columns, and gives those columns for some rows at a time.
ColumnReader = Callable[[Sequence[int]], Iterator[list[Any]]]


class TypedTable(Table):
    """One whose cells have types, and whose header is beyond doubt. `names` is None if it has none."""

    is_file = False

    def __init__(
        self, name: str, names: Sequence[Any] | None, sample: Iterable[Iterable[Any]], read: ColumnReader
    ) -> None:
        self.name = name
        self.header = names is not None
        self.top = [] if names is None else [Row(0, as_texts(names))]
        self.top += [Row(line, as_texts(cells)) for line, cells in enumerate(sample, 1)]
        self.width = len(self.first)
        self._read = read

    def place_of(self, line: int) -> str:
        return f"line {line} of {self.name}"

    def _as_text(self, value: object, line: int) -> str | None:
        if is_missing(value):
            return None
        if isinstance(value, bool) or not isinstance(value, str | numbers.Real | Decimal):
            raise self.error(line, f"expected a string or a number, not {value!r:.60}")
        return str(value if isinstance(value, str | numbers.Integral) else float(value))

    def _as_column(self, values: Any, first_line: int) -> Column:
        if isinstance(values, pa.Array | pa.ChunkedArray):
            return plain(values)
        try:
            return plain(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError, TypeError, UnicodeError):  # as for strings among numbers
            texts = [self._as_text(value, line) for line, value in enumerate(values, first_line)]
        try:
            return column_of(texts)
        except UnicodeError:
            raise DataError(f"a cell of {self.name} holds a lone surrogate, not text") from None

    def blocks(self, places: Sequence[int] | None, first: int, width: Width | None = None) -> Iterator[Block]:
        return self._blocks_of(self._read(range(self.width) if places is None else places), 1)

    def _blocks_of(self, chunks: Iterator[list[Any]], line: int) -> Iterator[Block]:
        for chunk in chunks:
            columns = [self._as_column(values, line) for values in chunk]
            rows = len(columns[0])
            count = max(1, round(sum(column.nbytes for column in columns) / CHUNK_BYTES))
            for start, stop in spans(rows, rows // count + 1):
                lines = partial(np.arange, line + start, line + stop)
                yield partial(Batch, [column[start:stop] for column in columns], lines)
            line += rows


def _is_pandas(source: object) -> bool:
    return hasattr(source, "iloc")


def is_frame(source: Any) -> bool:
    """A data frame, or a table or a column in Arrow's layout. Other columns are plain iterables."""
    if _is_pandas(source):
        return source.ndim == 2 or getattr(source.dtype, "storage", None) == "pyarrow"
    return hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__")


def _sliced(length: int, cells: Callable[[slice, int], Any]) -> ColumnReader:
    def read(places: Sequence[int]) -> Iterator[list[Any]]:
        for start, stop in spans(length, ROWS_AT_ONCE):
            yield [cells(slice(start, stop), place) for place in places]

    return read


def _from_pandas(frame: Any, name: str) -> TypedTable:
    sample = frame.head(SAMPLE_OF_TYPED_ROWS).itertuples(index=False)
    return TypedTable(
        name, [*frame.columns], sample, _sliced(len(frame), lambda rows, place: frame.iloc[rows, place])
    )


def _from_arrow(source: Any, name: str) -> TypedTable:
    is_table = hasattr(source, "schema") or hasattr(source, "columns")
    table = (
        pa.table(source)
        if is_table
        else pa.table([source if isinstance(source, pa.Array) else pa.chunked_array(source)], [""])
    )
    sample = zip(*(column[:SAMPLE_OF_TYPED_ROWS].to_pylist() for column in table.columns), strict=True)
    return TypedTable(
        name, table.column_names, sample, _sliced(len(table), lambda rows, place: table.column(place)[rows])
    )


def _from_array(array: Any, name: str) -> TypedTable:
    fields = array.dtype.names
    columns = [array[field] for field in fields] if fields else array.T
    sample = array[:SAMPLE_OF_TYPED_ROWS].tolist()
    return TypedTable(name, fields, sample, _sliced(len(array), lambda rows, place: columns[place][rows]))


def _from_rows(rows: Iterator[Any], name: str, row_shape: str) -> TypedTable:
    """Dicts and named tuples name their columns. Other rows may leave out their last cell, which counts 1."""
    head = list(islice(rows, ROWS_AT_ONCE))
    first = head[0] if head else ()
    names = [*first] if isinstance(first, Mapping) else getattr(first, "_fields", None)

    def cells_of(row: Any, line: int) -> Sequence[Any]:
        if isinstance(row, Mapping):
            return [row.get(field) for field in names or ()]
        cells = [row] if isinstance(row, str | bytes) or not isinstance(row, Iterable) else [*row]
        if len(cells) < 2 or (names is None and len(cells) > 3):
            raise DataError(f"line {line} of {name} is {row!r:.60}, not {row_shape}")
        return [*cells, 1] if len(cells) == 2 and names is None else cells

    def read(places: Sequence[int]) -> Iterator[list[Any]]:
        numbered = enumerate(chain(head, rows), 1)
        while chunk := [cells_of(row, line) for line, row in islice(numbered, ROWS_AT_ONCE)]:
            yield [[cells[place] for cells in chunk] for place in places]

    head = [[*row] if isinstance(row, Iterator) else row for row in head]  # the sample reads these too
    sample = [cells_of(row, line) for line, row in enumerate(head[:SAMPLE_OF_TYPED_ROWS], 1)]
    return TypedTable(name, names, sample, read)


def frame_table(source: Any, name: str) -> TypedTable:
    if _is_pandas(source):
        return _from_pandas(source if source.ndim == 2 else source.to_frame(""), name)
    return _from_arrow(source, name)


def table_in_memory(source: Any, name: str, row_shape: str) -> TypedTable:
    """Of any source but a file. `row_shape` is for messages, such as "(word, context, count)"."""
    if isinstance(source, np.ndarray) and (source.ndim == 2 or source.dtype.names):
        return _from_array(source, name)
    if is_frame(source) and (hasattr(source, "schema") or hasattr(source, "columns")):
        return frame_table(source, name)
    if not isinstance(source, Iterable):
        wanted = f"a path, a data frame, a SciPy sparse matrix or rows of {row_shape}"
        raise ArgumentTypeError(f"{name} must be {wanted}, not {type(source).__name__}")
    return _from_rows(iter(source), name, row_shape)
