"""Saved files open in every later release.

The files in this folder were written by the first release of their format. Never write them again.
"""

import json
import pickle

import numpy as np
import pytest
from safetensors import safe_open

import fastemb as fe
from tests import naive
from tests.samples import SAVED, run_python, text_of

TEXT = ["a b a c", "c b d é a"]
WORDS = ["a", "b", "c", "d", "é"]


def test_corpus():
    corpus = fe.load(SAVED / "corpus-1.fe")
    assert (corpus.words, corpus.counts.tolist(), corpus.tokenizer) == (WORDS, [3, 2, 2, 1, 1], "words")
    assert text_of(corpus) == [line.split() for line in TEXT]


def test_vectors():
    vectors = fe.load(SAVED / "vectors-1.fe")
    assert (vectors.words, vectors.counts.tolist(), vectors.tokenizer) == (WORDS, [3, 2, 2, 1, 1], "words")
    assert np.array_equal(vectors.matrix, np.arange(15).reshape(5, 3) / 4)
    assert np.array_equal(vectors.context_matrix, -vectors.matrix) and vectors.contexts == WORDS
    assert (vectors.losses, vectors.options, vectors.singular_values.tolist()) == (
        [2.5, 2.25],
        {"dim": 3},
        [3, 2, 1],
    )


def test_counts_and_sparse_vectors():
    counts, sparse = fe.load(SAVED / "cooccurrence-1.fe"), fe.load(SAVED / "sparse-vectors-1.fe")
    assert counts.matrix.toarray()[0].tolist() == [1, 2, 1, 0.5, 1] and counts.options["window"] == 2
    assert (counts.matrix != fe.count(TEXT, window=2, min_count=1).matrix).nnz == 0
    assert sparse.words == sparse.contexts == WORDS
    np.testing.assert_allclose(sparse.matrix.toarray(), fe.association(counts).toarray(), atol=1e-6)


def test_encoder():
    encoder = fe.load(SAVED / "encoder-1.fe")
    weights, (direction,) = 0.1 / (0.1 + np.array([3, 1]) / 9), encoder.components
    pooled = weights @ np.array([[0, 0.25, 0.5], [3, 3.25, 3.5]]) / 2
    np.testing.assert_allclose(encoder.encode(["A É"])[0], pooled - pooled @ direction * direction, atol=1e-6)


def test_checkpoint(write):
    path, seen = write("run.ckpt", (SAVED / "checkpoint-1.fe").read_bytes()), []
    options = {
        "dim": 3,
        "min_count": 1,
        "subsample": 0,
        "epochs": 3,
        "on_epoch": lambda epoch: seen.append(epoch.number),
    }
    assert len(fe.train_sgns(TEXT, checkpoint=path, resume=True, **options).losses) == 3 and seen == [2, 3]


@pytest.mark.parametrize("kind", ["corpus", "counts", "vectors", "encoder"])
def test_the_safetensors_library_opens_what_we_save(request, tmp_path, kind):
    item = request.getfixturevalue(kind)
    item.save(tmp_path / "item.fe")
    with safe_open(tmp_path / "item.fe", "numpy") as file:
        assert file.metadata()["format_version"] == ("4" if kind == "encoder" else "1")
        assert json.loads(file.metadata()["tokenizer"]) == {"name": "words", "version": 4}
        assert file.get_tensor("words.bytes").tobytes().startswith(b"theofand")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"format_version":"1"', b'"format_version":"6"', "format version 6"),
        (b'version\\": 1', b'version\\": 7', "tokenizer"),
    ],
)
def test_newer_files_are_refused_by_name(write, old, new, message):
    with pytest.raises(fe.FastembError, match=f"{message}.*upgrade"):
        fe.load(write("newer.fe", (SAVED / "vectors-1.fe").read_bytes().replace(old, new)))


def test_any_word_can_be_saved(tmp_path):
    words = ["", "a\0b", "line\nbreak", " ", "\udcc3"]
    fe.Vectors(words, np.eye(5)).save(tmp_path / "odd.fe")
    assert fe.load(tmp_path / "odd.fe").words == words


def test_pickles_of_version_0_1():
    old = pickle.loads((SAVED / "objects-0.1.pickle").read_bytes())
    new = {kind: fe.load(SAVED / f"{kind}-1.fe") for kind in old}
    for kind in ("vectors", "sparse-vectors"):
        assert old[kind].most_similar("a") == new[kind].most_similar("a")
    assert np.array_equal(old["encoder"].encode(["A É"]), new["encoder"].encode(["A É"]))
    assert (fe.count(old["corpus"], window=2).matrix != old["cooccurrence"].matrix).nnz == 0


def test_pickles_of_version_0_2(tmp_path):
    """In a new process, where nothing has imported the modules that they name."""
    path = SAVED / "objects-0.2.pickle"
    run_python("import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))", path)
    old = pickle.loads(path.read_bytes())
    assert all(found is getattr(fe, name) for name, found in old.pop("functions").items())
    for name, item in old.items():
        item.save(tmp_path / "old.fe", overwrite=True)
        fe.load(SAVED / f"{name}.fe").save(tmp_path / "new.fe", overwrite=True)
        assert (tmp_path / "old.fe").read_bytes() == (tmp_path / "new.fe").read_bytes(), name
    assert old["index-2"].search(["b x7"], k=1)[0][0].id == "notes.txt:3"
    assert old["phrases-2"].join("a of é") == ["a_of_é"]


def test_pickles_of_the_release_with_format_3():
    """Each object had been queried, and its answer is stored beside it."""
    objects, answers = pickle.loads((SAVED / "objects-format-3.pickle").read_bytes())
    np.testing.assert_allclose(objects["encoder"].encode(["a bc"]), answers["encoder"], atol=1e-6)
    found = {
        "vectors": [objects["vectors"].most_similar("ab", discount=0)],
        "sparse": [objects["sparse"].most_similar("a", discount=0)],
        "index of a file": objects["index of a file"].search(["c d"], k=3),
        "numbered index": objects["numbered index"].search(["d e"], k=2),
        "weighted": objects["weighted"].recommend([["a"]], k=2),
    }
    for name, (hits,) in found.items():
        expected = answers[name] if name in ("vectors", "sparse") else answers[name][0]
        assert dict(hits) == pytest.approx(dict(expected), abs=1e-5), name
    assert objects["numbered index"].add(["a"]) == [5]


@pytest.mark.parametrize("name", ["subwords-2.fe", "float16-2.fe", "int8-encoder-2.fe"])
def test_subwords_and_compact_rows(name):
    """Bucket b of 8 holds (b, 1, −1) if b is odd, and the n-grams have two characters."""
    loaded = fe.load(SAVED / name)
    vectors = getattr(loaded, "vectors", loaded)
    assert (vectors.words, vectors.subwords) == (WORDS, (2, 2))
    assert vectors.dtype == name.split("-")[0].replace("subwords", "float32")
    np.testing.assert_allclose(vectors.matrix, np.arange(15).reshape(5, 3) / 4, atol=0.02)
    rows = [np.array([b, 1, -1]) * (b % 2) for b in naive.ngram_buckets("abcdé", 2, 2, 8)]
    np.testing.assert_allclose(vectors["abcdé"], np.mean(rows, axis=0), atol=0.02)
    if loaded is not vectors:
        np.testing.assert_allclose(loaded.encode(["A É"]), [[1.5, 1.75, 2]], atol=0.02)


def test_a_checkpoint_of_glove(write):
    path, seen = write("run.ckpt", (SAVED / "checkpoint-3.fe").read_bytes()), []
    with safe_open(path, "numpy") as file, pytest.warns(fe.FastembWarning, match="checkpoint"):
        assert file.metadata()["format_version"] == "3"
        assert np.array_equal(
            fe.load(path).matrix, file.get_tensor("matrix") + file.get_tensor("context_matrix")
        )
    options = {"dim": 3, "min_count": 1, "epochs": 3, "on_epoch": lambda epoch: seen.append(epoch.number)}
    assert len(fe.train_glove(TEXT, checkpoint=path, resume=True, **options).losses) == 3 and seen == [2, 3]


def test_an_emptied_index():
    index = fe.load(SAVED / "index-3.fe")
    assert (len(index), index.search(["a"]), index.add(["a"])) == (0, [[]], [2])


def test_a_checkpoint_with_subwords(write):
    """The order of the merged rows is part of the format."""
    path = write("run.ckpt", (SAVED / "checkpoint-2.fe").read_bytes())
    options = {"dim": 3, "min_count": 1, "subsample": 0, "epochs": 1, "subwords": (1, 3), "buckets": 99}
    options["learning_rate"] = 0.075
    resumed = fe.train_sgns(["ab abc cb abc", "ba ab"], checkpoint=path, resume=True, **options)
    np.testing.assert_allclose(
        resumed[["abc", "cb", "cab"]][:, 0], [-0.0550256, 0.0947326, 0.020538], atol=1e-6
    )


@pytest.mark.parametrize("name", ["phrases-2.fe", "joined-vectors-2.fe"])
def test_phrases(name):
    loaded = fe.load(SAVED / name)
    phrases = getattr(loaded, "phrases", loaded)
    assert list(phrases.scores) == ["a_of_é", "é_c", "a_of_é_c"] and phrases.options["passes"] == 2
    assert phrases.join("b A of é c a of é") == ["b", "a_of_é_c", "a_of_é"]


SPLIT = "a\xadb"  # two words for the first version of the tokenizer, and an unknown one for the second


def test_old_models_keep_their_tokenizer(tmp_path):
    old = pickle.loads((SAVED / "objects-0.1.pickle").read_bytes())
    for vectors in (fe.load(SAVED / "vectors-1.fe"), old["vectors"]):
        vectors.subset(WORDS[:3]).compact().save(tmp_path / "again.fe")
        trained = fe.train_sgns([f"{SPLIT} c"] * 9, init=vectors, tokenizer="words", subsample=0)
        assert trained.words == WORDS
        for model in (fe.load(tmp_path / "again.fe"), pickle.loads(pickle.dumps(vectors)), trained):
            encoder = fe.SentenceEncoder.fit(model, [], method="mean", tokenizer="words")
            assert model.tokenizer == "words" and np.array_equal(*encoder.encode([SPLIT, "a b"]))
    for encoder in (fe.load(SAVED / "encoder-1.fe"), old["encoder"]):
        assert np.array_equal(*encoder.encode([SPLIT, "a b"]))
    new = pickle.loads(pickle.dumps(fe.train_sgns([f"{SPLIT} c"] * 9, subsample=0)))
    assert new.words == ["ab", "c"] and fe.SentenceEncoder.fit(new, [], method="mean").encode([SPLIT]).any()


def test_a_checkpoint_keeps_its_tokenizer(write):
    path, text = write("run.ckpt", (SAVED / "checkpoint-1.fe").read_bytes()), [f"{SPLIT} a c", TEXT[1]]
    options = {"dim": 3, "subsample": 0, "epochs": 3, "checkpoint": path, "resume": True}
    with pytest.raises(fe.FastembError, match="pass the text itself"):
        fe.train_sgns(fe.Corpus.build(text, min_count=1), **options)
    for _ in range(2):  # the second time from the file that the first run wrote
        assert fe.train_sgns(text, min_count=1, **options).words == WORDS


def test_the_model2vec_export_follows_the_tokenizer(tmp_path):
    from model2vec import StaticModel

    texts = [SPLIT, "İyi \u200cb", "a\u200db \u0301c❤\ufe0f", "c e\xad\u0301"]
    latest = fe.Vectors(["ab", "iyi", "a\u200db", "c", "b", "é"], np.eye(6), tokenizer="words")
    for vectors in (fe.load(SAVED / "vectors-1.fe"), latest):
        encoder = fe.SentenceEncoder.fit(vectors, [], method="mean", unknown="skip")
        fe.export(encoder, tmp_path / "folder", format="model2vec")
        theirs = StaticModel.from_pretrained(str(tmp_path / "folder")).encode(texts)
        np.testing.assert_allclose(theirs, encoder.encode(texts), atol=1e-6)


def test_an_index_whose_encoder_hashes_unknown_tokens():
    """The rows are those of "a", "" and "b x7", in the lines 1 to 3 of notes.txt."""
    index = fe.load(SAVED / "index-2.fe")
    assert index.ids == ["notes.txt:1", "notes.txt:2", "notes.txt:3"]
    assert index.search(["X\xad7 b"], k=1) == [[("notes.txt:3", pytest.approx(1))]]
    assert index.encoder.encode(["a x7"])[0] * 2 - [1, 1, 1] == pytest.approx(naive.random_signs("x7", 3))


def test_what_the_second_tokenizer_made_keeps_it(tmp_path):
    text, old = ["\ufb01 fi"], fe.load(SAVED / "subwords-2.fe")
    options = {"min_count": 1, "subsample": 0, "epochs": 1}
    assert fe.train_sgns(text, **options).words == ["fi"]
    old.save(tmp_path / "again.fe")
    pickled = pickle.loads((SAVED / "objects-0.2.pickle").read_bytes())["subwords-2"]
    for model in (old, fe.load(tmp_path / "again.fe"), pickle.loads(pickle.dumps(old)), pickled):
        assert {"\ufb01", "fi"} <= {*fe.train_sgns(text, init=model, **options).words}


@pytest.mark.filterwarnings("ignore:the model knows only")
def test_an_older_encoder_keeps_its_rules_for_tokens(tmp_path):
    fe.load(SAVED / "encoder-1.fe").compact().save(tmp_path / "again.fe")
    pickled = pickle.loads((SAVED / "objects-0.1.pickle").read_bytes())["encoder"]
    for encoder in (fe.load(SAVED / "encoder-1.fe"), fe.load(tmp_path / "again.fe"), pickled):
        assert np.array_equal(*encoder.encode(["a x7", "a"]))
        assert np.array_equal(*encoder.encode([["a", "B"], ["a"]]))
    with safe_open(tmp_path / "again.fe", "numpy") as file:
        assert file.metadata()["format_version"] == "1"


@pytest.mark.parametrize("name", ["encoder-4.fe", "index-4.fe"])
def test_an_encoder_that_looks_tokens_up_again(name):
    """It has the rows of vectors-1.fe, and takes their plain mean."""
    loaded = fe.load(SAVED / name)
    encoder = getattr(loaded, "encoder", loaded)
    np.testing.assert_allclose(encoder.encode([["A", "É."]]), [[1.5, 1.75, 2]])
    assert np.sign(encoder.encode(["a x7"])[0]) == pytest.approx(naive.random_signs("x7", 3))


def test_pickles_of_the_release_with_format_4():
    """Each object had been queried, and its answer is stored beside it."""
    objects, answers = pickle.loads((SAVED / "objects-format-4.pickle").read_bytes())
    for name in ("built index", "index of a file", "given index"):
        (hits,) = objects[name].search(["lost card b"], k=3)
        assert [hit.id for hit in hits] == [hit.id for hit in answers[name][0]], name
        assert hits[0].text == "lost card 4111" and answers[name][0][0].text is None
    np.testing.assert_allclose(objects["encoder"].encode(["A bc"]), answers["encoder"], atol=1e-6)
    np.testing.assert_allclose(objects["vectors"]["cards"], answers["vectors"], atol=1e-6)
    assert objects["corpus"].tokenizer == "whitespace"
    assert objects["phrases"].join("Late parcel") == ["late_parcel"]
    assert objects["comparison"].overlap == 1
    assert objects["built index"].add(["a"]) == [5]


def test_an_older_index_forgets_words_only_if_it_has_trained_its_encoder():
    objects, _ = pickle.loads((SAVED / "objects-format-4.pickle").read_bytes())
    for index in (fe.load(SAVED / "built-index-4.fe"), objects["built index"]):
        index.remove([2])
        assert "card" in index.encoder.vectors and "4111" not in index.encoder.vectors
    objects["given index"].remove(["y"])
    assert "4111" in objects["given index"].encoder.vectors


def test_pickles_of_the_release_with_format_5():
    """Each object had been queried, and its answer is stored beside it."""
    objects, answers = pickle.loads((SAVED / "objects-format-5.pickle").read_bytes())
    for name in ("built index", "given index"):
        (hits,) = objects[name].search(["lost cards"], k=3)
        assert dict(hits) == pytest.approx(answers[name], abs=1e-5), name
        assert hits[0].text == "lost card 4111"
    np.testing.assert_allclose(objects["encoder"].encode(["A 银行卡"]), answers["encoder"], atol=1e-6)
    assert dict(objects["vectors"].most_similar("cards", k=3)) == pytest.approx(answers["vectors"], abs=1e-5)
    assert objects["corpus"].words == answers["corpus"]
    assert objects["built index"].add(["a"]) == [5]


def test_an_index_with_small_copies():
    """It has 200 texts, so its copies fill several blocks and decide which rows are read."""
    with safe_open(SAVED / "copies-4.fe", "numpy") as file:
        assert file.get_tensor("copies.blocks").shape == (13, 128)
        rows = file.get_tensor("rows")
    index = fe.load(SAVED / "copies-4.fe")
    nearest = np.argsort(-rows @ rows.T, axis=1)[:, :3]
    assert [[hit.id for hit in hits] for hits in index.search(rows, k=3)] == nearest.tolist()
