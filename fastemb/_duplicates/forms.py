"""This module reads texts into the forms by which their wording is compared."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import DataError
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.spill import GrowingArray
from fastemb._base.threads import ordered_map, spans
from fastemb._duplicates import shares
from fastemb._duplicates.measure import Rows
from fastemb._input.decoding import count_lines
from fastemb._tokens.characters import character_table, normalised
from fastemb._tokens.word_tokenizer import WORDS

MAX_TEXTS = 1_000_000_000
_ROWS_AT_ONCE = 1 << 18


class Forms(NamedTuple):
    """The form of text i is data[offsets[i] : offsets[i + 1]]. `firsts` is as in a `Measure`."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]
    firsts: Rows

    def lengths(self, rows: Rows) -> NDArray[np.int64]:
        return self.offsets[rows + 1] - self.offsets[rows]

    def longest(self, rows: Rows) -> int:
        return int(self.lengths(rows).max(initial=0))


def _forms_of(lines: bytes) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.int64]]:
    """Return the forms of some whole lines, with their ends and their hashes."""
    data = normalised(lines, WORDS.version, lower=True)
    forms = np.empty(len(data) * 3 // 2 + 16, np.uint8)  # lower case can take three bytes for two
    ends, hashes = np.empty((2, count_lines(lines)), np.int64)
    _kernels.forms.write_forms(data, character_table(), forms, ends, hashes)
    return forms[: ends[-1]], ends, hashes


def _first_equal(data: NDArray[np.uint8], offsets: NDArray[np.int64], hashes: NDArray[np.int64]) -> Rows:
    table = np.full(1 << (3 * len(hashes) // 2).bit_length(), -1, np.int32)
    firsts = np.empty(len(hashes), np.int32)
    for start, stop in spans(len(hashes), _ROWS_AT_ONCE):
        _kernels.forms.find_first_equal(data, offsets, hashes, start, stop, table, firsts)
    return firsts


def read_forms(blocks: Iterable[bytes], resources: Resources) -> Forms:
    """Read blocks of whole lines, each line a text."""
    budget = resources.budget
    with ExitStack() as stack:
        data = stack.enter_context(GrowingArray(np.uint8, budget.share(shares.FORMS)))
        offsets = stack.enter_context(GrowingArray(np.int64, budget.share(shares.OFFSETS)))
        hashes = stack.enter_context(GrowingArray(np.int64, budget.share(shares.HASHES)))
        stage = stack.enter_context(Stage(resources.progress, "reading", "texts"))
        results = stack.enter_context(ordered_map(_forms_of, filter(None, blocks), resources.threads))
        offsets.append(np.zeros(1, np.int64))
        for own_data, own_ends, own_hashes in results:
            offsets.append(data.length + own_ends)
            data.append(own_data)
            hashes.append(own_hashes)
            stage.advance(len(own_ends))
            if hashes.length > MAX_TEXTS:
                raise DataError(f"there are more than {MAX_TEXTS:,} texts to compare, which is the limit")
        all_data = data.finish()
        all_offsets = offsets.finish()
        return Forms(all_data, all_offsets, _first_equal(all_data, all_offsets, hashes.finish()))
