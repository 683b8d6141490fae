"""Vectors as a table, such as a CSV file from pandas: a word and its numbers in each row."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError
from fastemb._bytes.decoding import lines_of
from fastemb._formats.vector_rows import RowCollector
from fastemb._formats.vector_text import trailing_numbers
from fastemb._models.vectors import Vectors
from fastemb._tables.cells import filled, picked
from fastemb._tables.file_options import Dialect
from fastemb._tables.header import INDEX_NAME, WORD_NAME, header_place, numbers_its_columns
from fastemb._tables.table_numbers import parse_numbers
from fastemb._tables.tables import NUMBER_LIKE, Table


def looks_like_table(head: bytes) -> bool:
    """Anything but plain lines of a word and numbers between spaces or tabs."""
    first, second, *_ = [line for line in head.split(b"\n", 20)[:-1] if line.strip()] + [b"", b""]
    cells = re.split("[ \t]", first.decode(errors="replace").rstrip())
    has_header = any(map(WORD_NAME.fullmatch, cells[1:2])) and b"\t" in first
    has_header |= numbers_its_columns(cells, second.decode(errors="replace"), by_spaces=b"\t" not in first)
    return bool(first) and (
        has_header or not trailing_numbers(first) or bool(re.search(rb"\d[,;|] [-\d]", first))
    )


def _places_by_name(table: Table) -> list[int]:
    """The word's column and then the numbers', if the header puts the word after an index or elsewhere."""
    names = [name.strip() for name in filled(table.first)]
    has_index, texts = bool(names and INDEX_NAME.fullmatch(names[0])), table.text_columns()
    words = [c for c, name in enumerate(names) if WORD_NAME.fullmatch(name)] or texts * has_index
    if table.header is False or len(words) != 1 or words == [0] or {*texts} - {*words}:
        return []
    return words + [c for c in range(has_index, len(names)) if c != words[0]]


def read_table(chunks: Iterator[bytes], path: PathLike, dialect: Dialect, limit: int | None) -> Vectors:
    table = Table(lines_of(chunks, path), path, dialect, 2, has_numbers=True)
    places = _places_by_name(table)
    start = table.start + (
        bool(places) or (table.width > 1 and header_place(table, over_vectors=True) is not None)
    )
    first = next(
        (_trimmed(cells, places) for _, cells in table.top[start:] if filled(cells) and table.width > 1), []
    )
    is_other_format = table.delimiter == " " and table.start and not dialect.given  # such as Matrix Market
    if is_other_format or not any(map(NUMBER_LIKE.fullmatch, first[1:])):
        raise DataError(
            f"{path} is not a file of vectors or counts that fastemb knows; "
            f"expected `word 0.1 0.2 ...` on each line, but it starts {''.join(table.sample[:1])[:40]!r}"
        )
    dim, has_commas = len(first) - 1, False
    rows, found = RowCollector(path, dim, limit), (row for row in table.rows(start) if filled(row[1]))
    for line, cells in islice(found, rows.wanted):
        word, *numbers = _trimmed(cells, places)
        if len(numbers) != dim:
            raise table.error(line, f"expected a word and {dim} numbers, found {len(numbers)}")
        if np.isnan(values := parse_numbers(numbers, has_commas)).any():
            raise table.error(line, f"{numbers[np.isnan(values).argmax()]!r:.40} is not a plain number")
        has_commas = has_commas or "," in "".join(numbers)
        with np.errstate(over="ignore"):
            rows.add([word.strip(" ") or word], values.astype(np.float32)[None])
    return rows.finish(None)


def _trimmed(cells: list[str], places: list[int]) -> list[str]:
    word, *numbers = picked(cells, places) + cells[max(places) + 1 :] if places else cells
    return [word, *filled(numbers)]
