"""This module opens tables in memory: data frames, Arrow's own, NumPy's arrays, and Python's rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from fastemb._base.errors import ArgumentTypeError, DataError
from fastemb._base.threads import spans
from fastemb._input.tables.arrow import pa
from fastemb._input.tables.typed import (
    ROWS_AT_ONCE,
    SAMPLE_OF_TYPED_ROWS,
    ColumnReader,
    StoredColumns,
    TypedTable,
    columns_of_schema,
    sample_of,
)

_FIRST_ROWS = slice(SAMPLE_OF_TYPED_ROWS)
_FEWEST_ROWS_AT_ONCE = 1024


def _is_pandas(source: object) -> bool:
    return hasattr(source, "iloc")


def _has_columns(source: object) -> bool:
    return hasattr(source, "schema") or hasattr(source, "columns")


def is_frame(source: Any) -> bool:
    """Tell a data frame, or a table or a column in Arrow's layout. Other columns are plain iterables."""
    if _is_pandas(source):
        return source.ndim == 2 or getattr(source.dtype, "storage", None) == "pyarrow"
    return hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__")


def _sliced(length: int, cells: Callable[[slice, int], Any]) -> ColumnReader:
    def read(places: Sequence[int]) -> Iterator[list[Any]]:
        for start, stop in spans(length, ROWS_AT_ONCE):
            yield [cells(slice(start, stop), place) for place in places]

    return read


def _from_pandas(frame: Any) -> StoredColumns:
    """Describe a pandas frame's own columns, followed by the levels of its index."""
    width = frame.shape[1]

    def cells(rows: slice, place: int) -> Any:
        if place < width:
            return frame.iloc[rows, place]
        return frame.index[rows].get_level_values(place - width)

    index = [
        place
        for place, name in enumerate(frame.index.names, width)
        if name is not None or cells(_FIRST_ROWS, place).dtype.kind not in "iu"  # row numbers are no data
    ]
    return StoredColumns(
        names=[*frame.columns, *frame.index.names],
        read=_sliced(len(frame), cells),
        sample=lambda place: [*cells(_FIRST_ROWS, place)],
        own=range(width),
        levels=index,
    )


def _from_polars(frame: Any, name: str) -> StoredColumns:
    """Convert each column on its own, as Arrow lacks some of Polars' types."""

    def cells(rows: slice, place: int) -> Any:
        column = frame.to_series(place)
        try:
            return column[rows].to_arrow()  # its stream is faulty for categories in older releases
        except pa.ArrowException:
            problem = f"has the type {column.dtype}, which Arrow lacks; cast it to another"
            raise DataError(f"the column {column.name!r} of {name} {problem}") from None

    def sample(place: int) -> list[Any]:
        try:
            return sample_of(cells(_FIRST_ROWS, place))
        except DataError:  # which matters only if the column is read
            return [str(frame.dtypes[place])] * min(len(frame), SAMPLE_OF_TYPED_ROWS)

    return StoredColumns(frame.columns, _sliced(len(frame), cells), sample, range(frame.width))


def _regrouped(batches: Iterable[Any]) -> Iterator[Any]:
    """Join Arrow's batches into tables that are not too small to be worth a block."""
    held = []
    rows = 0
    for batch in batches:
        held.append(batch)
        rows += len(batch)
        if rows >= _FEWEST_ROWS_AT_ONCE:
            yield pa.Table.from_batches(held)
            held = []
            rows = 0
    if rows:
        yield pa.Table.from_batches(held)


def _from_arrow(source: Any) -> StoredColumns:
    """Read the batches once and in order, since a reader gives them only so."""
    if not _has_columns(source):
        source = pa.table([source if isinstance(source, pa.Array) else pa.chunked_array(source)], [""])
    if not isinstance(source, pa.RecordBatchReader):
        is_foreign_stream = hasattr(source, "__arrow_c_stream__") and not isinstance(source, pa.Table)
        source = (
            pa.RecordBatchReader.from_stream(source) if is_foreign_stream else pa.table(source).to_reader()
        )
    tables = _regrouped(source)
    head = list(islice(tables, 1))

    def read(places: Sequence[int]) -> Iterator[list[Any]]:
        for table in chain(head, tables):
            for start, stop in spans(len(table), ROWS_AT_ONCE):
                yield [table.column(place)[start:stop] for place in places]

    return columns_of_schema(
        source.schema, read, lambda place: sample_of(head[0].column(place)) if head else []
    )


def _from_array(array: Any) -> StoredColumns:
    fields = array.dtype.names
    columns = [array[field] for field in fields] if fields else array.T
    return StoredColumns(
        names=fields,
        read=_sliced(len(array), lambda rows, place: columns[place][rows]),
        sample=lambda place: columns[place][_FIRST_ROWS].tolist(),
        own=range(len(columns)),
    )


def _from_rows(rows: Iterator[Any], name: str, row_shape: str) -> StoredColumns:
    """Describe Python's rows as columns.

    Dicts and named tuples name their columns. Other rows may leave out their last cell, which counts 1.
    """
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
    sample = [cells_of(row, line) for line, row in enumerate(head[_FIRST_ROWS], 1)]
    width = len(sample[0]) if sample else 0
    return StoredColumns(names, read, lambda place: [cells[place] for cells in sample], range(width))


def _rows_of_mapping(counts: Mapping[Any, Any], name: str, row_shape: str) -> Iterator[tuple[Any, ...]]:
    """Make a row of each pair and its number, as a `Counter` or the edges of networkx have them."""
    for pair, value in counts.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            problem = f"{name} are a mapping with the key {pair!r:.60}, where pairs are expected"
            raise DataError(f"{problem}; pass rows of {row_shape}, or for networkx pass the graph itself")
        yield *pair, value.get("weight", 1) if isinstance(value, Mapping) else value


def frame_table(source: Any, name: str) -> TypedTable:
    if hasattr(source, "npartitions"):
        raise ArgumentTypeError(
            f"a Dask frame cannot be {name}; pass frame.compute(), or write it to Parquet and pass that path"
        )
    if _is_pandas(source):
        return TypedTable(name, _from_pandas(source if source.ndim == 2 else source.to_frame("")))
    if hasattr(source, "to_frame") and hasattr(source, "to_arrow"):  # a column of Polars
        source = source.to_frame("")
    if hasattr(source, "to_series") and _has_columns(source):
        return TypedTable(name, _from_polars(source, name))
    return TypedTable(name, _from_arrow(source))


def table_in_memory(source: Any, name: str, row_shape: str) -> TypedTable:
    """Open any source but a file. `row_shape` is for messages, such as "(word, context, count)"."""
    if isinstance(source, np.ndarray) and (source.ndim == 2 or source.dtype.names):
        return TypedTable(name, _from_array(source))
    if _is_pandas(source) and source.ndim == 1 and source.index.nlevels > 1:  # as groupby gives
        source = source.to_frame("count")
    if is_frame(source) and _has_columns(source):
        return frame_table(source, name)
    if not isinstance(source, Iterable):
        wanted = f"a path, a data frame, a SciPy sparse matrix or rows of {row_shape}"
        raise ArgumentTypeError(f"{name} must be {wanted}, not {type(source).__name__}")
    rows = _rows_of_mapping(source, name, row_shape) if isinstance(source, Mapping) else iter(source)
    return TypedTable(name, _from_rows(rows, name, row_shape))
