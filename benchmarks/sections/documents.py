"""This section compares document vectors: Doc2Vec with and without our patch, our own recipe, and TF-IDF."""

import json
import lzma
import re
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import Section, Table, cell, seconds, speedup

MODELS = {"DBOW": {"dm": 0}, "DM": {"dm": 1}}
INFERRED = slice(None, None, 4)  # of the test reviews
Lists = list[list[str]]


def _reviews(path: str) -> tuple[Lists, np.ndarray, np.ndarray]:
    """Return the reviews' tokens, their labels, and a mask of those that train the classifier."""
    with lzma.open(path) as file:
        rows = [json.loads(line) for line in file]
    labels, splits = (np.array([row[name] for row in rows]) for name in ("label", "split"))
    return [re.findall(r"\w+", row["text"].lower()) for row in rows], labels, splits == "train"


def _classifier(features: Any, labels: np.ndarray, is_known: np.ndarray) -> tuple[Any, dict[str, float]]:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer

    fitted = make_pipeline(Normalizer(), LogisticRegression(max_iter=1000))
    fitted.fit(features[is_known], labels[is_known])
    return fitted, {"accuracy": float(fitted.score(features[~is_known], labels[~is_known]))}


def with_doc2vec(
    clock: Clock, path: str, threads: int, options: dict[str, int], patched: bool
) -> dict[str, float]:
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    from fastemb.integrations.gensim import patch

    lists, labels, is_known = _reviews(path)
    documents = [TaggedDocument(words, [number]) for number, words in enumerate(lists)]
    with clock():
        if patched:
            patch()
        model = Doc2Vec(documents, workers=threads, **options)
    (classifier, found), tested = (
        _classifier(model.dv.vectors, labels, is_known),
        np.flatnonzero(~is_known)[INFERRED],
    )
    with clock("infer"):
        inferred = [model.infer_vector(lists[number]) for number in tested]
    return found | {"inferred": float(classifier.score(inferred, labels[tested]))}


def with_encoder(clock: Clock, path: str, threads: int, window: int) -> dict[str, float]:
    lists, labels, is_known = _reviews(path)
    with clock():
        vectors = fe.train_sgns(lists, window=window, threads=threads)
        features = fe.SentenceEncoder.fit(vectors, lists, threads=threads).encode(lists, threads=threads)
    return _classifier(features, labels, is_known)[1]


def with_tfidf(clock: Clock, path: str) -> dict[str, float]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    lists, labels, is_known = _reviews(path)
    with clock():
        features = TfidfVectorizer(analyzer=list, min_df=5, sublinear_tf=True).fit_transform(lists)
    return _classifier(features, labels, is_known)[1]


def run(bench: Bench) -> Section:
    if not (path := bench.dataset("imdb.jsonl.xz")):
        return Section([], {})
    shared, results, rows = {"path": path, "threads": bench.threads}, {}, []
    for name, options in MODELS.items():
        ours, theirs = (
            Job(with_doc2vec, shared | {"options": options, "patched": p}, "gensim") for p in (True, False)
        )
        found = bench.around("patched", ours, {"gensim": theirs})
        for tool, measured in found.items():
            results[f"{name}, {tool}"] = measured
            trained = [seconds(measured), speedup(found["patched"], measured), cell(measured, "accuracy")]
            inferred = [
                seconds(measured, "infer seconds"),
                speedup(found["patched"], measured, "infer seconds"),
            ]
            rows.append([name * (tool == "patched"), tool, *trained, *inferred, cell(measured, "inferred")])
    recipes = {f"SGNS with window {w}, and SIF": Job(with_encoder, shared | {"window": w}) for w in (5, 30)}
    others = bench.compare(recipes | {"TF-IDF of words": Job(with_tfidf, {"path": path})})
    method = (
        "We time the whole call on the token lists of 20,000 IMDB reviews, with each tool's defaults. Ours "
        "includes loading the kernels. The accuracy is that of a logistic regression on unit vectors, which "
        "is fitted on one half of the reviews and tested on the other."
    )
    header = ["Model", "Tool", "Seconds", "Faster by", "Accuracy", "Inferring, s", "Faster by", "Accuracy"]
    inferring = " A loop over `infer_vector` takes every fourth review of the tested half."
    recipe_rows = [[name, seconds(measured), cell(measured, "accuracy")] for name, measured in others.items()]
    tables = [
        Table("Doc2Vec", method + inferring, header, rows),
        Table(
            "Features for classifying documents",
            "The method is that of the table above.",
            ["Features", "Seconds", "Accuracy"],
            recipe_rows,
        ),
    ]
    return Section(tables, results | others)
