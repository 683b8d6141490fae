"""SGNS factorises shifted PMI, as Levy and Goldberg showed, and `objective` measures how nearly."""

import numpy as np
import pytest
from scipy import sparse

import fastemb as fe
from tests import naive
from tests.samples import knows_the_topics


@pytest.fixture(scope="module")
def chain():
    """A Markov chain over 20 words in which every pair is common."""
    generator = np.random.default_rng(0)
    affinity = generator.normal(size=(20, 20))
    cumulative = np.cumsum(np.exp(0.6 * (affinity + affinity.T)) * np.linspace(2, 1, 20), axis=1)
    states = [generator.integers(20, size=2000)]
    for _ in range(60):
        rows = cumulative[states[-1]]
        states.append((rows < generator.random((2000, 1)) * rows[:, -1:]).sum(axis=1))
    return fe.Corpus.build([[f"w{i}" for i in line] for line in np.array(states).T.tolist()])


def logits(vectors):
    return vectors.matrix.astype(float) @ vectors.context_matrix.T


def assert_converged(vectors, target):
    assert np.corrcoef(logits(vectors).ravel(), target.ravel())[0, 1] >= 0.98
    assert np.abs(logits(vectors) - target).mean() <= 0.1


@pytest.mark.parametrize("k", [1, 5])
@pytest.mark.parametrize("method", ["shared", "classic", "weighted"])
def test_sgns_factorises_shifted_pmi(chain, k, method):
    counts, options = fe.count(chain, window=2), {"dim": 24, "negatives": k, "noise_exponent": 1}
    if method == "weighted":
        vectors = fe.train_weighted(counts, **options)
    else:
        vectors = fe.train_sgns(chain, window=2, subsample=0, epochs=10, update=method, **options)
    assert_converged(vectors, naive.association(counts.matrix.toarray(), "pmi", smoothing=1) - np.log(k))
    assert 0 <= fe.objective(vectors, counts, negatives=k, noise_exponent=1).deviation < 0.2


@pytest.mark.parametrize("k", [1, 5])
@pytest.mark.parametrize("objective", ["sgns", "nce"])
def test_rectangular_counts_reach_their_own_optimum(k, objective):
    n = np.exp(np.random.default_rng(0).normal(size=(12, 17)) * 0.7) * np.linspace(1, 3, 17)
    counts = fe.Cooccurrence.from_triples(sparse.csr_array(n))
    vectors = fe.train_weighted(counts, dim=20, negatives=k, objective=objective)
    assert_converged(vectors, naive.association(n, "nce" if objective == "nce" else "pmi") - np.log(k))


def test_a_start_from_the_svd_is_ahead_after_few_updates(counts):
    losses = {
        init: fe.train_weighted(counts, dim=8, init=init, updates=1000, epochs=1) for init in (None, "svd")
    }
    assert knows_the_topics(losses["svd"]) and not knows_the_topics(losses[None])


def test_value_and_optimum_match_the_formula(vectors, counts):
    n = counts.matrix.toarray()
    found = fe.objective(vectors, counts)
    best = np.where(n > 0, naive.association(n, "pmi") - np.log(5), -700)
    assert found.value == pytest.approx(naive.sgns_loss(logits(vectors), n, 5, 0.75))
    assert found.optimum == pytest.approx(naive.sgns_loss(best, n, 5, 0.75))
    assert found.deviation == pytest.approx(100 * (found.value - found.optimum) / found.optimum)
    assert (found.standard_error, found.coverage) == (0, 1)
    assert fe.objective(vectors.subset(vectors.words[::-1]), counts).value == pytest.approx(found.value)
    assert fe.objective(vectors.subset(vectors.words[:9]), counts).coverage == pytest.approx(
        n[:9, :9].sum() / n.sum()
    )


def test_the_estimate_has_an_honest_standard_error(vectors, counts):
    for model in (vectors, fe.train_sppmi(counts, shift=2)):
        k = model.options.get("negatives", 2)
        exact = fe.objective(model, counts, negatives=k).value
        estimates = [fe.objective(model, counts, negatives=k, samples=2000, seed=seed) for seed in range(40)]
        errors = np.array([(found.value - exact) / found.standard_error for found in estimates])
        assert abs(errors.mean()) < 0.6 and 0.6 < errors.std() < 1.5
        assert fe.objective(model, counts, negatives=k, samples=2000) == estimates[0]


def test_a_mismatch_warns(vectors, corpus):
    with pytest.warns(
        fe.FastembWarning, match=r"window 5, not 2; subsample 0.0, not 0.01; noise_exponent 0.75, not 1"
    ):
        fe.objective(vectors, fe.count(corpus, window=2, subsample=0.01), noise_exponent=1)
    with pytest.raises(fe.FastembError, match="context vectors"):
        fe.objective(vectors.with_context(), fe.count(corpus))
