"""Reading refuses a bad source, with a message that names the cause."""

import tarfile

import pandas as pd
import pytest

import fastemb as fe
from tests.oddities import empty_folder, file, tar
from tests.samples import SAVED

pytestmark = pytest.mark.usefixtures("in_a_folder")


def parquet(texts):
    pd.DataFrame({"text": texts}).to_parquet("a.parquet")
    return "a.parquet"


REFUSED = {
    "a header is too long": lambda: fe.Corpus.build(tar(("a" * 2_000_000, tarfile.REGTYPE, b"a"))),
    "must name a text encoding": lambda: fe.Corpus.build(file("a.txt", "a"), encoding="utf-9"),
    "a saved model or other safetensors": lambda: fe.Corpus.build(SAVED / "vectors-1.fe"),
    "row 1: the text is longer than the limit": lambda: fe.Corpus.build(
        parquet(["a " * 5_000_001, *"b" * 9])
    ),
    "a.parquet has a text longer": lambda: fe.Corpus.build(parquet(["a " * 6_000_000])),
    "set field to the one": lambda: fe.Corpus.build(file("a.csv", "a,b\nc,d\n"), header=False),
    "holds no files": lambda: fe.Corpus.build(empty_folder()),
    "token list 0 holds a lone surrogate": lambda: fe.Corpus.build([["\ud800"]]),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()


WARNED = {
    "is a link": lambda: fe.Corpus.build(tar(("a", tarfile.REGTYPE, b"a " * 5), ("b", tarfile.SYMTYPE, b""))),
}


@pytest.mark.parametrize("message", WARNED)
def test_warned(message):
    with pytest.warns(fe.FastembWarning, match=message):
        WARNED[message]()
