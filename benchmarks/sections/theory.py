"""This section repeats Levy and Goldberg's comparison on our text.

It measures each method's quality at each k, and how well the method fits the PMI.
"""

from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench
from benchmarks.tables import QUALITY, Section, Table, cell

SHIFTS = (1, 5, 15)
SUBSAMPLE = 1e-4


def _learned_against_theory(models: dict[str, fe.Vectors], counts: fe.Cooccurrence, k: int) -> dict[str, Any]:
    """Return PMI − log k and each model's w·c, for a sample of cells.

    The cells are drawn in proportion to their counts, as the loss weighs them.
    """
    pmi, n = fe.association(counts, measure="pmi"), counts.matrix
    cells = np.random.default_rng(0).choice(n.nnz, 1500, p=n.data / n.data.sum())
    rows, columns = np.searchsorted(n.indptr, cells, "right") - 1, n.indices[cells]
    found = {"theory": pmi.data[cells] - np.log(k)}
    for name, model in models.items():
        found[name] = np.einsum("ij,ij->i", model.matrix[rows], np.asarray(model.context_matrix)[columns])
    return {name: np.round(values.astype(float), 2).tolist() for name, values in found.items()}


def run(bench: Bench) -> Section:
    corpus = fe.Corpus.build(bench.tokens)
    counts = fe.count(corpus, subsample=SUBSAMPLE)
    quality: dict[str, list[str]] = {}
    data = {}
    for k in SHIFTS:
        svd = fe.train_svd(counts, shift=k)
        trained = {
            "SGNS": fe.train_sgns(corpus, negatives=k, subsample=SUBSAMPLE),
            "weighted": fe.train_weighted(counts, negatives=k),
        }
        if k == 5:
            data["scatter"] = _learned_against_theory({"SVD": svd} | trained, counts, k)
        models: dict[str, Any] = {"SPPMI": fe.train_sppmi(counts, shift=k)}
        for power in (0, 0.5, 1):
            matrix = svd.matrix * svd.singular_values ** (power - 0.5)
            models[f"SVD, p = {power:g}"] = fe.Vectors(svd.words, matrix)
        for name, model in (models | trained).items():
            scores = bench.quality(model)
            quality.setdefault(name, []).append(" / ".join(cell(scores, key) for key in QUALITY))
    table = Table(
        "The shift and the number of negatives",
        "Each cell has MEN and then the analogies, at dim 100 with window 5 and subsample 1e-4. k is `shift` "
        "for SPPMI and the SVD, and `negatives` for the others. p is `eigen_power`.",
        ["Method", *(f"k = {k}" for k in SHIFTS)],
        [[name, *cells] for name, cells in quality.items()],
    )
    return Section([table], data)
