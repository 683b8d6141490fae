"""The tallies of ids agree with a plain count."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastemb._tokens import tallies
from fastemb._tokens.tallies import occurrences, sort_positions


def test_ids_alone_on_a_line_against_a_plain_count(monkeypatch):
    monkeypatch.setattr(tallies, "_IDS_PER_CALL", 7)
    generator = np.random.default_rng(0)
    lines = [[2], *(generator.integers(5, size=generator.integers(1, 4)).tolist() for _ in range(200))]
    ids = np.array([entry for line in lines for entry in [*line, -1]], np.int32)
    assert tallies.ids_alone_on_a_line(ids, 5, 3).tolist() == [lines.count([i]) for i in range(5)]


@given(st.lists(st.integers(-1, 4), max_size=200), st.integers(1, 9))
def test_positions_are_sorted_by_word(ids, threads):
    ids, positions = np.array(ids, np.int32), np.empty(len(ids), np.int32)
    starts, expected = (
        sort_positions(ids, 5, positions, threads),
        [np.flatnonzero(ids == w) for w in range(5)],
    )
    assert np.array_equal(positions[: starts[-1]], np.concatenate(expected))
    assert np.diff(starts).tolist() == occurrences(ids, 5, threads).tolist() == [*map(len, expected)]
