"""Damage to a saved file gives the right result or our error, whether the file is read whole or mapped."""

import json
import os
import pickle
import shutil
import sys

import numpy as np
import pytest

import fastemb as fe
from fastemb._cli.main import main
from fastemb._saved import container

KINDS = [
    "corpus",
    "counts",
    "sparse",
    "vectors",
    "subwords",
    "int8",
    "phrases",
    "encoder",
    "index",
    "checkpoint",
]
FLIPS = 150


@pytest.fixture(scope="module")
def folder(tmp_path_factory, lines, corpus, counts, vectors, subword_vectors, encoder):
    folder = tmp_path_factory.mktemp("saved")
    items = {
        "corpus": corpus,
        "counts": counts,
        "sparse": fe.train_sppmi(counts),
        "vectors": vectors,
        "subwords": subword_vectors,
        "int8": subword_vectors.compact(dtype="int8"),
        "phrases": fe.Phrases.learn(lines, threshold=0.1),
        "encoder": encoder,
        "index": encoder.index(lines[:99], ids=lines[:99]),
    }
    for kind, item in items.items():
        item.save(folder / kind)
    fe.train_glove(counts, dim=4, epochs=1, checkpoint=folder / "checkpoint")
    return folder


@pytest.fixture(params=["read whole", "mapped"])
def is_mapped(request, monkeypatch):
    if request.param == "mapped":
        monkeypatch.setattr(container, "SMALL_FILE_BYTES", 0)
    return request.param == "mapped"


def answers(item):
    """To questions that read all of it."""
    if isinstance(item, fe.Corpus):
        return item.words, fe.count(item, threads=1).matrix.data.tobytes()
    if isinstance(item, fe.Cooccurrence):
        return item.words, fe.association(item).toarray().tobytes()
    if isinstance(item, fe.Phrases):
        return item.scores
    if isinstance(item, fe.SentenceEncoder):
        item.warm_up()
        return item.encode(item.vectors.words).tobytes()
    if isinstance(item, fe.SentenceIndex):
        item.encoder.warm_up()
        return item.search(["cat1", "sea2 law3"], k=99)
    has_contexts = getattr(item, "context_matrix", None) is not None
    return item.most_similar("cat1", k=99), has_contexts and item.predict("cat1", k=99), item.options


@pytest.mark.parametrize("kind", KINDS)
def test_a_flipped_bit_changes_no_answer(folder, tmp_path, is_mapped, kind):
    content = (folder / kind).read_bytes()
    expected = answers(fe.load(folder / kind))
    generator = np.random.default_rng(0)
    header = 8 + int.from_bytes(content[:8], "little")
    places = [
        *generator.integers(header, size=FLIPS // 2),
        *generator.integers(len(content), size=FLIPS // 2),
    ]
    refused = 0
    for number, place in enumerate(places):
        damaged = bytearray(content)
        damaged[place] ^= 1 << generator.integers(8)
        path = tmp_path / f"{number}.fe"
        path.write_bytes(damaged)
        try:
            assert answers(fe.load(path)) == expected, place
        except fe.FastembError:
            refused += 1
    assert refused == FLIPS or (is_mapped and refused >= FLIPS // 2)


@pytest.mark.parametrize("kind", KINDS)
def test_info_tests_every_checksum(folder, tmp_path, capsys, is_mapped, kind):
    assert main(["info", str(folder / kind)]) == 0
    assert "correct" in capsys.readouterr().out
    damaged = bytearray((folder / kind).read_bytes())
    damaged[len(damaged) * 9 // 10] ^= 1
    (tmp_path / "damaged.fe").write_bytes(damaged)
    assert main(["info", str(tmp_path / "damaged.fe")]) == 1
    assert "does not match its checksum" in capsys.readouterr().err


def test_a_large_model_opens_unread_and_passes_no_damage_on(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(container, "SMALL_FILE_BYTES", 0)
    content = bytearray((folder / "vectors").read_bytes())
    content[content.index(fe.load(folder / "vectors").matrix[9].tobytes())] ^= 1
    (tmp_path / "damaged.fe").write_bytes(content)
    model = fe.load(tmp_path / "damaged.fe")
    for pass_on in (
        lambda: model.save(tmp_path / "copy.fe"),
        lambda: fe.export(model, tmp_path / "copy.txt"),
        lambda: pickle.dumps(model),
        lambda: model.compact(dtype="int8"),
        lambda: model.subset(model.words).save(tmp_path / "copy.fe"),
        lambda: fe.train_sgns(["cat1 cat2"], init=model),
    ):
        with pytest.raises(fe.FastembError, match="matrix does not match its checksum"):
            pass_on()


@pytest.mark.parametrize("other_size", [False, True])
def test_a_file_that_is_copied_over_a_loaded_one(vectors, tmp_path, is_mapped, other_size):
    if is_mapped and sys.platform == "win32":
        pytest.skip("Windows lets nobody write over a mapped file")
    words = vectors.words[: 5 if other_size else None]
    fe.Vectors(vectors.words, vectors.matrix).save(tmp_path / "model.fe")
    fe.Vectors(words, vectors.matrix[::-1][: len(words)]).save(tmp_path / "other.fe")
    os.utime(tmp_path / "model.fe", (0, 0))  # or the clock might not tick before the copy
    model = fe.load(tmp_path / "model.fe")
    expected = model.most_similar("cat1")
    os.utime(tmp_path / "model.fe", (1, 1))
    assert model.most_similar("cat1") == expected
    shutil.copyfile(tmp_path / "other.fe", tmp_path / "model.fe")
    if is_mapped:
        with pytest.raises(fe.FastembError, match="written over while it was loaded"):
            model.most_similar("cat1")
    else:
        assert model.most_similar("cat1") == expected


def test_what_was_loaded_can_be_saved_in_its_place(run, encoder, is_mapped):
    """Windows replaces no file that is mapped."""
    encoder.index(["cat1"]).save("index.fe")
    index = fe.load("index.fe")
    index.add(["sea1"])
    index.save("index.fe")
    assert len(fe.load("index.fe")) == 2
    run("train text.txt --init model.fe -o model.fe --epochs 1")
    assert len(fe.load("model.fe").losses) == 1


@pytest.mark.parametrize(
    ("kind", "tensor", "read"),
    [
        ("vectors", "matrix", lambda model: model.matrix),
        ("vectors", "matrix", lambda model: model["cat1"]),
        ("vectors", "matrix", lambda model: model.similarity("cat1", "cat2")),
        ("vectors", "context_matrix", lambda model: model.context_matrix),
        ("subwords", "ngrams.rows", lambda model: model["cat1x"]),
        ("int8", "matrix", lambda model: model.matrix),
        ("encoder", "matrix", lambda encoder: encoder.encode(["cat1"])),
        ("index", "rows", lambda index: index.matrix),
    ],
)
def test_every_read_of_a_mapped_tensor_is_checked(folder, write, monkeypatch, kind, tensor, read):
    monkeypatch.setattr(container, "SMALL_FILE_BYTES", 0)
    content = bytearray((folder / kind).read_bytes())
    header = 8 + int.from_bytes(content[:8], "little")
    stop = header + json.loads(content[8:header])[tensor]["data_offsets"][1]
    content[stop - 64 : stop] = bytes(64)
    if kind == "index" and sys.platform == "win32":
        pytest.skip("an index is read whole there, and so is checked when it is loaded")
    item = fe.load(write("damaged.fe", bytes(content)))
    with pytest.raises(fe.FastembError, match=f"{tensor} does not match its checksum"):
        read(item)


@pytest.mark.parametrize("kind", ["corpus", "counts", "vectors", "int8", "encoder", "index"])
def test_a_mapped_file_pickles_as_plain_arrays(folder, is_mapped, kind):
    item = fe.load(folder / kind)
    expected = answers(item)
    pickled = pickle.dumps(item)
    assert b"CheckedArray" not in pickled
    assert answers(pickle.loads(pickled)) == expected
