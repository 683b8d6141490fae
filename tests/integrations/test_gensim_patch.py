"""Under the patch, gensim's own models train on our kernels."""

import copy
import os
import subprocess
import sys

import gensim
import numpy as np
import pytest
from gensim.models import Doc2Vec, FastText, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument
from gensim.utils import RULE_DEFAULT, RULE_DISCARD

import fastemb as fe
from fastemb._kernels.training.records import COUNT
from fastemb._optimisers.optimiser import Supervisor
from fastemb._train.window_pairs import PairOptions, WindowText
from fastemb.integrations.gensim import from_gensim, patch, unpatch
from fastemb.integrations.gensim._training import _may_share_negatives
from tests.integrations.patching import SMALL, gensims_tests_passed, unpatched
from tests.samples import knows_the_topics, run_python, zipf_lines

pytestmark = pytest.mark.usefixtures("batches")


def test_both_calls_can_be_repeated(sentences, batches):
    patch()
    unpatch()
    unpatch()
    Word2Vec(sentences, epochs=1)
    assert not batches and not hasattr(Word2Vec.train, "__wrapped__")


@pytest.mark.parametrize("sg", [0, 1])
@pytest.mark.parametrize("kind", [Word2Vec, FastText])
@pytest.mark.parametrize("in_file", [False, True])
def test_learns_with_gensims_vocabulary(sentences, text_file, batches, kind, sg, in_file):
    options = SMALL | {"sg": sg} | ({"bucket": 5000} if kind is FastText else {})
    options |= {"corpus_file": str(text_file)} if in_file else {"sentences": sentences}
    ours, theirs = kind(**options), unpatched(lambda: kind(**options))
    assert type(ours) is kind and batches and vars(ours).keys() == vars(theirs).keys()
    assert ours.wv.index_to_key == theirs.wv.index_to_key and knows_the_topics(from_gensim(ours))
    assert (ours.corpus_count, ours.corpus_total_words) == (theirs.corpus_count, theirs.corpus_total_words)
    assert np.linalg.norm(ours.wv.vectors) == pytest.approx(np.linalg.norm(theirs.wv.vectors), rel=0.2)
    assert np.array_equal(ours.wv.vectors, kind(**options).wv.vectors)
    assert not np.array_equal(ours.syn1neg, kind(**options, seed=2).syn1neg)
    if kind is FastText:
        assert ours.wv.most_similar("cat99")[0][0].startswith("cat")


@pytest.mark.parametrize(
    "options",
    [{"min_count": 0}, {"sorted_vocab": 0}, {"max_final_vocab": 3}, {"null_word": 1},
     {"trim_rule": lambda word, count, least: RULE_DISCARD if word == 7 else RULE_DEFAULT}],
    ids=lambda options: next(iter(options)),
)  # fmt: skip
def test_any_hashable_token_and_the_options_of_the_vocabulary(batches, options):
    text = [[7, "7", (1, 2), "", None, 7.5], [], np.array([7, 8, 7]), ["é\udcff", "x" * 5000, 7]] * 6 + [
        ["rare"]
    ]
    ours, text = Word2Vec(text, **options), [list(sentence) for sentence in text]
    theirs = unpatched(lambda: Word2Vec(text, **options))
    assert batches and ours.wv.index_to_key == theirs.wv.index_to_key
    assert all(np.array_equal(ours.wv.expandos[name], found) for name, found in theirs.wv.expandos.items())


def test_a_file_is_counted_as_gensim_counts_it(write):
    path = str(write("text.txt", "\ufeffa\u00a0b a\rd\n\n" + "c " * 10_001 + "\r\nb"))
    ours, theirs = (
        make(lambda: Word2Vec(corpus_file=path, min_count=1)) for make in (lambda f: f(), unpatched)
    )
    assert ours.wv.key_to_index == theirs.wv.key_to_index
    assert (ours.corpus_count, ours.corpus_total_words) == (theirs.corpus_count, theirs.corpus_total_words)


@pytest.mark.parametrize("kind", [Word2Vec, Doc2Vec])
def test_a_files_long_tokens_are_kept(write, batches, kind):
    long = "é" * 3000
    path = str(write("text.txt", f"a {long}\r\n\nb\t{long} a"))
    model = kind(corpus_file=path, min_count=1, epochs=1, **SMALL)
    assert sum(np.count_nonzero(plan.inputs == model.wv.get_index(long)) for plan, _ in batches) >= 2
    theirs = unpatched(lambda: kind(corpus_file=path, min_count=1, epochs=1, **SMALL))
    assert model.wv.key_to_index == theirs.wv.key_to_index
    assert (model.corpus_count, model.corpus_total_words) == (theirs.corpus_count, theirs.corpus_total_words)


def test_rates_windows_noise_and_subsampling(batches, monkeypatch):
    monkeypatch.setattr("fastemb.integrations.gensim._training._FEWEST_WORDS_TO_SHARE", 0)
    monkeypatch.setattr("fastemb.integrations.gensim._training._FEWEST_TOKENS_TO_SHARE_IN_CBOW", 0)
    text = zipf_lines(300, 3000)
    options = {"sg": 1, "workers": 1, "epochs": 2, "window": 3, "negative": 7, "ns_exponent": -0.5}
    model = Word2Vec(text, alpha=0.04, min_alpha=0.01, shrink_windows=False, sample=0, **options)
    plans, rates = zip(*batches, strict=True)
    np.testing.assert_allclose(rates, 0.04 - 0.03 * (np.arange(len(rates)) + 0.5) / len(rates))
    assert sum(plan.steps[:, COUNT].sum() for plan in plans) == 2 * 3000 * 2 * (19 + 18 + 17)
    drawn, weights = (
        np.bincount(np.vstack([p.outputs[:, 1:] for p in plans]).ravel()),
        model.wv.expandos["count"] ** -0.5,
    )
    np.testing.assert_allclose(drawn, 2 * 60_000 * 7 * weights / weights.sum(), rtol=0.25)
    model = Word2Vec(sample=1e-3, **options)
    model.build_vocab(text)
    theirs = unpatched(lambda: copy.deepcopy(model).train(text, total_examples=3000, epochs=2))
    batches.clear()
    kept, read = model.train(text, total_examples=3000, epochs=2)
    assert read == theirs[1] == 120_000 and kept == pytest.approx(theirs[0], rel=0.02)
    assert kept == pytest.approx(sum(len(plan.steps) for plan, _ in batches), abs=5)


@pytest.mark.parametrize("sg", [0, 1])
def test_callbacks_see_the_model_and_its_loss(sentences, tmp_path, sg):
    class Watch(CallbackAny2Vec):
        def __init__(self):
            self.losses, self.rows = [], []

        def on_epoch_end(self, model):
            self.losses.append(model.get_latest_training_loss())
            self.rows.append(model.wv["cat1"].tobytes())
            model.save(str(tmp_path / "epoch"))

    def train():
        Word2Vec(sentences, sg=sg, compute_loss=True, callbacks=[watch := Watch()], **SMALL)
        return watch

    ours = train()
    assert len(set(ours.rows)) == 5 and ours.losses == pytest.approx(unpatched(train).losses, rel=0.1)
    assert b"fastemb" not in (tmp_path / "epoch").read_bytes().replace(os.fsencode(tmp_path), b"")


def test_an_iterable_is_read_for_each_epoch(batches):
    class Walks:
        passes = 0

        def __iter__(self):
            self.passes += 1
            return iter([["a", "b", "c", "d"]] if self.passes == 1 else [["a", "bcd"[self.passes - 2]]])

    model = Word2Vec(Walks(), sg=1, epochs=3, min_count=1, **SMALL)
    assert [{model.wv.index_to_key[i] for i in plan.outputs[:, 0]} for plan, _ in batches] == [
        set("ab"),
        set("ac"),
        set("ad"),
    ]


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_updating_the_vocabulary_and_training_again(sentences, kind):
    model = kind(sentences, sg=1, **SMALL | ({"bucket": 5000} if kind is FastText else {}))
    more = [["kitten" if word == "cat1" else word for word in line] for line in sentences]
    model.build_vocab(more, update=True)
    for _ in range(2):
        assert model.train(more, total_examples=len(more), epochs=2) == (2 * sum(map(len, more)),) * 2
    assert model.train_count == 3 and model.wv.most_similar("kitten")[0][0].startswith("cat")


def test_a_saved_model_opens_without_fastemb(sentences, tmp_path):
    FastText(sentences, bucket=99, epochs=1).save(str(tmp_path / "model"))
    code = "import sys; sys.modules['fastemb'] = None; import gensim\n"
    code += "print(len(gensim.models.FastText.load(sys.argv[1]).wv))"
    assert run_python(code, tmp_path / "model").stdout == "63\n"


class OwnJob(Word2Vec):
    def _do_train_job(self, *arguments):
        return super()._do_train_job(*arguments)


@pytest.mark.parametrize("reason", ["cum_table", "locked rows", "overrides _do_train_job", "negative", "9.0"])
def test_what_we_cannot_do_goes_to_gensim_with_one_warning(sentences, batches, monkeypatch, reason):
    def train():
        kind = OwnJob if "overrides" in reason else Word2Vec
        model = kind(negative=1001 if reason == "negative" else 5, **SMALL)
        model.build_vocab(sentences)
        if reason == "cum_table":
            model.cum_table[3] = 0
        if reason == "locked rows":
            model.wv.vectors_lockf = (np.arange(len(model.wv)) % 2).astype(np.float32)
        model.train(sentences, total_examples=len(sentences), epochs=2)
        return model.wv.vectors

    expected = unpatched(train)
    if reason == "9.0":
        monkeypatch.setattr(gensim, "__version__", "9.0.0")
    with pytest.warns(fe.FastembWarning, match=reason) as warnings:
        assert np.array_equal(train(), expected)
    assert len(warnings) == 1 and not batches


@pytest.mark.parametrize(
    ("rates", "named"),
    [((-0.011, -0.011), "alpha"), ((-0.011, 0.0001), "alpha"), ((0.025, -0.011), "min_alpha")],
)
def test_a_rate_below_zero_gives_gensims_result(sentences, rates, named):
    def train():
        model = copy.deepcopy(trained)
        model.alpha, model.min_alpha = rates
        model.train(sentences, total_examples=len(sentences), epochs=1)
        return model.wv.vectors

    trained = Word2Vec(sentences, **SMALL)
    with pytest.warns(fe.FastembWarning, match=f"its {named} is below 0"):
        assert np.array_equal(train(), unpatched(train))


def test_a_run_that_diverges_names_gensims_option(sentences):
    with pytest.raises(fe.FastembError, match="diverged; lower alpha, which was 50"):
        Word2Vec(sentences, alpha=50, **SMALL)


DEFECTS = {
    "workers must be at least 1": lambda model: setattr(model, "workers", -1),
    "negative must be at least 1": lambda model: setattr(model, "negative", -1),
    "window must be at least 1": lambda model: setattr(model, "window", 0),
    "array of float32": lambda model: setattr(model.wv, "vectors", model.wv.vectors.astype(float)),
    "not a contiguous array": lambda model: setattr(model, "syn1neg", np.asfortranarray(model.syn1neg)),
    "the model's width": lambda model: setattr(model.wv, "vectors", model.wv.vectors[:, :8].copy()),
    "matrices is missing": lambda model: delattr(model, "syn1neg"),
    "read-only": lambda model: model.syn1neg.setflags(write=False),
    "cum_table does not fit": lambda model: setattr(model, "cum_table", model.cum_table.repeat(2)),
}


@pytest.mark.parametrize("message", DEFECTS)
def test_what_gensim_cannot_train_either_is_refused(sentences, message):
    model = Word2Vec(**SMALL)
    model.build_vocab(sentences)
    DEFECTS[message](model)
    with pytest.raises(fe.FastembError, match=message):
        model.train(sentences, total_examples=len(sentences), epochs=1)


def test_fasttexts_words_are_composed_as_gensim_does(sentences):
    keyed = FastText(sentences, bucket=500, **SMALL).wv
    ours = keyed.vectors
    unpatched(keyed.adjust_vectors)
    assert keyed.vectors is not ours and ours.dtype == np.float32
    np.testing.assert_allclose(ours, keyed.vectors, atol=1e-5)


def test_a_small_graphs_communities_come_out_as_well_as_with_gensim():
    generator, community = np.random.default_rng(0), np.arange(300) // 30
    edges = np.triu(generator.random((300, 300)) < np.where(community[:, None] == community, 0.25, 0.015), 1)
    neighbors, walks = [np.flatnonzero(row).tolist() for row in edges | edges.T], []
    for start in [*range(300)] * 20:
        walks.append(walk := [start])
        for choice in generator.random(29):
            walk.append(neighbors[walk[-1]][int(choice * len(neighbors[walk[-1]]))])

    def purity():
        keyed = Word2Vec(walks, vector_size=64, sg=1, window=10, epochs=2, workers=1).wv
        nearest = np.array([[near for near, _ in keyed.most_similar(node, topn=5)] for node in range(300)])
        return np.mean(nearest // 30 == community[:, None])

    assert purity() > unpatched(purity) - 0.03


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
@pytest.mark.parametrize(
    "options",
    [
        {"sg": 1, "hs": 1, "negative": 0},
        {"hs": 1, "negative": 0},
        {"sg": 1, "hs": 1},
        {"hs": 1},
        {"cbow_mean": 0},
    ],
    ids=str,
)
def test_trees_and_sums_learn_what_gensim_learns(sentences, batches, kind, options):
    def train():
        return (
            kind(sentences, compute_loss=True, **SMALL | options)
            if kind is Word2Vec
            else kind(sentences, bucket=5000, **SMALL | options)
        )

    def logits(model):
        rows = model.syn1 if model.hs else model.syn1neg
        return (model.wv.vectors @ rows.T).ravel()

    ours, theirs = train(), unpatched(train)
    assert (
        batches
        and knows_the_topics(from_gensim(ours))
        and np.corrcoef(logits(ours), logits(theirs))[0, 1] > 0.9
    )
    assert ours.running_training_loss == pytest.approx(theirs.running_training_loss, rel=0.05)


@pytest.mark.parametrize("words", [1, 2])
@pytest.mark.parametrize("sg", [0, 1])
def test_the_smallest_trees(words, sg):
    model = Word2Vec([["a", "b"][:words] * 9] * 9, hs=1, negative=0, sg=sg, **SMALL)
    assert np.isfinite(model.wv.vectors).all() and model.syn1.any() == (words == 2)


def centres(model, batches):
    return [[model.wv.index_to_key[i] for i in plan.outputs[:, 0]] for plan, _ in batches]


@pytest.mark.parametrize("moment", ["on_train_begin", "on_epoch_end"])
@pytest.mark.parametrize("change", ["sentence", "list", "vocabulary"])
def test_a_callbacks_changes_to_the_text_are_honoured(batches, moment, change):
    def alter(_, model):
        if change == "sentence":
            text[0].sort(reverse=True)
        elif change == "list":
            text[:] = [["c", "b", "a"]]
        else:
            model.wv.key_to_index.update(
                a=model.wv.index_to_key.index("c"), c=model.wv.index_to_key.index("a")
            )

    text, callback = [["a", "b", "c"]], type("Alter", (CallbackAny2Vec,), {moment: alter})()
    model = Word2Vec(text, min_count=1, epochs=2, callbacks=[callback], **SMALL)
    assert centres(model, batches) == [list("cba" if moment == "on_train_begin" else "abc"), list("cba")]


def test_a_list_of_changing_iterables_is_read_again(batches):
    class Walk:
        passes = 0

        def __iter__(self):
            self.passes += 1
            return iter("ab" if self.passes % 2 else "ba")

    assert centres(Word2Vec([Walk()], min_count=1, epochs=2, **SMALL), batches) == [list("ba"), list("ab")]


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_ctrl_c_keeps_the_epochs_work(sentences, batches, monkeypatch, kind):
    def interrupted(self, work, *_):
        work()
        raise KeyboardInterrupt

    model = kind(**SMALL | ({"bucket": 5000} if kind is FastText else {}))
    model.build_vocab(sentences)
    whole = copy.deepcopy(model)
    whole.train(sentences, total_examples=len(sentences), epochs=1)
    monkeypatch.setattr(Supervisor, "run", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.train(sentences, total_examples=len(sentences), epochs=1)
    rows = "vectors_ngrams" if kind is FastText else "vectors"
    assert np.array_equal(model.syn1neg, whole.syn1neg)
    assert np.array_equal(getattr(model.wv, rows), getattr(whole.wv, rows))


@pytest.mark.parametrize("hs", [0, 1])
@pytest.mark.filterwarnings("ignore:Adding single vectors")
def test_added_vectors_stay_as_they_are(sentences, batches, hs):
    model = Word2Vec(hs=hs, **SMALL)
    model.build_vocab(sentences)
    model.wv.add_vectors(["<pad>"], np.ones((1, 16), np.float32))
    model.train([[*words, "<pad>"] for words in sentences], total_examples=len(sentences), epochs=5)
    assert batches and (model.wv["<pad>"] == 1).all() and model.wv.similarity("cat1", "cat2") > 0.8


@pytest.mark.filterwarnings("ignore:Adding single vectors")
def test_added_words_never_reach_gensims_code(batches):
    model = Word2Vec([[f"w{i}" for i in range(10_000)]], min_count=1, epochs=1, **SMALL)
    model.wv.add_vectors(["<pad>"], np.ones((1, 16), np.float32))
    batches.clear()
    model.train([["w1", "<pad>", "w3"]], total_examples=1, epochs=1)
    assert centres(model, batches) == [["w1", "w3"]]
    model.wv.vectors_lockf[:] = 0
    with pytest.raises(fe.FastembError, match="add them after training"):
        model.train([["w1", "<pad>", "w3"]], total_examples=1, epochs=1)


def test_the_noise_follows_the_models_own_table(batches):
    class TenWords(Word2Vec):
        def make_cum_table(self, domain=2**31 - 1):
            self.cum_table = np.minimum(
                np.arange(1, len(self.wv) + 1) * (domain // 10), domain // 10 * 10
            ).astype(np.uint32)

    TenWords(zipf_lines(300, 300), sg=1, min_count=1, **SMALL)
    drawn = np.bincount(np.vstack([plan.outputs[:, 1:] for plan, _ in batches]).ravel())
    np.testing.assert_allclose(drawn / drawn.sum(), [0.1] * 10, rtol=0.02)


def test_a_window_wider_than_any_sentence(batches):
    Word2Vec([list("abcdefgh")] * 50, window=999_999, sg=1, epochs=1, **SMALL)
    assert sum(plan.steps[:, COUNT].sum() for plan, _ in batches) == 50 * 8 * 7
    with pytest.warns(fe.FastembWarning, match="10,000 words at most"):
        Word2Vec([["a", "b"] * 6000], window=999_999, epochs=1, vector_size=1, workers=1)


@pytest.mark.parametrize("as_module", [False, True])
def test_a_script_runs_unchanged(write, as_module):
    write("sibling.py", "TEXT = [['a', 'b']] * 9\n")
    code = """
import sys, gensim, sibling
if __name__ == "__main__":
    gensim.models.Word2Vec(sibling.TEXT, sample=0)
    print(sys.argv[1:], "fastemb._kernels.training.cbow" in sys.modules)
    sys.exit(3)
"""
    path = write("script.py", code)
    command = [
        sys.executable,
        "-m",
        "fastemb.integrations.gensim",
        *(["-m", "script"] if as_module else [path]),
    ]
    folder = path.parent if as_module else None
    done = subprocess.run([*command, "--help", "--", "x"], capture_output=True, text=True, cwd=folder)
    assert (done.returncode, done.stdout) == (3, "['--help', '--', 'x'] True\n")


def test_gensims_own_tests(tmp_path, monkeypatch):
    assert (
        gensims_tests_passed("word2vec", "test_parallel or test_cbow_hs_online", tmp_path, monkeypatch) == 80
    )


@pytest.mark.parametrize(
    ("kind", "options"), [(Word2Vec, {"sg": 1, "hs": 1}), (Word2Vec, {}), (FastText, {"bucket": 5000})]
)
def test_deterministic_gives_the_same_bytes_for_any_workers(sentences, kind, options):
    patch(deterministic=True)
    first, *others = (kind(sentences, **SMALL | options | {"workers": n}) for n in (1, 2, 7))
    assert knows_the_topics(from_gensim(first))
    for other in others:
        assert np.array_equal(first.wv.vectors, other.wv.vectors) and np.array_equal(
            first.syn1neg, other.syn1neg
        )


def test_deterministic_takes_even_a_few_sentences(batches):
    patch(deterministic=True)
    model = Word2Vec([[f"w{i}" for i in range(10_000)]], min_count=1, vector_size=4, epochs=1, workers=2)
    batches.clear()
    model.train([["w1", "w2", "w3"]], total_examples=1, epochs=1)
    assert batches


@pytest.mark.parametrize("in_file", [False, True])
def test_deterministic_holds_where_gensims_code_trains(sentences, text_file, in_file):
    documents = [TaggedDocument(words, [i]) for i, words in enumerate(sentences)]
    source = {"corpus_file": str(text_file)} if in_file else {"documents": documents}
    options = SMALL | source | {"dm_concat": 1, "epochs": 2, "batch_words": 100}
    expected = unpatched(lambda: Doc2Vec(**options))
    patch(deterministic=True)
    with pytest.warns(fe.FastembWarning, match="on one thread so that the run repeats: fastemb does not"):
        model = Doc2Vec(**options | {"workers": 4})
    assert np.array_equal(model.dv.vectors, expected.dv.vectors) and model.workers == 4


def test_deterministic_is_refused_for_another_gensim(monkeypatch):
    monkeypatch.setattr(gensim, "__version__", "9.0.0")
    with pytest.raises(fe.FastembError, match="deterministic=True needs our kernels"):
        patch(deterministic=True)


def test_a_few_sentences_on_a_large_model_are_left_to_gensim(batches):
    model = Word2Vec([[f"w{i}" for i in range(10_000)]], min_count=1, vector_size=4, epochs=1)
    before = model.syn1neg.copy()
    batches.clear()
    model.train([["w1", "w2", "w3"]], total_examples=1, epochs=1)
    assert not batches and not np.array_equal(before, model.syn1neg)
    assert model.train([], total_examples=1, epochs=1) == (0, 0)


@pytest.mark.parametrize(
    ("kind", "sg", "count", "shares"),
    [(Word2Vec, 0, 300, False), (Word2Vec, 0, 700, True), (Word2Vec, 1, 300, True), (FastText, 0, 300, True)],
)
def test_plain_cbow_shares_no_negatives_on_a_short_text(kind, sg, count, shares):
    text = WindowText.of(np.zeros(0, np.int32), np.full(3000, count), PairOptions())
    assert _may_share_negatives(kind(sg=sg), text) == shares
