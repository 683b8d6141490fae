"""This module lists the sections in the order of the results, and tells which are stale."""

import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.digests import digest_of
from benchmarks.harness import Bench
from benchmarks.sections import (
    backend,
    baskets,
    calls,
    cbow,
    cluster,
    collections,
    combining,
    documents,
    duplicates,
    encoders,
    explicit,
    fitting,
    glove,
    graphs,
    labelled_duplicates,
    languages,
    measuring,
    neighbours,
    phrases,
    queries,
    query_speed,
    reading,
    records,
    rounds,
    scale,
    scaling,
    search,
    sentence_tasks,
    sentences,
    serial,
    serving,
    sgns,
    stability,
    subwords,
    theory,
)
from benchmarks.tables import Section

HEADLINE_REPEATS = 3  # of each time that the README has


class Entry(NamedTuple):
    run: Callable[[Bench], Section]
    is_long: bool = False
    repeats: int = 1

    def code_digest(self) -> str:
        return digest_of(Path(inspect.getfile(self.run)).resolve())


TOPICS = {
    "Word vectors": {
        "sgns": Entry(sgns.headline),
        "sgns-300": Entry(sgns.dim_300),
        "sgns-best": Entry(sgns.at_their_best, repeats=HEADLINE_REPEATS),
        "sgns-scores": Entry(sgns.scores, is_long=True),
        "cbow": Entry(cbow.speed),
        "cbow-scores": Entry(cbow.scores, is_long=True),
        "glove": Entry(glove.speed),
        "methods": Entry(explicit.methods),
        "theory": Entry(theory.run, is_long=True),
        "combining": Entry(combining.run, is_long=True),
        "stability": Entry(stability.run, is_long=True),
        "neighbours-short": Entry(neighbours.short_text, is_long=True),
        "neighbours": Entry(neighbours.whole_text, is_long=True),
        "measuring": Entry(measuring.run, is_long=True),
        "chinese": Entry(languages.chinese, is_long=True),
        "word-queries": Entry(query_speed.words, is_long=True, repeats=HEADLINE_REPEATS),
        "calls": Entry(calls.run, is_long=True),
        "queries": Entry(queries.run),
    },
    "Subwords": {
        "fitted": Entry(fitting.speed, is_long=True, repeats=HEADLINE_REPEATS),
        "fitted-texts": Entry(fitting.other_texts, is_long=True),
        "fitted-scale": Entry(fitting.scale, is_long=True),
        "subwords": Entry(subwords.speed, repeats=HEADLINE_REPEATS),
        "subwords-scores": Entry(subwords.scores, is_long=True),
    },
    "Sentence vectors and search": {
        "encoders": Entry(encoders.quality, is_long=True),
        "encoders-speed": Entry(encoders.speed, is_long=True),
        "encoders-distilled": Entry(encoders.distilled, is_long=True),
        "encoders-scale": Entry(encoders.scale, is_long=True),
        "encoders-threads": Entry(collections.on_threads, is_long=True),
        "search-collections": Entry(collections.alone, is_long=True),
        "search-large": Entry(collections.among_others, is_long=True),
        "search-languages": Entry(languages.search, is_long=True),
        "search": Entry(search.quality, is_long=True),
        "search-peers": Entry(query_speed.search, is_long=True, repeats=HEADLINE_REPEATS),
        "search-speed": Entry(search.speed, is_long=True),
        "sentences": Entry(sentences.speed, repeats=HEADLINE_REPEATS),
        "sentence-tasks": Entry(sentence_tasks.run, is_long=True),
        "sentence-quality": Entry(sentences.quality, is_long=True),
    },
    "Duplicates": {
        "duplicates-copies": Entry(duplicates.copies, is_long=True),
        "duplicates-speed": Entry(duplicates.speed, is_long=True, repeats=HEADLINE_REPEATS),
        "duplicates-labelled": Entry(labelled_duplicates.run, is_long=True),
        "duplicates-scale": Entry(duplicates.scale, is_long=True),
    },
    "The gensim patch": {
        "backend": Entry(backend.speed),
        "backend-scores": Entry(backend.scores, is_long=True),
        "backend-short": Entry(backend.short_cbow, is_long=True),
        "documents": Entry(documents.run),
    },
    "Graphs and baskets": {
        "node2vec": Entry(graphs.node2vec),
        "graph-defaults": Entry(graphs.defaults, is_long=True),
        "baskets": Entry(baskets.run, is_long=True),
    },
    "Reading and counting": {
        "reading": Entry(reading.speed),
        "table-texts": Entry(records.texts),
        "table-pairs": Entry(records.pairs),
        "phrases": Entry(phrases.run),
        "counting": Entry(explicit.counting),
        "svd": Entry(explicit.factorising),
    },
    "Cores, memory and services": {
        "threads": Entry(scaling.threads),
        "serial": Entry(serial.run, is_long=True),
        "rounds": Entry(rounds.run),
        "memory": Entry(reading.memory, is_long=True),
        "scale": Entry(scale.run, is_long=True),
        "cluster": Entry(cluster.run, is_long=True),
        "starting": Entry(serving.starting),
    },
}
SECTIONS = {name: entry for topic in TOPICS.values() for name, entry in topic.items()}
QUICK = ("sgns", "reading", "counting", "svd", "sentences", "queries")


def saved_runs(folder: Path) -> dict[str, Any]:
    """Return the results that the folder holds, by their sections' names."""
    paths = {name: folder / f"{name}.json" for name in SECTIONS}
    return {name: json.loads(path.read_text("utf-8")) for name, path in paths.items() if path.exists()}


def stale_sections(folder: Path) -> list[str]:
    """Return the sections whose result is missing from the folder, or was measured on other code."""
    measured_on = {name: run["code"] for name, run in saved_runs(folder).items()}
    return [name for name, entry in SECTIONS.items() if measured_on.get(name) != entry.code_digest()]
