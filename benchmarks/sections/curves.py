"""Quality against time on all texts: can the weighted method match five SGNS epochs in half their time?"""

from typing import Any

from benchmarks.harness import Bench
from benchmarks.tables import QUALITY, Section, Table, cell, point, seconds
from benchmarks.trainers import job

RECIPES: dict[str, tuple[str, dict[str, Any], tuple[int, ...]]] = {
    "SGNS": ("sgns", {}, (1, 2, 5)),
    "weighted": ("weighted", {"memory": "8GB"}, (1, 2, 4)),
    "weighted, SVD start": ("weighted", {"memory": "8GB", "init": "svd"}, (1, 2)),
    "weighted, count power 0.8": ("weighted", {"memory": "8GB", "count_power": 0.8}, (2,)),
}


def run(bench: Bench) -> Section:
    corpus, jobs = bench.saved_corpus(bench.all_texts), {}
    for name, (method, options, lengths) in RECIPES.items():
        for epochs in lengths:
            jobs[f"{name}; {epochs}"] = job(
                bench, "fastemb", corpus, options | {"method": method, "epochs": epochs}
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
