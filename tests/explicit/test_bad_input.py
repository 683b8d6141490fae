"""SPPMI and the SVD refuse bad input, with a message that names the cause."""

import pytest

import fastemb as fe
from tests.oddities import SQUARE

pytestmark = pytest.mark.usefixtures("in_a_folder")


REFUSED = {
    "the counts hold no pairs": lambda: fe.train_sppmi(["a", "b"] * 5),
    "iterations must be a whole number from 5": lambda: fe.train_svd(SQUARE, dim=300, iterations=1),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()
