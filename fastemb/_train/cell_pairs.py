"""This module draws pairs from a count matrix, in proportion to their counts."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from fastemb import _kernels
from fastemb._base.keys import random_key
from fastemb._base.option_records import Seeded, option
from fastemb._base.options import choice, real, whole
from fastemb._base.resources import Resources
from fastemb._base.threads import run_all
from fastemb._counts.cooccurrence import Cooccurrence, cells_of, is_symmetric
from fastemb._kernels.training.records import Plan
from fastemb._optimisers.optimiser import Step, Traffic
from fastemb._tokens.frequencies import noise_distribution
from fastemb._train.noise import NoiseKeywords, NoiseOptions, noise_table
from fastemb._train.steps import PairStep, safe_input_count

# More inputs for each output spread its cost, but rows with few cells would meet the same one again.
_MOST_PAIRS_PER_STEP = 20
_PLAN_ENTRIES = 1 << 16


@dataclass(frozen=True, kw_only=True)
class CellOptions(Seeded, NoiseOptions):
    objective: str = option("sgns", "the loss", choice, ("sgns", "nce"))
    count_power: float = option(1, "draw pairs by count to this power", real, 0, 2)
    updates: int | None = option(None, "pairs to draw in the whole run", whole, 1, 2**62)


class CellKeywords(NoiseKeywords, total=False):
    objective: str | None
    count_power: Annotated[float, CellOptions.count_power]
    updates: int | None


class CellPairs:
    """This source plans steps that each draw an output, several inputs that were seen with it, and noise.

    With the SGNS objective the outputs are contexts. NCE's noise is words, so there the roles swap.
    """

    unit = "pairs"

    def __init__(
        self, counts: Cooccurrence, options: CellOptions, pairs_per_epoch: int, resources: Resources
    ) -> None:
        rows, threads = cells_of(counts), resources.threads
        resources.budget.require_disk(12 * len(rows.values), "the table for drawing pairs")
        if options.objective == "sgns" and not is_symmetric(counts):
            rows = rows.transposed(resources.budget, threads)
        output_totals, input_totals = rows.marginals(
            threads, power=options.count_power, symmetric=is_symmetric(counts)
        )
        self._offsets, self._seed, self.negatives = rows.offsets, options.seed, options.negatives
        self._cells = resources.budget.allocate(3 * len(rows.values), np.int32, "the table for drawing pairs")
        self._cells = self._cells.reshape(-1, 3)

        def fill(span: tuple[int, int]) -> None:
            _kernels.sampling.fill_alias_tables(*rows.part(*span), options.count_power, self._cells)

        run_all(fill, rows.tasks(threads), threads)
        bounds = np.concatenate([[0], np.cumsum(output_totals)])
        shares, self._bounds = output_totals / bounds[-1], bounds / bounds[-1]
        points = 1 << len(rows).bit_length()
        self._guide = (np.searchsorted(self._bounds, np.arange(points) / points, "right") - 1).astype(
            np.int32
        )
        noise = noise_distribution(output_totals, options.noise_exponent)
        self._noise = noise_table(noise)
        self.step: Step = PairStep()
        self._targets, self.untrained_loss = options.targets(), options.untrained_loss
        if options.objective == "nce":
            biases = -np.log(np.maximum(noise, 1e-300)).astype(np.float32)
            self.step = PairStep(biases=biases)
            observed, drawn = np.logaddexp(0, -biases), np.logaddexp(0, biases)
            self.untrained_loss = float(shares @ observed + self.negatives * noise @ drawn)

        typical_cells = shares @ np.diff(rows.offsets)
        self._pairs_per_step = int(np.clip(typical_cells // 32 * 2, 2, _MOST_PAIRS_PER_STEP))
        self._steps_per_epoch = -(-pairs_per_epoch // self._pairs_per_step)
        self._steps_per_batch = max(
            1, min(_PLAN_ENTRIES // (1 + self.negatives), self._steps_per_epoch // 16)
        )
        self.batches_per_epoch = -(-self._steps_per_epoch // self._steps_per_batch)
        self.units_per_epoch = pairs_per_epoch
        self._most_inputs = safe_input_count(input_totals)
        inputs, outputs = input_totals / input_totals.sum(), shares + self.negatives * noise
        self.traffic = Traffic(pairs_per_epoch * inputs, pairs_per_epoch * outputs)

    def plan(self, epoch: int, batch: int) -> Plan:
        count = min(self._steps_per_batch, self._steps_per_epoch - batch * self._steps_per_batch)
        steps, inputs = np.empty((count, 4), np.int32), np.empty(count * self._pairs_per_step, np.int32)
        outputs = np.empty((count, 1 + self.negatives), np.int32)
        key = random_key(self._seed, "cells")
        first = epoch * self._steps_per_epoch + batch * self._steps_per_batch
        table = (self._bounds, self._guide, self._offsets, self._cells)
        _kernels.pairs.plan_cells(table, key, first, (steps, inputs, outputs))
        _kernels.pairs.draw_noise(self._noise, random_key(self._seed, "noise", epoch, batch), outputs)
        return Plan(steps, inputs, outputs, self._targets, self._most_inputs, self._pairs_per_step)
