"""The default number of epochs follows the size of the data."""

import numpy as np

import fastemb as fe
from fastemb._train import weighted
from fastemb._train.request import RunRequest
from fastemb._train.window_models import CBOW


def test_the_epochs_of_cbow_follow_the_text(corpus):
    assert len(fe.train_cbow(corpus, dim=4).losses) == 20
    assert len(fe.train_cbow(corpus, dim=4, epochs=5).losses) == 5
    assert len(fe.train_sgns(corpus, dim=4).losses) == 5
    request = RunRequest.of({}, None, CBOW.run, "cbow")
    sizes = (300_000, 3_000_000, 6_000_000, 10**9)
    runs = [CBOW.settle(request, CBOW.pairs, np.array([tokens]))[0] for tokens in sizes]
    assert [run.schedule.epochs for run in runs] == [20, 10, 5, 5]


def test_the_epochs_of_the_weighted_method_follow_the_rows(monkeypatch):
    monkeypatch.setattr(weighted, "_FEWEST_PAIRS_PER_EPOCH", 5000)
    purchases = fe.Cooccurrence.from_triples((f"user{i}", f"item{i % 7}", 1) for i in range(100))
    assert len(fe.train_weighted(purchases, dim=4).losses) == 13
    assert len(fe.train_weighted(purchases, dim=4, updates=1000).losses) == 5
