"""From lines to rows of cells, for a known delimiter."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice, repeat
from typing import NamedTuple

from fastemb._base.errors import OPTION, DataError
from fastemb._bytes.decoding import MAX_RECORD_BYTES

MAX_COLUMNS = 100_000
_LINES_AT_ONCE = 1024
_SHORTEST_LINE = 20  # what a line counts for at least, as it takes memory of its own
_BETWEEN_SPACES = re.compile("[^ \t]+")

Row = tuple[int, list[str]]  # its first line, and its cells
Lines = Iterator[tuple[int, str]]


class Grid(NamedTuple):
    lines: Sequence[int]
    columns: Sequence[Sequence[str]]


def split(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    if delimiter == " ":
        return map(_BETWEEN_SPACES.findall, lines)
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def filled(cells: list[str]) -> list[str]:
    """The cells without outer spaces, and without the empty ones at the end."""
    stripped = [cell.strip(" ") for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return stripped


def picked(cells: list[str], places: Iterable[int]) -> list[str]:
    return [cells[place] if place < len(cells) else "" for place in places]


class CellReader:
    """Many tab-separated files have no quoting, and hold stray quotes. The first such quote ends quoting.

    A quote around lines that would each be a whole row is stray if others were, or if `expects_strays`.
    """

    delimiter: str
    width: int
    is_stated: bool

    def __init__(
        self, lines: Iterator[str], name: object, longest: int, first_line: int, *, expects_strays: bool
    ) -> None:
        self.name, self._longest, self._has_strays, self._quoting = name, longest, expects_strays, True
        self._lines, self._numbers = lines, count(first_line)
        self._numbered = zip(self._numbers, lines, strict=False)

    def error(self, line: int, problem: str) -> DataError:
        return DataError(f"{self.name}, line {line}: {problem}")

    def _continued(self, taken: list[str], more: Lines) -> Iterator[str]:
        size = 0
        while (size := size + max(_SHORTEST_LINE, len(taken[-1]))) <= self._longest:
            yield taken[-1] + "\n"
            if (following := next(more, None)) is None:
                return
            taken.append(following[1])

    def _quoted(self, number: int, line: str, more: Lines) -> list[Row]:
        try:
            cells = next(split(self._continued(taken := [line], more), self.delimiter, strict=True), None)
        except csv.Error:
            cells = None
        self._has_strays |= cells == line.split(self.delimiter)
        suspects = [line] if cells is None else taken * (len(taken) > 1 and self.width > 1)
        if self.delimiter == "\t" and min((s.count("\t") + 1 for s in suspects), default=0) >= self.width:
            if cells is None or self._has_strays:
                self._quoting = False
                return [(n, text.split("\t")) for n, text in enumerate(taken, number) if text]
            if not self.is_stated:
                raise self.error(
                    number, f"a quote holds rows or one cell; for one, set {OPTION.delimiter} to 'tab'"
                )
        if cells is None and (len(taken) > 1 or line.count('"') % 2):
            raise self.error(number, f"a quote opens and never closes within {self._longest:,} characters")
        return [(number, cells or next(split(taken, self.delimiter)))]  # the latter for: "Stop," she said

    def _read(self, lines: Lines) -> Iterator[Row]:
        for number, line in lines:
            if self.delimiter == " ":
                rows = [(number, _BETWEEN_SPACES.findall(line))]
            elif self._quoting and '"' in line:
                rows = self._quoted(number, line, chain(lines, self._numbered))
            else:
                rows = [(number, line.split(self.delimiter))]
            if len(rows[0][1]) > MAX_COLUMNS:
                raise self.error(number, f"more than {MAX_COLUMNS:,} columns, which is the limit")
            yield from rows if line and rows[0][1] else ()

    def next_rows(self, lines: int | None = None) -> Iterator[Row]:
        """Those that start within so many lines, or all."""
        return self._read(islice(self._numbered, lines))

    def next_batches(self, width: int) -> Iterator[list[Row] | Grid]:
        """A batch with no quote, gap or ragged row is split in one go."""
        mark = self.delimiter
        irregular = {'"', mark * 2, f" {mark}", *"\t" * (mark == " ")}
        while lines := list(islice(self._lines, _LINES_AT_ONCE)):
            numbers, text = list(islice(self._numbers, len(lines))), f"{mark}{mark.join(lines)}{mark}"
            is_ragged = {*map(str.count, lines, repeat(mark))} != {width - 1}
            if is_ragged or any(part in text for part in irregular):
                yield list(self._read(zip(numbers, lines, strict=True)))
            else:
                cells = text[1:-1].split(mark)
                yield Grid(numbers, [cells[column::width] for column in range(width)])
