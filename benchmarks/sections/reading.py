"""These sections measure the speed of reading text, and the memory of training and counting."""

import zlib
from pathlib import Path
from typing import Any

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import MEMORY, TIMING, Section, Table, cell, seconds, timing_rows


def warm_up() -> None:
    """Load the cached kernels, which has a table of its own."""
    counts = fe.count(["é a b c d"] * 9, subsample=0)
    fe.association(counts)
    fe.train_svd(counts, dim=1)


def with_fastemb(clock: Clock, text: str, threads: int) -> dict[str, int]:
    warm_up()
    with clock():
        corpus = fe.Corpus.build(text, threads=threads)
    return {"words": len(corpus.words)}


def with_gensim(clock: Clock, text: str, threads: int) -> dict[str, int]:
    from gensim.models import Word2Vec

    model = Word2Vec(sg=1, workers=threads, min_count=5)
    with clock():
        model.build_vocab(corpus_file=text)
    return {"words": len(model.wv)}


def train(clock: Clock, texts: list[str], threads: int, dim: int) -> dict[str, Any]:
    with clock():
        vectors = fe.train_sgns([Path(text) for text in texts], dim=dim, epochs=1, threads=threads)
    return {"words": len(vectors), "matrices_mb": 2 * vectors.matrix.nbytes / 1e6}


def count(clock: Clock, texts: list[str], threads: int, memory: str) -> dict[str, int]:
    with clock():
        counts = fe.count([Path(text) for text in texts], memory=memory, threads=threads)
    checksum, matrix = 0, counts.matrix
    for array in (matrix.indptr, matrix.indices, matrix.data):
        checksum = zlib.crc32(array.data, checksum)
    return {"cells": matrix.nnz, "checksum": checksum}


def speed(bench: Bench) -> Section:
    shared = {"text": bench.tokens, "threads": bench.threads}
    jobs = {"fastemb": Job(with_fastemb, shared), "gensim build_vocab": Job(with_gensim, shared, "gensim")}
    reading = bench.compare(
        jobs | {"fastemb, on the file as given": Job(with_fastemb, shared | {"text": bench.raw})}
    )
    rows = timing_rows("Text to vocabulary", reading, MEMORY | {"words": ","})
    rows[-1][3] = ""
    tables = [
        Table(
            "Reading",
            "Each tool counts the words of the first text. We also write the id of every token, and our "
            "kernels are loaded beforehand.",
            [*TIMING, "Peak MB", "Words"],
            rows,
        ),
    ]
    return Section(tables, reading)


def memory(bench: Bench) -> Section:
    corpora = {"first text": [bench.raw]} | (
        {"all texts": bench.all_texts} if len(bench.all_texts) > 1 else {}
    )
    base = {"threads": bench.threads}
    trained = bench.compare(
        {name: Job(train, base | {"texts": texts, "dim": 100}) for name, texts in corpora.items()}, 1
    )
    budgets = {
        size: Job(count, base | {"texts": bench.all_texts, "memory": size}) for size in ("256MB", "8GB")
    }
    counted = bench.compare(budgets, 1)
    tables = [
        Table(
            "Memory of SGNS",
            "SGNS trains at dim 100, from the compressed files.",
            ["Text", "Words", "Two matrices, MB", "Peak MB", "Beyond the matrices, MB"],
            [
                [
                    name,
                    cell(m, "words", ","),
                    cell(m, "matrices_mb", ".0f"),
                    cell(m, "peak_mb", ".0f"),
                    f"{m['peak_mb'] - m['matrices_mb']:.0f}",
                ]
                for name, m in trained.items()
                if m
            ],
        ),
        Table(
            "Memory of counting",
            "We count all texts with window 5. The checksum covers the whole matrix.",
            ["memory=", "Seconds", "Peak MB", "Cells", "Checksum"],
            [
                [
                    size,
                    seconds(m),
                    cell(m, "peak_mb", ",.0f"),
                    cell(m, "cells", ","),
                    cell(m, "checksum", "08x"),
                ]
                for size, m in counted.items()
            ],
        ),
    ]
    return Section(tables, trained | counted)
