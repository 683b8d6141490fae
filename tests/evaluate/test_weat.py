"""`weat` agrees with an independent calculation, and says which words it left out."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import fastemb as fe

WORDS = [f"w{i}" for i in range(30)]
MODEL = fe.Vectors([*WORDS, "zero"], np.vstack([np.random.default_rng(0).normal(size=(30, 8)), np.zeros(8)]))
X, Y, A, B = WORDS[:6], WORDS[6:14], WORDS[14:19], WORDS[19:23]


def test_the_effect_and_the_exact_p_value_match_scipy():
    def associations(words):
        to_a, to_b = (1 - cdist(MODEL[words], MODEL[pole], "cosine") for pole in (A, B))
        return to_a.mean(axis=1) - to_b.mean(axis=1)

    samples = [associations(X), associations(Y)]
    test = stats.permutation_test(samples, lambda x, y: x.sum() - y.sum(), alternative="greater")
    effect_size = (samples[0].mean() - samples[1].mean()) / np.concatenate(samples).std(ddof=1)
    found = fe.weat(MODEL, X, Y, A, B)
    assert (found.effect_size, found.p_value) == pytest.approx((effect_size, test.pvalue), rel=1e-5)
    assert fe.weat(MODEL, Y, X, A, B).effect_size == pytest.approx(-effect_size, rel=1e-5)


def test_a_sampled_p_value_is_seeded_and_near_the_exact_one():
    sampled = [fe.weat(MODEL, X, Y, A, B, permutations=2000, seed=seed).p_value for seed in (0, 0, 1)]
    assert sampled[0] == sampled[1] != sampled[2]
    assert sampled == pytest.approx([fe.weat(MODEL, X, Y, A, B).p_value] * 3, abs=0.04)


def test_a_sampled_p_value_is_never_zero(vectors):
    cats, seas = ([f"{topic}{i}" for i in range(12)] for topic in ("cat", "sea"))
    found = fe.weat(vectors, cats[2:], seas[2:], cats[:2], seas[:2], permutations=99)
    assert found.p_value == 0.01 and found.effect_size > 1.8


def test_words_without_a_vector_are_left_out_and_named():
    found = fe.weat(MODEL, [*X, "absent"], Y, ["zero", *A], B)
    assert found.missing == ["absent", "zero"]
    assert found.effect_size == fe.weat(MODEL, X, Y, A, B).effect_size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((MODEL, ["absent"], Y, A, B), "x needs a word that has a vector"),
        ((MODEL, X, Y, A, "w29"), "b must be a list of words"),
        ((MODEL, X, [*Y, "w0"], A, B), "'w0' stands twice in x and y"),
        ((MODEL, X, Y, A, A), "stands twice in a and b"),
        ((fe.Vectors(list("xyab"), np.eye(4)), ["x"], ["y"], ["a"], ["b"]), "the same association"),
        (("model.fe", X, Y, A, B), "needs word vectors"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.weat(*arguments)
