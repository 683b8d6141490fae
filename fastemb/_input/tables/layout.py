"""This module opens delimited text. docs/reading-tables.md tells how its delimiter and titles are found."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from fastemb._base.cached import cached
from fastemb._base.errors import OPTION, DataError
from fastemb._input.archives import plain_suffix
from fastemb._input.options import Dialect
from fastemb._input.tables.arrow import values_of
from fastemb._input.tables.delimited import (
    MAX_COLUMNS,
    UNIT_SEPARATOR,
    Lines,
    RowCutter,
    RowParser,
    lines_of_table,
    without_last_blank_lines,
)
from fastemb._input.tables.table import NUMBER_LIKE, SAMPLE_ROWS, Block, Row, Table, Width, filled, picked

MAX_TITLE_ROWS = 20
_SAMPLE_BYTES = 1 << 20
_QUALTRICS_ROWS = 3
# A delimiter that never occurs like this may be punctuation or a decimal comma.
_BARE = {"\t": "\t", ";": ";(?! )", ",": r"(?<!\d),(?! )|,(?![ \d])", "|": r"\|(?! )"}
_STRAY_MARK = re.compile(r"[^\S \t]+|[,;|](?! )")  # a row of data with such a one is a fault, and no title
_EXCELS_DELIMITER = re.compile(rb'"?sep=([^"\n])"?(?=\n)')


class Fit(NamedTuple):
    """A delimiter parts this `share` of the sample's rows into the commonest `width`."""

    share: float
    width: int


def _split_off_sample(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    for block in blocks:
        head += block
        if len(head) > _SAMPLE_BYTES or head.count(b"\n") >= SAMPLE_ROWS:
            break
    ends = np.flatnonzero(np.frombuffer(head, np.uint8) == ord("\n"))[:SAMPLE_ROWS]
    length = int(ends[: np.searchsorted(ends, _SAMPLE_BYTES) + 1].max(initial=-1)) + 1
    return head[:length], chain([head[length:]], blocks)


class DelimitedTable(Table):
    """This table is read from `blocks` of whole lines, for a reader that `needs` so many columns.

    With `has_numbers`, spaces may part them too. `dialect` is None where the caller has no options to offer.
    """

    _keeps_blank_lines = False
    _keeps_last_blank_lines = False

    def __init__(
        self, blocks: Iterator[bytes], name: str, dialect: Dialect | None, needs: int, *, has_numbers: bool
    ) -> None:
        self.name = name
        self.suffix = plain_suffix(name)
        self.has_numbers = has_numbers
        self.offers_options = dialect is not None
        stated_rows = dialect.header if dialect else None
        self.header = None if stated_rows is None else bool(stated_rows)
        self._rows_below_names = max(0, (stated_rows or 0) - 1)  # that belong to the header
        self.tie: DataError | None = None  # among texts, which may yet turn out to be one column
        self._needs = needs
        self._head, self._rest = _split_off_sample(blocks)
        stated = dialect.delimiter if dialect else None
        of_excel = _EXCELS_DELIMITER.match(self._head)
        if of_excel:
            stated = stated or of_excel[1].decode(errors="replace")
            self._head = self._head[of_excel.end() :]
        self.sample = self._head.decode(errors="surrogateescape").split("\n")[:-1]
        candidates = [*_BARE, " "] if has_numbers else [*_BARE]
        self.fits = {mark: self._fit(mark) for mark in ([stated] if stated else candidates)}
        self.is_stated = stated is not None
        self.delimiter = stated or self._chosen_delimiter()
        self.share, self.width = self.fits[self.delimiter]

    def _fit(self, delimiter: str) -> Fit:
        rows = [line for line in self.sample if line.strip() and not line.startswith("# ")] or self.sample
        text = "".join(f"{row[:_SAMPLE_BYTES]}\n" for row in rows).encode(errors="surrogateescape")
        # A stray quote would swallow the rows below it.
        has_strays = self.has_numbers and delimiter == "\t" and text.count(b'"') % 2 == 1
        lines = lines_of_table(text, 1, delimiter, has_quoting=not has_strays)
        widths = Counter(lines.widths(np.union1d(lines.row_ends, [len(lines.text) - 1])).tolist())
        wide = {width: count for width, count in widths.items() if width >= max(2, self._needs)}
        width = max(wide, key=lambda width: (wide[width], width), default=1)
        # Tabs are hardly ever part of the data, so they count even where the rows are ragged.
        fitting = sum(wide.values()) if delimiter == "\t" else wide.get(width, 0)
        if 3 * fitting < widths.total():
            return Fit(0, 1)
        return Fit(fitting / widths.total(), width)

    def is_bare(self, delimiter: str) -> bool:
        return delimiter in _BARE and any(re.search(_BARE[delimiter], line) for line in self.sample)

    def _chosen_delimiter(self) -> str:
        best_share = max(self.fits.values()).share
        best = [mark for mark, fit in self.fits.items() if fit.share == best_share]
        usual = "," if self.suffix == ".csv" else "\t"
        if not best_share:
            return usual
        if best == ["\t", " "] and all(
            map(NUMBER_LIKE.fullmatch, " ".join(self.sample[1:] or self.sample).split())
        ):
            # No number holds a space, so such a file mixes the two.
            return " " if self.fits[" "].width > self.fits["\t"].width else "\t"
        if best[0] == usual == "\t":
            return usual
        best = [*filter(self.is_bare, best)] or [mark for mark in best if mark != " "] or best
        if len(best) > 1:
            self.tie = self.doubt(f"both {best[0]!r} and {best[1]!r} part its rows evenly")
            if self.has_numbers:
                raise self.tie
        return best[0]

    def doubt(self, problem: str) -> DataError:
        advice = (
            f"set {OPTION.delimiter} to the one that is meant" if self.offers_options else "save it with tabs"
        )
        return DataError(f"{self.name}: {problem}; {advice}")

    def take_as_one_column(self) -> None:
        """Treat the table as one column. Call this before any row is looked at."""
        self.delimiter = UNIT_SEPARATOR if self.suffix == ".csv" else "\t"
        self.width = 1

    @cached
    def _cut(self) -> tuple[list[Lines], Iterator[Lines]]:
        """Return the blocks that hold the sample, and the rest."""
        if self.width > MAX_COLUMNS:
            raise DataError(f"{self.name} has more than {MAX_COLUMNS:,} columns, which is the limit")
        cutter = RowCutter(self.delimiter, self.width, self.is_stated, self.has_numbers, self.error)
        blocks = cutter.cut(chain([self._head], self._rest))
        held = []
        for lines in blocks:
            held.append(lines)
            if lines.first_line + lines.text.count(b"\n") > len(self.sample):
                break
        return held, blocks

    def _parser(self, places: Sequence[int] | None, width: Width | None) -> RowParser:
        return RowParser(self.delimiter, self.width, places, width, self._keeps_blank_lines, self.error)

    @cached
    def top(self) -> list[Row]:
        """Return the first rows, with only the first row of a header that has several."""
        if not self._rows_below_names:
            return self._sampled_rows
        below = self.start + 1
        return self._sampled_rows[:below] + self._sampled_rows[below + self._rows_below_names :]

    @cached
    def _sampled_rows(self) -> list[Row]:
        rows = []
        for lines in self._cut[0]:
            sampled = np.count_nonzero(lines.line_at(lines.row_starts) <= len(self.sample))
            batch = self._parser(None, None).parse(
                replace(lines, text=lines.text[: lines.row_ends[sampled - 1] + 1])
            )
            values = zip(*map(values_of, batch.columns), strict=True)
            for line, cells in zip(batch.lines().tolist(), values, strict=True):
                rows.append(Row(line, [cell for cell in cells if cell is not None]))
        return rows

    def line_after(self, rows: int) -> int:
        """Return the line that follows the first so many rows of `top`."""
        if not rows:
            return 1
        skipped = self._rows_below_names if rows > self.start else 0
        line, cells = self._sampled_rows[: rows + skipped][-1]
        return line + 1 + "".join(cells).count("\n")

    def take_blank_lines_as_rows(self, first: int) -> None:
        """Keep blank lines as rows, as that is how pyarrow and DuckDB write a null in a table of one column.

        Blank lines at the end, or after every row, count only if the first row is in quotes, as pyarrow's is.
        """
        self._keeps_last_blank_lines = self.sample[self.top[max(0, first - 1)].line - 1].startswith('"')
        rows = range(max(1, first), len(self.top))
        is_double_spaced = len(self.top) > 2 and all(
            self.top[row].line > self.line_after(row) for row in rows
        )
        self._keeps_blank_lines = self._keeps_last_blank_lines or not is_double_spaced

    def _require_whole_header(self, first: int) -> None:
        """Refuse a survey from Qualtrics whose further rows of header would be taken for data."""
        for place, (line, cells) in enumerate(self.top[first : first + _QUALTRICS_ROWS], first):
            if any(cell.startswith('{"ImportId":') for cell in cells):
                rows = place - self.start + self._rows_below_names + 1
                advice = f"set {OPTION.header} to {rows}" if self.offers_options else "delete it"
                raise self.error(
                    line, f"this row belongs to a header of {rows} rows from Qualtrics; {advice}"
                )

    def blocks(self, places: Sequence[int] | None, first: int, width: Width | None = None) -> Iterator[Block]:
        self._require_whole_header(first)
        first_line = self.line_after(first)
        header = self._sampled_rows[first - 1 : first + self._rows_below_names] if first else []
        # In a single column, the header's word may just as well be a text.
        repeatable = [row.cells for row in header if len(filled(row.cells)) > 1]
        parser = replace(self._parser(places, width), header_rows=repeatable)
        all_lines: Iterable[Lines] = chain(*self._cut)
        if self._keeps_blank_lines and not self._keeps_last_blank_lines:
            all_lines = without_last_blank_lines(all_lines)
        for lines in all_lines:
            wanted = lines.from_line(first_line)
            if wanted.text:
                yield partial(parser.parse, wanted)

    def _is_title(self, cells: list[str], below: list[str]) -> bool:
        shown = [cell for cell in cells if cell.strip()]
        is_short = len(cells) < self.width
        if not shown or (shown[0].startswith("#") and len(cells) != self.width):
            return True
        if self.has_numbers:
            if len(shown) >= self._needs and any(map(NUMBER_LIKE.fullmatch, shown[1:])):
                return False
            if is_short and sum(len(_STRAY_MARK.split(cell)) for cell in cells) == self.width:
                return False
            # Among numbers a short row is a fault, unless a row of names follows.
            are_names = len(filled(below)) == self.width and not any(map(NUMBER_LIKE.fullmatch, below))
            is_short = are_names and not all(picked(cells, range(1, self.width)))
        is_remark = shown[0].endswith(":") or (shown[0].startswith("# ") and not self.header)
        is_prose = (
            len(cells) > 1
            and all(cell.startswith(" ") for cell in cells[1:])
            and self.is_bare(self.delimiter)
        )
        is_mostly_empty = len(filled(cells)) < self.width and 2 * len(shown) <= self.width
        return is_remark or is_prose or is_short or is_mostly_empty

    @cached
    def start(self) -> int:
        rows = [cells for _, cells in self._sampled_rows[: MAX_TITLE_ROWS + 1]]
        for place, (cells, below) in enumerate(pairwise([*rows, []])):
            if not self._is_title(cells, below):
                return place
        return 0
