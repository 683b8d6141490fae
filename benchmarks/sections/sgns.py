"""SGNS from text to vectors, against gensim, word2vec.c and fastText."""

import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job, Measured, window_pairs
from benchmarks.job import Clock
from benchmarks.tables import MEMORY, QUALITY, TIMING, Section, Table, point, timing_rows
from fastemb import _kernels
from fastemb._train.window_pairs import PairOptions

PEER_DEFAULTS = {
    "dim": 100,
    "window": 5,
    "negatives": 5,
    "epochs": 5,
    "subsample": 1e-3,
    "learning_rate": 0.025,
}
OUR_DEFAULTS = PEER_DEFAULTS | {"subsample": 1e-4, "learning_rate": 0.075}
CLASSIC = "fastemb, classic update"
METHOD = (
    "From the file of tokens to vectors in memory, reading and vocabulary included; ours also includes "
    "importing Numba and loading the cached kernels. Unless a row says otherwise: dim 100, window 5, "
    "5 negatives, subsample 1e-3, learning rate 0.025, min count 5, which are gensim's skip-gram defaults. "
    "Ours starts from larger vectors, and shares negatives unless its update is the classic one. "
    "GFLOP/s counts the training phase's useful multiply-adds, and the peak is the best float32 matrix "
    "product measured in the same process."
)
HEADER = [*TIMING, "MEN", "Analogies", "Peak MB"]


def matmul_gflops() -> float:
    square, best = np.random.default_rng(0).random((2048, 2048), np.float32), 0.0
    for _ in range(8):
        start = time.perf_counter()
        square @ square
        best = max(best, 2 * 2048**3 / (time.perf_counter() - start) / 1e9)
    return best


def with_fastemb(
    clock: Clock, text: str, out: str, threads: int, options: dict[str, Any]
) -> dict[str, float]:
    with clock():
        corpus = fe.Corpus.build(text, threads=threads)
        with clock("training"):
            vectors = fe.train_sgns(corpus, threads=threads, **options)
    vectors.save(out)
    used = vectors.options
    source = window_pairs(corpus, PairOptions().updated(used))
    pairs = sum(source.plan(0, batch).pairs for batch in range(source.batches_per_epoch))
    # A logit takes three multiply-adds for each dimension: the product, and the moves of its two rows.
    moving = _kernels.step.MOVING_NOISE / _kernels.step.GROUP_NOISE if source.plan(0, 0).recycles else 1
    operations = 2.0 * pairs * used["epochs"] * (3 + (2 + moving) * used["negatives"]) * used["dim"]
    start, stop = clock.phases["training"]
    gflops, peak = operations / (stop - start) / 1e9, matmul_gflops()
    return {"gflops": gflops, "matmul_gflops": peak, "share_of_matmul": gflops / peak}


def with_gensim(clock: Clock, text: str, out: str, threads: int, options: dict[str, Any]) -> None:
    from gensim.models import Word2Vec

    with clock():
        model = Word2Vec(
            corpus_file=text,
            sg=1,
            workers=threads,
            min_count=5,
            vector_size=options["dim"],
            window=options["window"],
            negative=options["negatives"],
            epochs=options["epochs"],
            sample=options["subsample"],
            alpha=options["learning_rate"],
        )
    model.wv.save_word2vec_format(out, binary=True)


def _run(clock: Clock, command: list[Any], flags: dict[str, Any]) -> None:
    with clock():
        subprocess.run(
            [*command, *(str(part) for name, value in flags.items() for part in (f"-{name}", value))],
            check=True,
        )


def with_word2vec(
    clock: Clock, program: str, text: str, out: str, threads: int, options: dict[str, Any]
) -> None:
    flags = {"train": text, "output": out, "binary": 1, "cbow": 0, "hs": 0, "min-count": 5, "debug": 0}
    flags |= {"size": options["dim"], "window": options["window"], "negative": options["negatives"]}
    flags |= {"iter": options["epochs"], "sample": options["subsample"], "alpha": options["learning_rate"]}
    _run(clock, [program], flags | {"threads": threads})


def with_fasttext(
    clock: Clock, program: str, text: str, out: str, threads: int, options: dict[str, Any]
) -> None:
    flags = {
        "input": text,
        "output": Path(out).with_suffix(""),
        "maxn": 0,
        "bucket": 0,
        "minCount": 5,
        "verbose": 0,
    }
    flags |= {"dim": options["dim"], "ws": options["window"], "neg": options["negatives"]}
    flags |= {"epoch": options["epochs"], "t": options["subsample"], "lr": options["learning_rate"]}
    _run(clock, [program, "skipgram"], flags | {"thread": threads})


def ours(bench: Bench, options: dict[str, Any], threads: int | None = None) -> Job:
    return Job(
        with_fastemb,
        {"text": bench.tokens, "threads": threads or bench.threads, "options": options},
        scored=True,
    )


def _against(bench: Bench, options: dict[str, Any], *peers: str) -> dict[str, Measured]:
    job, found = ours(bench, options), bench.programs
    jobs = {
        CLASSIC: ours(bench, options | {"update": "classic"}),
        "gensim": Job(with_gensim, job.parameters, "gensim", True),
        "word2vec.c": Job(
            with_word2vec, job.parameters | {"program": found["word2vec"]}, found["word2vec"], True
        ),
        "fastText": Job(
            with_fasttext, job.parameters | {"program": found["fasttext"]}, found["fasttext"], True
        ),
    }
    return bench.around("fastemb", job, {name: jobs[name] for name in (CLASSIC, *peers)})


def _table(title: str, results: dict[str, dict[str, Measured]], note: str = "") -> Table:
    extras = QUALITY | MEMORY | {"gflops": ".0f", "share_of_matmul": ".0%"}
    rows = [row for task, measured in results.items() for row in timing_rows(task, measured, extras)]
    return Table(title, note or "As above.", [*HEADER, "GFLOP/s", "Of matmul peak"], rows)


def headline(bench: Bench) -> Section:
    epochs = 1 if bench.quick else 5
    compared = _against(bench, PEER_DEFAULTS | {"epochs": epochs}, "gensim")
    results = {f"gensim's options, {epochs} epoch{'s' * (epochs > 1)}": compared}
    points = point("gensim", compared["gensim"], tuned=False)
    return Section([_table("SGNS against gensim", results, METHOD)], results, points)


def dim_300(bench: Bench) -> Section:
    results = {"1 epoch, dim 300": _against(bench, PEER_DEFAULTS | {"dim": 300, "epochs": 1}, "gensim")}
    return Section([_table("SGNS at dim 300", results)], results)


def heavy(bench: Bench) -> Section:
    options = PEER_DEFAULTS | {"negatives": 15, "window": 10, "epochs": 1}
    results = {"1 epoch, 15 negatives, window 10": _against(bench, options, "gensim")}
    return Section([_table("SGNS with more negatives and a wider window", results)], results)


def programs(bench: Bench) -> Section:
    peers = ("word2vec.c", "fastText")
    results = {"1 epoch, no subwords": (compared := _against(bench, PEER_DEFAULTS | {"epochs": 1}, *peers))}
    note = (
        "As above, but the two programs' time includes writing their vectors. fastText draws noise by "
        "count^0.5, and is not made for running without subwords: "
        "[its defaults](../docs/subwords.md#against-fasttext) score far higher."
    )
    points = [p for name in peers for p in point(name, compared[name], tuned=False)]
    return Section([_table("SGNS against word2vec.c and fastText", results, note)], results, points)


def at_their_best(bench: Bench) -> Section:
    peers = ("gensim", "word2vec.c")
    results = {"our options, 5 epochs": (compared := _against(bench, OUR_DEFAULTS, *peers))}
    note = (
        "As above, with our subsample of 1e-4 and rate of 0.075 for every tool. These are the best options "
        "that we know for the peers, and make them faster than their defaults do, and better on MEN."
    )
    points = [p for name in peers for p in point(name, compared[name])]
    return Section([_table("SGNS against the peers at their best", results, note)], results, points)
