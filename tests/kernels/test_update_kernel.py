"""The update kernel agrees with NumPy and with finite differences, at every vector width."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastemb._kernels.training.records import Bags
from fastemb._train.steps import PairStep
from tests import naive
from tests.samples import run_python
from tests.stepping import LAYOUTS, plan_of, take

TESTS = Path(__file__).parent.parent


def run_kernel(w, c, steps, inputs, outputs, rate, biases=(), most_inputs=20, hot=0, recycles=False):
    plan = plan_of(
        steps, inputs, outputs, (len(outputs[0]) - 1) * (5 if recycles else 1), most_inputs, recycles
    )
    return take(PairStep(biases=np.array(biases, np.float32)), plan, w, c, rate, LAYOUTS[hot])


@pytest.mark.parametrize("width", [2, 6, 7, 13])
def test_each_output_has_its_own_target(width):
    generator = np.random.default_rng(width)
    w, c = generator.normal(size=(2, 70, 20)) / 3
    outputs, targets = generator.integers(70, size=(9, width)), generator.integers(2, size=(9, width))
    widths = generator.integers(width + 1, size=9)
    targets[np.arange(width) >= widths[:, None]] = -1
    plan = plan_of([(i, 3, 3, 0) for i in range(9)], range(12), outputs, None, 20, targets=targets)
    found, loss = take(PairStep(), plan, w, c, 0.05), 0
    for i, n in enumerate(widths):
        loss += naive.step(
            w, c, [[i, i + 1, i + 2]], outputs[i, :n], 0.05, np.zeros(70), targets=targets[i, :n]
        )
    np.testing.assert_allclose(found[:2], [w, c], atol=2e-5)
    assert found[2] == pytest.approx(loss, rel=1e-4)


@given(
    st.sampled_from([1, 7, 8, 17, 100, 300]),
    st.sampled_from([1, 2, 3, 4, 5, 6, 10, 15]),
    st.sampled_from([2, 12, 500]),
    st.sampled_from([1, 3, 20]),
    st.booleans(),
    st.integers(0, 999),
)
def test_steps_match_numpy(dim, negatives, words, most_inputs, biased, seed):
    """With two words, almost every row is drawn several times in a step."""
    generator = np.random.default_rng(seed)
    w, c = generator.normal(size=(2, words, dim)) / dim**0.25
    biases = generator.normal(size=words) * 5 * biased
    inputs, outputs = generator.integers(words, size=40), generator.integers(words, size=(4, 1 + negatives))
    steps = [(generator.integers(9), n, generator.integers(n + 1), 0) for n in generator.integers(1, 24, 4)]
    found = run_kernel(
        w, c, steps, inputs, outputs, 0.003, biases if biased else (), most_inputs, hot=seed % 3
    )
    loss = 0
    for (first, n, skipped, _), row in zip(steps, outputs, strict=True):
        loss += naive.step(w, c, naive.parts(inputs, first, n, skipped, most_inputs), row, 0.003, biases)
    np.testing.assert_allclose(found[0], w, atol=2e-5)
    np.testing.assert_allclose(found[1], c, atol=2e-5)
    assert found[2] == pytest.approx(loss, rel=1e-4, abs=1e-3)


@given(
    st.sampled_from([1, 17, 40, 100, 300]),
    st.sampled_from([1, 3]),
    st.sampled_from([3, 500]),
    st.sampled_from([1, 7, 50]),
    st.integers(0, 999),
)
def test_recycled_steps_match_numpy(dim, draws, words, count, seed):
    generator = np.random.default_rng(seed)
    w, c = generator.normal(size=(2, words, dim)) / dim**0.25
    inputs, outputs = generator.integers(words, size=40), generator.integers(words, size=(count, 1 + draws))
    sizes = generator.integers(1, 24, count)
    steps = [(generator.integers(9), n, generator.integers(n + 1), 10**6) for n in sizes]
    found, loss = run_kernel(w, c, steps, inputs, outputs, 0.003, hot=seed % 3, recycles=True), 0
    for (first, n, skipped, _), row in zip(steps, naive.recycled(outputs), strict=True):
        parts = naive.parts(inputs, first, n, skipped, 20)
        loss += naive.step(w, c, parts, row, 0.003, np.zeros(words), recycles=True)
    np.testing.assert_allclose(found[0], w, atol=1e-4)
    np.testing.assert_allclose(found[1], c, atol=1e-4)
    assert found[2] == pytest.approx(loss, rel=1e-4, abs=1e-3)


@given(
    st.sampled_from([1, 17, 100]),
    st.sampled_from([1, 5, 6, 15]),
    st.sampled_from([2, 500]),
    st.integers(0, 999),
)
def test_classic_steps_match_numpy(dim, negatives, words, seed):
    generator = np.random.default_rng(seed)
    w, c = generator.normal(size=(2, words, dim)) / dim**0.25
    inputs, sizes = generator.integers(words, size=40), generator.integers(1, 24, 4)
    steps = [(generator.integers(9), n, generator.integers(n + 1), 0) for n in sizes]
    outputs = generator.integers(words, size=(sizes.sum(), 1 + negatives))
    plan = plan_of(steps, inputs, outputs, negatives, 7)._replace(is_classic=True)
    found, loss = take(PairStep(), plan, w, c, 0.003, LAYOUTS[seed % 3]), 0
    for step, rows in zip(steps, np.split(outputs, sizes.cumsum()[:-1]), strict=True):
        loss += naive.classic_step(w, c, naive.parts(inputs, *step[:3], 7), rows, 0.003)
    np.testing.assert_allclose(found[:2], [w, c], atol=2e-5)
    assert found[2] == pytest.approx(loss, rel=1e-4, abs=1e-3)


def test_recycling_keeps_the_expected_gradient():
    """With small steps, a noise row's three larger moves add up to the five that it would have made."""
    generator = np.random.default_rng(0)
    w, c = generator.normal(size=(2, 30, 8)).astype(np.float32) * 0.05
    steps, outputs = [(0, 2, 2, 0)] * 50, generator.integers(30, size=(50, 2))
    found, expected = (
        np.array(run_kernel(w, c, steps, [1, 2], listed, 1e-4, recycles=listed is outputs)[:2]) - [w, c]
        for listed in (outputs, naive.recycled(outputs))
    )
    np.testing.assert_allclose(found, expected, atol=0.01 * np.abs(expected[1]).max())


@given(
    st.sampled_from([1, 9, 100, 300]),
    st.sampled_from([4, 400]),
    st.sampled_from([0, 100]),
    st.integers(0, 999),
)
def test_bags_match_numpy(dim, row_count, gap, seed):
    """Four rows make the bags crowded. With gaps between them each step is a stretch, else all three are."""
    generator = np.random.default_rng(seed)
    rows, c = (generator.normal(size=(count, dim)) / dim**0.25 for count in (row_count, 9))
    sizes = generator.integers(1, 12 + 30 * (seed % 2), 15)
    bags = [(generator.integers(row_count, size=n), generator.dirichlet(np.ones(n))) for n in sizes]
    inputs, outputs = generator.integers(15, size=220), generator.integers(9, size=(3, 4))
    steps = [(0, 6, 2, 0), (5 + gap, 8, 8, 0), (12 + 2 * gap, 7, 0, 0)]
    members, weights = (np.concatenate(side) for side in zip(*bags, strict=True))
    step = PairStep(Bags(np.cumsum([0, *sizes]), members.astype(np.int32), weights.astype(np.float32), 41))
    found, loss = take(step, plan_of(steps, inputs, outputs, 3, 20), rows, c, 0.01, LAYOUTS[seed % 3]), 0
    for taken, span in (
        [([0], (0, 7)), ([1], (105, 113)), ([2], (212, 220))] if gap else [([0, 1, 2], (0, 20))]
    ):

        def train(w, taken=taken):
            parts = [naive.parts(inputs, *steps[i][:3], 20) for i in taken]
            return sum(
                naive.step(w, c, p, outputs[i], 0.01, np.zeros(9)) for i, p in zip(taken, parts, strict=True)
            )

        loss += naive.in_bags(rows, bags, inputs[slice(*span)], train)
    np.testing.assert_allclose(found[0], rows, atol=2e-5)
    np.testing.assert_allclose(found[1], c, atol=2e-5)
    assert found[2] == pytest.approx(loss, rel=1e-4)


@pytest.mark.parametrize("outputs", [[0, 1, 2], [3, 3, 1, 1, 0, 3]])
def test_a_step_follows_the_finite_difference_gradient(outputs):
    w, c = np.random.default_rng(0).normal(size=(2, 4, 9)).astype(np.float32).astype(float) * 0.5
    inputs = [2, 0, 3]
    *moved, loss = run_kernel(w, c, [(0, 3, 3, 0)], inputs, [outputs], 0.5)
    assert loss == pytest.approx(naive.step_loss(w, c, inputs, outputs), rel=1e-5)
    for matrix, after in zip((w, c), moved, strict=True):
        for place in np.ndindex(matrix.shape):
            before, losses = matrix[place], []
            for change in (1e-5, -1e-5):
                matrix[place] = before + change
                losses.append(naive.step_loss(w, c, inputs, outputs))
            matrix[place] = before
            assert (before - after[place]) / 0.5 == pytest.approx((losses[0] - losses[1]) / 2e-5, abs=5e-5)


@pytest.mark.parametrize("environment", [{"FASTEMB_LANES": "16"}, {"NUMBA_CPU_NAME": "generic"}], ids=str)
def test_other_vector_widths_and_cpus(environment, tmp_path):
    """LLVM lowers the 16-lane code of AVX-512, and the 8-lane code, to whatever the CPU has."""
    tests = [
        f"{__file__}::test_steps_match_numpy",
        f"{__file__}::test_classic_steps_match_numpy",
        f"{__file__}::test_recycled_steps_match_numpy",
        f"{TESTS}/kernels/test_cbow_kernel.py::test_steps_match_numpy",
        f"{TESTS}/train/test_tags_and_trees.py::test_inference_matches_numpy",
        f"{TESTS}/optimisers/test_rounds.py::test_the_merge_matches_numpy",
        f"{TESTS}/counts/test_sparse_rows.py::test_product",
        f"{TESTS}/models/test_compact.py::test_every_finite_float16_is_read_exactly",
    ]
    environment = os.environ | environment | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *tests], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs LLVM's x86 target")
def test_the_step_compiles_to_avx512():
    code = """
import numba
from fastemb._kernels.training.step import apply_gradients
compiled = numba.njit("void(UniTuple(int64, 9))")(lambda arguments: apply_gradients(*arguments))
assembly = compiled.inspect_asm(compiled.signatures[0])
print(any("vfmadd" in line and "zmm" in line for line in assembly.splitlines()))
"""
    assert (
        run_python(
            code, NUMBA_CPU_NAME="skylake-avx512", NUMBA_CPU_FEATURES="+avx512f", FASTEMB_LANES=""
        ).stdout
        == "True\n"
    )
