"""Fitting an encoder refuses bad input, with a message that names the cause."""

import pytest

import fastemb as fe
from tests.oddities import encoder

pytestmark = pytest.mark.usefixtures("in_a_folder")


REFUSED = {
    "no sentence to fit on": lambda: encoder(texts=["z"], method="tfidf"),
    "too large to square": lambda: encoder(fe.Vectors(["a"], [[1e30, 1]]), ["a"] * 20, components=1),
    "frequencies must be a mapping": lambda: encoder(method="sif", frequencies=[1]),
    "frequencies maps 'a' to -1": lambda: encoder(method="sif", frequencies={"a": -1}),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()


WARNED = {
    "no word more frequent than chance": lambda: encoder(
        method="usif", frequencies=dict.fromkeys("abc", 1), components=0
    ),
}


@pytest.mark.parametrize("message", WARNED)
def test_warned(message):
    with pytest.warns(fe.FastembWarning, match=message):
        WARNED[message]()
