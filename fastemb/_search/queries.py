"""A search turns its queries into vectors and keywords, and picks the ranking that suits them."""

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
from fastemb._search.parts import Contents, IdArray
from fastemb._search.ranking import KEYWORD_WEIGHT, Found, by_both, by_cosine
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
) -> tuple[NDArray[np.float32], list[QueryTerms]]:
    vectors = [encoding.pooler.empty(0)]
    terms: list[QueryTerms] = []
    with encoding.blocks(queries, Pace(thread_count(threads))) as encoded:
        for block, rows in encoded:
            vectors.append(rows)
            terms += rules.of_queries(queries.as_plain_lines(block.data))
    return np.concatenate(vectors), terms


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
) -> list[Found]:
    weight = KEYWORD_WEIGHT if keyword_weight is None else real("keyword_weight", keyword_weight, 0, 1e6)
    vectors = _given_vectors(queries, contents.dim)
    if vectors is not None:
        reading.refuse_given("the queries are vectors")
        refuse({"keyword_weight": keyword_weight or None}, "vectors have no keywords")
        return by_cosine(contents, vectors, k, among, threads)
    queries = refuse_rows(
        queries, "pass the queries alone", has_prepared_tokens=encoding.tokenizer.takes_prepared_text
    )
    if not contents.has_keywords:
        refuse({"keyword_weight": keyword_weight or None}, f"this index was made without {OPTION.keywords}")
    elif weight and contents.parts:
        vectors, terms = vectors_and_terms(encoding, rules, open_source(queries, reading), threads)
        return by_both(contents, vectors, terms, weight, k, among, threads)
    return by_cosine(contents, encoding.encode(queries, reading, threads), k, among, threads)
