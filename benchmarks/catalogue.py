"""This module lists the sections in the order of the results, with the code that their figures depend on."""

import ast
import hashlib
import inspect
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import ROOT, Bench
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

# Folders of fastemb/, without those inside them.
_READING = ("_base", "_kernels", "_kernels/reading", "_input", "_input/tables", "_tokens", "_corpus")
_COUNTING = (*_READING, "_kernels/counting", "_counts")
_SVD = (*_COUNTING, "_kernels/queries", "_explicit")
_TRAINING = (*_READING, "_kernels/training", "_optimisers", "_train")
_METHODS = (*_SVD, *_TRAINING)
_GRAPHS = (*_TRAINING, "_counts", "_graphs")
_PATCH = (*_TRAINING, "integrations/gensim")
_SENTENCES = (*_READING, "_kernels/queries", "_ranking", "_models", "_sentences")
_FITTING = (*_TRAINING, "_kernels/counting", "_kernels/queries", "_models")
_ENCODERS = (*_SENTENCES, "_kernels/counting", "_kernels/training", "_encoders")
_SEARCH = (*_ENCODERS, "_search")


@cache
def _code_of(path: Path) -> str:
    """Return the file's code without what cannot change a result: its layout, comments and docstrings."""
    tree = ast.parse(path.read_text("utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return ast.unparse(tree)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


class Entry(NamedTuple):
    run: Callable[[Bench], Section]
    folders: tuple[str, ...]
    is_long: bool = False

    def code_digest(self) -> str:
        paths = {path for folder in self.folders for path in (ROOT / "fastemb" / folder).glob("*.py")}
        paths |= {Path(inspect.getfile(self.run)), ROOT / "benchmarks" / "trainers.py"}
        code = "".join(map(_code_of, sorted(paths)))
        return hashlib.sha256(code.encode()).hexdigest()[:12]


TOPICS = {
    "Word vectors": {
        "sgns": Entry(sgns.headline, _TRAINING),
        "sgns-300": Entry(sgns.dim_300, _TRAINING),
        "sgns-best": Entry(sgns.at_their_best, _TRAINING),
        "sgns-scores": Entry(sgns.scores, _TRAINING, is_long=True),
        "cbow": Entry(cbow.speed, _TRAINING),
        "cbow-scores": Entry(cbow.scores, _TRAINING, is_long=True),
        "glove": Entry(glove.speed, _METHODS),
        "methods": Entry(explicit.methods, _METHODS),
        "theory": Entry(theory.run, (*_METHODS, "_evaluate"), is_long=True),
        "combining": Entry(combining.run, (*_METHODS, "_models"), is_long=True),
        "stability": Entry(stability.run, (*_TRAINING, "_models"), is_long=True),
        "neighbours-short": Entry(neighbours.short_text, (*_METHODS, "_models"), is_long=True),
        "neighbours": Entry(neighbours.whole_text, (*_METHODS, "_models"), is_long=True),
        "measuring": Entry(measuring.run, (*_TRAINING, "_models", "_evaluate"), is_long=True),
        "chinese": Entry(languages.chinese, _TRAINING, is_long=True),
        "word-queries": Entry(query_speed.words, _SENTENCES, is_long=True),
        "calls": Entry(calls.run, (*_SEARCH, "_saved", "_formats", "_evaluate"), is_long=True),
        "queries": Entry(queries.run, (*_SENTENCES, "_saved", "_formats", "_evaluate")),
    },
    "Subwords": {
        "fitted": Entry(fitting.speed, _FITTING, is_long=True),
        "fitted-texts": Entry(fitting.other_texts, _FITTING, is_long=True),
        "fitted-scale": Entry(fitting.scale, _FITTING, is_long=True),
        "subwords": Entry(subwords.speed, _TRAINING),
        "subwords-scores": Entry(subwords.scores, (*_TRAINING, "_models"), is_long=True),
    },
    "Sentence vectors and search": {
        "encoders": Entry(encoders.quality, _ENCODERS, is_long=True),
        "encoders-speed": Entry(encoders.speed, _ENCODERS, is_long=True),
        "encoders-distilled": Entry(encoders.distilled, _ENCODERS, is_long=True),
        "encoders-scale": Entry(encoders.scale, _ENCODERS, is_long=True),
        "encoders-threads": Entry(collections.on_threads, _ENCODERS, is_long=True),
        "search-collections": Entry(collections.alone, _SEARCH, is_long=True),
        "search-large": Entry(collections.among_others, _SEARCH, is_long=True),
        "search-languages": Entry(languages.search, _SEARCH, is_long=True),
        "search": Entry(search.quality, (*_SEARCH, "_evaluate"), is_long=True),
        "search-peers": Entry(query_speed.search, _SEARCH, is_long=True),
        "search-speed": Entry(search.speed, _SEARCH, is_long=True),
        "sentences": Entry(sentences.speed, _SENTENCES),
        "sentence-tasks": Entry(sentence_tasks.run, (*_FITTING, *_SENTENCES), is_long=True),
        "sentence-quality": Entry(sentences.quality, (*_TRAINING, *_SENTENCES), is_long=True),
    },
    "Duplicates": {
        "duplicates-copies": Entry(duplicates.copies, _SEARCH, is_long=True),
        "duplicates-speed": Entry(duplicates.speed, _SEARCH, is_long=True),
        "duplicates-labelled": Entry(labelled_duplicates.run, _SEARCH, is_long=True),
        "duplicates-scale": Entry(duplicates.scale, _SEARCH, is_long=True),
    },
    "The gensim patch": {
        "backend": Entry(backend.speed, _PATCH),
        "backend-scores": Entry(backend.scores, _PATCH, is_long=True),
        "backend-short": Entry(backend.short_cbow, _PATCH, is_long=True),
        "documents": Entry(documents.run, (*_PATCH, *_SENTENCES)),
    },
    "Graphs and baskets": {
        "node2vec": Entry(graphs.node2vec, _GRAPHS),
        "graph-defaults": Entry(graphs.defaults, _GRAPHS, is_long=True),
        "baskets": Entry(baskets.run, (*_METHODS, "_models"), is_long=True),
    },
    "Reading and counting": {
        "reading": Entry(reading.speed, _TRAINING),
        "table-texts": Entry(records.texts, _READING),
        "table-pairs": Entry(records.pairs, (*_COUNTING, "_graphs")),
        "phrases": Entry(phrases.run, _READING),
        "counting": Entry(explicit.counting, _COUNTING),
        "svd": Entry(explicit.factorising, _SVD),
    },
    "Cores, memory and services": {
        "threads": Entry(scaling.threads, _METHODS),
        "serial": Entry(serial.run, _METHODS, is_long=True),
        "rounds": Entry(rounds.run, _TRAINING),
        "memory": Entry(reading.memory, _METHODS, is_long=True),
        "scale": Entry(scale.run, _METHODS, is_long=True),
        "cluster": Entry(cluster.run, (*_METHODS, "distributed"), is_long=True),
        "starting": Entry(serving.starting, (*_TRAINING, *_SENTENCES)),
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
