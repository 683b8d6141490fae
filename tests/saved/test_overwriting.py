"""A save replaces only what it may, and gives away nothing that it should not."""

import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import fastemb as fe
from fastemb._base import atomic

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX's permissions or terminals")


@pytest.fixture(scope="module")
def skipping_encoder(vectors, lines):
    return fe.SentenceEncoder.fit(vectors, lines, unknown="skip")


@pytest.mark.parametrize(
    "line",
    [
        "train -o notes.txt text.txt",
        "train -o notes.txt text.txt --format fastemb",
        "count -o notes.txt text.txt --format fastemb",
        "convert model.fe notes.txt",
        "convert model.fe v.txt --write-vocab notes.txt",
        "sif model.fe text.txt -o notes.txt",
        "encode encoder.fe text.txt -o notes.txt",
        "index encoder.fe text.txt -o notes.txt",
        "phrases text.txt -o notes.txt",
        "phrases text.txt --save notes.txt",
        "combine model.fe model.fe -o notes.txt",
    ],
)
def test_a_command_replaces_only_its_own_kind(run, write, encoder, line):
    encoder.save("encoder.fe")
    notes = write("notes.txt", "the only copy of my corpus\nand more of it\n")
    assert "--overwrite" in run(line, 1).err
    assert notes.read_text().startswith("the only copy")
    run(f"{line} --overwrite")
    assert not notes.read_bytes().startswith(b"the only copy")


@pytest.mark.parametrize("format", ["fastemb", "word2vec-binary", "word2vec-text", "glove", "npz"])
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


def test_an_export_spares_a_folder_s_own_files(skipping_encoder, write, tmp_path):
    config = write("config.json", '{"database": "mine"}')
    with pytest.raises(FileExistsError, match=r"config\.json exists"):
        fe.export(skipping_encoder, tmp_path, format="model2vec")
    assert [*tmp_path.iterdir()] == [config]
    fe.export(skipping_encoder, tmp_path, format="model2vec", overwrite=True)
    fe.export(skipping_encoder, tmp_path, format="model2vec")
    assert json.loads(config.read_text())["model_type"] == "model2vec"


def test_the_name_tells_the_format(run, vectors):
    fe.export(vectors, "x.txt")
    assert Path("x.txt").read_text().startswith(f"{len(vectors)} 24\nthe ")
    run("train text.txt -o v.bin --dim 3")
    assert Path("v.bin").read_bytes().startswith(b"%d 3\nthe " % len(vectors))
    assert fe.load("v.bin").dim == 3
    with pytest.raises(fe.FastembError, match="cannot tell the format"):
        fe.export(vectors, "x.csv")


@needs_posix
@pytest.mark.parametrize("format", ["fastemb", "glove", "projector"])
def test_a_replaced_file_is_never_more_readable(vectors, tmp_path, monkeypatch, format):
    def files():
        return [path for path in tmp_path.rglob("*") if path.is_file()]

    def is_private(path):
        return any(not part.stat().st_mode & 0o077 for part in (path, path.parent) if part != tmp_path)

    def replace(target, new):
        drafts.append(is_private(new))
        real_replace(target, new)

    fe.export(vectors, tmp_path / "out", format=format)
    group = 12345 if os.getuid() == 0 else os.getgid()
    for path in files():
        path.chmod(0o640)
        os.chown(path, -1, group)
    drafts = []
    real_replace = atomic._replace
    monkeypatch.setattr(atomic, "_replace", replace)
    fe.export(vectors, tmp_path / "out", format=format)
    assert drafts and all(drafts)
    assert {(stat.S_IMODE(path.stat().st_mode), path.stat().st_gid) for path in files()} == {(0o640, group)}


@pytest.mark.parametrize("train", [fe.train_sgns, fe.train_sppmi])
def test_a_subset_keeps_only_its_own_phrases(lines, tmp_path, train):
    text = lines + ["cat1 ada lovelace cat2", "law1 new york city hall law2"] * 30
    phrases = fe.Phrases.learn(text, scoring="npmi", threshold=0.9, passes=2)
    model = train(text, phrases=phrases)
    assert "ada_lovelace" in model
    model.subset(["law2", "new_york_city_hall"]).save(tmp_path / "subset.fe")
    assert b"lovelace" not in (tmp_path / "subset.fe").read_bytes()
    assert fe.load(tmp_path / "subset.fe").phrases.join("New York City Hall") == ["new_york_city_hall"]
    assert model.subset(["the", "and"]).phrases is None


def test_words_stay_text_in_the_projector_s_files(tmp_path):
    words = ["=1+1", "+a", "-b", "@c", "'=d", '"=e"', "-5", "'tis", "plain"]
    fe.export(fe.Vectors(words, np.eye(9) / 2), tmp_path, format="projector")
    cells = (tmp_path / "metadata.tsv").read_text().splitlines()
    assert cells == ["'=1+1", "'+a", "'-b", "'@c", "''=d", '\'"=e"', "-5", "'tis", "plain"]
    assert fe.load(tmp_path).words == words


@needs_posix
def test_words_stay_text_on_a_terminal(tmp_path):
    fe.Vectors(["\x1b]0;title\x07"], [[0.5]]).save(tmp_path / "model.fe")
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "fastemb", "convert", tmp_path / "model.fe", "-", "--format", "glove"]
    subprocess.run(command, stdout=terminal, check=True)
    shown = os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
    assert shown.startswith(rb"\x1b]0;title\x07 0.5")


@pytest.mark.parametrize("format", ["glove", "projector"])
def test_a_first_word_that_looks_like_a_byte_order_mark(tmp_path, format):
    model = fe.Vectors(["\ufeffa", "a"], np.eye(2) / 2)
    with pytest.raises(fe.FastembError, match="byte order mark"):
        fe.export(model, tmp_path / "out", format=format)
    fe.export(model, tmp_path / "out.txt")
    assert fe.load(tmp_path / "out.txt").words == model.words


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


def test_a_second_run_on_a_checkpoint_s_path_is_refused(corpus, tmp_path):
    def start_another(epoch):
        for resume in (False, True):
            with pytest.raises(FileExistsError, match="another run is using the checkpoint"):
                fe.train_cbow(corpus, checkpoint=path, resume=resume)
        tried.append(path.exists())

    path = tmp_path / "run.ckpt"
    tried = []
    fe.train_sgns(corpus, dim=4, epochs=1, checkpoint=path, on_epoch=start_another)
    assert tried == [False]
    assert [*tmp_path.iterdir()] == [path]


def test_an_id_that_could_not_be_saved_is_refused(encoder, tmp_path):
    index = encoder.index(["cat1"], ["first"])
    with pytest.raises(fe.FastembError, match="lone surrogate"):
        index.add(["cat2"], ["\ud83d"])
    index.save(tmp_path / "index.fe")
    assert fe.load(tmp_path / "index.fe").ids == ["first"]
