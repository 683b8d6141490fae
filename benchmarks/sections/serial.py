"""This section measures the share of each stage that runs on one thread, and cannot gain from more cores."""

import statistics
from functools import partial

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.sections.scaling import load_kernels
from benchmarks.tables import Section, Table

SHORT_STAGE_TURNS = 3


def measure(clock: Clock, text: str) -> dict[str, dict[str, float]]:
    from benchmarks.tracing import trace_of  # it needs Linux, which the other sections do not

    corpus = fe.Corpus.build(text)
    counts = fe.count(corpus)
    load_kernels()
    short = {
        "Reading a plain file": partial(fe.Corpus.build, text),
        "Phrases": partial(fe.Phrases.learn, corpus),
        "Counting": partial(fe.count, corpus),
        "SPPMI": partial(fe.association, counts),
        "SVD, from counts": partial(fe.train_svd, counts),
    }
    long = {
        "SGNS": partial(fe.train_sgns, corpus),
        "CBOW": partial(fe.train_cbow, corpus),
        "Weighted, from counts": partial(fe.train_weighted, counts),
    }
    found = {}
    for name, stage in (short | long).items():
        turns = SHORT_STAGE_TURNS if name in short else 1
        traces = [trace_of(partial(stage, threads=1)) for _ in range(turns)]
        found[name] = {
            "seconds": statistics.median(trace.seconds for trace in traces),
            "share": statistics.median(trace.serial_share for trace in traces),
        }
    return found


def run(bench: Bench) -> Section:
    found = bench.once(Job(measure, {"text": bench.unpacked()}))
    rows = [[name, f"{stage['seconds']:.1f}", f"{stage['share']:.1%}"] for name, stage in found.items()]
    method = (
        "Each stage runs on the first text with its defaults, on one thread. Its serial share is the time "
        "outside the tasks that threads would share, plus the time in which such a task holds the GIL or "
        "the lock of the word table. A second thread samples the GIL 500 times a second. Stages that do not "
        f"train have the median of {SHORT_STAGE_TURNS} runs."
    )
    return Section([Table("Serial shares", method, ["Stage", "Seconds", "Serial share"], rows)], found)
