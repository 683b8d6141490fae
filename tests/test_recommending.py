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
