"""Scoring, comparing and plotting refuse bad input, with a message that names the cause."""

import pickle

import pytest

import fastemb as fe
from tests.oddities import BARE, SQUARE, empty_folder, file

pytestmark = pytest.mark.usefixtures("in_a_folder")


REFUSED = {
    "at least two common words": lambda: fe.compare(*[fe.Vectors(["a"], [[1]])] * 2),
    "holds no pairs": lambda: fe.evaluate(BARE, file("a.csv", "a,b,score\n"), columns=["a", "b", "score"]),
    "holds no evaluation sets": lambda: fe.evaluate(BARE, empty_folder("README")),
    "expected word vectors or a SentenceEncoder": lambda: fe.evaluate(3, file("a.txt", "a b 1\nb c 2\n")),
    "expected word vectors, not": lambda: fe.objective(3, SQUARE),
    "none of the pairs": lambda: fe.objective(fe.Vectors(["a"], [[1]], context_matrix=[[1]]), SQUARE),
    "a map takes 1 to": lambda: fe.plot(BARE, ["a", "b"], k=400),
    "plot needs word vectors": lambda: fe.plot(SQUARE),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()


def test_a_word_that_was_not_compared(vectors):
    neighbors = pickle.loads(pickle.dumps(fe.compare(vectors, vectors, max_vocab=5))).neighbors
    with pytest.raises(KeyError, match=r"not among the 5 words.*max_vocab") as caught:
        neighbors["cat14"]
    assert isinstance(caught.value, fe.FastembError)
