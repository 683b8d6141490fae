"""Texts in memory have no format of their own, so the output's suffix names the one to write."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import chain, compress, islice
from typing import Any, BinaryIO
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError, FastembError, OptionError
from fastemb._base.progress import Stage
from fastemb._cleaning.arrow_rows import kept_tables, write_parquet
from fastemb._input.archives import plain_suffix
from fastemb._input.strings import is_missing
from fastemb._input.tables.arrow import csv, pa
from fastemb._input.tables.frames import is_frame

Write = Callable[[BinaryIO, NDArray[np.bool_], Stage], None]
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_JSON_LINES = (".jsonl", ".ndjson")
_SUFFIXES = (".parquet", *_DELIMITERS, *_JSON_LINES, ".txt")
_COLUMN = "text"  # of texts that have no name
_ROWS_AT_ONCE = 4096


@contextmanager
def _convertible(output: PathLike) -> Iterator[None]:
    try:
        yield
    except FastembError:
        raise
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        raise DataError(f"these records cannot be written to {output}: {error}") from error


def _table_of(frame: Any) -> Any:
    if hasattr(frame, "to_frame"):  # a column of pandas or Polars
        frame = frame.to_frame(frame.name or _COLUMN)
    if hasattr(frame, "iloc"):
        has_row_numbers = frame.index.names == [None] and frame.index.equals(
            frame.reset_index(drop=True).index
        )
        return pa.Table.from_pandas(frame, preserve_index=not has_row_numbers)
    if hasattr(frame, "to_arrow"):
        return frame.to_arrow()
    return pa.table({_COLUMN: frame}) if isinstance(frame, pa.Array | pa.ChunkedArray) else pa.table(frame)


def _plain_value(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return None if is_missing(value) else value


def _records(items: Iterable[Any]) -> Iterator[dict[Any, Any]]:
    for item in items:
        if isinstance(item, Mapping):
            yield {name: _plain_value(value) for name, value in item.items()}
        else:
            yield {} if is_missing(item) else {_COLUMN: _plain_value(item)}


def _batches(items: Iterable[Any], schema: Any = None) -> Iterator[Any]:
    records = _records(items)
    while some := list(islice(records, _ROWS_AT_ONCE)):
        yield pa.RecordBatch.from_struct_array(pa.array(some, None if schema is None else pa.struct(schema)))


def _require_same_times(items: Iterable[Any], schema: Any) -> None:
    """Refuse a column that mixes dates, times and zones, as Arrow would change some of them in silence."""
    names = [field.name for field in schema if pa.types.is_temporal(field.type)]
    kinds: dict[str, object] = {}
    for record in _records(items) if names else ():
        for name in names:
            value = record.get(name)
            kind = (isinstance(value, datetime), getattr(value, "tzinfo", None) is None)
            if value is not None and kinds.setdefault(name, kind) != kind:
                raise TypeError(
                    f"the column {name!r} mixes dates with times, or times with and without a zone"
                )


def _write_lines(lines: Iterable[str], file: BinaryIO, is_kept: NDArray[np.bool_], stage: Stage) -> None:
    for line in compress(lines, is_kept.tobytes()):
        file.write(f"{line}\n".encode())
    stage.advance(len(is_kept))


def _spelled(value: object) -> str:
    """Spell a value for which JSON has no type, if a string can hold all of it."""
    if not isinstance(value, date | time | timedelta | Decimal | UUID):
        raise TypeError(f"JSON has no type for {value!r:.40}")
    return str(value)


def _json_lines(source: Any) -> Iterator[str]:
    if is_frame(source):
        table = _table_of(source)
        for field in table.schema:
            if isinstance(
                field.type, pa.ExtensionType
            ):  # such as pandas' periods, which would become numbers
                raise TypeError(f"JSON has no type for the column {field.name!r}")
        source = chain.from_iterable(batch.to_pylist() for batch in table.to_batches(_ROWS_AT_ONCE))
    return map(
        json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_spelled).encode, _records(source)
    )


def _plain_lines(source: Any, output: PathLike) -> Iterator[str]:
    advice = "choose a suffix such as .jsonl or .parquet"
    if hasattr(source, "columns"):
        raise OptionError(f"{output} would be plain text, which has no columns; {advice}")
    for row, item in enumerate(_table_of(source).column(0).to_pylist() if is_frame(source) else source):
        text = "" if is_missing(item) else item
        text = text.removesuffix("\n") if isinstance(text, str) else text  # as an open file gives it
        if not isinstance(text, str) or "\n" in text or "\r" in text:
            raise OptionError(
                f"{output} would have a text on each line, but row {row} is {text!r:.60}; {advice}"
            )
        yield text


def _write_table(
    schema: Any, batches: Iterable[Any], suffix: str, file: BinaryIO, is_kept: NDArray[np.bool_], stage: Stage
) -> None:
    tables = kept_tables(batches, is_kept, stage)
    if suffix == ".parquet":
        write_parquet(file, schema, tables)
        return
    with csv.CSVWriter(file, schema, write_options=csv.WriteOptions(delimiter=_DELIMITERS[suffix])) as writer:
        for table in tables:
            writer.write_table(table)


def _table_writer(source: Any, suffix: str) -> Write:
    if is_frame(source):
        table = _table_of(source)
        schema = table.schema
        batches = table.to_batches(_ROWS_AT_ONCE)
    else:
        schemas = [batch.schema for batch in _batches(source)] or [pa.schema({_COLUMN: pa.string()})]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        _require_same_times(source, schema)
        batches = _batches(source, schema)
    # A trial with a row of nulls refuses the types that the format lacks.
    nothing = pa.RecordBatch.from_arrays([pa.nulls(1, field.type) for field in schema], schema=schema)
    is_tried = np.full(1, suffix != ".parquet")
    _write_table(schema, [nothing], suffix, pa.BufferOutputStream(), is_tried, Stage(False, "", ""))
    return partial(_write_table, schema, batches, suffix)


def writer_of_records(source: Any, output: PathLike) -> Write:
    """Return the function that writes the kept records, having checked that all of them can be written."""
    suffix = plain_suffix(output)
    if suffix not in _SUFFIXES:
        raise OptionError(
            f"the suffix of {output} must name a format to write, one of {', '.join(_SUFFIXES)}"
        )
    with _convertible(output):
        if suffix not in (*_JSON_LINES, ".txt"):
            return _table_writer(source, suffix)
        lines = (
            partial(_json_lines, source) if suffix in _JSON_LINES else partial(_plain_lines, source, output)
        )
        for line in lines():
            line.encode()
        return partial(_write_lines, lines())
