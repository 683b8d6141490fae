"""The other columns of the texts' table, such as ids or labels, are filled while the texts are read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError, OptionError
from fastemb._base.spill import Budget, GrowingArray
from fastemb._base.threads import spans
from fastemb._input.archives import CHUNK_BYTES
from fastemb._input.options import name_or_number
from fastemb._input.stream import Stream
from fastemb._input.tables.arrow import Column, compute, pa, values_of
from fastemb._input.tables.fields import Wanted
from fastemb._input.tables.spelling import LARGEST_WHOLE_FLOAT, as_integers, as_strings
from fastemb._input.tables.table import Batch, Table
from fastemb._input.tables.texts import as_lines, as_token_lists, tokens_in
from fastemb._input.tables.workbook import Sheet


class OtherColumn(ABC):
    """This column is read beside the texts, and is complete once their stream has ended."""

    def __init__(self, wanted: Wanted) -> None:
        self.wanted = wanted
        self.field = wanted.fields[0]
        self.is_found = True  # in every table so far

    @abstractmethod
    def add(self, table: Table, batch: Batch) -> None:
        """Take the next rows, which are the batch's only column."""

    def note_absence(self, reason: str) -> None:
        """Take note that some of the texts come without this column."""
        if not self.wanted.is_optional:
            raise OptionError(f"{OPTION[self.wanted.option]} picks a column, but {reason}")
        self.is_found = False


class ValueColumn(OtherColumn):
    """This column has one string or number for each text."""

    def __init__(self, option: str, field: object, *, is_optional: bool = False) -> None:
        super().__init__(Wanted(option, (name_or_number(option, field),), False, is_optional))
        self._parts: list[Column] = []
        self.may_hide_integers = False  # a sheet is read as strings, though its cells have types

    def add(self, table: Table, batch: Batch) -> None:
        (cells,) = batch.columns
        if pa.types.is_nested(cells.type):
            problem = "holds lists or records, and not one value for each text"
            raise DataError(f"the column {self.field!r} of {table.name} {problem}")
        self.may_hide_integers |= isinstance(table, Sheet)
        self._parts.append(cells)

    def strings(self) -> list[str]:
        """Return each value as it prints, without outer spaces. A missing one is an empty string."""
        return [(value or "").strip() for cells in self._parts for value in values_of(as_strings(cells))]

    @property
    def is_partial(self) -> bool:
        """This tells whether some of the texts come with this column, and others without it."""
        return not self.is_found and bool(self._parts)

    @property
    def has_rounded_integers(self) -> bool:
        """This tells whether it has floats so large that different integers may have become one."""
        floats = (cells for cells in self._parts if pa.types.is_floating(cells.type))
        return any((compute.max(compute.abs(cells)).as_py() or 0) > LARGEST_WHOLE_FLOAT for cells in floats)

    def integers(self) -> tuple[NDArray[np.int64], NDArray[np.bool_]] | None:
        """Return the values and which of them are missing, or None unless the column holds integers."""
        parts: list[Any] = [*map(as_integers, self._parts)]
        if any(part is None for part in parts):
            return None
        whole = pa.chunked_array(parts, pa.int64())
        if whole.null_count == len(whole):
            return None
        return np.array(whole.fill_null(0)), np.array(whole.is_null())


class TextColumn(OtherColumn, ExitStack):
    """This column has a further text for each text. Use it in a `with` block, as it may go to disk."""

    def __init__(self, option: str, field: object, budget: Budget) -> None:
        OtherColumn.__init__(self, Wanted(option, (name_or_number(option, field),)))
        ExitStack.__init__(self)
        self._data = self.enter_context(GrowingArray(np.uint8, budget))
        self._tokenized: bool | None = None
        self._has_ids = False
        self._table_name = ""

    def add(self, table: Table, batch: Batch) -> None:
        if self._tokenized is None:
            self._table_name = table.name
            self._tokenized, self._has_ids = tokens_in(batch.columns[0].type)
        spell = as_token_lists if self._tokenized else as_lines
        self._data.append(np.frombuffer(spell(table, batch), np.uint8))

    def stream(self) -> Stream:
        data = self._data.finish()
        pieces: Iterator[bytes] = (
            data[start:stop].tobytes() for start, stop in spans(len(data), CHUNK_BYTES)
        )
        name = f"the field {self.field!r} of {self._table_name}"
        return Stream(name, pieces, bool(self._tokenized), has_ids=self._has_ids)
