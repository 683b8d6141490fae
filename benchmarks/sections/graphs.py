"""These sections compare our node vectors with those of PecanPy and gensim."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import TIMING, Section, Table, cell, timing_rows
from fastemb._corpus.corpus import ids_of

NODE2VEC = {"walks": 10, "length": 40, "dim": 128, "window": 10}
# The fastest of PecanPy's modes on BlogCatalog, for each p and q.
MODES = {1.0: "FirstOrderUnweighted", 0.25: "SparseOTF"}


def _number_lists(path: Path) -> sparse.csr_array:
    """Read a file as a boolean matrix, where each line has a node and then its neighbours or labels."""
    lines = [list(map(int, line.split())) for line in path.read_text().splitlines() if line.strip()]
    rows, columns = zip(*((line[0], other) for line in lines for other in line[1:]), strict=True)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns))) > 0


def micro_f1(model: fe.Vectors, labelled: Path) -> float:
    """Return the micro-F1 of predicting the nodes' labels from their vectors, as a mean of three splits.

    As in Perozzi, Al-Rfou and Skiena (2014), each node gets as many of its likeliest labels as it has.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier
    from threadpoolctl import threadpool_limits

    labels = _number_lists(labelled).toarray()
    nodes = np.flatnonzero(labels.any(axis=1)).tolist()
    labels = labels[nodes][:, labels.any(axis=0)]
    # A node without an edge to another has no vector, but still counts.
    rows = np.array([model[node] if node in model else np.zeros(model.dim) for node in nodes])
    found = []
    for seed in range(3):
        train, test = np.array_split(np.random.default_rng(seed).permutation(len(nodes)), 2)
        with threadpool_limits(1):  # much faster on matrices this small
            classifier = OneVsRestClassifier(LogisticRegression(max_iter=500)).fit(rows[train], labels[train])
        ranks = (-classifier.decision_function(rows[test])).argsort(axis=1).argsort(axis=1)
        found.append(labels[test][ranks < labels[test].sum(axis=1, keepdims=True)].mean())
    return float(np.mean(found))


def with_fastemb(clock: Clock, edges: str, out: str, threads: int, options: dict[str, Any]) -> None:
    fe.train_graph([(0, 1), (1, 2)])  # loads the kernels
    with clock():
        vectors = fe.train_graph(edges, threads=threads, **options)
    vectors.save(out)


def with_pecanpy(
    _: Clock, python: str, edges: str, out: str, threads: int, options: dict[str, Any]
) -> dict[str, float]:
    arguments = [edges, out, MODES[options["p"]], str(threads), json.dumps(options)]
    return {"seconds": float(subprocess.check_output([python, "-m", "benchmarks.pecanpy_job", *arguments]))}


def _blogcatalog(bench: Bench) -> tuple[Path, Path] | None:
    """Return the paths of BlogCatalog's edges, each listed once, and of its labels."""
    lists, labels = bench.dataset("blogcatalog-adjlist.txt"), bench.dataset("blogcatalog-labels.txt")
    if not (lists and labels):
        return None
    edges = bench.scratch / "blogcatalog.edg"
    np.savetxt(edges, np.transpose(sparse.triu(_number_lists(lists)).nonzero()), "%d", "\t")
    return edges, labels


def node2vec(bench: Bench) -> Section:
    if (found := _blogcatalog(bench)) is None:
        return Section([], {})
    (edges, labels), python, results, rows = found, bench.programs["pecanpy"], {}, []

    def scored(_: Bench, model: fe.Vectors) -> dict[str, float]:
        return {"f1": micro_f1(model, labels)}

    for bias, mode in MODES.items():
        given = {"edges": edges, "threads": bench.threads, "options": NODE2VEC | {"p": bias, "q": bias}}
        peer = {f"PecanPy, {mode}": Job(with_pecanpy, given | {"python": python}, python, scored)}
        results[task := f"p = q = {bias:g}"] = bench.around(
            "fastemb", Job(with_fastemb, given, "", scored), peer
        )
        rows += timing_rows(task, results[task], {"f1": ".3f"})
    method = (
        "The time runs from the edge list of BlogCatalog (Tang and Liu, 2009) to the vectors. Each of its "
        "10,312 nodes starts 10 walks of 40 nodes. Both tools train one epoch at dim 128 with window 10, and "
        "otherwise have their defaults. PecanPy is in its fastest mode. It compiles its walks in each call, "
        "while our kernels are loaded beforehand. Micro-F1 is the mean of three splits, in which half the "
        "nodes' labels are known."
    )
    return Section([Table("Node vectors against PecanPy", method, [*TIMING, "Micro-F1"], rows)], results)


def planted_graph() -> tuple[sparse.csr_array, NDArray[np.intp]]:
    community = np.arange(500) // 50
    chances = np.where(community[:, None] == community, 0.15, 0.01)
    edges = np.triu(np.random.default_rng(0).random(chances.shape) < chances, 1)
    return sparse.csr_array(edges | edges.T), community


def in_community(nodes: fe.Vectors, community: NDArray[np.intp]) -> float:
    nearest = [int(nodes.most_similar(node, k=1)[0].word) for node in range(len(community))]
    return float(np.mean(community[nearest] == community))


def _by_gensim(edges: Any, epochs: int, threads: int) -> fe.Vectors:
    from gensim.models import Word2Vec

    from fastemb.integrations.gensim import from_gensim

    corpus = fe.walks(edges, walks=10)
    lines = np.array(corpus.words, object)[ids_of(corpus).reshape(-1, 41)[:, :-1]].tolist()
    return from_gensim(Word2Vec(lines, sg=1, window=10, epochs=epochs, min_count=1, workers=threads))


def defaults(bench: Bench) -> Section:
    (small, community), blog = planted_graph(), _blogcatalog(bench)
    wiki, classes = bench.dataset("wiki-edges.txt"), bench.dataset("wiki-labels.txt")
    if not (blog and wiki and classes):
        return Section([], {})
    trainers: dict[str, Any] = {
        "`train_graph`": lambda edges: fe.train_graph(edges, threads=bench.threads),
        "`train_sgns` on `walks`": lambda edges: fe.train_sgns(fe.walks(edges), threads=bench.threads),
        "gensim, 1 epoch": lambda edges: _by_gensim(edges, 1, bench.threads),
        "gensim, 5 epochs": lambda edges: _by_gensim(edges, 5, bench.threads),
    }
    results = {
        name: {"small": in_community(train(small), community), "wiki": micro_f1(train(wiki), classes)}
        | ({} if "gensim" in name else {"blog": micro_f1(train(blog[0]), blog[1])})
        for name, train in trainers.items()
    }
    method = (
        "The small graph has ten planted communities of 50 nodes. An edge has the probability 0.15 within a "
        "community and 0.01 between two. Wiki has 2,405 linked pages in 17 classes, and is taken as "
        "undirected. gensim's skip-gram gets ten walks from each node and window 10. Its score on "
        "BlogCatalog is that of PecanPy above, which trains with gensim."
    )
    header = ["Call", "Small graph: nearest node in its community", "Wiki: micro-F1", "BlogCatalog: micro-F1"]
    rows = [
        [name, *(cell(found, key, ".3f") for key in ("small", "wiki", "blog"))]
        for name, found in results.items()
    ]
    return Section([Table("Node vectors with the defaults", method, header, rows)], results)
