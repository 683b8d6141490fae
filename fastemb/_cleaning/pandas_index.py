"""In Parquet, pandas stores consecutive ids as a mere range. With rows gone, they need a column."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastemb._input.tables.arrow import pa
from fastemb._input.tables.parquet import ParquetTable

_ROW_NUMBERS = {"name": None, "start": 0, "step": 1}


def _range_of(schema: Any) -> dict[str, Any]:
    levels = (schema.pandas_metadata or {}).get("index_columns", ())
    return next((level for level in levels if isinstance(level, dict)), _ROW_NUMBERS)


def with_stored_index(schema: Any) -> Any:
    """Add a column for the index, if that is a range of more than the row numbers."""
    index = _range_of(schema)
    if _ROW_NUMBERS.items() <= index.items():
        return schema
    has_a_free_name = isinstance(index["name"], str) and index["name"] not in schema.names
    name = index["name"] if has_a_free_name else "__index_level_0__"
    column = {
        "name": index["name"],
        "field_name": name,
        "pandas_type": "int64",
        "numpy_type": "int64",
        "metadata": None,
    }
    described = schema.pandas_metadata
    described |= {"index_columns": [name], "columns": [*described["columns"], column]}
    return schema.append(pa.field(name, pa.int64())).with_metadata(
        schema.metadata | {b"pandas": json.dumps(described)}
    )


def batches_in(schema: Any, table: ParquetTable) -> Iterator[Any]:
    """Yield a table's batches in a schema from `with_stored_index`."""
    index = _range_of(table.schema)
    done = 0
    for columns in table.all_columns():
        rows = np.arange(done, done + len(columns[0]))
        if len(columns) < len(schema):
            columns.append(pa.array(index["start"] + index["step"] * rows))
        yield pa.RecordBatch.from_arrays(columns, schema=schema)
        done += len(rows)
