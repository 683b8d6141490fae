"""`fastemb word2vec` stands in for word2vec.c in a script."""

import numpy as np
import pytest
from gensim.models import KeyedVectors

import fastemb as fe
from fastemb._cli.main import main
from tests import naive
from tests.samples import knows_the_topics


def word2vec(flags):
    return main(["word2vec", *flags.split()])


@pytest.mark.parametrize(
    ("flags", "train", "rate"), [("", fe.train_cbow, 0.05), ("-cbow 0", fe.train_sgns, 0.025)]
)
def test_its_defaults(text_file, tmp_path, flags, train, rate):
    assert word2vec(f"-train {text_file} -output {tmp_path / 'v.txt'} -threads 1 {flags}") == 0
    keyed = KeyedVectors.load_word2vec_format(tmp_path / "v.txt")
    expected = train(text_file, subsample=1e-3, learning_rate=rate, epochs=5, threads=1)
    assert keyed.index_to_key == ["</s>", *expected.words] and np.array_equal(
        keyed.vectors[1:], expected.matrix
    )


def test_the_flags_of_its_demo_script(write, lines, tmp_path, capsys):
    text = write("text.csv", "\n".join(lines).replace("the", "The,").encode().replace(b"and", b"caf\xe9"))
    flags = "-cbow 1 -size 20 -window 8 -negative 25 -hs 0 -sample 0 -threads 20 -binary 1 -iter 3 -debug 0"
    assert word2vec(f"-train {text} -output {tmp_path / 'v'} -save-vocab {tmp_path / 'vocab'} {flags}") == 0
    assert capsys.readouterr().err == ""
    with pytest.warns(fe.FastembWarning, match="not UTF-8"):
        vectors = fe.load(tmp_path / "v", vocab=tmp_path / "vocab")
    assert vectors.words[:4] == ["</s>", "The,", "of", "caf\udce9"] and vectors.counts[0] == len(lines)
    assert vectors.dim == 20 and knows_the_topics(vectors)


@pytest.mark.parametrize("flags", ["-cbow 0 -negative 0", "-cbow 1 -negative 0", "-cbow 1"])
def test_hierarchical_softmax(text_file, tmp_path, flags):
    common = f"-train {text_file} -threads 1 -sample 0 -size 20"
    assert word2vec(f"{common} -output {tmp_path / 'v'} -hs 1 {flags}") == 0
    assert word2vec(f"{common} -output {tmp_path / 'plain'} {flags[:7]}") == 0
    found, plain = fe.load(tmp_path / "v"), fe.load(tmp_path / "plain")
    assert (
        knows_the_topics(found) and found.words == plain.words and not np.allclose(found.matrix, plain.matrix)
    )


@pytest.mark.parametrize("count", [9, 500])
def test_classes_are_word2vecs_k_means(text_file, tmp_path, count):
    flags = f"-train {text_file} -threads 1 -sample 0 -size 20"
    assert word2vec(f"{flags} -output {tmp_path / 'v'}") == 0
    assert word2vec(f"{flags} -output {tmp_path / 'classes'} -classes {count}") == 0
    vectors = fe.load(tmp_path / "v")
    classes = np.arange(len(vectors)) % count
    for _ in range(10):
        centres = naive.unit(np.array([vectors.matrix[classes == i].sum(axis=0) for i in range(count)]))
        classes = np.where(centres.any(axis=1), vectors.matrix @ centres.T, -np.inf).argmax(axis=1)
    expected = [f"{word} {number}" for word, number in zip(vectors.words, classes, strict=True)]
    assert (tmp_path / "classes").read_text().splitlines() == expected


def test_read_vocab(text_file, write, tmp_path):
    vocab = write("vocab", "</s> 3\ncat1 50\nabsent 70\ncat2 40\ncat3 2\n")
    assert word2vec(f"-train {text_file} -output {tmp_path / 'v'} -read-vocab {vocab} -sample 0") == 0
    assert fe.load(tmp_path / "v").words == ["</s>", "absent", "cat1", "cat2"]
    other = write("other", "absent 70\n")
    assert word2vec(f"-train {text_file} -output {tmp_path / 'v'} -read-vocab {other}") == 1


@pytest.mark.parametrize("flags", ["-classes -1", "-negative 0", "-size 0", "-alpha 0"])
def test_refusals_name_the_flag(text_file, tmp_path, capsys, flags):
    assert word2vec(f"-train {text_file} -output {tmp_path / 'v'} {flags}") == 2
    assert f"error: {flags.split()[0]} " in capsys.readouterr().err and not (tmp_path / "v").exists()


@pytest.mark.parametrize("flags", ["", "-hs 1"])
def test_a_word_without_neighbours_has_a_row_of_zeros(write, lines, tmp_path, flags):
    text = write("text.txt", "\n".join(lines + ["hermit"] * 400))
    assert word2vec(f"-train {text} -output {tmp_path / 'v.txt'} -iter 1 {flags}") == 0
    model = fe.load(tmp_path / "v.txt")
    assert [word for word in model.words if not model[word].any()] == ["hermit"]
