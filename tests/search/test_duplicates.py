"""An index finds the pairs and the groups of texts that are nearly the same."""

import numpy as np
import pytest

import fastemb as fe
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
def test_groups_against_their_twin(threshold):
    matrix, index = near_copies()
    expected = naive.groups(naive.unit(matrix), threshold)
    assert len(expected) > 10
    assert index.groups(threshold, threads=3) == [(ids, None) for ids in expected]


def test_groups_do_not_chain():
    angles = np.radians([0, 15, 30, 45])
    vectors = fe.Vectors([*"abcd"], np.column_stack([np.cos(angles), np.sin(angles)]))
    index = fe.SentenceEncoder.fit(vectors, [], method="mean").index([*"abcd"])
    assert [group.ids for group in index.groups(0.95)] == [[0, 1], [2, 3]]


def test_wording_is_the_default_and_only_equal_texts_are_identical():
    texts = ["take 1.5 mg", "take 5.1 mg", "👍👍", "👍👍", "My PIN", "my pin!", *["lost my card"] * 3000]
    index = fe.build_index(texts, **SMALL)
    largest = ([*range(6, 3006)], True)
    assert index.groups() == index.groups(0.9) == [largest, ([2, 3], True), ([4, 5], False)]
    assert index.groups(by="meaning") == [largest, ([0, 1], False), ([4, 5], False)]
    with pytest.raises(fe.FastembError, match=r"more than 1,000,000 pairs reach 0\.78;"):
        index.duplicates()


@pytest.mark.parametrize("by", ["wording", "meaning"])
def test_removed_texts_are_no_duplicates(encoder, by):
    index = encoder.index(["sea1", "cat1", "cat1", "law1", "cat1"], ids=[*"abcde"], keep_texts=True)
    index.add(["sea1"], ids=["f"])
    index.remove(["b"])
    assert [group.ids for group in index.groups(0.999, by=by)] == [["a", "f"], ["c", "e"]]
    assert sorted(pair[:2] for pair in index.duplicates(0.999, by=by)) == [("a", "f"), ("c", "e")]
    index.remove([*"acdef"])
    assert index.groups(by=by) == index.duplicates(by=by) == []


def test_an_index_without_texts_asks_how_to_compare(encoder):
    index = encoder.index(["cat1", "cat1"])
    for options in ({}, {"by": "wording"}, {"by": "wording", "threshold": 0.9}):
        with pytest.raises(ValueError, match=r"keeps no texts.*keep_texts.*'meaning'"):
            index.groups(**options)
    with pytest.raises(ValueError, match="by must be one of wording, meaning"):
        index.duplicates(by="words")
    assert index.groups(by="meaning") == index.groups(0.9) == [([0, 1], None)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [("", "0.78 or more by wording"), ("--groups --by meaning", "0.95 or more by meaning")],
)
def test_the_command_says_when_it_finds_no_duplicates(encoder, run, flags, message):
    encoder.index(["cat1 cat2", "sea1 sea2"], keep_texts=True).save("index.fe")
    found = run(f"duplicates index.fe {flags}")
    assert found.out == ""
    assert f"No two texts score {message}" in found.err


@pytest.mark.parametrize("threshold", [0.3, 0.93, 1])
def test_duplicates_match_numpy(threshold):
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
