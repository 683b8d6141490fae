"""This module finds correlations and accuracies with 95% percentile bootstrap intervals.

scipy.stats.bootstrap takes many times as long, as it ranks every resample anew.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.threads import spans

Scored = tuple[float, tuple[float, float]]
UNDEFINED: Scored = (math.nan, (math.nan, math.nan))


class Bootstrap(NamedTuple):
    resamples: int
    seed: int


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

    first, second = (
        (np.ascontiguousarray(values, np.float64), np.unique(values, return_inverse=True)[1].astype(np.int32))
        for values in (predicted, gold)
    )

    def both(drawn: NDArray[np.int32]) -> NDArray[np.float64]:
        room: Any = tuple(np.empty((4, size)))
        found = np.empty((2, len(drawn)))
        _kernels.correlations.correlate(first, second, drawn, room, found[0], found[1])
        return found

    generator = np.random.default_rng(bootstrap.seed)
    parts = [np.empty((2, 0))]
    for start, stop in spans(bootstrap.resamples, max(1, 100_000 // size)):
        parts.append(both(generator.integers(size, size=(stop - start, size), dtype=np.int32)))
    scores = both(np.arange(size, dtype=np.int32)[None])[:, 0]
    resampled = np.hstack(parts)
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
