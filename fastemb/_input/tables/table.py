"""Every table, whatever holds it, offers its first rows as text and batches of its columns."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._input.tables.arrow import Column, values_of

SAMPLE_ROWS = 200
NUMBER_LIKE = re.compile(r"\s*[-+\u2212]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")


class Row(NamedTuple):
    line: int  # on which it starts
    cells: list[str]


class Batch(NamedTuple):
    """A batch holds some rows of some columns. A cell that a row lacks is null."""

    columns: list[Column]
    lines: Callable[[], NDArray[np.int64]]  # of the rows; worked out only when asked for


# Any thread may call it, and it then does the parsing.
Block = Callable[[], Batch]


class Width(NamedTuple):
    """A row with anything in a further column is an error, whose message ends with the `advice`."""

    columns: int
    advice: str = ""


class Table(ABC):
    name: str
    top: list[Row]  # its first rows, titles and header too
    start: int = 0  # the place in `top` of the first row that is no title
    width: int  # of most rows
    header: bool | None  # whether it has one, if the caller or the format says so
    has_numbers = True  # as opposed to a table of texts
    is_file = True
    first_line = b""  # of a text file, even if that is a comment
    index_levels = 0  # of a data frame, which only `with_index` shows
    offers_options = True  # whether a message can point to `columns`, `delimiter` and `header`

    @abstractmethod
    def blocks(self, places: Sequence[int] | None, first: int, width: Width | None = None) -> Iterator[Block]:
        """Yield blocks of these columns or of all, from the row `top[first]` on. This can be called once."""

    def with_index(self) -> "Table":
        """Return the table with the levels of pandas' index as its first columns, as `to_csv` writes them."""
        return self

    def place_of(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def error(self, line: int, problem: str) -> DataError:
        return DataError(f"{self.place_of(line)}: {problem}")

    def error_in(self, batch: Batch, row: int, problem: str) -> DataError:
        return self.error(int(batch.lines()[row]), problem)

    @property
    def first(self) -> list[str]:
        return self.top[self.start].cells if self.top else []

    def text_columns(self) -> list[int]:
        """Return the columns that hold anything but numbers, in the sample below the first row."""
        found = set()
        for _, cells in self.top[self.start + 1 :]:
            for column, cell in enumerate(cells if cells != self.first else ()):  # a header may come again
                if cell.strip() and not NUMBER_LIKE.fullmatch(cell):
                    found.add(column)
        return sorted(found)

    def rows(self, first: int) -> Iterator[Row]:
        """Yield the rows as text, for a small table whose rows may differ in their meaning."""
        for block in self.blocks(None, first):
            batch = block()
            values = zip(*map(values_of, batch.columns), strict=True)
            for line, cells in zip(batch.lines().tolist(), values, strict=True):
                yield Row(line, as_texts(cells))


def as_texts(values: Iterable[Any]) -> list[str]:
    return ["" if value is None else str(value) for value in values]


def filled(cells: Sequence[str]) -> list[str]:
    """Return the cells without outer spaces, and without the empty ones at the end."""
    stripped = [cell.strip(" ") for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return stripped


def picked(cells: Sequence[str], places: Iterable[int]) -> list[str]:
    return [cells[place] if place < len(cells) else "" for place in places]


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30])
