"""This module counts and scores the candidates for phrases, within a budget of memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.option_records import Options, option
from fastemb._base.options import choice, positive, real, whole
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import ordered_map, run_all, spans, task_size
from fastemb._base.words import word_list
from fastemb._corpus.joining import Rules, connector_roles
from fastemb._corpus.reading import Reading
from fastemb._tokens.key_table import key_table

MAX_PASSES = 10
_DEFAULT_THRESHOLDS = {"count": 10.0, "npmi": 0.5}
_IDS_PER_CALL = 1 << 18
_MOST_SPANS = _MOST_BINS = 4096  # their table has an entry for each of both


def several_words(name: str, value: Any) -> list[str]:
    return sorted(set(word_list(value, name)))


@dataclass(frozen=True, kw_only=True)
class PhraseOptions(Options):
    min_count: int = option(
        5, "a phrase must be more frequent than this, or with npmi as frequent", whole, 1, 2**62
    )
    threshold: float | None = option(None, "a phrase must score above this (default 10; npmi 0.5)", real)
    scoring: str = option(
        "count", "gensim's default score, or normalised PMI", choice, tuple(_DEFAULT_THRESHOLDS)
    )
    connectors: Sequence[str] = option(
        (), "words that may stand only inside a phrase, such as of", several_words
    )
    passes: int = option(
        1, "each further pass joins the phrases so far into longer ones", whole, 1, MAX_PASSES
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.threshold is not None and self.scoring == "npmi":
            real("threshold", self.threshold, -1, 1)
        elif self.threshold is not None:
            positive("threshold", self.threshold)

    @property
    def bar(self) -> float:
        return _DEFAULT_THRESHOLDS[self.scoring] if self.threshold is None else self.threshold


class _Counted(NamedTuple):
    distinct: int  # words and candidates
    frequent: NDArray[np.int64]  # rows of a key and its count
    candidates: int


class Pass:
    """One scan sorts the candidates into bins, each bin is counted alone, and a second scan scores them."""

    def __init__(self, reading: Reading, options: PhraseOptions, resources: Resources) -> None:
        self._ids, self._table, self._options = reading.ids, reading.table, options
        self._resources = resources.beside(self._ids)
        spellings, self._word_keys = (
            np.empty((self._table.size, 2), np.int64),
            np.empty(self._table.size, np.int64),
        )
        _kernels.phrases.hash_spellings(*self._table.packed, spellings, self._word_keys)
        roles = connector_roles(self._table, options.connectors)
        self._word_counts = np.where(roles, 0, self._table.counts)
        self._words = (roles, spellings, self._word_counts)
        size = task_size(len(self._ids), resources.threads, _IDS_PER_CALL)
        self._span_size = max(size, len(self._ids) // _MOST_SPANS)
        self._spans = spans(len(self._ids), self._span_size)

    def _count_bin(self, keys: NDArray[np.int64], words: NDArray[np.int64]) -> _Counted:
        """Count the candidates in one bin. A word that is spelled as a candidate is counted with it."""
        keys.sort()
        least, words = self._options.min_count, words[self._word_counts[words] > 0]
        frequent, own = np.empty((len(keys) // least, 2), np.int64), self._word_keys[words]
        distinct, found = _kernels.phrases.count_runs(keys, least, frequent)
        as_candidates = np.searchsorted(keys, own, "right") - np.searchsorted(keys, own)
        self._word_counts[words] += as_candidates
        of_words = np.column_stack([own, self._word_counts[words]])[self._word_counts[words] >= least]
        distinct += int(np.count_nonzero(as_candidates == 0))
        return _Counted(distinct, np.vstack([frequent[:found], of_words]), len(keys))

    def _count(self) -> list[_Counted]:
        budget, threads, what = self._resources.budget, self._resources.threads, "the candidates for phrases"
        bins, binned = (
            min(_MOST_BINS, len(self._spans)),
            budget.share(0.8).allocate(len(self._ids), np.int64, what),
        )
        starts, word_starts = np.empty((len(self._spans), bins + 1), np.int32), np.empty(bins + 1, np.int32)
        words = np.empty_like(self._word_keys)
        _kernels.phrases.bin_words(self._word_keys, words, word_starts)

        def scan(i: int) -> None:
            _kernels.phrases.bin_keys(
                self._ids, self._spans[i], self._words, binned[self._spans[i][0] :], starts[i]
            )

        def count(number: int) -> _Counted:
            size = int(sizes[number])
            keys = (
                budget.allocate(size, np.int64, what)
                if size > 4 * self._span_size
                else np.empty(size, np.int64)
            )
            _kernels.phrases.gather_bin(binned, self._span_size, starts, number, keys)
            return self._count_bin(keys, words[word_starts[number] : word_starts[number + 1]])

        run_all(scan, range(len(starts)), threads)
        sizes, counted = np.diff(starts.sum(axis=0, dtype=np.int64)), []
        with (
            Stage(self._resources.progress, "phrases", "pairs", int(sizes.sum())) as stage,
            ordered_map(count, range(bins), threads) as results,
        ):
            for part in results:
                counted.append(part)
                stage.advance(part.candidates)
        return counted

    def _words_as_text(self) -> NDArray[np.int32]:
        """Return the words that are already spelled as phrases, taken apart, with each on a line."""
        text, bounds = self._table.packed
        holders = np.unique(np.searchsorted(bounds, np.flatnonzero(text == ord("_")), "right") - 1)
        holders = holders[self._word_counts[holders] >= self._options.min_count]
        ids = self._table.ids(
            [part for word in self._table.words(holders) for part in (*word.split("_"), "")]
        )
        return np.where((ids < 0) | (self._table.counts[np.maximum(ids, 0)] > 0), ids, -1).astype(np.int32)

    def rules(self) -> Rules:
        options, counted, ids = self._options, self._count(), self._ids
        counts, npmi = key_table(*np.vstack([part.frequent for part in counted]).T), options.scoring == "npmi"
        total = int(self._table.counts.sum()) if npmi else sum(part.distinct for part in counted)
        bar, seen = (options.min_count, options.bar, npmi, total), np.zeros(len(counts), np.int64)

        def best(span: tuple[int, int] | None) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
            """Find the best candidates in a span, or else in `apart`, whose places follow the text's."""
            text, (start, stop) = (ids, span) if span else (apart, (0, len(apart)))
            out = seen, np.empty((stop - start, 3), np.int64), np.empty(stop - start)
            count = _kernels.phrases.score_candidates(text, start, stop, self._words, counts, bar, out)
            return out[1][:count] + (0 if span else [0, len(ids), len(ids)]), out[2][:count].copy()

        apart, tasks = self._words_as_text(), [*self._spans, None]
        found, scores = map(np.concatenate, zip(*run_all(best, tasks, self._resources.threads), strict=True))
        distinct = np.unique(found[:, 0], return_index=True)[1]
        distinct = distinct[np.argsort(-scores[distinct])]
        firsts, lengths = found[distinct, 1], found[distinct, 2] + 1 - found[distinct, 1]
        starts = np.append(0, np.cumsum(lengths))
        places = np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])
        parts, is_apart = ids.take(places, mode="clip"), places >= len(ids)
        parts[is_apart] = apart[places[is_apart] - len(ids)]
        return _with_ties_by_words(Rules(self._table.words(parts.astype(np.intp)), starts, scores[distinct]))


def _with_ties_by_words(rules: Rules) -> Rules:
    parts, starts, scores = rules
    edges, bounds = np.flatnonzero(np.diff(scores, prepend=np.nan, append=np.nan)), starts.tolist()
    for first, stop in np.column_stack([edges[:-1], edges[1:]])[np.diff(edges) > 1].tolist():
        tied = sorted(parts[a:b] for a, b in pairwise(bounds[first : stop + 1]))
        parts[bounds[first] : bounds[stop]] = chain.from_iterable(tied)
        bounds[first : stop + 1] = accumulate(map(len, tied), initial=bounds[first])
    return Rules(parts, np.array(bounds, np.int64), scores)
