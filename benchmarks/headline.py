"""This module makes the README's one table, which repeats the main figures of the published results."""

import statistics
from typing import Any

from benchmarks.harness import Measured
from benchmarks.tables import cell, speedup

HEADER = ["Job", "Peer", "fastemb is faster by", "Our score / the peer's"]


def _linked(job: str, heading: str) -> str:
    return f"[{job}](bench_results/README.md#{heading})"


def _word_vectors(job: str, peer: str, ours: Measured, theirs: Measured) -> list[str]:
    return [job, peer, speedup(ours, theirs), f"MEN {cell(ours, 'men')} / {cell(theirs, 'men')}"]


def _search(job: str, collections: dict[str, dict[str, float]]) -> list[str]:
    scores = ([*own.values()] for own in collections.values())
    ours, _, theirs = map(statistics.mean, zip(*scores, strict=True))
    return [job, "Stemmed BM25 (bm25s)", "Not timed", f"nDCG@10 {ours:.3f} / {theirs:.3f}"]


def rows(runs: dict[str, Any]) -> list[list[str]]:
    found = []

    job = _linked("Skip-gram, one epoch at equal options", "sgns-against-the-peers-at-their-best")
    results = runs["sgns-best"]["data"]["our options"]
    for peer in ("gensim", "word2vec.c"):
        found.append(_word_vectors(job, peer, results["fastemb"], results[peer]))

    job = _linked("Subwords, one epoch at equal options", "the-speed-of-trained-subwords")
    (results,) = runs["subwords"]["data"].values()
    for peer in ("gensim", "fastText"):
        found.append(_word_vectors(job, peer, results["fastemb"], results[peer]))

    job = _linked("Subwords, until we reach the peer's final scores", "the-time-to-the-peers-scores")
    for peer, reached in runs["fitted"]["data"]["reached"].items():
        found.append(_word_vectors(job, peer, reached["fastemb"], reached["peer"]))

    job = _linked("Encoding sentences", "encoding-sentences")
    results = runs["sentences"]["data"]
    found.append([job, "model2vec", speedup(results["fastemb"], results["model2vec"]), "The same vectors"])

    job = _linked("Searching five collections of abstracts", "the-search-on-five-collections")
    found.append(_search(job, runs["search-collections"]["data"]["scores"]))

    job = _linked("Searching three of them among a million sentences", "the-search-in-a-large-collection")
    *_, largest = runs["search-large"]["data"].values()
    found.append(_search(job, largest["scores"]))

    job = _linked("`most_similar` among 74,000 words", "the-speed-of-word-queries")
    times = runs["word-queries"]["data"]["trained"]
    found.append([job, "gensim", f"{times['similar peer'] / times['similar']:.1f}×", "Both are exact"])

    job = _linked("One search among a million texts", "the-search-beside-bm25s-and-faiss")
    times = runs["search-peers"]["data"]["1,000,000"]
    lead = (times["one bm25s"] + times["one faiss"]) / times["one"]
    found.append([job, "bm25s and FAISS", f"{lead:.1f}×", "Not scored"])

    job = _linked("Duplicates among a million sentences", "duplicates-beside-rensa-and-semhash")
    results = runs["duplicates-speed"]["data"]["wording"]
    ours, theirs = results["fastemb"], results["rensa"]
    copies = f"Copies found {cell(ours, 'found', '.1%')} / {cell(theirs, 'found', '.1%')}"
    found.append([job, "rensa", speedup(ours, theirs), copies])
    return found
