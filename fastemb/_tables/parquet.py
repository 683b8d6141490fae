"""The texts or token lists in one column of a Parquet file, each with the number of its row."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastemb._base.errors import DataError, FastembError, needs_extra
from fastemb._base.options import describe_size
from fastemb._bytes.decoding import MAX_RECORD_BYTES
from fastemb._tables.file_options import Field
from fastemb._tables.records import field_among

_FEWEST_ROWS_AT_ONCE, _MOST_ROWS_AT_ONCE = 32, 4096


def _too_long(path: str) -> DataError:
    return DataError(f"{path} has a text longer than the limit of {describe_size(MAX_RECORD_BYTES)}")


@contextmanager
def _opened(path: str, field: Field) -> Iterator[tuple[Any, Any]]:
    """The file, and the field of its schema."""
    with needs_extra("parquet"):
        from pyarrow import ArrowException, parquet
    try:
        with parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            names = (schema := file.schema_arrow).names
            is_numbered = isinstance(field, int) and field <= len(names)
            place = int(field or 0) - 1 if is_numbered else names.index(field_among(path, names, field))
            yield file, schema[place]
    except FastembError:
        raise
    except (ArrowException, OSError, UnicodeError) as error:
        raise DataError(f"cannot read {path} as Parquet: {error}") from error


def holds_lists(path: str, field: Field) -> bool:
    with _opened(path, field) as (_, column):
        return hasattr(column.type, "value_field")


def _values(file: Any, path: str, name: str) -> Iterator[Any]:
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        leaves = map(group.column, range(group.num_columns))
        columns = [leaf for leaf in leaves if f"{leaf.path_in_schema}.".startswith(f"{name}.")]
        size = max(1, sum(column.total_uncompressed_size for column in columns))
        # The file states no text's length. Only one far past the limit packs as well as this.
        is_one_run = size > max(10 * MAX_RECORD_BYTES, 1000 * sum(c.total_compressed_size for c in columns))
        if not (of_mean_size := MAX_RECORD_BYTES * max(1, group.num_rows) // size) or is_one_run:
            raise _too_long(path)
        # A text that is repeated may be stored once, so each row may be as large as the whole group.
        rows = min(of_mean_size, _MOST_ROWS_AT_ONCE, max(_FEWEST_ROWS_AT_ONCE, 10 * MAX_RECORD_BYTES // size))
        for batch in file.iter_batches(rows, [number], [name], use_threads=False):
            yield from batch.column(0).to_pylist()


def parquet_records(path: str, field: Field, kind: Any = str) -> Iterator[tuple[int, Any]]:
    """Of strings, or of lists. A null is an empty one."""
    with _opened(path, field) as (file, column):
        for row, value in enumerate(_values(file, path, column.name), 1):
            if not isinstance(value := kind() if value is None or value != value else value, kind):
                wanted = "a string" if kind is str else "a list, as in the first file"
                raise DataError(f"{path}, row {row}: the field holds {value!r:.40}, not {wanted}")
            if len(value) > MAX_RECORD_BYTES:
                raise _too_long(path)
            yield row, value
