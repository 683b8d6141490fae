"""These sections time the queries of word vectors and of an index beside gensim, FAISS and bm25s."""

import gc
import os
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.sections.collections import sentences
from benchmarks.tables import Section, Table

BATCH = 1000
TURNS = 5  # in one process; on large data there are as many as the section has repeats
Timed = tuple[Callable[[Any], object], Sequence[Any]]  # a function, and an argument for each call
_HEADER = ["Task", "fastemb", "Peer", "fastemb is faster by"]


def seconds_of(calls: dict[str, Timed], turns: int = TURNS, pause: float = 0.2) -> dict[str, float]:
    """Return the median over the turns of each function's mean time. The first turn only warms up."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    gc.freeze()  # or a collection would go through the benchmark's own texts
    for _ in range(turns + 1):
        for name, (function, arguments) in calls.items():
            time.sleep(pause)  # the threads of BLAS and OpenMP spin for a while after their work
            started = time.perf_counter()
            for argument in arguments:
                function(argument)
            times[name].append((time.perf_counter() - started) / len(arguments))
    return {name: statistics.median(own[1:]) for name, own in times.items()}


def shown(seconds: float) -> str:
    unit, size = next((pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("µs", 1e-6))
    return f"{seconds / size:.3g} {unit}"


def row_of(task: str, ours: float, peer: float | None) -> list[str]:
    return [
        task,
        shown(ours),
        "–" if peer is None else shown(peer),
        "" if peer is None else f"{peer / ours:.1f}×",
    ]


def as_gensim(vectors: fe.Vectors) -> Any:
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(vectors.dim)
    keyed.add_vectors(vectors.words, vectors.matrix)
    return keyed


def random_vectors(count: int, dim: int) -> fe.Vectors:
    matrix = np.random.default_rng(0).standard_normal((count, dim), np.float32)
    return fe.Vectors([f"word{row}" for row in range(count)], matrix)


def time_words(clock: Clock, text: str | None, calls: int, turns: int) -> dict[str, Any]:
    import faiss

    vectors = fe.train_sgns(text) if text else random_vectors(10**6, 300)
    compact = vectors.compact(dtype="int8")
    keyed = as_gensim(vectors)
    flat = faiss.IndexFlatIP(vectors.dim)
    flat.add(keyed.get_normed_vectors())
    words = vectors.words[:20_000]
    asked = words[:: len(words) // calls]
    batch = vectors[words[:: len(words) // BATCH]]
    times = seconds_of(
        {
            "similar": (vectors.most_similar, asked),
            "similar peer": (keyed.most_similar, asked),
            "int8": (compact.most_similar, asked),
            "batch": (vectors.search, [batch]),
            "batch peer": (lambda queries: flat.search(queries, 10), [batch]),
            "lookup": (vectors.__getitem__, words),
            "lookup peer": (keyed.__getitem__, words),
            "in": (vectors.__contains__, words),
            "in peer": (keyed.__contains__, words),
            "similarity": (lambda word: vectors.similarity(word, words[99]), words),
            "similarity peer": (lambda word: keyed.similarity(word, words[99]), words),
        },
        turns=turns,
    )
    agreement = np.mean(vectors.search(batch).ids == flat.search(batch, 10)[1])
    return times | {
        "int8 peer": times["similar peer"],
        "size": f"{len(vectors):,} × {vectors.dim}",
        "same": agreement,
    }


def words(bench: Bench) -> Section:
    jobs = {
        "trained": Job(
            time_words, {"text": bench.tokens, "calls": 500, "turns": max(TURNS, bench.repeats)}, "faiss"
        ),
        "random": Job(time_words, {"text": None, "calls": 30, "turns": bench.repeats}, "faiss"),
    }
    results = {name: run for name, run in bench.compare(jobs, 1).items() if run}
    tasks = {
        "similar": "`most_similar`",
        "int8": "The same as int8",
        "batch": f"`search` for {BATCH:,} vectors",
        "lookup": "`vectors[word]`",
        "in": "`word in vectors`",
        "similarity": "`similarity`",
    }
    rows = [
        ["" if number else f"{run['size']}, {name}", *row_of(task, run[key], run[f"{key} peer"])]
        for name, run in results.items()
        for number, (key, task) in enumerate(tasks.items())
    ]
    method = (
        "The peer of `search` is FAISS's flat index, and that of the rest is gensim with float32. The "
        "tools take turns in one process, after one turn that is not timed, in which we make our small "
        "copies. gensim's lookup gives a view, and ours a copy. Our hits are FAISS's at "
        f"{min((run['same'] for run in results.values()), default=0):.2%} of the places or more."
    )
    return Section([Table("The speed of word queries", method, ["Vectors", *_HEADER], rows)], results)


def _share_in_memory(path: str) -> float:
    """Return the share of a mapped file that this process has in its memory."""
    mappings = Path("/proc/self/smaps").read_text().split(path)[1:]
    return 1024 * sum(int(own.split("Rss:")[1].split()[0]) for own in mappings) / os.path.getsize(path)


def serve(clock: Clock, path: str, queries: str, is_cached: bool) -> dict[str, float]:
    asked = Path(queries).read_text("utf-8").splitlines()[:100]
    index = fe.load(path)
    index.search(asked[:1])  # which tests the checksums, and so brings the file into the system's cache
    if not is_cached:
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    for query in asked:
        index.search([query])
    return {"share": _share_in_memory(path)}


def time_search(
    clock: Clock, text: str, queries: str, path: str, calls: int, threads: int, turns: int
) -> dict[str, float]:
    import bm25s
    import faiss
    import Stemmer

    texts, asked = (Path(own).read_text("utf-8").splitlines() for own in (text, queries))
    index = fe.build_index(texts)
    index.save(path, overwrite=True)
    stemmer = Stemmer.Stemmer("english")
    keywords = bm25s.BM25(backend="numba")
    keywords.index(bm25s.tokenize(texts, stemmer=stemmer, show_progress=False), show_progress=False)
    flat = faiss.IndexFlatIP(index.encoder.dim)
    flat.add(index.matrix)
    encoder = index.encoder

    def with_bm25s(own: list[str]) -> None:
        tokens = bm25s.tokenize(own, stemmer=stemmer, return_ids=False, show_progress=False)
        keywords.retrieve(tokens, k=10, show_progress=False, n_threads=threads if len(own) > 1 else 0)

    singles = [[query] for query in asked[:calls]]
    few = index.ids[:: len(index) // 100]
    timed: dict[str, Timed] = {"among": (lambda own: index.search(own, among=few), singles)}
    for name, arguments in (("one", singles), ("batch", [asked])):
        timed[name] = (index.search, arguments)
        timed[f"{name} bm25s"] = (with_bm25s, arguments)
        timed[f"{name} faiss"] = (lambda own: flat.search(encoder.encode(own), 10), arguments)
    return seconds_of(timed, turns=TURNS if len(texts) < 10**5 else turns)


def search(bench: Bench) -> Section:
    every = [*islice(sentences(bench), 10**6 + BATCH)]
    text, queries, path = (bench.scratch / name for name in ("texts.txt", "queries.txt", "index.fe"))
    queries.write_text("\n".join(" ".join(own.split()[:12]) for own in every[-BATCH:]), "utf-8")
    rows = []
    results = {}
    for size, calls in ((10_000, 500), (len(every) - BATCH, 30)):
        text.write_text("\n".join(every[:size]), "utf-8")
        shared = {
            "text": text,
            "queries": queries,
            "path": path,
            "calls": calls,
            "threads": bench.threads,
            "turns": bench.repeats,
        }
        run = results[f"{size:,}"] = bench.once(Job(time_search, shared))
        rows += [
            [f"{size:,}", *row_of("One query", run["one"], run["one bm25s"] + run["one faiss"])],
            ["", *row_of(f"{BATCH:,} queries", run["batch"], run["batch bm25s"] + run["batch faiss"])],
            ["", *row_of("One query `among` 100 ids", run["among"], None)],
        ]
    served = {
        name: bench.once(Job(serve, {"path": path, "queries": queries, "is_cached": is_cached}))["share"]
        for name, is_cached in (("warm", True), ("cold", False))
    }
    method = (
        "The texts are sentences of Wikipedia, and a query is the first 12 words of another. The peer's "
        "time is that of bm25s with Numba, stop words and stems, plus that of FAISS's flat index on our "
        "vectors. It leaves out fusing the two and fetching the texts, which ours includes. In its first "
        f"100 queries, after the checksums, a process reads {served['cold']:.0%} of the larger index's file "
        f"of {path.stat().st_size / 1e9:.1f} GB. If all of the file is in the system's cache, Linux also "
        f"maps the neighbours of those pages, and counts {served['warm']:.0%} of it as resident."
    )
    return Section(
        [Table("The search beside bm25s and FAISS", method, ["Texts", *_HEADER], rows)], results | served
    )
