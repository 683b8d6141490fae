"""Doc2Vec's plans and inference, and hierarchical softmax, are right without gensim."""

from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastemb import _kernels
from fastemb._kernels.training.records import Inference
from fastemb._train.mixtures import mixture_of
from fastemb._train.tagged_pairs import TaggedMeans, TagPairs
from fastemb._train.tree import huffman_tree
from fastemb._train.window_pairs import PairOptions, Tags, WindowPairs, WindowText
from tests import naive

WORDS = 400
OPTIONS = PairOptions(window=2, subsample=0)


def tagged(seed):
    """Lines of any length, some without a word or a tag."""
    generator = np.random.default_rng(seed)
    lines = [generator.integers(WORDS, size=n).tolist() for n in generator.choice([0, 1, 2, 30, 700], 40)]
    tags = [(WORDS + generator.integers(99, size=n)).tolist() for n in generator.integers(4, size=40)]
    ids = np.array([word for line in lines for word in (*line, -1)], np.int32)
    starts, rows = np.cumsum([0, *map(len, tags)], dtype=np.int32), np.concatenate(tags).astype(np.int32)
    text = WindowText.of(ids, np.bincount(ids[ids >= 0], minlength=WORDS), OPTIONS)
    return lines, tags, replace(text, drawn_reach=0, tags=Tags(np.flatnonzero(ids < 0), starts, rows))


def plans_of(source):
    return [source.plan(0, batch) for batch in range(source.batches_per_epoch)]


@pytest.mark.parametrize("update", ["shared", "classic"])
@pytest.mark.parametrize("seed", range(3))
def test_each_tag_predicts_each_word_of_its_line(seed, update):
    (lines, tags, text), found = tagged(seed), Counter()
    for plan in plans_of(TagPairs(text, replace(OPTIONS, update=update))):
        assert plan.steps[:, :3].tolist() == [[i, 1, 1] for i in range(len(plan.inputs))]
        found.update(zip(plan.inputs.tolist(), plan.outputs[:, :-5].ravel().tolist(), strict=False))
    pairs = zip(lines, tags, strict=True)
    assert found == Counter((tag, word) for line, own in pairs for tag in own for word in line)


@pytest.mark.parametrize("seed", range(3))
def test_each_window_has_the_tags_of_its_line(seed):
    (lines, tags, text), found, expected = tagged(seed), Counter(), Counter()
    for plan in plans_of(TaggedMeans(text, OPTIONS)):
        for (first, n, skipped, _, start, count), centre in zip(plan.steps, plan.outputs[:, 0], strict=True):
            window = np.delete(plan.inputs[first : first + n + 1], skipped)
            found[centre, *window, *plan.inputs[start : start + count]] += 1
    for line, own in zip(lines, tags, strict=True):
        expected.update((w, *line[max(0, i - 2) : i], *line[i + 1 : i + 3], *own) for i, w in enumerate(line))
    assert found == {step: count for step, count in expected.items() if len(step) > 1}


def test_a_reach_is_drawn_in_full_before_it_is_cut():
    ids = np.tile(np.array([0, 1, 2, -1], np.int32), 9000)
    text = replace(WindowText.of(ids, np.full(3, 9000), OPTIONS), drawn_reach=10)
    pairs = sum(plan.steps[:, 1].sum() for plan in plans_of(WindowPairs(text, OPTIONS)))
    assert pairs / 9000 == pytest.approx(4 + 2 * 0.9, abs=0.02)


def test_huffmans_worked_example():
    nodes, targets = huffman_tree(np.array([9, 4, 2, 1]), 10)
    assert targets.tolist() == [[0, -1, -1], [1, 0, -1], [1, 1, 0], [1, 1, 1]]
    assert nodes[targets >= 0].tolist() == [12, 12, 11, 12, 11, 10, 12, 11, 10]
    assert huffman_tree(np.array([3]), 0).targets.tolist() == [[-1]]


def test_a_mixture_takes_every_batch_of_each_loss_once():
    text = replace(tagged(0)[2], tags=WindowText.tags)
    tree, options = huffman_tree(text.counts, WORDS), replace(OPTIONS, window=900, update="classic")
    steps = Counter()
    for _, plan in chain(*plans_of(mixture_of([(WindowPairs, text)], options, has_noise=True, tree=tree))):
        steps[plan.is_classic] += len(plan.steps)
        centres = plan.inputs[plan.steps[:, 0] + plan.steps[:, 2]]
        assert plan.is_classic or np.array_equal(plan.outputs, tree.nodes[centres])
    assert steps[True] == steps[False] > 0.99 * text.counts.sum()


@given(
    st.sampled_from([1, 5, 16, 100, 300]),
    st.sampled_from([0, 1, 3]),
    st.sampled_from([0, 2, 7]),
    st.sampled_from([0, 1, 25]),
    st.integers(0, 999),
)
def test_inference_matches_numpy(dim, window, negatives, length, seed):
    """Each matrix is followed by NaN, so reading past its end would show."""
    generator = np.random.default_rng(seed)
    stores = np.full((3, 9 * dim + 16), np.nan, np.float32)
    stores[:, : 9 * dim] = generator.normal(size=(3, 9 * dim)) / dim**0.25
    matrices = tuple(store[: 9 * dim].reshape(9, dim) for store in stores)
    ids, keep = (generator.integers(top, size=length, dtype=np.int32) for top in (9, 2**31))
    paths = [generator.integers([[9], [2]], size=(2, n)) for n in generator.integers(9, size=length)]
    flat = np.hstack([*paths, np.empty((2, 0))]).astype(np.int32)
    cumulative = generator.integers(3, size=9).cumsum(dtype=np.int32) + 1
    options = Inference(window, seed % 2 == 0, window > 0 and seed % 3 == 0, negatives, 3, 0.05, 0.01)
    text = (ids, keep, (np.cumsum([0, *(path.shape[1] for path in paths)]), flat[0], flat[1]))
    expected = naive.inferred(ids, keep, paths, matrices, cumulative, options, seed)
    np.testing.assert_allclose(
        _kernels.inference.infer(text, matrices, cumulative, options, seed), expected, atol=5e-5
    )
