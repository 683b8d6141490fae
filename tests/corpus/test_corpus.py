"""`Corpus.build` gives the same ids from any source, and refuses what it cannot read."""

import gzip
import json
import os
import unicodedata
from pathlib import Path

import numpy as np
import pytest

import fastemb as fe
from fastemb import _kernels
from fastemb._input import archives
from fastemb._tokens import word_table
from fastemb._tokens.word_tokenizer import WORDS
from tests import naive
from tests.samples import text_of, zipf_lines

CLEAN = 'Café au lait\nthe naïve, "quoted" café\nlast line\n'
TOKENS = [["café", "au", "lait"], ["the", "naïve", "quoted", "café"], ["last", "line"]]
TEXTS = CLEAN.splitlines()


def read(source, **options):
    return text_of(fe.Corpus.build(source, min_count=1, **options))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "\n\n" + CLEAN.replace("\n", "\n \n\n"),
        unicodedata.normalize("NFD", CLEAN),
        *(module.compress(CLEAN.encode()) for module in archives.COMPRESSORS.values()),
        gzip.compress(CLEAN.encode()[:4]) + gzip.compress(CLEAN.encode()[4:]),
    ],
    ids=lambda _: "",
)
@pytest.mark.parametrize("chunk", [1 << 20, 5])
def test_ways_to_save_a_file(write, monkeypatch, content, chunk):
    monkeypatch.setattr(archives, "CHUNK_BYTES", chunk)
    assert read(write("any.name", content)) == TOKENS


def test_utf32_needs_its_name(write):
    path = write("a.txt", CLEAN.encode("utf-32"))
    with pytest.raises(fe.FastembError, match="UTF-32, set encoding"):
        read(path)
    assert read(path, encoding="utf-32") == TOKENS


@pytest.mark.parametrize("module", archives.COMPRESSORS.values())
def test_cut_archive(write, lines, module):
    packed = module.compress("\n".join(lines).encode())
    with pytest.raises(fe.FastembError, match=r"cut\.txt is a damaged"):
        read(write("cut.txt", packed[: len(packed) // 2]))


@pytest.mark.parametrize("separator", [" ", ",", "\u3000"])
def test_one_very_long_line(write, separator):
    corpus = fe.Corpus.build(write("long.txt", f"é{separator}日本語{separator}" * 500_000), memory="1MB")
    assert dict(zip(corpus.words, corpus.counts, strict=True)) == {"é": 500_000, "日本語": 500_000}
    assert np.flatnonzero(corpus._ids < 0).tolist() == [1_000_000]


def test_the_same_from_any_source_threads_and_memory(write, tmp_path):
    lists = zipf_lines(20_000, 30_000)
    strings = [" ".join(tokens) for tokens in lists]
    (tmp_path / "folder").mkdir()
    parts = [write("folder/a.txt", "\n".join(strings[:9])), write("folder/b.txt", "\n".join(strings[9:]))]
    write("folder/.hidden", "not text of ours " * 9)
    expected = fe.Corpus.build(lists, threads=1)
    assert list(zip(expected.words, expected.counts, strict=True)) == naive.vocabulary(lists, 5)
    for source, threads in (
        (strings, 2),
        (iter(strings), 7),
        (iter(lists), 3),
        (parts, 64),
        (str(tmp_path / "folder"), 2),
    ):
        corpus = fe.Corpus.build(source, threads=threads, memory="100KB", temp_dir=tmp_path)
        assert corpus.words == expected.words
        assert np.array_equal(corpus._ids, expected._ids)
    if os.name == "nt":  # where a temporary file has a name for as long as it is in use
        del corpus
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


def test_rare_words_go_and_lines_close_up():
    lines = ["a x b", "y", "b a\nb c c"]
    assert text_of(fe.Corpus.build(lines, min_count=2)) == [["a", "b"], ["b", "a", "b", "c", "c"]]
    assert fe.Corpus.build(lines, min_count=1, max_vocab=2).words == ["b", "a"]


@pytest.mark.parametrize("chunk", [1 << 20, 4])
def test_bytes_that_are_not_utf8(write, monkeypatch, chunk):
    monkeypatch.setattr(archives, "CHUNK_BYTES", chunk)
    path = write("old.txt", "one\r\ntwo\r\ncafé x\r\n".encode("cp1252"))
    with pytest.raises(fe.FastembError, match=r"old\.txt, line 3.*encoding.*errors"):
        read(path)
    assert read(path, encoding="cp1252")[2] == ["café", "x"]
    assert read(path, errors="replace")[2] == ["caf", "x"]


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


RECORDS = {
    "a.jsonl": "".join(json.dumps({"id": i, "text": text}) + "\n" for i, text in enumerate(TEXTS)),
    "json.txt": "".join(json.dumps({"id": i, "text": text}) + "\n" for i, text in enumerate(TEXTS)),
    "a.csv": "id,Text\n" + "".join(f"{i},{quoted(text)}\n" for i, text in enumerate(TEXTS)),
    "excel.csv": "sep=;\nMy title;\n;\nid;text\n"
    + "".join(f"{i};{quoted(text)}\n" for i, text in enumerate(TEXTS)),
    "broken.csv": "text,id\n" + "".join(f"{quoted(text.replace(' ', chr(10)))},1\n" for text in TEXTS),
    "broken.tsv": "id\ttext\n" + "".join(f"1\t{quoted(text.replace(' ', chr(10)))}\n" for text in TEXTS),
    "stray.tsv": "id\ttext\n" + "".join(f'1\t"{text}\n' for text in TEXTS),
    "single.csv": "text\n" + "".join(f"{quoted(text)}\n" for text in TEXTS),
}


@pytest.mark.parametrize("name", RECORDS)
def test_records(write, name):
    path = write(name, RECORDS[name])
    assert read(path) == read(path, field="text") == TOKENS


def test_a_field_must_be_chosen_when_none_is_evident(write):
    for path in (write("a.csv", "title,story\nx,y z\n"), write("a.jsonl", '{"title": "x", "story": "y z"}')):
        for field in (None, "plot"):
            with pytest.raises(fe.FastembError, match="'title', 'story'"):
                read(path, field=field)
        assert read(path, field="story") == [["y", "z"]]
    assert read(write("bare.tsv", "1\ty z\n2\tw\n"), field=2) == [["y", "z"], ["w"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"%PDF-1.7\nwords", "a PDF"),
        ("a.txt", "", "empty"),
        ("a.txt", "... !!!", "no words"),
        ("a.txt", "a few words", "min_count=5 leaves no words"),
        ("a.txt", CLEAN.encode("utf-16-le"), "utf-16-le"),
        ("a.txt", "x" * 3_000_000, "token of more than"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', "line 2"),
        ("a.jsonl", '{"text": "a"}\n{"text": 3}', "line 2.*not a string"),
        ("a.csv", 'id,text\n1,a\n2,"open\n3,b\n', "line 3.*never closes"),
        ("a.csv", "id,text\n1,a\n1,a\n2,b,c\n", "line 4: 3 columns"),
    ],
    ids=lambda _: "",
)
def test_unusable_files(write, name, content, message):
    with pytest.raises(fe.FastembError, match=message) as raised:
        fe.Corpus.build(write(name, content))
    assert isinstance(raised.value, ValueError)


def test_unusable_sources(text_file):
    with pytest.raises(FileNotFoundError, match="nowhere") as raised:
        fe.Corpus.build("nowhere.txt")
    assert isinstance(raised.value, fe.FastembError)
    cases = [
        ([str(text_file)], "Path"),
        (["a", 7], "item 1"),
        ([["a"], "b"], "item 1"),
        ([[1.5]], "strings"),
    ]
    cases += [
        ([b"a"], "item 0"),
        (["\ud800"], "surrogate"),
        ([["a\udcff"]], "surrogate"),
        ([Path(text_file), 3], "paths only"),
    ]
    for source, message in [*cases, ([], "empty"), (5, "expected a path")]:
        with pytest.raises(fe.FastembError, match=message):
            fe.Corpus.build(source)
    with pytest.raises(fe.FastembError, match="encoding cannot be used"):
        fe.Corpus.build(["a"], encoding="latin-1")


def test_stated_limits(monkeypatch):
    with pytest.warns(fe.FastembWarning, match="left out 1 token"):
        assert read(["a " + "x" * 5000 + " b"]) == [["a", "b"]]
    monkeypatch.setattr(word_table, "MAX_DISTINCT_WORDS", 10)
    with pytest.raises(fe.FastembError, match="more than 10 distinct"):
        read([list("abcdefghijk")])


def test_counts_go_past_32_bits():
    table = word_table.WordTable(["a"])
    table.counts[0] = 2**32 - 1
    table.add(table.look_up(WORDS.split(b"a a\n")))
    assert table.counts.tolist() == [2**32 + 1]
    assert table.ids(["b"])[0] == _kernels.word_table.MISSING


def test_an_error_in_the_source_reaches_the_caller(lines, tmp_path):
    def failing():
        yield from lines * 30
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        fe.Corpus.build(failing(), memory="1KB", temp_dir=tmp_path, threads=3)
    assert not list(tmp_path.iterdir())
