"""This module plans Doc2Vec's two models, on a text whose lines have tags (Le and Mikolov, 2014)."""

from dataclasses import replace

import numpy as np

from fastemb import _kernels
from fastemb._base.keys import random_key
from fastemb._corpus.text_options import MAX_WINDOW
from fastemb._kernels.training.records import Bags, Plan
from fastemb._train.steps import safe_input_count
from fastemb._train.window_pairs import PairOptions, WindowMeans, WindowText


class _Tagged(WindowMeans):
    def __init__(self, text: WindowText, options: PairOptions) -> None:
        super().__init__(text, options)
        self._tags, lengths = text.tags.rows, np.diff(text.tags.line_ends, prepend=-1) - 1
        uses = np.repeat(lengths * self.observations.sum() / max(1, lengths.sum()), np.diff(text.tags.starts))
        self._uses = np.bincount(self._tags, uses, len(text.counts)).astype(np.float64)


class TaggedMeans(_Tagged):
    """In DM, the mean of a window and its line's tags predicts the centre."""

    def __init__(self, text: WindowText, options: PairOptions, bags: Bags | None = None) -> None:
        # If neighbouring windows shared their noise, a tag would meet too little of it.
        super().__init__(text, replace(options, update="classic"))
        words = np.pad(self.traffic.inputs, (0, len(self._uses) - len(text.counts)))
        self.traffic = replace(self.traffic, inputs=words + self._uses)

    def plan(self, epoch: int, batch: int) -> Plan:
        plan = super().plan(epoch, batch)
        return plan._replace(inputs=_kernels.windows.add_tags(plan.steps, plan.inputs, self._tags))


class TagPairs(_Tagged):
    """In DBOW, each tag predicts each word of its line."""

    def __init__(self, text: WindowText, options: PairOptions, bags: Bags | None = None) -> None:
        most_tags = int(np.diff(text.tags.starts).max())  # they bound a batch's size, as a window does
        super().__init__(text, replace(options, window=min(max(1, most_tags), MAX_WINDOW)))
        self.traffic = replace(self.traffic, inputs=self._uses)
        size = min(self._form.most_inputs, safe_input_count(self._uses + 1e-9))
        self._form = self._form._replace(most_inputs=size)
        self._groups = self._windows._replace(centres=self._rows_of_outputs()[0])
        self._windows = self._windows._replace(window=0, drawn_reach=0, draws=0, lag=1)

    def plan(self, epoch: int, batch: int) -> Plan:
        words, key = super().plan(epoch, batch), random_key(self._options.seed, "noise", epoch, batch)
        pairs = _kernels.windows.pair_tags(
            words.steps, words.inputs, self._tags, self._noise, self._groups, key
        )
        return Plan(pairs[0], pairs[1], pairs[2], *self._form)
