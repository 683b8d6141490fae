"""(word, context, count) data from Python, SciPy or a file, as sparse rows."""

import numbers
import os
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OPTION, ArgumentTypeError, DataError
from fastemb._base.options import is_finite, refuse
from fastemb._base.words import index_words, positions_in, word_list
from fastemb._counts.sparse_rows import SparseRows
from fastemb._tables.counted_tables import Part, counted_columns
from fastemb._tables.file_options import Columns, TableOptions, checked_columns
from fastemb._tables.tables import places_of
from fastemb._tokens.characters import composed
from fastemb._tokens.token_lists import TOKEN_BREAK
from fastemb._tokens.tokenizer import MAX_TOKEN_BYTES, tokenize
from fastemb._tokens.vocabulary import in_vocabulary_order
from fastemb._tokens.word_table import WordTable

Labelled = tuple[list[str], list[str], SparseRows]
Numbered = tuple[list[str], NDArray[np.int32]]  # the distinct names, and a column as places among them
_BYTES_AT_ONCE = 1 << 18
MAX_UNNAMED_SIDE = 1_000_000
UNNAMED_SIDE_FOR_A_CELL = 16


def summed_cells(rows: Any, columns: Any, values: Any, shape: tuple[int, int]) -> SparseRows:
    """Repeated pairs add up, and zeros are not stored."""
    from scipy.sparse import coo_array

    matrix = coo_array((np.asarray(values, np.float64), (rows, columns)), shape=shape).tocsr()
    matrix.eliminate_zeros()
    with np.errstate(over="ignore"):
        if not np.isfinite(matrix.data.sum()):
            raise DataError("the counts add up to more than a float64 holds")
    return SparseRows.from_scipy(matrix)


def _checked(triples: Iterable[Any]) -> Iterator[tuple[str, str, float]]:
    for line, triple in enumerate(triples, 1):
        try:
            word, context, count = [triple] if isinstance(triple, str) else triple
        except (TypeError, ValueError):
            problem = f"line {line} of the triples is {triple!r:.60}, not (word, context, count)"
            raise DataError(f"{problem}; set {OPTION.columns} for a wider frame") from None
        if not isinstance(count, numbers.Real) or not is_finite(count) or count < 0:
            raise DataError(
                f"line {line} of the triples has the count {count!r:.40}; it must be finite and not negative"
            )
        if not isinstance(word, str | numbers.Integral) or not isinstance(context, str | numbers.Integral):
            raise DataError(
                f"line {line} of the triples is {triple!r:.60}; names must be strings or integers"
            )
        yield str(word), str(context), float(count)


class _FileNames:
    """A file's column of names. The kernels' table numbers them several times as fast as a dict."""

    def __init__(self, path: PathLike) -> None:
        self._path, self._table, self._pending, self._ids = path, WordTable(), bytearray(), bytearray()

    def extend(self, names: Iterable[str]) -> None:
        text = "\r".join(names) + "\r"  # reading has turned every CR into LF
        self._pending += text.encode().replace(b"\r", TOKEN_BREAK)
        if len(self._pending) > _BYTES_AT_ONCE:
            self._look_up()

    def _look_up(self) -> None:
        self._table.add(found := self._table.look_up(tokenize(bytes(self._pending), "lists")))
        if self._table.too_long:
            raise DataError(f"{self._path} holds a name longer than the limit of {MAX_TOKEN_BYTES:,} bytes")
        self._ids += found.ids.data
        self._pending.clear()

    def finish(self) -> Numbered:
        self._look_up()
        places: dict[str, int] = {}
        names = (composed(name.strip(" ")) for name in self._table.words(np.arange(self._table.size)))
        merged = np.array([places.setdefault(name, len(places)) for name in names], np.int32)
        return list(places), merged[np.frombuffer(self._ids, np.int32)]


def numbered_parts(path: PathLike, parts: Iterable[Part]) -> tuple[Numbered, Numbered, Any]:
    names, values = (_FileNames(path), _FileNames(path)), []
    for found, counts in parts:
        values.append(counts)
        for kept, column in zip(names, found, strict=True):
            kept.extend(column)
    return names[0].finish(), names[1].finish(), np.concatenate(values)


def _from_python(triples: Iterable[Any]) -> tuple[Numbered, Numbered, Any]:
    words: dict[str, int] = {}
    contexts: dict[str, int] = {}
    rows, columns, values = array("i"), array("i"), array("d")
    for word, context, count in _checked(triples):
        rows.append(words.setdefault(word, len(words)))
        columns.append(contexts.setdefault(context, len(contexts)))
        values.append(count)
    if not values:
        raise DataError("there are no triples")
    return (list(words), np.asarray(rows)), (list(contexts), np.asarray(columns)), values


def _chosen_columns(triples: Any, columns: Columns) -> Iterable[Any]:
    if not hasattr(triples, "itertuples"):
        if not isinstance(triples, Iterable):
            raise ArgumentTypeError(
                f"expected triples, a SciPy sparse matrix or a path, not {type(triples).__name__}"
            )
        refuse({"columns": columns}, "the triples are neither a file nor a data frame")
        return triples
    if columns:
        triples = triples.iloc[:, places_of(columns, [*map(str, triples.columns)], "the frame")]
    return triples.itertuples(index=False)


def from_rows(triples: Any, columns: Columns, options: TableOptions) -> Labelled:
    columns = checked_columns(columns, "the word, the context and the count", 3)
    if isinstance(triples, str | os.PathLike):
        parts = counted_columns(triples, options.decoding, ("word", "context", "count"), options, columns)
        (met_words, rows), (met_contexts, cells), values = numbered_parts(triples, parts)
    else:
        (met_words, rows), (met_contexts, cells), values = _from_python(_chosen_columns(triples, columns))
    words = in_vocabulary_order(met_words, np.bincount(rows, values))[0]
    square = set(met_words) == set(met_contexts)
    contexts = words if square else in_vocabulary_order(met_contexts, np.bincount(cells, values))[0]
    rows = positions_in(words, met_words).astype(np.int32)[rows]
    cells = positions_in(contexts, met_contexts).astype(np.int32)[cells]
    return words, contexts, summed_cells(rows, cells, values, (len(words), len(contexts)))


def _labels(given: Iterable[str] | None, length: int, name: str) -> list[str]:
    labels = [str(number) for number in range(length)] if given is None else word_list(given, name)
    if len(labels) != length:
        raise DataError(f"there are {len(labels):,} {name}, but the matrix has {length:,}")
    index_words(labels, name)
    return labels


def require_mostly_used(matrix: Any) -> None:
    """Each row and column gets a name, so a huge shape around a few cells would fill the memory."""
    if max(matrix.shape) > max(MAX_UNNAMED_SIDE, UNNAMED_SIDE_FOR_A_CELL * matrix.nnz):
        raise DataError(
            f"the matrix has the shape {matrix.shape} and only {matrix.nnz:,} cell(s); the limit of a side "
            f"is {MAX_UNNAMED_SIDE:,}, or {UNNAMED_SIDE_FOR_A_CELL} for each cell. Pass its cells as triples"
        )


def from_matrix(matrix: Any, words: Iterable[str] | None, contexts: Iterable[str] | None) -> Labelled:
    if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind not in "fiub":
        raise DataError(f"expected a matrix of real counts, not {matrix.dtype} of shape {matrix.shape}")
    if words is None or (contexts is None and matrix.shape[0] != matrix.shape[1]):
        require_mostly_used(matrix)
    cells = matrix.tocoo()
    if len(bad := np.flatnonzero(~(np.isfinite(cells.data) & (cells.data >= 0)))):
        raise DataError(
            f"row {cells.row[bad[0]]}, column {cells.col[bad[0]]} has the count {cells.data[bad[0]]}; "
            "it must be finite and not negative"
        )
    row_labels = _labels(words, cells.shape[0], "words")
    shared = contexts is None and cells.shape[0] == cells.shape[1]
    column_labels = row_labels if shared else _labels(contexts, cells.shape[1], "contexts")
    return row_labels, column_labels, summed_cells(cells.row, cells.col, cells.data, cells.shape)
