"""An index finds the pairs and the groups of texts that say nearly the same."""

import numpy as np
import pytest

import fastemb as fe
from fastemb._search import duplicates, groups
from tests import naive

SMALL = {"dim": 32, "epochs": 2}


def near_copies():
    """Return rows of which many are equal or close, and an index of them with two blank texts."""
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(100, 120))[generator.integers(100, size=300)]
    matrix += generator.normal(size=matrix.shape) * generator.choice([0, 0.2, 0.3], (300, 1))
    words = [f"w{i}" for i in range(300)]
    index = fe.SentenceEncoder.fit(fe.Vectors(words, matrix), [], method="mean").index([*words, "", ""])
    return matrix, index


@pytest.mark.parametrize("threshold", [0.3, 0.93, 0.9999])
def test_groups_against_their_twin(monkeypatch, threshold):
    monkeypatch.setattr(groups, "ROWS_PER_BLOCK", 32)
    matrix, index = near_copies()
    expected = naive.groups(naive.unit(matrix), threshold)
    assert len(expected) > 10
    assert index.groups(threshold, threads=3) == [(ids, None) for ids in expected]


def test_groups_do_not_chain():
    angles = np.radians([0, 15, 30, 45])
    vectors = fe.Vectors([*"abcd"], np.column_stack([np.cos(angles), np.sin(angles)]))
    index = fe.SentenceEncoder.fit(vectors, [], method="mean").index([*"abcd"])
    assert [group.ids for group in index.groups(0.95)] == [[0, 1], [2, 3]]


def test_only_equal_texts_are_identical(monkeypatch):
    compared = []
    within = groups._leaders_within
    monkeypatch.setattr(
        groups,
        "_leaders_within",
        lambda block, threshold: compared.append(len(block)) or within(block, threshold),
    )
    index = fe.build_index(["take 1.5 mg", "take 5.1 mg", *["lost my card"] * 3000], **SMALL)
    assert index.groups() == [([*range(2, 3002)], True), ([0, 1], False)]
    assert sum(compared) <= 3


@pytest.mark.parametrize("flag", ["", "--groups"])
def test_the_command_says_when_it_finds_no_duplicates(encoder, run, flag):
    encoder.index(["cat1 cat2", "sea1 sea2"]).save("index.fe")
    found = run(f"duplicates index.fe {flag}")
    assert found.out == ""
    assert "No two texts have a cosine of 0.95" in found.err


@pytest.mark.parametrize("threshold", [0.3, 0.93, 1])
def test_duplicates_match_numpy(monkeypatch, threshold):
    monkeypatch.setattr(duplicates, "ROWS_PER_BLOCK", 64)
    matrix, index = near_copies()
    cosines, found = (
        np.triu(naive.unit(matrix) @ naive.unit(matrix).T, 1),
        index.duplicates(threshold, threads=3),
    )
    expected = {(a, b): cosines[a, b] for a, b in np.argwhere(cosines >= threshold - 1e-9).tolist()}
    assert len(found) > 20 and {pair[:2]: pair.score for pair in found} == pytest.approx(expected, abs=1e-5)
    assert found == sorted(found, key=lambda pair: -pair.score)
    with pytest.raises(fe.FastembError, match="more than 20 pairs"):
        index.duplicates(threshold, max_pairs=20)


def test_many_threads_do_not_pile_up_too_many_pairs(encoder, monkeypatch):
    def nonzero(mask):
        built.append(np.count_nonzero(mask))
        return real_nonzero(mask)

    index = encoder.index(["cat1"] * 3000)
    built = []
    real_nonzero = np.nonzero
    monkeypatch.setattr(duplicates, "ROWS_PER_BLOCK", 100)
    monkeypatch.setattr(np, "nonzero", nonzero)
    with pytest.raises(fe.FastembError, match="more than 30,000 pairs"):
        index.duplicates(max_pairs=30_000, threads=64)
    assert 0 < sum(built) <= 30_000
