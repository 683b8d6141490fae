"""Training on from a model inherits its options, and is refused where it would spoil the model."""

import pytest

import fastemb as fe


@pytest.mark.parametrize(
    ("train", "options"),
    [
        (fe.train_sgns, {"window": 2, "negatives": 9, "subsample": 0, "noise_exponent": 0.5, "min_count": 2}),
        (fe.train_cbow, {"window": 7, "weighting": "uniform", "subsample": 0.001}),
        (fe.train_weighted, {"window": 2, "negatives": 3, "objective": "nce"}),
        (fe.train_glove, {"window": 3, "x_max": 50}),
    ],
)
def test_training_on_inherits_the_options_at_a_gentle_rate(lines, train, options):
    first = train(lines, dim=4, epochs=1, **options)
    inherited = train(lines[:99], init=first, epochs=1).options
    assert {name: inherited[name] for name in options} == options
    assert inherited["learning_rate"] == 0.02
    own = train(lines[:99], init=first, epochs=1, window=4, learning_rate=0.03).options
    assert (own["window"], own["learning_rate"]) == (4, 0.03)


def test_a_subsampling_that_followed_the_first_text_is_not_inherited(lines):
    short = fe.train_sgns(lines[:200], dim=4, epochs=1)
    longer = fe.train_sgns(lines, init=short, epochs=1)
    assert longer.options["subsample"] == fe.train_sgns(lines, dim=4, epochs=1).options["subsample"]


def test_training_on_would_spoil_an_svd_or_a_combined_model(corpus, vectors):
    factorised = fe.train_svd(corpus, dim=4)
    for model in (factorised, fe.combine([vectors, factorised])):
        with pytest.raises(fe.FastembError, match=r"would spoil it.*set learning_rate"):
            fe.train_sgns(corpus, init=model)
        assert fe.train_sgns(corpus, init=model, epochs=1, learning_rate=0.01).words == model.words


@pytest.mark.parametrize("subsample", [1e-4, 0.0123456])
def test_a_given_subsampling_is_inherited_whatever_its_digits(lines, subsample, tmp_path):
    fe.train_sgns(lines, dim=4, epochs=1, subsample=subsample).save(tmp_path / "first.fe")
    model = fe.load(tmp_path / "first.fe")
    assert model.options["given"] == ["dim", "epochs", "subsample"]
    for _ in range(2):
        model = fe.train_sgns(lines[:99], init=model)
        assert (model.options["subsample"], model.options["given"]) == (subsample, ["subsample"])


@pytest.mark.parametrize(("subsample", "is_inherited"), [(1e-3, True), (1e-4, False), (0.0123456, False)])
def test_an_old_model_has_its_subsampling_judged_by_its_digits(lines, subsample, is_inherited):
    old = fe.train_sgns(lines, dim=4, epochs=1, subsample=subsample)
    del old.options["given"]
    options = fe.train_sgns(lines[:99], init=old).options
    assert (options["subsample"] == subsample) == is_inherited == ("subsample" in options["given"])


def test_the_subsampling_of_given_counts_is_inherited(lines):
    first = fe.train_weighted(fe.count(lines, subsample=1e-4), dim=4, updates=1000)
    assert fe.train_weighted(lines[:99], init=first, updates=1000).options["subsample"] == 1e-4


def test_a_run_resumes_whichever_options_are_spelled_out(corpus, tmp_path):
    shared = {"dim": 4, "checkpoint": tmp_path / "run.ckpt"}
    fe.train_sgns(corpus, epochs=2, window=5, **shared)
    resumed = fe.train_sgns(corpus, negatives=5, resume=True, **shared)
    assert resumed.options["given"] == ["dim", "epochs", "negatives", "window"]
