"""A search turns its queries into vectors and keywords, and picks the ranking that suits them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.arrays import finite_floats
from fastemb._base.errors import OPTION, ArgumentTypeError
from fastemb._base.options import real, refuse
from fastemb._base.resources import Pace
from fastemb._base.threads import thread_count
from fastemb._input.mistakes import refuse_rows
from fastemb._input.options import DocumentOptions
from fastemb._input.sources import Source, open_source
from fastemb._input.stream import Stream
from fastemb._ranking.best import ScoredRows
from fastemb._search.parts import Contents, IdArray
from fastemb._search.ranking import KEYWORD_WEIGHT, by_cosine, by_cosine_and_bm25
from fastemb._search.terms import QueryTerms, TermRules
from fastemb._sentences.encoding import Encoding

Queries = Source | NDArray[np.floating]


def _given_vectors(queries: Any, dim: int) -> NDArray[np.float32] | None:
    """Return the queries as a matrix, or None if they are texts."""
    first = queries
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if isinstance(first, float | np.generic | np.ndarray) and np.asarray(first).dtype.kind == "f":
        return finite_floats(queries, "queries", 2, dim)
    if isinstance(queries, np.ndarray) and queries.shape[1:] == (dim,) and queries.dtype == np.int8:
        raise ArgumentTypeError(
            "these rows of int8 may be vectors or ids; convert vectors to floats, and ids to int64"
        )
    return None


def vectors_and_terms(
    encoding: Encoding, rules: TermRules, queries: Stream, threads: int | None
) -> Iterator[tuple[NDArray[np.float32], QueryTerms]]:
    """Yield the vectors and the terms of some queries at a time."""
    with encoding.blocks(queries, Pace(thread_count(threads))) as encoded:
        for block, rows in encoded:
            yield rows, rules.of_queries(queries.as_plain_lines(block.data))


def find_rows(
    contents: Contents,
    encoding: Encoding,
    rules: TermRules,
    queries: Any,
    reading: DocumentOptions,
    *,
    k: int,
    among: IdArray | None,
    keyword_weight: float | None,
    threads: int | None,
) -> list[ScoredRows]:
    """Rank by cosines and keywords if both the index and the queries have keywords, and else by cosines.

    The result has the best texts of some queries at a time.
    """
    weight = KEYWORD_WEIGHT if keyword_weight is None else real("keyword_weight", keyword_weight, 0, 1e6)
    asking_for_keywords = {"keyword_weight": keyword_weight} if keyword_weight else {}
    vectors = _given_vectors(queries, contents.dim)
    if vectors is not None:
        reading.refuse_given("the queries are vectors")
        refuse(asking_for_keywords, "vectors have no keywords")
        return [by_cosine(contents, vectors, k, among, threads)]
    if not contents.has_keywords:
        refuse(asking_for_keywords, f"this index was made without {OPTION.keywords}")
    is_prepared = encoding.tokenizer.takes_prepared_text
    queries = refuse_rows(queries, "pass the queries alone", has_prepared_tokens=is_prepared)
    uses_keywords = contents.has_keywords and weight > 0 and len(contents.parts) > 0
    if not uses_keywords:
        return [by_cosine(contents, encoding.encode(queries, reading, threads), k, among, threads)]
    few = None if reading.given else encoding.few(queries)
    if few is not None:
        lines, vectors = few
        return by_cosine_and_bm25(contents, vectors, rules.of_queries(lines), weight, k, among, threads)
    found = []
    for vectors, terms in vectors_and_terms(encoding, rules, open_source(queries, reading), threads):
        found += by_cosine_and_bm25(contents, vectors, terms, weight, k, among, threads)
    return found
