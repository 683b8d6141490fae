"""This section checks `weat` against SciPy, and times `bootstrap` against as many plain trainings."""

from typing import Any

import numpy as np
from scipy import stats
from scipy.spatial.distance import cosine

import fastemb as fe
from benchmarks import trainers
from benchmarks.harness import Bench, Job, size_of
from benchmarks.job import Clock
from benchmarks.tables import Section, Table, cell, seconds

RESAMPLES = 20
TOKENS = 1_000_000
WEAT_WORDS = (
    ["physics", "chemistry", "mathematics", "biology", "engineering", "astronomy", "science", "computer"],
    ["poetry", "music", "painting", "dance", "literature", "theatre", "novel", "opera"],
    ["he", "his", "him", "man", "father", "son", "brother"],
    ["she", "her", "woman", "mother", "daughter", "sister"],
)


def resampling(clock: Clock, corpus: str, threads: int) -> None:
    trainers.load_kernels({})
    fe.bootstrap(["a b c d"] * 9, len, resamples=2, subsample=0)
    loaded = fe.load(corpus)
    with clock():
        fe.bootstrap(loaded, len, resamples=RESAMPLES, threads=threads)


def training(clock: Clock, corpus: str, threads: int) -> None:
    train = trainers.load_kernels({})
    loaded = fe.load(corpus)
    with clock():
        for seed in range(RESAMPLES):
            train(loaded, seed=seed, threads=threads)


def _weat_by_scipy(vectors: fe.Vectors, lists: list[list[str]]) -> dict[str, float]:
    x, y, a, b = (vectors[words].astype(np.float64) for words in lists)

    def association(row: Any) -> float:
        return np.mean([cosine(row, other) for other in b]) - np.mean([cosine(row, other) for other in a])

    samples = [[association(row) for row in targets] for targets in (x, y)]
    test = stats.permutation_test(
        samples,
        lambda first, second: np.mean(first) - np.mean(second),
        alternative="greater",
        n_resamples=np.inf,
    )
    return {"effect_size": test.statistic / np.std(np.concatenate(samples), ddof=1), "p_value": test.pvalue}


def _weat(bench: Bench) -> dict[str, Any]:
    vectors = fe.train_sgns(bench.tokens, threads=bench.threads)
    lists = [[word for word in words if word in vectors] for words in WEAT_WORDS]
    if min(map(len, lists)) < 2:  # the text is not English
        return {}
    found = fe.weat(vectors, *lists)
    return {
        "`fe.weat`": {"effect_size": found.effect_size, "p_value": found.p_value},
        "SciPy": _weat_by_scipy(vectors, lists),
    }


def run(bench: Bench) -> Section:
    tests = _weat(bench)
    weat_table = Table(
        "WEAT beside an independent calculation",
        "The test sets eight sciences against eight arts, and male against female words, in SGNS of "
        f"{size_of(bench.tokens)}. SciPy takes each cosine singly, and its `permutation_test` tries every "
        "split.",
        ["Calculation", "Effect size", "p"],
        [
            [name, cell(found, "effect_size", ".6f"), cell(found, "p_value", ".6f")]
            for name, found in tests.items()
        ],
    )
    text = bench.first(TOKENS)
    parameters = {"corpus": bench.saved_corpus([text]), "threads": bench.threads}
    plain = f"{RESAMPLES} calls of `train_sgns`"
    times = bench.around("`fe.bootstrap`", Job(resampling, parameters), {plain: Job(training, parameters)})
    baseline: Any = times[plain]
    time_table = Table(
        "The cost of a bootstrap",
        f"Both train {RESAMPLES} models with the defaults, from a built `Corpus` of {size_of(text)}.",
        ["Call", "Seconds", "Relative time", "Peak MB"],
        [
            [
                name,
                seconds(found),
                f"{found['seconds'] / baseline['seconds']:.2f}",
                cell(found, "peak_mb", ",.0f"),
            ]
            for name, found in times.items()
            if found
        ],
    )
    return Section([weat_table, time_table], tests | times)
