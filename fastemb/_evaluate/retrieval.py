"""This module scores an encoder's search, and BM25's on the same data."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError, warn
from fastemb._evaluate.collections import JudgedQueries, LabelledTexts
from fastemb._evaluate.statistics import Bootstrap, Scored, mean_of
from fastemb._input.sources import open_source
from fastemb._ranking.best import ScoredRows
from fastemb._search.index import contents_of
from fastemb._search.queries import vectors_and_terms
from fastemb._search.ranking import KEYWORD_WEIGHT, by_bm25, by_cosine, by_cosine_and_bm25
from fastemb._search.terms import WordTerms
from fastemb._sentences.digests import LEARNED_LABELS, digests_of_texts
from fastemb._sentences.encoder import SentenceEncoder, encoding_of, taught_texts

DEPTH = 10
MOST_QUERIES = 10_000  # of a labelled collection; more would hardly narrow the intervals
_SHARE_BY_CHANCE = 0.1  # of short texts, that two sets may have in common
_DISCOUNTS = 1 / np.log2(np.arange(2, DEPTH + 2))
Ranking = NDArray[np.intp]
Measures = Callable[[int, Ranking], dict[str, float]]  # of a query, by its number


class Searcher(NamedTuple):
    """A search is scored with this encoder, and with keywords that are stemmed by this language."""

    encoder: SentenceEncoder
    language: str | None
    threads: int | None


class Outcomes(NamedTuple):
    """Each way to search has its `scores`, which are of the queries that are new to the encoder."""

    scores: dict[str, dict[str, Scored]]
    is_new: NDArray[np.bool_]


def _new_to(encoder: SentenceEncoder, queries: list[str], name: str) -> NDArray[np.bool_]:
    """Tell which queries are new, as an encoder does far better on the texts whose labels it has learned."""
    taught = taught_texts(encoder)
    if taught is None:
        if encoder.vectors.options.get(LEARNED_LABELS):
            warn(
                f"the model was trained on labels or partners; if those were of {name}, these scores "
                "flatter it"
            )
        return np.ones(len(queries), np.bool_)
    is_new = ~np.isin(digests_of_texts(encoder.vectors.words, encoding_of(encoder), queries), taught)
    seen = f"{1 - is_new.mean():.0%} of the queries in {name}"
    problem = f"the encoder was trained on the labels or partners of {seen}"
    if is_new.mean() < _SHARE_BY_CHANCE:
        raise DataError(
            f"{problem}, so a score would flatter it; evaluate on texts that were held out of training"
        )
    if is_new.mean() < 1 - _SHARE_BY_CHANCE:
        warn(f"{problem}, so only the others are scored")
    return is_new


def _scored(
    searcher: Searcher,
    texts: list[str],
    queries: Sequence[str],
    chosen: list[int],
    measures: Measures,
    bootstrap: Bootstrap,
) -> dict[str, dict[str, Scored]]:
    """Score each way to search. A ranking has one hit to spare, as that may be the query itself."""
    encoder, language, threads = searcher
    contents = contents_of(encoder.index(iter(texts), keywords=True, language=language, threads=threads))
    asked = open_source([queries[query] for query in chosen])
    rankings: dict[str, list[ScoredRows]] = {"cosine": [], "bm25": [], "both": []}
    for vectors, terms in vectors_and_terms(encoding_of(encoder), WordTerms(language), asked, threads):
        rankings["cosine"].append(by_cosine(contents, vectors, DEPTH + 1, None, threads))
        rankings["bm25"].append(by_bm25(contents, terms, DEPTH + 1))
        rankings["both"] += by_cosine_and_bm25(
            contents, vectors, terms, KEYWORD_WEIGHT, DEPTH + 1, None, threads
        )
    scores = {}
    for way, found in rankings.items():
        hits = (rows[rows >= 0] for best in found for rows in best.rows)
        values = [measures(query, rows) for query, rows in zip(chosen, hits, strict=True)]
        scores[way] = {
            name: mean_of(np.array([own[name] for own in values]), bootstrap) for name in values[0]
        }
    return scores


def on_labels(searcher: Searcher, data: LabelledTexts, name: str, bootstrap: Bootstrap) -> Outcomes:
    """Score each text as a query among the others."""
    depth = min(DEPTH, len(data.texts) - 1)

    def measures(query: int, rows: Ranking) -> dict[str, float]:
        shares_label = data.labels[rows[rows != query][:depth]] == data.labels[query]
        return {"top1": float(shares_label[:1].sum()), "top10": shares_label.sum() / depth}

    is_new = _new_to(searcher.encoder, data.texts, name)
    chosen = np.flatnonzero(is_new)
    if len(chosen) > MOST_QUERIES:
        chosen = np.random.default_rng(bootstrap.seed).choice(chosen, MOST_QUERIES, replace=False)
    return Outcomes(_scored(searcher, data.texts, data.texts, chosen.tolist(), measures, bootstrap), is_new)


def _discounted(gains: Sequence[float]) -> float:
    return float(np.dot(gains[:DEPTH], _DISCOUNTS[: len(gains)]))


def on_judgements(searcher: Searcher, data: JudgedQueries, name: str, bootstrap: Bootstrap) -> Outcomes:
    """Score nDCG as trec_eval does: a document gains its score, and one that is not judged gains 0."""

    def measures(query: int, rows: Ranking) -> dict[str, float]:
        judged = data.gains[query]
        found = _discounted([judged.get(data.ids[row], 0) for row in rows[rows != data.own[query]].tolist()])
        best = _discounted(sorted(judged.values(), reverse=True))
        return {"ndcg10": found / best if best else 0.0}

    is_new = _new_to(searcher.encoder, data.queries, name)
    chosen = np.flatnonzero(is_new).tolist()
    return Outcomes(_scored(searcher, data.texts, data.queries, chosen, measures, bootstrap), is_new)
