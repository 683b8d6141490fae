"""This module cuts delimited text into blocks of whole rows, so that any thread can have Arrow parse one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.cached import cached
from fastemb._base.errors import OPTION, DataError
from fastemb._input.decoding import MAX_RECORD_BYTES, count_lines
from fastemb._input.tables.arrow import Column, column_of, compute, csv, first_true, pa, plain, values_of
from fastemb._input.tables.table import Batch, Width, filled

MAX_COLUMNS = 100_000
# Arrow takes one ASCII character as the delimiter. This one stands for any other, and for none.
UNIT_SEPARATOR = "\x1f"
# Arrow's vectorised search can miss a delimiter or a line's end after a NUL. No UTF-8 holds these bytes.
_HIDDEN_NUL = b"\xc0\x80"
_MOST_PADDING = 50_000_000  # cells, in one block
_LF, _TAB, _SPACE, _QUOTE = b'\n\t "'
_START, _OPENING, _CLOSING = range(3)  # the columns of the quoted cells' spans

Places = NDArray[np.int64]
LineError = Callable[[int, str], DataError]


@dataclass(frozen=True)
class Lines:
    """These are whole lines of a table, with a delimiter of one ASCII character."""

    text: bytes
    first_line: int
    delimiter: str
    has_quoting: bool

    @cached
    def data(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.text, np.uint8)

    @cached
    def quoted_cells(self) -> NDArray[np.int64]:
        if not self.has_quoting or b'"' not in self.text:
            return np.empty((0, 3), np.int64)
        quotes = self.places_of(_QUOTE)
        spans = np.empty((len(quotes) // 2 + 1, 3), np.int64)
        return spans[: _kernels.cells.pair_quotes(self.data, quotes, ord(self.delimiter), spans)]

    def places_of(self, byte: int) -> Places:
        return np.flatnonzero(self.data == byte)

    def outside_quotes(self, places: Places) -> Places:
        if not len(self.quoted_cells):
            return places
        cell = np.searchsorted(self.quoted_cells[:, _OPENING], places, "right") - 1
        return places[(cell < 0) | (places > self.quoted_cells[cell, _CLOSING])]

    @cached
    def row_ends(self) -> Places:
        return self.outside_quotes(self.places_of(_LF))

    @cached
    def row_starts(self) -> Places:
        return np.append(0, self.row_ends + 1)[:-1]

    def widths(self, ends: Places) -> Places:
        """Count the cells of the rows that end at these places."""
        delimiters = self.outside_quotes(self.places_of(ord(self.delimiter)))
        return np.diff(np.searchsorted(delimiters, ends), prepend=0) + 1

    def line_at(self, places: Places | int) -> Places:
        return self.first_line + np.searchsorted(self.places_of(_LF), places)

    def start_of_row(self, place: int) -> int:
        ends = self.row_ends[self.row_ends < place]
        return int(ends[-1]) + 1 if len(ends) else 0

    def from_line(self, line: int) -> "Lines":
        skipped = line - self.first_line
        if skipped <= 0:
            return self
        ends = self.places_of(_LF)[:skipped]
        return replace(self, text=self.text[ends[-1] + 1 :], first_line=line)


def _with_single_spaces(text: bytes) -> bytes:
    """Turn each run of spaces and tabs into one space, and leave none at either end of a line."""
    data = np.frombuffer(text.replace(b"\t", b" "), np.uint8)
    is_gap = (data == _SPACE) | (data == _LF)
    if not is_gap[:1].any() and not (is_gap[:-1] & is_gap[1:]).any():
        return data.tobytes()
    data = data[~((data == _SPACE) & np.append(is_gap[1:], True))]
    return data[~((data == _SPACE) & np.append(True, data[:-1] == _LF))].tobytes()


def lines_of_table(text: bytes, first_line: int, delimiter: str, *, has_quoting: bool = True) -> Lines:
    """Give the lines a delimiter of one ASCII character. Cells between spaces know no quoting."""
    if delimiter == " ":
        return Lines(_with_single_spaces(text), first_line, delimiter, has_quoting=False)
    if len(delimiter.encode()) > 1:
        text = text.replace(delimiter.encode(), UNIT_SEPARATOR.encode())
        delimiter = UNIT_SEPARATOR
    return Lines(text, first_line, delimiter, has_quoting)


@dataclass
class RowCutter:
    """A cutter regroups blocks of lines so that none ends within a quoted cell.

    Many tab-separated files have no quoting, and hold stray quotes. The first such quote ends quoting. A
    quote around lines that would each be a whole row is stray if `has_strays`, as it has once one is seen.
    """

    delimiter: str
    width: int
    is_stated: bool
    has_strays: bool
    error: LineError
    has_quoting: bool = True

    def _is_whole_row(self, line: bytes) -> bool:
        return self.delimiter == "\t" and line.count(b"\t") + 1 >= self.width

    def _never_closes(self, line: int) -> DataError:
        return self.error(line, f"a quote opens and never closes within {MAX_RECORD_BYTES:,} characters")

    def _is_stray(self, lines: Lines, opening: int, closing: int, is_sound: bool) -> bool:
        end = lines.text.find(b"\n", closing)
        spanned = lines.text[lines.text.rfind(b"\n", 0, opening) + 1 : end].split(b"\n")
        if not is_sound and self._is_whole_row(spanned[0]):
            return True
        if not is_sound and (len(spanned) > 1 or end < 0):
            raise self._never_closes(int(lines.line_at(opening)))
        if not is_sound or self.width == 1 or not all(map(self._is_whole_row, spanned)):
            return False
        if self.has_strays or (lines.outside_quotes(lines.places_of(_QUOTE)) < opening).any():
            return True
        if not self.is_stated:
            advice = f"for one, set {OPTION.delimiter} to 'tab'"
            raise self.error(int(lines.line_at(opening)), f"a quote holds rows or one cell; {advice}")
        return False

    def _first_stray_quote(self, lines: Lines, may_go_on: bool) -> int | None:
        _, openings, closings = lines.quoted_cells.T
        following = lines.data[np.minimum(closings + 1, len(lines.data) - 1)]
        is_closed = closings < len(lines.data)
        is_sound = is_closed & ((following == ord(lines.delimiter)) | (following == _LF))
        is_doubtful = ~is_sound
        if self.delimiter == "\t" and len(openings):
            is_doubtful |= lines.line_at(openings) < lines.line_at(closings)
        if may_go_on:
            is_doubtful &= is_closed
        for cell in np.flatnonzero(is_doubtful):
            if self._is_stray(lines, openings[cell], closings[cell], is_sound[cell]):
                return int(openings[cell])
        if self.delimiter == "\t" and not self.has_strays and b'"' in lines.text:
            self.has_strays = len(lines.outside_quotes(lines.places_of(_QUOTE))) > 0
        return None

    def _whole_rows(self, lines: Lines, may_go_on: bool) -> int:
        """Return the length of the rows that are complete, up to any stray quote."""
        stray = self._first_stray_quote(lines, may_go_on)
        if stray is not None:
            self.has_quoting = False
            return lines.start_of_row(stray)
        is_open = len(lines.quoted_cells) and lines.quoted_cells[-1, _CLOSING] == len(lines.text)
        return lines.start_of_row(len(lines.text)) if is_open else len(lines.text)

    def cut(self, blocks: Iterator[bytes]) -> Iterator[Lines]:
        line = 1
        pending = b""
        for block in chain(filter(None, blocks), [b""]):
            may_go_on = bool(block) and len(pending) <= MAX_RECORD_BYTES
            pending += block
            while pending:
                had_quoting = self.has_quoting
                lines = lines_of_table(pending, line, self.delimiter, has_quoting=had_quoting)
                length = self._whole_rows(lines, may_go_on)
                pending = lines.text[length:]
                if length:
                    whole = replace(lines, text=lines.text[:length]) if pending else lines
                    line += count_lines(whole.text)
                    yield whole
                if had_quoting == self.has_quoting:
                    break


def without_last_blank_lines(blocks: Iterable[Lines]) -> Iterator[Lines]:
    """Drop the blank lines at the end, by holding any back until a row follows them."""
    blanks: list[Lines] = []
    for lines in blocks:
        length = len(lines.text.rstrip(b"\n"))
        if length:
            yield from blanks
            blanks.clear()
            length += 1  # the end of the last row
            yield replace(lines, text=lines.text[:length])
        blanks.append(replace(lines, text=lines.text[length:], first_line=int(lines.line_at(length))))


def _without_spaces_before_quotes(lines: Lines) -> Lines:
    """Delete the spaces before opening quotes, as in `1, "a, b"`.

    Arrow lets a quote open a cell only at the cell's very start.
    """
    spaced = lines.quoted_cells[lines.quoted_cells[:, _START] < lines.quoted_cells[:, _OPENING]]
    if not len(spaced):
        return lines
    steps = np.zeros(len(lines.data), np.int8)
    steps[spaced[:, _START]] = 1
    steps[spaced[:, _OPENING]] = -1
    return replace(lines, text=lines.data[steps.cumsum(dtype=np.int8) == 0].tobytes())


@dataclass(frozen=True)
class RowParser:
    """A parser takes the columns at `places`, or all. Most rows have `usual_width` cells."""

    delimiter: str
    usual_width: int
    places: Sequence[int] | None
    width: Width | None
    keeps_blank_lines: bool
    error: LineError
    header_rows: Sequence[list[str]] = ()  # which are left out wherever they come again

    def _read(self, lines: Lines, text: bytes, width: int, *, skips_blank_lines: bool) -> dict[int, Column]:
        """Parse text in which every row has `width` cells."""
        spare = range(self.width.columns, width) if self.width else ()
        wanted = range(width) if self.places is None else sorted({*self.places, *spare})
        names = [str(place) for place in wanted]
        has_nul = b"\0" in text
        if has_nul:
            text = text.replace(b"\0", _HIDDEN_NUL)
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=[*map(str, range(width))]
            ),
            csv.ParseOptions(
                delimiter=lines.delimiter,
                quote_char='"' if lines.has_quoting else False,
                newlines_in_values=True,
                ignore_empty_lines=skips_blank_lines,
            ),
            csv.ConvertOptions(
                check_utf8=False,  # decoding has seen to that
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=names,
                include_missing_columns=True,
            ),
        )
        columns = [*map(plain, table.columns)]
        if has_nul:
            columns = [compute.replace_substring(cells, _HIDDEN_NUL, b"\0") for cells in columns]
        if lines.delimiter != self.delimiter and len(lines.quoted_cells):
            columns = [compute.replace_substring(cells, UNIT_SEPARATOR, self.delimiter) for cells in columns]
        return dict(zip(wanted, columns, strict=True))

    def _read_uneven(self, lines: Lines) -> tuple[dict[int, Column], Places]:
        """Parse rows of different widths, and return their starts too.

        Arrow wants rows of one width, so the short ones are padded.
        """
        starts, ends = lines.row_starts, lines.row_ends
        widths = lines.widths(ends)
        width = int(widths.max())
        if width > MAX_COLUMNS or width * len(ends) > _MOST_PADDING:
            line = int(lines.line_at(starts[widths.argmax()]))
            raise self.error(
                line, f"a row may have {MAX_COLUMNS:,} columns, and not far more than the others"
            )
        padded = np.insert(lines.data, np.repeat(ends, width - widths), ord(lines.delimiter))
        columns = self._read(lines, padded.tobytes(), width, skips_blank_lines=False)
        is_kept = (ends > starts) | self.keeps_blank_lines
        for row in np.flatnonzero(is_kept & (widths == 1) & (self.usual_width > 1)):
            is_kept[row] = bool(lines.text[starts[row] : ends[row]].strip())
        for place, cells in columns.items():
            columns[place] = compute.if_else(widths > place, cells, None).filter(pa.array(is_kept))
        return columns, starts[is_kept]

    def _lines_of_rows(self, lines: Lines) -> Places:
        is_kept = (lines.row_ends > lines.row_starts) | self.keeps_blank_lines
        return lines.line_at(lines.row_starts[is_kept])

    def _require_width(self, columns: dict[int, Column], row_lines: Callable[[], Places]) -> None:
        if self.width is None:
            return
        excess = []
        for place, cells in columns.items():
            if place >= self.width.columns:
                row = first_true(compute.not_equal(compute.ascii_trim(cells, " "), ""))
                if row >= 0:
                    excess.append((row, -place))
        if excess:
            row, place = min(excess)
            problem = f"{1 - place} columns where {self.width.columns} are expected{self.width.advice}"
            raise self.error(int(row_lines()[row]), problem)

    def parse(self, lines: Lines) -> Batch:
        lines = _without_spaces_before_quotes(lines)
        row_lines: Callable[[], Places]
        try:
            columns = self._read(
                lines, lines.text, self.usual_width, skips_blank_lines=not self.keeps_blank_lines
            )
            row_lines = partial(self._lines_of_rows, lines)
        except pa.ArrowInvalid:
            columns, starts = self._read_uneven(lines)
            row_lines = partial(lines.line_at, starts)
        self._require_width(columns, row_lines)
        places = self.places or [*columns]
        batch = Batch([columns[place] for place in places], row_lines)
        repeats = self._repeated_headers(lines, columns[max(places)], max(places))
        if not repeats:
            return batch
        is_kept = np.ones(len(batch.columns[0]), np.bool_)
        is_kept[repeats] = False
        return Batch(
            [cells.filter(pa.array(is_kept)) for cells in batch.columns], lambda: row_lines()[is_kept]
        )

    def _repeated_headers(self, lines: Lines, cells: Column, place: int) -> list[int]:
        """Find the rows that equal the header, as in files that were joined. `cells` are a column of them."""
        suspects: list[int] = []
        for name in {row[place] for row in self.header_rows if place < len(row)}:
            # The first cell of a joined file may have its byte order mark, and then keeps its quotes.
            spellings = [name, f"\ufeff{name}", f'\ufeff"{name}"'] if place == 0 else [name]
            for spelled in column_of(spellings).cast(cells.type):
                suspects += compute.indices_nonzero(compute.equal(cells, spelled)).to_pylist()
        if not suspects:
            return []
        whole = replace(self, places=None, width=None, header_rows=()).parse(lines)
        rows = zip(*(values_of(column.take(suspects)) for column in whole.columns), strict=True)
        headers = [*map(_bare_cells, self.header_rows)]
        return [row for row, found in zip(suspects, rows, strict=True) if _bare_cells(found) in headers]


def _bare_cells(cells: Iterable[str | None]) -> list[str]:
    return filled([(cell or "").strip('\ufeff"') for cell in cells])
