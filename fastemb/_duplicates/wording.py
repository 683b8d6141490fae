"""By wording, a pair's score is the cosine of the texts' sets of runs, each weighed by its rarity.

A rarity is relative, so it cannot tell a footer that one text in a hundred has from ordinary words. Passages
can, since eight words in a row hardly recur by chance. docs/duplicates.md has the formula.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.arrays import read_only
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import ordered_map
from fastemb._counts.sparse_rows import balanced_spans
from fastemb._duplicates import shares
from fastemb._duplicates.forms import Forms, read_forms
from fastemb._duplicates.measure import (
    Codes,
    Measure,
    Rows,
    distinct_rows,
    empty_codes,
    no_wording,
    room_for_runs,
)

WORDING_THRESHOLD = 0.78
_BYTES_AT_ONCE = 1 << 20
# Rarities are counted in a sample that has at least this many bytes and texts.
_SAMPLE_BYTES = 8_000_000
_SAMPLE_TEXTS = 2_000
_IMAGINED_TEXTS = 30  # which share no run, so that a handful of texts cannot make any run look common
_STEPS_OF_RARITY = 16  # for each unit of its logarithm
_LEAST_SHARE_OF_RARITY = 0.55  # of the highest, for a run in which two texts differ
_MOST_RUN_SLOTS = 1 << 20
_RUN_SLOTS_FOR_A_BYTE = 64
_BYTES_FOR_A_PASSAGE_SLOT = 24
_FEWEST_PASSAGE_SLOTS = 1 << 16
_MOST_PASSAGE_SLOTS = 1 << 30


def _batches(forms: Forms, rows: Rows) -> list[Rows]:
    """Divide some rows into batches of about equal work."""
    ends = np.cumsum(forms.lengths(rows))
    return [rows[start:stop] for start, stop in balanced_spans(np.append(0, ends), _BYTES_AT_ONCE)]


def _run_on_batches(
    work: Callable[[Rows], object], batches: list[Rows], name: str, resources: Resources
) -> None:
    with (
        Stage(resources.progress, name, "texts", sum(map(len, batches))) as stage,
        ordered_map(work, batches, resources.threads) as results,
    ):
        for batch, _ in zip(batches, results, strict=True):
            stage.advance(len(batch))


def _rarities(forms: Forms, wording: Any, rows: Rows, size: int) -> NDArray[np.uint8]:
    """Return the table of rarities for distinct rows, whose forms take `size` bytes."""
    share = max(_SAMPLE_BYTES / max(1, size), _SAMPLE_TEXTS / max(1, len(rows)))
    if share < 1:
        rows = rows[np.random.default_rng(0).random(len(rows), np.float32) < share]
    tallies = np.zeros(min(_MOST_RUN_SLOTS, _RUN_SLOTS_FOR_A_BYTE * (size + 1024)), np.int64)
    for batch in _batches(forms, rows):
        _kernels.runs.count_runs(wording, batch, room_for_runs(forms.longest(batch)), tallies)
    # A run that only two texts have is as rare as any, or a copy would make its own wording common.
    counts = np.maximum(np.arange(len(rows) + 1), 2)
    rarities = _STEPS_OF_RARITY * np.log((len(rows) + _IMAGINED_TEXTS) / counts)
    return np.clip(rarities.round(), 1, 255).astype(np.uint8)[tallies & 0xFFFF_FFFF]


def _weighed(forms: Forms, rows: Rows, batches: list[Rows], resources: Resources) -> Any:
    """Count the passages and the runs of the distinct rows, and return the kernels' `Wording`."""
    size = int(forms.lengths(rows).sum())
    slots = min(_MOST_PASSAGE_SLOTS, _FEWEST_PASSAGE_SLOTS + size // _BYTES_FOR_A_PASSAGE_SLOT)
    counts = resources.budget.share(shares.PASSAGES).allocate(slots, np.int32, "the counts of passages")
    counts.fill(0)
    wording = no_wording()._replace(
        forms=read_only(forms.data), offsets=read_only(forms.offsets), passage_counts=counts
    )

    def count(batch: Rows) -> None:
        ring = np.empty(_kernels.runs.RING_SLOTS, np.int64)
        _kernels.runs.count_passages(wording, batch, room_for_runs(forms.longest(batch)), ring)

    _run_on_batches(count, batches, "counting", resources)
    is_boilerplate = np.packbits(counts >= _kernels.runs.BOILERPLATE_COUNT, bitorder="little")
    rarities = _rarities(forms, wording, rows, size)
    return wording._replace(
        rarities=read_only(rarities),
        least_rarity=round(_LEAST_SHARE_OF_RARITY * int(rarities.max())),
        is_boilerplate=read_only(is_boilerplate),
    )


def _codes(forms: Forms, wording: Any, batches: list[Rows], resources: Resources) -> tuple[Codes, Codes]:
    """Return the codes and the outlines."""
    codes = empty_codes(len(forms.firsts), resources.budget.share(shares.CODES))
    outlines = empty_codes(len(forms.firsts), resources.budget.share(shares.OUTLINES))
    least_weight = _kernels.runs.least_weight(wording.least_rarity)

    def write(batch: Rows) -> None:
        room = room_for_runs(forms.longest(batch))
        slownesses = np.empty(len(room.keys), np.float32)
        _kernels.sketching.write_sketches(wording, least_weight, batch, room, slownesses, codes, outlines)

    _run_on_batches(write, batches, "hashing", resources)
    return codes, outlines


def by_wording(blocks: Iterable[bytes], threshold: float, resources: Resources) -> Measure:
    """Read blocks of whole lines, each line a text. Only the first of equal texts counts, and gets a code."""
    forms = read_forms(blocks, resources)
    rows = distinct_rows(forms.firsts)
    batches = _batches(forms, rows)
    wording = _weighed(forms, rows, batches, resources)
    codes, outlines = _codes(forms, wording, batches, resources)
    return Measure(
        codes=codes,
        unit_bits=8,
        kinship=threshold**2,  # of a text and a part of it, which is the least at this cosine
        floor=threshold,
        firsts=forms.firsts,
        vectors=np.empty((0, 0), np.float32),
        wording=wording,
        outlines=outlines,
        longest=forms.longest(rows),
    )
