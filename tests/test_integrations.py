import sys

import numpy as np
import pytest
from gensim.models import KeyedVectors, Word2Vec
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fastemb as fe
from fastemb.integrations.gensim import from_gensim, to_gensim
from fastemb.integrations.sklearn import SentenceVectorizer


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
        pipeline, {"sentencevectorizer__components": [0, 1]}, cv=2, n_jobs=2, error_score="raise"
    )
    assert search.fit(np.array(lines), ["cat" in line for line in lines]).best_score_ > 0.95
    assert search.predict(["cat1 cat2", "law1 law2"]).tolist() == [True, False]


def test_sklearn_conventions(vectors, lines, encoder):
    transformer = clone(SentenceVectorizer(vectors))
    with pytest.raises(NotFittedError):
        transformer.transform(lines)
    np.testing.assert_allclose(transformer.fit_transform(iter(lines)), encoder.encode(lines), atol=1e-6)
    assert len(transformer.get_feature_names_out()) == 24
    assert SentenceVectorizer(train_options={"dim": 6}).fit_transform(np.array(lines)[:, None]).shape == (
        len(lines),
        6,
    )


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
