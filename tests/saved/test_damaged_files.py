"""A cut or corrupted file gives a FastembError or a usable object: never a crash or a huge allocation."""

import gzip
import tracemalloc
import warnings
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastemb as fe
from tests.samples import SAVED

TEXTS = {
    "text.txt": ("a b é\nb c a\n" * 4, lambda path: fe.Corpus.build(path, min_count=1)),
    "text.gz": (gzip.compress(b"a b\nb c a\n" * 4, mtime=0), lambda path: fe.Corpus.build(path, min_count=1)),
    "text.jsonl": ('{"id": 1, "text": "a b"}\n' * 3, lambda path: fe.Corpus.build(path, min_count=1)),
    "text.csv": ('id,text\n1,"a, b"\n2,c\n', lambda path: fe.Corpus.build(path, min_count=1)),
    "triples.tsv": ("w\tc\tn\na\tb\t1.5\nb\tc\t2\n", fe.Cooccurrence.from_triples),
    "pairs.csv": (
        "id,a,b,score\n1,a,b,1.5\n2,b,c,2\n3,a,c,0.5\n",
        lambda path: fe.evaluate(fe.load(SAVED / "vectors-1.fe"), path),
    ),
    "analogies.txt": (
        ": one\na b c d\nb a d c\n",
        lambda path: fe.evaluate(fe.load(SAVED / "vectors-1.fe"), path),
    ),
    "counts.txt": (
        "a 5\nb 3\nc 1\n",
        lambda path: fe.SentenceEncoder.fit(
            fe.load(SAVED / "vectors-1.fe"), [], components=0, frequencies=path
        ),
    ),
}
EXPORTS = dict.fromkeys(("word2vec-binary", "word2vec-text", "glove", "npz", "projector"), "vectors-1")
EXPORTS |= {"glove-cooccurrence": "cooccurrence-1", "npz ": "cooccurrence-1", "fasttext-bin": "subwords-2"}
EDITS = st.lists(
    st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255) | st.sampled_from(b'0199 \n\t,"-e')),
    max_size=3,
)


def use(item):
    """Run the kernels that trust what was loaded."""
    if isinstance(item, fe.Corpus):
        fe.count(item)
    elif isinstance(item, fe.Cooccurrence):
        fe.train_weighted(item, dim=2, updates=50, epochs=1)
        fe.association(item)
    elif isinstance(item, fe.Phrases):
        fe.Corpus.build(["a of é c b"], phrases=item, min_count=1)
    elif isinstance(item, fe.SentenceEncoder):
        item.encode(["a b c d"])
    elif isinstance(item, fe.Vectors | fe.SparseVectors):
        item.search([item[item.words[0]]] * 9)
        item[["abc"] if getattr(item, "subwords", None) else []]


@pytest.fixture(scope="module", params=[*TEXTS, *EXPORTS, *sorted(path.name for path in SAVED.glob("*.fe"))])
def sample(request, tmp_path_factory):
    name, path = request.param, tmp_path_factory.mktemp("damaged") / request.param.strip()
    content, read = TEXTS.get(name, (None, fe.load))
    if name in EXPORTS:
        fe.export(fe.load(SAVED / f"{EXPORTS[name]}.fe"), path, format=name.strip())
        path = path / "vectors.tsv" if path.is_dir() else path
    else:
        path.write_bytes(
            content.encode() if isinstance(content, str) else content or (SAVED / name).read_bytes()
        )
    with warnings.catch_warnings(action="ignore"):
        use(read(path))  # the whole file works, and the kernels are loaded
    return path, path.read_bytes(), read


@settings(max_examples=120)
@given(edits=EDITS, kept=st.just(1.0) | st.floats(0, 1))
def test_damage(sample, edits, kept):
    path, content, read = sample
    damaged = bytearray(content)
    for place, byte in edits:
        damaged[int(place * len(content))] = byte
    path.unlink()  # an earlier example may still have the file mapped
    path.write_bytes(damaged[: int(kept * len(content))])
    tracemalloc.start()
    try:
        with warnings.catch_warnings(action="ignore"), suppress(fe.FastembError):
            use(read(path))
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()
