"""A search is scored on texts with labels, or on a folder in BEIR's layout."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._encoders.labels import NO_LABEL, Labels, label_column, label_numbers
from fastemb._encoders.texts import require_one_each
from fastemb._input.archives import COMPRESSORS
from fastemb._input.options import FileOptions, TableOptions
from fastemb._input.other_columns import ValueColumn
from fastemb._input.sources import open_source, read_all
from fastemb._input.table_texts import Extras
from fastemb._input.tables.arrow import column_of
from fastemb._input.tables.columns import find_name
from fastemb._input.tables.numbers import parse_numbers
from fastemb._input.tables.opening import TableKind, open_table
from fastemb._input.tables.table import NUMBER_LIKE, filled

_JUDGEMENTS = TableKind("the judgements", "(query-id, corpus-id, score)", 3)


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
    missing: int  # queries that are judged, and whose texts the collection lacks


def read_labelled(source: Any, labels: Labels, options: FileOptions) -> LabelledTexts:
    """Read the texts that have a label and are not blank."""
    column = label_column(labels)
    stream = open_source(source, options, Extras(columns=[column] if column else ()))
    texts = read_all(stream)
    numbers = label_numbers(column or labels)
    require_one_each(len(numbers), "labels", len(texts))
    rows = [row for row in np.flatnonzero(numbers != NO_LABEL).tolist() if texts[row].strip()]
    if np.bincount(numbers[rows]).max(initial=0) < 2:
        raise DataError(f"no two texts of {stream.name} have the same label; are the labels ids?")
    return LabelledTexts([texts[row] for row in rows], numbers[rows])


def _file_in(folder: Path, name: str) -> Path | None:
    """Find the file of this name in the folder, compressed or not."""
    return next(filter(Path.is_file, (folder / f"{name}{suffix}" for suffix in ("", *COMPRESSORS))), None)


def is_beir(path: Path) -> bool:
    return bool(
        _file_in(path, "corpus.jsonl") or (_file_in(path, "queries.jsonl") and (path / "qrels").is_dir())
    )


def _required(folder: Path, *names: str) -> Path:
    """Return the first of these files that is in the folder, and refuse a folder that has none."""
    for name in names:
        path = _file_in(folder, name)
        if path:
            return path
    raise DataError(
        f"{folder} lacks {names[0]}; BEIR's layout has corpus.jsonl, queries.jsonl and qrels/test.tsv"
    )


def _read_records(path: Path, options: TableOptions) -> tuple[list[str], list[str]]:
    """Return the ids and the texts of a file of BEIR, with any title before its text."""
    ids = ValueColumn("field", "_id")
    titles = ValueColumn("field", "title", is_optional=True)
    reading = FileOptions(field="text", encoding=options.encoding, errors=options.errors)
    texts = read_all(open_source(path, reading, Extras(columns=[ids, titles])))
    if titles.is_found:
        texts = [*map(" ".join, zip(titles.strings(), texts, strict=True))]
    return ids.strings(), [text.strip() for text in texts]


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
    """Read a folder in BEIR's layout.

    Only queries with a judgement are scored. A document is its title and its text.
    """
    corpus = _required(folder, "corpus.jsonl")
    asked = _required(folder, "queries.jsonl")
    judged = _judgements(_required(folder, "qrels/test.tsv", "qrels/dev.tsv"), options)
    ids, texts = _read_records(corpus, options)
    rows = {name: row for row, name in enumerate(ids)}
    if len(rows) < len(ids):
        raise DataError(
            f"{corpus} has the id {next(name for row, name in enumerate(ids) if rows[name] != row)!r} twice"
        )
    queries = dict(zip(*_read_records(asked, options), strict=True))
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
        ids=ids,
        texts=texts,
        queries=[queries[name] for name in names],
        gains=[judged[name] for name in names],
        own=np.array(own),
        missing=len(judged) - len(names),
    )
