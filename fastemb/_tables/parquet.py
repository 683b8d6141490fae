"""The texts in one column of a Parquet file, each with the number of its row."""

from collections.abc import Iterator
from typing import Any

from fastemb._base.errors import DataError, FastembError, needs_extra
from fastemb._base.options import describe_size
from fastemb._bytes.decoding import MAX_RECORD_BYTES
from fastemb._tables.file_options import Field
from fastemb._tables.records import Records, field_among

_MOST_ROWS_AT_ONCE = 4096


def _too_long(path: str) -> DataError:
    return DataError(f"{path} has a text longer than the limit of {describe_size(MAX_RECORD_BYTES)}")


def _values(parquet: Any, path: str, field: Field) -> Iterator[object]:
    described = parquet.read_metadata(path)
    names = described.schema.to_arrow_schema().names
    numbered: dict[Field, str] = dict(enumerate(names, 1))
    name = numbered[field] if field in numbered else field_among(path, names, field)
    # As a dictionary, a long text that is repeated is held once.
    with parquet.ParquetFile(path, read_dictionary=[name], pre_buffer=False, buffer_size=1 << 20) as file:
        for number in range(described.num_row_groups):
            group = described.row_group(number)
            columns = [c for c in map(group.column, range(group.num_columns)) if c.path_in_schema == name]
            size, packed = (
                sum(getattr(c, f"total_{way}_size") for c in columns)
                for way in ("uncompressed", "compressed")
            )
            # The file states no text's length. Only one far past the limit packs as well as this.
            is_one_run = size > max(10 * MAX_RECORD_BYTES, 1000 * packed)
            if not (rows := MAX_RECORD_BYTES * max(1, group.num_rows) // max(1, size)) or is_one_run:
                raise _too_long(path)
            for batch in file.iter_batches(
                min(rows, _MOST_ROWS_AT_ONCE), [number], [name], use_threads=False
            ):
                yield from (value.as_py() for value in batch.column(0))


def parquet_texts(path: str, field: Field) -> Records:
    with needs_extra("parquet"):
        from pyarrow import ArrowException, parquet
    try:
        for row, text in enumerate(_values(parquet, path, field), 1):
            if not isinstance(text, str | None):
                raise DataError(f"{path}, row {row}: the field holds {text!r:.40}, not a string")
            if text and len(text) > MAX_RECORD_BYTES:
                raise _too_long(path)
            yield row, text or ""
    except FastembError:
        raise
    except (ArrowException, OSError, UnicodeError) as error:
        raise DataError(f"cannot read {path} as Parquet: {error}") from error
