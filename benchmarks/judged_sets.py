"""This module loads collections whose queries have judged texts, and scores rankings on them."""

import json
import lzma
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fastemb as fe
from benchmarks import text_sets
from benchmarks.harness import Bench

DEPTH = 10
Rankings = Sequence[Sequence[int]]
_DISCOUNTS = 1 / np.log2(np.arange(2, DEPTH + 2))
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


class Judged(NamedTuple):
    """Each query has the `gains` of its relevant texts, by their rows."""

    texts: list[str]
    queries: list[str]
    gains: list[dict[int, float]]

    def ndcg(self, rankings: Rankings) -> float:
        def discounted(gains: list[float]) -> float:
            return float(np.dot(gains[:DEPTH], _DISCOUNTS[: len(gains)]))

        scores = [
            discounted([own.get(row, 0) for row in rows]) / discounted(sorted(own.values(), reverse=True))
            for own, rows in zip(self.gains, rankings, strict=True)
        ]
        return float(np.mean(scores))

    def share_first(self, rankings: Rankings) -> float:
        """Return the share of the queries whose first hit is relevant."""
        pairs = zip(self.gains, rankings, strict=True)
        return float(np.mean([len(rows) > 0 and rows[0] in own for own, rows in pairs]))


def rankings_of(index: fe.SentenceIndex, queries: list[str], **options: Any) -> Rankings:
    return [[int(hit.id) for hit in hits] for hits in index.search(queries, k=DEPTH, **options)]


def bm25_of(
    texts: list[str], split: Callable[[list[str]], Any] | None = None
) -> Callable[[list[str]], Rankings]:
    """Index texts with bm25s, and return its search. By default it has English stop words and stems."""
    import bm25s

    tokens_of = split or text_sets.stems
    index = bm25s.BM25()
    index.index(tokens_of(texts), show_progress=False)
    return lambda queries: index.retrieve(tokens_of(queries), k=DEPTH, show_progress=False)[0].tolist()


def unpacked(path: Path) -> str:
    return lzma.decompress(path.read_bytes()).decode()


def sentences_of(paragraph: str) -> list[str]:
    return _SENTENCE_END.split(paragraph)


def cranfield(bench: Bench) -> Judged | None:
    data = text_sets.cranfield(bench)
    if data is None:
        return None
    gains = [{row: own[row] for row in np.flatnonzero(own).tolist()} for own in data.gains]
    return Judged(data.texts, data.queries, gains)


def beir(bench: Bench, name: str) -> Judged | None:
    folder = bench.dataset(name)
    if folder is None:
        return None
    documents, queries = (
        [*map(json.loads, unpacked(folder / f"{part}.jsonl.xz").splitlines())]
        for part in ("corpus", "queries")
    )
    rows = {document["_id"]: row for row, document in enumerate(documents)}
    gains: dict[str, dict[int, float]] = {}
    for line in unpacked(folder / "qrels-test.tsv.xz").splitlines()[1:]:
        query, document, gain = line.split("\t")
        gains.setdefault(query, {})[rows[document]] = float(gain)
    asked = {query["_id"]: query["text"] for query in queries}
    texts = [f"{document['title']} {document['text']}".strip() for document in documents]
    return Judged(texts, [asked[query] for query in gains], [*gains.values()])


def smart(bench: Bench, name: str) -> Judged | None:
    path = bench.dataset("cisi-med.json.xz")
    if path is None:
        return None
    data = json.loads(unpacked(path))[name]
    rows = {key: row for row, key in enumerate(data["documents"])}
    gains = [{rows[key]: 1.0 for key in query["relevant"]} for query in data["queries"]]
    return Judged([*data["documents"].values()], [query["text"] for query in data["queries"]], gains)


def jsquad(bench: Bench) -> Judged | None:
    path = bench.dataset("ja-jsquad-valid.json.xz")
    if path is None:
        return None
    paragraphs = [own for article in json.loads(unpacked(path))["data"] for own in article["paragraphs"]]
    asked = [(pair["question"], row) for row, own in enumerate(paragraphs) for pair in own["qas"]]
    texts = [own["context"] for own in paragraphs]
    return Judged(texts, [question for question, _ in asked], [{row: 1.0} for _, row in asked])


def thucnews(bench: Bench) -> Judged | None:
    """Return the headlines of the development set, where those of a test headline's class are relevant."""
    paths = [bench.dataset(f"zh-thucnews-{part}.tsv.xz") for part in ("dev", "test")]
    if not all(paths):
        return None
    texts, queries = ([line.rsplit("\t", 1) for line in unpacked(path).splitlines()] for path in paths)
    classes: dict[str, dict[int, float]] = {}
    for row, (_, label) in enumerate(texts):
        classes.setdefault(label, {})[row] = 1.0
    return Judged(
        [text for text, _ in texts], [text for text, _ in queries], [classes[own] for _, own in queries]
    )


def abt_buy(bench: Bench) -> Judged | None:
    """Return the names of Buy's products, with those of Abt's as the queries."""
    folder = bench.dataset("abt-buy")
    if folder is None:
        return None
    abt, buy, matches = (
        [line.split("|") for line in unpacked(folder / f"{name}.csv.xz").splitlines()[1:]]
        for name in ("abt", "buy", "gt")
    )
    names = {key: name for key, name, *_ in abt}
    rows = {cells[0]: row for row, cells in enumerate(buy)}
    gains: dict[str, dict[int, float]] = {}
    for of_abt, of_buy in matches:
        gains.setdefault(of_abt, {})[rows[of_buy.strip()]] = 1.0
    return Judged([cells[1] for cells in buy], [names[key] for key in gains], [*gains.values()])


def with_a_sentence_taken_out(paragraphs: list[str], most_queries: int = 2000) -> Judged:
    """Take the middle sentence out of each paragraph of three or more, as the query for the rest of it."""
    texts = []
    queries = []
    for sentences in map(sentences_of, dict.fromkeys(paragraphs)):
        middle = len(sentences) // 2
        if len(sentences) >= 3 and len(sentences[middle].split()) >= 8:
            queries.append(sentences.pop(middle))
            texts.append(" ".join(sentences))
    rows = range(0, len(texts), len(texts) // most_queries + 1)
    return Judged(texts, [queries[row] for row in rows], [{row: 1.0} for row in rows])
