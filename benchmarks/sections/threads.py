"""Scaling with threads, and quality when many of them share the matrices."""

from typing import Any
from unittest.mock import patch

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import QUALITY, Section, Table, score_rows, seconds, speedup
from benchmarks.trainers import PEER_DEFAULTS, job
from fastemb._optimisers import hogwild
from fastemb._optimisers.schedule import Position

MANY = 64


def in_lockstep(clock: Clock, text: str, out: str, options: dict[str, Any]) -> None:
    """All workers copy the private rows before any of them merges, as they would with a core each."""

    def advance(self: hogwild.Hogwild, position: Position, stop_batch: int, _: object) -> None:
        workers = [self.private_rows() for _ in range(MANY)]
        copies = [rows for worker in workers for rows in worker]
        for first in range(0, stop_batch, MANY):
            for rows in copies:
                rows.fetch()
            for batch, worker in zip(range(first, stop_batch), workers, strict=False):
                plan, views = self.source.plan(position.epoch, batch), [rows.view for rows in worker]
                position.add(*self.take(plan, position.epoch, batch, views))
            for rows in copies:
                rows.merge()
        position.batch = stop_batch

    with patch.object(hogwild.Hogwild, "advance", advance):
        fe.train_sgns(text, threads=MANY, **options).save(out)


def training(clock: Clock, text: str, threads: int, private_rows: bool) -> None:
    if not private_rows:
        hogwild._MOST_PRIVATE_ROWS = 0
    corpus = fe.Corpus.build(text)
    fe.train_sgns([["a", "b"]] * 9, subsample=0)
    with clock():
        fe.train_sgns(corpus, threads=threads, **PEER_DEFAULTS | {"epochs": 1})


def speed(bench: Bench) -> Section:
    counts = sorted({1, bench.threads} | {n for n in (2, 4, 8, 16, 32, 64) if n < bench.threads})
    jobs = {
        f"{n} thread(s)": Job(training, {"text": bench.tokens, "threads": n, "private_rows": True})
        for n in counts
    }
    jobs[f"{bench.threads} thread(s), no private rows"] = Job(
        training, {"text": bench.tokens, "threads": bench.threads, "private_rows": False}
    )
    scaling = bench.compare(jobs)
    rows = [[name, seconds(found), speedup(found, scaling["1 thread(s)"])] for name, found in scaling.items()]
    method = "One epoch of training alone, with gensim's defaults."
    return Section([Table("Threads", method, ["Threads", "Seconds", "Against one thread"], rows)], scaling)


def scores(bench: Bench) -> Section:
    results = {}
    for task, options in (("SGNS", {}), ("subwords", {"subwords": True})):
        lockstep = Job(in_lockstep, {"text": bench.tokens, "options": options}, scored=True)
        jobs = {
            f"{n} threads": job(bench, "fastemb", bench.tokens, options, threads=n)
            for n in (bench.threads, MANY)
        }
        results[task] = bench.compare(jobs | {f"{MANY} workers in lockstep": lockstep}, 1)
    method = (
        "Our defaults. On fewer cores the threads take turns, so the last row of each replays the worst case "
        "for the private rows: every worker copies them before any has merged."
    )
    header = ["Model", "Run", "MEN", "Analogies"]
    return Section(
        [
            Table(
                f"Hogwild's quality with {MANY} threads",
                method,
                header,
                score_rows(results, QUALITY),
                "many-cores.md",
            )
        ],
        results,
    )
