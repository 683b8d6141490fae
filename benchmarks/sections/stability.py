"""This section measures how much the neighbours depend on the seed, on a small corpus."""

from itertools import islice
from typing import Any

import fastemb as fe
from benchmarks import trainers
from benchmarks.harness import Bench, Job
from benchmarks.tables import QUALITY, TIMING, Section, Table, timing_rows

LINES = 30_000


def run(bench: Bench) -> Section:
    with open(bench.tokens, encoding="utf-8") as file:
        (text := bench.scratch / "small.txt").write_text("".join(islice(file, LINES)), "utf-8")
    recipes: dict[str, tuple[str, dict[str, Any]]] = {
        "fastemb, `runs=5`": ("fastemb", {"runs": 5}),
        "fastemb, one run": ("fastemb", {}),
        "fastemb, one run at rate 0.025 and subsample 1e-3": (
            "fastemb",
            {"learning_rate": 0.025, "subsample": 1e-3},
        ),
        "gensim skip-gram": ("gensim", {}),
    }
    models: dict[str, list[fe.Vectors]] = {name: [] for name in recipes}

    def job(name: str, seed: int) -> Job:
        def keep(_: Bench, model: fe.Vectors) -> dict[str, float]:
            models[name].append(fe.Vectors(model.words, model.matrix.copy(), model.counts))
            return bench.quality(model)

        tool, options = recipes[name]
        return trainers.job(bench, tool, text, options | {"seed": seed, "epochs": 5}, keep)

    results = bench.alternate([{name: job(name, seed) for name in recipes} for seed in (1, 2)])
    for name, measured in results.items():
        if measured:
            measured["overlap"] = fe.compare(*models[name]).overlap
    table = Table(
        "Neighbours under two seeds",
        f"Each recipe trains twice on the first {LINES:,} lines, which hold "
        f"{len(text.read_bytes().split()):,} words. The overlap is that of `compare`: the share of a word's "
        "ten nearest neighbours that both runs name, among the 5,000 most frequent words.",
        [*TIMING, "Overlap", "MEN", "Analogies"],
        timing_rows("dim 100, 5 epochs", results, {"overlap": ".2f"} | QUALITY),
    )
    return Section([table], results)
