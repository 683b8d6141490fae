"""Collections to score a search on: texts with labels, and folders in BEIR's layout."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._encoders.labels import NO_LABEL, Labels, label_numbers
from fastemb._encoders.texts import require_one_each
from fastemb._input.archives import COMPRESSORS
from fastemb._input.options import FileOptions, TableOptions
from fastemb._input.sources import column_values, open_source
from fastemb._input.tables.arrow import column_of
from fastemb._input.tables.columns import find_name
from fastemb._input.tables.numbers import parse_numbers
from fastemb._input.tables.opening import TableKind, open_table
from fastemb._input.tables.table import NUMBER_LIKE, filled
from fastemb._sentences.kept_texts import as_plain_lines
from fastemb._sentences.pooler import sentence_blocks

_JUDGEMENTS = TableKind("the judgements", "(query-id, corpus-id, score)", 3)
_RECORDS = TableKind("the records", "(_id, text)", 2)


class LabelledTexts(NamedTuple):
    texts: list[str]
    labels: NDArray[np.int32]


class JudgedQueries(NamedTuple):
    """For each query, `gains` has the judged documents by id, and `own` the row of its copy, or −1."""

    ids: list[str]
    texts: list[str]
    queries: list[str]
    gains: list[dict[str, float]]
    own: NDArray[np.intp]


def read_labelled(source: Any, labels: Labels, options: FileOptions) -> LabelledTexts:
    """Those that have a label and are not blank."""
    numbers = label_numbers(labels, source, options)
    stream = open_source(source, options)
    blocks = (as_plain_lines(block.data, stream) for block in sentence_blocks(stream))
    texts = [text for block in blocks for text in block[:-1].decode().split("\n")]
    require_one_each(len(numbers), "labels", len(texts))
    rows = [row for row in np.flatnonzero(numbers != NO_LABEL).tolist() if texts[row].strip()]
    if np.bincount(numbers[rows]).max(initial=0) < 2:
        raise DataError(f"no two texts of {stream.name} have the same label; are the labels ids?")
    return LabelledTexts([texts[row] for row in rows], numbers[rows])


def _file_in(folder: Path, name: str) -> Path | None:
    """It may be compressed."""
    return next(filter(Path.is_file, (folder / f"{name}{suffix}" for suffix in ("", *COMPRESSORS))), None)


def is_beir(path: Path) -> bool:
    return bool(
        _file_in(path, "corpus.jsonl") or (_file_in(path, "queries.jsonl") and (path / "qrels").is_dir())
    )


def _required(folder: Path, *names: str) -> Path:
    """The first of them that is there."""
    for name in names:
        path = _file_in(folder, name)
        if path:
            return path
    raise DataError(
        f"{folder} lacks {names[0]}; BEIR's layout has corpus.jsonl, queries.jsonl and qrels/test.tsv"
    )


def _column(path: Path, name: str, options: TableOptions) -> list[str]:
    reading = FileOptions(encoding=options.encoding, errors=options.errors)
    return [cell.strip() for cell in column_values(path, name, reading, "field")]


def _judgements(path: Path, options: TableOptions) -> dict[str, dict[str, float]]:
    table = open_table(path, _JUDGEMENTS, options)
    named = [find_name(table.first, [name]) for name in ("query-id", "corpus-id", "score")]
    places: Any = range(3) if None in named else named
    has_header = None not in named or not any(map(NUMBER_LIKE.fullmatch, table.first[2:]))
    rows = [row for row in table.rows(table.start + has_header) if filled(row.cells)] if table.top else []
    for line, cells in rows:
        if len(filled(cells)) != (3 if None in named else max(len(filled(cells)), max(places) + 1)):
            raise table.error(line, f"expected the columns {_JUDGEMENTS.row_shape}")
    scores = parse_numbers(column_of([cells[places[2]].strip() for _, cells in rows]))
    judged: dict[str, dict[str, float]] = {}
    for (line, cells), score in zip(rows, scores.tolist(), strict=True):
        if not np.isfinite(score):
            raise table.error(line, f"the score is {cells[places[2]]!r:.40}, not a number")
        judged.setdefault(cells[places[0]].strip(), {})[cells[places[1]].strip()] = max(0.0, score)
    return judged


def read_beir(folder: Path, options: TableOptions) -> JudgedQueries:
    """Only queries with a judgement are scored. A document is its title and its text."""
    corpus = _required(folder, "corpus.jsonl")
    asked = _required(folder, "queries.jsonl")
    judged = _judgements(_required(folder, "qrels/test.tsv", "qrels/dev.tsv"), options)
    ids = _column(corpus, "_id", options)
    texts = _column(corpus, "text", options)
    if (
        find_name(
            open_table(
                corpus, _RECORDS, TableOptions(encoding=options.encoding, errors=options.errors)
            ).first,
            ["title"],
        )
        is not None
    ):
        texts = [*map(" ".join, zip(_column(corpus, "title", options), texts, strict=True))]
    rows = {name: row for row, name in enumerate(ids)}
    if len(rows) < len(ids):
        raise DataError(
            f"{corpus} has the id {next(name for row, name in enumerate(ids) if rows[name] != row)!r} twice"
        )
    queries = dict(zip(_column(asked, "_id", options), _column(asked, "text", options), strict=True))
    names = [name for name in judged if name in queries]
    if not any(document in rows for name in names for document in judged[name]):
        raise DataError(f"no judgement in {folder} has both a query's id and a document's id")
    # In some collections each query is a document too, which BEIR does not count as a hit.
    own = [
        rows[name]
        if name in rows and texts[rows[name]].endswith(queries[name]) and name not in judged[name]
        else -1
        for name in names
    ]
    return JudgedQueries(
        ids, texts, [queries[name] for name in names], [judged[name] for name in names], np.array(own)
    )
