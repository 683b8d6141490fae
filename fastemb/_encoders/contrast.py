"""In the one loss, each view finds its partner in a batch by a softmax over cosines, in both directions.

Every row of every matrix is written by one task, and BLAS has one thread. So the bytes depend on the seed
alone, while other threads plan the next batches and share the larger products.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fastemb import _kernels
from fastemb._base.aligned import aligned_empty
from fastemb._base.arrays import all_finite
from fastemb._base.errors import OPTION, DivergenceError
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import blas_threads, ordered_map
from fastemb._counts.sparse_rows import balanced_spans
from fastemb._encoders.batches import Floats, PlannedStep, Planner, Sparse, steps_of
from fastemb._encoders.options import LearningOptions
from fastemb._encoders.pairs import TextPairs
from fastemb._encoders.spelling import Matrix

_FIRST_SQUARES = 0.01  # of AdaGrad
_FLOATS_IN_A_TASK = 1 << 19  # fewer would not repay handing them to a thread
_PRODUCTS_IN_A_TASK = 1 << 26
_MOST_PLANNERS = 4
_STEPS_IN_A_LOSS = 20
_LARGEST_VALUE = 1e15  # float32 must hold sums of their squares


class Learner:
    """A learner moves `parameters`. A word is its row of `base`, if there is one, plus its parameters."""

    def __init__(
        self, parameters: Matrix, base: Matrix | None, pool: ThreadPoolExecutor, threads: int
    ) -> None:
        self._parameters = parameters
        self._squares = np.full(len(parameters), _FIRST_SQUARES, np.float32)
        self._dim = parameters.shape[1]
        self._base = base
        self._pool = pool
        self._threads = threads

    def _together(self, work: Callable[[slice], object], stripes: Sequence[slice]) -> None:
        """Run `work` on all stripes in parallel.

        The caller takes the first, and then any that no other thread has started.
        """
        futures = [self._pool.submit(work, stripe) for stripe in stripes[1:]]
        work(stripes[0])
        for future, stripe in zip(futures, stripes[1:], strict=True):
            if future.cancel():
                work(stripe)
            else:
                future.result()

    def _in_stripes(self, rows: Sparse, work: Callable[[slice], object]) -> None:
        cells = int(rows.offsets[-1])
        tasks = min(self._threads, cells * self._dim // _FLOATS_IN_A_TASK)
        if tasks < 2:
            work(slice(0, len(rows.offsets) - 1))
        else:
            self._together(work, [slice(*span) for span in balanced_spans(rows.offsets, cells // tasks + 1)])

    def _times(self, rows: Sparse, dense: Matrix) -> Matrix:
        out = aligned_empty(len(rows.offsets) - 1, self._dim)
        stored = dense.view(np.uint8)
        self._in_stripes(
            rows, lambda stripe: _kernels.row_sums.sum_rows(*rows.part(stripe), stored, out[stripe])
        )
        return out

    def _loss_and_gradients(
        self, views: Matrix, batch: PlannedStep, temperature: float
    ) -> tuple[float, Matrix]:
        """Return a batch's loss, and the gradients of the summed loss times the temperature."""
        size = len(batch.groups)
        lengths = np.empty(len(views), np.float32)
        _kernels.contrast.to_unit(views, lengths)
        left = views[:size]
        right = views[size:]
        odds = left @ right.T
        odds *= np.float32(1 / temperature)
        of_partners = float(odds.trace())
        np.exp(odds, out=odds)
        by_row = odds.sum(axis=1)
        by_column = odds.sum(axis=0)
        loss = (float(np.log(by_row).sum() + np.log(by_column).sum()) / 2 - of_partners) / size
        _kernels.contrast.write_errors(1 / by_row, 1 / by_column, batch.groups, odds)
        gradients = aligned_empty(len(views), self._dim)

        def pull(side: slice) -> None:
            errors, others = (odds, right) if side.start == 0 else (odds.T, left)
            np.matmul(errors, others, out=gradients[side])
            _kernels.contrast.through_unit(views[side], lengths[side], gradients[side])

        sides = [slice(0, size), slice(size, 2 * size)]
        if self._threads > 1 and size * size * self._dim >= _PRODUCTS_IN_A_TASK:
            self._together(pull, sides)
        else:
            pull(sides[0])
            pull(sides[1])
        return loss, gradients

    def take(self, batch: PlannedStep, rate: float, temperature: float) -> float:
        """Take one step, and return its mean loss."""
        words = self._times(batch.parameters_of_words, self._parameters)
        if self._base is not None:
            words += self._base[batch.words]
        views = self._times(batch.words_of_views, words)
        loss, of_views = self._loss_and_gradients(views, batch, temperature)
        of_words = self._times(batch.views_of_words, of_views).view(np.uint8)

        def move(stripe: slice) -> None:
            rows = batch.words_of_parameters.part(stripe)
            spare = np.empty((1, self._dim), np.float32)
            moved = (self._squares, self._parameters, spare)
            _kernels.contrast.adagrad(rows, of_words, batch.parameters[stripe], rate, *moved)

        self._in_stripes(batch.words_of_parameters, move)
        return loss


def train_on_pairs(
    parameters: Matrix,
    base: Matrix | None,
    planner: Planner,
    turns: Sequence[tuple[TextPairs, int]],
    options: LearningOptions,
    resources: Resources,
) -> Floats:
    """Train the parameters, and return the loss of each step.

    `turns` has each source with its number of steps.
    """
    losses = np.empty(sum(steps for _, steps in turns), np.float32)
    steps = steps_of(turns, options.batch_size, options.seed)
    with (
        blas_threads(1),
        np.errstate(all="ignore"),
        ThreadPoolExecutor(resources.threads, thread_name_prefix="fastemb") as pool,
        ordered_map(planner.plan, steps, min(resources.threads, _MOST_PLANNERS)) as batches,
        Stage(resources.progress, "training", "steps", len(losses)) as stage,
    ):
        learner = Learner(parameters, base, pool, resources.threads)
        for number, batch in enumerate(batches):
            rate = (options.learning_rate or batch.source.learning_rate) * (1 - number / len(losses))
            losses[number] = learner.take(batch, rate, options.temperature or batch.source.temperature)
            recent = losses[max(0, number + 1 - _STEPS_IN_A_LOSS) : number + 1]
            stage.reach(number + 1, float(recent.mean()))
    if not all_finite(losses) or not max(parameters.max(), -parameters.min()) < _LARGEST_VALUE:
        raise DivergenceError(f"training diverged; lower {OPTION.learning_rate}")
    return losses
