"""This module finds correlations and accuracies with 95% percentile bootstrap intervals.

scipy.stats.bootstrap takes two to three times as long, as it ranks every resample anew.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.threads import spans

Scored = tuple[float, tuple[float, float]]
UNDEFINED: Scored = (math.nan, (math.nan, math.nan))


class Bootstrap(NamedTuple):
    resamples: int
    seed: int


def _pearson(
    x: NDArray[np.float64], y: NDArray[np.float64], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return one correlation for each row of `weights`, which says how often each item was drawn."""
    total = weights.sum(axis=1, keepdims=True)
    x, y = (values - (weights * values).sum(axis=1, keepdims=True) / total for values in (x, y))
    spread = np.sqrt((weights * x * x).sum(axis=1) * (weights * y * y).sum(axis=1))
    return np.divide(
        (weights * x * y).sum(axis=1), spread, out=np.full(len(weights), np.nan), where=spread > 1e-12
    )


def _ranks(values: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the average ranks within each resample, without sorting each one."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    tied = np.add.reduceat(weights[:, np.argsort(group)], np.cumsum(sizes) - sizes, axis=1)
    return (np.cumsum(tied, axis=1) - tied / 2)[:, group]


def _interval(resampled: NDArray[np.float64]) -> tuple[float, float]:
    defined = resampled[~np.isnan(resampled)]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else UNDEFINED[1]
    return float(low), float(high)


def correlations(
    predicted: NDArray[np.float64], gold: NDArray[np.float64], bootstrap: Bootstrap
) -> dict[str, Scored]:
    size = len(gold)
    if size < 2:
        return {"spearman": UNDEFINED, "pearson": UNDEFINED}

    def both(weights: NDArray[np.float64]) -> NDArray[np.float64]:
        spearman = _pearson(_ranks(predicted, weights), _ranks(gold, weights), weights)
        return np.stack([spearman, _pearson(predicted, gold, weights)])

    generator, parts = np.random.default_rng(bootstrap.seed), [np.empty((2, 0))]
    for start, stop in spans(bootstrap.resamples, max(1, 100_000 // size)):
        drawn = [
            np.bincount(generator.integers(size, size=size), minlength=size) for _ in range(stop - start)
        ]
        parts.append(both(np.array(drawn, np.float64)))
    scores, resampled = both(np.ones((1, size)))[:, 0], np.hstack(parts)
    return {
        name: (float(scores[i]), _interval(resampled[i])) for i, name in enumerate(("spearman", "pearson"))
    }


def accuracy(correct: NDArray[np.bool_], bootstrap: Bootstrap) -> Scored:
    if not len(correct):
        return UNDEFINED
    share = float(correct.mean())
    draws = np.random.default_rng(bootstrap.seed).binomial(len(correct), share, bootstrap.resamples)
    return share, _interval(draws / len(correct))


def mean_of(values: NDArray[np.float64], bootstrap: Bootstrap) -> Scored:
    distinct, counts = np.unique(values, return_counts=True)
    generator = np.random.default_rng(bootstrap.seed)
    draws = [
        generator.multinomial(len(values), counts / len(values)) @ distinct
        for _ in range(bootstrap.resamples)
    ]
    return float(values.mean()), _interval(np.array(draws) / len(values))
