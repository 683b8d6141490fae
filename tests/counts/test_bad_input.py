"""Counting refuses bad input, with a message that names the cause."""

import pytest
from scipy import sparse

import fastemb as fe
from tests.oddities import SQUARE, TRIPLES, file

pytestmark = pytest.mark.usefixtures("in_a_folder")


REFUSED = {
    "expected a Cooccurrence": lambda: fe.association("a.txt"),
    "already counted": lambda: fe.count(SQUARE),
    "more than a float64 holds": lambda: TRIPLES([("a", "b", 1e308), ("a", "c", 1e308)]),
    r"not \(word, context, count\)": lambda: TRIPLES([("a",)]),
    "the context must be a string or an integer": lambda: TRIPLES([("a", 1.5, 1)]),
    "a name longer than the limit": lambda: TRIPLES(file("a.tsv", f"{'a' * 5000}\tb\t1\n" * 60)),
    "no rows in the triples": lambda: TRIPLES([]),
    "the triples must be a path": lambda: TRIPLES(3),
    "there are 1 words, but the matrix has 2": lambda: TRIPLES(sparse.eye_array(2), words=["a"]),
    "a matrix of real counts": lambda: TRIPLES(sparse.eye_array(2, dtype=complex)),
    "columns must be the names": lambda: TRIPLES(file("a.tsv", "a\tb\t1\n"), columns=[1]),
    "do not include all of": lambda: TRIPLES(file("a.tsv", "a\tb\tn\nc\td\t1\n"), columns=["a", "b", "z"]),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()
