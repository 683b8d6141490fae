"""This section measures the quality, exactness and traffic of four Dask workers on one machine.

It says nothing about speed.
"""

from typing import Any

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import QUALITY, Section, Table, cell
from benchmarks.trainers import job

WORKERS = 4


def _bytes_sent(dask_worker: Any) -> int:
    return dask_worker.transfer_outgoing_bytes_total


def on_cluster(clock: Clock, text: str, out: str) -> dict[str, Any]:
    from distributed import Client, LocalCluster

    from fastemb import distributed

    local = {"host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # type: ignore[assignment]
    with LocalCluster(n_workers=WORKERS, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        sent: list[int] = []
        with clock():
            vectors = distributed.train_sgns(
                text,
                client=client,
                on_epoch=lambda _: sent.append(sum(client.run(_bytes_sent).values())),
            )
        counts = distributed.count(text, client=client)
    vectors.save(out)
    rounds = vectors.options["rounds"]
    return {
        "mb_per_round": (sent[-1] - sent[0]) / (len(sent) - 1) / rounds / 1e6,
        "tokens_per_round": int(counts.word_counts.sum()) // rounds,  # type: ignore[union-attr]
        "same_counts": (counts.matrix != fe.count(text).matrix).nnz == 0,
    }


def run(bench: Bench) -> Section:
    forms = QUALITY | {"tokens_per_round": ",", "mb_per_round": ".0f"}
    jobs = {
        "one process": job(bench, "fastemb", bench.tokens, {}),
        f"{WORKERS} workers": Job(on_cluster, {"text": bench.tokens}, "distributed", True),
    }
    results = bench.compare(jobs, 1)
    rows = [
        [name, *(cell(found, key, form) for key, form in forms.items())] for name, found in results.items()
    ]
    method = (
        "SGNS trains on the first text with its defaults, and the workers all run on one machine. The "
        "traffic is what Dask counted between all workers after the first epoch."
    )
    clustered = results[f"{WORKERS} workers"]
    if clustered:
        verdict = "equal" if clustered["same_counts"] else "DIFFER FROM"
        method += f" The cluster's co-occurrence counts {verdict} the local ones."
    header = ["Run", "MEN", "Analogies", "Tokens a round", "Sent a round, MB"]
    return Section([Table("Training on Dask", method, header, rows)], results)
