"""An export picks its format, spares other files, and writes words that read back as they were."""

import json
from pathlib import Path

import numpy as np
import pytest

import fastemb as fe


@pytest.mark.filterwarnings("ignore:the model knows only")
def test_the_model2vec_export_warns_of_what_it_drops(encoder, tmp_path):
    with pytest.warns(fe.FastembWarning, match="drops unknown tokens"):
        fe.export(encoder, tmp_path / "folder", format="model2vec")


@pytest.fixture(scope="module")
def skipping_encoder(vectors, lines):
    return fe.SentenceEncoder.fit(vectors, lines, unknown="skip")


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


def test_words_stay_text_in_the_projector_s_files(tmp_path):
    words = ["=1+1", "+a", "-b", "@c", "'=d", '"=e"', "-5", "'tis", "plain"]
    fe.export(fe.Vectors(words, np.eye(9) / 2), tmp_path, format="projector")
    cells = (tmp_path / "metadata.tsv").read_text().splitlines()
    assert cells == ["'=1+1", "'+a", "'-b", "'@c", "''=d", '\'"=e"', "-5", "'tis", "plain"]
    assert fe.load(tmp_path).words == words


@pytest.mark.parametrize("format", ["glove", "projector"])
def test_a_first_word_that_looks_like_a_byte_order_mark(tmp_path, format):
    model = fe.Vectors(["\ufeffa", "a"], np.eye(2) / 2)
    with pytest.raises(fe.FastembError, match="byte order mark"):
        fe.export(model, tmp_path / "out", format=format)
    fe.export(model, tmp_path / "out.txt")
    assert fe.load(tmp_path / "out.txt").words == model.words
