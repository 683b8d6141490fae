"""`SentenceVectorizer` follows scikit-learn's conventions, and works in its pipelines and searches."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fastemb as fe
from fastemb.integrations.sklearn import SentenceVectorizer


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


def test_a_data_frame_keeps_its_index(vectors, lines):
    frame = pd.DataFrame({"text": lines[:100], "number": range(100)}).sample(frac=1, random_state=0)
    columns = ColumnTransformer([("text", SentenceVectorizer(vectors), "text")], remainder="passthrough")
    for found in (columns.set_output(transform="pandas").fit_transform(frame), columns.transform(frame)):
        assert found.index.tolist() == found.iloc[:, -1].tolist() == frame.index.tolist()
        assert np.array_equal(found.iloc[:, :-1], columns["text"].encoder_.encode(list(frame["text"])))


def test_the_vectorizer_trains_subwords_when_it_needs_them(lines):
    options = {"dim": 8, "subsample": 0, "buckets": 5000}
    vectorizer = SentenceVectorizer(whiten=True, unknown="subwords", train_options=options).fit(lines)
    assert vectorizer.transform(["catt1"]).any() and vectorizer.encoder_.options["whiten"]


@pytest.mark.filterwarnings("ignore:the model knows only")
def test_the_vectorizer_normalises(lines):
    rows = SentenceVectorizer(train_options={"dim": 8, "epochs": 1}).fit_transform(lines)
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-5)
