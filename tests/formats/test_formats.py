"""Vectors, counts and encoders go to and from the formats of other tools."""

import pickle
import shutil
import struct
import subprocess

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import fastemb as fe
from fastemb._input import archives
from tests import naive

ODD_WORDS = ["</s>", "a\u00a0b", "\u3000", "x\u2028y", "\x85", "1.5", "é", "#"]


@pytest.fixture
def odd():
    generator = np.random.default_rng(0)
    return fe.Vectors(
        ODD_WORDS,
        generator.normal(size=(8, 5)) * 10.0 ** generator.integers(-30, 30, (8, 5)),
        range(8, 0, -1),
    )


def assert_same(found, words, matrix):
    assert found.words == list(words)
    assert found.matrix.tobytes() == np.asarray(matrix, np.float32).tobytes()


def row(word, *values):
    return word + b" " + struct.pack(f"<{len(values)}f", *values)


@pytest.mark.parametrize("format", ["word2vec-binary", "word2vec-text", "fasttext-vec", "glove"])
@pytest.mark.parametrize("suffix", ["", *archives.COMPRESSORS])
def test_round_trip(odd, tmp_path, monkeypatch, format, suffix):
    monkeypatch.setattr(archives, "CHUNK_BYTES", 256)
    path, vocab = tmp_path / f"vectors{suffix}", tmp_path / "vocab.txt"
    fe.export(odd, path, format=format, vocab=vocab)
    found = fe.load(path, vocab=vocab)
    assert_same(found, odd.words, odd.matrix)
    assert np.array_equal(found.counts, odd.counts) and fe.load(path).counts is None
    assert_same(fe.load(path, limit=3), odd.words[:3], odd.matrix[:3])


@pytest.mark.parametrize("format", ["npz", "projector"])
def test_round_trip_with_spaces(odd, tmp_path, format):
    spaced = fe.Vectors([f"{word} 2" for word in odd.words], odd.matrix)
    fe.export(spaced, tmp_path / "out", format=format)
    assert_same(fe.load(tmp_path / "out"), spaced.words, odd.matrix)
    assert len(fe.load(tmp_path / "out", limit=2)) == 2


@pytest.mark.parametrize(
    ("format", "options"),
    [("word2vec-binary", {"binary": True}), ("word2vec-text", {}), ("glove", {"no_header": True})],
)
def test_gensim_both_ways(odd, tmp_path, format, options):
    fe.export(odd, tmp_path / "ours", format=format)
    keyed = KeyedVectors.load_word2vec_format(tmp_path / "ours", **options)
    assert_same(odd, keyed.index_to_key, keyed.vectors)
    keyed.save_word2vec_format(
        str(tmp_path / "theirs"), binary=format.endswith("binary"), write_header=format != "glove"
    )
    assert_same(fe.load(tmp_path / "theirs"), odd.words, odd.matrix)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("euclidean_vectors.bin", {"binary": True}),
        ("lee_fasttext.vec", {}),
        ("test_glove.txt", {"no_header": True}),
    ],
)
def test_files_that_other_tools_wrote(name, options):
    keyed = KeyedVectors.load_word2vec_format(datapath(name), **options)
    assert_same(fe.load(datapath(name)), keyed.index_to_key, keyed.vectors)


@pytest.mark.skipif(not shutil.which("fasttext"), reason="needs the fasttext program")
def test_fasttext(text_file, tmp_path):
    flags = ["-dim", "7", "-epoch", "1", "-maxn", "0", "-bucket", "0", "-thread", "1", "-verbose", "0"]
    subprocess.run(
        ["fasttext", "skipgram", "-input", text_file, "-output", tmp_path / "model", *flags], check=True
    )
    keyed = KeyedVectors.load_word2vec_format(tmp_path / "model.vec")
    assert_same(fe.load(tmp_path / "model.vec"), keyed.index_to_key, keyed.vectors)


@given(
    st.lists(st.floats(-(2.0**126), 2.0**126), min_size=3, max_size=3),
    st.sampled_from(["{!r}", "{:.6f}", "{:.3E}", "{:+.25g}", "{:.0f}"]),
)
def test_the_parser_agrees_with_python(write, values, form):
    fields = [form.format(value) for value in values]
    assert_same(
        fe.load(write("one.txt", f"1 3\nword {' '.join(fields)}\n")), ["word"], [[float(f) for f in fields]]
    )


@pytest.mark.parametrize(
    "content",
    [
        "a 1.0 2.0 \r\n\r\nb 3.0 4.0 ",
        "\ufeff2 2\na\t1 2\nb  3   4\n" + "\n" * 50,
        "2 2\ra 1 2\rb 3 4\r".encode("utf-16"),
        b"2 2\n" + row(b"a", 1, 2) + row(b"b", 3, 4),
        b"2 2\n" + row(b"a", 1, 2) + b"\n" + row(b"b", 3, 4) + b"\n",
    ],
)
def test_harmless_differences(write, content):
    assert_same(fe.load(write("vectors", content)), "ab", [[1, 2], [3, 4]])


def test_glove_words_with_spaces(write, tmp_path):
    words = [". . .", "at name@example.com", "route 66", "plain"]
    found = fe.load(write("glove.txt", "".join(f"{word} 0.5 {i}.5\n" for i, word in enumerate(words))))
    assert_same(found, words, [[0.5, i + 0.5] for i in range(4)])
    fe.export(found.subset(words[:2]), tmp_path / "again.txt", format="glove")
    assert fe.load(tmp_path / "again.txt").words == words[:2]


def test_words_cut_inside_a_character_are_written_back(write, tmp_path):
    content = b"2 1\n" + row(b"caf\xc3", 1) + b"\n" + row(b"caf\xe2\x82", 2) + b"\n"
    with pytest.warns(fe.FastembWarning, match="not UTF-8"):
        fe.load(write("cut.bin", content)).save(tmp_path / "saved.fe")
    fe.export(fe.load(tmp_path / "saved.fe"), tmp_path / "again.bin")
    assert (tmp_path / "again.bin").read_bytes() == content


@pytest.mark.parametrize(
    ("content", "message"), [("1 2\na 1 2\nb 3 4\n", "claims 1 rows"), ("a 1 2\nb 3 4\na 5 6\n", "repeats 1")]
)
def test_doubtful_files_load_with_a_warning(write, content, message):
    with pytest.warns(fe.FastembWarning, match=message):
        assert_same(fe.load(write("vectors.txt", content)), "ab", [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1.0 2.0\nb 3.0 4.0\nc 5.0", "row 3"),
        ("a 1.0 2.0\nb 3.0 4.0\nc 5.0 6.0 7.0\n", "row 3"),
        ("2 2\na 1 2\nb nan 4\n", "row 2 .*NaN"),
        ("2 2\na 1 2\nb 1e60 4\n", "row 2 .*infinity"),
        (b"2 2\n" + row(b"a", 1, 2) + row(b"b", 3), "row 2"),
        ("999999999999 2\na 1 2\n", "after row 1"),
        (b"9 999999999999\n" + row(b"a", 1, 2), "claims vectors of dim"),
        (pickle.dumps({"a": 1}), "pickle"),
        ("some plain text\n", "not a file of vectors"),
        ("0.5\t1.5\n", "no words"),
        ("", "empty"),
    ],
)
def test_faulty_files(write, content, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.load(write("vectors", content))


@pytest.mark.parametrize(
    ("format", "word"),
    [
        ("word2vec-binary", "a b"),
        ("word2vec-text", "a\tb"),
        ("fasttext-vec", ""),
        ("glove", "a 1.5"),
        ("glove", "a\n"),
        ("projector", "a\tb"),
    ],
)
def test_words_that_a_format_cannot_hold(tmp_path, format, word):
    with pytest.raises(fe.FastembError, match="cannot hold"):
        fe.export(fe.Vectors(["fine", word], np.eye(2)), tmp_path / "out", format=format)
    assert not list(tmp_path.iterdir())


def test_glove_counts(write, tmp_path):
    records = b"".join(struct.pack("<iid", *record) for record in [(1, 2, 0.5), (2, 1, 0.5), (2, 2, 3.0)])
    path = write("cooccurrence.bin", records)
    with pytest.raises(fe.FastembError, match="set vocab"):
        fe.load(path)
    write("vocab.txt", "the 9\ncat 4\n")
    counts = fe.load(path)
    assert counts.words == ["the", "cat"] and counts.matrix.toarray().tolist() == [[0, 0.5], [0.5, 3]]
    fe.export(counts, tmp_path / "again.bin", format="glove-cooccurrence", vocab=tmp_path / "again.txt")
    assert (tmp_path / "again.bin").read_bytes() == records and (
        tmp_path / "again.txt"
    ).read_text() == "the 9\ncat 4\n"
    with pytest.raises(fe.FastembError, match="record 4"):
        fe.load(write("cooccurrence.bin", records + struct.pack("<iid", 3, 1, 1.0)))


def test_scipy_npz(counts, tmp_path):
    for item in (counts, fe.train_sppmi(counts)):
        fe.export(item, tmp_path / "ours.npz", format="npz")
        back = fe.load(tmp_path / "ours.npz")
        assert type(back) is type(item) and back.words == item.words
        assert (
            (sparse.load_npz(tmp_path / "ours.npz") != item.matrix).nnz
            == (back.matrix != item.matrix).nnz
            == 0
        )
    for layout in ("csr", "csc", "coo"):
        sparse.save_npz(tmp_path / "theirs.npz", counts.matrix.asformat(layout))
        assert (fe.load(tmp_path / "theirs.npz").matrix != counts.matrix).nnz == 0


TEXTS = [
    "The CAT1, of sea2!",
    "unknown art3_x art3",
    "ΟΔΟΣ cafe\u0301 new_york",
    "\ufb01rst fir\xad\nst \u0d28\u0d4d\u200d law1",
    "law1 " * 600 + "sea1 " * 900,
]


@pytest.fixture(
    params=[
        {},
        {"whiten": True},
        {"normalize": True, "components": 3},
        {"tokenizer": "whitespace", "method": "tfidf"},
    ],
    ids=str,
)
def exported(request, vectors, lines, tmp_path):
    special = ["οδος", "Café", "new_york", "first", "\u0d28\u0d4d\u200d"]
    renamed = fe.Vectors([*vectors.words[:-5], *special], vectors.matrix, vectors.counts)
    encoder = fe.SentenceEncoder.fit(renamed, lines, unknown="skip", **request.param)
    fe.export(encoder, tmp_path / "folder", format="model2vec")
    return encoder, str(tmp_path / "folder")


def test_model2vec_encodes_as_we_do(exported):
    from model2vec import StaticModel

    encoder, folder = exported
    np.testing.assert_allclose(
        StaticModel.from_pretrained(folder).encode(TEXTS), encoder.encode(TEXTS), atol=2e-4
    )


def test_sentence_transformers_gives_the_same_directions(exported):
    library = pytest.importorskip(
        "sentence_transformers", reason="needs PyTorch, which the test extra leaves out"
    )
    encoder, folder = exported
    theirs = library.SentenceTransformer(folder, local_files_only=True).encode(TEXTS)
    np.testing.assert_allclose(naive.unit(theirs), naive.unit(encoder.encode(TEXTS)), atol=2e-4)


def test_what_model2vec_cannot_represent_is_refused(tmp_path, vectors):
    cased = fe.SentenceEncoder.fit(fe.Vectors(["US", "us"], np.eye(2)), [], method="mean")
    for model, message in ((cased, "case='fold'"), (vectors, "cannot hold a Vectors")):
        with pytest.raises(fe.FastembError, match=message):
            fe.export(model, tmp_path / "folder", format="model2vec")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "content",
    [
        "word\t0\t1\ncat\t0.5\t0.25\n",
        "\t0\t1\ncat\t0.5\t0.25\n",
        " 0 1\ncat 0.5 0.25\n",
        ",0,1\r\ncat,0.5,0.25\r\n",
        "0,1,2\ncat,0.5,0.25\n",
        "word, 0, 1,\n \ncat, 0.5, 0.25,\n",
        "cat,0.5,0.25\n",
        "cat, 0.5, 0.25\n",
        ",word,x,y\n0,cat,0.5,0.25\n",
        "x\tword\ty\n0.5\tcat\t0.25\n",
        "0,1,word\n0.5,0.25,cat\n",
        "My vectors;;\nword;x;y\ncat;0,5;0,25\n;;\n",
    ],
)
def test_vectors_in_a_table(write, content):
    assert_same(fe.load(write("vectors.csv", content)), ["cat"], [[0.5, 0.25]])


def test_a_total_below_vectors_is_refused(write):
    with pytest.raises(fe.FastembError, match="'Total', looks like a total"):
        fe.load(write("vectors.csv", "word,x,y\nking,1,2\nwar,3,4\nTotal,4,6\n"))


@pytest.mark.parametrize("row", ["{count},{word}", "{index},{word},{count}", "{word}\t{count}\tother{index}"])
def test_word_counts_go_by_the_names_of_their_columns(write, row):
    cells = [("", "word", "count"), (0, "cat", 7), (1, "dog", 5)]
    counts = write("counts.csv", "\n".join(row.format(index=i, word=w, count=c) for i, w, c in cells))
    assert fe.load(write("v.txt", "dog 1 2\ncat 3 4\n"), vocab=counts).counts.tolist() == [5, 7]


def test_a_doubtful_header_over_vectors(write):
    path = write("vectors.txt", "dog\t0\t1\ncat\t0.5\t0.25\n")
    with pytest.warns(fe.FastembWarning, match="set header"):
        assert fe.load(path).words == ["cat"]
    assert fe.load(path, header=False).words == ["dog", "cat"]
    assert fe.load(write("ids.txt", "7 0 1\n8 1 0.5\n")).words == ["7", "8"]


def test_odd_words_in_text(write, tmp_path):
    for header in ("", "2 2\n"):
        found = fe.load(write("entities.txt", f"{header}ENTITY/Web 2.0\t0.5 0.75\ncat\t1 2\n"))
        assert_same(found, ["ENTITY/Web 2.0", "cat"], [[0.5, 0.75], [1, 2]])
    keyed = KeyedVectors(2)
    keyed.add_vectors(["cat", "", " ", "dog"], np.arange(8).reshape(4, 2) / 4)
    keyed.save_word2vec_format(str(tmp_path / "blank.txt"))
    assert_same(fe.load(tmp_path / "blank.txt"), keyed.index_to_key, keyed.vectors)


@pytest.mark.parametrize("word", [" ", "new york", "a b", "new day", "tail "])
def test_gensims_binary_file_with_a_space_in_a_word(tmp_path, word):
    keyed = KeyedVectors(50)
    keyed.add_vectors(["cat", word, "dog"], np.random.default_rng(0).normal(size=(3, 50)))
    keyed.save_word2vec_format(str(tmp_path / "spaced.bin"), binary=True)
    with pytest.raises(fe.FastembError, match=r"row 2.*holds a space"):
        fe.load(tmp_path / "spaced.bin")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0.1 0.2 0.3\n0.4 0.5 0.6\n", "numbers but no words"),
        ("%%MatrixMarket\n2 2 1\n1 1 0.5\n", "not a file of vectors"),
        ("x,y,z\n1e-1,0.2,0.3\n", "numbers but no words"),
        ("2 4\nx 0:0.25 1:1.125 3:0.5\ny 0:0.75 1:0.125 2:0.5\n", "row 1: expected a word and 4 numbers"),
        ("2 2\né 0,25 1,125\ny 0,75 0,125\n", "row 1: expected a word and 2 numbers"),
    ],
)
def test_what_only_looks_like_vectors(write, content, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.load(write("vectors", content), limit=1)


@pytest.mark.parametrize("word", ["<unk>", "é" * 501])
def test_words_that_gloves_trainer_would_spoil(tmp_path, word):
    counts = fe.count([[word, "a"]], min_count=1)
    with pytest.raises(fe.FastembError, match="cannot hold"):
        fe.export(counts, tmp_path / "cooccurrence.bin", format="glove-cooccurrence")
    assert not list(tmp_path.iterdir())


def test_a_row_that_starts_like_a_space_is_no_fault(write):
    first = np.frombuffer(b" \0\0?\0\0\0?", "<f4")
    content = b"2 2\n" + row(b"a", *first) + row("\xa0b".encode(), 1, 2)
    assert_same(fe.load(write("vectors.bin", content)), ["a", "\xa0b"], [first, [1, 2]])
