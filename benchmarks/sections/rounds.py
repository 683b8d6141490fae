"""`deterministic=True`: its cost in time and memory, its quality, and that the threads change no byte."""

import hashlib
import statistics
from pathlib import Path
from typing import Any

import fastemb as fe
from benchmarks.harness import Bench, Job, Measured, size_of, window_pairs
from benchmarks.job import Clock
from benchmarks.sections.scale import WORDS, write_zipf_text
from benchmarks.sections.sgns import OUR_DEFAULTS
from benchmarks.tables import MEMORY, QUALITY, TIMING, Section, Table, cell, score_rows, seconds, timing_rows
from benchmarks.trainers import Options, job
from fastemb._optimisers.rounds import lanes_at
from fastemb._optimisers.schedule import Schedule
from fastemb._train.window_pairs import PairOptions

PAGE = "repeatable.md"
SEEDS = 3
ZIPF_TOKENS = 85_000_000  # enough for 16 lanes in one epoch
THREADS = (1, 2, 7, 64)
METHODS: dict[str, Options] = {
    "SGNS": {},
    "CBOW": {"method": "cbow"},
    "subwords": {"subwords": True},
    "weighted": {"method": "weighted"},
}
ROUNDS = {"deterministic": True}


def _lanes(corpus: Path, epochs: int) -> int:
    batches = window_pairs(fe.load(corpus), PairOptions()).batches_per_epoch
    return len(lanes_at(Schedule(epochs, 1), batches, epochs, 0))


def _alternated(
    bench: Bench, corpus: Path, runs: dict[str, tuple[Options, int]], seeds: int, scored: bool = True
) -> dict[str, Measured]:
    """Scores are means over the seeds."""
    results = bench.alternate(
        [
            {
                name: job(bench, "fastemb", corpus, options | {"seed": seed}, scored, threads)
                for name, (options, threads) in runs.items()
            }
            for seed in range(seeds)
        ]
    )
    for found in filter(None, results.values()):
        found |= {key: statistics.mean(run[key] for run in found["runs"]) for key in QUALITY if key in found}
    return results


def _cost_rows(task: str, results: dict[str, Any]) -> list[list[str]]:
    hogwild, _, alone = (found["seconds"] for found in results.values())
    return [
        [
            "" if number else task,
            name,
            seconds(found),
            *(
                [f"{found['seconds'] / hogwild:.2f}×", f"{alone / found['seconds']:.2f}×"]
                if number == 1
                else ["", ""]
            ),
            *(cell(found, key, form) for key, form in (QUALITY | MEMORY).items()),
        ]
        for number, (name, found) in enumerate(results.items())
    ]


def speed(bench: Bench) -> Section:
    def runs(options: Options) -> dict[str, tuple[Options, int]]:
        threads = max(2, bench.threads)
        several = {
            f"Hogwild, {threads} threads": (options, threads),
            f"rounds, {threads} threads": (options | ROUNDS, threads),
        }
        return several | {"rounds, one thread": (options | ROUNDS, 1)}

    corpus = bench.saved_corpus([bench.tokens])
    write_zipf_text(zipf := bench.scratch / "million.txt", ZIPF_TOKENS // (10 if bench.quick else 1))
    large = bench.saved_corpus([zipf], min_count=1)
    results = {
        f"{size_of(bench.tokens)}, 5 epochs, {_lanes(corpus, 5)} lanes": _alternated(
            bench, corpus, runs({}), SEEDS
        ),
        f"{WORDS:,} distinct words, 1 epoch, {_lanes(large, 1)} lanes": _alternated(
            bench, large, runs({"epochs": 1}), 1, False
        ),
    }
    cost = Table(
        "Cost",
        f"SGNS with its defaults, from a built `Corpus`. On the text, times are medians and scores are means "
        f"of {SEEDS} seeds, in alternating runs. The large vocabulary is that of {ZIPF_TOKENS:,} generated "
        "Zipf tokens, run once.",
        [
            "Task",
            "Training",
            "Seconds",
            "Hogwild's time",
            "One thread's speed",
            "MEN",
            "Analogies",
            "Peak MB",
        ],
        [row for task, found in results.items() for row in _cost_rows(task, found)],
        PAGE,
    )
    text = bench.first(2_000_000)
    peer = {"gensim, one worker": job(bench, "gensim", text, OUR_DEFAULTS, threads=1)}
    results["gensim"] = bench.around("fastemb", job(bench, "fastemb", text, OUR_DEFAULTS | ROUNDS), peer)
    against = Table(
        "Against gensim's repeatable mode",
        f"From a file of {size_of(text)} to vectors, both with our defaults, which are gensim's best.",
        [*TIMING, "MEN", "Analogies"],
        timing_rows("5 epochs", results["gensim"], QUALITY),
        PAGE,
    )
    return Section([cost, against], results)


def checksums(clock: Clock, corpus: str, options: Options) -> dict[str, str]:
    train, found = getattr(fe, f"train_{options.pop('method', 'sgns')}"), {}
    for threads in THREADS:
        train(fe.load(corpus), threads=threads, dim=16, **options).save(
            path := Path(corpus).with_name("bytes.fe")
        )
        found[str(threads)] = hashlib.sha256(path.read_bytes()).hexdigest()[:8]
    return found


def scores(bench: Bench) -> Section:
    def against_hogwild(corpus: Path, options: Options, seeds: int) -> dict[str, Measured]:
        runs = {"Hogwild": (options, bench.threads), "rounds": (options | ROUNDS, bench.threads)}
        return _alternated(bench, corpus, runs, seeds)

    corpus, everything = bench.saved_corpus([bench.tokens]), bench.saved_corpus(bench.all_texts)
    results = {f"SGNS on all texts, {_lanes(everything, 5)} lanes": against_hogwild(everything, {}, SEEDS)}
    results |= {name: against_hogwild(corpus, options, 1) for name, options in METHODS.items() if options}
    quality = Table(
        "Quality",
        f"The defaults. The first pair has means of {SEEDS} seeds, the others one run on the first text.",
        ["Model", "Training", "MEN", "Analogies"],
        score_rows(results, QUALITY),
        PAGE,
    )
    sums = {
        name: bench.once(Job(checksums, {"corpus": corpus, "options": options | ROUNDS}))
        for name, options in METHODS.items()
    }
    same = Table(
        "The same bytes",
        "The start of the saved file's SHA-256, after training on the first text at dim 16.",
        ["Model", *(f"{n} thread{'s' * (n > 1)}" for n in THREADS)],
        [[name, *found.values()] for name, found in sums.items()],
        PAGE,
    )
    return Section([quality, same], results | {"checksums": sums})
