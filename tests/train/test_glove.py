"""`train_glove` agrees with its naive twin, and gives the same bytes with any resources."""

from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array

import fastemb as fe
from fastemb._base.resources import Resources
from fastemb._counts.cooccurrence import cells_of
from fastemb._optimisers.schedule import Position, Schedule
from fastemb._optimisers.tiles import TileOptimiser, Tiles
from fastemb._saved.container import Container
from fastemb._train.parameters import Parameters
from tests import naive
from tests.samples import zipf_lines


@pytest.fixture(scope="module")
def wide_counts():
    return fe.count(zipf_lines(1500, 4000), window=10, weighting="harmonic")


def tiles_of(counts, dim=10, x_max=10):
    cells = cells_of(counts).part(0, len(counts.words))
    return Tiles(cells, len(counts.words) + len(counts.contexts), dim, x_max, 0, Resources.of({}))


def test_each_cell_is_once_in_its_tile(wide_counts):
    tiles, n = tiles_of(wide_counts, x_max=3), wide_counts.matrix
    (words, contexts), (logs, weights) = tiles.cells[:, :2].T, tiles.cells[:, 2:].view(np.float32).T
    stripes = len(tiles.sizes)
    assert stripes > 7 and len({*zip(words, contexts, strict=True)}) == len(words) == n.nnz
    places = np.repeat(np.arange(stripes**2), np.diff(tiles.starts))
    assert np.array_equal(words % stripes * stripes + contexts % stripes, places)
    assert 0.4 < np.mean(np.diff(words[: tiles.starts[1]]) < 0) < 0.6  # shuffled
    x = n[words, contexts]
    assert np.allclose(logs, np.log(x), atol=1e-6) and np.allclose(weights, np.minimum(1, x / 3) ** 0.75)
    assert tiles.untrained_loss == pytest.approx(np.mean(weights * logs**2) / 2)


@pytest.mark.parametrize("dim", [1, 5, 13, 14, 100])
def test_an_epoch_against_the_naive_twin(dim):
    generator = np.random.default_rng(dim)
    counts = fe.Cooccurrence.from_triples(csr_array(generator.poisson(2, (70, 90)) * 2.5))
    tiles, rows = tiles_of(counts, dim), Parameters(70, 90, dim, 1, 3)
    for matrix in rows.padded:
        matrix[:, : 3 + dim] = generator.normal(0, 0.2, (len(matrix), 3 + dim))
        matrix[:, 1:3] = 1
    words, contexts = (matrix[:, : 3 + dim].astype(np.float64) for matrix in rows.padded)
    stripes, cost = len(tiles.sizes), 0
    assert stripes == 3
    for tile in (i * stripes + (i + d) % stripes for d in tiles.diagonals(0) for i in range(stripes)):
        for cell in tiles.cells[tiles.starts[tile] : tiles.starts[tile + 1]]:
            cost += naive.glove_step(words[cell[0]], contexts[cell[1]], *cell[2:].view(np.float32), 0.1)
    TileOptimiser(tiles, rows.padded, dim, Schedule(1, 0.1), 2).advance(
        at := Position(), stripes, lambda: True
    )
    assert at.loss == pytest.approx(cost / len(tiles.cells), rel=1e-4)
    for found, expected in zip(rows.padded, (words, contexts), strict=True):
        expected[:, 1:3] **= -0.5
        assert np.allclose(found[:, : 3 + dim], expected, atol=1e-4) and not found[:, 3 + dim :].any()


def test_at_full_rank_it_reaches_the_logs(tmp_path):
    x = np.random.default_rng(0).integers(1, 200, (12, 12)).astype(float)
    counts, path = fe.Cooccurrence.from_triples(csr_array(x)), tmp_path / "run.ckpt"
    model = fe.train_glove(counts, dim=24, x_max=1, epochs=1500, learning_rate=0.3, checkpoint=path)
    file, names = Container(path), ("matrix", "context_matrix")
    w, c = (file.tensor(name, np.float32, 12, 24) for name in names)
    b, b_prime = (file.tensor(f"{name}.states", np.float32, 12, 3)[:, 0] for name in names)
    assert np.allclose(w @ c.T + b[:, None] + b_prime, np.log(x), atol=0.01)
    assert np.array_equal(model.matrix, w + c) and model.context_matrix is None and model.losses[-1] < 1e-5


def test_the_same_bytes_at_any_threads_and_memory(wide_counts, tmp_path, monkeypatch):
    train = partial(fe.train_glove, wide_counts, dim=20, epochs=3)
    first = train(threads=1)
    monkeypatch.setattr("fastemb._optimisers.tiles._FLOATS_BETWEEN_LOOKS", 100_000)
    for options in ({"threads": 2}, {"threads": 7}, {"threads": 64, "memory": "50KB", "temp_dir": tmp_path}):
        other = train(**options)
        assert other.matrix.tobytes() == first.matrix.tobytes() and other.losses == first.losses
    assert not np.array_equal(train(seed=1).matrix, first.matrix)


def test_text_is_counted_as_glove_counts_it(lines):
    counted = fe.train_glove(fe.count(lines, window=10, weighting="harmonic"), epochs=2)
    assert np.array_equal(fe.train_glove(lines, epochs=2).matrix, counted.matrix)
    assert counted.options.items() >= {"method": "glove", "x_max": 10, "subsample": 0}.items()


def test_users_and_items_keep_both_sides():
    triples = [(f"u{u}", f"i{i}", 20 if u % 2 == i % 2 else 1) for u in range(30) for i in range(8)]
    model = fe.train_glove(fe.Cooccurrence.from_triples(triples), dim=4, epochs=50)
    assert model.context_matrix.shape == (8, 4)
    best = np.argsort(-model.context_matrix @ model["u1"])[:4]
    assert {model.contexts[row] for row in best} == {"i1", "i3", "i5", "i7"}


@pytest.mark.parametrize("train", [fe.train_glove, fe.train_weighted])
def test_training_on_starts_from_the_models_rows(counts, train):
    old = train(counts, dim=16)
    assert np.allclose(
        fe.train_glove(counts, init=old, epochs=1, learning_rate=1e-9).matrix, old.matrix, atol=1e-5
    )


def test_bad_options_and_divergence(counts):
    with pytest.raises(fe.FastembError, match="x_max must be from"):
        fe.train_glove(counts, x_max=0)
    with pytest.raises(fe.FastembError, match="window cannot be used here: the text is already counted"):
        fe.train_glove(counts, window=3)
    with pytest.raises(fe.FastembError, match="diverged; lower learning_rate"):
        fe.train_glove(counts, learning_rate=1e5)


def test_the_command(run, text_file):
    run("train text.txt -o glove.fe --method glove --x-max 5 --epochs 2 --weighting harmonic --deterministic")
    assert np.array_equal(fe.load("glove.fe").matrix, fe.train_glove(text_file, x_max=5, epochs=2).matrix)
    assert (
        "--negatives cannot be used" in run("train text.txt -o glove.fe --method glove --negatives 3", 2).err
    )
