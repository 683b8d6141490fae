"""This module answers many analogies from the cosines of their few distinct words."""

import numpy as np

from fastemb._kernels.arrays import FloatRows, IntRows, Ints, OutFloatRows, OutIntRows
from fastemb._kernels.intrinsics import least
from fastemb._kernels.jit import helper, kernel

_STRIDE = 256


@helper
def _any_better(
    cosines: FloatRows, a: int, b: int, c: int, start: int, stop: int, add: float, mul: float, shift: float
) -> bool:
    """Return whether any candidate from `start` to `stop` beats the best 3CosAdd or 3CosMul score.

    The loop has no branch and no division, so that it vectorises.
    """
    one, found = np.float32(1), np.int32(0)
    for i in range(stop - start):
        at = np.uint64(start + i)
        x, y, z = cosines[a, at], cosines[b, at], cosines[c, at]
        found = np.int32(found | (y + z - x > add) | ((y + one) * (z + one) > mul * (x + shift)))
    return found != 0


@kernel
def improve_answers(
    cosines: FloatRows,
    groups: Ints,
    questions: IntRows,
    question_groups: Ints,
    epsilon: float,
    scores: OutFloatRows,
    answers: OutIntRows,
) -> None:
    """Update each question's best 3CosAdd and 3CosMul answer from a block of candidates.

    `questions` holds the rows of `cosines` for a, b and c. Candidates and rows belong to groups (a
    word in any case); an answer is a group, and never one of the question's own.
    """
    one, shift = np.float32(1), np.float32(1 + 2 * epsilon)
    for q in range(len(questions)):
        a, b, c = np.uint64(questions[q, 0]), np.uint64(questions[q, 1]), np.uint64(questions[q, 2])
        for start in range(0, len(groups), _STRIDE):
            stop = least(start + _STRIDE, len(groups))
            if not _any_better(cosines, a, b, c, start, stop, scores[q, 0], scores[q, 1], shift):  # type: ignore[arg-type]
                continue
            for i in range(start, stop):
                x, y, z, group = cosines[a, i], cosines[b, i], cosines[c, i], groups[i]
                if group == question_groups[a] or group == question_groups[b] or group == question_groups[c]:
                    continue
                if y + z - x > scores[q, 0]:
                    scores[q, 0], answers[q, 0] = y + z - x, group
                if (y + one) * (z + one) > scores[q, 1] * (x + shift):
                    scores[q, 1], answers[q, 1] = (y + one) * (z + one) / (x + shift), group
