"""This module computes PMI and its relatives from counts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import ArgumentTypeError, OptionError
from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import Options, option
from fastemb._base.options import choice, positive, real
from fastemb._base.progress import Stage
from fastemb._base.resources import ResourceKeywords, Resources
from fastemb._base.threads import ordered_map, run_all
from fastemb._counts.cooccurrence import Cooccurrence, cells_of, is_symmetric, require_cells
from fastemb._counts.sparse_rows import SparseRows, allocate_cells, offsets_of
from fastemb._tokens.frequencies import noise_distribution

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MEASURES = ("pmi", "ppmi", "sppmi", "nce")
_ROUNDING = 1e-12  # a cell whose exact value is 0 must not survive as 1e-16


def require_counts(counts: object) -> None:
    if not isinstance(counts, Cooccurrence):
        raise ArgumentTypeError(f"expected a Cooccurrence, from count or from_triples, not {counts!r:.60}")


@dataclass(frozen=True, kw_only=True)
class ShiftOptions(Options):
    shift: float = option(1, "k in max(PMI - log k, 0)", positive)
    smoothing: float = option(0.75, "exponent on the contexts' counts", real, 0, 10)


class ShiftKeywords(TypedDict, total=False):
    shift: Annotated[float, ShiftOptions.shift]
    smoothing: float | None


class _AssociationKeywords(ShiftKeywords, ResourceKeywords):
    pass


def _reciprocal(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)


def associate(counts: Cooccurrence, measure: str, options: ShiftOptions, resources: Resources) -> SparseRows:
    require_cells(counts)
    rows, threads = cells_of(counts), resources.threads
    word_totals, context_totals = rows.marginals(threads, symmetric=is_symmetric(counts))
    if measure == "nce":
        # log P(w|c) − log k = log(n(w, c) / (k · n(c)))
        row_factors, column_factors = np.full(len(rows), 1 / options.shift), _reciprocal(context_totals)
    else:
        # PMI − log k = log(n(w, c) / (k · n(w) · P(c))), where P(c) = n(c)^α / Σ n(c′)^α
        row_factors = _reciprocal(word_totals) / options.shift
        column_factors = _reciprocal(noise_distribution(context_totals, options.smoothing))
    floor = 1 + _ROUNDING if measure in ("ppmi", "sppmi") else 0.0
    tasks, lengths = rows.tasks(threads), np.empty(len(rows), np.int64)

    def arguments(span: tuple[int, int]) -> tuple[Any, Any, float]:
        return rows.part(*span), (row_factors[slice(*span)], column_factors), floor

    run_all(
        lambda span: _kernels.association.count_above(*arguments(span), lengths[slice(*span)]), tasks, threads
    )
    offsets = offsets_of(lengths)
    columns, values = allocate_cells(int(offsets[-1]), np.float32, resources.budget, f"the {measure} matrix")

    def write(span: tuple[int, int]) -> int:
        kept = slice(offsets[span[0]], offsets[span[1]])
        _kernels.association.write_logs_above(*arguments(span), columns[kept], values[kept])
        return span[1] - span[0]

    with (
        Stage(resources.progress, measure, "rows", len(rows)) as stage,
        ordered_map(write, tasks, threads) as done,
    ):
        for written in done:
            stage.advance(written)
    return SparseRows(offsets, columns, values, rows.width)


@checks_keywords
def association(
    counts: Cooccurrence,
    *,
    measure: str = "sppmi",
    **keywords: Unpack[_AssociationKeywords],
) -> "csr_array":
    """Turn counts into a measure of how strongly each word goes with each context.

    Args:
        counts: The counts.
        measure: "pmi", "ppmi" for max(PMI, 0), "sppmi" for max(PMI − log `shift`, 0), or "nce" for log P(w|c)
            − log `shift`.

    Returns:
        A float32 `csr_array` of the shape of the counts. Cells that were never observed are not stored.

    Raises:
        TypeError: `counts` is not a `Cooccurrence`.
        ValueError: An option is out of range, or does not apply to the measure.
    """
    require_counts(counts)
    options = ShiftOptions().updated(keywords)
    if choice("measure", measure, MEASURES) == "nce":
        options.refuse_given("the nce measure has no context distribution to smooth", ["smoothing"])
    if measure in ("pmi", "ppmi") and options.shift != 1:
        raise OptionError(f"shift cannot be used here: {measure} has none; use the measure sppmi")
    return associate(counts, measure, options, Resources.of(keywords)).to_scipy(writable=True)
