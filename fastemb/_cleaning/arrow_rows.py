"""This module writes the kept rows of Arrow's batches."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastemb._base.progress import Stage
from fastemb._input.tables.arrow import pa, parquet

_BYTES_IN_A_ROW_GROUP = 32_000_000


def kept_tables(batches: Iterable[Any], is_kept: NDArray[np.bool_], stage: Stage) -> Iterator[Any]:
    """Yield the kept rows of each batch as a table. They are sliced, as Arrow cannot filter every type."""
    done = 0
    for batch in batches:
        edges = np.flatnonzero(np.diff(is_kept[done : done + len(batch)], prepend=False, append=False))
        slices = [batch[start:stop] for start, stop in edges.reshape(-1, 2).tolist()]
        yield pa.Table.from_batches(slices, batch.schema).combine_chunks()
        done += len(batch)
        stage.advance(len(batch))


def write_parquet(file: BinaryIO, schema: Any, tables: Iterable[Any], **options: Any) -> None:
    with parquet.ParquetWriter(file, schema, **options) as writer:
        held = []
        size = 0
        for table in filter(len, tables):
            held.append(table)
            size += table.nbytes
            if size >= _BYTES_IN_A_ROW_GROUP:
                writer.write_table(pa.concat_tables(held))
                held = []
                size = 0
        if held:
            writer.write_table(pa.concat_tables(held))
