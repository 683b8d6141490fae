"""What keeps each stage from using more cores, and its tasks replayed on 16 and 64 of them."""

import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.replay import replay, thread_seconds
from benchmarks.sections.cores import sources_of
from benchmarks.sections.scale import COUNTED_WORDS, write_zipf_text
from benchmarks.tables import Section, Table
from benchmarks.tracing import trace_of

CORES = (16, 64)
TURNS = 3
Stage = Callable[..., object]


def _measure(stage: Stage, turns: int, threads: int = 1) -> dict[str, float]:
    """`threads` is what the run that the gains refer to is cut up for."""
    start_up, runs = thread_seconds(), []
    for _ in range(turns):
        many = trace_of(partial(stage, threads=max(CORES)))
        first = many if threads == max(CORES) else trace_of(partial(stage, threads=threads))
        replays = {cores: replay(many, cores, start_up) for cores in CORES}
        run = {"seconds": first.seconds, "share": first.serial_share}
        run["longest"] = max(seconds for pool in many.pools for seconds in pool.tasks)
        run["waiting"] = replays[max(CORES)].waiting / replays[max(CORES)].seconds
        # Two runs meet the machine in two states, so the faster one counts as the work.
        runs.append(run | {str(n): min(first.seconds, many.seconds) / replays[n].seconds for n in CORES})
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def load_kernels() -> None:
    corpus = fe.Corpus.build(["é a b c d"] * 9, phrases=True)
    fe.train_svd(fe.count(["a b " * 40_000], memory="1MB"), dim=1)
    for train in (fe.train_sgns, fe.train_cbow, partial(fe.train_sgns, subwords=True), fe.train_weighted):
        train(corpus, subsample=0, threads=2)


def on_real_text(clock: Clock, text: str) -> dict[str, Any]:
    counts = fe.count(corpus := fe.Corpus.build(text))
    load_kernels()
    short: dict[str, Stage] = {
        "Reading a plain file": partial(fe.Corpus.build, text),
        "Phrases": partial(fe.Phrases.learn, corpus),
        "Counting": partial(fe.count, corpus),
        "SPPMI": partial(fe.association, counts),
        "SVD, from counts": partial(fe.train_svd, counts),
    }
    long: dict[str, Stage] = {
        "SGNS": partial(fe.train_sgns, corpus),
        "SGNS with subwords": partial(fe.train_sgns, corpus, subwords=True),
        "CBOW": partial(fe.train_cbow, corpus),
        "Weighted, from counts": partial(fe.train_weighted, counts),
    }
    return {name: _measure(stage, TURNS if name in short else 1) for name, stage in (short | long).items()}


def on_generated_text(clock: Clock, text: str, folder: str) -> dict[str, Any]:
    load_kernels()
    found, made = {}, [text]

    def measure(name: str, stage: Stage, *, feeds_next: bool = False, **options: Any) -> None:
        def call(threads: int) -> None:
            result = stage(made[-1], threads=threads, temp_dir=folder, **options)
            made.extend([result] * feeds_next)

        found[name] = _measure(call, 1, max(CORES))

    measure("Reading a plain file", fe.Corpus.build, feeds_next=True, min_count=1)
    measure("Phrases", fe.Phrases.learn)
    measure("SGNS, one epoch", fe.train_sgns, epochs=1)
    measure("CBOW, one epoch", fe.train_cbow, epochs=1)
    made[:] = [fe.Corpus.build(text, max_vocab=COUNTED_WORDS, temp_dir=folder)]
    measure("Counting", fe.count, feeds_next=True)
    measure("SVD, from counts", fe.train_svd)
    return found


def _section(title: str, method: str, found: dict[str, Any]) -> Section:
    header = ["Stage", "Seconds", "Serial share", "Longest task, ms", "Waiting"]
    rows = [
        [
            name,
            f"{m['seconds']:.1f}",
            f"{m['share']:.1%}",
            f"{1000 * m['longest']:,.0f}",
            f"{m['waiting']:.0%}",
        ]
        + [f"{m[str(cores)]:.1f}×" for cores in CORES]
        for name, m in found.items()
    ]
    header += [f"{cores} cores, estimate" for cores in CORES]
    return Section([Table(title, method, header, rows, "many-cores.md")], found)


def real_text(bench: Bench) -> Section:
    found = bench.once(Job(on_real_text, {"text": sources_of(bench)["a plain file"][0]}))
    method = (
        "With the defaults. Seconds and the serial share are of a run with one thread, and the rest of one "
        f"that is cut up for 64. Stages that do not train are the median of {TURNS} such pairs."
    )
    return _section("The first text", method, found)


def generated_text(bench: Bench) -> Section:
    write_zipf_text(text := bench.scratch / "zipf.txt", tokens := 10**7 if bench.quick else 10**9)
    found = bench.once(Job(on_generated_text, {"text": text, "folder": bench.scratch}))
    text.unlink()
    method = (
        f"Generated Zipf text of a million words, of which counting and the SVD keep {COUNTED_WORDS:,}. All "
        "columns are of one run that is cut up for 64 threads."
    )
    return _section(f"{tokens:,} tokens", method, found)
