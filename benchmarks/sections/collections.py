"""These sections measure the search on judged collections, alone and among many other texts."""

import statistics
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

import fastemb as fe
from benchmarks import judged_sets
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.judged_sets import Judged, Rankings, bm25_of, rankings_of, sentences_of
from benchmarks.tables import Section, Table, seconds
from fastemb._input.sources import open_source, read_all

WAYS = ("`build_index`", "The same with `keyword_weight=0`", "bm25s, with English stop words and stems")
FEWEST_WORDS_OF_A_PARAGRAPH = 20
FEWEST_WORDS_OF_A_SENTENCE = 5


def _collections(bench: Bench) -> dict[str, Judged | None]:
    return {
        "Cranfield": judged_sets.cranfield(bench),
        "SciFact": judged_sets.beir(bench, "scifact"),
        "CACM": judged_sets.beir(bench, "cacm"),
        "CISI": judged_sets.smart(bench, "CISI"),
        "MED": judged_sets.smart(bench, "MED"),
    }


def _scores(
    index: fe.SentenceIndex, search_with_bm25: Callable[[list[str]], Rankings], data: Judged
) -> dict[str, float]:
    rankings = (
        rankings_of(index, data.queries),
        rankings_of(index, data.queries, keyword_weight=0),
        search_with_bm25(data.queries),
    )
    return dict(zip(WAYS, map(data.ndcg, rankings), strict=True))


def _rows(scores: dict[str, dict[str, float]]) -> list[list[str]]:
    columns = [[own[way] for own in scores.values()] for way in WAYS]
    return [
        [way, *(f"{score:.3f}" for score in (*own, statistics.mean(own)))]
        for way, own in zip(WAYS, columns, strict=True)
    ]


def alone(bench: Bench) -> Section:
    collections = _collections(bench)
    if not all(collections.values()):
        return Section([], {})
    scores = {}
    sizes = {}
    for name, data in collections.items():
        index = fe.build_index(data.texts, threads=bench.threads)
        scores[name] = _scores(index, bm25_of(data.texts), data)
        index.save(bench.scratch / f"{name}.fe")
        sizes[name] = (bench.scratch / f"{name}.fe").stat().st_size / 1e6
    method = (
        "The scores are nDCG@10, and each index has the defaults. Those were chosen with these collections "
        f"in view. The saved index of SciFact takes {sizes['SciFact']:.1f} MB."
    )
    table = Table("The search on five collections", method, ["Search", *scores, "Mean"], _rows(scores))
    return Section([table], {"scores": scores, "megabytes": sizes})


def _paragraphs(bench: Bench) -> Iterator[str]:
    for path in bench.all_texts:
        yield from (
            line for line in read_all(open_source(path)) if len(line.split()) >= FEWEST_WORDS_OF_A_PARAGRAPH
        )


def sentences(bench: Bench) -> Iterator[str]:
    for paragraph in _paragraphs(bench):
        yield from (own for own in sentences_of(paragraph) if len(own.split()) >= FEWEST_WORDS_OF_A_SENTENCE)


def among_others(bench: Bench) -> Section:
    collections = dict(islice(_collections(bench).items(), 3))
    if not all(collections.values()):
        return Section([], {})
    texts: list[str] = []
    for name, data in collections.items():
        gains = [{len(texts) + row: gain for row, gain in own.items()} for own in data.gains]
        collections[name] = data._replace(gains=gains)
        texts += data.texts
    rows = []
    results = {}
    for kind, others in (
        ("paragraphs", islice(_paragraphs(bench), 10**5)),
        ("sentences", islice(sentences(bench), 10**6)),
    ):
        every = [*texts, *others]
        index = fe.build_index(every, threads=bench.threads)
        search_with_bm25 = bm25_of(every)
        scores = {name: _scores(index, search_with_bm25, data) for name, data in collections.items()}
        shares = np.linalg.eigvalsh(index.matrix.T @ index.matrix / len(index))
        title = f"{len(every) - len(texts):,} {kind}"
        results[title] = {"scores": scores, "dimensions": float(1 / np.square(shares).sum())}
        rows += [["" if number else title, *row] for number, row in enumerate(_rows(scores))]
    dimensions = " and ".join(f"{own['dimensions']:.0f}" for own in results.values())
    method = (
        "The three collections are in one index with the defaults, together with other texts from Wikipedia, "
        f"whose paragraphs have {FEWEST_WORDS_OF_A_PARAGRAPH} words or more. The scores are nDCG@10. The "
        f"defaults were chosen with the smaller index in view. The vectors use {dimensions} of their 256 "
        "dimensions, counted as 1 / Σλ² over the eigenvalues of their second moments."
    )
    table = Table(
        "The search in a large collection", method, ["Other texts", "Search", *collections, "Mean"], rows
    )
    return Section([table], results)


def train(clock: Clock, text: str, threads: int) -> None:
    fe.train_encoder(["a b c"] * 10, dim=8)
    with clock():
        fe.train_encoder(text, threads=threads)


def on_threads(bench: Bench) -> Section:
    text = bench.scratch / "sentences.txt"
    texts = [*islice(sentences(bench), 100_000)]
    text.write_text("\n".join(texts), "utf-8")
    jobs = {str(count): Job(train, {"text": text, "threads": count}) for count in sorted({1, bench.threads})}
    results = bench.compare(jobs, 3)
    rows = [
        [count, seconds(run), f"{results['1']['seconds'] / run['seconds']:.2f}×"]
        for count, run in results.items()
    ]
    method = f"This is the whole call of `train_encoder` on {len(texts):,} sentences, as the median of three."
    return Section(
        [Table("Training an encoder on threads", method, ["Threads", "Seconds", "Gain"], rows)], results
    )
