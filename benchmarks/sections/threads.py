"""Scaling with threads, and quality when many of them share the matrices."""

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job, window_pairs
from benchmarks.job import Clock
from benchmarks.sections.sgns import PEER_DEFAULTS, ours
from benchmarks.tables import QUALITY, Section, Table, cell, seconds, speedup
from fastemb._optimisers import hogwild
from fastemb._optimisers.schedule import Schedule
from fastemb._train.parameters import Parameters, fill_randomly
from fastemb._train.run import RunOptions
from fastemb._train.window_pairs import PairOptions

MANY = 32


def in_lockstep(clock: Clock, text: str, out: str, epochs: int) -> None:
    """All workers copy the hot rows before any of them merges, as they would with a core each."""
    corpus = fe.Corpus.build(text)
    source = window_pairs(corpus, PairOptions())
    parameters = Parameters(len(corpus.words), len(corpus.words), 100)
    fill_randomly(parameters.words, np.random.default_rng(0))
    schedule = Schedule(epochs, RunOptions.learning_rate)
    optimiser = hogwild.Optimiser(source, *parameters.padded, 100, schedule, MANY)
    workers = [optimiser.private_rows(MANY) for _ in range(MANY)]
    copies = [rows for worker in workers for rows in worker]
    for epoch in range(epochs):
        for first in range(0, source.batches_per_epoch, MANY):
            for rows in copies:
                rows.fetch()
            for batch, worker in zip(range(first, source.batches_per_epoch), workers, strict=False):
                optimiser.apply(source.plan(epoch, batch), optimiser.rate(epoch, batch), worker)
            for rows in copies:
                rows.merge()
    fe.Vectors(corpus.words, parameters.release()[0]).save(out)


def training(clock: Clock, text: str, threads: int, private_rows: bool) -> None:
    if not private_rows:
        hogwild._MAX_PRIVATE_ROWS = 0
    corpus = fe.Corpus.build(text)
    fe.train_sgns([["a", "b"]] * 9, subsample=0)
    with clock():
        fe.train_sgns(corpus, threads=threads, **PEER_DEFAULTS | {"epochs": 1})


def run(bench: Bench) -> Section:
    counts = sorted({1, bench.threads} | {n for n in (2, 4, 8, 16, 32, 64) if n < bench.threads})
    jobs = {
        f"{n} thread(s)": Job(training, {"text": bench.tokens, "threads": n, "private_rows": True})
        for n in counts
    }
    jobs[f"{bench.threads} thread(s), no private rows"] = Job(
        training, {"text": bench.tokens, "threads": bench.threads, "private_rows": False}
    )
    scaling = bench.compare(jobs)
    epochs = 1 if bench.quick else 5
    crowded = {
        f"{MANY} threads": ours(bench, {"epochs": epochs}, MANY),
        f"{MANY} workers in lockstep": Job(
            in_lockstep, {"text": bench.tokens, "epochs": epochs}, scored=True
        ),
    }
    quality = bench.compare(crowded, 1)
    tables = [
        Table(
            "Threads",
            "One epoch of training alone, with gensim's defaults.",
            ["Threads", "Seconds", "Against one thread"],
            [
                [name, seconds(found), speedup(found, scaling["1 thread(s)"])]
                for name, found in scaling.items()
            ],
        ),
        Table(
            f"Quality with {MANY} threads",
            f"Our defaults, {epochs} epoch(s). On fewer cores the threads take "
            "turns, so the second row replays "
            "the worst case for the private rows: every worker copies them before any has merged.",
            ["Run", "MEN", "Analogies"],
            [[name, *(cell(found, key) for key in QUALITY)] for name, found in quality.items()],
        ),
    ]
    return Section(tables, scaling | quality)
