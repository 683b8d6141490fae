"""This module loads collections of texts with labels or judgements, and scores methods on them."""

import csv
import json
import lzma
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Bench

Encode = Callable[[list[str]], np.ndarray]


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def cosines(encode: Encode, queries: list[str], texts: list[str]) -> np.ndarray:
    return unit(encode(queries)) @ unit(encode(texts)).T


def stems(texts: list[str], language: str = "english") -> list[list[str]]:
    """Split texts as the users of bm25s do, with its stop words and PyStemmer."""
    import bm25s
    import Stemmer

    stemmer = Stemmer.Stemmer(language)
    return bm25s.tokenize(texts, stopwords=language, stemmer=stemmer, return_ids=False, show_progress=False)


def bm25(queries: list[str], texts: list[str]) -> np.ndarray:
    """Return each query's BM25 score for each text, from bm25s with English stop words and stems."""
    import bm25s

    index = bm25s.BM25()
    index.index(stems(texts), show_progress=False)
    return np.array([index.get_scores(query) if query else np.zeros(len(texts)) for query in stems(queries)])


def labelled(path: Path) -> tuple[list[str], list[str]]:
    with open(path, newline="", encoding="utf-8") as file:
        texts, labels = zip(*list(csv.reader(file))[1:], strict=True)
    return list(texts), list(labels)


class Labelled(NamedTuple):
    texts: list[str]
    labels: list[str]
    queries: list[str]
    truth: list[str]

    def score(self, similarities: np.ndarray) -> float:
        """Return the share of the queries whose nearest text has the query's label."""
        return float((np.array(self.labels)[similarities.argmax(axis=1)] == np.array(self.truth)).mean())


class Cranfield(NamedTuple):
    texts: list[str]
    queries: list[str]
    gains: np.ndarray

    def score(self, similarities: np.ndarray) -> float:
        from sklearn.metrics import ndcg_score

        return float(ndcg_score(self.gains, similarities, k=10))


def banking(bench: Bench) -> Labelled | None:
    train, test = (bench.dataset(f"banking77-{part}.csv") for part in ("train", "test"))
    return Labelled(*labelled(train), *labelled(test)) if train and test else None


def reviews(bench: Bench) -> Labelled | None:
    """Return IMDB's training reviews as the texts, and every fifth of its test reviews as the queries."""
    path = bench.dataset("imdb.jsonl.xz")
    if not path:
        return None
    with lzma.open(path, "rt", encoding="utf-8") as file:
        records = [*map(json.loads, file)]
    train = [record for record in records if record["split"] == "train"]
    test = [record for record in records if record["split"] == "test"][::5]
    return Labelled(
        *([record[name] for record in part] for part in (train, test) for name in ("text", "label"))
    )


def _abstracts(path: Path) -> list[str]:
    entries = re.split(r"(?m)^\.I .*\n", path.read_text("utf-8"))[1:]
    return [" ".join(entry.partition(".W")[2].split()) for entry in entries]


def cranfield(bench: Bench) -> Cranfield | None:
    """Return the Cranfield collection, or None if its files are missing.

    Its best grade is 1 and its worst is 4, so those become gains of 4 and 1.
    """
    paths = [bench.dataset(name) for name in ("cran.all.1400", "cran.qry", "cranqrel")]
    if not all(paths):
        return None
    texts, queries = map(_abstracts, paths[:2])
    gains = np.zeros((len(queries), len(texts)))
    for query, text, grade in np.loadtxt(paths[2], int):
        gains[query - 1, text - 1] = 5 - grade if grade > 0 else 0
    return Cranfield(texts, queries, gains)
