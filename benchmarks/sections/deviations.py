"""Levy and Goldberg's (2014) Table 1 at their settings, and other readings of its objective."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import fastemb as fe
from benchmarks.harness import Bench, size_of
from benchmarks.tables import Section, Table

DIMS, PAIRS, EPOCHS = (100, 500, 1000), 2_000_000, 2
# For each k: SPPMI, then the SVD and SGNS at each dim.
PUBLISHED = {
    1: "0.00009 26.1 25.2 24.2 31.4 29.4 7.40",
    5: "0.00004 95.8 95.1 94.9 39.3 36.0 7.13",
    15: "0.00002 266 266 265 7.80 6.37 5.97",
}
Doubles = NDArray[np.float64]


class _Sample:
    """Observed pairs, and then as many with a context from the unigram distribution."""

    def __init__(self, counts: fe.Cooccurrence) -> None:
        n, generator = counts.matrix, np.random.default_rng(0)
        cells, totals = generator.choice(n.nnz, PAIRS, p=n.data / n.data.sum()), n.sum(axis=1)
        self._words = np.tile(np.searchsorted(n.indptr, cells, "right") - 1, 2)
        noise = generator.choice(len(totals), PAIRS, p=totals / totals.sum())
        self._contexts = np.concatenate([n.indices[cells], noise])
        with np.errstate(divide="ignore"):
            chance = totals[self._words] * totals[self._contexts] / totals.sum()
            self.pmi = np.log(n[self._words, self._contexts] / chance)

    def logits(self, model: Any) -> Doubles:
        if isinstance(model, fe.SparseVectors):
            return model.matrix[self._words, self._contexts].astype(np.float64)
        parts = zip(np.array_split(self._words, 4000), np.array_split(self._contexts, 4000), strict=True)
        return np.concatenate(
            [np.einsum("ij,ij->i", model.matrix[w], model.context_matrix[c]) for w, c in parts]
        )

    def deviations(self, logits: Doubles, k: int) -> dict[str, float]:
        """Under each reading, in percent."""
        best, is_observed = self.pmi - np.log(k), np.arange(2 * PAIRS) < PAIRS

        def loss(x: Doubles, counted: Any) -> float:
            return float(np.where(is_observed, np.logaddexp(0, -x), k * np.logaddexp(0, x))[counted].sum())

        readings = {
            "As the paper states it": (logits, best, slice(None)),
            "Without the noise that was never observed": (logits, best, np.isfinite(best)),
            "Without any noise": (logits, best, is_observed),
            "Only the cells that SPPMI stores": (logits, best, best > 0),
            "The optimum is clipped at 0 too": (logits, np.maximum(best, 0), slice(None)),
            "A w·c of exactly 0 counts as optimal": (np.where(logits == 0, best, logits), best, slice(None)),
        }
        return {name: 100 * (loss(x, used) / loss(y, used) - 1) for name, (x, y, used) in readings.items()}


def _shown(percent: float) -> str:
    return f"{percent:.1f}" if abs(percent) >= 0.05 else "0" if abs(percent) < 1e-4 else f"{percent:.1g}"


def run(bench: Bench) -> Section:
    corpus, windows = fe.Corpus.build(bench.tokens, min_count=100), {"window": 2, "weighting": "uniform"}
    sample = _Sample(counts := fe.count(corpus, **windows))
    rows, found = [], {}
    for k, published in PUBLISHED.items():
        shifted = {"shift": k, "smoothing": 1}
        sgns = windows | {"negatives": k, "noise_exponent": 1, "subsample": 0, "epochs": EPOCHS}
        models = [fe.train_sppmi(counts, **shifted), *(fe.train_svd(counts, dim=d, **shifted) for d in DIMS)]
        models += [fe.train_sgns(corpus, dim=dim, learning_rate=0.025, **sgns) for dim in DIMS]
        found[k] = [sample.deviations(sample.logits(model), k) for model in models]
        ours = (_shown(next(iter(readings.values()))) for readings in found[k])
        rows += [[str(k), "Theirs", *published.split()], ["", "Ours", *ours]]
    header = ["k", "", "SPPMI", *(f"{name} {dim}" for name in ("SVD", "SGNS") for dim in DIMS)]
    method = (
        "Deviation from the optimum in percent, by dim. Both have a fixed window of 2, unigram noise, no "
        "subsampling and a `min_count` of 100. Theirs is of 1.5 billion words, and ours of "
        f"{size_of(bench.tokens)} ({len(corpus.words):,} distinct), with {EPOCHS} epochs of SGNS at "
        f"rate 0.025. Ours is estimated as theirs is, from {PAIRS:,} observed pairs with one negative each."
    )
    readings = [
        [name, *(" / ".join(_shown(model[name]) for model in found[k][:2]) for k in PUBLISHED)]
        for name in found[1][0]
    ]
    tables = [
        Table("Their table and ours", method, header, rows, "methods.md"),
        Table(
            "Other readings of the objective",
            "SPPMI / its SVD at dim 100, on the same pairs. A 0 is below 0.0001.",
            ["Reading", *(f"k = {k}" for k in PUBLISHED)],
            readings,
            "methods.md",
        ),
    ]
    return Section(tables, {str(k): models for k, models in found.items()})
