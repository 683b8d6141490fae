"""`train_cbow` learns the topics of a text, and reports the mean loss of a window."""

import numpy as np
import pytest

import fastemb as fe
from tests.samples import knows_the_topics


@pytest.mark.parametrize(
    "options",
    [{}, {"update": "classic"}, {"negatives": 15, "window": 30}, {"dim": 33, "threads": 32}],
    ids=str,
)
def test_learns_the_topics(corpus, options):
    vectors = fe.train_cbow(corpus, **options)
    assert knows_the_topics(vectors) and vectors.options["method"] == "cbow"


def test_the_loss_is_the_mean_for_a_window(corpus):
    losses = fe.train_cbow(corpus, negatives=7, learning_rate=1e-12, epochs=1).losses
    assert losses == [pytest.approx(8 * np.log(2), rel=1e-4)]
