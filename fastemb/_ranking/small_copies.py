"""With copies of 4 bits a value, an exact search for the nearest rows reads few of the rows themselves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.aligned import aligned_empty
from fastemb._base.arrays import all_finite
from fastemb._base.threads import run_all, spans, thread_count
from fastemb._ranking.best import ScoredRows
from fastemb._saved.container import Container
from fastemb._saved.layout import Tensors
from fastemb._saved.mapping import with_checked_arrays

Floats = NDArray[np.float32]
NONE_BARRED = np.empty(0, np.uint8)
_NO_SIZES = np.empty(0, np.float32)
_BLOCK_ROWS = 16  # these two repeat the kernels' own, so that loading a file imports no Numba
_GROUP_COLUMNS = 8
_VALUES_COPIED_AT_ONCE = 1 << 18
_VALUES_WORTH_A_THREAD = 1 << 25  # times the queries
_VALUES_IN_A_CALL = 1 << 32  # times the queries; this takes some milliseconds, and then Ctrl-C gets through
QUERIES_WORTH_A_THREAD = 32
QUERIES_IN_A_TASK = 256
_MOST_WAITING = 1 << 15


def _rounded_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def _shape_of_blocks(rows: int, dim: int) -> tuple[int, int]:
    return -(-rows // _BLOCK_ROWS), _rounded_up(dim, _GROUP_COLUMNS) * _BLOCK_ROWS // 2


def spans_of_queries(count: int, workers: int) -> list[tuple[int, int]]:
    """Cut queries into tasks of like size, of which each worker gets the same number."""
    tasks = _rounded_up(-(-count // QUERIES_IN_A_TASK), workers)
    return spans(count, -(-count // tasks))


def in_whole_blocks(values: NDArray[np.number]) -> Floats:
    """Return a number for each row as float32, filled up with ones as the kernel needs them."""
    filled = np.ones(_rounded_up(len(values), _BLOCK_ROWS), np.float32)
    filled[: len(values)] = values
    return filled


class Question(NamedTuple):
    """A search asks for each unit query's k nearest, among the first rows that are not `barred`.

    With `sizes` from `in_whole_blocks`, a cosine counts size / (size + the query's doubt). With `floors`,
    a row must beat the query's floor.
    """

    units: Floats
    k: int
    searched: int
    barred: NDArray[np.uint8] = NONE_BARRED
    sizes: Floats = _NO_SIZES
    doubts: Floats | None = None
    floors: Floats | None = None


@with_checked_arrays("blocks")
@dataclass(frozen=True, eq=False)
class SmallCopies:
    """Each row has a copy in the `blocks`, the length of its error, and a scale that makes it a unit row."""

    blocks: NDArray[np.uint8]
    errors: Floats
    scales: Floats

    @classmethod
    def of(cls, units: Callable[[slice], Floats], scales: Floats, dim: int, threads: int | None) -> Self:
        """Make the copies of the unit rows, of which `units` gives some at a time."""
        count, width = _shape_of_blocks(len(scales), dim)
        blocks = aligned_empty(count, width // 4).view(np.int32)
        blocks[-1:] = 0
        errors = np.zeros(count * _BLOCK_ROWS, np.float32)

        def copy(span: tuple[int, int]) -> None:
            levels = np.zeros(_rounded_up(dim, _GROUP_COLUMNS), np.uint8)
            start, stop = span
            _kernels.scan.make_copies(
                units(slice(start, stop)), levels, blocks[start // _BLOCK_ROWS :], errors[start:]
            )

        at_once = _rounded_up(_VALUES_COPIED_AT_ONCE // dim + 1, _BLOCK_ROWS)
        run_all(copy, spans(len(scales), at_once), thread_count(threads))
        return cls(blocks.view(np.uint8), errors, scales)

    def _scan(self, stored: NDArray[np.uint8], question: Question, queries: slice, rows: slice) -> ScoredRows:
        """Return the heaps of some queries, from a span of the rows."""
        units = question.units[queries]
        count, dim = units.shape
        kernels = _kernels.products
        filled_up = _rounded_up(count, kernels.QUERIES_TOGETHER)
        padded = np.zeros((filled_up, _rounded_up(dim, kernels.CHUNK)), np.float32)
        rounded = np.zeros((filled_up, _rounded_up(dim, _GROUP_COLUMNS)), np.uint8)
        facts = np.zeros((filled_up, kernels.FACTS), np.float32)
        best = ScoredRows.empty(count, min(question.k, rows.stop - rows.start))
        best.rows.fill(-1)
        best.scores[:] = -np.inf if question.floors is None else question.floors[queries, None]
        facts[:count, kernels.THRESHOLD] = best.scores[:, 0]
        if question.doubts is not None:
            facts[:count, kernels.DOUBT] = question.doubts[queries]
        _kernels.scan.prepare_queries(units, (padded, rounded, facts))

        floats = np.ones(_kernels.scan.FLOATS, np.float32)
        at_once = _rounded_up(_VALUES_IN_A_CALL // (count * dim), _BLOCK_ROWS)
        for start in range(rows.start, rows.stop, at_once):
            shared = (
                (self.blocks, self.errors),
                (stored, dim, self.scales, question.sizes, question.barred),
                (start, min(start + at_once, rows.stop)),
                (padded, rounded, facts),
                (best.scores, best.rows),
                floats,
            )
            if count > 1:
                _kernels.scan.scan_for_many(*shared)
            else:
                _kernels.scan.scan_for_one(
                    *shared, (np.empty(_MOST_WAITING, np.int64), np.empty(_MOST_WAITING, np.float32))
                )
        return best

    def nearest(self, stored: NDArray[np.uint8], question: Question, threads: int | None) -> ScoredRows:
        """Answer a question in no order, and perhaps with more rows. `stored` has the rows as bytes.

        The threads share the queries, or the rows if there are few queries.
        """
        count, dim = question.units.shape
        work = count * dim * question.searched
        if count <= QUERIES_IN_A_TASK and work < 2 * _VALUES_WORTH_A_THREAD:
            return self._scan(stored, question, slice(0, count), slice(0, question.searched))
        workers = min(thread_count(threads), work // _VALUES_WORTH_A_THREAD + 1)
        if count >= QUERIES_WORTH_A_THREAD * workers:
            every_row = slice(0, question.searched)
            groups = (slice(*span) for span in spans_of_queries(count, workers))
            found = run_all(lambda queries: self._scan(stored, question, queries, every_row), groups, workers)
            rows, scores = (np.concatenate(side) for side in zip(*found, strict=True))
            return ScoredRows(rows, scores)
        every_query = slice(0, count)
        stripe = _rounded_up(-(-question.searched // workers), _BLOCK_ROWS)
        stripes = (slice(*span) for span in spans(question.searched, stripe))
        found = run_all(lambda own: self._scan(stored, question, every_query, own), stripes, workers)
        return ScoredRows.joined(found)

    def tensors(self) -> Tensors:
        return {"copies.blocks": self.blocks, "copies.errors": self.errors, "copies.scales": self.scales}

    @classmethod
    def read(cls, file: Container, rows: int, dim: int) -> Self | None:
        """Return None for a file from before release 0.4, which has no copies."""
        if "copies.blocks" not in file:
            return None
        shape = _shape_of_blocks(rows, dim)
        errors = file.tensor("copies.errors", np.float32, shape[0] * _BLOCK_ROWS)
        scales = file.tensor("copies.scales", np.float32, rows)
        file.check(all_finite(errors) and all_finite(scales), "it holds NaN or infinity")
        return cls(file.large_tensor("copies.blocks", np.uint8, *shape), errors, scales)
