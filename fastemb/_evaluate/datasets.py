"""This module reads evaluation sets, in the layouts that docs/evaluation.md names."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastemb._base.errors import OPTION, DataError, warn
from fastemb._input.options import Columns, TableOptions
from fastemb._input.tables.arrow import column_of
from fastemb._input.tables.columns import places_of
from fastemb._input.tables.header import header_place
from fastemb._input.tables.numbers import NumberColumn, parse_numbers, require_no_total
from fastemb._input.tables.opening import TableKind, open_table
from fastemb._input.tables.table import NUMBER_LIKE, Row, Table, filled, listed, picked

_DATASET = TableKind(
    "the evaluation items",
    "(first, second, score)",
    3,
    re.compile(rb"(?m)^# .*\n"),
)
MAX_CELLS, MAX_CHARACTERS = 4_000_000, 150_000_000
_STS_BENCHMARK = [5, 6, 4]
_TEXT = r"(word|w|term|sentence|sent|s|text|question)[_ ]?[12ab]"
_ANALOGY_WORD = r"(word|w|term)?[_ ]?[a-d1-4](\*|_?star)?|expected|answer|target"
_ANSWERS = ("expected", "answer", "target")
_SECTION = r"section|category|relation|type"
_ID = r"|#|unnamed.*|(.*[_ ])?(id|idx|index|no\.?|nr|row|year)"
_SCORE = r"score|sim(ilarity|lex.?999)?"
_NO_SCORE = re.compile(r"|nan?|n/a|null|none", re.IGNORECASE)
_LIKE_A_SCORE = r".*(score|sim|related|rating|human|mean|gold|label).*"


@dataclass(frozen=True)
class Pairs:
    first: list[str]
    second: list[str]
    gold: list[float]

    @property
    def are_sentences(self) -> bool:
        return 2 * sum(" " in text for text in self.first + self.second) > 2 * len(self.first)


@dataclass(frozen=True)
class Analogies:
    sections: list[str]
    questions: list[list[str]]


def _named(header: list[str], pattern: str) -> list[int]:
    return [column for column, name in enumerate(header) if re.fullmatch(pattern, name, re.IGNORECASE)]


def _analogies(table: Table, rows: list[Row], start: int, header: list[str], places: list[int]) -> Analogies:
    found, section, section_columns = Analogies([], []), "", _named(header, _SECTION)
    width = max(len(header), 4 if places == [0, 1, 2, 3] else table.width)
    for line, cells in rows:
        if cells[0].startswith(":") and (len(cells) < 4 or cells[0] == ":"):
            section = " ".join(cells)[1:].strip()
        elif line >= start:
            if len(cells) > width or not all(picked(cells, places)):
                raise table.error(line, f"expected an analogy of four words, found {' '.join(cells)!r:.80}")
            found.sections.append([*picked(cells, section_columns), section][0])
            found.questions.append(picked(cells, places))
    return found


def _pair_places(table: Table, values: list[list[str]], numeric: list[int], header: list[str]) -> list[int]:
    """Find the columns of the two texts and the score. `values` has a sample of each column."""
    spaced = {c for c, cells in enumerate(values) if any(" " in cell for cell in cells)}
    if not header and {3, 4} <= set(numeric) and {5, 6} <= spaced:
        return _STS_BENCHMARK
    fractional = [c for c in numeric if any("." in cell or "," in cell for cell in values[c])]
    ids = _named(header, _ID) if len(values) > 3 else []
    if not header and len(values) > 3:
        ids = [c for c in numeric if c not in fractional and _is_counting(values[c])]
    scores = _named(header, _SCORE) or [c for c in numeric if c not in ids]
    for candidates in (_named(header, _LIKE_A_SCORE), fractional):
        scores = [c for c in scores if c in candidates] or scores
    texts = _named(header, _TEXT)
    if len(texts) != 2:  # tags repeat, so they hold far less than the texts
        sizes = {
            c: sum(map(len, set(cells))) for c, cells in enumerate(values) if c not in numeric + ids + scores
        }
        texts = [c for c, size in sizes.items() if 2 * size > sorted(sizes.values())[-2:][0]]
    if len(scores) != 1 or len(texts) != 2:
        raise DataError(
            f"{table.name}: cannot tell which of its columns {listed(table.first)} are the two "
            f"texts and the score; set {OPTION.columns} to their names or numbers. For texts with labels, "
            f"set {OPTION.labels}"
        )
    return [*texts, *scores]


def _is_counting(cells: list[str]) -> bool:
    numbers = parse_numbers(column_of([cell for cell in cells if NUMBER_LIKE.fullmatch(cell)]))
    return bool((numbers[1:] > numbers[:-1]).all())


def _pairs(table: Table, rows: list[Row], most: int | None, places: list[int]) -> Pairs:
    rows = [row for row in rows if any(picked(row[1], places))]
    if not rows:
        raise DataError(f"{table.name} holds no pairs")
    for line, cells in rows:
        if most and len(cells) > most:
            raise table.error(line, f"{len(cells)} columns where {most} are expected")
    unscored = {
        line
        for line, cells in rows
        if all((own := picked(cells, places))[:2]) and _NO_SCORE.fullmatch(own[2])
    }
    if 0 < 2 * len(unscored) <= len(rows):
        warn(f"{table.name}, line {min(unscored)}: left out {len(unscored):,} pair(s) without a score")
        rows = [row for row in rows if row[0] not in unscored]
    first, second, cells = map(list, zip(*(picked(cells, places) for _, cells in rows), strict=True))
    scores = NumberColumn(table, "score")
    gold = scores.add(scores.parse(column_of(cells), lambda: np.array([row.line for row in rows])))
    scores.require_clear_marks()
    pairs = Pairs(first, second, gold.tolist())
    gaps = [line for (line, _), a, b in zip(rows, first, second, strict=True) if not a or not b]
    if gaps and not pairs.are_sentences:
        raise table.error(gaps[0], "a word is missing")
    require_no_total(table, gold, rows[-1], lacks_a_name=rows[-1][0] in gaps)
    return pairs


def _bounded_rows(table: Table) -> Iterator[Row]:
    cell_count = characters = 0
    for line, cells in table.rows(0):
        cells = filled(cells)
        cell_count += len(cells)
        characters += sum(map(len, cells))
        if cell_count > MAX_CELLS or characters > MAX_CHARACTERS:
            raise table.error(line, f"past the limit of {MAX_CELLS:,} cells or {MAX_CHARACTERS:,} characters")
        if cells not in ([], ["#"]) and not cells[0].startswith("# "):
            yield Row(line, cells)


def _sampled_columns(rows: list[list[str]]) -> list[list[str]]:
    """Return about 200 cells of each column that most rows have.

    The first row may be a header, and is left out.
    """
    sample = rows[1 :: 1 + len(rows) // 200] or rows
    widths = Counter(map(len, sample))
    width = min(width for width, count in widths.items() if 5 * count >= max(widths.values()))
    return [[picked(cells, [column])[0] for cells in sample] for column in range(width)]


def _is_numeric(cells: list[str]) -> bool:
    return 2 * len([*filter(NUMBER_LIKE.fullmatch, cells)]) >= len(cells)


def _analogy_columns(header: list[str], numeric: list[int]) -> list[int]:
    """Return the columns that are named as the words of an analogy, in the order of the question."""
    words = [column for column in _named(header, _ANALOGY_WORD) if column not in numeric]
    return sorted(words, key=lambda column: (header[column].lower() in _ANSWERS, header[column].lower()))


def read_dataset(source: Any, task: str | None, columns: Columns, options: TableOptions) -> Pairs | Analogies:
    table = open_table(source, _DATASET, options)
    rows = list(_bounded_rows(table)) if table.width >= 3 else []
    first_line = table.top[table.start].line if rows else 0
    wide = [cells for line, cells in rows if len(cells) >= 3 and line >= first_line]
    if not wide:
        raise DataError(
            f"{table.name} is not an evaluation set: expected rows of two texts and a score, or of four "
            f"words. For texts with labels, set {OPTION.labels}"
        )
    values = _sampled_columns(wide)
    width = len(values)
    numeric = [column for column in range(width) if _is_numeric(values[column])]
    places = places_of(columns, table) if columns else []
    header = filled(table.first)
    words = [] if table.header is False else _analogy_columns(header, numeric)
    scores = numeric if not places else places[2:] if len(places) == 3 else []
    is_named = len(words) == 4 or any(isinstance(column, str) for column in columns or ())
    if header_place(table, scores, lambda _: is_named) is None:
        header = []
    start = first_line + bool(header)
    rows = [row for row in rows if row.line < start or row.cells != header]  # files may have been joined
    has_score = len(places) == 3 or (numeric and len(words) != 4) or task in ("similarity", "sentences")
    if task == "analogy" or len(places) == 4 or (not has_score and (width in (4, 5) or len(words) == 4)):
        texts = [column for column in range(width) if column not in numeric]
        found = next((found for found in (places, words, texts) if len(found) == 4), [0, 1, 2, 3])
        return _analogies(table, rows, start, header, found)
    rows = [row for row in rows if row.line >= start]
    if not numeric and not places:  # this names the first score that is no number
        return _pairs(table, rows[1:] or rows, None, [0, 1, width - 1])
    places = places or _pair_places(table, values, numeric, header)
    is_ragged = width > 3 and not header  # the STS Benchmark adds sources to some rows
    return _pairs(table, rows, None if is_ragged else max(width, len(header)), places)
