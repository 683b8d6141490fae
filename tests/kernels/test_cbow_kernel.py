"""The kernel that trains the mean of a window agrees with NumPy and with finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastemb._kernels.training.records import Bags
from fastemb._train.steps import MeanStep
from tests import naive
from tests.stepping import LAYOUTS, plan_of, take


def run_kernel(w, c, steps, inputs, outputs, group_size, rate, *, in_bags=False, layout="whole"):
    plan = plan_of(steps, inputs, outputs, len(outputs[0]) - group_size, group_size)
    of_one_row = Bags(
        np.arange(len(w) + 1), np.arange(len(w), dtype=np.int32), np.ones(len(w), np.float32), 1
    )
    return take(MeanStep(of_one_row if in_bags else None), plan, w, c, rate, layout)


def random_problem(seed, dim, negatives, words, group_size):
    generator = np.random.default_rng(seed)
    w, c = generator.normal(size=(2, words, dim)) / dim**0.25
    inputs, steps = generator.integers(words, size=19), []
    for centre, reach in enumerate(generator.integers(1, 5, len(inputs))):
        left, right = max(0, centre - reach), min(len(inputs), centre + reach + 1)
        steps.append((left, right - left - 1, centre - left, 0))
    outputs = generator.integers(words, size=(-(-len(steps) // group_size), group_size + negatives))
    return w, c, steps, inputs, outputs


@given(
    st.sampled_from([1, 8, 17, 100, 300]),
    st.sampled_from([1, 4, 5, 6, 15]),
    st.sampled_from([2, 12, 500]),
    st.sampled_from([1, 3, 8]),
    st.integers(0, 999),
)
def test_steps_match_numpy(dim, negatives, words, size, seed):
    """A group moves together, but a window that holds a word three times begins a new part."""
    w, c, steps, inputs, outputs = random_problem(seed, dim, negatives, words, size)
    found, parts, loss = run_kernel(w, c, steps, inputs, outputs, size, 0.01, layout=LAYOUTS[seed % 3]), [], 0
    for i, (first, count, skipped, _) in enumerate(steps):
        if i % size == 0 or np.bincount(inputs[first : first + count + (skipped < count)]).max() > 2:
            parts.append([])
        parts[-1].append(i)
    for part in parts:
        row = outputs[part[0] // size]
        windows = [np.delete(inputs[a : a + n + 1], skipped) for a, n, skipped, _ in (steps[i] for i in part)]
        loss += naive.cbow_step(w, c, windows, row[np.array(part) % size], row[size:], 0.01)
    np.testing.assert_allclose(found[0], w, atol=2e-5)
    np.testing.assert_allclose(found[1], c, atol=2e-5)
    assert found[2] == pytest.approx(loss, rel=1e-4)


@given(st.sampled_from([1, 17, 100]), st.booleans(), st.booleans(), st.integers(0, 999))
def test_tags_sums_and_paths_match_numpy(dim, sums, in_tree, seed):
    """A window may be empty if it has tags. Each step has its own noise, or a path of any length."""
    w, c, steps, inputs, outputs = random_problem(seed, dim, 8, 30, 1)
    generator, loss = np.random.default_rng(seed), 0
    steps = [(*step, generator.integers(15), generator.integers(4)) for step in steps] + [(18, 0, 0, 0, 3, 1)]
    outputs, sizes = np.vstack([outputs, outputs[:1]]), generator.integers(1, 4, 30 * sums).astype(np.float32)
    targets = generator.integers(2, size=outputs.shape) if in_tree else np.eye(1, 9, dtype=int)
    targets[
        np.arange(9) >= generator.integers(10 if in_tree else 1, size=(len(targets), 1)) + 9 * (not in_tree)
    ] = -1
    plan = plan_of(steps, inputs, outputs, None, 1, targets=targets)._replace(is_classic=not in_tree)
    found = take(MeanStep(sizes=sizes), plan, w, c, 0.001, LAYOUTS[seed % 3])
    for i, (first, n, skipped, _, tags, tag_count) in enumerate(steps):
        rows = [*np.delete(inputs[first : first + n + 1], skipped), *inputs[tags : tags + tag_count]]
        weights, own = sizes[rows] if sums else np.full(len(rows), 1 / len(rows)), targets[i * in_tree]
        moved = (before := weights @ w[rows])[None].copy()
        loss += naive.step(moved, c, [[0]], outputs[i][own >= 0], 0.001, np.zeros(30), targets=own[own >= 0])
        np.add.at(w, rows, (moved[0] - before) / weights.sum())
    np.testing.assert_allclose(found[:2], [w, c], atol=1e-4)
    assert found[2] == pytest.approx(loss, rel=1e-3)


def test_classic_means_find_their_gradients_together():
    w, c, steps, _, outputs = random_problem(0, 20, 7, 30, 1)
    plan = plan_of(steps, range(19), outputs, 7, 4)._replace(is_classic=True)
    found = take(MeanStep(), plan, w, c, 0.05)
    for start in range(0, 19, 4):
        windows = [
            np.delete(np.arange(a, a + n + 1), skipped) for a, n, skipped, _ in steps[start : start + 4]
        ]
        moved = (means := np.array([w[window].mean(axis=0) for window in windows])).copy()
        naive.classic_step(moved, c, [range(len(windows))], outputs[start : start + 4], 0.05)
        for window, change in zip(windows, moved - means, strict=True):
            w[window] += change
    np.testing.assert_allclose(found[:2], [w, c], atol=2e-5)


def test_bags_of_one_row_change_nothing():
    problem = random_problem(0, 20, 7, 12, 8)
    for plain, bagged in zip(*(run_kernel(*problem, 8, 0.05, in_bags=b) for b in (False, True)), strict=True):
        np.testing.assert_allclose(bagged, plain, atol=1e-5)


def test_a_step_follows_the_finite_difference_gradient():
    """As in word2vec.c, each of a window's three rows gets the mean's whole gradient: thrice its own."""
    w, c = np.random.default_rng(0).normal(size=(2, 6, 9)).astype(np.float32).astype(float) * 0.5

    def loss():
        return sum(
            naive.step_loss(w[window].mean(axis=0)[None], c, [0], [centre, 0, 5, 5])
            for window, centre in [([0, 2, 3], 1), ([1, 3, 4], 2)]
        )

    *moved, found = run_kernel(w, c, [(0, 3, 1, 0), (1, 3, 1, 0)], range(5), [[1, 2, 0, 5, 5]], 2, 0.5)
    assert found == pytest.approx(loss(), rel=1e-5)
    for matrix, after, factor in zip((w, c), moved, (3, 1), strict=True):
        for place in np.ndindex(matrix.shape):
            before, losses = matrix[place], []
            for change in (1e-5, -1e-5):
                matrix[place] = before + change
                losses.append(loss())
            matrix[place] = before
            assert (before - after[place]) / 0.5 == pytest.approx(
                factor * (losses[0] - losses[1]) / 2e-5, abs=1e-4
            )
