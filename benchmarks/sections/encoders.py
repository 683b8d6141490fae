"""These sections compare trained encoders with keyword search, a transformer and other static models."""

import json
import statistics
import time
from typing import Any

import numpy as np
from scipy.stats import pearsonr

import fastemb as fe
from benchmarks import teachers, text_sets
from benchmarks.harness import Bench, Job
from benchmarks.job import Clock
from benchmarks.tables import Section, Table, cell, seconds
from benchmarks.text_sets import bm25, cosines, unit
from fastemb._evaluate.datasets import read_dataset
from fastemb._input.options import TableOptions

SEEDS = range(3)
SENTENCES = 100_000
STATIC_RUNS = [{"steps": steps, "rate": 0.3, "scale": 10} for steps in (25, 50, 100, 200, 400)]
BUDGET = "256MB"


def _lsa(queries: list[str], texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline

    def scores(stop_words: str | None) -> np.ndarray:
        counts = TfidfVectorizer(sublinear_tf=True, stop_words=stop_words)
        return cosines(
            make_pipeline(counts, TruncatedSVD(256, random_state=0)).fit(texts).transform, queries, texts
        )

    return scores(None), scores("english")


def _score(data: Any, encoder: fe.SentenceEncoder) -> float:
    return data.score(cosines(encoder.encode, data.queries, data.texts))


def _over_seeds(bench: Bench, data: Any, **options: Any) -> str:
    encoders = (fe.train_encoder(data.texts, seed=seed, threads=bench.threads, **options) for seed in SEEDS)
    scores = [_score(data, encoder) for encoder in encoders]
    return f"{statistics.mean(scores):.3f} ({min(scores):.3f}–{max(scores):.3f})"


def quality(bench: Bench) -> Section:
    sets = [text_sets.cranfield(bench), text_sets.banking(bench), text_sets.reviews(bench)]
    if not all(sets):
        return Section([], {})
    columns: list[dict[str, str]] = []
    for data in sets:
        fitted = fe.SentenceEncoder.fit(fe.train_sgns(data.texts, threads=bench.threads), data.texts)
        column = {
            "BM25": f"{data.score(bm25(data.queries, data.texts)):.3f}",
            "LSA": f"{max(map(data.score, _lsa(data.queries, data.texts))):.3f}",
            "`train_sgns` and `SentenceEncoder.fit`": f"{_score(data, fitted):.3f}",
            "`train_encoder`, from the texts alone": _over_seeds(bench, data),
        }
        if hasattr(data, "labels"):
            column["`train_encoder`, with labels"] = _over_seeds(bench, data, labels=data.labels)
        columns.append(column)
    if bench.programs["transformers"]:
        cranfield, banking, _ = sets
        every = [*banking.texts, *banking.queries, *cranfield.texts, *cranfield.queries]
        taught = dict(zip(every, teachers.rows_of(bench, every), strict=True))

        def teacher(texts: list[str]) -> np.ndarray:
            return np.array([taught[text] for text in texts])

        for data, column in zip((cranfield, banking), columns, strict=False):
            encoder = fe.train_encoder(data.texts, teacher=teacher(data.texts), threads=bench.threads)
            column["`train_encoder`, with MiniLM as its teacher"] = f"{_score(data, encoder):.3f}"
            column["all-MiniLM-L6-v2 itself"] = (
                f"{data.score(cosines(teacher, data.queries, data.texts)):.3f}"
            )
    method = (
        "Every method but MiniLM sees only the collection's own texts, and ours have their defaults. "
        "Cranfield's score is nDCG@10 over its 225 queries. Its judges graded relevant documents from 1 "
        "(the best) to 4, and we count those grades as gains of 4, 3, 2 and 1. For Banking77 and IMDB it "
        "is how often a test text's nearest training text has its label. Our scores are means of three "
        "seeds, with their range. BM25 is that of bm25s, with its English stop words and stems. LSA has "
        "256 dimensions on TF-IDF, with or without stop words, whichever is better. We chose our defaults "
        "with all three in view."
    )
    rows = [[name, *(column.get(name, "–") for column in columns)] for name in columns[1]]
    return Section(
        [
            Table(
                "The quality of trained encoders", method, ["Method", "Cranfield", "Banking77", "IMDB"], rows
            )
        ],
        {},
    )


def speed(bench: Bench) -> Section:
    data = text_sets.banking(bench)
    if not data or not bench.programs["transformers"]:
        return Section([], {})

    def ours(epochs: int | None) -> dict[str, float]:
        started = time.perf_counter()
        encoder = fe.train_encoder(data.texts, labels=data.labels, epochs=epochs, threads=bench.threads)
        took = time.perf_counter() - started
        return {"seconds": took, "score": _score(data, encoder)}

    ours(1)  # loads the kernels
    settings = {"1 epoch": 1, "2 epochs": 2, "the defaults": None}
    runs = {name: [ours(epochs) for _ in range(2)] for name, epochs in settings.items()}
    out = bench.scratch / "static.json"
    teachers.run_peer(bench, "static", data._asdict() | {"runs": STATIC_RUNS}, out)
    theirs = json.loads(out.read_text())
    rows = []
    for name, epochs in settings.items():
        runs[name] += [ours(epochs) for _ in range(2)]
        took = statistics.median(run["seconds"] for run in runs[name])
        score = runs[name][0]["score"]
        level = next((run for run in theirs if run["score"] >= score), None)
        lead = f"{level['seconds'] / took:.0f}×" if level else f"over {theirs[-1]['seconds'] / took:.0f}×"
        rows.append([f"fastemb, {name}", f"{took:.2f}", f"{score:.3f}", lead])
    for run in theirs:
        rows.append(
            [f"`StaticEmbedding`, {run['steps']} steps", f"{run['seconds']:.1f}", f"{run['score']:.3f}", ""]
        )
    method = (
        "The time runs from Banking77's texts and labels to an encoder of dim 256, in batches of 256 pairs. "
        "sentence-transformers trains its `StaticEmbedding` with its own trainer, MiniLM's word pieces and "
        "`MultipleNegativesRankingLoss`, at the best rate and scale that we found. Unlike that loss, ours "
        "knows that other pairs of a batch may share the label. Both tools have run once before. The last "
        "column is our lead over the peer's shortest run that scores as well, or over its longest if none "
        "does."
    )
    table = Table(
        "The speed of training with labels", method, ["Run", "Seconds", "Score", "fastemb is faster by"], rows
    )
    return Section([table], {"fastemb": runs, "StaticEmbedding": theirs})


def distilled(bench: Bench) -> Section:
    paths = [bench.dataset(f"sts-{part}.csv") for part in ("dev", "test")]
    if not all(paths) or not bench.programs["transformers"]:
        return Section([], {})
    corpus = fe.Corpus.build(bench.raw)
    words = fe.Vectors(corpus.words, teachers.rows_of(bench, corpus.words), corpus.counts)
    sentences = teachers.short_sentences(bench.raw, SENTENCES)
    rows = teachers.rows_of(bench, sentences)
    started = time.perf_counter()
    encoder = fe.train_encoder(sentences, teacher=rows, init=words, threads=bench.threads)
    took = time.perf_counter() - started
    sets = [read_dataset(path, None, None, TableOptions()) for path in paths]
    texts = [text for pairs in sets for text in (*pairs.first, *pairs.second)]
    found = {
        "`train_encoder`, on the words and the sentences": encoder.encode(texts),
        "`train_encoder`, on the sentences alone": fe.train_encoder(sentences, teacher=rows).encode(texts),
        "model2vec's `distill`": teachers.rows_of(bench, texts, "distill"),
        "all-MiniLM-L6-v2 itself": teachers.rows_of(bench, texts),
    }
    table_rows = []
    for name, encoded in found.items():
        of_text = dict(zip(texts, unit(encoded), strict=True))
        scores = [
            pearsonr(
                [of_text[a] @ of_text[b] for a, b in zip(pairs.first, pairs.second, strict=True)], pairs.gold
            )[0]
            for pairs in sets
        ]
        table_rows.append([name, *(f"{100 * score:.1f}" for score in scores)])
    method = (
        "The scores are Pearson correlations × 100 on the STS Benchmark. "
        f"The teacher encodes the {len(words):,} words of the first "
        f"text and {len(sentences):,} of its sentences, which have 5 to 20 words. Our regression then takes "
        f"{took:.0f} s. model2vec has its defaults, and encodes only the teacher's word pieces, which is "
        "far quicker."
    )
    return Section(
        [Table("A general encoder from a teacher", method, ["Encoder", "Dev", "Test"], table_rows)], {}
    )


def train(clock: Clock, text: str, teacher: str | None, threads: int) -> dict[str, int]:
    fe.train_encoder(["a b c"] * 10, teacher=np.eye(10) if teacher else None, dim=8)
    with clock():
        encoder = fe.train_encoder(text, teacher=teacher, threads=threads, memory=BUDGET)
    return {"words": len(encoder.vectors)}


def scale(bench: Bench) -> Section:
    with open(bench.tokens, encoding="utf-8") as file:
        words = file.read().split()
    jobs = {}
    for size in (100_000, 1_000_000):
        text = bench.scratch / f"texts-{size}.txt"
        text.write_text("".join(" ".join(words[15 * i : 15 * i + 15]) + "\n" for i in range(size)), "utf-8")
        count = min(size, -(-len(words) // 15))
        rows = np.random.default_rng(0).standard_normal((size, 64), np.float32)
        np.save(teacher := bench.scratch / f"rows-{size}.npy", rows)
        for name, path in {"texts alone": None, "a teacher of dim 64": teacher}.items():
            jobs[f"{count:,} texts, {name}"] = Job(
                train, {"text": text, "teacher": path, "threads": bench.threads}
            )
    results = bench.compare(jobs)
    rows = [
        [name, cell(run, "words", ","), seconds(run), cell(run, "peak_mb", ",.0f")]
        for name, run in results.items()
    ]
    method = (
        f"Each text is 15 words of the first text, and `memory` is {BUDGET}. The teacher's rows are random."
    )
    return Section(
        [Table("Training an encoder on more texts", method, ["Run", "Words", "Seconds", "Peak MB"], rows)],
        results,
    )
