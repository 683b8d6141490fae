"""In the one loss, each view finds its partner in a batch by a softmax over cosines, in both directions.

Every row of every matrix is written by one task, and BLAS has one thread. So the bytes depend on the seed
alone, while other threads plan the next batches and share the products.
"""

from collections.abc import Callable, Sequence

import numpy as np

from fastemb import _kernels
from fastemb._base.aligned import aligned_empty
from fastemb._base.arrays import all_finite
from fastemb._base.errors import OPTION, DivergenceError
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import blas_threads
from fastemb._counts.sparse_rows import balanced_spans
from fastemb._encoders.batches import Floats, Ints, PlannedStep, Planner, Sparse
from fastemb._encoders.course import Course
from fastemb._encoders.drawing import Drawer, Encode, stretches
from fastemb._encoders.spelling import Matrix
from fastemb._encoders.team import Team
from fastemb._models.dense_rows import DenseRows

_FIRST_SQUARES = 0.01  # of AdaGrad
_FLOATS_IN_A_TASK = 1 << 19  # fewer would not repay handing them to a thread
_TASKS_FOR_A_THREAD = 4  # so that one which joins late still gets its share
_STEPS_IN_A_LOSS = 20
_LARGEST_VALUE = 1e15  # float32 must hold sums of their squares


def _loss_and_gradients(
    views: tuple[Matrix, Matrix], groups: Ints, temperature: float, gradients: tuple[Matrix, Matrix]
) -> float:
    """Return the summed loss of one batch, and write its gradients times the temperature."""
    left, right = views
    lengths = np.empty((2, len(groups)), np.float32)
    _kernels.contrast.to_unit(left, lengths[0])
    _kernels.contrast.to_unit(right, lengths[1])
    odds = left @ right.T
    odds *= np.float32(1 / temperature)
    of_partners = float(odds.trace())
    np.exp(odds, out=odds)
    by_row = odds.sum(axis=1)
    by_column = odds.sum(axis=0)
    _kernels.contrast.write_errors(1 / by_row, 1 / by_column, groups, odds)
    np.matmul(odds, right, out=gradients[0])
    np.matmul(odds.T, left, out=gradients[1])
    _kernels.contrast.through_unit(left, lengths[0], gradients[0])
    _kernels.contrast.through_unit(right, lengths[1], gradients[1])
    return float(np.log(by_row).sum() + np.log(by_column).sum()) / 2 - of_partners


class Learner:
    """A learner moves `parameters`. A word is its row of `base`, if there is one, plus its parameters."""

    def __init__(self, parameters: Matrix, base: Matrix | None, planner: Planner, team: Team) -> None:
        self._parameters = parameters
        self._squares = np.full(len(parameters), _FIRST_SQUARES, np.float32)
        self._dim = parameters.shape[1]
        self._base = base
        self._planner = planner
        self._team = team

    def _in_stripes(self, rows: Sparse, work: Callable[[slice], object]) -> None:
        cells = int(rows.offsets[-1])
        tasks = min(_TASKS_FOR_A_THREAD * self._team.threads, cells * self._dim // _FLOATS_IN_A_TASK)
        if tasks < 2 or self._team.threads == 1:
            work(slice(0, len(rows.offsets) - 1))
        else:
            self._team.share(
                work, [slice(*span) for span in balanced_spans(rows.offsets, cells // tasks + 1)]
            )

    def _times(self, rows: Sparse, dense: Matrix) -> Matrix:
        out = aligned_empty(len(rows.offsets) - 1, self._dim)
        stored = dense.view(np.uint8)
        self._in_stripes(
            rows, lambda stripe: _kernels.row_sums.sum_rows(*rows.part(stripe), stored, out[stripe])
        )
        return out

    def encoder_now(self) -> Encode:
        """Return a function that encodes views with the parameters as they are now."""
        words = self._times(self._planner.bags, self._parameters)
        if self._base is not None:
            words += self._base
        rows = DenseRows(words)
        return lambda views: rows.sums(*self._planner.words_of([views], 0, 0))

    def _gradients_of(self, views: Matrix, step: PlannedStep) -> tuple[float, Matrix]:
        """Return a step's mean loss, and the gradients of its views."""
        size = len(step.groups)
        gradients = aligned_empty(len(views), self._dim)
        bounds = [0, *step.draw.ends]
        losses = np.empty(len(step.draw.ends))

        def pull(batch: int) -> None:
            left = slice(bounds[batch], bounds[batch + 1])
            right = slice(size + left.start, size + left.stop)
            losses[batch] = _loss_and_gradients(
                (views[left], views[right]),
                step.groups[left],
                step.draw.course.temperature,
                (gradients[left], gradients[right]),
            )

        self._team.share(pull, range(len(losses)))
        return float(losses.sum()) / size, gradients

    def take(self, step: PlannedStep, rate: float) -> float:
        """Take one step, and return its mean loss."""
        words = self._times(step.parameters_of_words, self._parameters)
        if self._base is not None:
            words += self._base[step.words]
        loss, of_views = self._gradients_of(self._times(step.words_of_views, words), step)
        of_words = self._times(step.views_of_words, of_views).view(np.uint8)

        def move(stripe: slice) -> None:
            rows = step.words_of_parameters.part(stripe)
            spare = np.empty((1, self._dim), np.float32)
            moved = (self._squares, self._parameters, spare)
            _kernels.contrast.adagrad(rows, of_words, step.parameters[stripe], rate, *moved)

        self._in_stripes(step.words_of_parameters, move)
        return loss


def train_on_pairs(
    parameters: Matrix,
    base: Matrix | None,
    planner: Planner,
    courses: Sequence[Course],
    resources: Resources,
) -> Floats:
    """Train the parameters, and return the loss of each step."""
    losses = np.empty(sum(course.steps for course in courses), np.float32)
    with (
        blas_threads(1),
        np.errstate(all="ignore"),
        Team(resources.threads) as team,
        Stage(resources.progress, "training", "steps", len(losses)) as stage,
    ):
        learner = Learner(parameters, base, planner, team)
        drawers = {
            course.source: Drawer(course, learner.encoder_now, team, planner.seed) for course in courses
        }
        for stretch in stretches([*drawers.values()]):
            for step in team.ahead(planner.plan, stretch):
                course, _, _, number = step.draw
                losses[number] = learner.take(step, course.learning_rate * (1 - number / len(losses)))
                drawers[course.source].losses.append(float(losses[number]))
                recent = losses[max(0, number + 1 - _STEPS_IN_A_LOSS) : number + 1]
                stage.reach(number + 1, float(recent.mean()))
    if not all_finite(losses) or not max(parameters.max(), -parameters.min()) < _LARGEST_VALUE:
        raise DivergenceError(f"training diverged; lower {OPTION.learning_rate}")
    return losses
