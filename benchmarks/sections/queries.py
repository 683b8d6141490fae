"""This section compares fastemb with gensim at loading, searching and evaluating vectors."""

from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import ANALOGY_VOCABULARY, Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import TIMING, Section, Table, seconds, speedup

QUERIES = 1000


def with_fastemb(
    clock: Clock, path: str, men: str | None, google: str | None, threads: int
) -> dict[str, Any]:
    small = fe.load(path, limit=5000)  # loads the kernels
    small.search(small.matrix[:20])
    small.most_similar(small.words[0])
    with clock("load"):
        vectors = fe.load(path, threads=threads)
    with clock("search"):
        found = vectors.search(vectors.matrix[:QUERIES], k=11)
    with clock("loop"):
        listed = [vectors.most_similar(word) for word in vectors.words[:QUERIES]]
    facts = {"load": float(vectors.matrix.sum(dtype=np.float64)), "search": float(found.scores[:, 1:].mean())}
    facts["loop"] = float(np.mean([score for neighbours in listed for _, score in neighbours]))
    if men and google:
        fe.evaluate(small, google)
        fe.evaluate(small, men)
        with clock("pairs"):
            facts["pairs"] = fe.evaluate(vectors, men).scores["spearman"]
        with clock("analogies"):
            facts["analogies"] = fe.evaluate(vectors, google, max_vocab=ANALOGY_VOCABULARY).scores["3cosadd"]
    return facts


def with_gensim(clock: Clock, path: str, men: str | None, google: str | None, threads: int) -> dict[str, Any]:
    from gensim.models import KeyedVectors

    with clock("load"):
        vectors = KeyedVectors.load_word2vec_format(path)
    with clock("search"), clock("loop"):
        found = [vectors.most_similar(word) for word in vectors.index_to_key[:QUERIES]]
    facts = {"load": float(vectors.vectors.sum(dtype=np.float64))}
    facts["search"] = facts["loop"] = float(
        np.mean([score for neighbours in found for _, score in neighbours])
    )
    if men and google:
        with clock("pairs"):
            facts["pairs"] = float(vectors.evaluate_word_pairs(men, delimiter=" ")[1][0])
        with clock("analogies"):
            facts["analogies"] = vectors.evaluate_word_analogies(google, restrict_vocab=ANALOGY_VOCABULARY)[0]
    return facts


def open_large(clock: Clock, path: str) -> None:
    with clock():
        fe.load(path)["word999999"]


def run(bench: Bench) -> Section:
    path, large = bench.scratch / "vectors.txt", bench.scratch / "large.fe"
    fe.export(fe.train_sgns(bench.tokens, epochs=1), path, format="word2vec-text")
    fe.Vectors([f"word{i}" for i in range(10**6)], np.ones((10**6, 100), np.float32)).save(large)
    shared = {
        "path": path,
        "men": bench.dataset("men.txt"),
        "google": bench.dataset("google.txt"),
        "threads": bench.threads,
    }
    results = bench.compare(
        {"fastemb": Job(with_fastemb, shared), "gensim": Job(with_gensim, shared, "gensim")}
    )
    opened = bench.compare({"large": Job(open_large, {"path": large})})
    tasks = {
        "load": "Load word2vec text (result: sum of values)",
        "loop": f"{QUERIES:,} calls of `most_similar` (mean cosine)",
        "search": "The same as one call of our `search`; gensim has no batch call, and keeps its loop",
        "pairs": "MEN (Spearman; ours adds a bootstrap)",
        "analogies": "Google analogies (3CosAdd; ours adds 3CosMul)",
    }
    ours, rows = results["fastemb"] or {}, []
    for key in (key for key in tasks if key in ours):
        for tool, found in results.items():
            timing = [seconds(found, f"{key} seconds"), speedup(ours, found, f"{key} seconds")]
            rows.append(
                [tasks[key] if found is ours else "", tool, *timing, f"{found[key]:.6g}" if found else "–"]
            )
    rows.append(
        ["Open our file of a million words and look up the last", "fastemb", seconds(opened["large"]), "", ""]
    )
    method = (
        "The vectors have dim 100, and come from one epoch on the first text. Our kernels are loaded "
        "beforehand, and the files are in the page cache."
    )
    return Section(
        [Table("Loading, searching and evaluating", method, [*TIMING, "Result"], rows)], results | opened
    )
