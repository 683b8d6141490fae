"""These sections measure the quality of an index with keywords from a raw file, and the keywords' cost."""

import csv
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks import text_sets
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import Section, Table, cell

SIZES = (100_000, 1_000_000)
WORDS_IN_A_TEXT = 15


def _scores_of(index: fe.SentenceIndex, queries: list[str], **options: Any) -> np.ndarray:
    """Return a matrix of queries by texts, in which only the first ten hits have a score above 0."""
    scores = np.zeros((len(queries), len(index)))
    for query, hits in enumerate(index.search(queries, **options)):
        scores[query, [int(hit.id) for hit in hits]] = np.arange(len(hits), 0, -1)
    return scores


def _as_beir(data: text_sets.Cranfield, folder: Path) -> dict[str, dict[str, int]]:
    """Write the collection to the folder in BEIR's layout, and return the judgements."""
    (folder / "qrels").mkdir(parents=True)
    for name, prefix, texts in (("corpus", "", data.texts), ("queries", "q", data.queries)):
        records = (json.dumps({"_id": f"{prefix}{row}", "text": text}) for row, text in enumerate(texts))
        (folder / f"{name}.jsonl").write_text("\n".join(records))
    judged = {
        f"q{query}": {str(row): int(own[row]) for row in np.flatnonzero(own)}
        for query, own in enumerate(data.gains)
    }
    rows = [f"{query}\t{row}\t{gain}" for query, own in judged.items() for row, gain in own.items()]
    (folder / "qrels" / "test.tsv").write_text("\n".join(["query-id\tcorpus-id\tscore", *rows]))
    return judged


def _beside_trec_eval(bench: Bench, index: fe.SentenceIndex, data: text_sets.Cranfield) -> str:
    import pytrec_eval

    judged = _as_beir(data, bench.scratch / "cranfield")
    ours = fe.evaluate(index, bench.scratch / "cranfield").baselines["both"].scores["ndcg10"]
    run = {f"q{query}": dict(hits) for query, hits in enumerate(index.search(data.queries))}
    found = pytrec_eval.RelevanceEvaluator(judged, {"ndcg_cut.10"}).evaluate(run)
    theirs = statistics.mean(scores["ndcg_cut_10"] for scores in found.values())
    return f"For the same hits, `evaluate` gives an nDCG@10 of {ours:.6f} and pytrec_eval {theirs:.6f}."


def quality(bench: Bench) -> Section:
    sets = [text_sets.cranfield(bench), text_sets.banking(bench), text_sets.reviews(bench)]
    if not all(sets):
        return Section([], {})
    columns = []
    check = ""
    for data in sets:
        path = bench.scratch / "texts.csv"
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(data.texts)])
        index = fe.build_index(path, id_field="id", threads=bench.threads)
        found = {
            "`build_index`": _scores_of(index, data.queries),
            "The same with `keyword_weight=0`": _scores_of(index, data.queries, keyword_weight=0),
            "bm25s, with English stop words and stems": text_sets.bm25(data.queries, data.texts),
        }
        columns.append({name: data.score(scores) for name, scores in found.items()})
        if isinstance(data, text_sets.Cranfield):
            check = _beside_trec_eval(bench, index, data)
    method = (
        "Each index is made by one call on a CSV file, with the defaults. The data and the scores are those "
        f"of [the trained encoders](#the-quality-of-trained-encoders). {check}"
    )
    rows = [[name, *(f"{column[name]:.3f}" for column in columns)] for name in columns[0]]
    names = ["Cranfield", "Banking77", "IMDB"]
    table = Table("The quality of the search", method, ["Search", *names], rows)
    return Section([table], dict(zip(names, columns, strict=True)))


def _milliseconds(*calls: Callable[[int], object], turns: int) -> list[list[float]]:
    """Return the milliseconds of each call in each turn. The calls take turns."""
    times: list[list[float]] = [[] for _ in calls]
    for turn in range(turns):
        for own, call in zip(times, calls, strict=True):
            started = time.perf_counter()
            call(turn)
            own.append(1000 * (time.perf_counter() - started))
    return times


def costs(clock: Clock, text: str, size: int, threads: int) -> dict[str, float]:
    words = Path(text).read_text("utf-8").split()
    stretches = [
        " ".join(words[WORDS_IN_A_TEXT * row : WORDS_IN_A_TEXT * (row + 1)]) for row in range(size + 100)
    ]
    numbers = [f"AB{number}" for number in np.random.default_rng(0).choice(10**7, size, replace=False)]
    texts = [f"{stretch} order {number}" for stretch, number in zip(stretches, numbers, strict=False)]
    queries = stretches[size:]
    del words, stretches
    fe.build_index(texts[:100]).search(queries)
    with clock():
        index = fe.build_index(texts, threads=threads)
    asked = range(0, size, size // 200)
    hits = index.search([numbers[row] for row in asked], k=1)
    first = statistics.mean(own[0].id == row for own, row in zip(hits, asked, strict=True))
    plain, mixed = _milliseconds(
        lambda turn: index.search(queries[turn : turn + 1], keyword_weight=0),
        lambda turn: index.search(queries[turn : turn + 1]),
        turns=30,
    )
    (adding,) = _milliseconds(lambda turn: index.add(texts[100 * turn : 100 * turn + 100]), turns=300)
    return {
        "first": 100.0 * first,
        "plain": statistics.median(plain),
        "mixed": statistics.median(mixed),
        "adding": statistics.mean(adding),
    }


def speed(bench: Bench) -> Section:
    jobs = {
        f"{size:,} texts": Job(costs, {"text": bench.tokens, "size": size, "threads": bench.threads})
        for size in SIZES
    }
    found = bench.compare(jobs)
    tasks = {
        "seconds": "`build_index`, in seconds",
        "plain": "A query of 15 words by its cosine alone, in milliseconds",
        "mixed": "The same with keywords",
        "adding": "Adding 100 texts, in milliseconds",
        "first": "Order numbers that find their text first, in percent of 200",
    }
    rows = [[task, *(cell(run, key, ".1f") for run in found.values())] for key, task in tasks.items()]
    method = (
        "Each text has 15 words of Wikipedia and an order number, and the index has the defaults. The two "
        "kinds of query take turns, and their times are medians of 30. Adding is the mean of 300 calls."
    )
    return Section([Table("The speed of the search", method, ["Task", *found], rows)], found)
