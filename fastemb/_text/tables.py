"""Rows of delimited text, as programs and spreadsheets save them.

The csv module does not serve: its field size limit is process-wide, and tab-separated data sets
hold stray quotes that it would swallow lines for.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError
from fastemb._text.files import MAX_LINE_BYTES, plain_suffix

MAX_TITLE_ROWS = 20
_SAMPLE_LINES = 200
_SPACES = " "
_DELIMITERS = ("\t", ";", ",", "|", _SPACES)
_QUOTED = re.compile(r' *"((?:[^"]++|"")*+)" *')
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?", re.ASCII)
_LABEL = re.compile(r"[^\W\d_](?:\D|(?<=\w)\d)*")
_MISSING_VALUES = {"nan", "na", "n/a", "null", "none", "inf", "infinity", "missing", "unknown", "tbd"}
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}", re.ASCII)


class Row(NamedTuple):
    line: int
    cells: list[str]


def _split_plain(line: str, delimiter: str) -> list[str]:
    if delimiter != _SPACES or not ("  " in line or "\t" in line or line[:1] == " " or line[-1:] == " "):
        return line.split(delimiter)
    return re.split("[ \t]+", line.strip(" \t"))


def _split(line: str, delimiter: str) -> list[str] | None:
    """The cells, or None if a quote is still open. A quote that wraps no whole cell is plain text."""
    if '"' not in line or delimiter == _SPACES:
        return _split_plain(line, delimiter)
    cells, start = [], 0
    while start <= len(line):
        quoted = _QUOTED.match(line, start)
        if quoted and line[quoted.end() : quoted.end() + 1] in ("", delimiter):
            stop = quoted.end()
            cells.append(quoted[1].replace('""', '"'))
        elif not quoted and line.startswith('"', start):
            return None
        else:
            stop = line.find(delimiter, start)
            stop = len(line) if stop < 0 else stop
            cells.append(line[start:stop])
        start = stop + 1
    return cells


def _sniff(sample: Sequence[str], delimiters: Sequence[str], min_width: int) -> tuple[str, int] | None:
    """The delimiter that gives the most lines one width, and that width."""
    text = re.sub(r'(?m)(?<![^\t;,|\n])"(?:[^"]++|"")*+"(?=[\t;,|]|$)', "x", "\n".join(sample))
    lines = [line for line in text.split("\n") if line.strip(" \t")]
    lines = [line for line in lines if not line.startswith("# ")] or lines
    found = []
    for rank, delimiter in enumerate(delimiters):
        widths = Counter(len(_split_plain(line, delimiter)) for line in lines)
        wide = {width: count for width, count in widths.items() if width >= min_width}
        if wide:
            width = max(wide, key=lambda width: (wide[width], width))
            # Tabs are hardly ever part of the data, so they win even when the rows are ragged.
            agreeing = sum(wide.values()) if delimiter == "\t" else wide[width]
            found.append((agreeing, -rank, delimiter, width))
    if not found or max(found)[0] * 3 < len(lines):
        return None
    return max(found)[2:]


def table_rows(lines: Iterator[str], path: PathLike, *, min_width: int, spaces: bool = True) -> Iterator[Row]:
    """Every row that is not blank. `spaces` allows runs of spaces as the delimiter."""
    sample = list(islice(lines, _SAMPLE_LINES))
    delimiters: Sequence[str] = _DELIMITERS if spaces else _DELIMITERS[:-1]
    if sample and (stated := re.fullmatch(r'"?sep=(.)"?', sample[0])):
        delimiters, sample[0] = [stated[1]], ""
    default = "," if plain_suffix(path) == ".csv" else "\t"
    delimiter, width = _sniff(sample, delimiters, max(2, min_width)) or (default, 1)
    numbered = enumerate(chain(sample, lines), 1)
    current = next(numbered, None)
    while current is not None:
        number, line = current
        current = next(numbered, None)
        cells = _split(line, delimiter)
        if cells is None and delimiter == "\t":
            neighbours = [line, current[1]] if current and current[1] else [line]
            if all(text.count("\t") + 1 >= width for text in neighbours):
                cells = line.split("\t")  # whole rows on both sides, so the quote is a stray one
        parts, size = [line], len(line)
        while cells is None:
            if current is None or size > MAX_LINE_BYTES:
                raise DataError(f"{path}, line {number}: a quote opens here and never closes")
            parts.append(current[1])
            size += len(current[1])
            if '"' in current[1].replace('""', ""):
                cells = _split("\n".join(parts), delimiter)
            current = next(numbered, None)
        if "".join(cells).strip(" \t"):
            yield Row(number, cells)


def parse_number(cell: str) -> float | None:
    """A finite number, with a decimal point or comma. None for anything else, such as the unclear 1,234."""
    text = cell.strip().replace("\u2212", "-")
    if _DECIMAL_COMMA.fullmatch(text) and not _GROUPED.fullmatch(text):
        text = text.replace(",", ".")
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text)
    return number if math.isfinite(number) else None


def is_label(cell: str) -> bool:
    """Whether a cell above a column of numbers is a heading, rather than a number gone wrong."""
    text = cell.strip().lower()
    return bool(_LABEL.fullmatch(text)) and text not in _MISSING_VALUES


class NumberColumn:
    """One column's numbers, which must agree on the decimal mark: beside 1,5 a 1.200 means 1200."""

    def __init__(self, path: PathLike, column: int, what: str) -> None:
        self._path, self._column, self._what = path, column, what
        self._marks: dict[str, str] = {}

    def read(self, row: Row) -> float:
        cell = row.cells[self._column] if self._column < len(row.cells) else ""
        number, where = parse_number(cell), f"{self._path}, line {row.line}: the {self._what}"
        if number is None:
            problem = f"is {cell[:40]!r}, not a plain number such as 1234.5" if cell.strip() else "is missing"
            raise DataError(f"{where} {problem}")
        for mark, other in (".,", ",."):
            if mark in cell:
                self._marks[mark] = cell
                if other in self._marks:
                    raise DataError(
                        f"{where} {cell!r} and the earlier {self._marks[other]!r} use different marks; "
                        "write numbers without thousands separators"
                    )
        return number


def filled(cells: list[str]) -> list[str]:
    """The cells without outer spaces, and without the empty ones at the end."""
    stripped = [cell.strip(" ") for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return stripped


def counted_rows(
    lines: Iterator[str], path: PathLike, layout: Sequence[str]
) -> Iterator[tuple[list[str], float]]:
    """The names and the count in each row of a table whose last column is a count.

    Titles, comments and a header may stand above the data.
    """
    width, started, has_header, skipped = len(layout), False, False, None
    counts = NumberColumn(path, width - 1, "count")
    for row in table_rows(lines, path, min_width=width):
        cells = filled(row.cells)
        is_title = len(cells) == 1 or (len(cells) == width and is_label(cells[-1]))
        is_title |= cells[0].startswith("#") and is_label(cells[-1])
        if not (started or has_header) and is_title and row.line <= MAX_TITLE_ROWS:
            skipped, has_header = row, len(cells) == width and all(cells) and not cells[0].startswith("#")
            continue
        if len(cells) > width:
            raise DataError(
                f"{path}, line {row.line}: expected {', '.join(layout)} but found {len(cells)} columns"
            )
        count = counts.read(row)
        if count < 0:
            raise DataError(f"{path}, line {row.line}: the count {cells[-1]} is negative")
        if not all(cells):
            raise DataError(f"{path}, line {row.line}: the {layout[cells.index('')]} is missing")
        started = True
        yield cells[:-1], count
    if not started:
        where = f", line {skipped.line}: no count;" if skipped else " is empty;"
        raise DataError(f"{path}{where} expected rows of {', '.join(layout)}")
