"""(word, context, count) data from Python, SciPy or a file, as sparse rows."""

import math
import numbers
import os
from array import array
from collections.abc import Iterable, Iterator
from typing import Any
from unicodedata import normalize

import numpy as np

from fastemb._base.errors import ArgumentTypeError, DataError
from fastemb._base.words import index_words, word_list
from fastemb._counts.sparse_rows import SparseRows
from fastemb._text.files import Decoding, text_lines
from fastemb._text.tables import counted_rows
from fastemb._text.vocabulary import in_vocabulary_order

Labelled = tuple[list[str], list[str], SparseRows]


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
            raise DataError(
                f"line {line} of the triples is {triple!r:.60}, not (word, context, count)"
            ) from None
        if not isinstance(count, numbers.Real) or not 0 <= float(count) < math.inf:
            raise DataError(
                f"line {line} of the triples has the count {count!r}; it must be finite and not negative"
            )
        if not isinstance(word, str | numbers.Integral) or not isinstance(context, str | numbers.Integral):
            raise DataError(
                f"line {line} of the triples is {triple!r:.60}; names must be strings or integers"
            )
        yield str(word), str(context), float(count)


def from_rows(triples: Any, decoding: Decoding) -> Labelled:
    if isinstance(triples, str | os.PathLike):
        parsed = counted_rows(text_lines(triples, decoding), triples, ("word", "context", "count"))
        checked: Iterator[tuple[str, str, float]] = (
            (normalize("NFC", word), normalize("NFC", context), n) for (word, context), n in parsed
        )
    elif hasattr(triples, "itertuples"):
        checked = _checked(triples.itertuples(index=False))
    elif isinstance(triples, Iterable):
        checked = _checked(triples)
    else:
        raise ArgumentTypeError(
            f"expected triples, a SciPy sparse matrix or a path, not {type(triples).__name__}"
        )
    word_ids: dict[str, int] = {}
    context_ids: dict[str, int] = {}
    rows, columns, values = array("i"), array("i"), array("d")
    for word, context, count in checked:
        rows.append(word_ids.setdefault(word, len(word_ids)))
        columns.append(context_ids.setdefault(context, len(context_ids)))
        values.append(count)
    if not values:
        raise DataError("there are no triples")
    words = in_vocabulary_order(list(word_ids), np.bincount(rows, values))[0]
    square = word_ids.keys() == context_ids.keys()
    contexts = words if square else in_vocabulary_order(list(context_ids), np.bincount(columns, values))[0]
    new_rows = np.argsort([word_ids[word] for word in words]).astype(np.int32)[rows]
    new_columns = np.argsort([context_ids[context] for context in contexts]).astype(np.int32)[columns]
    return words, contexts, summed_cells(new_rows, new_columns, values, (len(words), len(contexts)))


def _labels(given: Iterable[str] | None, length: int, name: str) -> list[str]:
    labels = [str(number) for number in range(length)] if given is None else word_list(given, name)
    if len(labels) != length:
        raise DataError(f"there are {len(labels):,} {name}, but the matrix has {length:,}")
    index_words(labels, name)
    return labels


def from_matrix(matrix: Any, words: Iterable[str] | None, contexts: Iterable[str] | None) -> Labelled:
    if matrix.ndim != 2 or 0 in matrix.shape or matrix.dtype.kind not in "fiub":
        raise DataError(f"expected a matrix of real counts, not {matrix.dtype} of shape {matrix.shape}")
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
