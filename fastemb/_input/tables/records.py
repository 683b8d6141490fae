"""Records are dicts whose fields are the columns of a table. They come from Python or from JSON."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from fastemb._base.cached import cached
from fastemb._base.errors import OPTION, DataError
from fastemb._input.strings import is_missing
from fastemb._input.tables.arrow import Column, column_of, pa
from fastemb._input.tables.spelling import is_one_value, spelling
from fastemb._input.tables.table import Batch, Block, Row, Table, Width, as_texts, listed
from fastemb._input.tables.typed import value_at

Record = Mapping[Any, Any]
NumberedRecords = Iterator[tuple[int, Record]]
KeyPath = tuple[str, ...]
SAMPLE_RECORDS = 100
_RECORDS_AT_ONCE = 4096
_DEEPEST_FIELD = 20


class RecordField(NamedTuple):
    """A field lies at a `path` of keys. If it `is_text`, its values must be strings."""

    path: KeyPath
    is_text: bool = False

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path))


class Expectation(NamedTuple):
    """A record that has none of the `fields`, and has other than the `usual_keys`, is of another kind."""

    fields: Sequence[RecordField]
    usual_keys: frozenset[Any]


def paths_in(record: Record, above: KeyPath = ()) -> Iterator[KeyPath]:
    """Yield the path of each field that holds no further fields."""
    for key, value in record.items():
        if isinstance(value, Mapping) and value and len(above) < _DEEPEST_FIELD:
            yield from paths_in(value, (*above, key))
        else:
            yield (*above, key)


def type_for(values: Iterable[Any]) -> Any:
    """Return the Arrow type of a field that may hold numbers. Anything else is spelled as a string."""
    kinds = {type(value) for value in values if value is not None}
    if kinds == {list}:
        return pa.list_(pa.float64())
    if kinds and all(kind is int or issubclass(kind, np.integer) for kind in kinds):
        return pa.int64()
    return pa.float64() if kinds in ({float}, {int, float}) else pa.string()


class RecordTable(Table):
    """A field that a record leaves out is null, unless the record is of another kind than the first ones."""

    header = True

    def __init__(self, records: Iterable[Any], name: str, errors: str = "strict", *, is_file: bool) -> None:
        self.name = name
        self.is_file = is_file
        self._errors = errors
        self._rest = self._numbered(records)
        self._head = list(islice(self._rest, _RECORDS_AT_ONCE))

    def _numbered(self, records: Iterable[Any]) -> NumberedRecords:
        for number, record in enumerate(records, 1):
            if not isinstance(record, Mapping) and not is_missing(record):
                raise self.error(number, f"expected a record with named fields, not {record!r:.60}")
            yield number, record if isinstance(record, Mapping) else {}

    def place_of(self, line: int) -> str:
        return f"{self.name}, record {line}"

    def first_records(self) -> NumberedRecords:
        """Yield the records in which fields are looked for. This uses none of them up."""
        return iter(self._head)

    @cached
    def _sample(self) -> list[tuple[int, Record]]:
        return list(islice(self.first_records(), SAMPLE_RECORDS))

    @cached
    def _keys(self) -> list[Any]:
        return list(dict.fromkeys(key for _, record in self._sample for key in record))

    @cached
    def top(self) -> list[Row]:
        rows = [Row(line, as_texts(map(record.get, self._keys))) for line, record in self._sample]
        return [Row(0, as_texts(self._keys)), *rows] if rows else []

    @cached
    def width(self) -> int:
        return len(self._keys)

    def blocks(self, places: Sequence[int] | None, first: int, width: Width | None = None) -> Iterator[Block]:
        keys = self._keys if places is None else [self._keys[place] for place in places]
        fields = [RecordField((key,)) for key in keys]
        return self.blocks_of_fields(fields, Expectation(fields, frozenset(self._keys)))

    def blocks_of_fields(self, fields: Sequence[RecordField], expected: Expectation) -> Iterator[Block]:
        records = chain(self._head, self._rest)
        while chunk := list(islice(records, _RECORDS_AT_ONCE)):
            yield partial(self._batch, chunk, fields, expected)

    def require_same_kind(self, record: Record, line: int, expected: Expectation) -> None:
        has_a_field = any(field.path[0] in record for field in expected.fields)
        if not has_a_field and not record.keys() <= expected.usual_keys:
            raise self.error(line, f"no field {expected.fields[0].name!r}; it has {listed(as_texts(record))}")

    def _cell(self, value: Any, field: RecordField, line: int) -> str | None:
        if (
            not isinstance(value, str)
            and not is_missing(value)
            and (field.is_text or not is_one_value(value))
        ):
            wanted = "a string" if field.is_text else "one string or number"
            raise self.error(line, f"the field {field.name!r} holds {value!r:.40}, not {wanted}")
        text = spelling(value)
        try:
            return text and text.encode(errors=self._errors).decode(errors="surrogateescape")
        except UnicodeError:
            raise self._half_a_character(line) from None

    def _half_a_character(self, line: int) -> DataError:
        advice = f"; set {OPTION.errors} to 'replace' or 'ignore'" if self.is_file else ""
        return self.error(line, f"the text holds half of a character, such as a cut emoji{advice}")

    def _column(self, records: Sequence[tuple[int, Record]], field: RecordField) -> Column:
        values = [value_at(record, field.path) for _, record in records]
        kind = pa.string() if field.is_text else type_for(values)
        if kind != pa.string() or all(value is None or type(value) is str for value in values):
            with suppress(pa.ArrowException, OverflowError, UnicodeError):  # the slow way names the record
                return pa.array(values, pa.large_string() if kind == pa.string() else kind)
        lines = (line for line, _ in records)
        return column_of([self._cell(value, field, line) for value, line in zip(values, lines, strict=True)])

    def _batch(
        self, records: Sequence[tuple[int, Record]], fields: Sequence[RecordField], expected: Expectation
    ) -> Batch:
        for line, record in records:
            self.require_same_kind(record, line, expected)
        columns = [self._column(records, field) for field in fields]
        return Batch(columns, partial(np.array, [line for line, _ in records], np.int64))
