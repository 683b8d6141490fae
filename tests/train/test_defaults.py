"""Training gives a right model to a user who sets no option, or refuses."""

import shutil

import networkx as nx
import numpy as np
import pytest

import fastemb as fe
from fastemb._tokens import tallies
from fastemb._train import weighted
from fastemb._train.run import Run
from fastemb._train.window_models import CBOW
from tests.samples import SAVED, topical_lines, zipf_lines

OLD_RUNS = SAVED / "unfinished-0.2"
OLD_TEXT = ["a b a c", "c b d e a"] * 5


def test_the_epochs_of_cbow_follow_the_text(corpus):
    assert len(fe.train_cbow(corpus, dim=4).losses) == 20
    assert len(fe.train_cbow(corpus, dim=4, epochs=5).losses) == 5
    assert len(fe.train_sgns(corpus, dim=4).losses) == 5
    run = Run.of({}, None, CBOW.run, "cbow")
    sizes = (300_000, 3_000_000, 6_000_000, 10**9)
    assert [CBOW.sized_for(run, tokens).schedule.epochs for tokens in sizes] == [20, 10, 5, 5]


def test_the_epochs_of_the_weighted_method_follow_the_rows(monkeypatch):
    monkeypatch.setattr(weighted, "_FEWEST_PAIRS_PER_EPOCH", 5000)
    purchases = fe.Cooccurrence.from_triples((f"user{i}", f"item{i % 7}", 1) for i in range(100))
    assert len(fe.train_weighted(purchases, dim=4).losses) == 13
    assert len(fe.train_weighted(purchases, dim=4, updates=1000).losses) == 5


@pytest.mark.parametrize(
    ("train", "options"),
    [
        (fe.train_sgns, {"window": 2, "negatives": 9, "subsample": 0, "noise_exponent": 0.5, "min_count": 2}),
        (fe.train_cbow, {"window": 7, "weighting": "uniform", "subsample": 0.001}),
        (fe.train_weighted, {"window": 2, "negatives": 3, "objective": "nce"}),
        (fe.train_glove, {"window": 3, "x_max": 50}),
    ],
)
def test_training_on_inherits_the_options_at_a_gentle_rate(lines, train, options):
    first = train(lines, dim=4, epochs=1, **options)
    inherited = train(lines[:99], init=first, epochs=1).options
    assert {name: inherited[name] for name in options} == options
    assert inherited["learning_rate"] == 0.02
    own = train(lines[:99], init=first, epochs=1, window=4, learning_rate=0.03).options
    assert (own["window"], own["learning_rate"]) == (4, 0.03)


def test_a_subsampling_that_followed_the_first_text_is_not_inherited(lines):
    short = fe.train_sgns(lines[:200], dim=4, epochs=1)
    longer = fe.train_sgns(lines, init=short, epochs=1)
    assert longer.options["subsample"] == fe.train_sgns(lines, dim=4, epochs=1).options["subsample"]


def test_training_on_would_spoil_an_svd_or_a_combined_model(corpus, vectors):
    factorised = fe.train_svd(corpus, dim=4)
    for model in (factorised, fe.combine([vectors, factorised])):
        with pytest.raises(fe.FastembError, match=r"would spoil it.*set learning_rate"):
            fe.train_sgns(corpus, init=model)
        assert fe.train_sgns(corpus, init=model, epochs=1, learning_rate=0.01).words == model.words


@pytest.mark.parametrize("container", [list, iter, np.array, lambda rows: [[], *rows]])
def test_every_id_is_kept(container):
    rows = [[0, i, i + 1] for i in range(1, 40, 2)]
    assert len(fe.Corpus.build(container(rows)).words) == 41
    assert len(fe.train_sgns(container(rows), dim=2, epochs=1)) == 41
    assert len(fe.count(container(rows)).words) == 41
    assert fe.Corpus.build(container(rows), min_count=5).words == ["0"]


def test_counts_that_were_pruned_apart_are_not_added(lines, tmp_path):
    parts = [[*lines[:700], "rare word"], [*lines[700:], "rare word"]]
    fe.count(parts[0]).save(tmp_path / "first.fe")
    for first in (fe.load(tmp_path / "first.fe"), fe.count(parts[0], min_count=1, max_vocab=9)):
        with pytest.raises(fe.FastembError, match="min_count set to 1 and no max_vocab"):
            first + fe.count(parts[1], min_count=1)
    total = sum(fe.count(part, min_count=1) for part in parts)
    whole = fe.count(parts[0] + parts[1], min_count=1)
    assert total.words == whole.words
    np.testing.assert_allclose(total.matrix.toarray(), whole.matrix.toarray())
    assert (fe.count(lines[:700]) + fe.count(lines[700:])).words == fe.count(lines).words  # none was rare


@pytest.mark.parametrize(
    "other", [{"window": 2}, {"weighting": "harmonic"}, {"side": "left"}, {"tokenizer": "whitespace"}]
)
def test_counts_that_were_made_differently_are_not_added(lines, counts, other):
    with pytest.raises(fe.FastembError, match=f"made with a different {next(iter(other))}"):
        counts + fe.count(lines, **other)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("我们今天去北京大学图书馆看书，然后回家吃晚饭。", "segment it first"),
        ("ภาษาไทยเขียนติดกันโดยไม่เว้นวรรคระหว่างคำ และ ประโยคก็ยาวมากเช่นเดียวกันด้วย", "segment it first"),
        ("__label__good a fine film", "__label__ tags"),
        ("a fine film\t__label__good", "__label__ tags"),
    ],
)
def test_a_text_that_would_give_no_words_is_refused(line, cause):
    with pytest.raises(fe.FastembError, match=f"{cause}.*set tokenizer to 'whitespace'"):
        fe.train_sgns([line] * 50)
    with pytest.warns(fe.FastembWarning, match=cause):
        assert fe.Corpus.build([line] * 50, tokenizer="whitespace").token_count == 50 * len(line.split())


def test_a_text_that_only_mentions_such_things_is_read(lines):
    text = [
        "我们今天去北京大学图书馆看书" * 20,
        "use the prefix __label__x for classes",
        *topical_lines(6000),
    ]
    assert "cat1" in fe.Corpus.build(text).words


def test_a_run_that_ends_worse_than_it_began_has_diverged(tmp_path):
    path = tmp_path / "run.ckpt"
    with pytest.raises(ArithmeticError, match=r"diverged to a loss of .*4\.16; lower learning_rate"):
        fe.train_sgns(zipf_lines(300, 500), epochs=1, learning_rate=0.6, threads=1, checkpoint=path)
    assert not path.exists()


@pytest.mark.parametrize("train", [fe.train_glove, fe.train_weighted, fe.train_sgns, fe.train_cbow])
def test_a_word_without_neighbours_is_left_out(lines, train):
    options = {"dim": 4, "epochs": 1, "threads": 1}
    model = train(["hermit"] * 400 + lines, **options)
    assert model.words == train(lines, **options).words
    assert model.counts.tolist() == fe.Corpus.build(lines).counts.tolist()
    assert "hermit" in train(lines + ["hermit"] * 9, init=fe.Vectors(["hermit"], np.ones((1, 4))), **options)


def test_a_phrase_without_neighbours_has_no_vector(lines):
    model = fe.train_sgns(
        lines + ["new york"] * 30,
        dim=4,
        epochs=1,
        phrases=fe.Phrases.learn(["new york"] * 30, threshold=0.01),
    )
    assert not model["New York"].any()


def test_an_empty_row_of_counts_is_left_out(counts):
    matrix = counts.matrix.tolil()
    matrix[3] = 0
    contexts = [word.upper() for word in counts.words]
    rectangular = fe.Cooccurrence.from_triples(matrix, words=counts.words, contexts=contexts)
    model = fe.train_glove(rectangular, dim=4, epochs=1)
    assert (model.words, model.contexts) == (counts.words[:3] + counts.words[4:], contexts)


def test_ids_alone_on_a_line_against_a_plain_count(monkeypatch):
    monkeypatch.setattr(tallies, "_IDS_PER_CALL", 7)
    generator = np.random.default_rng(0)
    lines = [[2], *(generator.integers(5, size=generator.integers(1, 4)).tolist() for _ in range(200))]
    ids = np.array([entry for line in lines for entry in [*line, -1]], np.int32)
    assert tallies.ids_alone_on_a_line(ids, 5, 3).tolist() == [lines.count([i]) for i in range(5)]


def old_graph():
    return nx.DiGraph([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d"), ("z", "z")])


@pytest.mark.parametrize(
    ("name", "resume", "expected"),
    [
        ("cbow", lambda **o: fe.train_cbow(OLD_TEXT, **o), {"epochs": 5}),
        ("ids", lambda **o: fe.train_sgns([[1, 2, 3]] * 9 + [[1, 4]], **o), {"min_count": 5}),
        ("graph", lambda **o: fe.train_graph(old_graph(), epochs=5, **o), {"directed": False}),
        (
            "chinese",
            lambda **o: fe.train_sgns(["我们今天去北京大学，然后回家吃晚饭。"] * 9, **o),
            {"epochs": 5},
        ),
        (
            "init",
            lambda **o: fe.train_sgns(OLD_TEXT, init=fe.load(OLD_RUNS / "svd.fe"), **o),
            {"learning_rate": 0.075, "window": 5},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:.*segment it first")
def test_an_old_checkpoint_resumes_with_the_defaults_that_it_began_with(tmp_path, name, resume, expected):
    """Release 0.2.0 wrote each after two of five epochs."""
    path = shutil.copy(OLD_RUNS / f"{name}.ckpt", tmp_path)
    seen = []
    model = resume(dim=3, checkpoint=path, resume=True, on_epoch=lambda epoch: seen.append(epoch.number))
    assert seen == [3, 4, 5]
    assert {option: model.options[option] for option in expected} == expected
