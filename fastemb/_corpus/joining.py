"""This module joins known phrases in a text of ids."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.threads import run_all, spans, task_size
from fastemb._tokens.key_table import key_table
from fastemb._tokens.word_table import WordTable

_IDS_PER_CALL = 1 << 20
_SEARCHED_IDS = 256


class Rules(NamedTuple):
    """The rules are the phrases of one pass: phrase i is parts[starts[i] : starts[i + 1]]."""

    parts: list[str]
    starts: NDArray[np.int64]
    scores: NDArray[np.float64]

    def spellings(self) -> list[str]:
        return ["_".join(self.parts[start:stop]) for start, stop in pairwise(self.starts.tolist())]

    def of_phrases(self, chosen: Sequence[int]) -> "Rules":
        """Return the rules of the chosen phrases alone."""
        starts = self.starts.tolist()
        listed = [self.parts[starts[phrase] : starts[phrase + 1]] for phrase in chosen]
        new_starts = np.cumsum([0, *map(len, listed)], dtype=np.int64)
        return Rules([part for parts in listed for part in parts], new_starts, self.scores[[*chosen]])


def connector_roles(table: WordTable, connectors: Sequence[str]) -> NDArray[np.uint8]:
    roles, ids = np.zeros(table.size, np.uint8), table.ids(connectors)
    roles[ids[ids >= 0]] = _kernels.phrases.CONNECTS
    return roles


class Joiner:
    """A joiner applies one pass's rules to the ids of a table.

    A phrase joins if the table has its spelling.
    """

    def __init__(self, rules: Rules, connectors: Sequence[str], table: WordTable) -> None:
        parts, joined = table.ids(rules.parts), table.ids(rules.spellings())
        self._roles = connector_roles(table, connectors)
        ends = {_kernels.phrases.OPENS: rules.starts[:-1], _kernels.phrases.CLOSES: rules.starts[1:] - 1}
        for role, places in ends.items():
            self._roles[parts[places][parts[places] >= 0]] |= role
        keys = np.empty(len(joined), np.int64)
        _kernels.phrases.key_phrases(parts, rules.starts, keys)
        self._phrases = key_table(keys, joined)

    def join(self, ids: NDArray[np.int32]) -> NDArray[np.int32]:
        """Join the phrases in `ids`, which this overwrites, and return the shortened text."""
        written = floor = 0
        for start, stop in spans(len(ids), _IDS_PER_CALL):
            written, floor = _kernels.phrases.join(
                ids, start, stop, self._roles, self._phrases, written, floor
            )
        return ids[:written]

    def join_all(self, ids: NDArray[np.int32], threads: int) -> list[NDArray[np.int32]]:
        """Join the phrases in pieces, each of which starts where no phrase goes on. This overwrites `ids`."""
        size, cuts = task_size(len(ids), threads, _IDS_PER_CALL), {0, len(ids)}
        goes_on = np.append(
            self._roles & (_kernels.phrases.CONNECTS | _kernels.phrases.CLOSES) > 0, [False] * 2
        )
        for start in range(size, len(ids), size):
            cuts.update((start + np.flatnonzero(~goes_on[ids[start : start + _SEARCHED_IDS]])[:1]).tolist())
        return run_all(self.join, (ids[a:b] for a, b in pairwise(sorted(cuts))), threads)
