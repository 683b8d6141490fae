"""Levy and Goldberg's comparison on our text: quality and the distance from the SGNS optimum."""

from typing import Any

import numpy as np

import fastemb as fe
from benchmarks.harness import Bench
from benchmarks.tables import QUALITY, Section, Table, cell

SHIFTS = (1, 5, 15)
DIMS = (16, 48, 100)
SUBSAMPLE = 1e-4


def _learned_against_theory(models: dict[str, fe.Vectors], counts: fe.Cooccurrence, k: int) -> dict[str, Any]:
    """Cells drawn in proportion to their counts, as the loss weighs them."""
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
    data: dict[str, Any] = {"deviations": []}
    for k in SHIFTS:
        sppmi = fe.train_sppmi(counts, shift=k)
        models: dict[str, Any] = {}
        for dim in DIMS:
            models = {
                "SVD": fe.train_svd(counts, dim=dim, shift=k),
                "SGNS": fe.train_sgns(corpus, dim=dim, negatives=k, subsample=SUBSAMPLE),
                "weighted": fe.train_weighted(counts, dim=dim, negatives=k),
            }
            for name, model in (models | {"SPPMI": sppmi} if dim == DIMS[-1] else models).items():
                measured = fe.objective(model, counts, negatives=k, samples=300_000)
                error = 100 * measured.standard_error / measured.optimum
                data["deviations"].append(
                    {"method": name, "k": k, "dim": dim, "percent": measured.deviation, "error": error}
                )
        if k == 5:
            data["scatter"] = _learned_against_theory(models, counts, k)
        svd = models.pop("SVD")
        powers = {
            f"SVD, p = {p:g}": fe.Vectors(svd.words, svd.matrix * svd.singular_values ** (p - 0.5))
            for p in (0, 0.5, 1)
        }
        for name, model in ({"SPPMI": sppmi} | powers | models).items():
            scores = bench.quality(model)
            quality.setdefault(name, []).append(" / ".join(cell(scores, key) for key in QUALITY))
    table = Table(
        "Quality",
        "MEN / Google analogies (top 30,000 words) at dim 100, window 5 and "
        "subsample 1e-4. k is the shift or the "
        "number of negatives.",
        ["Method", *(f"k = {k}" for k in SHIFTS)],
        [[name, *cells] for name, cells in quality.items()],
        "methods.md",
    )
    return Section([table], data)
