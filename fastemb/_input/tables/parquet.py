"""This module reads a Parquet file as a table, a few rows at a time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastemb._base.atomic import PathLike
from fastemb._base.cached import cached
from fastemb._base.errors import DataError, FastembError
from fastemb._base.options import describe_size
from fastemb._input.archives import CHUNK_BYTES, first_bytes
from fastemb._input.decoding import MAX_RECORD_BYTES, PARQUET_MAGIC
from fastemb._input.tables.arrow import holds_strings, pa, parquet, strings_of
from fastemb._input.tables.table import Block
from fastemb._input.tables.typed import ROWS_AT_ONCE, Location, TypedTable, columns_of_schema, sample_of

_MOST_BYTES_AT_ONCE = 10 * MAX_RECORD_BYTES
_BYTES_IN_A_PART = 8 * CHUNK_BYTES
_WRITTEN_CODECS = ("SNAPPY", "GZIP", "BROTLI", "LZ4", "ZSTD")
_FEWEST_ROWS_AT_ONCE = 32  # where no bound on a row is known


def is_parquet(path: PathLike) -> bool:
    return bool(re.match(PARQUET_MAGIC, first_bytes(path)))


class ParquetTable(TypedTable):
    is_file = True

    def __init__(self, path: str) -> None:
        self.name = path
        self._metadata: Any = None
        with self._opened() as file:
            self._metadata = file.metadata
            self.schema = file.schema_arrow
            stored = columns_of_schema(self.schema, self._columns, lambda place: self._sample[place])
        super().__init__(path, stored)

    def place_of(self, line: int) -> str:
        return f"{self.name}, row {line}"

    @contextmanager
    def _opened(self, **options: Any) -> Iterator[Any]:
        try:
            with parquet.ParquetFile(
                self.name, metadata=self._metadata, pre_buffer=False, buffer_size=CHUNK_BYTES, **options
            ) as file:
                yield file
        except FastembError:
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise DataError(f"cannot read {self.name} as Parquet: {error}") from error

    @cached
    def _sample(self) -> list[list[Any]]:
        for columns in self._columns(range(len(self.schema))):
            return [*map(sample_of, columns)]
        return [[]] * len(self.schema)

    def _too_long(self) -> DataError:
        return DataError(f"{self.name} has a text longer than the limit of {describe_size(MAX_RECORD_BYTES)}")

    def _longest_repeated(self, coded: Any, group: int, leaf: Any) -> int:
        """Estimate the bytes of the longest text that a column may repeat.

        A text that is repeated may be stored once, so the file's sizes do not bound a batch.
        """
        if leaf.physical_type != "BYTE_ARRAY":
            return 0
        if "DELTA_BYTE_ARRAY" in leaf.encodings or leaf.path_in_schema not in self.schema.names:
            return min(leaf.total_uncompressed_size, _MOST_BYTES_AT_ONCE // _FEWEST_ROWS_AT_ONCE)
        if not leaf.has_dictionary_page:
            return 0
        # The first row comes with the whole dictionary.
        first = next(coded.iter_batches(1, [group], [leaf.path_in_schema], use_threads=False)).column(0)
        texts = getattr(first, "dictionary", first)
        return int(np.diff(strings_of(texts).offsets).max(initial=0)) if holds_strings(texts) else 0

    def _rows_at_once(self, coded: Any, group: int, names: list[str]) -> int:
        stated = coded.metadata.row_group(group)
        leaves = [stated.column(place) for place in range(stated.num_columns)]
        leaves = [
            leaf for leaf in leaves if any(f"{leaf.path_in_schema}.".startswith(f"{name}.") for name in names)
        ]
        size = max(1, sum(leaf.total_uncompressed_size for leaf in leaves))
        # The file states no text's length. Only one far past the limit packs as well as this.
        is_one_run = size > max(
            _MOST_BYTES_AT_ONCE, 1000 * sum(leaf.total_compressed_size for leaf in leaves)
        )
        if size > MAX_RECORD_BYTES * stated.num_rows or is_one_run:
            raise self._too_long()
        longest = max(1, sum(self._longest_repeated(coded, group, leaf) for leaf in leaves))
        return max(
            1, min(ROWS_AT_ONCE, CHUNK_BYTES * stated.num_rows // size, _MOST_BYTES_AT_ONCE // longest)
        )

    def _columns(self, places: Sequence[int], groups: range | None = None) -> Iterator[list[Any]]:
        names = [self.schema.names[place] for place in places]
        distinct = list(dict.fromkeys(names))
        # A name brings all the columns that have it.
        namesakes = [self.schema.names[:place].count(self.schema.names[place]) for place in places]
        of_strings = [field.name for field in self.schema if holds_strings(field)]
        with (
            self._opened() as file,
            self._opened(read_dictionary=of_strings) as coded,
        ):
            for group in range(file.num_row_groups) if groups is None else groups:
                if not file.metadata.row_group(group).num_rows:
                    continue
                rows = self._rows_at_once(coded, group, distinct)
                for batch in file.iter_batches(rows, [group], distinct, use_threads=False):
                    found = map(batch.schema.get_all_field_indices, names)
                    yield [batch.column(own[number]) for own, number in zip(found, namesakes, strict=True)]

    def all_columns(self) -> Iterator[list[Any]]:
        """Yield some rows at a time of all the columns, as they are stored."""
        return self._columns(range(len(self.schema)))

    def options_of_its_writer(self) -> dict[str, Any]:
        """Return the options with which Arrow writes the same compression and the same types."""
        stored = self._metadata.schema
        types = {stored.column(place).physical_type for place in range(len(stored))}
        codec = self._metadata.row_group(0).column(0).compression if self._metadata.num_row_groups else "NONE"
        return {
            "compression": codec if codec in _WRITTEN_CODECS else "NONE",
            "use_deprecated_int96_timestamps": "INT96" in types,
        }

    def type_at(self, location: Location) -> Any:
        (place,) = self.stored_places([location])
        return self.inner(pa.nulls(0, self.schema[place].type), location.path).type

    def parts(self, locations: Sequence[Location]) -> Iterator[Iterator[Block]]:
        """Yield the blocks of some fields, in runs of row groups that threads can read at once."""
        places = self.stored_places(locations)
        first = 0
        line = 1
        rows = 0
        size = 0
        for group in range(self._metadata.num_row_groups):
            rows += self._metadata.row_group(group).num_rows
            size += self._metadata.row_group(group).total_byte_size
            if size >= _BYTES_IN_A_PART or group + 1 == self._metadata.num_row_groups:
                yield self.blocks_of(self._columns(places, range(first, group + 1)), locations, line)
                first = group + 1
                line += rows
                rows = 0
                size = 0
