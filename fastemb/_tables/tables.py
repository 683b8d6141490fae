"""Delimited text. docs/tables.md states the rule that finds a table's delimiter and its first row."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

from fastemb._base.atomic import PathLike
from fastemb._base.cached import cached
from fastemb._base.errors import OPTION, DataError
from fastemb._bytes.archives import plain_suffix
from fastemb._bytes.decoding import MAX_RECORD_BYTES
from fastemb._tables.cells import CellReader, Row, filled, picked, split
from fastemb._tables.file_options import Dialect

MAX_TITLE_ROWS = 20
NUMBER_LIKE = re.compile(r"\s*[-+\u2212]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 1 << 20
# A delimiter that never occurs like this may be punctuation or a decimal comma.
_BARE = {"\t": "\t", ";": ";(?! )", ",": r"(?<!\d),(?! )|,(?![ \d])", "|": r"\|(?! )"}
_STRAY_MARK = re.compile(r"[^\S \t]+|[,;|](?! )")  # a row of data with such a one is a fault, and no title


class Table(CellReader):
    """A reader `needs` so many columns. With `has_numbers`, runs of spaces may part them too.

    `dialect` is None where the caller has no options to offer.
    """

    is_json = False  # whose numbers leave no doubt

    def __init__(
        self,
        lines: Iterator[str],
        name: PathLike,
        dialect: Dialect | None,
        needs: int,
        *,
        has_numbers: bool,
        longest: int = MAX_RECORD_BYTES,
        first_line: int = 1,
    ) -> None:
        self.dialect, self._needs, self.has_numbers = dialect, needs, has_numbers
        self.tie: DataError | None = None  # among texts, which may yet turn out to be one column
        self.header, given = (dialect.header, dialect.delimiter) if dialect else (None, None)
        self.sample, self.suffix, size = [], plain_suffix(name), 0
        for line in islice(lines, _SAMPLE_LINES):
            self.sample.append(line)
            if (size := size + len(line)) > _SAMPLE_CHARACTERS:
                break
        if self.sample and (stated := re.fullmatch(r'"?sep=([^"])"?', self.sample[0])):
            given, self.sample[0] = given or stated[1], ""
        super().__init__(chain(self.sample, lines), name, longest, first_line, expects_strays=has_numbers)
        fits = {mark: self._fit(mark) for mark in ([given] if given else [*_BARE, *" " * has_numbers])}
        self.delimiter, self.is_stated = given or self._choose(fits), given is not None
        self.share, self.width = fits[self.delimiter]

    def _fit(self, delimiter: str) -> tuple[float, int]:
        """The share of the sample's rows that have the commonest width, and that width."""
        lines = [line for line in self.sample if line.strip() and not line.startswith("# ")] or self.sample
        if self.has_numbers and delimiter == "\t" and "".join(lines).count('"') % 2:
            lines = [line.replace('"', "") for line in lines]  # a stray one would swallow the rows below
        widths = Counter(map(len, split((line[:_SAMPLE_CHARACTERS] for line in lines), delimiter)))
        wide = {width: rows for width, rows in widths.items() if width >= max(2, self._needs)}
        width = max(wide, key=lambda width: (wide[width], width), default=1)
        # Tabs are hardly ever part of the data, so they count even where the rows are ragged.
        rows = sum(wide.values()) if delimiter == "\t" else wide.get(width, 0)
        return (rows / widths.total(), width) if rows and 3 * rows >= widths.total() else (0, 1)

    def is_bare(self, delimiter: str) -> bool:
        return delimiter in _BARE and any(re.search(_BARE[delimiter], line) for line in self.sample)

    def _choose(self, fits: dict[str, tuple[float, int]]) -> str:
        best = [mark for mark, (share, _) in fits.items() if share == max(fits.values())[0]]
        usual = "," if self.suffix == ".csv" else "\t"
        if not fits[best[0]][0] or best[0] == usual == "\t":
            return usual
        best = [*filter(self.is_bare, best)] or [mark for mark in best if mark != " "] or best
        if len(best) > 1:
            self.tie = self.doubt(f"both {best[0]!r} and {best[1]!r} part its rows evenly")
            if self.has_numbers:
                raise self.tie
        return best[0]

    def doubt(self, problem: str) -> DataError:
        advice = f"set {OPTION.delimiter} to the one that is meant" if self.dialect else "save it with tabs"
        return DataError(f"{self.name}: {problem}; {advice}")

    @cached
    def top(self) -> list[Row]:
        """The rows of the sample."""
        return list(self.next_rows(len(self.sample) + 1))

    def rows(self, start: int) -> Iterator[Row]:
        return chain(self.top[start:], self.next_rows())

    def _is_title(self, cells: list[str], below: list[str]) -> bool:
        shown, is_whole = [cell for cell in cells if cell.strip()], len(cells) == self.width
        if not shown or (shown[0].startswith("#") and not is_whole):
            return True
        if self.has_numbers and len(shown) >= self._needs and any(map(NUMBER_LIKE.fullmatch, shown[1:])):
            return False
        if self.has_numbers and len(cells) < self.width == sum(
            len(_STRAY_MARK.split(cell)) for cell in cells
        ):
            return False
        is_remark = shown[0].endswith(":") or (shown[0].startswith("# ") and not self.header)
        is_prose = all(cell[:1] == " " for cell in cells[1:] or [""]) and self.is_bare(self.delimiter)
        is_short = len(cells) < self.width
        if self.has_numbers:  # there a short row is a fault, unless a row of names follows
            is_short = len(filled(below)) == self.width and not any(map(NUMBER_LIKE.fullmatch, below))
            is_short &= not all(picked(cells, range(1, self.width)))
        return is_remark or is_prose or is_short or len(filled(cells)) < self.width >= 2 * len(shown)

    @cached
    def start(self) -> int:
        """The place in `top` of the first row that is no title."""
        rows = [cells for _, cells in self.top[: MAX_TITLE_ROWS + 1]]
        return next((i for i, pair in enumerate(pairwise([*rows, []])) if not self._is_title(*pair)), 0)

    @property
    def first(self) -> list[str]:
        return self.top[self.start][1] if self.top else []

    def text_columns(self) -> list[int]:
        """Those that hold anything but numbers, in the sample below the first row."""
        rows = (enumerate(cells) for _, cells in self.top[self.start + 1 :])
        return sorted(
            {c for row in rows for c, cell in row if cell.strip() and not NUMBER_LIKE.fullmatch(cell)}
        )


def places_of(columns: Sequence[int | str], names: list[str], owner: object) -> list[int]:
    """Of columns that are given by name, in any case, or by number."""
    found = [c - 1 if isinstance(c, int) else find_name(names, [c]) for c in columns]
    if len(places := [place for place in found if place is not None and place < len(names)]) < len(found):
        raise DataError(f"{owner} has the columns {listed(names)}, which do not include all of {columns}")
    return places


def find_name(names: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The column that has the only wanted name exactly, or else the only one with any of them in any case."""
    if len(wanted) == 1 and wanted[0] in names:
        return names.index(wanted[0])
    lowered = [name.strip().lower() for name in wanted]
    matches = [column for column, name in enumerate(names) if name.strip().lower() in lowered]
    return matches[0] if len(matches) == 1 else None


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30])
