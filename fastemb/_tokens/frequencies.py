"""Subsampling and the noise follow from the words' frequencies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def keep_probabilities(frequencies: NDArray[np.float64], threshold: float) -> NDArray[np.float64]:
    """Return word2vec's chance to keep a word, sqrt(t/f) + t/f but at most 1. A threshold of 0 keeps all."""
    if threshold == 0:
        return np.ones(len(frequencies))
    ratio = threshold / np.maximum(frequencies, threshold)
    return np.minimum(1, np.sqrt(ratio) + ratio)


def keep_thresholds(counts: NDArray[np.int64], threshold: float) -> NDArray[np.int32]:
    """Return `keep_probabilities` in the form that kernels take."""
    return (keep_probabilities(counts / counts.sum(), threshold) * (2**31 - 1)).astype(np.int32)


def noise_distribution(counts: NDArray[Any], exponent: float) -> NDArray[np.float64]:
    """Return count^exponent, normalised. A count of 0 gets no share at any exponent."""
    seen = counts > 0
    logs = exponent * np.log(counts[seen].astype(np.float64))
    weights = np.zeros(len(counts))
    weights[seen] = np.exp(logs - logs.max())
    return weights / weights.sum()
