"""`pytest benchmarks` times each kernel on one thread. These tests are outside the default test run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import fastemb as fe
from benchmarks.harness import window_pairs
from fastemb._base.resources import Resources
from fastemb._base.spill import Budget
from fastemb._counts.cooccurrence import cells_of
from fastemb._counts.sparse_rows import SparseRows
from fastemb._evaluate.words import Candidates, _answers
from fastemb._optimisers.copies import whole_matrix
from fastemb._optimisers.hogwild import Hogwild
from fastemb._optimisers.schedule import Schedule
from fastemb._tokens.tokenizer import tokenizer_named
from fastemb._tokens.word_table import WordTable
from fastemb._train.cell_pairs import CellOptions, CellPairs
from fastemb._train.parameters import Parameters
from fastemb._train.window_pairs import PairOptions

Benchmark = Callable[..., Any]


@pytest.fixture(scope="module")
def lines() -> list[str]:
    ranks = (50_000 ** np.random.default_rng(0).random((50_000, 20))).astype(int)
    return [" ".join(f"{'wé'[rank % 50 == 0]}{rank}" for rank in line) for line in ranks.tolist()]


@pytest.fixture(scope="module")
def corpus(lines: list[str]) -> fe.Corpus:
    return fe.Corpus.build(lines, min_count=1)


@pytest.fixture(scope="module")
def counts(corpus: fe.Corpus) -> fe.Cooccurrence:
    return fe.count(corpus)


@pytest.fixture(scope="module")
def vectors(corpus: fe.Corpus) -> fe.Vectors:
    return fe.Vectors(corpus.words, np.random.default_rng(0).random((len(corpus.words), 300)), corpus.counts)


@pytest.mark.parametrize("rule", ["words", "whitespace"])
def test_tokenize(benchmark: Benchmark, lines: list[str], rule: str) -> None:
    assert len(benchmark(tokenizer_named(rule).split, "\n".join(lines).encode()).offsets) > 10**6


def test_word_table(benchmark: Benchmark, lines: list[str], corpus: fe.Corpus) -> None:
    tokens = tokenizer_named("words").split("\n".join(lines).encode())

    def fill() -> int:
        table = WordTable(corpus.words[:1000])
        table.add(table.look_up(tokens))
        return table.size

    assert benchmark(fill) == len(corpus.words)


@pytest.mark.parametrize("update", ["shared", "classic"])
def test_plan_windows(benchmark: Benchmark, corpus: fe.Corpus, update: str) -> None:
    source = window_pairs(corpus, PairOptions(window=5, negatives=5, subsample=1e-4, update=update))
    assert len(benchmark(source.plan, 0, 0).steps)


@pytest.mark.parametrize(
    ("dim", "window", "negatives"), [(100, 5, 2), (100, 5, 5), (100, 5, 10), (100, 10, 15), (300, 5, 5)]
)
def test_update(benchmark: Benchmark, corpus: fe.Corpus, dim: int, window: int, negatives: int) -> None:
    source = window_pairs(
        corpus, PairOptions(window=window, negatives=negatives, subsample=1e-4, update="shared")
    )
    parameters = Parameters(len(corpus.words), len(corpus.words), dim, 1)
    parameters.fill_randomly(0)
    optimiser = Hogwild(source, [*map(whole_matrix, parameters.padded)], dim, Schedule(1, 1e-3), 1)
    views = optimiser.private_rows().views
    assert benchmark(optimiser.take, source.plan(0, 0), 0, 0, views)[1]


def test_alias_tables_and_plan_cells(benchmark: Benchmark, counts: fe.Cooccurrence) -> None:
    arguments = (counts, CellOptions(), 10**7, Resources.of({"threads": 1}))
    assert len(benchmark(lambda: CellPairs(*arguments).plan(0, 0)).steps)


@pytest.mark.parametrize("memory", ["2GB", "4MB"], ids=["one block", "merged"])
def test_count(benchmark: Benchmark, corpus: fe.Corpus, memory: str) -> None:
    assert benchmark(fe.count, corpus, memory=memory, threads=1).matrix.nnz


def test_association(benchmark: Benchmark, counts: fe.Cooccurrence) -> None:
    assert benchmark(fe.association, counts, threads=1).nnz


def test_transpose(benchmark: Benchmark, counts: fe.Cooccurrence) -> None:
    assert len(benchmark(cells_of(counts).transposed, Budget(2**31), 1)) == len(counts.contexts)


def test_sparse_product(benchmark: Benchmark, counts: fe.Cooccurrence) -> None:
    rows = SparseRows.from_scipy(fe.association(counts))
    assert benchmark(rows.times, np.ones((rows.width, 64), np.float32), 1).any()


def test_pool(benchmark: Benchmark, vectors: fe.Vectors, lines: list[str]) -> None:
    assert benchmark(fe.SentenceEncoder.fit(vectors, lines).encode, lines, threads=1).any()


def test_count_documents(benchmark: Benchmark, vectors: fe.Vectors, lines: list[str]) -> None:
    assert benchmark(fe.SentenceEncoder.fit, vectors, lines, method="tfidf", threads=1).weights.all()


def test_analogies(benchmark: Benchmark, vectors: fe.Vectors) -> None:
    questions = np.random.default_rng(0).integers(300, size=(3000, 3), dtype=np.int32)
    assert benchmark(_answers, vectors, Candidates(vectors, None, False), questions, 1).min() >= 0


def test_parse_rows(benchmark: Benchmark, vectors: fe.Vectors, tmp_path: Path) -> None:
    fe.export(vectors.subset(vectors.words[:5000]), tmp_path / "vectors.txt", format="glove")
    assert len(benchmark(fe.load, tmp_path / "vectors.txt", threads=1)) == 5000


@pytest.mark.parametrize("train", [fe.train_sgns, fe.train_cbow])
@pytest.mark.parametrize("subwords", [False, True])
@pytest.mark.parametrize("rounds", [False, True])
def test_an_epoch(
    benchmark: Benchmark, corpus: fe.Corpus, train: Benchmark, subwords: bool, rounds: bool
) -> None:
    assert benchmark(train, corpus, epochs=1, subwords=subwords, deterministic=rounds, threads=1).losses


def test_phrases(benchmark: Benchmark, corpus: fe.Corpus) -> None:
    assert len(benchmark(fe.Phrases.learn, corpus, threshold=0.3, min_count=1, passes=2, threads=1))
