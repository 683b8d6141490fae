"""fastText's .bin files go to and from the real fastText and gensim."""

import gzip
import shutil
import struct
import subprocess
import tracemalloc

import numpy as np
import pytest
from gensim.models import FastText
from gensim.models.fasttext import FastTextKeyedVectors, load_facebook_model, save_facebook_model
from gensim.test.utils import datapath

import fastemb as fe
from fastemb.integrations.gensim import from_gensim, to_gensim

UNKNOWN = ["cat99", "мореход", "art𝒶𝒶", "landlords", "který", "日本語", "x"]
needs_fasttext = pytest.mark.skipif(not shutil.which("fasttext"), reason="needs the fasttext program")


def fasttext(*arguments, words=()):
    command = ["fasttext", *map(str, arguments)]
    return subprocess.run(command, input="\n".join(words).encode(), capture_output=True, check=True).stdout


def assert_fasttext_agrees(path, model):
    words = [*model.words, *UNKNOWN * bool(model.subwords)]
    lines = fasttext("print-word-vectors", path, words=words).splitlines()
    printed = np.array([line.split()[1:] for line in lines], float)
    np.testing.assert_allclose(model[words], printed, rtol=1e-4, atol=1e-5)  # it prints five digits


def assert_gensim_agrees(keyed, model):
    words = [word for word in model.words if word != "</s>"] + UNKNOWN * bool(model.subwords)
    assert keyed.index_to_key == model.words
    np.testing.assert_allclose(model[words], keyed[words], atol=1e-5)


@needs_fasttext
@pytest.mark.parametrize(
    "flags", ["skipgram", "cbow -minn 1 -maxn 4", "skipgram -loss hs", "skipgram -maxn 0"], ids=str
)
def test_fasttexts_files_go_both_ways(write, lines, tmp_path, flags):
    text = write("text.txt", "\n".join(lines).replace("sea", "море"))
    fasttext(*flags.split(), *f"-input {text} -output {tmp_path / 'm'} -dim 9 -bucket 999 -thread 12".split())
    model = fe.load(tmp_path / "m.bin")
    assert "</s>" in model and (model.context_matrix is None) == ("hs" in flags)
    assert model.counts[model.index("</s>")] == len(lines) - 1
    assert_fasttext_agrees(tmp_path / "m.bin", model)
    fe.export(model, tmp_path / "again.bin", format="fasttext-bin")
    assert_fasttext_agrees(tmp_path / "again.bin", model)


@pytest.mark.parametrize("kind", ["subwords", "int8", "no subwords or counts"])
def test_fasttext_and_gensim_load_ours(subword_vectors, tmp_path, kind):
    model = {
        "subwords": subword_vectors.subset(subword_vectors.words[::-1]),
        "int8": subword_vectors.compact(dtype="int8"),
        "no subwords or counts": fe.Vectors(subword_vectors.words, subword_vectors.matrix),
    }[kind]
    fe.export(model, path := tmp_path / "ours.bin", format="fasttext-bin")
    assert_gensim_agrees(load_facebook_model(str(path)).wv, model)
    again = fe.load(path)
    assert_gensim_agrees(to_gensim(again), model)
    assert np.array_equal(again.counts, model.counts) and np.array_equal(
        again.context_matrix, model.context_matrix
    )
    if shutil.which("fasttext"):
        assert_fasttext_agrees(path, model)


@pytest.mark.parametrize(
    "name", ["lee_fasttext", "lee_fasttext_new", "non_ascii_fasttext", "crime-and-punishment"]
)
@pytest.mark.parametrize("compressed", [False, True])
def test_old_and_new_layouts(name, compressed, write):
    path = datapath(f"{name}.bin")
    theirs = load_facebook_model(path)
    with open(path, "rb") as file:
        path = write("model", gzip.compress(file.read())) if compressed else path
    model, first = fe.load(path), fe.load(path, limit=20)
    assert_gensim_agrees(theirs.wv, model)
    assert np.array_equal(model.context_matrix, theirs.syn1neg)
    assert first.words == model.words[:20]
    assert np.array_equal(first[[*first.words, "landlords"]], model[[*first.words, "landlords"]])


def test_gensims_models_go_both_ways(lines, tmp_path):
    text = [[*line.replace("sea", "море").split(), "</s>"] for line in lines]
    theirs = FastText(text, vector_size=8, bucket=500, min_n=2, max_n=4, epochs=1)
    model = from_gensim(theirs)
    assert model.subwords == (2, 4) and np.array_equal(model.context_matrix, theirs.syn1neg)
    assert_gensim_agrees(theirs.wv, model)
    save_facebook_model(theirs, str(tmp_path / "theirs.bin"))
    assert_gensim_agrees(theirs.wv, fe.load(tmp_path / "theirs.bin"))
    to_gensim(model).save(str(tmp_path / "keyed"))  # gensim composes the words again as it loads
    keyed = FastTextKeyedVectors.load(str(tmp_path / "keyed"))
    assert_gensim_agrees(keyed, model)
    np.testing.assert_allclose(keyed["</s>"], model["</s>"], atol=1e-5)


def test_a_supervised_model_is_refused_by_name():
    with pytest.raises(fe.FastembError, match="supervised"):
        fe.load(datapath("pang_lee_polarity_fasttext.bin"))


@needs_fasttext
@pytest.mark.parametrize("flags", ["", "-cutoff 300"])
def test_a_quantised_model_is_refused_by_name(write, lines, tmp_path, flags):
    text = write("text.txt", "".join(f"__label__{len(line) % 2} {line}\n" for line in lines))
    files = f"-input {text} -output {tmp_path / 'm'} -thread 1".split()
    fasttext("supervised", *files, *"-dim 4 -wordNgrams 2 -bucket 999".split(" "))  # noqa: SIM905
    fasttext("quantize", *files, *flags.split())
    with pytest.raises(fe.FastembError, match="quantised"):
        fe.load(tmp_path / "m.ftz")
    with pytest.raises(fe.FastembError, match="supervised"):
        fe.load(tmp_path / "m.bin")


@pytest.mark.parametrize("format", ["word2vec-binary", "glove", "npz", "projector"])
def test_other_formats_say_what_they_drop(subword_vectors, tmp_path, format):
    with pytest.warns(fe.FastembWarning, match="drops the subwords.*fasttext-bin keeps them"):
        fe.export(subword_vectors, tmp_path / "out", format=format)
    assert np.array_equal(fe.load(tmp_path / "out").matrix, subword_vectors.matrix)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("compress", [bytes, gzip.compress], ids=["plain", "compressed"])
@pytest.mark.parametrize(
    ("place", "value"), [(8, 10**6), (8, -1), (40, 10**8), (40, 2**31 - 1), (48, 10**6), (64, 10**7), (4, 13)]
)
def test_a_header_that_lies_allocates_nothing(write, compress, place, value):
    with open(datapath("lee_fasttext_new.bin"), "rb") as file:
        data = bytearray(file.read())
    for at in (place, 68) if place == 64 else (place,):
        struct.pack_into("<i", data, at, value)
    path = write("model.bin", compress(data))

    def load():
        with pytest.raises(fe.FastembError):
            fe.load(path)

    assert peak_bytes(load) < 5e6


def test_loading_holds_the_rows_once(tmp_path):
    theirs = FastText([["a", "b"]], min_count=1, bucket=200_000)
    save_facebook_model(theirs, str(tmp_path / "m.bin"))
    fe.load(datapath("lee_fasttext.bin"))
    assert peak_bytes(lambda: fe.load(tmp_path / "m.bin")) < 1.3 * (tmp_path / "m.bin").stat().st_size


def test_words_that_are_not_utf8_get_a_warning():
    with pytest.warns(fe.FastembWarning, match="not UTF-8"):
        fe.load(datapath("cp852_fasttext.bin"))


def test_the_line_end_had_ngrams_in_the_old_layout():
    model, printed = fe.load(datapath("lee_fasttext.bin")), fe.load(datapath("lee_fasttext.vec"))
    assert model["</s>"][0] == pytest.approx(-0.6019, abs=1e-4)
    np.testing.assert_allclose(model["</s>"], printed["</s>"], atol=1e-4)


@needs_fasttext
def test_a_label_in_the_text_makes_no_classifier(write, lines, tmp_path):
    text = write("text.txt", "\n".join(f"__label__a {line}" for line in lines))
    fasttext(*f"skipgram -input {text} -output {tmp_path / 'm'} -dim 9 -bucket 999 -thread 12".split())
    model = fe.load(tmp_path / "m.bin")
    assert "__label__a" not in model.words
    assert_fasttext_agrees(tmp_path / "m.bin", model)
