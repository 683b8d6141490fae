"""Reading evaluation sets: scored pairs of words or sentences, and analogies."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fastemb._base.errors import DataError, OptionError
from fastemb._text.files import Decoding, text_lines
from fastemb._text.tables import MAX_TITLE_ROWS, NumberColumn, Row, filled, is_label, parse_number, table_rows

Columns = Sequence[int | str] | None
_SCORE_HEADING = re.compile(r"score|sim|related|rating|human|mean|gold|label", re.IGNORECASE)
_NOT_A_SCORE_HEADING = re.compile(r"|#|unnamed.*|(.*[_ ])?(id|idx|index|no\.?|nr|row|year)", re.IGNORECASE)
_TEXT_HEADING = re.compile(r"(word|w|term|sentence|sent|s|text|question)[_ ]?[12ab]", re.IGNORECASE)
_ANALOGY_HEADING = re.compile(
    r"(word|w|term)?[_ ]?[a-d1-4](\*|_?star)?|expected|answer|target", re.IGNORECASE
)
_SECTION_HEADING = re.compile(r"section|category|relation|type", re.IGNORECASE)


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


def _numeric_share(rows: Sequence[Row], column: int) -> float:
    return sum(column < len(r.cells) and parse_number(r.cells[column]) is not None for r in rows) / len(rows)


def _analogies(rows: list[Row], path: Path) -> Analogies:
    found, section, section_column = Analogies([], []), "", None
    for line, cells in rows:
        if cells[0].startswith(":") and (len(cells) < 4 or cells[0] == ":"):
            section = " ".join(cells)[1:].strip()
            continue
        if not found.questions and not section and line <= MAX_TITLE_ROWS:
            if sum(bool(_ANALOGY_HEADING.fullmatch(cell)) for cell in cells) == 4 and len(cells) <= 5:
                section_column = next(
                    (i for i, cell in enumerate(cells) if _SECTION_HEADING.fullmatch(cell)), None
                )
                continue
            if len(cells) == 1:
                continue
        if section_column is not None and len(cells) == 5:
            section = cells.pop(section_column)
        if len(cells) != 4 or not all(cells):
            raise DataError(
                f"{path}, line {line}: expected an analogy of four words, found {' '.join(cells)!r:.80}"
            )
        found.sections.append(section)
        found.questions.append(cells)
    return found


def _named_columns(columns: Sequence[int | str], header: list[str], width: int, path: Path) -> list[int]:
    if isinstance(columns, str) or len(columns) != 3:
        raise OptionError("columns must be three names or numbers: the two texts and the score")
    lowered = [name.lower() for name in header]
    places = [
        c - 1 if isinstance(c, int) else lowered.index(c.lower()) if c.lower() in lowered else -1
        for c in columns
    ]
    if not all(0 <= place < width for place in places):
        raise DataError(
            f"{path} has {width} columns {header or ''}, which do not include all of {list(columns)}"
        )
    return places


def _evident_columns(
    rows: list[Row], header: list[str], numeric: list[int], width: int, path: Path
) -> list[int]:
    def values(column: int) -> set[str]:
        return {row.cells[column] for row in rows if column < len(row.cells)}

    names = header + [""] * width
    scores = [c for c in numeric if not (header and _NOT_A_SCORE_HEADING.fullmatch(names[c]))] or numeric
    if len(scores) > 1:
        named = [c for c in scores if _SCORE_HEADING.search(names[c])]
        scores = named or [c for c in scores if any(re.search("[.,]", value) for value in values(c))]
    texts = [c for c in range(width) if _TEXT_HEADING.fullmatch(names[c])]
    if len(texts) != 2:  # tags and ids repeat or are short, so the texts are what holds the most
        others = [
            c
            for c in range(width)
            if c not in numeric and not (header and _NOT_A_SCORE_HEADING.fullmatch(names[c]))
        ]
        texts = sorted(sorted(others, key=lambda c: -sum(map(len, values(c))))[:2])
    if len(scores) != 1 or len(texts) != 2:
        raise DataError(
            f"{path}: cannot tell which of its columns {header or rows[0].cells} are the two texts and the "
            "score; set columns to their names or numbers"
        )
    return [*texts, scores[0]]


def _pairs(rows: list[Row], numeric: list[int], width: int, columns: Columns, path: Path) -> Pairs:
    header: list[str] = []
    start = 0
    for line, cells in rows[:-1]:
        is_header = len(cells) >= 3 and any(c < len(cells) and is_label(cells[c]) for c in numeric)
        is_title = len(cells) == 1 or (len(cells) == 2 and cells[0].endswith(":"))
        if line > MAX_TITLE_ROWS or not (is_title or is_header):
            break
        header, start = cells if is_header else header, start + 1
        if is_header and all(cells[1:]):  # a row that groups columns has gaps, and the real header follows it
            break
    rows = rows[start:]
    first, second, score = (
        _evident_columns(rows, header, numeric, width, path)
        if columns is None
        else _named_columns(columns, header, width, path)
    )
    pairs, ragged = Pairs([], [], []), width > 3 and not header  # the STS Benchmark adds sources to some rows
    scores = NumberColumn(path, score, "score")
    for row in rows:
        if len(row.cells) > max(width, len(header)) and not ragged:
            raise DataError(f"{path}, line {row.line}: {len(row.cells)} columns where {width} are expected")
        pairs.gold.append(scores.read(row))
        cells = row.cells + [""] * width
        pairs.first.append(cells[first])
        pairs.second.append(cells[second])
    if not pairs.are_sentences:
        for row, words in zip(rows, zip(pairs.first, pairs.second, strict=True), strict=True):
            if not all(words):
                raise DataError(f"{path}, line {row.line}: a word is missing")
    return pairs


def read_dataset(path: Path, task: str | None, columns: Columns, decoding: Decoding) -> Pairs | Analogies:
    rows = [
        Row(line, filled(cells)) for line, cells in table_rows(text_lines(path, decoding), path, min_width=3)
    ]
    rows = [row for row in rows if row.cells[0] != "#" and not row.cells[0].startswith("# ")]
    while (
        rows
        and rows[0].cells[0].startswith("#")
        and all(parse_number(cell) is None for cell in rows[0].cells)
    ):
        rows.pop(0)
    wide = [row for row in rows if len(row.cells) >= 3]
    if not wide:
        raise DataError(
            f"{path} is not an evaluation set: expected rows of two texts and a score, or of four words"
        )
    widths = Counter(len(row.cells) for row in wide)
    width = min(width for width, count in widths.items() if 5 * count >= max(widths.values()))
    sample = wide[1 :: 1 + len(wide) // 200] or wide
    numeric = [column for column in range(max(widths)) if _numeric_share(sample, column) >= 0.5]
    if task == "analogy" or (task is None and columns is None and not numeric and width in (4, 5)):
        return _analogies(rows, path)
    if not numeric:
        NumberColumn(path, width - 1, "score").read(wide[min(1, len(wide) - 1)])
    return _pairs(rows, numeric, max(width, *(column + 1 for column in numeric), 3), columns, path)
