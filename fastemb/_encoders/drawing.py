"""This module draws the items of each step.

In a large or varied collection, random texts are told apart by their broad topic alone, so an encoder would
learn nothing finer from them. Its batches are then drawn from clusters of similar texts.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.keys import random_key
from fastemb._base.threads import spans
from fastemb._encoders.course import Course
from fastemb._encoders.pairs import Rows, TextPairs, Views
from fastemb._encoders.team import Team
from fastemb._models.lengths import unit_rows

Encode = Callable[[Views], NDArray[np.float32]]
_CLASSES_OF_A_LARGE_TASK = 15_000
_FEWEST_CLASSES_TO_CLUSTER = 4_000
_LOSS_OF_AN_EASY_TASK = 0.6  # as a share of the loss by chance
_ITEMS_IN_A_CLUSTER = 400
_ITEMS_IN_A_TASK = 2048


class Draw(NamedTuple):
    """A step has the `items` of one batch or more, which end at `ends`."""

    course: Course
    items: Rows
    ends: list[int]
    number: int = 0  # among the steps of all sources


def by_cluster(source: TextPairs, items: Rows, encode: Encode, team: Team) -> Rows:
    """Sort shuffled items by the nearest of the first few.

    New centres in each round give each text new neighbours, which teaches more than good centres do.
    """
    centres = unit_rows(encode(source.beginnings(items[: len(items) // _ITEMS_IN_A_CLUSTER + 1])))
    clusters = np.empty(len(items), np.int16)

    def assign(span: tuple[int, int]) -> None:
        own = slice(*span)
        clusters[own] = (encode(source.beginnings(items[own])) @ centres.T).argmax(axis=1)

    team.share(assign, spans(len(items), _ITEMS_IN_A_TASK))
    return items[np.argsort(clusters, kind="stable")]


class Drawer:
    """A drawer makes the rounds of one source. Its trainer must add the loss of each step to `losses`."""

    def __init__(self, course: Course, encoder_now: Callable[[], Encode], team: Team, seed: int) -> None:
        self.course = course
        self.losses: list[float] = []
        self._encoder_now = encoder_now
        self._team = team
        self._seed = seed
        self._draws_similar = False

    def _needs_similar_texts(self) -> bool:
        """Tell whether random batches have no more to teach. In the first round they always have."""
        classes = self.course.source.classes
        if not self.losses or classes < _FEWEST_CLASSES_TO_CLUSTER:
            return False
        is_easy = np.mean(self.losses) < _LOSS_OF_AN_EASY_TASK * math.log(self.course.batch_size)
        return bool(is_easy) or classes >= _CLASSES_OF_A_LARGE_TASK

    def _batches(self, items: Rows, generator: np.random.Generator) -> list[Rows]:
        count = -(-len(items) // self.course.batch_size)
        self._draws_similar = self._draws_similar or self._needs_similar_texts()
        self.losses.clear()
        if not self._draws_similar:
            return np.array_split(items, count)
        batches = np.array_split(
            by_cluster(self.course.source, items, self._encoder_now(), self._team), count
        )
        return [batches[place] for place in generator.permutation(count)]

    def rounds(self) -> Iterator[list[Draw]]:
        course = self.course
        for epoch in range(course.epochs):
            generator = np.random.default_rng(abs(random_key(self._seed, course.source.name, epoch)))
            order = generator.permutation(course.source.size)
            for items in np.array_split(order, course.rounds_in_an_epoch):
                batches = self._batches(items, generator)
                steps = (batches[slice(*span)] for span in spans(len(batches), course.batches_in_a_step))
                yield [
                    Draw(course, np.concatenate(own), np.cumsum([*map(len, own)]).tolist()) for own in steps
                ]


def stretches(drawers: Sequence[Drawer]) -> Iterator[list[Draw]]:
    """Yield the steps, with those of each source spread evenly over the run.

    A stretch ends where a round does, and must be trained before the next is asked for, which depends on it.
    """
    counts = [drawer.course.steps for drawer in drawers]
    times = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
    owners = np.repeat(np.arange(len(drawers)), counts)[np.argsort(times, kind="stable")]
    rounds = [drawer.rounds() for drawer in drawers]
    waiting: list[deque[Draw]] = [deque() for _ in drawers]
    stretch: list[Draw] = []
    for number, owner in enumerate(owners.tolist()):
        if not waiting[owner]:
            yield stretch
            stretch = []
            waiting[owner].extend(next(rounds[owner]))
        stretch.append(waiting[owner].popleft()._replace(number=number))
    yield stretch
