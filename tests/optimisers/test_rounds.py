"""Training in rounds merges its lanes rightly, and gives the same bytes at any number of threads."""

import time
import tracemalloc
from functools import partial
from threading import Event

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastemb as fe
from fastemb import _kernels
from fastemb._optimisers import rounds
from fastemb._optimisers.copies import addresses_of, copy_of, marks_of, no_marks, whole_matrix
from fastemb._optimisers.hogwild import PrivateRows
from fastemb._optimisers.schedule import Schedule
from tests import naive
from tests.samples import knows_the_topics, same_model, zipf_lines
from tests.stepping import padded

METHODS = {
    "sgns": fe.train_sgns,
    "cbow": fe.train_cbow,
    "subwords": partial(fe.train_sgns, subwords=True, buckets=9999),
    "weighted": partial(fe.train_weighted, updates=1_000_000),
}


@pytest.fixture
def many_lanes(monkeypatch):
    """Rounds of up to 16 lanes, as a text a hundred times as long would get."""
    monkeypatch.setattr(rounds, "_FEWEST_ROUNDS", 1)
    monkeypatch.setattr(rounds, "_BATCHES_DONE_FOR_EACH_IN_A_ROUND", 2)


@given(
    st.sampled_from([1, 17, 100]), st.sampled_from([1, 64, 65, 3000]), st.integers(1, 5), st.integers(0, 999)
)
def test_the_merge_matches_numpy(dim, count, lanes, seed):
    generator = np.random.default_rng(seed)
    start, drift = generator.normal(size=(2, count, dim)).astype(np.float32)
    rows, held = whole_matrix(padded(start)), generator.random((lanes, count)) < generator.random((lanes, 1))
    moved = start + drift * generator.random((count, 1)) + generator.normal(size=(lanes, count, dim))
    copies = [copy_of(rows, marks_of(np.flatnonzero(mask), count)) for mask in held]
    for copy, mask, values in zip(copies, held, moved, strict=True):
        assert np.array_equal(copy.values[:, :dim], start[mask])
        copy.values[:, :dim] = values[mask]
    for span in ((0, 1), (1, len(rows.marks))):
        _kernels.merging.merge(rows, addresses_of(copies), rows, *span)
    some = range(0, count, 1 + count // 100)
    expected = [naive.merged(start[row], moved[held[:, row], row]) for row in some]
    np.testing.assert_allclose(rows.values[some, :dim], expected, atol=1e-4)
    assert not rows.values[:, dim:].any()


def test_private_changes_add_if_unrelated_and_average_if_equal():
    shared = whole_matrix(padded(np.ones((70, 3))))
    threads = [
        PrivateRows([shared, shared], [marks_of(np.array([69, 2]), 70), no_marks(0)], 3) for _ in range(3)
    ]
    for number, private in enumerate(threads):
        private.views[0].private.values[0, number] += 1
        private.views[0].private.values[1, :3] += 4
    for private in threads:
        private.exchange()
    assert np.array_equal(threads[-1].views[0].private.values, shared.values[[2, 69]])
    assert shared.values[[2, 69, 3], :3].tolist() == [[2] * 3, [5] * 3, [1] * 3]


@pytest.mark.parametrize(
    ("batches", "epochs", "widest"),
    [(1, 1, 1), (16, 5, 2), (16, 9999, 16), (525, 5, 16), (1570, 5, 32), (30_000, 1, 64)],
)
def test_lanes_take_each_batch_once(batches, epochs, widest):
    taken, widths = [], []
    while len(taken) < batches:
        lanes = rounds.lanes_at(Schedule(epochs, 1), batches, epochs - 1, len(taken))
        taken, widths = taken + [batch for lane in lanes for batch in lane], [*widths, len(lanes)]
    assert taken == list(range(batches)) and max(widths) == widest


@pytest.mark.parametrize("method", METHODS)
def test_the_bytes_depend_on_neither_threads_nor_memory(method, many_lanes):
    train = partial(METHODS[method], zipf_lines(12_000, 5000), dim=20, min_count=1, deterministic=True)
    first = train(threads=1)
    assert all(same_model(first, train(threads=threads)) for threads in (2, 7, 64))
    assert same_model(first, train(threads=3, memory="100KB"))
    assert not np.array_equal(first.matrix, train(seed=1).matrix) and first.options["deterministic"]


@pytest.mark.parametrize("options", [{"runs": 2}, {"init": "svd"}], ids=str)
def test_dense_algebra_keeps_the_bytes(options):
    counts = fe.count(zipf_lines(3000, 3000), min_count=1)
    train = partial(fe.train_weighted, counts, updates=50_000, deterministic=True, **options)
    assert same_model(train(threads=1), train(threads=7))


@pytest.mark.parametrize("method", METHODS)
def test_many_lanes_learn_the_topics(method, corpus, many_lanes):
    assert knows_the_topics(METHODS[method](corpus, subsample=0, epochs=10, deterministic=True))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("words", [1, 2, 5])
def test_repeats_and_tiny_vocabularies_train_as_on_one_thread(method, words, many_lanes):
    lines = [[f"w{i % words}" for i in range(200)]] * 20 + zipf_lines(words, 20, 200)
    train = partial(METHODS[method], lines, dim=16, window=10, subsample=0, epochs=20)
    in_rounds, in_order = train(deterministic=True), train(threads=1)
    longest = [np.linalg.norm([m.matrix, m.context_matrix], axis=2).max() for m in (in_rounds, in_order)]
    assert longest[0] < 2 * longest[1] and in_rounds.losses[-1] < 1.05 * in_order.losses[-1]


@pytest.mark.parametrize("stopped_in", ["take", "merge"])
def test_a_stop_inside_a_round_resumes_with_other_threads(
    corpus, tmp_path, monkeypatch, many_lanes, stopped_in
):
    """Ctrl-C arrives while the lanes train, which drops the round, or while they merge, which is finished."""
    train = partial(fe.train_sgns, corpus, dim=10, deterministic=True)
    whole, path, calls = train(threads=1), tmp_path / "run.ckpt", []
    name = {"take": "take", "merge": "_merge"}[stopped_in]
    original, inside, interrupted = getattr(rounds.Rounds, name), Event(), Event()

    def held(*arguments):
        calls.append(None)
        if len(calls) == 6:
            inside.set()
            assert interrupted.wait(30)
            time.sleep(0.05)
        return original(*arguments)

    def interrupt(_):
        if inside.is_set():
            interrupted.set()
            raise KeyboardInterrupt

    with monkeypatch.context() as patches, pytest.raises(KeyboardInterrupt):
        patches.setattr(rounds.Rounds, name, held)
        train(threads=3, checkpoint=path, progress=interrupt)
    with pytest.raises(fe.FastembError, match="deterministic was True"):
        train(checkpoint=path, resume=True, deterministic=False)
    assert same_model(train(threads=7, checkpoint=path, resume=True), whole)


def test_lanes_hold_only_the_rows_that_they_touch(many_lanes, monkeypatch):
    """Each word occurs once, so a lane meets a small part of them."""
    corpus = fe.Corpus.build(np.arange(200_000).reshape(-1, 20), min_count=1)
    train, matrices = (
        partial(fe.train_sgns, corpus, epochs=5, deterministic=True, threads=2),
        2 * 200_000 * 448,
    )
    fe.train_sgns(["a b"] * 9, subsample=0, deterministic=True)
    tracemalloc.start()
    try:
        train()
        alignment = 2 * 16 * (4 << 20)  # counted though never touched: two huge pages for each lane's matrix
        assert tracemalloc.get_traced_memory()[1] - alignment < 3 * matrices  # 16 whole copies would make 17
    finally:
        tracemalloc.stop()
    monkeypatch.setattr("fastemb._base.machine.usable_memory", lambda: 1.5 * matrices)
    with pytest.raises(MemoryError, match=r"16 lanes would take .* without deterministic"):
        train(on_epoch=pytest.fail)
