"""These sections compare counting, SPPMI and the SVD with hyperhyper, GloVe, SciPy and scikit-learn."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job, size_of
from benchmarks.job import Clock
from benchmarks.sections.reading import warm_up
from benchmarks.sections.sgns import TOKENS
from benchmarks.tables import MEMORY, QUALITY, TIMING, Section, Table, point, timing_rows
from benchmarks.trainers import job


def count_fastemb(clock: Clock, text: str, threads: int) -> dict[str, float]:
    warm_up()
    with clock():
        counts = fe.count(text, window=5, threads=threads)
    return {"total": float(counts.matrix.sum())}


def _split(texts: list[str]) -> list[list[str]]:
    return [text.split() for text in texts]


def count_hyperhyper(
    clock: Clock, text: str, words: str, out: str | None = None, subsample: float = 0
) -> dict[str, float]:
    import hyperhyper

    vocabulary = fe.load(words).words  # its own threshold counts lines, not occurrences
    options = {"window": 5, "dynamic_window": "deter", "subsample": None}
    if subsample:
        options |= {"subsample": "deter", "subsample_factor": subsample}
    with tempfile.TemporaryDirectory() as folder:
        with clock():
            corpus = hyperhyper.Corpus.from_file(
                text, preproc_func=_split, keep_n=len(vocabulary), keep_tokens=vocabulary
            )
            bunch = hyperhyper.Bunch(Path(folder) / "bunch", corpus)
            counts = hyperhyper.count_pairs(bunch.corpus, **options) if out is None else None
            if out is not None:
                vectors = bunch.svd(dim=100, eig=0.5, pair_args=options, keyed_vectors=True, evaluate=False)
        if out is not None:
            vectors.save_word2vec_format(out, binary=True)
    return {} if counts is None else {"total": float(counts.sum(dtype=np.float64))}


def count_glove(clock: Clock, program: str, text: str, words: str) -> None:
    corpus = fe.load(words)
    with (
        tempfile.TemporaryDirectory() as folder,
        open(text, "rb") as source,
        open(Path(folder) / "out", "wb") as out,
    ):
        lines = (f"{word} {count}\n" for word, count in zip(corpus.words, corpus.counts, strict=True))
        (Path(folder) / "vocab.txt").write_text("".join(lines), encoding="utf-8")
        with clock():
            command = [program, "-window-size", "5", "-vocab-file", "vocab.txt", "-verbose", "0"]
            subprocess.run(command, stdin=source, stdout=out, cwd=folder, check=True)


def sppmi_fastemb(clock: Clock, counts: str, threads: int) -> dict[str, float]:
    warm_up()
    loaded = fe.load(counts)
    with clock():
        matrix = fe.association(loaded, threads=threads)
    return {"total": float(matrix.data.sum(dtype=np.float64))}


def sppmi_scipy(clock: Clock, counts: str, threads: int) -> dict[str, float]:
    from scipy.sparse import csr_array

    n = fe.load(counts).matrix.copy()
    with clock():
        smoothed = n.sum(axis=0) ** 0.75
        ratios = n.data * (smoothed.sum() / smoothed)[n.indices] / np.repeat(n.sum(axis=1), np.diff(n.indptr))
        matrix = csr_array(
            (np.maximum(np.log(ratios), 0).astype(np.float32), n.indices, n.indptr), shape=n.shape
        )
        matrix.eliminate_zeros()
    return {"total": float(matrix.data.sum(dtype=np.float64))}


def svd(clock: Clock, counts: str, tool: str, dim: int, threads: int, out: str) -> dict[str, Any]:
    warm_up()
    loaded = fe.load(counts)
    if tool == "fastemb":
        with clock():
            vectors = fe.train_svd(loaded, dim=dim, threads=threads)
        vectors.save(out)
        return {"values": np.asarray(vectors.singular_values).tolist()}
    matrix = fe.association(loaded)
    if tool == "sklearn":
        from sklearn.utils.extmath import randomized_svd

        with clock():
            left, values, _ = randomized_svd(matrix, dim, random_state=0)
    else:
        from scipy.sparse.linalg import svds

        with clock():
            left, values, _ = svds(matrix, dim)
    fe.Vectors(loaded.words, left * np.sqrt(values)).save(out)
    return {"values": sorted(values.tolist(), reverse=True)}


def counting(bench: Bench) -> Section:
    tokens, saved = bench.first(TOKENS), bench.scratch / "counts.fe"
    fe.count(tokens).save(saved)
    text, cooccur = {"text": tokens, "words": bench.saved_corpus([tokens])}, bench.programs["cooccur"]
    counted = bench.compare(
        {
            "fastemb": Job(count_fastemb, {"text": tokens, "threads": bench.threads}),
            "hyperhyper": Job(count_hyperhyper, text, "hyperhyper"),
            "GloVe cooccur": Job(count_glove, text | {"program": cooccur}, cooccur),
        }
    )
    shared = {"counts": saved, "threads": bench.threads}
    shifted = bench.compare(
        {"fastemb": Job(sppmi_fastemb, shared), "SciPy expressions": Job(sppmi_scipy, shared)}
    )
    extras = MEMORY | {"total": ",.0f"}
    table = Table(
        "Counting and SPPMI",
        f"Each tool counts {size_of(tokens)} with window 5, linear weights, no subsampling and the same "
        "vocabulary. Our kernels are loaded beforehand. The sum of the cells shows that the tools compute "
        "the same matrix. hyperhyper picks its own number of processes. GloVe has one thread and 1/d "
        "weights, and is given the vocabulary.",
        [*TIMING, "Peak MB", "Sum of cells"],
        timing_rows("Text to counts", counted, extras) + timing_rows("Counts to SPPMI", shifted, extras),
    )
    return Section([table], {"counting": counted, "sppmi": shifted})


def factorising(bench: Bench) -> Section:
    saved, rows, data = bench.scratch / "counts.fe", [], {}
    fe.count(text := bench.first(2_000_000)).save(saved)
    for dim in (100,) if bench.quick else (100, 300):
        shared = {"counts": saved, "dim": dim, "threads": bench.threads}
        jobs = {
            "fastemb": Job(svd, shared | {"tool": "fastemb"}, scored=True),
            "scikit-learn": Job(svd, shared | {"tool": "sklearn"}, "sklearn", scored=True),
        }
        results = bench.compare(jobs) | bench.compare(
            {"ARPACK": Job(svd, shared | {"tool": "arpack"}, scored=True)}, 1
        )
        values = {tool: np.array(found.pop("values")) for tool, found in results.items() if found}
        for tool, found in values.items():
            (results[tool] or {})["error"] = float(np.abs(found / values["ARPACK"] - 1).max())
        rows += timing_rows(f"dim {dim}", results, {"error": ".1%"} | QUALITY)
        data[f"dim {dim}"] = results
    table = Table(
        "SVD",
        f"Each tool factorises the PPMI matrix of {size_of(text)} at its default accuracy. "
        "Our time includes building "
        "that matrix from the counts, and the peers' does not. The error is that of the worst singular value "
        "against ARPACK's. Quality is that of U·Σ^0.5.",
        [*TIMING, "Error", "MEN", "Analogies"],
        rows,
    )
    return Section([table], data)


def methods(bench: Bench) -> Section:
    text = bench.first(TOKENS)
    recipes: dict[str, dict[str, Any]] = {
        f"{name}, {n} epoch{'s' * (n > 1)}": options | {"epochs": n}
        for name, options in (
            ("sgns", {}),
            ("subwords", {"subwords": True}),
            ("weighted", {"method": "weighted"}),
        )
        for n in (1, 2, 5)
    }
    recipes |= {f"glove, {n} epochs": {"method": "glove", "epochs": n} for n in (2, 5, 15)}
    recipes |= {"sppmi": {"method": "sppmi"}} | {
        f"svd, dim {n}": {"method": "svd", "dim": n} for n in (100, 300)
    }
    jobs = {f"fastemb {name}": job(bench, "fastemb", text, options) for name, options in recipes.items()}
    parameters = {"text": text, "words": bench.saved_corpus([text]), "subsample": 1e-5}
    results = bench.compare(
        jobs | {"hyperhyper svd": Job(count_hyperhyper, parameters, "hyperhyper", True)}, 1
    )
    method = (
        f"Each method goes from {size_of(text)} to vectors, and its time includes any counting. Ours have "
        "their defaults, with dim 100 unless a row says otherwise. hyperhyper has window 5, dim 100, p = 0.5 "
        "and its default subsampling of 1e-5. Models with subwords are scored on all of MEN's pairs, which "
        "is harder, and the others on the pairs whose words they know."
    )
    rows = [[row[1], row[2], *row[4:]] for row in timing_rows("", results, QUALITY | MEMORY)]
    table = Table(
        "Every method, from text to vectors",
        method,
        ["Method", "Seconds", "MEN", "Analogies", "Peak MB"],
        rows,
    )
    return Section(
        [table], results, [p for name, found in results.items() for p in point(name.split(",")[0], found)]
    )
