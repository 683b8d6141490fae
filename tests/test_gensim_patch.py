"""gensim's own models, trained on our kernels."""

import copy
import os
import re
import subprocess
import sys

import gensim
import numpy as np
import pytest
from gensim.models import Doc2Vec, FastText, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import TaggedDocument
from gensim.utils import RULE_DEFAULT, RULE_DISCARD
from samples import knows_the_topics, run_python, zipf_lines

import fastemb as fe
from fastemb._kernels.training.records import COUNT
from fastemb._train.steps import MeanStep, PairStep
from fastemb.integrations.gensim import from_gensim, patch, unpatch

SMALL = {"vector_size": 16, "sample": 0, "workers": 1}


@pytest.fixture(autouse=True)
def batches(monkeypatch):
    """The plan and the rate of each batch that our kernels take."""
    seen = []

    def recording(take, self, plan, inputs, outputs, rate):
        seen.append((plan, rate))
        return take(self, plan, inputs, outputs, rate)

    for step in (PairStep, MeanStep):
        monkeypatch.setattr(step, "take", lambda *arguments, take=step.take: recording(take, *arguments))
    patch()
    yield seen
    unpatch()


@pytest.fixture(scope="module")
def sentences(lines):
    return [line.split() for line in lines]


def unpatched(make):
    unpatch()
    try:
        return make()
    finally:
        patch()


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
    path = str(write("text.txt", "a\u00a0b a\n\n" + "c " * 10_001 + "\r\nb"))
    ours, theirs = (
        make(lambda: Word2Vec(corpus_file=path, min_count=1)) for make in (lambda f: f(), unpatched)
    )
    assert ours.wv.key_to_index == theirs.wv.key_to_index
    assert (ours.corpus_count, ours.corpus_total_words) == (theirs.corpus_count, theirs.corpus_total_words)


def test_rates_windows_noise_and_subsampling(batches, monkeypatch):
    monkeypatch.setattr("fastemb.integrations.gensim._training._FEWEST_WORDS_TO_SHARE", 0)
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


@pytest.mark.parametrize(
    "reason", ["hierarchical", "locked rows", "overrides _do_train_job", "cbow_mean", "9.0"]
)
def test_what_we_cannot_do_goes_to_gensim_with_one_warning(sentences, batches, monkeypatch, reason):
    def train():
        kind = OwnJob if "overrides" in reason else Word2Vec
        model = kind(hs=reason == "hierarchical", cbow_mean=reason != "cbow_mean", **SMALL)
        model.build_vocab(sentences)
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


def test_doc2vec_is_as_before(sentences):
    documents = [TaggedDocument(words, [i]) for i, words in enumerate(sentences[:200])]
    assert np.array_equal(
        Doc2Vec(documents, **SMALL).dv.vectors, unpatched(lambda: Doc2Vec(documents, **SMALL)).dv.vectors
    )


def test_a_script_runs_unchanged(write):
    write("sibling.py", "TEXT = [['a', 'b']] * 9\n")
    code = """
import sys, gensim, sibling
if __name__ == "__main__":
    gensim.models.Word2Vec(sibling.TEXT, sample=0)
    print(sys.argv[1:], "fastemb._kernels.training.cbow" in sys.modules)
    sys.exit(3)
"""
    command = [
        sys.executable,
        "-m",
        "fastemb.integrations.gensim",
        write("script.py", code),
        "--help",
        "--",
        "x",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (3, "['--help', '--', 'x'] True\n")


def test_gensims_own_tests(tmp_path, monkeypatch):
    """Two judge a single pair of words after racing threads, so they alone get three tries."""
    monkeypatch.chdir(tmp_path)  # one of them writes into the working directory
    code = """
import sys, pytest, fastemb
fastemb.integrations.gensim.patch()
racy = "test_parallel or test_cbow_hs_online"
pytest.main([*sys.argv[1:], "-k", f"not ({racy})"])
any(pytest.main([*sys.argv[1:], "-k", racy, "--last-failed"]) == 0 for _ in range(3))
"""
    flags = ["-q", "-c", os.devnull, "--rootdir", tmp_path, "-o", f"cache_dir={tmp_path}"]
    output = run_python(code, *flags, "--pyargs", "gensim.test.test_word2vec").stdout
    assert sum(map(int, re.findall(r"(\d+) passed", output))) == 80, output


@pytest.mark.parametrize(
    ("kind", "options"), [(Word2Vec, {"sg": 1}), (Word2Vec, {}), (FastText, {"bucket": 5000})]
)
def test_deterministic_gives_the_same_bytes_for_any_workers(sentences, kind, options):
    patch(deterministic=True)
    first, *others = (kind(sentences, **SMALL | options | {"workers": n}) for n in (1, 2, 7))
    assert knows_the_topics(from_gensim(first))
    for other in others:
        assert np.array_equal(first.wv.vectors, other.wv.vectors) and np.array_equal(
            first.syn1neg, other.syn1neg
        )


def test_deterministic_never_falls_back_in_silence(sentences, batches):
    patch(deterministic=True)
    model = Word2Vec([[f"w{i}" for i in range(10_000)]], min_count=1, vector_size=4, epochs=1, workers=2)
    batches.clear()
    model.train([["w1", "w2", "w3"]], total_examples=1, epochs=1)
    assert batches
    with pytest.warns(fe.FastembWarning, match="differs from run to run: fastemb has no hierarchical"):
        Word2Vec(sentences, hs=1, epochs=1, workers=2)
    with pytest.warns(fe.FastembWarning, match="differs from run to run: fastemb has no Doc2Vec"):
        Doc2Vec([TaggedDocument(words, [0]) for words in sentences], epochs=1, workers=2)


def test_a_few_sentences_on_a_large_model_are_left_to_gensim(batches):
    model = Word2Vec([[f"w{i}" for i in range(10_000)]], min_count=1, vector_size=4, epochs=1)
    before = model.syn1neg.copy()
    batches.clear()
    model.train([["w1", "w2", "w3"]], total_examples=1, epochs=1)
    assert not batches and not np.array_equal(before, model.syn1neg)
    assert model.train([], total_examples=1, epochs=1) == (0, 0)
