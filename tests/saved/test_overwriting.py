"""A save replaces only a file of its own kind, and none that has changed since it was loaded."""

import io
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import fastemb as fe


@pytest.mark.parametrize("format", ["fastemb", "word2vec-binary", "word2vec-text", "npz"])
def test_a_save_replaces_an_empty_file_and_its_own_kind(vectors, corpus, write, format):
    path = write("out", "")
    for _ in range(2):
        fe.export(vectors, path, format=format)
    with pytest.raises(FileExistsError, match="set overwrite"):
        corpus.save(path)
    corpus.save(path, overwrite=True)
    with pytest.raises(FileExistsError, match="set overwrite"):
        fe.export(vectors, path, format=format)
    assert fe.load(path).token_count == corpus.token_count


def test_a_save_over_a_file_that_changed_since_loading_is_refused(encoder, tmp_path):
    path = tmp_path / "index.fe"
    encoder.index(["cat1"], ["first"]).save(path)
    mine, theirs = fe.load(path), fe.load(path)
    for name in ("theirs", "theirs again"):
        theirs.add(["sea1"], [name])
        theirs.save(path)
    mine.add(["law1"], ["mine"])
    with pytest.raises(FileExistsError, match="has changed since it was loaded"):
        mine.save(path)
    assert fe.load(path).ids == ["first", "theirs", "theirs again"]
    mine.save(path, overwrite=True)
    assert fe.load(path).ids == ["first", "mine"]


def test_every_add_that_is_saved_survives(encoder, tmp_path):
    def add(name):
        # Windows refuses to open a file in the moment of its replacement, and to replace an open one.
        with suppress(FileExistsError, PermissionError):
            index = fe.load(path)
            index.add(["cat1"], [name])
            index.save(path)
            return name

    path = tmp_path / "index.fe"
    encoder.index([], ids=[]).save(path)
    with ThreadPoolExecutor(3) as pool:
        saved = {*pool.map(add, [f"text{i}" for i in range(40)])} - {None}
    assert saved and {*fe.load(path).ids} == saved
    assert [*tmp_path.iterdir()] == [path]


def test_every_path_that_an_object_knows_is_guarded(encoder, tmp_path):
    paths = [tmp_path / name for name in ("loaded.fe", "backup.fe", "live.fe")]
    encoder.index(["cat1"], ["first"]).save(paths[0])
    mine = fe.load(paths[0])
    mine.save(paths[1])
    mine.save(paths[2])
    for path in paths:
        theirs = fe.load(path)
        theirs.add(["sea1"], ["theirs"])
        theirs.save(path)
    for index in (mine, pickle.loads(pickle.dumps(mine))):
        for path in paths:
            with pytest.raises(FileExistsError, match="has changed since"):
                index.save(path)
            assert fe.load(path).ids == ["first", "theirs"]


def npy_of(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def npz_of(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("line", "name", "content"),
    [
        ("convert model.fe {}", "prices.txt", "apple 1.20\nbread 2.50\n"),
        ("convert model.fe {} --format glove", "prices.txt", "apple 1.20\nbread 2.50\n"),
        ("convert model.fe {}", "edges.txt", "1 2\n2 3\n3 1\n"),
        ("convert model.fe {}", "edges.txt", "2 2\n1 2 0.5\n2 3 0.5\n3 1 0.5\n"),
        ("convert model.fe {}", "size.txt", "640 480\n"),
        ("convert model.fe {}", "board.bin", b"2 1\n\x00\x01\x02 rest of a user's file"),
        ("convert model.fe {}", "mine.npz", npz_of(words=["a"], counts=[1])),
        ("convert model.fe v.txt --write-vocab {}", "phones.txt", "anna 5550123\n"),
        ("count text.txt -o {}", "table.bin", struct.pack("<iid", 1, 2, 3.0)),
        ("phrases text.txt -o {}", "requirements.txt", "typing_extensions\nnumpy\n"),
        ("encode encoder.fe text.txt -o {}", "labels.npy", npy_of(np.arange(9, dtype=np.float32))),
        ("encode encoder.fe text.txt -o {}", "labels.npy", npy_of(np.eye(3, dtype=int))),
        ("plot model.fe -o {}", "page.svg", "<html><body><svg></svg></body></html>"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_file_that_only_looks_like_the_output_is_kept(run, write, encoder, line, name, content):
    encoder.save("encoder.fe")
    path = write(name, content)
    before = path.read_bytes()
    assert "--overwrite" in run(line.format(name), 1).err
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "line",
    [
        "convert model.fe out.fe",
        "convert model.fe out.txt",
        "convert model.fe out.txt.gz",
        "convert model.fe out.vec",
        "convert model.fe out.bin",
        "convert model.fe out.bin.zst",
        "convert model.fe out.npz",
        "convert subwords.fe out.bin --format fasttext-bin",
        "convert encoder.fe out --format model2vec",
        "count text.txt -o out.npz",
        "encode encoder.fe text.txt -o out.npy",
        "plot model.fe -k 3 -o out.png",
        "plot model.fe -k 3 -o out.svg",
    ],
)
def test_a_format_with_a_signature_or_a_header_can_be_written_twice(
    run, vectors, subword_vectors, lines, line
):
    subword_vectors.save("subwords.fe")
    fe.SentenceEncoder.fit(vectors, lines, unknown="skip").save("encoder.fe")
    run(line)
    run(line)


@pytest.mark.parametrize("dim", [1, 2, 3, 300])
@pytest.mark.parametrize("name", ["out.txt", "out.bin"])
def test_word2vec_s_header_is_known_at_any_size(tmp_path, name, dim):
    words = ["</s>", "1", "é\xa0", *(f"w{number}" for number in range(1200))]
    for count in (1, len(words), 2):
        matrix = np.random.default_rng(count).normal(size=(count, dim)).round(count % 3)
        fe.export(fe.Vectors(words[:count], matrix), tmp_path / name)
    assert len(fe.load(tmp_path / name)) == 2


def test_the_word2vec_command_replaces_its_outputs_but_not_its_input(run, write):
    write("out.txt", "notes\n")
    write("vocab.txt", "notes\n")
    run("word2vec -train text.txt -output out.txt -save-vocab vocab.txt -iter 1 -size 4")
    assert fe.load("out.txt", vocab="vocab.txt").dim == 4
    assert "also an input" in run("word2vec -train text.txt -output text.txt", 2).err
