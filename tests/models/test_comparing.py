"""Several models of the same words can be aligned, averaged, compared and plotted."""

import gc
import json
import weakref
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import ortho_group

import fastemb as fe
from fastemb._evaluate.plotting import _colours
from fastemb._train.run import Run
from tests import naive
from tests.samples import knows_the_topics

SMALL = {"dim": 16, "subsample": 0, "threads": 1, "epochs": 2}


def turned(vectors, rows=slice(None), seed=0):
    turn = ortho_group.rvs(vectors.dim, random_state=seed)
    return fe.Vectors(vectors.words[rows], vectors.matrix[rows] @ turn, vectors.counts[rows])


def test_align_undoes_a_rotation_and_carries_everything(subword_vectors):
    model, target = subword_vectors, turned(subword_vectors, slice(None, 9, -1))
    aligned, turn = fe.align(model, target), ortho_group.rvs(model.dim, random_state=0)
    words = [*model.words, "catt1"]
    np.testing.assert_allclose(aligned[words], model[words] @ turn, atol=2e-3)
    np.testing.assert_allclose(aligned.context_matrix, model.context_matrix @ turn, atol=2e-3)
    assert aligned.tokenizer == "words" and fe.align(model.compact(dtype="int8"), target).dtype == "int8"


def test_average_matches_numpy(lines):
    a, b, c = (fe.train_sgns(lines, seed=seed, subwords=True, buckets=5000, **SMALL) for seed in range(3))
    other = fe.train_sgns([f"{line} dog" for line in lines], subwords=True, buckets=5000, **SMALL)
    words = [*a.words, "catt1"]
    for models in ([a, b, c], [a, b, other]):
        aligned = [a, fe.align(b, a), fe.align(models[2], fe.average([a, b]))]
        mean = fe.average(iter(models))
        np.testing.assert_allclose(
            mean[words], np.mean([model[words] for model in aligned], axis=0), atol=1e-4
        )
        contexts = [model.context_matrix[model.index("cat1")] for model in (mean, *aligned)]
        np.testing.assert_allclose(contexts[0], np.mean(contexts[1:], axis=0), atol=1e-4)
    np.testing.assert_allclose(mean["dog"], aligned[2]["dog"], atol=1e-4)
    with pytest.warns(fe.FastembWarning, match="no context vectors and no subwords"):
        assert fe.average([a, turned(a)]).subwords is None


def test_models_that_do_not_fit_together(vectors, counts):
    for other, message in (
        (fe.Vectors(vectors.words, vectors.matrix[:, :5]), "dim 24 and dim 5|dim 5 and dim 24"),
        (vectors.subset(vectors.words[:9]), "only 9 words in common"),
        (fe.train_sppmi(counts), "dense"),
    ):
        for call in (fe.align, fe.compare, lambda *models: fe.average(models)):
            with pytest.raises(fe.FastembError, match=message):
                call(vectors, other)
    with pytest.raises(fe.FastembError, match="at least one"):
        fe.average([])


@pytest.mark.parametrize("train", [fe.train_sgns, fe.train_cbow, fe.train_weighted])
def test_runs(train, lines, monkeypatch, tmp_path):
    seeds, epochs, alive, one_run = [], [], weakref.WeakSet(), Run.train

    def watched(run, method, number):
        gc.collect()
        assert not alive
        seeds.append(method.options["seed"])
        alive.add(vectors := one_run(run, method, number))
        return vectors

    monkeypatch.setattr(Run, "train", watched)
    options = SMALL | {"epochs": 5} | ({"updates": 300_000} if train is fe.train_weighted else {})
    options["on_epoch"] = lambda epoch: epochs.append((epoch.run, epoch.number))
    models = [train(iter(lines), runs=3, seed=seed, **options) for seed in (0, 1)]
    assert epochs[4:6] == [(1, 5), (2, 1)] and fe.average(models).options["runs"] == 6
    assert len(set(seeds)) == 6 and all(map(knows_the_topics, models))
    assert (models[1].options["runs"], models[1].options["seed"], len(models[1].losses)) == (3, 1, 5)
    with pytest.raises(fe.FastembError, match="checkpoint cannot be used"):
        train(lines, runs=2, checkpoint=tmp_path / "run.ckpt")


def test_overlap_matches_numpy(corpus, vectors):
    other = fe.train_sgns(corpus, dim=24, subsample=0, seed=1, threads=1)
    nearest = [np.argsort(-naive.unit(m.matrix) @ naive.unit(m.matrix).T)[:, 1:11] for m in (vectors, other)]
    found = fe.compare(vectors, other)
    assert fe.compare(vectors, other, discount=0).overlap == pytest.approx(
        np.mean([len({*a} & {*b}) for a, b in zip(*nearest, strict=True)]) / 10
    )
    for query in vectors:
        assert found.neighbors[query] == tuple(
            [word for word, _ in m.most_similar(query)] for m in (vectors, other)
        )
    assert fe.compare(vectors, turned(vectors, slice(None, None, -1))).overlap == 1


def test_two_swapped_words_lead_the_changes_and_rare_words_do_not():
    """Thirty topics with words of falling frequency, down to a handful of occurrences."""
    generator, weights = np.random.default_rng(0), np.arange(1, 61) ** -1.7
    drawn = generator.choice(60, (12_000, 10), p=weights / weights.sum())
    text = [[f"t{i % 30}w{word}" for word in line] for i, line in enumerate(drawn.tolist())]
    swap = {"t1w1": "t2w2", "t2w2": "t1w1"}
    before, after = (
        fe.train_sgns(source, min_count=1, seed=seed, **SMALL | {"dim": 40})
        for seed, source in enumerate((text, [[swap.get(word, word) for word in line] for line in text]))
    )
    found = fe.compare(before, after)
    assert len(found.changed) > 1500 and {word for word, _ in found.changed[:2]} == swap.keys()
    unrelated = [score for word, score in found.changed if not word.startswith(("t1w", "t2w"))]
    assert found.changed[1].score > 8 and np.mean(np.array(unrelated) > 4) < 0.01
    assert abs(fe.compare(before, turned(before, slice(None))).changed[0].score) < 0.1
    assert [{word[:3] for word in side} for side in found.neighbors["t1w1"]] == [{"t1w"}, {"t2w"}]


def boxes(figure):
    figure.canvas.draw()
    return {text.get_text(): text.get_window_extent() for text in figure.axes[0].texts}


def test_a_map_keeps_neighbours_together(vectors):
    drawn = boxes(fe.plot(vectors, ["cat0", "sea0", "law0"], k=6))
    assert len(drawn) == 21
    for word, box in drawn.items():
        distances = {
            other: np.linalg.norm(b.corners().mean(0) - box.corners().mean(0)) for other, b in drawn.items()
        }
        assert sorted(distances, key=distances.get)[1][:3] == word[:3]


@pytest.mark.parametrize("count", [1, 2, 300])
def test_labels_are_on_the_page_and_apart(count):
    words = [f"слово{'ж' * (i % 9)}{i}" for i in range(count)]
    drawn = boxes(figure := fe.plot(fe.Vectors(words, np.eye(3)[np.arange(count) % 3]), k=count))
    assert list(drawn) == words and not any(a.overlaps(b) for a, b in combinations(drawn.values(), 2))
    assert all(figure.bbox.contains(*corner) for box in drawn.values() for corner in box.corners())


def test_the_commands(run):
    odd = [r"$\frac$", "<b>&", "a\x1b", "cost"]
    fe.Vectors(odd, np.eye(4)).save("odd.fe")
    run("plot odd.fe -o map.svg")
    labels = [text.text for text in ElementTree.parse("map.svg").iter("{http://www.w3.org/2000/svg}text")]
    assert labels == [*odd[:2], r"a\x1b", "cost"]
    run("plot model.fe Cat0 sea0 -o map.png")
    assert (
        Path("map.png").read_bytes().startswith(b"\x89PNG")
        and ".svg" in run("plot model.fe -o map.gif", 2).err
    )
    run("train text.txt -o other.fe --dim 24 --runs 2")
    assert "in other.fe" in run("compare model.fe other.fe").out
    found = json.loads(run("compare model.fe model.fe --show 2 --max-vocab 30 --json").out)
    assert (found["overlap"], found["words"], len(found["changed"])) == (1, 30, 2)


def test_a_zero_row_is_an_absent_word(vectors):
    vectors = fe.Vectors(vectors.words, vectors.matrix)
    matrix, kept = vectors.matrix.copy(), np.arange(len(vectors)) % 4 != 0
    matrix[~kept], matrix[[5, 50]] = 0, matrix[[50, 5]]
    padded = fe.Vectors(vectors.words, matrix)
    short = padded.subset([word for word, is_kept in zip(vectors.words, kept, strict=True) if is_kept])
    found, expected = fe.compare(vectors, padded), fe.compare(vectors, short)
    assert found.overlap == expected.overlap and found.changed == expected.changed
    np.testing.assert_allclose(
        fe.align(padded, vectors).matrix[kept], fe.align(short, vectors).matrix, atol=1e-5
    )
    found, expected = fe.average([vectors, padded]), fe.average([vectors, short])
    np.testing.assert_allclose(found[vectors.words], expected[vectors.words], atol=1e-5)


def test_an_old_matplotlib_is_refused_for_right_to_left_words(monkeypatch):
    monkeypatch.setattr("matplotlib.__version_info__", (3, 10, 0))
    with pytest.raises(fe.FastembError, match="backwards"):
        fe.plot(fe.Vectors(["\u05e9\u05dc\u05d5\u05dd", "b", "c"], np.eye(3)))


def test_chosen_words_are_scored_however_rare(monkeypatch):
    monkeypatch.setattr("fastemb._evaluate.comparison._FEWEST_ANCHORS", 400)
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(20, 16))[np.arange(1000) % 20] + generator.normal(0, 0.3, (1000, 16))
    moved = rows + generator.normal(0, 0.05, rows.shape)
    moved[[300, 990]] = moved[[301, 991]]
    first, second = (fe.Vectors([f"w{i}" for i in range(1000)], matrix) for matrix in (rows, moved))
    plain = fe.compare(first, second, max_vocab=200)
    found = fe.compare(first, second, max_vocab=200, words=["w990", "w700", "w300", "w5", "w990"])
    scores = dict(found.changed)
    assert len(found.changed) == 203 and found.overlap == plain.overlap
    assert {word for word, _ in found.changed[:2]} == {"w300", "w990"} and abs(scores["w700"]) < 4
    assert {word: scores[word] for word, _ in plain.changed} == pytest.approx(dict(plain.changed), abs=1e-3)
    assert [{int(word[1:]) % 20 for word in side} for side in found.neighbors["w990"]] == [{10}, {11}]
    with pytest.raises(KeyError, match=r"'w990' cannot be compared.*second model lacks it"):
        fe.compare(first, second.subset(second.words[:900]), words="w990")


def test_the_command_lists_the_chosen_words(run):
    found = json.loads(run("compare model.fe model.fe --max-vocab 10 --words Cat9 sea9 --json").out)
    assert ({change["word"] for change in found["changed"]}, found["words"]) == ({"cat9", "sea9"}, 10)
    assert "--show cannot be used" in run("compare model.fe model.fe --words cat9 --show 3", 2).err


@pytest.mark.parametrize("count", [9, 10, 500])
def test_no_two_groups_of_a_map_share_a_colour(count):
    assert len(set(_colours(count))) == count


def test_a_map_goes_on_the_callers_axes(vectors):
    figure = Figure((12, 5))
    left, right = figure.subplots(1, 2)
    assert fe.plot(vectors, vectors.words[:12], k=0, ax=right) is figure
    assert not left.texts and len({text.get_color() for text in right.texts}) == 12
    drawn = [text.get_window_extent() for text in right.texts]
    assert all(right.bbox.contains(*corner) for box in drawn for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in combinations(drawn, 2))
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        fe.plot(vectors, ax=figure)


def test_the_command_writes_pdf_and_replaces_its_own(run):
    for _ in range(2):
        run("plot model.fe cat0 -o map.pdf")
    assert Path("map.pdf").read_bytes().startswith(b"%PDF-")
