"""Quality when many threads share the matrices."""

from typing import Any
from unittest.mock import patch

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import QUALITY, Section, Table, score_rows
from benchmarks.trainers import job
from fastemb._optimisers import hogwild
from fastemb._optimisers.schedule import Position

MANY = 64


def in_lockstep(clock: Clock, text: str, out: str, options: dict[str, Any]) -> None:
    """All workers copy the private rows before any of them merges, as they would with a core each."""

    def advance(self: hogwild.Hogwild, position: Position, stop: int, _: object) -> None:
        batches = self.source.batches_per_epoch
        for first in range(0, stop, MANY):
            workers = [self.private_rows() for _ in range(MANY)]
            for number, worker in zip(range(first, stop), workers, strict=False):
                place = divmod(number, batches)
                position.add(*self.take(self.source.plan(*place), *place, worker.views), batches)
            for worker in workers:
                worker.exchange()

    with patch.object(hogwild.Hogwild, "advance", advance):
        fe.train_sgns(text, threads=MANY, **options).save(out)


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
