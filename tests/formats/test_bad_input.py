"""Loading and exporting refuse what a format cannot hold, with a message that names the cause."""

import gzip
import struct
from pathlib import Path

import numpy as np
import pytest

import fastemb as fe
from tests.oddities import BARE, SQUARE, TRIPLES, encoder, file
from tests.samples import SAVED

pytestmark = pytest.mark.usefixtures("in_a_folder")


def npz(**arrays):
    np.savez("a.npz", **arrays)
    return "a.npz"


def csr(**changes):
    return npz(
        **{"format": "csr", "shape": [2, 2], "data": [1.0], "indices": [0], "indptr": [0, 1, 1]} | changes
    )


def fasttext(edit):
    fe.export(BARE, "a.bin", format="fasttext-bin")
    return file("a.bin", edit(Path("a.bin").read_bytes()))


REFUSED = {
    "a file has that name": lambda: fe.export(BARE, file("taken", ""), format="projector"),
    "these vectors have no counts": lambda: fe.export(BARE, "a.bin", vocab="v.txt"),
    "GloVe has one vocabulary": lambda: fe.export(TRIPLES([("a", "x", 1)]), "a", format="glove-cooccurrence"),
    "need their vocabulary too": lambda: fe.export(SQUARE, "/dev/stdout", format="glove-cooccurrence"),
    "another vocabulary": lambda: (
        file("vocab.txt", "z 1") and fe.export(SQUARE, "a", format="glove-cooccurrence")
    ),
    "record 2: the count is negative": lambda: fe.load(
        file("a.bin", struct.pack("<iidiid", 1, 1, 1, 1, 1, -1)), vocab=file("v.txt", "a 1\n")
    ),
    "is a quantised fastText model": lambda: fe.load(fasttext(lambda data: data[:84] + bytes(8) + data[92:])),
    "a.bin holds NaN": lambda: fe.load(fasttext(lambda data: data[:-4] + struct.pack("<f", np.nan))),
    "in its dictionary is longer": lambda: fe.load(fasttext(lambda data: data[:92] + b"a" * 70_000)),
    "lists none of the words": lambda: fe.load(file("a.txt", "a 0.5 1\n"), vocab=file("v.txt", "z 1\n")),
    "a whole number of occurrences": lambda: fe.load(file("a.txt", "a 0.5 1\n"), vocab=file("v", "a 1.5\n")),
    "decompress it first": lambda: fe.load(
        file("a.gz", gzip.compress((SAVED / "vectors-1.fe").read_bytes()))
    ),
    "model2vec cannot hold the word": lambda: fe.export(
        encoder(fe.Vectors(["a", "\udcc3"], np.eye(2))), "folder", format="model2vec"
    ),
    "is pickled": lambda: fe.load(npz(words=np.array(["a"], object), matrix=[[1.0]])),
    "out of all proportion": lambda: fe.load(csr(shape=[2, 10**9])),
    "format dia is not read": lambda: fe.load(csr(format="dia")),
    "row offsets are out of order": lambda: fe.load(csr(indptr=[0, 2, 1])),
    "holds no vectors": lambda: fe.load(file("a.txt", "0 5\n")),
    "line 3: expected a word and 2 numbers": lambda: fe.load(file("a.csv", "a,1.5,2\nb,3,4\nc,5\nd,6,7\n")),
    "row 1: expected a word and 40": lambda: fe.load(file("a.txt", "3 40\n" + "a 1.5\n" * 30)),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()


WARNED = {
    "lacks 1 of the words": lambda: fe.load(file("a.txt", "a 0.5 1\nb 1 2\n"), vocab=file("v.txt", "a 1\n")),
}


@pytest.mark.parametrize("message", WARNED)
def test_warned(message):
    with pytest.warns(fe.FastembWarning, match=message):
        WARNED[message]()
