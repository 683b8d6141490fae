"""Reading evaluation sets, in the layouts that docs/evaluation.md names."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fastemb._base.errors import OPTION, DataError, warn
from fastemb._bytes.decoding import MAX_RECORD_BYTES, text_lines
from fastemb._tables.cells import Row, filled, picked
from fastemb._tables.file_options import Columns, TableOptions
from fastemb._tables.header import header_place
from fastemb._tables.json_lines import table_of_numbers
from fastemb._tables.table_numbers import NumberColumn, parse_numbers
from fastemb._tables.tables import NUMBER_LIKE, Table, listed, places_of

MAX_CELLS, MAX_CHARACTERS = 4_000_000, 150_000_000
_STS_BENCHMARK = [5, 6, 4]
_TEXT = r"(word|w|term|sentence|sent|s|text|question)[_ ]?[12ab]"
_ANALOGY_WORD = r"(word|w|term)?[_ ]?[a-d1-4](\*|_?star)?|expected|answer|target"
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
    """`values` has a sample of each column."""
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
    if len(texts := _named(header, _TEXT)) != 2:  # tags repeat, so they hold far less than the texts
        sizes = {
            c: sum(map(len, set(cells))) for c, cells in enumerate(values) if c not in numeric + ids + scores
        }
        texts = [c for c, size in sizes.items() if 2 * size > sorted(sizes.values())[-2:][0]]
    if len(scores) != 1 or len(texts) != 2:
        raise DataError(
            f"{table.name}: cannot tell which of its columns {listed(table.first)} are the two "
            f"texts and the score; set {OPTION.columns} to their names or numbers"
        )
    return [*texts, *scores]


def _is_counting(cells: list[str]) -> bool:
    numbers = parse_numbers([cell for cell in cells if NUMBER_LIKE.fullmatch(cell)])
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
    pairs = Pairs(first, second, scores.read([line for line, _ in rows], cells).tolist())
    gaps = [line for (line, _), a, b in zip(rows, first, second, strict=True) if not a or not b]
    if gaps and not pairs.are_sentences:
        raise table.error(gaps[0], "a word is missing")
    scores.finish(rows[-1], lacks_a_name=rows[-1][0] in gaps)
    return pairs


def _bounded_rows(table: Table) -> Iterator[Row]:
    cell_count = characters = 0
    for line, cells in table.rows(0):
        cell_count, characters = cell_count + len(cells), characters + sum(map(len, cells))
        if cell_count > MAX_CELLS or characters > MAX_CHARACTERS:
            raise table.error(line, f"past the limit of {MAX_CELLS:,} cells or {MAX_CHARACTERS:,} characters")
        if (cells := filled(cells)) not in ([], ["#"]) and not cells[0].startswith("# "):
            yield line, cells


def read_dataset(path: Path, task: str | None, columns: Columns, options: TableOptions) -> Pairs | Analogies:
    lines = ("" if line.startswith("# ") else line for line in text_lines(path, options.decoding))
    table = table_of_numbers(lines, path, options, 3, MAX_RECORD_BYTES)
    rows = list(_bounded_rows(table)) if table.width >= 3 else []
    if not (wide := [cells for line, cells in rows if len(cells) >= 3 and line >= table.top[table.start][0]]):
        raise DataError(
            f"{path} is not an evaluation set: expected rows of two texts and a score, or of four words"
        )
    sample, (line, first) = wide[1 :: 1 + len(wide) // 200] or wide, table.top[table.start]
    widths = Counter(map(len, sample))
    width = min(width for width, count in widths.items() if 5 * count >= max(widths.values()))
    values = [[picked(cells, [column])[0] for cells in sample] for column in range(width)]
    numeric = [c for c in range(width) if 2 * len([*filter(NUMBER_LIKE.fullmatch, values[c])]) >= len(sample)]
    places, header = places_of(columns, first, path) if columns else [], filled(first)
    words = [c for c in _named(header, _ANALOGY_WORD) if c not in numeric and table.header is not False]
    words.sort(key=lambda c: (header[c].lower() in ("expected", "answer", "target"), header[c].lower()))
    scores = places[2:3] * (len(places) == 3) if places else numeric
    if header_place(table, scores, columns, lambda _: len(words) == 4) is None:
        header = []
    start = line + bool(header)
    has_score = len(places) == 3 or (numeric and len(words) != 4) or task in ("similarity", "sentences")
    if task == "analogy" or len(places) == 4 or (not has_score and (width in (4, 5) or len(words) == 4)):
        texts = [c for c in range(width) if c not in numeric]
        found = next((found for found in (places, words, texts) if len(found) == 4), [0, 1, 2, 3])
        return _analogies(table, rows, start, header, found)
    rows = [row for row in rows if row[0] >= start]
    if not numeric and not places:  # this names the first score that is no number
        return _pairs(table, rows[len(rows) > 1 :], None, [0, 1, width - 1])
    places = places or _pair_places(table, values, numeric, header)
    is_ragged = width > 3 and not header  # the STS Benchmark adds sources to some rows
    return _pairs(table, rows, None if is_ragged else max(width, len(header)), places)
