"""DeepWalk on BlogCatalog against gensim, and the measurements behind the advice on graphs and baskets."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import TIMING, Section, Table, timing_rows

DEEPWALK = {"dim": 128, "window": 10, "epochs": 1, "subsample": 1e-3, "learning_rate": 0.025, "min_count": 1}
RECIPES = ((1, 0.025, "shared"), (3, 0.025, "shared"), (3, 0.025, "classic"), (5, 0.075, "shared"))


def _number_lists(path: Path) -> sparse.csr_array:
    """Each line is a node and its neighbours or labels."""
    lines = [list(map(int, line.split())) for line in path.read_text().splitlines() if line.strip()]
    rows, columns = zip(*((line[0], other) for line in lines for other in line[1:]), strict=True)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns))) > 0


def random_walks(graph: sparse.csr_array, per_node: int, length: int = 40) -> NDArray[np.int32]:
    generator, degrees = np.random.default_rng(0), np.diff(graph.indptr)
    steps = [generator.permutation(np.tile(np.flatnonzero(degrees), per_node))]
    for _ in range(length - 1):
        steps.append(graph.indices[graph.indptr[steps[-1]] + generator.integers(degrees[steps[-1]])])
    return np.column_stack(steps).astype(np.int32)


def micro_f1(bench: Bench, model: fe.Vectors) -> dict[str, float]:
    """As Perozzi, Al-Rfou and Skiena (2014): each node gets as many of its likeliest labels as it has."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier

    labels = _number_lists(bench.dataset("blogcatalog-labels.txt")).toarray()
    nodes, found = np.flatnonzero(labels.any(axis=1)), []
    rows, labels = model[nodes], labels[nodes][:, labels.any(axis=0)]
    for seed in range(3):
        train, test = np.array_split(np.random.default_rng(seed).permutation(len(nodes)), 2)
        classifier = OneVsRestClassifier(LogisticRegression(max_iter=500)).fit(rows[train], labels[train])
        ranks = (-classifier.decision_function(rows[test])).argsort(axis=1).argsort(axis=1)
        found.append(labels[test][ranks < labels[test].sum(axis=1, keepdims=True)].mean())
    return {"f1": float(np.mean(found))}


def with_fastemb(clock: Clock, walks: str, out: str, threads: int, options: dict[str, Any]) -> None:
    array = np.load(walks)
    fe.train_sgns(array[:9], min_count=1, subsample=0)  # loads the kernels
    with clock():
        vectors = fe.train_sgns(array, threads=threads, **options)
    vectors.save(out)


def with_gensim(clock: Clock, walks: str, out: str, threads: int, options: dict[str, Any]) -> None:
    from gensim.models import Word2Vec

    np.savetxt(text := f"{walks}.txt", np.load(walks), "%d")
    names = {"dim": "vector_size", "subsample": "sample", "learning_rate": "alpha"}
    with clock():
        model = Word2Vec(
            corpus_file=text, sg=1, workers=threads, **{names.get(n, n): v for n, v in options.items()}
        )
    model.wv.save_word2vec_format(out, binary=True)


def _blogcatalog(bench: Bench) -> sparse.csr_array | None:
    path = bench.dataset("blogcatalog-adjlist.txt")
    return _number_lists(path) if path and bench.dataset("blogcatalog-labels.txt") else None


def deepwalk(bench: Bench) -> Section:
    if (graph := _blogcatalog(bench)) is None:
        return Section([], {})
    np.save(walks := bench.scratch / "walks.npy", random_walks(graph, 10))
    job = Job(with_fastemb, {"walks": walks, "threads": bench.threads, "options": DEEPWALK}, scored=micro_f1)
    results = bench.around("fastemb", job, {"gensim": Job(with_gensim, job.parameters, "gensim", micro_f1)})
    table = Table(
        "DeepWalk against gensim",
        "BlogCatalog (Tang and Liu, 2009): 10 walks of 40 steps from each of 10,312 nodes; dim 128, window "
        "10, one epoch, subsample 1e-3, rate 0.025. We start from an array, and gensim's skip-gram from a "
        "`corpus_file` whose writing is not timed. Micro-F1 is the mean of three splits, with half the "
        "nodes' labels known.",
        [*TIMING, "Micro-F1"],
        timing_rows("walks to vectors", results, {"f1": ".3f"}),
        "graphs.md",
    )
    return Section([table], results)


def _planted_graph() -> tuple[sparse.csr_array, NDArray[np.intp]]:
    community = np.arange(500) // 50
    chances = np.where(community[:, None] == community, 0.15, 0.01)
    edges = np.triu(np.random.default_rng(0).random(chances.shape) < chances, 1)
    return sparse.csr_array(edges | edges.T), community


def _basket_hits(graph: sparse.csr_array, threads: int) -> dict[str, float]:
    generator = np.random.default_rng(0)
    baskets = [
        generator.permutation(row)[:30]
        for row in np.split(graph.indices, graph.indptr[1:-1])
        if len(row) >= 5
    ]
    vectors = fe.train_sgns([b[1:] for b in baskets], window=30, subsample=0, min_count=1, threads=threads)
    rankings = {
        "`predict`": lambda known: [word for word, _ in vectors.predict(known, k=20)],
        "`most_similar`": lambda known: [word for word, _ in vectors.most_similar(known, k=20)],
        "the most frequent items": lambda known: [word for word in vectors.words[:50] if word not in known][
            :20
        ],
    }
    return {
        name: float(np.mean([str(basket[0]) in rank(basket[1:].astype(str).tolist()) for basket in baskets]))
        for name, rank in rankings.items()
    }


def advice(bench: Bench) -> Section:
    if (graph := _blogcatalog(bench)) is None:
        return Section([], {})
    (small, community), rows = _planted_graph(), []
    small_walks, walks = random_walks(small, 10), random_walks(graph, 10)
    for epochs, rate, update in RECIPES:
        options = {
            "window": 10,
            "epochs": epochs,
            "learning_rate": rate,
            "update": update,
            "min_count": 1,
            "threads": bench.threads,
        }
        nodes = fe.train_sgns(small_walks, **options)
        nearest = [int(nodes.most_similar(node, k=1)[0].word) for node in range(len(community))]
        f1 = micro_f1(bench, fe.train_sgns(walks, **options))["f1"]
        rows.append(
            [str(epochs), str(rate), update, f"{np.mean(community[nearest] == community):.3f}", f"{f1:.3f}"]
        )
    hits = _basket_hits(graph, bench.threads)
    tables = [
        Table(
            "Epochs and rate",
            "Ten walks of 40 steps from each node, window 10. The small graph has ten planted communities "
            "of 50 nodes, with edges by chance 0.15 within and 0.01 between them. The last row is the "
            "default.",
            [
                "`epochs`",
                "`learning_rate`",
                "`update`",
                "Small graph: nearest node in its community",
                "BlogCatalog: micro-F1",
            ],
            rows,
            "graphs.md",
        ),
        Table(
            "Completing a basket",
            "A basket is up to 30 friends of a BlogCatalog user who has five or more. One of each is held "
            "out.",
            ["Ranked by", "Held-out item in the top 20"],
            [[name, f"{share:.1%}"] for name, share in hits.items()],
            "graphs.md",
        ),
    ]
    return Section(tables, {"recipes": rows, "baskets": hits})
