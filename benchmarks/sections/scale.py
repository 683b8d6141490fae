"""This section measures time and memory on generated text of up to a billion tokens."""

from pathlib import Path

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.sections.reading import warm_up
from benchmarks.tables import Section, Table, cell

WORDS = 1_050_000
COUNTED_WORDS = 5_000
BUDGET = "1GB"
STAGES = ("reading", "SGNS epoch", "counting")
_LINE = 50


def write_zipf_text(path: Path, tokens: int) -> None:
    """Write a text whose words are drawn with a probability of about 1/rank.

    The text starts with every word once, so that the vocabulary is fixed.
    """
    spellings = np.full((WORDS, 6), ord(" "), np.uint8)
    spellings[:, :5] = np.arange(WORDS)[:, None] // 26 ** np.arange(5) % 26 + ord("a")
    entries, generator = spellings.view("V6")[:, 0], np.random.default_rng(0)
    with open(path, "wb") as file:
        for start in range(0, tokens, WORDS):
            size = min(WORDS, tokens - start)
            ranks = (
                np.exp(generator.random(size, np.float32) * np.float32(np.log(WORDS))).astype(np.int32) - 1
            )
            text = entries.take(ranks if start else np.arange(size), mode="clip").view(np.uint8)
            text[6 * _LINE - 1 :: 6 * _LINE] = ord("\n")
            file.write(text.data)


def train(clock: Clock, text: str, folder: str, threads: int) -> dict[str, int]:
    fe.train_sgns(["a b"] * 9, subsample=0)
    with clock("reading"):
        corpus = fe.Corpus.build(text, min_count=1, temp_dir=folder, threads=threads)
    with clock("SGNS epoch"):
        fe.train_sgns(corpus, epochs=1, threads=threads)
    return {"words": len(corpus.words)}


def count(clock: Clock, text: str, folder: str, threads: int) -> dict[str, int]:
    warm_up()
    corpus = fe.Corpus.build(text, max_vocab=COUNTED_WORDS, temp_dir=folder, threads=threads)
    with clock("counting"):
        counts = fe.count(corpus, memory=BUDGET, temp_dir=folder, threads=threads)
    return {"cells": counts.matrix.nnz}


def run(bench: Bench) -> Section:
    text, data = bench.scratch / "zipf.txt", {}
    shared = {"text": text, "folder": bench.scratch, "threads": bench.threads}
    for tokens in (2 * 10**6, 10**7) if bench.quick else (10**7, 10**8, 10**9):
        write_zipf_text(text, tokens)
        data[str(tokens)] = bench.once(Job(train, shared)) | bench.once(Job(count, shared))
        text.unlink()
    rows = [
        [
            f"{int(tokens):,}",
            cell(found, "words", ","),
            *(
                cell(found, f"{stage} {key}", form)
                for stage in STAGES
                for key, form in (("seconds", ".1f"), ("peak_mb", ",.0f"))
            ),
        ]
        for tokens, found in data.items()
    ]
    method = (
        "The text is generated, and its words follow Zipf's law. SGNS has its defaults at dim 100. Counting "
        f"keeps the {COUNTED_WORDS:,} most frequent words, with window 5 and a `memory` of {BUDGET}."
    )
    header = ["Tokens", "Words", *(f"{stage}, {unit}" for stage in STAGES for unit in ("s", "peak MB"))]
    return Section([Table("A billion tokens", method, header, rows)], data)
