"""Subwords and the SVD, alone and combined."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import fastemb as fe
from benchmarks.harness import ANALOGY_VOCABULARY, Bench, size_of
from benchmarks.tables import Section, Table, cell
from benchmarks.trainers import load_kernels

DIM, WEIGHTS = 300, (0.5, 0.7, 0.9)
_OTHER_SETS = ("wordsim353.tsv", "mturk287.txt", "rare-words.txt")
_COLUMNS = {
    "others": "Other similarity sets",
    "msr": "MSR analogies",
    "known": "MEN, known words",
    "men": "MEN",
    "google": "Analogies",
}


def _scores(bench: Bench, model: fe.Vectors) -> dict[str, float]:
    scores, evaluate = bench.quality(model), partial(fe.evaluate, model, resamples=0)
    if men := bench.dataset("men.txt"):
        scores["known"] = evaluate(men, max_vocab=len(model)).scores["spearman"]
    if others := [*filter(None, map(bench.dataset, _OTHER_SETS))]:
        scores["others"] = statistics.mean(evaluate(path).scores["spearman"] for path in others)
    if msr := bench.dataset("msr.txt"):
        scores["msr"] = evaluate(msr, max_vocab=ANALOGY_VOCABULARY).scores["3cosadd"]
    return scores


def run(bench: Bench) -> Section:
    results = {}

    def measured(name: str, make: Callable[..., fe.Vectors], earlier_seconds: float = 0) -> fe.Vectors:
        started = time.perf_counter()
        model = make(dim=DIM, threads=bench.threads)
        results[name] = {"seconds": earlier_seconds + time.perf_counter() - started} | _scores(bench, model)
        return model

    models = [
        measured("Subwords", partial(load_kernels({"subwords": True}), bench.tokens, subwords=True)),
        measured("SVD", partial(load_kernels({"method": "svd"}), bench.tokens)),
    ]
    both = sum(found["seconds"] for found in results.values())
    for weight in WEIGHTS:
        measured(f"Both, weights 1 and {weight}", partial(fe.combine, models, weights=(1, weight)), both)
    method = (
        f"From {size_of(bench.tokens)} to vectors of dim {DIM}, with the defaults, in one process. The other "
        "similarity sets are WordSim-353, MTurk-287 and the rare words, whose mean is given. The SVD is "
        "scored on the pairs of known words alone, and the others on all pairs, but for that one column."
    )
    rows = [
        [name, cell(found, "seconds", ".0f"), *(cell(found, key) for key in _COLUMNS)]
        for name, found in results.items()
    ]
    table = Table(
        "Subwords and the SVD", method, ["Model", "Seconds", *_COLUMNS.values()], rows, "combining.md"
    )
    return Section([table], results)
