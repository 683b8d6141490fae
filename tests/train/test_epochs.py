"""The default number of epochs follows the size of the data."""

import numpy as np
import pytest

import fastemb as fe
from fastemb._train import weighted
from fastemb._train.request import RunRequest
from fastemb._train.window_models import CBOW, SGNS


@pytest.mark.parametrize(
    ("train", "model", "expected"),
    [(fe.train_cbow, CBOW, [20, 10, 5, 5, 5]), (fe.train_sgns, SGNS, [15, 15, 8, 5, 5])],
)
def test_the_epochs_follow_the_text(corpus, train, model, expected):
    first = train(corpus, dim=4)
    assert len(first.losses) == expected[0]
    assert len(train(corpus, dim=4, epochs=5).losses) == len(train(corpus, init=first).losses) == 5
    request = RunRequest.of({}, None, model.run, model.name)
    sizes = (300_000, 3_000_000, 6_000_000, 9_000_000, 10**9)
    runs = [model.settle(request, model.pairs, np.array([tokens]))[0] for tokens in sizes]
    assert [run.schedule.epochs for run in runs] == expected


def test_the_epochs_of_the_weighted_method_follow_the_rows(monkeypatch):
    monkeypatch.setattr(weighted, "_FEWEST_PAIRS_PER_EPOCH", 5000)
    purchases = fe.Cooccurrence.from_triples((f"user{i}", f"item{i % 7}", 1) for i in range(100))
    assert len(fe.train_weighted(purchases, dim=4).losses) == 13
    assert len(fe.train_weighted(purchases, dim=4, updates=1000).losses) == 5
