"""Archives, Parquet, pipes and columns serve as sources, and limits hold while they are read."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import threading
import time
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fastemb as fe
from fastemb._input import archives
from tests.samples import assert_rows, text_of

TEXTS = ["the cat0", "the law1"]

FILES = {
    "a.txt": b"one two\n",
    "b/c.jsonl.gz": gzip.compress(b'{"text": "three"}\n'),
    "b/d.csv": b"text\nfour\n",
}
CLUTTER = {"b/_SUCCESS": b"done", "__MACOSX/._a.txt": b"\0\0\0", ".hidden": b"no", "b/empty.csv": b""}
TOKENS = [["one", "two"], ["three"], ["four"]]


def read(source, **options):
    return text_of(fe.Corpus.build(source, min_count=1, **options))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name in reversed(files):
            archive.writestr(name, files[name])
    return data.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def test_an_archive_reads_as_its_folder_does(write, tmp_path):
    for name, content in (files := FILES | CLUTTER).items():
        (tmp_path / "folder" / name).parent.mkdir(parents=True, exist_ok=True)
        write(f"folder/{name}", content)
    assert read(tmp_path / "folder") == TOKENS
    for content in (zipped(files), tarred(files), gzip.compress(tarred(files))):
        assert read(write("texts", content)) == TOKENS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped(FILES)[:-30], "damaged or cut"),
        (tarred(FILES)[:1024], "damaged or cut"),
        (tarred(FILES)[:1100], "damaged or cut"),
        (tarred(FILES)[:515], "damaged or cut"),
        (gzip.compress(tarred(FILES))[:-3], "damaged or cut"),
        (zipped({"[Content_Types].xml": b"<x/>"}), "Office document"),
        (zipped({"inner.zip": zipped(FILES)}), "inner.zip is a zip archive inside"),
        (zipped(FILES, zipfile.ZIP_BZIP2), "rare method"),
    ],
    ids=lambda _: "",
)
def test_unusable_archives(write, content, message):
    with pytest.raises(fe.FastembError, match=message):
        read(write("texts", content))


def test_vectors_in_an_archive(write):
    files = {"model.txt": b"1 2\ncat 0.5 1\n", "README": b"about", "meta.json": b"{}"}
    for pack in (zipped, tarred):
        assert fe.load(write("vectors", pack(files)))["cat"].tolist() == [0.5, 1]
        with pytest.raises(fe.FastembError, match=r"model\.txt.*other\.txt"):
            fe.load(write("vectors", pack(files | {"other.txt": b"a 1 2\n"})))


def test_parquet(tmp_path, write):
    frame = pd.DataFrame({"id": [1, 2, 3], "story": ["one two", None, "three"]})
    (tmp_path / "out").mkdir()
    frame.to_parquet(path := tmp_path / "out" / "part-0.parquet", row_group_size=2)
    write("out/_SUCCESS", "")
    assert read(tmp_path / "out", field="story") == read(path, field=2) == TOKENS[:2]
    for source, options, message in (
        (path, {}, "'id', 'story'"),
        (path, {"field": "id"}, "row 1.*not a string"),
        (write("cut", path.read_bytes()[:-9]), {}, "as Parquet"),
    ):
        with pytest.raises(fe.FastembError, match=message):
            read(source, **options)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_compressed_pipe_whose_first_byte_arrives_alone(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    def send(packed):
        with open(pipe, "wb", buffering=0) as file:
            file.write(packed[:1])
            time.sleep(0.2)
            file.write(packed[1:])

    (sender := threading.Thread(target=send, args=[gzip.compress(b"one two\n")])).start()
    assert read(pipe) == TOKENS[:1]
    sender.join()


def test_columns(encoder):
    expected = encoder.encode(["", "cat1 sea2", ""])
    column = pd.Series([np.nan, "cat1 sea2", None])
    for source in (column, column.astype("string"), column.to_numpy(), column.str.split()):
        assert np.array_equal(encoder.encode(source), expected)
    for use in (encoder.encode, read):
        with pytest.raises(fe.FastembError, match="one column"):
            use(column.to_frame().values)


def test_names_of_files_are_never_text(text_file):
    names = [str(text_file)] * 2
    for source in (iter(names), np.array(names), pd.Series(names), set(names)):
        with pytest.raises(fe.FastembError, match="Path"):
            read(source)
    assert len(read(iter([*names, "text"]))) == 3


@pytest.mark.parametrize("text", ['<doc id="1" url="?curid=1">\nTea is hot.\n</doc>\n', "<p>Tea.</p>\n"])
def test_markup_warns(write, text):
    with pytest.warns(fe.FastembWarning, match="markup"):
        read(write("wiki_00", text))
    assert read(["if a <b and c> d, <unk> </s>"])


def test_escapes_that_give_half_a_character(write):
    path = write("a.txt", rb"one \udcf7\udcbf\udcbf\udcbf two")
    with pytest.raises(fe.FastembError, match="not valid unicode-escape"):
        read(path, encoding="unicode_escape")
    assert read(path, encoding="unicode_escape", errors="replace") == TOKENS[:1]


@pytest.mark.parametrize(
    ("name", "start", "repeated", "use", "message"),
    [
        ("a.csv.zst", b'id,text\n1,"open\n', b"more text " * 20 + b"\n", read, "never closes"),
        ("a.csv.zst", b'id,text\n1,"open\n', b'a","b' * 100 + b"\n", read, "never closes"),
        ("a.csv.zst", b"id,text\n", b"1," + b"a " * 8_000_000 + b"\n", read, "longer than the limit"),
        ("a.csv.zst", b"id,text\n", b"1,a" + b"," * 900_000 + b"\n", read, "100,000 columns"),
        ("a.jsonl.zst", b'{"text": "a", "wide": [', b"[]," * 300_000, read, "longer than the limit"),
        ("a.zst", b"word", b" 1" * 500_000, fe.load, "longer than the limit"),
        ("a.zst", b"", b"word" + b" 1" * 100_000 + b"\n", fe.load, "claims vectors of dim"),
    ],
    ids=lambda _: "",
)
def test_input_past_a_limit_is_refused_before_it_fills_the_memory(write, name, start, repeated, use, message):
    """Each file stands for at least 10 GB."""
    compress, many = archives.COMPRESSORS[".zst"].compress, repeated * (1 + 10_000_000 // len(repeated))
    path = write(name, compress(start) + compress(many) * 1000)
    tracemalloc.start()
    try:
        with pytest.raises(fe.FastembError, match=message):
            use(path)
        assert tracemalloc.get_traced_memory()[1] < 400_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("field", [None, "text"])
@pytest.mark.parametrize("container", ["folder", "zip", "tar"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("train.csv", "text,label\nthe cat0,1\nthe law1,0\n"),
        ("train.jsonl", '{"text": "the cat0"}\n{"text": "the law1"}\n'),
    ],
)
def test_a_readme_beside_records_is_no_data(encoder, tmp_path, write, container, field, name, content):
    (folder := tmp_path / "folder").mkdir()
    files = {"LICENSE": "the sea1\n", "README.md": "# the art1\nof sea2\n", name: content}
    with zipfile.ZipFile(tmp_path / "zip", "w") as zipped, tarfile.open(tmp_path / "tar", "w:gz") as tar:
        for member, text in files.items():
            zipped.write(write(f"folder/{member}", text), member)
            tar.add(folder / member, member)
    assert_rows(encoder, tmp_path / container, TEXTS, field=field)


def test_a_readme_among_plain_texts_is_one_of_them(encoder, write, tmp_path):
    write("README.md", "the cat0\n"), write("notes.txt", "the law1\n")
    assert_rows(encoder, tmp_path, TEXTS)


@pytest.mark.parametrize("packer", [lzma, bz2])
def test_streams_with_padding_between_them(encoder, write, packer):
    first, second = (packer.compress(f"{text}\n".encode()) for text in TEXTS)
    assert_rows(encoder, write("padded", first + bytes(8) + second + bytes(4)), TEXTS)
    with pytest.raises(fe.FastembError, match="damaged"):
        encoder.encode(write("damaged", first + b"?" + second[1:]))


def test_zstandard_with_a_long_window(encoder, write, monkeypatch):
    packer = archives.zstd.ZstdCompressor(options={archives.zstd.CompressionParameter.window_log: 29})
    path = write("long.zst", packer.compress("\n".join(TEXTS).encode()) + packer.flush())
    assert_rows(encoder, path, TEXTS)
    monkeypatch.setattr(archives, "usable_memory", lambda: 1 << 29)
    with pytest.raises(MemoryError, match="window"):
        encoder.encode(path)


@pytest.mark.parametrize("kind", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_a_sparse_matrix_is_sent_to_the_call_that_takes_one(kind):
    with pytest.raises(fe.FastembError, match="from_triples"):
        fe.train_sgns(kind(np.eye(3)))
    assert fe.Cooccurrence.from_triples(kind(np.eye(3))).matrix.nnz == 3
