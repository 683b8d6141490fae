"""This section times each stage on 1, 2, 4 and so on up to `--threads` threads."""

import multiprocessing
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import Section, Table

TURNS = 5
SEPARATE = "SGNS as separate one-thread runs"


def load_kernels() -> None:
    corpus = fe.Corpus.build(["é a b c d"] * 9, phrases=True)
    fe.train_svd(fe.count(["a b " * 40_000], memory="1MB"), dim=1)
    for train in (fe.train_sgns, fe.train_cbow, fe.train_weighted):
        train(corpus, subsample=0, threads=2)


def _epoch_alone(corpus: str) -> None:
    fe.train_sgns(fe.load(corpus), epochs=1, threads=1)


def sweep(clock: Clock, text: str, saved: str, thread_counts: list[int]) -> None:
    """Time each stage at each thread count, in several turns.

    The turns follow closely in one process, so that all thread counts meet the machine in one state.
    """
    counts = fe.count(corpus := fe.load(saved))
    load_kernels()
    with ProcessPoolExecutor(max(thread_counts), multiprocessing.get_context("spawn")) as processes:

        def separately(threads: int) -> None:
            list(processes.map(_epoch_alone, [saved] * threads))

        separately(max(thread_counts))  # starts them, and loads their kernels
        stages: dict[str, Callable[..., object]] = {
            "Reading": partial(fe.Corpus.build, text),
            "Phrases": partial(fe.Phrases.learn, corpus),
            "Counting": partial(fe.count, corpus),
            "SVD, from counts": partial(fe.train_svd, counts),
            "CBOW": lambda threads: fe.train_cbow(fe.load(saved), epochs=1, threads=threads),
            "SGNS": lambda threads: fe.train_sgns(fe.load(saved), epochs=1, threads=threads),
            SEPARATE: separately,
        }
        for turn in range(TURNS):
            for name, stage in stages.items():
                # Or the first timed call would pay alone for a gigabyte of fresh memory.
                if name == "Counting":
                    stage(threads=max(thread_counts))
                for threads in thread_counts:
                    with clock(f"{name}|{threads}|{turn}"):
                        result = stage(threads=threads)
                    del result


def threads(bench: Bench) -> Section:
    counts = sorted({1, bench.threads} | {2**n for n in range(bench.threads.bit_length())})
    texts = {"text": bench.unpacked(), "saved": bench.saved_corpus([bench.unpacked()])}
    found, data, rows = bench.once(Job(sweep, texts | {"thread_counts": counts})), {}, []
    for name in dict.fromkeys(key.split("|")[0] for key in found):
        times = {n: [found[f"{name}|{n}|{turn} seconds"] for turn in range(TURNS)] for n in counts}
        work = {n: n if name == SEPARATE else 1 for n in counts}
        gains = {n: [work[n] * a / b for a, b in zip(times[1], times[n], strict=True)] for n in counts}
        data[name] = {"threads": counts, "seconds": [*times.values()]}
        data[name]["gains"] = [statistics.median(each) for each in gains.values()]
        cells = [f"{statistics.median(g):.2f}× ({min(g):.2f}–{max(g):.2f})" for g in gains.values()]
        rows.append([name, f"{statistics.median(times[1]):.2f}", *cells[1:]])
    method = (
        "Each stage runs on the first text as a plain file, with its defaults and one epoch. The thread "
        f"counts take {TURNS} turns, and a gain is the median of those, with their range. The last row "
        "trains a separate model in each of as many processes, which shows what the machine's cores give "
        "when they share no rows."
    )
    header = ["Stage", "One thread, s", *(f"{n} threads" for n in counts[1:])]
    return Section([Table("Each stage on several threads", method, header, rows)], data)
