"""The adapters refuse objects of the wrong kind, with a message that names the cause."""

import pytest

import fastemb as fe
from tests.oddities import BARE

pytestmark = pytest.mark.usefixtures("in_a_folder")


REFUSED = {
    "expected gensim's KeyedVectors": lambda: (
        pytest.importorskip("gensim") and fe.integrations.gensim.from_gensim(3)
    ),
    "expected one column of texts": lambda: fe.integrations.sklearn.SentenceVectorizer(BARE).fit("a b"),
    "expected a spaCy Vocab": lambda: fe.integrations.spacy.to_spacy(BARE, 3),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()
