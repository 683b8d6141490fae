"""This section scores SGNS and the SVD, alone and combined, with subwords and without."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import fastemb as fe
from benchmarks.harness import ANALOGY_VOCABULARY, Bench, size_of
from benchmarks.sections import fitting
from benchmarks.tables import Section, Table, cell
from benchmarks.trainers import load_kernels

DIM = 300
WEIGHT = 0.7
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

    def measured(name: str, make: Callable[[], fe.Vectors], *earlier: str) -> fe.Vectors:
        started = time.perf_counter()
        model = make()
        took = time.perf_counter() - started + sum(results[step]["seconds"] for step in earlier)
        results[name] = {"seconds": took} | _scores(bench, model)
        return model

    def trainer(**options: Any) -> Callable[[], fe.Vectors]:
        train = load_kernels(options)
        options.pop("method", None)
        return partial(train, bench.tokens, dim=DIM, threads=bench.threads, **options)

    def combiner(*models: fe.Vectors) -> Callable[[], fe.Vectors]:
        return partial(fe.combine, models, weights=(1, WEIGHT), dim=DIM, threads=bench.threads)

    fitting.load_kernels()
    svd = measured("SVD", trainer(method="svd"))
    measured("SVD, fitted", partial(svd.with_subwords, threads=bench.threads), "SVD")
    plain = measured("SGNS", trainer())
    measured("SGNS, fitted", partial(plain.with_subwords, threads=bench.threads), "SGNS")
    both = measured("SGNS and SVD", combiner(plain, svd), "SGNS", "SVD")
    measured("SGNS and SVD, fitted", partial(both.with_subwords, threads=bench.threads), "SGNS and SVD")
    trained = measured("Trained subwords", trainer(subwords=True))
    measured("Trained subwords and SVD", combiner(trained, svd), "Trained subwords", "SVD")
    method = (
        f"The time runs from {size_of(bench.tokens)} to vectors of dim {DIM}, with the defaults, in one "
        f"process. The SVD has the weight {WEIGHT}. The other similarity sets are WordSim-353, MTurk-287 and "
        "the rare words, and the table has their mean. A model without subwords is scored only on the pairs "
        "whose words it knows. A model with subwords is scored on all pairs, which is harder, except in the "
        "column for known words."
    )
    rows = [
        [name, cell(found, "seconds", ".0f"), *(cell(found, key) for key in _COLUMNS)]
        for name, found in results.items()
    ]
    table = Table("SGNS, the SVD and subwords", method, ["Model", "Seconds", *_COLUMNS.values()], rows)
    return Section([table], results)
