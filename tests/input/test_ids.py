"""Sequences of integers serve as a source, and their models take integers in queries."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastemb as fe
from fastemb._cli.main import main
from fastemb._input import token_lists
from tests import naive
from tests.samples import text_of

IDS = st.integers(-(2**63), 2**63 - 1) | st.sampled_from([0, 9, 10, -1, 10**18, -(2**63), 2**63 - 1])


@pytest.fixture(scope="module")
def walks():
    """Within four groups of ten nodes."""
    generator = np.random.default_rng(0)
    return generator.integers(4, size=(1000, 1)) * 10 + generator.integers(10, size=(1000, 12))


@pytest.fixture(scope="module")
def nodes(walks):
    return fe.train_sgns(walks, dim=16, subsample=0, threads=1)


@given(st.lists(st.lists(IDS, max_size=9), max_size=6), st.sampled_from([2, 1 << 17]))
def test_an_ids_word_is_its_decimal_string(lines, chunk):
    lines = [*lines, [7]]
    arrays = [np.array(line) for line in lines]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(token_lists, "_IDS_PER_CHUNK", chunk)
        for source in (lines, arrays, (iter(line) for line in lines), pd.Series(lines), pd.Series(arrays)):
            assert text_of(fe.Corpus.build(source, min_count=1)) == [
                list(map(str, line)) for line in lines if line
            ]


@pytest.mark.parametrize("dtype", ["int8", "uint16", ">i4", "int64", "uint64", object])
@pytest.mark.parametrize("chunk", [5, 100])
def test_arrays(walks, tmp_path, monkeypatch, dtype, chunk):
    monkeypatch.setattr(token_lists, "_IDS_PER_CHUNK", chunk)
    array = np.asfortranarray(walks[:50].astype(dtype))
    if dtype is not object:
        np.save(tmp_path / "walks.npy", array)
        array = np.load(tmp_path / "walks.npy", mmap_mode="r")
    assert text_of(fe.Corpus.build(array, min_count=1)) == walks[:50].astype(str).tolist()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.ones((2, 2)), "float64"),
        (np.ones((2, 2), bool), "bool"),
        (np.ma.masked_equal([[1, 2]], 1), "masked"),
        ([[1, 2], np.ones(2)], "token list 1 holds float64"),
        ([[1, 2.0]], "floats"),
        ([[1.0]], "floats"),
        ([[1], [2, True]], "booleans"),
        ([[True]], "booleans"),
        ([[1, "a"]], "all integers"),
        ([["a"], [1]], "all strings"),
        ([[2**63]], "beyond int64"),
        (np.full((1, 2), 2**63, np.uint64), "beyond int64"),
        (np.arange(9), "token lists"),
    ],
)
def test_anything_else_is_refused(source, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.Corpus.build(source)


def test_ids_in_queries(nodes, walks):
    assert (
        17 in nodes
        and 99 not in nodes
        and True not in nodes
        and nodes.index(np.int8(17)) == nodes.index("17")
    )
    for several in ([17, 4], np.array([17, 4]), ("17", 4)):
        assert np.array_equal(nodes[several], [nodes[17], nodes["4"]])
    assert nodes[[]].shape == (0, 16) and nodes.subset([17, 4]).words == ["17", "4"]
    assert {int(word) // 10 for word, _ in nodes.most_similar(17, k=9)} == {1}
    assert nodes.most_similar([17, 4]) == nodes.most_similar(["17", "4"])
    assert nodes.predict(np.array(17)) == nodes.predict(17) and np.array_equal(nodes[np.array(17)], nodes[17])
    assert nodes.similarity(17, 4) == nodes.similarity("17", "4")
    assert nodes.analogy(1, 2, 11, objective="3cosmul") == nodes.analogy("1", "2", "11", objective="3cosmul")
    assert nodes.doesnt_match([11, 12, 25, 13]) == "25"
    encoder = fe.SentenceEncoder.fit(nodes, walks, method="mean")
    np.testing.assert_allclose(
        encoder.encode([[], [17, 4]]), [np.zeros(16), nodes[[17, 4]].mean(axis=0)], atol=1e-6
    )
    for unknown in (99, [17, 99], 1.5, [1.5]):
        with pytest.raises(KeyError):
            nodes[unknown]


def test_weights_and_max_vocab(vectors):
    units = naive.unit(vectors[["cat1", "law1", "sea1"]])
    expected = vectors.most_similar(np.array([2, 1, -0.5]) @ units, k=20, discount=0)
    expected = [word for word, _ in expected if word not in ("cat1", "law1")][:10]
    for positive in (
        [("cat1", 2), "law1"],
        {"cat1": 2, "law1": 1},
        [(vectors["cat1"], 2.0), "law1", ("cat1", 0)],
    ):
        assert [
            word for word, _ in vectors.most_similar(positive=positive, negative=[("sea1", 0.5)], discount=0)
        ] == expected
    assert vectors.most_similar(("cat1", 2)) == vectors.most_similar("cat1")
    first = vectors.subset(vectors.words[:20])
    assert vectors.most_similar(units[0], max_vocab=20) == first.most_similar(units[0])
    assert np.array_equal(vectors.search(units, k=30, max_vocab=20).ids, first.search(units, k=30).ids)
    assert (
        vectors.analogy("cat1", "cat2", "law1", objective="3cosmul", max_vocab=3)[0].word in vectors.words[:3]
    )


def test_doesnt_match_agrees_with_gensim(vectors):
    pytest.importorskip("gensim")
    keyed, generator = fe.integrations.gensim.to_gensim(vectors), np.random.default_rng(0)
    for words in (generator.choice(vectors.words, 4, replace=False).tolist() for _ in range(20)):
        assert vectors.doesnt_match(words) == keyed.doesnt_match(words)
    with pytest.raises(fe.FastembError, match="three words or more"):
        vectors.doesnt_match(["cat1", "cat2"])


def test_predict(vectors):
    noise = vectors.counts**0.75 / (vectors.counts**0.75).sum()
    scores = vectors.context_matrix @ vectors[["cat1", "cat2"]].mean(axis=0) + np.log(noise)
    expected = [
        (vectors.words[row], scores[row])
        for row in np.argsort(-scores)
        if vectors.words[row] not in ("cat1", "cat2")
    ]
    found = vectors.predict(["cat1", "cat2"], k=8)
    assert [word for word, _ in found] == [word for word, _ in expected[:8]]
    assert [score for _, score in found] == pytest.approx([score for _, score in expected[:8]], abs=1e-5)
    assert found[0].word == "the" and found[-1].word.startswith("cat")
    assert vectors.predict("cat1") == vectors.predict(["cat1"])
    with pytest.raises(fe.FastembError, match="needs a context vector"):
        vectors.compact().predict("cat1")


def test_similar_with_minus(vectors, tmp_path, capsys):
    vectors.save(model := tmp_path / "model.fe")
    assert (
        main(["similar", str(model), "cat1", "Law1", "--minus", "cat2", "--json", "--max-vocab", "40"]) == 0
    )
    expected = vectors.most_similar(["cat1", "law1"], negative="cat2", max_vocab=40)
    assert json.loads(capsys.readouterr().out) == {
        "cat1 + Law1 - cat2": [found._asdict() for found in expected]
    }


@pytest.mark.parametrize("container", [list, iter, np.array, lambda rows: [[], *rows]])
def test_every_id_is_kept(container):
    rows = [[0, i, i + 1] for i in range(1, 40, 2)]
    assert len(fe.Corpus.build(container(rows)).words) == 41
    assert len(fe.train_sgns(container(rows), dim=2, epochs=1)) == 41
    assert len(fe.count(container(rows)).words) == 41
    assert fe.Corpus.build(container(rows), min_count=5).words == ["0"]
