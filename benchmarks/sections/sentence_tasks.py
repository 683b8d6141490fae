"""Sentence vectors on similarity, classification and retrieval, beside the baselines that beat them."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench
from benchmarks.tables import Section, Table

BEST = {"whiten": True, "unknown": "subwords"}


def with_typos(texts: list[str], share: float = 0.3) -> list[str]:
    """An inner letter is dropped from this share of the words that are longer than four."""
    generator = np.random.default_rng(0)

    def mistype(word: re.Match[str]) -> str:
        at = generator.integers(1, len(word[0]) - 1)
        return word[0][:at] + word[0][at + 1 :] if generator.random() < share else word[0]

    return [re.sub("[A-Za-z]{5,}", mistype, text) for text in texts]


def _labelled(path: Path) -> tuple[list[str], list[str]]:
    with open(path, newline="", encoding="utf-8") as file:
        texts, labels = zip(*list(csv.reader(file))[1:], strict=True)
    return list(texts), list(labels)


def _accuracies(vectorizer: Any, train: Path, test: Path) -> list[str]:
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    classifier, (texts, labels) = (
        make_pipeline(vectorizer, LinearSVC()).fit(*_labelled(train)),
        _labelled(test),
    )
    return [f"{classifier.score(variant, labels):.3f}" for variant in (texts, with_typos(texts))]


def _abstracts(path: Path) -> list[str]:
    entries = re.split(r"(?m)^\.I .*\n", path.read_text("utf-8"))[1:]
    return [" ".join(entry.partition(".W")[2].split()) for entry in entries]


def _retrieval(bench: Bench, vectors: fe.Vectors, paths: list[Path]) -> list[list[str]]:
    import bm25s
    from sklearn.metrics import ndcg_score

    documents, queries = map(_abstracts, paths[:2])
    gains = np.zeros((len(queries), len(documents)))
    for query, document, grade in np.loadtxt(paths[2], int):
        gains[query - 1, document - 1] = 5 - grade if grade > 0 else 0

    def cosines(model: fe.Vectors, **options: Any) -> np.ndarray:
        encoder = fe.SentenceEncoder.fit(model, documents, normalize=True, **options)
        return encoder.encode(queries) @ encoder.index(documents).matrix.T

    def standard(scores: np.ndarray) -> np.ndarray:
        return (scores - scores.mean(axis=1, keepdims=True)) / scores.std(axis=1, keepdims=True)

    keywords = bm25s.BM25()
    keywords.index(bm25s.tokenize(documents, show_progress=False), show_progress=False)
    lexical = np.array(
        [keywords.get_scores(q) for q in bm25s.tokenize(queries, return_ids=False, show_progress=False)]
    )
    adapted = fe.train_sgns(documents, init=vectors, epochs=20, min_count=2, threads=bench.threads)
    own = fe.Corpus.build(documents, min_count=1)
    dense = cosines(adapted, frequencies=dict(zip(own.words, own.counts.tolist(), strict=True)), **BEST)
    found = {
        "BM25": lexical,
        "SIF": cosines(vectors, unknown="skip"),
        "SIF, whitened, with unknown tokens": cosines(vectors, **BEST),
        "the same, trained on with `init` and with the abstracts' frequencies": dense,
        "that and BM25, as the sum of their standard scores": standard(dense) + standard(lexical),
    }
    return [[name, f"{ndcg_score(gains, scores, k=10):.3f}"] for name, scores in found.items()]


def run(bench: Bench) -> Section:
    from sklearn.feature_extraction.text import TfidfVectorizer

    from fastemb.integrations.sklearn import SentenceVectorizer

    names = ("sts-dev.csv", "sts-test.csv", "sick-test.txt", "banking77-train.csv", "banking77-test.csv")
    paths: Any = [bench.dataset(name) for name in (*names, "cran.all.1400", "cran.qry", "cranqrel")]
    if not all(paths):
        return Section(
            [Table("Sentence tasks", "Missing: STS Benchmark, SICK, Banking77 or Cranfield.", [], [])], {}
        )
    plain, composing = (
        fe.train_sgns(bench.tokens, dim=300, subwords=s, threads=bench.threads) for s in (False, True)
    )
    recipes: dict[str, tuple[fe.Vectors, dict[str, Any]]] = {
        "SIF": (plain, {"unknown": "skip"}),
        '`whiten=True, unknown="hash"`': (plain, {"whiten": True, "unknown": "hash"}),
        'subwords, `unknown="subwords"`': (composing, {"unknown": "subwords"}),
        '**subwords, `whiten=True, unknown="subwords"`**': (composing, BEST),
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
        "Recipes",
        "Vectors of dim 300 with the default options, and SIF with a = 0.001 and one component. Pearson × "
        "100 on STS "
        "and SICK, and the accuracy of a linear SVM on Banking77. For typos, an inner letter is dropped "
        "from 30% of "
        "the test words that are longer than four.",
        ["Recipe", "STS dev", "STS test", "SICK", "Banking77", "With typos"],
        rows,
        "sentences.md",
    )
    retrieval = Table(
        "Retrieval",
        "Cranfield's 225 queries on its 1,400 abstracts, with the subword vectors. Its grades 1 to 4 gain "
        "4 to 1. "
        "BM25 is that of bm25s, with its English stop words and no stemming.",
        ["Method", "nDCG@10"],
        _retrieval(bench, composing, paths[5:]),
        "sentences.md",
    )
    return Section([recipes_table, retrieval], {})
