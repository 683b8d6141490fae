"""Counting and scoring the candidates for phrases, within a budget of memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.option_records import Options, option
from fastemb._base.options import choice, positive, real, whole
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import ordered_map, run_all, spans
from fastemb._base.words import word_list
from fastemb._corpus.joining import Rules, connector_roles
from fastemb._corpus.reading import Reading
from fastemb._tokens.key_table import key_table

MAX_PASSES = 10
_DEFAULT_THRESHOLDS = {"count": 10.0, "npmi": 0.5}
_IDS_PER_CALL = 1 << 18
_MOST_KEYS_SORTED_AT_ONCE = 1 << 25  # a sort cannot be interrupted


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


class Pass:
    def __init__(self, reading: Reading, options: PhraseOptions, resources: Resources) -> None:
        self._ids = reading.ids
        self._table = reading.table
        self._options = options
        self._resources = resources
        self._roles = connector_roles(self._table, options.connectors)
        self._spellings = np.empty((self._table.size, 2), np.int64)
        self._word_keys = np.empty(self._table.size, np.int64)
        _kernels.phrases.hash_spellings(*self._table.packed, self._spellings, self._word_keys)
        self._word_counts = np.where(self._roles, 0, self._table.counts)
        self._spans = spans(len(self._ids), _IDS_PER_CALL)

    def _keys(self, span: tuple[int, int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        keys, bins = np.empty(span[1] - span[0], np.int64), np.zeros(_kernels.phrases.BINS, np.int64)
        count = _kernels.phrases.list_keys(self._ids, *span, self._roles, self._spellings, keys, bins)
        return keys[:count], bins

    def _ranges(self) -> list[tuple[int, int, int]]:
        """Ranges of keys, ends included, and how many candidates each has: as many as the budget holds."""
        with ordered_map(self._keys, self._spans, self._resources.threads) as results:
            ends = np.cumsum(sum(bins for _, bins in results))
        most = max(_IDS_PER_CALL, min(_MOST_KEYS_SORTED_AT_ONCE, self._resources.budget.size // 16))
        cuts = np.unique([0, *np.searchsorted(ends, np.arange(most, ends[-1], most), "right"), len(ends)])
        before = [0, *ends.tolist()]
        return [
            ((a << 56) - 2**63, (b << 56) - 2**63 - 1, before[b] - before[a])
            for a, b in pairwise(cuts.tolist())
        ]

    def _count_range(self, low: int, high: int, size: int) -> _Counted:
        """A word that is spelled as a candidate is counted with it."""

        def in_range(span: tuple[int, int]) -> NDArray[np.int64]:
            keys = self._keys(span)[0]
            return keys[(keys >= low) & (keys <= high)]

        keys, filled = self._resources.budget.allocate(size, np.int64, "the candidates for phrases"), 0
        with ordered_map(in_range, self._spans, self._resources.threads) as parts:
            for part in parts:
                keys[filled : filled + len(part)], filled = part, filled + len(part)
        keys.sort()
        least = self._options.min_count
        distinct, found = _kernels.phrases.count_runs(keys, least, np.empty((0, 2), np.int64))
        _kernels.phrases.count_runs(keys, least, frequent := np.empty((found, 2), np.int64))
        words = np.flatnonzero((self._word_keys >= low) & (self._word_keys <= high) & (self._word_counts > 0))
        words = words[np.argsort(self._word_keys[words])]
        own = self._word_keys[words]
        as_candidates = np.searchsorted(keys, own, "right") - np.searchsorted(keys, own)
        self._word_counts[words] += as_candidates
        of_words = np.column_stack([own, self._word_counts[words]])[self._word_counts[words] >= least]
        return _Counted(distinct + int(np.count_nonzero(as_candidates == 0)), np.vstack([frequent, of_words]))

    def _words_as_text(self) -> NDArray[np.int32]:
        """The words that are already spelled as phrases, taken apart, with each on a line."""
        text, bounds = self._table.packed
        holders = np.unique(np.searchsorted(bounds, np.flatnonzero(text == ord("_")), "right") - 1)
        holders = holders[self._word_counts[holders] >= self._options.min_count]
        ids = self._table.ids(
            [part for word in self._table.words(holders) for part in (*word.split("_"), "")]
        )
        return np.where((ids < 0) | (self._table.counts[np.maximum(ids, 0)] > 0), ids, -1).astype(np.int32)

    def rules(self) -> Rules:
        options, ranges, counted = self._options, self._ranges(), []
        with Stage(self._resources.progress, "phrases", "pairs", sum(size for *_, size in ranges)) as stage:
            for low, high, size in ranges:
                counted.append(self._count_range(low, high, size))
                stage.advance(size)
        counts, npmi = key_table(*np.vstack([part.frequent for part in counted]).T), options.scoring == "npmi"
        total = int(self._table.counts.sum()) if npmi else sum(part.distinct for part in counted)
        words = (self._roles, self._spellings, self._word_counts)
        bar = (options.min_count, options.bar, npmi, total)

        def best(task: tuple[NDArray[np.int32], tuple[int, int]]) -> dict[tuple[int, ...], float]:
            ids, (start, stop) = task
            found, scores = np.empty((stop - start, 3), np.int64), np.empty(stop - start)
            count = _kernels.phrases.score_candidates(ids, start, stop, words, counts, bar, (found, scores))
            keys, firsts = np.unique(found[:count, 0], return_index=True)
            fresh = firsts[[key not in seen for key in keys.tolist()]] if count else firsts
            seen.update(keys.tolist())
            return {
                tuple(ids[a : b + 1].tolist()): s
                for (_, a, b), s in zip(found[fresh].tolist(), scores[fresh].tolist(), strict=True)
            }

        seen: set[int] = set()  # only saves work, so threads need no lock
        apart = self._words_as_text()
        tasks = [*((self._ids, span) for span in self._spans), (apart, (0, len(apart)))]
        parts_found = run_all(best, tasks, self._resources.threads)
        phrases = {ids: score for part in parts_found for ids, score in part.items()}
        met = np.unique(np.array([word for ids in phrases for word in ids], np.intp))
        words_of = dict(zip(met.tolist(), self._table.words(met), strict=True))
        ranked = sorted(phrases, key=lambda ids: (-phrases[ids], [words_of[word] for word in ids]))
        parts = [words_of[word] for ids in ranked for word in ids]
        return Rules(
            parts, np.cumsum([0, *map(len, ranked)]), np.array([phrases[ids] for ids in ranked], float)
        )
