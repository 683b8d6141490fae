"""These sections compare our SGNS with gensim, word2vec.c and fastText, from text to vectors."""

import time

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job, size_of, window_pairs
from benchmarks.job import Clock
from benchmarks.tables import KEPT, MEMORY, QUALITY, TIMING, Section, Table, point, score_rows, timing_rows
from benchmarks.trainers import PEER_DEFAULTS, Options, job, load_kernels
from fastemb import _kernels
from fastemb._kernels.training.records import COUNT
from fastemb._train.window_pairs import PairOptions

TOKENS = 5_000_000
OUR_DEFAULTS = PEER_DEFAULTS | {"subsample": 1e-4, "learning_rate": 0.075}
CLASSIC = "fastemb, classic update"
METHOD = (
    "The time runs from the file of tokens to the vectors, and so includes reading and the vocabulary. Our "
    "kernels are loaded beforehand, and the time of word2vec.c and fastText includes writing their vectors. "
    "Every tool has gensim's defaults for skip-gram: dim 100, window 5, 5 negatives, subsample 1e-3, "
    "learning rate 0.025 and min count 5. fastemb starts from larger vectors, and shares negatives between "
    "windows unless its update is the classic one. fastText draws negatives by count^0.5, and is not made "
    "for running without subwords. GFLOP/s counts the useful multiply-adds of the training phase. The peak "
    "is the speed of the best float32 matrix product that we measured in the same process."
)


def matmul_gflops() -> float:
    square, best = np.random.default_rng(0).random((2048, 2048), np.float32), 0.0
    for _ in range(4):
        start = time.perf_counter()
        square @ square
        best = max(best, 2 * 2048**3 / (time.perf_counter() - start) / 1e9)
    return best


def with_flops(clock: Clock, text: str, out: str, threads: int, options: Options) -> dict[str, float]:
    load_kernels(options)
    with clock():
        corpus = fe.Corpus.build(text, threads=threads)
        with clock("training"):
            vectors = fe.train_sgns(corpus, threads=threads, **options)
    vectors.save(out)
    used = vectors.options
    source = window_pairs(corpus, PairOptions().updated(used))
    pairs = sum(int(source.plan(0, batch).steps[:, COUNT].sum()) for batch in range(source.batches_per_epoch))
    # A logit takes three multiply-adds for each dimension: the product, and the moves of its two rows.
    moving = _kernels.step.MOVING_NOISE / _kernels.step.GROUP_NOISE if source.plan(0, 0).recycles else 1
    operations = 2.0 * pairs * used["epochs"] * (3 + (2 + moving) * used["negatives"]) * used["dim"]
    start, stop = clock.phases["training"]
    gflops, peak = operations / (stop - start) / 1e9, matmul_gflops()
    return {"gflops": gflops, "matmul_gflops": peak, "share_of_matmul": gflops / peak}


def _against(bench: Bench, title: str, note: str, task: str, options: Options, *peers: str) -> Section:
    text = bench.first(TOKENS)
    options, shared = options | {"epochs": 1}, {"text": text, "threads": bench.threads}
    ours = Job(with_flops, shared | {"options": options}, scored=True)
    others = {CLASSIC: Job(with_flops, shared | {"options": options | {"update": "classic"}}, scored=True)}
    results = bench.around(
        "fastemb", ours, others | {peer: job(bench, peer, text, options) for peer in peers}
    )
    rows = timing_rows(task, results, QUALITY | MEMORY | {"gflops": ".0f", "share_of_matmul": ".0%"})
    header = [*TIMING, "MEN", "Analogies", "Peak MB", "GFLOP/s", "Of matmul peak"]
    return Section(
        [Table(title, f"Each tool trains for one epoch on {size_of(text)}. {note}", header, rows)],
        {task: results},
    )


def headline(bench: Bench) -> Section:
    peers = ("gensim", "word2vec.c", "fastText")
    return _against(bench, "SGNS at gensim's options", METHOD, "gensim's options", PEER_DEFAULTS, *peers)


def dim_300(bench: Bench) -> Section:
    options = PEER_DEFAULTS | {"dim": 300}
    return _against(
        bench, "SGNS at dim 300", "All else is as in the first table.", "dim 300", options, "gensim"
    )


def at_their_best(bench: Bench) -> Section:
    note = (
        "The method is that of the first table, but every tool has our subsample of 1e-4 and our learning "
        "rate of 0.075. These are the best options that we know for the peers, which they make both faster "
        "and better on MEN."
    )
    peers = ("gensim", "word2vec.c")
    section = _against(
        bench, "SGNS against the peers at their best", note, "our options", OUR_DEFAULTS, *peers
    )
    section.points = [p for peer in peers for p in point(peer, section.data["our options"][peer])]
    return section


def scores(bench: Bench) -> Section:
    results = {}
    for task, options, peers in (
        ("gensim's options", PEER_DEFAULTS, ["gensim"]),
        ("our options", OUR_DEFAULTS, ["gensim", "word2vec.c"]),
    ):
        results[task] = {"fastemb": bench.once(job(bench, "fastemb", bench.tokens, options))}
        results[task] |= {peer: bench.kept(job(bench, peer, bench.tokens, options)) for peer in peers}
    method = f"Each tool trains for five epochs on {size_of(bench.tokens)}, at dim 100. {KEPT}"
    header = ["Options", "Tool", "MEN", "Analogies"]
    return Section([Table("SGNS after five epochs", method, header, score_rows(results, QUALITY))], results)
