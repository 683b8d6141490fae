"""JSON Lines: an object on each line, whose fields are the columns."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OPTION
from fastemb._input.archives import plain_suffix
from fastemb._input.decoding import count_lines
from fastemb._input.tables import arrow
from fastemb._input.tables.arrow import Column, column_of, pa, plain
from fastemb._input.tables.table import Batch, Block, Row, Table, Width, as_texts, listed

Record = dict[str, Any]
_SAMPLE_RECORDS = 100
_JSON = re.compile(rb'\s*+(?:[\[\s]*+\{\s*+"[^"\n]*+"\s*:|\[[\[\s]*+"(?:[^"\\\n]|\\.)*+"\s*(?:,\s*"|\]\s*$))')
_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else float(word))


def is_json(name: PathLike, head: bytes) -> bool:
    return plain_suffix(name) in (".jsonl", ".ndjson", ".json") or bool(_JSON.match(head))


def _type_for(values: list[Any]) -> Any:
    kinds = {type(value) for value in values if value is not None}
    if kinds == {list}:
        return pa.list_(pa.float64())
    if kinds == {int}:
        return pa.int64()
    return pa.float64() if kinds in ({float}, {int, float}) else pa.string()


class JsonTable(Table):
    """`blocks` are whole lines. A blank one is no record, and a field that a record leaves out is null.

    If it `is_sparse`, the wanted field holds one plain value, and few records may have it.
    """

    header = True

    def __init__(
        self, blocks: Iterator[bytes], name: str, errors: str, *, has_numbers: bool, is_sparse: bool = False
    ) -> None:
        self.name = name
        self.has_numbers = has_numbers
        self._errors = errors
        self._is_sparse = is_sparse
        head = next(blocks, b"")
        self._blocks = chain([head], blocks)
        numbered = list(islice(self._records(head, 1), None if is_sparse else _SAMPLE_RECORDS))
        self.sample = [record for _, record in numbered]
        self.names = list(dict.fromkeys(chain.from_iterable(self.sample)))
        # A record that has other fields, and lacks a wanted one, is of another kind.
        self.usual_fields = set(self.names)
        self.width = len(self.names)
        self.top = [Row(0, self.names)] if numbered else []
        if has_numbers and not is_sparse:
            self.top += [Row(line, as_texts(map(record.get, self.names))) for line, record in numbered]

    def _record(self, text: bytes, line: int) -> Record:
        try:
            record = _DECODER.decode(text.decode(errors="surrogateescape").lstrip("\ufeff"))
            if not isinstance(record, dict):
                raise ValueError("this is an array or a single value")
        except (ValueError, RecursionError) as error:
            raise self.error(line, f"expected one JSON object on each line ({error})") from None
        return record

    def _records(self, block: bytes, first_line: int) -> Iterator[tuple[int, Record]]:
        for line, text in enumerate(block.split(b"\n"), first_line):
            if text.strip():
                yield line, self._record(text, line)

    def _require_field(self, record: Record, name: str, line: int) -> None:
        if name not in record and not self._is_sparse and not record.keys() <= self.usual_fields:
            raise self.error(line, f"no field {name!r}; it has {listed(list(record))}")

    def _cell(self, record: Record, name: str, line: int) -> str | None:
        self._require_field(record, name, line)
        value = record.get(name)
        if value is None:
            return None
        if not isinstance(value, str) and not self.has_numbers:
            raise self.error(line, f"the field {name!r} holds {value!r:.40}, not a string")
        if isinstance(value, list | dict) and self._is_sparse:
            raise self.error(line, f"the field {name!r} holds {value!r:.40}, not one string or number")
        try:
            return str(value).encode(errors=self._errors).decode(errors="surrogateescape")
        except UnicodeError:
            advice = f"set {OPTION.errors} to 'replace' or 'ignore'"
            raise self.error(
                line, f"the text holds half of a character, such as a cut emoji; {advice}"
            ) from None

    def _explained(self, block: bytes, first_line: int, names: list[str]) -> Batch:
        """For a block that Arrow refuses. It names no line, and some can be mended, such as a NaN text."""
        lines = []
        rows = []
        for line, record in self._records(block, first_line):
            lines.append(line)
            rows.append([self._cell(record, name, line) for name in names])
        columns = [column_of([row[place] for row in rows]) for place in range(len(names))]
        return Batch(columns, partial(np.array, lines, np.int64))

    def _parsed(self, block: bytes, first_line: int, schema: Any) -> Batch:
        data = np.frombuffer(block, np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        starts = np.append(0, ends[:-1] + 1)
        filled: NDArray[np.int64] = np.flatnonzero(ends > starts)
        columns = _read(block, schema) if (data[starts[filled]] == ord("{")).all() else None
        if columns is None or len(columns[0]) != len(filled):
            return self._explained(block, first_line, schema.names)
        for name, column in zip(schema.names, columns, strict=True):
            for place in (
                filled[np.asarray(column.is_null())] if column.null_count and not self._is_sparse else ()
            ):
                line = first_line + place
                self._require_field(self._record(block[starts[place] : ends[place]], line), name, line)
        return Batch(columns, lambda: first_line + filled)

    def blocks(self, places: Sequence[int] | None, first: int, width: Width | None = None) -> Iterator[Block]:
        names = self.names if places is None else [self.names[place] for place in places]
        fields = {name: pa.string() for name in names}
        if self.has_numbers:
            fields = {name: _type_for([record.get(name) for record in self.sample]) for name in names}
        schema = pa.schema(fields)
        line = 1
        for block in filter(None, self._blocks):
            yield partial(self._parsed, block, line, schema)
            line += count_lines(block)


def _read(block: bytes, schema: Any) -> list[Column] | None:
    try:
        table = arrow.json.read_json(
            pa.BufferReader(block),
            arrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            arrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)  # an escape may stand for half of a character
    except pa.ArrowInvalid:
        return None
    return [*map(plain, table.columns)]
