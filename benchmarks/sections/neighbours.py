"""These sections measure whether a word's nearest neighbours hold up in a model of other text."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fastemb as fe
from benchmarks import trainers
from benchmarks.harness import Bench, size_of
from benchmarks.tables import Section, Table, cell

TRUSTED = 100  # of the judge's nearest words
RANKS = {"common": slice(100, 5000, 5), "rarer": slice(10_000, 15_000, 5)}
SHORT_TOKENS = 3_000_000
OUR_OPTIONS = {"subsample": 1e-4, "learning_rate": 0.075}
Peers = dict[str, tuple[str, dict[str, Any]]]  # each row's tool and options


def _judge(bench: Bench) -> fe.Vectors:
    """Return a model of the other texts. It joins two methods, so that it favours the quirks of neither."""
    path = bench.scratch / "judge.fe"
    if not path.exists():
        corpus = fe.Corpus.build(bench.all_texts[1:], min_count=10)
        fe.combine([fe.train_svd(corpus), fe.train_sgns(corpus)]).save(path)
    return fe.load(path)


def _share_that_holds(
    model: fe.Vectors, judge: fe.Vectors, words: list[str], discount: float | None
) -> float:
    holds = []
    for word, rows in zip(words, judge.search(judge[words], k=TRUSTED + 1).ids, strict=True):
        trusted = {judge.words[row] for row in rows}
        holds += [neighbour.word in trusted for neighbour in model.most_similar(word, discount=discount)]
    return float(np.mean(holds))


def _scores(bench: Bench, model: fe.Vectors, corpus: fe.Corpus, is_ours: bool) -> dict[str, float]:
    judge = _judge(bench)
    if not is_ours:
        model = fe.Vectors(corpus.words, model[corpus.words], corpus.counts)
    scores = bench.quality(model)
    for band, ranks in RANKS.items():
        words = [word for word in corpus.words[ranks] if word in judge and word in model]
        if words:
            scores[f"{band} cosine"] = _share_that_holds(model, judge, words, 0)
            scores[f"{band} discounted"] = _share_that_holds(model, judge, words, None if is_ours else 1)
    return scores


def _section(bench: Bench, text: Path, title: str, peers: Peers) -> Section:
    if len(bench.all_texts) < 2:
        return Section(
            [Table(title, "This table needs a second text, on which to train the judge.", [], [])], {}
        )
    corpus = fe.Corpus.build(text, tokenizer="whitespace")
    vectors = fe.train_sgns(corpus, threads=bench.threads)
    ours = f"fastemb's defaults ({vectors.options['epochs']} epochs)"
    averaged = fe.train_sgns(corpus, runs=3, epochs=5, threads=bench.threads)
    results: dict[str, Any] = {
        ours: _scores(bench, vectors, corpus, is_ours=True),
        "The same, `with_subwords`": _scores(bench, vectors.with_subwords(), corpus, is_ours=True),
        "fastemb with `runs=3` and 5 epochs": _scores(bench, averaged, corpus, is_ours=True),
    }
    for name, (tool, options) in peers.items():
        job = trainers.job(bench, tool, text, options, partial(_scores, corpus=corpus, is_ours=False))
        results[name] = bench.once(job) if job.available() else None
    method = (
        f"Each tool trains skip-gram on {size_of(text)}. A figure is the share of a word's ten neighbours "
        f"that are among its {TRUSTED} nearest words in a judge, by plain cosines. The judge combines SGNS "
        "and the SVD of the other texts, with `min_count=10`, and a word that it lacks does not hold. The "
        "queries are every fifth word of the ranks 100 to 5,000 (common) and 10,000 to 15,000 (rarer). "
        "fastemb lists discounted neighbours by default. The peers list them by cosine, and their discounted "
        "figures show what our discount does for their vectors."
    )
    keys = [f"{band} {ranking}" for band in RANKS for ranking in ("cosine", "discounted")]
    header = [
        "Model",
        "Common, by cosine",
        "Discounted",
        "Rarer, by cosine",
        "Discounted",
        "MEN",
        "Analogies",
    ]
    rows = [
        [name, *(cell(found, key) for key in (*keys, "men", "google"))] for name, found in results.items()
    ]
    return Section([Table(title, method, header, rows)], results)


def short_text(bench: Bench) -> Section:
    peers: Peers = {
        "gensim's defaults": ("gensim", {}),
        "gensim at our options": ("gensim", OUR_OPTIONS | {"epochs": 15}),
        "fastText's defaults, with subwords": ("fastText", {"subwords": True}),
        "fastText without subwords": ("fastText", OUR_OPTIONS),
    }
    return _section(bench, bench.first(SHORT_TOKENS), "Neighbours that hold on a short text", peers)


def whole_text(bench: Bench) -> Section:
    peers: Peers = {
        "gensim at our options": ("gensim", OUR_OPTIONS),
        "fastText without subwords": ("fastText", OUR_OPTIONS),
    }
    return _section(bench, bench.tokens, "Neighbours that hold on a long text", peers)
