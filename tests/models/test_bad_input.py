"""Word vectors refuse bad input, with a message that names the cause."""

import numpy as np
import pytest

import fastemb as fe
from tests.oddities import BARE
from tests.samples import SAVED

pytestmark = pytest.mark.usefixtures("in_a_folder")


REFUSED = {
    "must be strings, but one is 3": lambda: fe.Vectors(["a", 3], np.eye(2)),
    "average needs a list": lambda: fe.average(BARE),
    "counts must be 1 numbers": lambda: fe.Vectors(["a"], [[1]], [1, 2]),
    "context_matrix needs one row": lambda: fe.Vectors(["a"], [[1]], context_matrix=[[1], [2]]),
    "without a context_matrix": lambda: fe.Vectors(["a"], [[1]], contexts=["a"]),
    "predict needs a word": lambda: fe.load(SAVED / "vectors-1.fe").predict([]),
    "needs a word or a vector": lambda: BARE.most_similar(),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()


WARNED = {
    "differ in their tokenizer": lambda: fe.average(
        fe.Vectors(BARE, BARE.matrix, tokenizer=name) for name in ("words", "whitespace")
    ),
}


@pytest.mark.parametrize("message", WARNED)
def test_warned(message):
    with pytest.warns(fe.FastembWarning, match=message):
        WARNED[message]()
