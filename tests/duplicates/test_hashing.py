"""Hashing finds nearly all that a full comparison finds, and nothing else."""

from itertools import combinations

import numpy as np
import pytest

import fastemb as fe
from fastemb._duplicates import grouping, planning, sifting
from fastemb._duplicates.grouping import find_leaders
from fastemb._duplicates.meaning import by_meaning
from fastemb._duplicates.measure import Measure
from fastemb._duplicates.pairs import close_pairs
from tests import naive
from tests.duplicates import twins
from tests.duplicates.twins import FOOTER, edited, measure_of, prose, resources


@pytest.fixture
def hashing(monkeypatch):
    monkeypatch.setattr(planning, "MOST_ROWS_IN_FULL", 1)


def families():
    """Return texts in families of near copies, with equal, blank and templated ones among them."""
    originals = prose(25)
    texts = [copy for seed in range(12) for copy in edited(originals, words=1 + seed % 2, seed=seed)]
    texts += [
        *texts[::9],
        "",
        "",
        *(f"order {number} {text}" for number in range(60) for text in originals[:1]),
    ]
    return np.random.default_rng(0).permutation(texts).tolist()


def of_vectors(vectors, threshold):
    unit = naive.unit(vectors).astype(np.float32)
    return by_meaning(unit, np.ones(len(unit), bool), threshold, resources())


def all_pairs(measure):
    rows = np.flatnonzero(measure.firsts >= 0)
    pairs = np.array([*combinations(rows, 2)], np.int32)
    return pairs[measure.scores_of(measure.firsts[pairs]) >= np.float32(measure.floor)].tolist()


@pytest.mark.parametrize("threshold", [0.05, 0.5, 0.8, 1.0])
def test_a_small_collection_is_compared_in_full(threshold):
    measure = measure_of(families(), threshold)
    expected = all_pairs(measure)
    assert len(expected) > 30
    assert sorted(close_pairs(measure, 10**6, resources()).pairs.tolist()) == expected


@pytest.mark.usefixtures("hashing")
@pytest.mark.parametrize("most_neighbours", [0, 2, 1000])
@pytest.mark.parametrize("first_row", [0, 150])
@pytest.mark.parametrize("by", ["wording", "meaning"])
def test_leaders_against_their_twin(monkeypatch, most_neighbours, first_row, by):
    monkeypatch.setattr(grouping, "MOST_NEIGHBOURS", most_neighbours)
    monkeypatch.setattr(sifting, "_MOST_ENTRIES_AT_ONCE", 50)
    monkeypatch.setattr(Measure, "pairs_at_once", 7)
    if by == "wording":
        measure = measure_of([*dict.fromkeys(families())])
    else:
        measure = of_vectors(np.random.default_rng(0).normal(size=(900, 4)), 0.97)
    assert len(planning.sieve_for(measure, np.flatnonzero(measure.firsts >= 0)).bands) > 1
    pairs = close_pairs(measure, 10**6, resources()).pairs.tolist()
    assert len(pairs) == len({*map(tuple, pairs)}) > 100
    assert {*map(tuple, pairs)} <= {*map(tuple, all_pairs(measure))}
    found = find_leaders(measure, resources(3), first_row)
    assert found.leaders.tolist() == twins.leaders(pairs, len(measure.firsts), first_row)
    members = np.flatnonzero(found.leaders != np.arange(len(found.leaders)))
    with_their_leaders = np.column_stack([found.leaders[members], members]).astype(np.int32)
    assert found.scores[members].tolist() == measure.scores_of(with_their_leaders).tolist()


@pytest.mark.parametrize("threshold", [0.7, 0.95])
def test_under_a_hundredth_of_the_vectors_at_the_threshold_are_missed(threshold):
    first, aside = naive.unit(np.random.default_rng(0).normal(size=(24_000, 64))).reshape(2, -1, 64)
    aside = naive.unit(aside - first * (aside * first).sum(axis=1, keepdims=True))
    second = threshold * first + np.sqrt(1 - threshold**2) * aside
    pairs = close_pairs(of_vectors(np.vstack([first, second]), threshold), 10**6, resources()).pairs
    assert 0.99 <= np.count_nonzero(np.diff(pairs) == 12_000) / 12_000 < 1


@pytest.mark.parametrize("threshold", [0.6, 0.8])
def test_under_a_hundredth_of_the_texts_near_the_threshold_are_missed(threshold):
    """A text and a part of it have the least alike codes for their score."""
    wholes = prose(10_000, words=30)
    parts = [text[: round(len(text) * (threshold**2 + 0.07))] for text in wholes]
    measure = measure_of(wholes + parts, threshold)
    planted = np.column_stack([np.arange(10_000), 10_000 + np.arange(10_000)]).astype(np.int32)
    scores = measure.scores_of(planted)
    near = np.flatnonzero((scores >= threshold) & (scores < threshold + 0.02))
    pairs = close_pairs(measure, 10**6, resources()).pairs
    assert len(near) > 1000
    assert np.isin(near, pairs[np.diff(pairs)[:, 0] == 10_000, 0]).mean() >= 0.99


def test_the_result_depends_on_neither_threads_nor_memory(tmp_path):
    originals = prose(4000)
    texts = originals + edited(originals, words=2) + families()
    expected = fe.deduplicate(texts, threads=1).dropped
    assert 1000 < len(expected) < 4000
    assert fe.deduplicate(texts, threads=7).dropped == expected
    assert fe.deduplicate(texts, threads=2, memory="1MB", temp_dir=tmp_path).dropped == expected


@pytest.fixture
def scored(monkeypatch):
    """This lists the numbers of the candidates that are scored outside the crowds."""
    counts = []
    scores_of = Measure.scores_of
    monkeypatch.setattr(
        Measure, "scores_of", lambda self, pairs: counts.append(len(pairs)) or scores_of(self, pairs)
    )
    return counts


@pytest.mark.parametrize("template", ["the same", "order {}" + FOOTER, "order {} was shipped"])
def test_equal_and_templated_texts_have_few_candidates(scored, template):
    fe.deduplicate([template.format(number) for number in range(10**5, 10**5 + 20_000)])
    assert sum(scored) < 10 * 20_000


def test_a_crowd_of_vectors_has_few_candidates(scored):
    vectors = 1 + 0.01 * np.random.default_rng(0).normal(size=(20_000, 32))
    assert not find_leaders(of_vectors(vectors, 0.95), resources()).leaders.any()
    assert sum(scored) < 20_000


def test_too_many_pairs_are_refused_early(scored):
    with pytest.raises(fe.FastembError, match=r"more than 30,000 pairs reach 0\.95"):
        close_pairs(of_vectors(np.ones((20_000, 8)), 0.95), 30_000, resources())
    assert sum(scored) < 10**6
