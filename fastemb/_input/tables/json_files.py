"""A file of JSON holds records, either one on each line or all in one array."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError
from fastemb._base.machine import require_memory
from fastemb._base.options import describe_size
from fastemb._input.archives import plain_suffix
from fastemb._input.decoding import count_lines, whole_lines
from fastemb._input.tables import arrow
from fastemb._input.tables.arrow import Column, pa, plain
from fastemb._input.tables.records import (
    SAMPLE_RECORDS,
    Expectation,
    KeyPath,
    NumberedRecords,
    Record,
    RecordField,
    RecordTable,
    type_for,
)
from fastemb._input.tables.table import Batch, Block
from fastemb._input.tables.typed import value_at

MAX_ARRAY_BYTES = 250_000_000
_MEMORY_FOR_A_BYTE = 8  # of an array, as Python's objects
_JSON = re.compile(rb'\s*+(?:[\[\s]*+\{\s*+"[^"\n]*+"\s*:|\[[\[\s]*+"(?:[^"\\\n]|\\.)*+"\s*(?:,\s*"|\]\s*$))')
_ARRAY = re.compile(rb"\s*+\[")
_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else float(word))


def is_json(name: PathLike, head: bytes) -> bool:
    return plain_suffix(name) in (".jsonl", ".ndjson", ".json") or bool(_JSON.match(head))


def is_array(head: bytes) -> bool:
    return bool(_ARRAY.match(head))


class JsonLines(RecordTable):
    """Arrow parses these records, and Python those blocks that Arrow refuses. A blank line is no record."""

    def __init__(self, blocks: Iterator[bytes], name: str, errors: str) -> None:
        """Take the records from `blocks` of whole lines."""
        super().__init__((), name, errors, is_file=True)
        self._first_block = next((block for block in blocks if block), b"")
        self._blocks = chain([self._first_block], blocks)

    def place_of(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def first_records(self) -> NumberedRecords:
        return self._records(self._first_block, 1)

    def _record(self, text: bytes, line: int) -> Record:
        try:
            record = _DECODER.decode(text.decode(errors="surrogateescape").lstrip("\ufeff"))
            if not isinstance(record, dict):
                raise ValueError("this is an array or a single value")
        except (ValueError, RecursionError) as error:
            problem = f"expected one JSON object on each line, or one array of them all ({error})"
            raise self.error(line, problem) from None
        return record

    def _records(self, block: bytes, first_line: int) -> NumberedRecords:
        for line, text in enumerate(block.split(b"\n"), first_line):
            if text.strip():
                yield line, self._record(text, line)

    def _type_of(self, field: RecordField) -> Any:
        if field.is_text:
            return pa.string()
        values = (value_at(record, field.path) for _, record in self.first_records())
        return type_for(islice((value for value in values if value is not None), SAMPLE_RECORDS))

    def _parsed(
        self, block: bytes, first_line: int, schema: Any, fields: Sequence[RecordField], expected: Expectation
    ) -> Batch:
        data = np.frombuffer(block, np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        starts = np.append(0, ends[:-1] + 1)
        filled: NDArray[np.int64] = np.flatnonzero(ends > starts)
        columns = _read(block, schema, fields) if (data[starts[filled]] == ord("{")).all() else None
        if columns is None or len(columns[0]) != len(filled):
            # Arrow names no line, and some of what it refuses can be mended, such as a NaN text.
            return self._batch([*self._records(block, first_line)], fields, expected)
        expected_columns = columns[: len(expected.fields)]
        if all(cells.null_count for cells in expected_columns):
            lacks_all = np.logical_and.reduce([np.asarray(cells.is_null()) for cells in expected_columns])
            for place in filled[lacks_all].tolist():
                line = first_line + place
                self.require_same_kind(self._record(block[starts[place] : ends[place]], line), line, expected)
        return Batch(columns, lambda: first_line + filled)

    def blocks_of_fields(self, fields: Sequence[RecordField], expected: Expectation) -> Iterator[Block]:
        """Yield the blocks of some fields, which start with the expected ones."""
        # A field that is wanted twice must suit the first use, which is the text.
        types = {field.path: self._type_of(field) for field in reversed(fields)}
        schema = pa.schema(_nested(types))
        line = 1
        for block in filter(None, self._blocks):
            yield partial(self._parsed, block, line, schema, fields, expected)
            line += count_lines(block)


def _nested(types: dict[KeyPath, Any]) -> dict[str, Any]:
    """Turn the types at some paths into those of the fields that lead there."""
    fields = {}
    for key in dict.fromkeys(path[0] for path in types):
        inner = {path[1:]: kind for path, kind in types.items() if path[0] == key and path[1:]}
        fields[key] = pa.struct(_nested(inner)) if inner else types[key,]
    return fields


def _read(block: bytes, schema: Any, fields: Sequence[RecordField]) -> list[Column] | None:
    try:
        table = arrow.json.read_json(
            pa.BufferReader(block),
            arrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            arrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)  # an escape may stand for half of a character
    except pa.ArrowInvalid:
        return None
    columns = []
    for key, *inner_keys in (field.path for field in fields):
        cells = plain(table.column(key))
        for inner_key in inner_keys:
            cells = cells.flatten()[cells.type.get_field_index(inner_key)]
        columns.append(cells)
    return columns


def _array_of(chunks: Iterator[bytes], name: str) -> list[Any]:
    """Parse one array, which can only be done whole."""
    advice = "save its records as JSON Lines, which may have any size"
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > MAX_ARRAY_BYTES:
            limit = describe_size(MAX_ARRAY_BYTES)
            raise DataError(f"{name} is a JSON array of more than the limit of {limit}; {advice}")
    require_memory(_MEMORY_FOR_A_BYTE * len(data), f"the JSON array in {name}", advice)
    try:
        return _DECODER.decode(data.decode(errors="surrogateescape"))
    except (ValueError, RecursionError) as error:
        place = f"{name}, line {error.lineno}" if isinstance(error, json.JSONDecodeError) else name
        problem = f"expected one JSON object on each line, or one array of them all ({error})"
        raise DataError(f"{place}: {problem}") from None


def json_table(head: bytes, chunks: Iterator[bytes], name: str, errors: str) -> RecordTable:
    """Open the `chunks` of a file of JSON, the first of which is `head`."""
    if is_array(head):
        return RecordTable(_array_of(chunks, name), name, errors, is_file=True)
    return JsonLines(whole_lines(chunks, name), name, errors)
