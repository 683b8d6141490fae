"""Quality against time on all texts: can the weighted method match five SGNS epochs in half their time?"""

from typing import Any

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import QUALITY, Section, Table, cell, point, seconds

RECIPES: dict[str, tuple[str, dict[str, Any], tuple[int, ...]]] = {
    "SGNS": ("sgns", {}, (1, 2, 5)),
    "weighted": ("weighted", {"memory": "8GB"}, (1, 2, 4)),
    "weighted, SVD start": ("weighted", {"memory": "8GB", "init": "svd"}, (1, 2)),
    "weighted, count power 0.8": ("weighted", {"memory": "8GB", "count_power": 0.8}, (2,)),
}


def train(clock: Clock, corpus: str, method: str, options: dict[str, Any], out: str) -> None:
    loaded = fe.load(corpus)
    with clock():
        vectors = getattr(fe, f"train_{method}")(loaded, **options)
    vectors.save(out)


def run(bench: Bench) -> Section:
    corpus, jobs = bench.scratch / "all.fe", {}
    fe.Corpus.build(bench.all_texts).save(corpus)
    for name, (method, options, lengths) in RECIPES.items():
        for epochs in lengths:
            used = options | {"epochs": epochs, "threads": bench.threads}
            jobs[f"{name}; {epochs}"] = Job(
                train, {"corpus": corpus, "method": method, "options": used}, scored=True
            )
    results = bench.compare(jobs, 1)
    table = Table(
        "SGNS and the weighted method on all texts",
        "From a built Corpus, dim 100, other options at their defaults. Counting and the SVD are included.",
        ["Method", "Epochs", "Seconds", "MEN", "Analogies"],
        [
            [*name.split("; "), seconds(found), *(cell(found, key) for key in QUALITY)]
            for name, found in results.items()
        ],
    )
    return Section(
        [table],
        {
            "runs": results,
            "curves": [p for name, found in results.items() for p in point(name.split(";")[0], found)],
        },
    )
