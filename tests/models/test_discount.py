"""`most_similar` discounts rare neighbours in our models of running text, and nowhere else."""

import json
import pickle

import numpy as np
import pytest

import fastemb as fe
from tests import naive


def discounts(model):
    word = model.words[0]
    return model.most_similar(word) != model.most_similar(word, discount=0)


@pytest.mark.parametrize("discount", [None, 0.5, 3])
@pytest.mark.parametrize("query", [["cat0"], ["cat0", "sea9"]])
def test_scores_match_numpy(vectors, query, discount, monkeypatch):
    monkeypatch.setattr("fastemb._models.rows.Rows.rows_per_block", lambda *_: 7)
    units = naive.unit(vectors.matrix)
    rows = [vectors.index(word) for word in query]
    doubt = (discount or 1) * vectors.counts[rows].min() ** 0.25
    scores = units @ naive.unit(units[rows].sum(axis=0)) * vectors.counts / (vectors.counts + doubt)
    best = [row for row in np.argsort(-scores[:50]) if row not in rows][:10]
    found = vectors.most_similar(query, discount=discount, max_vocab=50)
    assert [word for word, _ in found] == [vectors.words[row] for row in best]
    assert [score for _, score in found] == pytest.approx(scores[best], rel=1e-5)


def test_a_rare_accident_falls_behind_a_common_word():
    model = fe.Vectors(["man", "woman", "mortician"], [[1, 0], [0.8, 0.6], [0.9, 0.4]], [10_000, 5000, 5])
    assert model.most_similar("man")[0].word == "mortician"
    assert [word for word, _ in model.most_similar("man", discount=1)] == ["woman", "mortician"]
    assert model.most_similar([1.0, 0.0], discount=1)[1].word == "woman"


def test_our_models_of_text_discount_however_they_are_derived(vectors, corpus, tmp_path):
    vectors.save(tmp_path / "model.fe", overwrite=True)
    factorised = fe.train_svd(corpus, dim=4)
    models = [
        fe.load(tmp_path / "model.fe"),
        pickle.loads(pickle.dumps(vectors)),
        vectors.compact(dtype="int8"),
        vectors.with_subwords(),
        factorised,
        fe.train_sppmi(corpus),
        fe.combine([vectors, factorised]),
    ]
    assert all(map(discounts, models))


def test_other_models_keep_plain_cosines(vectors, subword_vectors, tmp_path):
    fe.export(subword_vectors, tmp_path / "model.bin", format="fasttext-bin")
    pairs = [(f"n{i}", f"n{i * j % 11}") for i in range(11) for j in (2, 3) if i]
    foreign = fe.Vectors(vectors.words, vectors.matrix, vectors.counts)
    models = [
        foreign,
        fe.combine([vectors, foreign]),
        fe.load(tmp_path / "model.bin"),
        fe.train_graph(pairs, directed=False, dim=4),
        fe.train_sgns([[1, 2, 3], [2, 3, 4]] * 9, dim=4),
        fe.train_svd(fe.Cooccurrence.from_triples([(*pair, 2) for pair in pairs]), dim=2),
    ]
    assert not any(map(discounts, models))


def test_analogies_keep_plain_cosines(vectors):
    plain = vectors.most_similar(positive=["cat1", "sea0"], negative="cat0", k=3, discount=0)
    assert vectors.analogy("cat0", "cat1", "sea0", k=3) == plain


def test_a_discount_needs_counts_and_cannot_be_negative(vectors):
    with pytest.raises(fe.FastembError, match="discount needs the words' counts"):
        fe.Vectors(["a", "b"], np.eye(2)).most_similar("a", discount=1)
    with pytest.raises(fe.FastembError, match="discount must be"):
        vectors.most_similar("cat0", discount=-1)


@pytest.mark.parametrize(("flag", "discount"), [("", None), ("--discount 0", 0)])
def test_the_command_and_the_map_list_the_same_words(run, vectors, flag, discount):
    expected = vectors.most_similar("cat0", discount=discount)
    found = json.loads(run(f"similar model.fe cat0 --json {flag}").out)
    assert found["cat0"] == [neighbor._asdict() for neighbor in expected]
    labels = fe.plot(vectors, "cat0", discount=discount).axes[0].texts
    assert [label.get_text() for label in labels[1:]] == [word for word, _ in expected]
