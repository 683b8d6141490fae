"""This section times the first call of a service that has just started, with and without cached kernels."""

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import Section, Table, seconds

TURNS = 3


def train(clock: Clock) -> None:
    lines = [f"w{i % 997} w{i % 991} w{i % 983} the" for i in range(9999)]
    with clock():
        fe.train_sgns(lines, subwords=True)


def encode(clock: Clock, path: str) -> None:
    encoder = fe.load(path)
    with clock():
        encoder.encode(["the first of them"])


def starting(bench: Bench) -> Section:
    text = bench.first(2_000_000)
    path = bench.scratch / "first-call.fe"
    fe.SentenceEncoder.fit(fe.train_sgns(text, epochs=1).with_subwords(), text).save(path)
    calls = {
        "`train_sgns(subwords=True)`": (train, {}),
        "`encode`, with subwords": (encode, {"path": path}),
    }
    results = {}
    for call, (function, parameters) in calls.items():
        rounds = []
        for turn in range(TURNS):
            empty_folder = bench.scratch / f"cache-{function.__name__}-{turn}"
            cold = Job(function, parameters, environment={"NUMBA_CACHE_DIR": str(empty_folder)})
            rounds.append({"Empty cache": cold, "Filled cache": Job(function, parameters)})
        results[call] = bench.alternate(rounds)
    rows = [[call, *map(seconds, ways.values())] for call, ways in results.items()]
    method = (
        "These are the seconds of a new process's first call, on a tiny input. They include importing "
        f"Numba, which happens in that call. Each is the median of {TURNS} runs."
    )
    return Section([Table("The first call", method, ["Call", "Empty cache", "Filled cache"], rows)], results)
