"""Rare input, one line each: what is refused names its cause, and the rest is read."""

import gzip
import io
import json
import pickle
import struct
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from scipy import sparse

import fastemb as fe
from fastemb._base.errors import OPTION, DataError, FileError, spelled
from fastemb._saved.container import Container
from tests.samples import SAVED
from tests.systems import IS_WINE

TRIPLES = fe.Cooccurrence.from_triples
BARE = fe.Vectors(["a", "b", "c"], [[1, 0], [0, 1], [1, 1]])
SQUARE = TRIPLES([("a", "b", 2), ("b", "a", 2)])


def file(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def edited(name, old, new):
    content = (SAVED / name).read_bytes()
    assert old in content and len(old) == len(new)
    return file("edited.fe", content.replace(old, new))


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


def tar(*members):
    with tarfile.open("a.tar.gz", "w:gz", format=tarfile.PAX_FORMAT) as archive:
        for name, kind, content in members:
            member = tarfile.TarInfo(name)
            member.type, member.size = kind, len(content)
            archive.addfile(member, io.BytesIO(content))
    return "a.tar.gz"


def parquet(texts):
    pd.DataFrame({"text": texts}).to_parquet("a.parquet")
    return "a.parquet"


def encoder(vectors=BARE, texts=("a b", "c"), **options):
    return fe.SentenceEncoder.fit(vectors, list(texts), **{"method": "mean"} | options)


def resumed(path):
    return fe.train_sgns(
        ["a b a c", "c b d é a"], dim=3, min_count=1, subsample=0, epochs=3, checkpoint=path, resume=True
    )


def empty_folder(*names):
    Path("folder").mkdir()
    for name in names:
        file(f"folder/{name}", "about")
    return Path("folder")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


REFUSED = {
    "expected a path, not int": lambda: BARE.save(3),
    "a file has that name": lambda: fe.export(BARE, file("taken", ""), format="projector"),
    "is not a fastemb file": lambda: Container(file("a.txt", "some words here")),
    "not one that fastemb saved": lambda: save_file({"a": np.ones(1)}, "a.st") or fe.load("a.st"),
    "temp_dir must be an existing": lambda: fe.Corpus.build(["a"], temp_dir="nowhere"),
    "which UTF-8 cannot store": lambda: fe.Vectors(["\ud800"], [[1]]).save("a.fe"),
    "must be strings, but one is 3": lambda: fe.Vectors(["a", 3], np.eye(2)),
    "expected a Cooccurrence": lambda: fe.association("a.txt"),
    "the counts hold no pairs": lambda: fe.train_sppmi(["a", "b"] * 5),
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
    "at least two common words": lambda: fe.compare(*[fe.Vectors(["a"], [[1]])] * 2),
    "holds no pairs": lambda: fe.evaluate(BARE, file("a.csv", "a,b,score\n"), columns=["a", "b", "score"]),
    "holds no evaluation sets": lambda: fe.evaluate(BARE, empty_folder("README")),
    "expected word vectors or a SentenceEncoder": lambda: fe.evaluate(3, file("a.txt", "a b 1\nb c 2\n")),
    "expected word vectors, not": lambda: fe.objective(3, SQUARE),
    "none of the pairs": lambda: fe.objective(fe.Vectors(["a"], [[1]], context_matrix=[[1]]), SQUARE),
    "a map takes 1 to": lambda: fe.plot(BARE, ["a", "b"], k=400),
    "plot needs word vectors": lambda: fe.plot(SQUARE),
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
    "average needs a list": lambda: fe.average(BARE),
    "counts must be 1 numbers": lambda: fe.Vectors(["a"], [[1]], [1, 2]),
    "context_matrix needs one row": lambda: fe.Vectors(["a"], [[1]], context_matrix=[[1], [2]]),
    "without a context_matrix": lambda: fe.Vectors(["a"], [[1]], contexts=["a"]),
    "predict needs a word": lambda: fe.load(SAVED / "vectors-1.fe").predict([]),
    "needs a word or a vector": lambda: BARE.most_similar(),
    "the model's file is damaged": lambda: fe.load(
        edited("vectors-1.fe", struct.pack("<f", 3.25), struct.pack("<f", np.nan))
    ).most_similar("a"),
    "its options are incomplete": lambda: fe.load(edited("encoder-1.fe", b"normalize", b"normalise")),
    "its phrases are incomplete": lambda: fe.load(edited("phrases-2.fe", b"passes", b"passed")),
    "damaged: subwords starts with": lambda: fe.load(
        edited("subwords-2.fe", b'"subwords":"[2', b'"subwords":"[0')
    ),
    "its position is unreadable": lambda: resumed(edited("checkpoint-1.fe", b"loss_sum", b"loss_xxx")),
    "checkpoint must name a file": lambda: resumed("/dev/stdout"),
    "not the checkpoint of a finished run": lambda: fe.train_sgns(["a"], checkpoint=file("a.txt", "words")),
    "no sentence to fit on": lambda: encoder(texts=["z"], method="tfidf"),
    "too large to square": lambda: encoder(fe.Vectors(["a"], [[1e30, 1]]), ["a"] * 20, components=1),
    "frequencies must be a mapping": lambda: encoder(method="sif", frequencies=[1]),
    "frequencies maps 'a' to -1": lambda: encoder(method="sif", frequencies={"a": -1}),
    "a header is too long": lambda: fe.Corpus.build(tar(("a" * 2_000_000, tarfile.REGTYPE, b"a"))),
    "expected text or a Corpus": lambda: fe.Corpus.build(BARE),
    "joined already": lambda: fe.Phrases.learn(fe.Corpus.build(["a b"] * 9, phrases=True)),
    "must name a text encoding": lambda: fe.Corpus.build(file("a.txt", "a"), encoding="utf-9"),
    "a saved model or other safetensors": lambda: fe.Corpus.build(SAVED / "vectors-1.fe"),
    "row 1: the text is longer than the limit": lambda: fe.Corpus.build(
        parquet(["a " * 5_000_001, *"b" * 9])
    ),
    "a.parquet has a text longer": lambda: fe.Corpus.build(parquet(["a " * 6_000_000])),
    "set field to the one": lambda: fe.Corpus.build(file("a.csv", "a,b\nc,d\n"), header=False),
    "holds no files": lambda: fe.Corpus.build(empty_folder()),
    "token list 0 holds a lone surrogate": lambda: fe.Corpus.build([["\ud800"]]),
    "iterations must be a whole number from 5": lambda: fe.train_svd(SQUARE, dim=300, iterations=1),
    "client must be a dask": lambda: fe.distributed.count("a.txt", client=3),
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


WARNED = {
    "lacks 1 of the words": lambda: fe.load(file("a.txt", "a 0.5 1\nb 1 2\n"), vocab=file("v.txt", "a 1\n")),
    "differ in their tokenizer": lambda: fe.average(
        fe.Vectors(BARE, BARE.matrix, tokenizer=name) for name in ("words", "whitespace")
    ),
    "no word more frequent than chance": lambda: encoder(
        method="usif", frequencies=dict.fromkeys("abc", 1), components=0
    ),
    "is a link": lambda: fe.Corpus.build(tar(("a", tarfile.REGTYPE, b"a " * 5), ("b", tarfile.SYMTYPE, b""))),
}


@pytest.mark.parametrize("message", WARNED)
def test_warned(message):
    with pytest.warns(fe.FastembWarning, match=message):
        WARNED[message]()


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("convert model.fe new.fe.gz", 2, "cannot be compressed"),
        ("eval model.fe model.fe", 1, "to compare models, use --compare"),
        ("count text.txt -o new.fe --triples --scheduler x", 2, "--triples cannot be used"),
        pytest.param(
            "count text.txt -o new.fe --scheduler no://where",
            2,
            "is not an address",
            marks=pytest.mark.skipif(
                IS_WINE, reason="Dask's client never stops setting its clock under Wine"
            ),
        ),
        ("similar model.fe cat0 --contexts", 2, "--method sppmi"),
        ("train text.txt -o new.bin --method sppmi --format glove", 2, "cannot hold a SparseVectors"),
        ("train text.txt -o new.fe --method svd --scheduler x", 2, "trains sgns and cbow alone"),
        ("train text.txt -o new.fe --method svd --deterministic", 2, "--deterministic cannot be used"),
        (f"train '{SAVED / 'cooccurrence-1.fe'}' -o new.fe", 2, "needs running text"),
        ("word2vec -train text.txt", 2, "give -output"),
    ],
)
def test_commands_refuse(run, line, code, message):
    assert message in run(line, code).err


def test_rarer_outputs_of_commands(run, encoder):
    assert run("analogy model.fe cat0 cat1 sea0").out.startswith(("sea", "cat"))
    for name, key, value in (("corpus-1", "tokens", 9), ("joined-vectors-2", "phrases", 3)):
        assert json.loads(run(f"info '{SAVED / name}.fe' --json").out)[key] == value
    assert "Checkpoint" in run(f"info '{SAVED / 'checkpoint-2.fe'}'").out
    file("analogies.txt", ": animals\ncat0 cat1 cat2 cat3\n")
    assert "  animals" in run("eval model.fe analogies.txt --sections").out
    encoder.index(["cat0 cat1", "cat0 cat1", "sea0"]).save("index.fe")
    assert [
        (pair["first"], pair["second"]) for pair in json.loads(run("duplicates index.fe --json").out)
    ] == [(0, 1)]
    assert "knows no word" in run("search index.fe ?", 1).err
    SQUARE.save("counts.fe")
    run("convert counts.fe counts.bin")
    assert fe.load("counts.bin").word_counts.tolist() == [2, 2]


def test_rarer_inputs():
    assert fe.Vectors(np.array(["a"]), [[1]]).words == ["a"]
    assert fe.average([BARE, BARE]).counts is None
    assert np.array_equal(*encoder().encode(["a b", "a b " * 20_000]))
    assert repr(fe.Corpus.build(["a b a"], min_count=1)) == "<Corpus: 3 tokens, 2 words>"
    file("metadata.tsv", "word\tcount\na\t1\nb\t2\n")
    assert fe.load(file("vectors.tsv", "0.5\t1\n2.5\t3\n")).words == ["a", "b"]
    assert len(encoder().encode(file("a.csv", "id,text\n1,a\n  \n2,b\n3,c\n"))) == 3
    with pytest.raises(TypeError, match="unsupported operand"):
        SQUARE + 1


@pytest.mark.parametrize("make", [DataError, fe.FastembWarning, lambda message: FileError(5, message)])
def test_an_error_carries_its_options_through_a_pickle(make):
    error = pickle.loads(pickle.dumps(make(f"min_count.txt: lower {OPTION.min_count} or {OPTION.dim}")))
    assert str(error) == "min_count.txt: lower min_count or dim"
    assert spelled(error, {"min_count": "--min-count"}) == "min_count.txt: lower --min-count or dim"
