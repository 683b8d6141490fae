"""A save replaces only a file of its own kind, and none that has changed since it was loaded."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import fastemb as fe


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
