"""This section measures what `deterministic=True` costs in time, memory and quality."""

import statistics
from pathlib import Path
from typing import Any

import fastemb as fe
from benchmarks.harness import Bench, Measured, size_of, window_pairs
from benchmarks.sections.scale import WORDS, write_zipf_text
from benchmarks.sections.sgns import OUR_DEFAULTS
from benchmarks.tables import MEMORY, QUALITY, TIMING, Section, Table, cell, seconds, timing_rows
from benchmarks.trainers import Options, job
from fastemb._optimisers.rounds import lanes_at
from fastemb._optimisers.schedule import Schedule
from fastemb._train.window_pairs import PairOptions

SEEDS = 3
ZIPF_TOKENS = 85_000_000  # enough for 16 lanes in one epoch
ROUNDS = {"deterministic": True}


def _lanes(corpus: Path, epochs: int) -> int:
    batches = window_pairs(fe.load(corpus), PairOptions()).batches_per_epoch
    return len(lanes_at(Schedule(epochs, 1), batches, epochs, 0))


def _alternated(
    bench: Bench, corpus: Path, options: Options, seeds: int, scored: bool = True
) -> dict[str, Measured]:
    """Run default and repeatable training in turn for each seed, and return the results of both.

    The scores are means over the seeds.
    """
    ways = {"default": options, "`deterministic`": options | ROUNDS}
    results = bench.alternate(
        [
            {name: job(bench, "fastemb", corpus, way | {"seed": seed}, scored) for name, way in ways.items()}
            for seed in range(seeds)
        ]
    )
    for found in filter(None, results.values()):
        found |= {key: statistics.mean(run[key] for run in found["runs"]) for key in QUALITY if key in found}
    return results


def _rows(task: str, results: dict[str, Any]) -> list[list[str]]:
    hogwild = results["default"]["seconds"]
    rows = []
    for name, found in results.items():
        scores = [cell(found, key, form) for key, form in (QUALITY | MEMORY).items()]
        rows.append(
            ["" if rows else task, name, seconds(found), f"{found['seconds'] / hogwild:.2f}", *scores]
        )
    return rows


def run(bench: Bench) -> Section:
    corpus = bench.saved_corpus([bench.tokens])
    zipf = bench.scratch / "million.txt"
    write_zipf_text(zipf, ZIPF_TOKENS // (10 if bench.quick else 1))
    large = bench.saved_corpus([zipf], min_count=1)
    results = {
        f"SGNS, {_lanes(corpus, 5)} lanes": _alternated(bench, corpus, {}, SEEDS),
        "CBOW": _alternated(bench, corpus, {"method": "cbow"}, 1),
        f"SGNS on {WORDS:,} distinct words, {_lanes(large, 1)} lanes": _alternated(
            bench, large, {"epochs": 1}, 1, scored=False
        ),
    }
    cost = Table(
        "The cost of repeatable training",
        f"Each model trains with its defaults from a built `Corpus` of {size_of(bench.tokens)}. For SGNS, "
        f"the times are medians and the scores are means of {SEEDS} seeds. The large vocabulary is that of "
        f"{ZIPF_TOKENS:,} generated Zipf tokens, which are trained on for one epoch.",
        ["Model", "Training", "Seconds", "Times the default's", "MEN", "Analogies", "Peak MB"],
        [row for task, found in results.items() for row in _rows(task, found)],
    )
    text = bench.first(2_000_000)
    peer = {"gensim, one worker": job(bench, "gensim", text, OUR_DEFAULTS, threads=1)}
    results["gensim"] = bench.around("fastemb", job(bench, "fastemb", text, OUR_DEFAULTS | ROUNDS), peer)
    against = Table(
        "Repeatable training against gensim",
        f"gensim repeats a run only with one worker. Both tools go from a file of {size_of(text)} to vectors "
        "with our defaults, which are also the best options that we know for gensim.",
        [*TIMING, "MEN", "Analogies"],
        timing_rows("5 epochs", results["gensim"], QUALITY),
    )
    return Section([cost, against], results)
