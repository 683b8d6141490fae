"""A model recommends the items that are most probable for a basket or a user."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax

import fastemb as fe
from fastemb._models import recommending


@pytest.mark.parametrize("scores_at_once", [130, 1 << 20])
def test_scores_are_summed_probabilities(vectors, monkeypatch, scores_at_once):
    monkeypatch.setattr(recommending, "_SCORES_AT_ONCE", scores_at_once)
    model, basket = pickle.loads(pickle.dumps(vectors)), ["cat1", "sea2", "law3"]
    scores = softmax(model[basket] @ model.context_matrix.T + 0.75 * np.log(model.counts), axis=1).sum(axis=0)
    ranked = [(model.words[i], pytest.approx(scores[i], abs=1e-5)) for i in np.argsort(-scores)]
    ranked = [hit for hit in ranked if hit[0] not in basket]
    baskets = [basket, [], ["nothing"], [*basket, "cat1", "nothing", None]]
    assert model.recommend(baskets, k=99) == [ranked, [], [], ranked]
    among = ["cat1", "art1", "cat2", "law0", "nothing"]
    assert model.recommend([basket], k=2, among=among) == [[hit for hit in ranked if hit[0] in among][:2]]
    assert model.recommend([basket], among=[]) == [[]] and model.recommend([]) == []


@pytest.mark.parametrize("train", [fe.train_weighted, fe.train_svd])
def test_a_model_of_users_and_items(lines, tmp_path, train):
    triples = [
        (f"user{i}", word, 1) for i, line in enumerate(lines) for word in line.split() if word[-1].isdigit()
    ]
    model = train(fe.Cooccurrence.from_triples(triples), dim=4, threads=1)
    user, item, _ = triples[0]
    found = model.recommend([[user], [item]], k=3)
    assert {word[:3] for best in found for word, _ in best} == {item[:3]} and item not in dict(found[1])
    model.save(tmp_path / "model.fe")
    assert fe.load(tmp_path / "model.fe").recommend([[user], [item]], k=3) == found
    assert [word for word, _ in model.subset([user]).recommend([[user]], k=3)[0]] == [*dict(found[0])]


def test_misuse(vectors):
    with pytest.raises(fe.FastembError, match="each basket must be a list"):
        vectors.recommend(["cat0", "cat1"])
    with pytest.raises(fe.FastembError, match="needs a context vector"):
        vectors.compact().recommend([["cat0"]])


def numbered_purchases(users, items):
    """Odd users buy the even items, and even users the odd ones, so user 1 is unlike item 1."""
    generator = np.random.default_rng(0)
    pairs = [(user, item) for user in range(1, users + 1) for item in range(1, items + 1)]
    return fe.Cooccurrence.from_triples(
        (user, item, 1) for user, item in pairs if (user + item) % 2 and generator.random() < 0.7
    )


@pytest.mark.parametrize("users", [30, 60], ids=["as many users as items", "more users"])
def test_a_name_that_both_sides_have(tmp_path, users):
    fe.train_weighted(numbered_purchases(users, 30), dim=4, updates=200_000).save(tmp_path / "model.fe")
    model = fe.load(tmp_path / "model.fe")
    with pytest.raises(fe.FastembError, match="'1' names both a user and an item; set side"):
        model.recommend([[1]])
    for side, parity in (("items", 1), ("users", 0)):
        (found,) = model.recommend([[1]], k=5, side=side)
        assert [int(item) % 2 for item, _ in found] == [parity] * 5
    if users > 30:
        assert model.recommend([[41]]) == model.recommend([[41]], side="users") != [[]]


def test_symmetric_counts_have_one_side(counts):
    triples = fe.Cooccurrence.from_triples(counts.matrix, words=counts.words)
    model = fe.train_weighted(triples, dim=4, updates=200_000)
    assert "cat0" not in dict(model.recommend([["cat0"]], k=99)[0])
    with pytest.raises(fe.FastembError, match="items alone"):
        model.recommend([["cat0"]], side="users")


def test_exclude_leaves_out_what_a_user_has():
    purchases = numbered_purchases(60, 30)
    model = fe.train_weighted(purchases, dim=4, updates=200_000)
    owned = {purchases.contexts[i] for i in purchases.matrix[[purchases.words.index("1")]].indices}
    (everything,) = model.recommend([[1]], k=30, side="users")
    found = model.recommend([[], [1]], k=30, side="users", exclude=purchases)
    assert found == [[], [hit for hit in everything if hit.word not in owned]]
    assert 0 < len(found[1]) < 30


def test_items_are_found_as_they_were_typed_in_the_file(vectors):
    expected = vectors.recommend([["cat1"]], among=["cat2", "law1"])
    assert vectors.recommend([["CAT1"]], among=["Cat2", "LAW1"]) == expected != [[]]
    for basket in ([1.0], np.array([1.5])):
        with pytest.raises(fe.FastembError, match="convert floats"):
            vectors.recommend([basket])


def test_the_svd_does_not_just_recommend_what_is_popular():
    """Everybody buys bread, and each of forty clubs has three items of its own."""
    triples = [(f"user{i}", f"club{i % 40} {j}", 1) for i in range(400) for j in range(3)]
    purchases = fe.Cooccurrence.from_triples(triples + [(f"user{i}", "bread", 1) for i in range(400)])
    model = fe.train_svd(purchases, dim=40)
    assert {*dict(model.recommend([["club7 0"]], k=2)[0])} == {"club7 1", "club7 2"}
    with pytest.raises(fe.FastembError, match="use train_weighted"):
        fe.train_glove(purchases, dim=4, epochs=1).recommend([["bread"]])
