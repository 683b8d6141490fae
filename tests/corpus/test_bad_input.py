"""Building a corpus or its phrases refuses bad input, with a message that names the cause."""

import pytest

import fastemb as fe
from tests.oddities import BARE

pytestmark = pytest.mark.usefixtures("in_a_folder")


REFUSED = {
    "temp_dir must be an existing": lambda: fe.Corpus.build(["a"], temp_dir="nowhere"),
    "expected text or a Corpus": lambda: fe.Corpus.build(BARE),
    "joined already": lambda: fe.Phrases.learn(fe.Corpus.build(["a b"] * 9, phrases=True)),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()
