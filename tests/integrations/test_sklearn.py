import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from gensim.models import FastText, KeyedVectors, Word2Vec
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fastemb as fe
from fastemb.integrations.gensim import from_gensim, to_gensim
from fastemb.integrations.sklearn import SentenceVectorizer
from tests.systems import IS_WINE

PROCESSES = 1 if IS_WINE else 2  # joblib's pool hangs under Wine


def test_gensim_round_trip(vectors):
    keyed = to_gensim(vectors)
    assert [word for word, _ in keyed.most_similar("cat0")] == [
        word for word, _ in vectors.most_similar("cat0")
    ]
    back = from_gensim(keyed)
    assert back.words == vectors.words and np.array_equal(back.matrix, vectors.matrix)
    assert np.array_equal(back.counts, vectors.counts)


def test_gensim_models_bring_contexts_but_no_invented_counts(lines, vectors, tmp_path):
    model = Word2Vec([line.split() for line in lines], vector_size=8, epochs=1)
    found = from_gensim(model)
    assert np.array_equal(found.context_matrix, model.syn1neg) and found.counts[0] == vectors.counts[0]
    fe.export(vectors, tmp_path / "vectors.bin")
    assert (
        from_gensim(KeyedVectors.load_word2vec_format(tmp_path / "vectors.bin", binary=True)).counts is None
    )


@pytest.mark.parametrize("by_path", [False, True])
def test_sklearn_grid_search(vectors, lines, tmp_path, by_path):
    vectors.save(tmp_path / "vectors.fe")
    pipeline = make_pipeline(
        SentenceVectorizer(tmp_path / "vectors.fe" if by_path else vectors, normalize=True),
        LogisticRegression(),
    )
    search = GridSearchCV(
        pipeline, {"sentencevectorizer__components": [0, 1]}, cv=2, n_jobs=PROCESSES, error_score="raise"
    )
    assert search.fit(np.array(lines), ["cat" in line for line in lines]).best_score_ > 0.95
    assert search.predict(["cat1 cat2", "law1 law2"]).tolist() == [True, False]


def test_sklearn_conventions(vectors, lines, encoder):
    transformer = clone(SentenceVectorizer(vectors, normalize=False))
    with pytest.raises(NotFittedError):
        transformer.transform(lines)
    np.testing.assert_allclose(transformer.fit_transform(iter(lines)), encoder.encode(lines), atol=1e-6)
    assert len(transformer.get_feature_names_out()) == 24
    assert SentenceVectorizer(train_options={"dim": 6}).fit_transform(np.array(lines)[:, None]).shape == (
        len(lines),
        6,
    )


def test_sklearn_trains_an_encoder_whose_options_can_be_searched(lines):
    texts = lines[:300]
    labels = ["cat" in line for line in texts]
    pipeline = make_pipeline(SentenceVectorizer(epochs=2), LogisticRegression())
    grid = {"sentencevectorizer__dim": [16, 32], "sentencevectorizer__use_labels": [False, True]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(texts, labels)
    assert search.best_score_ > 0.95
    supervised = SentenceVectorizer(dim=16, epochs=2, use_labels=True).fit_transform(texts, labels)
    assert np.array_equal(supervised, fe.train_encoder(texts, labels=labels, dim=16, epochs=2).encode(texts))
    repooled = SentenceVectorizer(dim=16, epochs=2, method="mean").fit(texts).encoder_
    assert (repooled.options["method"], repooled.dim) == ("mean", 16)
    with pytest.raises(fe.FastembError, match="needs the labels"):
        SentenceVectorizer(use_labels=True).fit(texts)


def test_sklearn_takes_a_fitted_encoder(encoder, lines, tmp_path):
    encoder.save(tmp_path / "encoder.fe")
    expected = encoder.encode(lines[:9])
    for given in (encoder, tmp_path / "encoder.fe"):
        found = clone(SentenceVectorizer(given)).fit(["other texts"]).transform(lines[:9])
        np.testing.assert_allclose(found, expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-6)
    assert not encoder.options["normalize"]
    for options in ({"dim": 8}, {"whiten": True}):
        with pytest.raises(fe.FastembError, match="cannot be used"):
            SentenceVectorizer(encoder, **options).fit(lines)


def test_spacy(vectors):
    import spacy

    from fastemb.integrations.spacy import to_spacy

    nlp = spacy.blank("en")
    to_spacy(vectors, nlp.vocab)
    first, second, unknown = nlp("The cat1 dog")
    assert np.array_equal(first.vector, vectors["the"]) and not unknown.has_vector
    assert first.similarity(second) == pytest.approx(vectors.similarity("the", "cat1"), abs=1e-5)


@pytest.mark.parametrize(
    ("module", "needed", "extra"),
    [("integrations.gensim", "gensim.models", "gensim"), ("integrations.sklearn", "sklearn.base", "sklearn"),
     ("integrations.spacy", "spacy.vectors", "spacy"), ("distributed", "distributed", "dask")],
)  # fmt: skip
def test_a_missing_extra_is_named(monkeypatch, module, needed, extra):
    monkeypatch.setitem(sys.modules, needed, None)
    monkeypatch.delitem(sys.modules, f"fastemb.{module}", raising=False)
    with pytest.raises(ImportError, match=f"extra '{extra}'") as raised:
        __import__(f"fastemb.{module}")
    assert isinstance(raised.value, fe.FastembError)


def test_a_data_frame_keeps_its_index(vectors, lines):
    frame = pd.DataFrame({"text": lines[:100], "number": range(100)}).sample(frac=1, random_state=0)
    columns = ColumnTransformer([("text", SentenceVectorizer(vectors), "text")], remainder="passthrough")
    for found in (columns.set_output(transform="pandas").fit_transform(frame), columns.transform(frame)):
        assert found.index.tolist() == found.iloc[:, -1].tolist() == frame.index.tolist()
        assert np.array_equal(found.iloc[:, :-1], columns["text"].encoder_.encode(list(frame["text"])))


def test_spacy_finds_vectors_without_a_vocab_and_after_saving(vectors, tmp_path):
    import spacy

    from fastemb.integrations.spacy import to_spacy

    nlp = spacy.blank("en")
    to_spacy(vectors, nlp.vocab)
    nlp.to_disk(tmp_path / "nlp")
    assert np.array_equal(nlp("tHe").vector, vectors["the"])
    for vocab in (
        to_spacy(vectors),
        spacy.load(tmp_path / "nlp").vocab,
        pickle.loads(pickle.dumps(nlp)).vocab,
    ):
        assert all(np.array_equal(vocab[word].vector, vectors["the"]) for word in ("the", "The", "THE"))
        assert vocab.strings[vocab.vectors.most_similar(vectors[["cat1"]])[0][0, 0]] == "cat1"


def test_from_gensim_leaves_out_unused_rows():
    keyed = KeyedVectors(2, count=4)
    keyed.add_vector("a", [1, 2])
    keyed.add_vector("None", [3, 4])
    found = from_gensim(keyed)
    assert found.words == ["a", "None"] and found.matrix.tolist() == [[1, 2], [3, 4]]


def test_vectors_for_all_keeps_real_counts_alone(lines, vectors, tmp_path):
    def counts(keyed, *more):
        return from_gensim(keyed.vectors_for_all(["law3", "the", "cat1", *more], copy_vecattrs=True)).counts

    fe.export(vectors, tmp_path / "vectors.bin")
    assert counts(KeyedVectors.load_word2vec_format(tmp_path / "vectors.bin", binary=True)) is None
    trained = FastText([line.split() for line in lines], vector_size=8, epochs=1, bucket=99).wv
    assert counts(trained).tolist() == vectors.subset(["law3", "the", "cat1"]).counts.tolist()
    assert counts(trained, "unseen") is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda _: fe.train_sgns([], vector_size=9, workers=2),
            "here it is dim; workers .* here it is threads",
        ),
        (lambda _: fe.train_cbow(sentences=[], sg=1), "here it is source; .* call train_sgns"),
        (lambda _: fe.Corpus.build([], workers=2), "here it is threads"),
        (lambda vectors: vectors.most_similar("cat1", topn=3), "here it is k"),
    ],
)
def test_gensims_keywords_are_answered_with_ours(vectors, call, message):
    with pytest.raises(TypeError, match=message) as raised:
        call(vectors)
    assert isinstance(raised.value, fe.FastembError)


def test_the_vectorizer_trains_subwords_when_it_needs_them(lines):
    options = {"dim": 8, "subsample": 0, "buckets": 5000}
    vectorizer = SentenceVectorizer(whiten=True, unknown="subwords", train_options=options).fit(lines)
    assert vectorizer.transform(["catt1"]).any() and vectorizer.encoder_.options["whiten"]


def test_spacy_prunes_to_the_most_frequent_words(vectors):
    from fastemb.integrations.spacy import to_spacy

    (vocab := to_spacy(vectors)).prune_vectors(20)
    assert len(np.unique(vocab.vectors.data, axis=0)) == 20
    assert all(np.array_equal(vocab[word].vector, vectors[word]) for word in vectors.words[:15])
