"""Files read in ranges and several at once give what one pass from the start gives."""

import gc
import gzip
import lzma
import os
import sqlite3
import tarfile
import tempfile
import threading
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastemb as fe
from fastemb import _kernels
from fastemb._corpus import reading
from fastemb._corpus.interleaving import interleaved_map
from fastemb._input import ranges
from fastemb._input.sources import open_source
from fastemb._tokens.word_table import WordTable
from tests import naive
from tests.samples import text_of, zipf_lines


@pytest.fixture
def short_ranges(monkeypatch):
    sizes = {"LARGE_BYTES": 1, "RANGE_BYTES": 41, "CHUNK_BYTES": 13, "_SEARCHED_BYTES": 4, "HEAD_BYTES": 16}
    for name, size in sizes.items():
        monkeypatch.setattr(ranges, name, size)
    monkeypatch.setattr(reading, "_IDS_PER_CALL", 7)
    monkeypatch.setattr(reading, "_COUNTED_BY_EACH_THREAD", 3)


@pytest.mark.parametrize("seed", range(30))
def test_ranges_give_the_whole_text(short_ranges, write, seed):
    generator = np.random.default_rng(seed)
    pieces = ["a", "bé", "日本", "𝔘", "rare" * 5, "e\u0301", ",", "\t", *" " * 4, "\n", "\r\n", "\r", "\n\n"]
    text = "\ufeff" * (seed % 2) + "".join(generator.choice(pieces, 600))
    plain, packed = write("plain.txt", text.encode()), write("packed.txt", gzip.compress(text.encode()))
    assert len(list(open_source(plain).parts)) > 9
    options = {"min_count": 2, "tokenizer": "words" if seed % 3 else "whitespace"}
    expected = fe.Corpus.build([packed, packed], threads=1, **options)
    found = fe.Corpus.build([plain, plain], threads=1 + seed % 5, memory=400 * (1 + seed), **options)
    assert found.words == expected.words and np.array_equal(found.counts, expected.counts)
    assert np.array_equal(found._ids, expected._ids)


@pytest.mark.parametrize("threads", [1, 4])
def test_a_range_names_the_first_bad_line(short_ranges, write, threads):
    path = write("old.txt", ("one two\r\n" * 99 + "café x\r\n" * 99).encode("cp1252"))
    with pytest.raises(fe.FastembError, match=r"old\.txt, line 100:.*encoding"):
        fe.Corpus.build(path, threads=threads)
    assert fe.Corpus.build(path, encoding="cp1252").words == ["café", "one", "two", "x"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", '{"text": "one two"}\n' * 30),
        ("a.csv", "id,text\n" + "7,one two\n" * 30),
        ("a.txt", ("one two\n" * 30).encode("utf-16")),
        ("a.txt", lzma.compress(b"one two\n" * 30)),
    ],
    ids=["JSON", "table", "UTF-16", "xz"],
)
def test_other_files_stay_whole(short_ranges, write, name, content):
    assert text_of(fe.Corpus.build(write(name, content), threads=3)) == [["one", "two"]] * 30


def test_mixed_files_and_phrases_at_any_thread_count(write):
    lists = zipf_lines(6000, 300)
    texts = ["\n".join(map(" ".join, lists[i : i + 1000])).encode() for i in range(0, 6000, 1000)]
    files = [write(f"{i}.txt", (lzma.compress, gzip.compress, bytes)[i % 3](t)) for i, t in enumerate(texts)]
    phrases = list(fe.Phrases.learn(lists[::-1], threshold=0.01, min_count=3, threads=1).scores.items())
    for threads in (1, 2, 5, 64):
        assert text_of(fe.Corpus.build(files, min_count=1, threads=threads, memory="50KB")) == lists
        assert (
            list(fe.Phrases.learn(files, threshold=0.01, min_count=3, threads=threads).scores.items())
            == phrases
        )
    assert len({score for _, score in phrases}) < len(phrases)  # some tie


@pytest.mark.parametrize(("memory", "on_disk"), [("2MB", False), ("1MB", True)])
def test_the_ids_stay_in_memory_if_it_allows(monkeypatch, memory, on_disk):
    opened, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(
        tempfile, "TemporaryFile", lambda **options: opened.append(options) or make(**options)
    )
    corpus = fe.Corpus.build(["a b c"] * 50_000, memory=memory)
    assert corpus._ids.tolist() == [0, 1, 2, -1] * 50_000 and bool(opened) == on_disk


def test_sources_are_read_at_once_and_closed():
    meeting, closed = threading.Barrier(2, timeout=30), []

    def source(name):
        try:
            meeting.wait()
            yield from range(10**9)
        finally:
            closed.append(name)

    with interleaved_map(str, map(source, "ab"), 2) as results:
        assert [next(results) for _ in range(4)] == [(0, "0"), (1, "0"), (0, "1"), (1, "1")]
    assert sorted(closed) == ["a", "b"]


@pytest.mark.skipif(os.name == "nt", reason="counts the open files in /dev/fd")
def test_a_bad_file_leaves_no_thread_and_no_open_file(write):
    files = [write(f"{i}.gz", gzip.compress(b"a b\n" * 10**6)[: None if i != 2 else 99]) for i in range(6)]
    fe.Corpus.build(["a"] * 5)
    before = threading.active_count(), len(os.listdir("/dev/fd"))
    with pytest.raises(fe.FastembError, match=r"2\.gz is a damaged") as caught:
        fe.Corpus.build(files, threads=3)
    assert caught.value and (threading.active_count(), len(os.listdir("/dev/fd"))) == before


def test_a_warning_from_a_thread_points_at_the_caller(write):
    files = [write(f"{i}.tar", b"") for i in range(3)]
    for path in files:
        with tarfile.open(path, "w") as archive:
            archive.add(write("text.txt", "a b\n" * 9), "text.txt")
            link = tarfile.TarInfo("link")
            link.type = tarfile.SYMTYPE
            archive.addfile(link)
    with pytest.warns(fe.FastembWarning, match="is a link") as caught:
        fe.Corpus.build(files, threads=2)
    assert [warning.filename for warning in caught] == [__file__] * 3


def test_an_iterable_stays_in_the_callers_thread():
    rows = sqlite3.connect(":memory:").execute("values " + ",".join(["(?)"] * 9), ["a b " * 10**5] * 9)
    assert fe.Corpus.build((text for (text,) in rows), threads=4).token_count == 18 * 10**5
    rows.connection.close()


@given(
    st.lists(st.sampled_from([b"plain text", *(bytes([b]) for b in b"\r\n\0\x7f\x80\x8f\x90\x9f\xa0\xbf")]))
)
def test_the_utf8_check_agrees_with_python(pieces):
    for lead in (b"", *(bytes([b]) for b in b"\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff")):
        for data in (lead + b"".join(pieces[:length]) for length in (1, 2, 3, 99)):
            is_valid = data.decode(errors="ignore").encode() == data
            expected = (is_valid, b"\r" in data.replace(b"\r\n", b""))
            assert _kernels.utf8.inspect(np.frombuffer(data, np.uint8)) == expected


def test_the_utf8_check_takes_every_character():
    text = "".join(map(chr, [*range(14, 0xD800), *range(0xE000, 0x110000)]))
    assert _kernels.utf8.inspect(np.frombuffer(text.encode(), np.uint8)) == (True, False)


@given(
    st.lists(st.tuples(st.sampled_from(["", "sevenli", "sixlet"]), st.text("aé\0", min_size=1, max_size=3))),
    st.sampled_from([1, 40_000, 2**33 - 1]),
)
def test_a_table_orders_its_words_as_python_does(spellings, scale):
    tokens, table = ["".join(parts) for parts in spellings], WordTable()
    table.include(tokens)
    table.counts[:] *= scale
    ids = table.in_vocabulary_order(np.arange(table.size))
    assert list(zip(table.words(ids), table.counts[ids] // scale, strict=True)) == naive.vocabulary(
        [tokens], 1
    )


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("from_file", [False, True])
def test_buffers_are_freed_without_a_garbage_collection(monkeypatch, write, threads, from_file):
    stores, make_pieces = [], reading.Pieces

    def watched(budget):
        stores.append(weakref.ref(pieces := make_pieces(budget)))
        return pieces

    monkeypatch.setattr(reading, "Pieces", watched)
    source = write("text.txt", b"a b c\n" * 9) if from_file else ["a b c"] * 9
    fe.Corpus.build(source)  # Numba's compiler leaves cycles of its own
    gc.disable()
    try:
        fe.Corpus.build(source, threads=threads)
        assert stores[-1]() is None
    finally:
        gc.enable()
