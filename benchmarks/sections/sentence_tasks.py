"""This section scores sentence vectors from given word vectors, on similarity and classification."""

import re
from pathlib import Path
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench
from benchmarks.tables import Section, Table
from benchmarks.text_sets import labelled

WHITENED = {"whiten": True, "unknown": "subwords"}


def with_typos(texts: list[str], share: float = 0.3) -> list[str]:
    """Return the texts with an inner letter dropped from this share of the words of five letters or more."""
    generator = np.random.default_rng(0)

    def mistype(word: re.Match[str]) -> str:
        at = generator.integers(1, len(word[0]) - 1)
        return word[0][:at] + word[0][at + 1 :] if generator.random() < share else word[0]

    return [re.sub("[A-Za-z]{5,}", mistype, text) for text in texts]


def _accuracies(vectorizer: Any, train: Path, test: Path) -> list[str]:
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    classifier, (texts, labels) = (
        make_pipeline(vectorizer, LinearSVC()).fit(*labelled(train)),
        labelled(test),
    )
    return [f"{classifier.score(variant, labels):.3f}" for variant in (texts, with_typos(texts))]


def run(bench: Bench) -> Section:
    from sklearn.feature_extraction.text import TfidfVectorizer

    from fastemb.integrations.sklearn import SentenceVectorizer

    names = ("sts-dev.csv", "sts-test.csv", "sick-test.txt", "banking77-train.csv", "banking77-test.csv")
    paths: Any = [bench.dataset(name) for name in names]
    if not all(paths):
        return Section([Table("Sentence tasks", "Missing: STS Benchmark, SICK or Banking77.", [], [])], {})
    plain = fe.train_sgns(bench.tokens, dim=300, threads=bench.threads)
    composing = plain.with_subwords(threads=bench.threads)
    recipes: dict[str, tuple[fe.Vectors, dict[str, Any]]] = {
        '`unknown="skip"`, as in the paper': (plain, {"unknown": "skip"}),
        "The defaults": (plain, {}),
        "`whiten=True`": (plain, {"whiten": True}),
        "Subwords": (composing, {}),
        "Subwords and `whiten=True`": (composing, WHITENED),
    }
    rows = [
        [name]
        + [
            f"{100 * fe.evaluate(model, path, resamples=0, **options).scores['pearson']:.1f}"
            for path in paths[:3]
        ]
        + _accuracies(SentenceVectorizer(model, normalize=True, **options), *paths[3:5])
        for name, (model, options) in recipes.items()
    ]
    for name, options in (
        ("words", {}),
        ("character n-grams", {"analyzer": "char_wb", "ngram_range": (2, 5)}),
    ):
        rows.append(
            [
                f"TF-IDF of {name}",
                *"–––",
                *_accuracies(TfidfVectorizer(sublinear_tf=True, **options), *paths[3:5]),
            ]
        )
    recipes_table = Table(
        "Recipes for SIF",
        "The word vectors are from SGNS at dim 300, and the subwords are fitted. The scores are Pearson "
        "correlations × 100 on STS and SICK, and the accuracy of a linear SVM on Banking77. For the last "
        "column, an inner letter is dropped from 30% of the test words that have more than four letters.",
        ["Recipe", "STS dev", "STS test", "SICK", "Banking77", "With typos"],
        rows,
    )
    return Section([recipes_table], {})
