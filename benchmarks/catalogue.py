"""The sections in the order of the results, and the code on which each one's figures depend."""

import ast
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import ROOT, Bench
from benchmarks.sections import (
    backend,
    baskets,
    cbow,
    cluster,
    combining,
    cores,
    curves,
    deviations,
    documents,
    encoders,
    estimate,
    explicit,
    fitting,
    glove,
    graphs,
    phrases,
    queries,
    reading,
    records,
    rounds,
    scale,
    scaling,
    search,
    sentence_tasks,
    sentences,
    serving,
    sgns,
    stability,
    subwords,
    theory,
    threads,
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
_SENTENCES = (*_READING, "_kernels/queries", "_models", "_sentences")
_FITTING = (*_TRAINING, "_kernels/counting", "_kernels/queries", "_models")
_ENCODERS = (*_SENTENCES, "_kernels/counting", "_kernels/training", "_encoders")


class Entry(NamedTuple):
    run: Callable[[Bench], Section]
    folders: tuple[str, ...]

    def code_digest(self) -> str:
        """Comments and layout do not count."""
        paths = {path for folder in self.folders for path in (ROOT / "fastemb" / folder).glob("*.py")}
        paths |= {Path(inspect.getfile(self.run)), ROOT / "benchmarks" / "trainers.py"}
        code = [ast.unparse(ast.parse(path.read_text("utf-8"))) for path in sorted(paths)]
        return hashlib.sha256("".join(code).encode()).hexdigest()[:12]


SPEED = {
    "sgns": Entry(sgns.headline, _TRAINING),
    "sgns-300": Entry(sgns.dim_300, _TRAINING),
    "sgns-heavy": Entry(sgns.heavy, _TRAINING),
    "sgns-best": Entry(sgns.at_their_best, _TRAINING),
    "subwords": Entry(subwords.speed, _TRAINING),
    "methods": Entry(explicit.methods, _METHODS),
    "rounds": Entry(rounds.speed, _TRAINING),
    "cbow": Entry(cbow.speed, _TRAINING),
    "glove": Entry(glove.speed, _METHODS),
    "phrases": Entry(phrases.run, _READING),
    "node2vec": Entry(graphs.node2vec, _GRAPHS),
    "backend": Entry(backend.speed, _PATCH),
    "softmax": Entry(backend.softmax, _PATCH),
    "documents": Entry(documents.run, (*_PATCH, *_SENTENCES)),
    "threads": Entry(scaling.threads, _METHODS),
    "reading": Entry(reading.speed, _TRAINING),
    "reading-threads": Entry(cores.reading, _READING),
    "other-inputs": Entry(reading.other_inputs, _COUNTING),
    "table-texts": Entry(records.texts, _READING),
    "table-pairs": Entry(records.pairs, (*_COUNTING, "_graphs")),
    "counting": Entry(explicit.counting, _COUNTING),
    "svd": Entry(explicit.factorising, _SVD),
    "sentences": Entry(sentences.speed, _SENTENCES),
    "starting": Entry(serving.starting, (*_TRAINING, *_SENTENCES)),
    "portable": Entry(serving.portable, (*_METHODS, *_SENTENCES)),
    "index-changes": Entry(serving.changing, _SENTENCES),
    "queries": Entry(queries.run, (*_SENTENCES, "_saved", "_formats", "_evaluate")),
}
LONG = {
    "sgns-scores": Entry(sgns.scores, _TRAINING),
    "subwords-scores": Entry(subwords.scores, (*_TRAINING, "_models")),
    "fitted": Entry(fitting.speed, _FITTING),
    "fitted-texts": Entry(fitting.other_texts, _FITTING),
    "fitted-scale": Entry(fitting.scale, _FITTING),
    "subwords-russian": Entry(subwords.russian, _TRAINING),
    "cbow-scores": Entry(cbow.scores, _TRAINING),
    "backend-scores": Entry(backend.scores, _PATCH),
    "karateclub": Entry(backend.karateclub, _PATCH),
    "rounds-scores": Entry(rounds.scores, _METHODS),
    "threads-scores": Entry(threads.scores, _TRAINING),
    "stability": Entry(stability.run, (*_TRAINING, "_models")),
    "serial": Entry(estimate.real_text, _METHODS),
    "serial-billion": Entry(estimate.generated_text, _METHODS),
    "phrases-scale": Entry(scaling.phrases, _READING),
    "memory": Entry(reading.memory, _METHODS),
    "cluster": Entry(cluster.run, (*_METHODS, "distributed")),
    "curves": Entry(curves.run, _METHODS),
    "scale": Entry(scale.run, _METHODS),
    "graph-defaults": Entry(graphs.defaults, _GRAPHS),
    "graph-scale": Entry(graphs.scale, (*_COUNTING, "_graphs")),
    "baskets": Entry(baskets.run, (*_METHODS, "_models")),
    "sentence-quality": Entry(sentences.quality, (*_TRAINING, *_SENTENCES)),
    "sentence-tasks": Entry(sentence_tasks.run, (*_TRAINING, *_SENTENCES)),
    "encoders": Entry(encoders.quality, _ENCODERS),
    "encoders-speed": Entry(encoders.speed, _ENCODERS),
    "encoders-distilled": Entry(encoders.distilled, _ENCODERS),
    "encoders-scale": Entry(encoders.scale, _ENCODERS),
    "search": Entry(search.quality, (*_ENCODERS, "_evaluate")),
    "search-speed": Entry(search.speed, _ENCODERS),
    "combining": Entry(combining.run, (*_METHODS, "_models")),
    "deviations": Entry(deviations.run, _METHODS),
    "theory": Entry(theory.run, (*_METHODS, "_evaluate")),
}
SECTIONS = SPEED | LONG
QUICK = ("sgns", "reading", "counting", "svd", "sentences", "queries")
