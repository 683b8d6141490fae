"""This section compares vectors with plain counts at completing a shop's baskets."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench
from benchmarks.tables import Section, Table

HELD_OUT = 2000
Baskets = list[list[str]]


def split_baskets(path: Path) -> tuple[Baskets, Baskets]:
    """Return the shuffled baskets in two parts, one to train on and one to test on."""
    import pandas as pd

    generator, sales = np.random.default_rng(0), pd.read_csv(path, dtype=str)
    found = sales.groupby(sales.columns[0])[sales.columns[1]].unique()
    baskets = [generator.permutation([*items]).tolist() for items in found if 2 <= len(items) <= 50]
    baskets = [baskets[i] for i in generator.permutation(len(baskets))]
    return baskets[HELD_OUT:], baskets[:HELD_OUT]


def hit_rate(tests: Baskets, rankings: Iterable[Iterable[str]]) -> float:
    """Return the share of the baskets whose held-out item is among the ten best of its ranking.

    Each basket's first item is held out, and its other items are not offered.
    """
    ranked = zip(tests, rankings, strict=True)
    return float(
        np.mean([held in [item for item in best if item not in rest][:10] for (held, *rest), best in ranked])
    )


def recommended(model: fe.Vectors, tests: Baskets) -> Baskets:
    return [[item for item, _ in best] for best in model.recommend([basket[1:] for basket in tests])]


def _by_counts(counts: fe.Cooccurrence, given: Baskets) -> Baskets:
    scale, rows = counts.matrix.sum(axis=1) ** -0.5, {word: row for row, word in enumerate(counts.words)}
    chosen = ([rows[item] for item in basket if item in rows] for basket in given)
    scores = (scale[places] @ counts.matrix[places] * scale for places in chosen)
    return [[counts.words[i] for i in np.argsort(-found)[:60]] for found in scores]


def _by_gensim(train: Baskets, given: Baskets, threads: int) -> dict[str, Baskets]:
    from gensim.models import Word2Vec

    model = Word2Vec(train, sg=1, window=50, min_count=1, epochs=10, workers=threads)
    known = [[item for item in basket if item in model.wv] for basket in given]
    rankings = {"most_similar": model.wv.most_similar, "predict_output_word": model.predict_output_word}
    return {
        f"gensim's `{name}`": [
            [item for item, _ in rank(basket, topn=60)] if basket else [] for basket in known
        ]
        for name, rank in rankings.items()
    }


def run(bench: Bench) -> Section:
    if (path := bench.dataset("online-retail.csv.xz")) is None:
        return Section([], {})
    train, tests = split_baskets(path)
    given = [basket[1:] for basket in tests]
    counts = fe.count(train, window=50, weighting="uniform", subsample=0, min_count=1)
    triples = fe.Cooccurrence.from_triples(
        (f"#{i}", item, 1) for i, basket in enumerate(train) for item in basket
    )
    models = {
        "`train_weighted`": fe.train_weighted(triples, threads=bench.threads),
        "`train_sgns` with its defaults": fe.train_sgns(train, threads=bench.threads),
    }
    rankings = {f"`recommend` after {name}": recommended(model, tests) for name, model in models.items()}
    rankings |= {
        "normalised counts": _by_counts(counts, given),
        "popularity": [counts.words[:60]] * len(tests),
    }
    rates = {
        name: hit_rate(tests, best)
        for name, best in (rankings | _by_gensim(train, given, bench.threads)).items()
    }
    method = (
        "The data are the baskets of 2 to 50 items in Online Retail (Chen, Sain and Guo, 2012). Each method "
        f"learns from {len(train):,} baskets, and must find one hidden item in each of {HELD_OUT:,} others. "
        "We also chose our number of epochs on those. The standard error is one point. gensim's skip-gram "
        "has window 50 and ten epochs."
    )
    rows = [[name, f"{rate:.1%}"] for name, rate in rates.items()]
    return Section([Table("Completing a basket", method, ["Ranked by", "In the top ten"], rows)], rates)
