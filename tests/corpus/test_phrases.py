"""Phrases are learned as gensim learns them, and stay with whatever is made from their text."""

import json
import pickle
from itertools import pairwise

import numpy as np
import pytest
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS
from gensim.models.phrases import Phrases as GensimPhrases
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st

import fastemb as fe
from fastemb._cli.main import main
from fastemb._corpus import joining, phrase_learning
from tests.samples import text_of, topical_lines, zipf_lines

TEXTS = st.lists(
    st.lists(st.sampled_from(["a", "b", "c", "é", "of", "a_b", "b_c"]), max_size=30), max_size=12
)
SCORINGS = st.sampled_from([("count", 0.05), ("count", 0.6), ("npmi", -0.3), ("npmi", 0.11)])


def with_gensim(lines, passes=1, scoring="count", connectors=(), **options):
    """The joined lines, the phrases that joined, and the first pass's model."""
    options |= {"scoring": scoring.replace("count", "default"), "connector_words": frozenset(connectors)}
    models, used = [], set()
    for _ in range(passes):
        models.append(GensimPhrases(lines, **options))
        used |= models[-1].find_phrases(lines).keys()
        lines = [models[-1][line] if line else [] for line in lines]
    return lines, used, models[0]


@pytest.fixture(scope="module")
def city_lines():
    return [
        line.replace("sea1 ", "New York ").replace("law1 ", "bank of england ") for line in topical_lines()
    ]


@pytest.fixture(scope="module")
def phrases(city_lines):
    return fe.Phrases.learn(city_lines, scoring="npmi", threshold=0.8, connectors=["Of"])


@given(TEXTS, SCORINGS, st.integers(1, 3), st.integers(1, 3), st.booleans(), st.sampled_from([3, 1 << 18]))
def test_joins_as_gensim_does(lines, scoring, min_count, passes, connects, span):
    """Tokens that hold underscores share their counts with pairs, and spans end anywhere."""
    lines = [*lines, ["a", "c"], ["é"]]
    options = {"scoring": scoring[0], "threshold": scoring[1], "min_count": min_count, "passes": passes}
    options["connectors"] = ["of"] * connects
    joined, used, _ = with_gensim(lines, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(phrase_learning, "_IDS_PER_CALL", span * 9)
        patch.setattr(joining, "_IDS_PER_CALL", span)
        found = fe.Phrases.learn(lines, memory=1, threads=3, **options)
        assert text_of(fe.Corpus.build(lines, phrases=found, min_count=0)) == [
            line for line in joined if line
        ]
    assert [found.join(line) for line in lines] == joined and used <= found.scores.keys()


@pytest.mark.parametrize(
    "options",
    [{}, {"connectors": ENGLISH_CONNECTOR_WORDS, "min_count": 2}, {"scoring": "npmi", "threshold": 0.4}],
    ids=["defaults", "connectors", "npmi"],
)
def test_real_text_gives_gensims_phrases_and_scores(options):
    with open(datapath("lee_background.cor")) as file:
        lines = [line.lower().split() for line in file] + [["new_south"]] * 9
    joined, _, theirs = with_gensim(lines, **options)
    found = fe.Phrases.learn(lines, **options)
    assert len(found) > 100 and found.scores == pytest.approx(theirs.export_phrases(), rel=1e-12)
    rules = found._passes[0]
    ranked = [
        (-score, rules.parts[a:b]) for score, (a, b) in zip(rules.scores, pairwise(rules.starts), strict=True)
    ]
    assert ranked == sorted(ranked)
    assert list(found.scores.values()) == sorted(found.scores.values(), reverse=True)
    assert text_of(fe.Corpus.build(lines, phrases=found, min_count=1)) == joined
    assert fe.Phrases.learn(fe.Corpus.build(lines, min_count=1), **options).scores == found.scores


def test_the_result_is_the_same_at_any_budget_and_thread_count():
    lines = zipf_lines(3000, 30_000)
    whole = fe.Phrases.learn(lines, threshold=0.3, min_count=1, passes=2, threads=1)
    parted = fe.Phrases.learn(lines, threshold=0.3, min_count=1, passes=2, threads=5, memory="1MB")
    assert len(whole) > 10 and parted.scores == whole.scores and parted == whole


def test_true_learns_them_from_the_text():
    lines = zipf_lines(2000, 500) + [["new", "york"]] * 20
    corpus = fe.Corpus.build(lines, phrases=True)
    assert (
        corpus.phrases == fe.Phrases.learn(lines)
        and "new_york" in corpus.words
        and "york" not in corpus.words
    )


@pytest.mark.parametrize(
    "train", [fe.train_sgns, fe.train_cbow, fe.train_weighted, fe.train_sppmi, fe.count, fe.Corpus.build]
)
def test_whatever_is_made_keeps_its_phrases(city_lines, phrases, tmp_path, train):
    train(city_lines, phrases=phrases).save(tmp_path / "made.fe")
    made = pickle.loads(pickle.dumps(fe.load(tmp_path / "made.fe")))
    assert made.phrases == phrases and list(made.phrases.scores) == list(phrases.scores)
    assert {"new_york", "bank_of_england"} <= set(made.words) and "york" not in made.words


def test_an_encoder_joins_as_training_did(city_lines, phrases, tmp_path):
    vectors = fe.train_svd(city_lines, dim=8, phrases=phrases)
    fe.SentenceEncoder.fit(vectors, city_lines, method="mean", unknown="skip").compact().save(
        tmp_path / "encoder.fe"
    )
    encoder = fe.load(tmp_path / "encoder.fe")
    expected = [
        vectors["new_york"],
        (vectors["bank_of_england"] + vectors["cat1"]) / 2,
        vectors["of"],
        np.zeros(8),
    ]
    found = encoder.encode(["New York!", "Bank of England cat1", "bank of unknown england", "york"])
    np.testing.assert_allclose(found, expected, atol=1e-6)
    with pytest.raises(fe.FastembError, match="joins phrases"):
        fe.export(encoder, tmp_path / "folder", format="model2vec")


def test_training_on_joins_as_init_did(city_lines, phrases, corpus, tmp_path):
    old = fe.train_sgns(city_lines, phrases=phrases, dim=8, checkpoint=tmp_path / "run.ckpt")
    assert fe.load(tmp_path / "run.ckpt").phrases == phrases
    grown = fe.train_cbow(city_lines, init=old)
    assert grown.phrases == phrases and grown.words == old.words
    with pytest.raises(fe.FastembError, match="init has other phrases"):
        fe.train_sgns(corpus, init=old)


def test_a_cluster_joins_known_phrases(client, city_lines, phrases, write):
    path = write("text.txt", "\n".join(city_lines))
    found, expected = (
        fe.distributed.count(path, client=client, phrases=phrases),
        fe.count(path, phrases=phrases),
    )
    assert (
        found.words == expected.words
        and (found.matrix != expected.matrix).nnz == 0
        and found.phrases == phrases
    )
    with pytest.raises(fe.FastembError, match="cannot be learned on a cluster"):
        fe.distributed.train_sgns(path, client=client, phrases=True)


@pytest.mark.parametrize(
    "options",
    [{"min_count": 0}, {"threshold": 0}, {"threshold": 10, "scoring": "npmi"}, {"scoring": "pmi"},
     {"connectors": "of"}, {"passes": 0}],
    ids=str,
)  # fmt: skip
def test_bad_options_are_named(options):
    with pytest.raises(fe.FastembError, match=f"^{next(iter(options))} "):
        fe.Phrases.learn(["a b"], **options)


def test_phrases_that_do_not_fit_are_refused(phrases, corpus):
    for source, options in [
        (["a"], {"tokenizer": "whitespace"}),
        (corpus, {}),
        (["a"], {"phrases": ["a_b"]}),
    ]:
        with pytest.raises(fe.FastembError, match="phrases"):
            fe.train_sgns(source, **{"phrases": phrases} | options)


def test_commands(city_lines, write, tmp_path, capsys):
    text = str(write("text.txt", "\n".join(["In New York.", "", *city_lines])))
    joined, saved, model = (str(tmp_path / name) for name in ("joined.txt", "phrases.fe", "model.fe"))
    learn = ["phrases", text, "--scoring", "npmi", "--threshold", "0.8", "--connectors", "of", "-q"]
    assert main([*learn, "--json"]) == 0
    assert json.loads(capsys.readouterr().out).keys() == {"new_york", "bank_of_england"}
    assert main([*learn, "-o", joined, "--save", saved]) == 0
    expected = [
        line.replace("New York", "new_york").replace("bank of england", "bank_of_england")
        for line in city_lines
    ]
    assert (tmp_path / "joined.txt").read_text().splitlines() == ["in new_york", "", *expected]
    assert main(["train", text, "-o", model, "--method", "cbow", "--phrases-from", saved, "-q"]) == 0
    assert main(["similar", model, "New York", "-k", "1"]) == 0 and capsys.readouterr().out.startswith("sea")
    assert main(["similar", model, "cat1++"]) == 1
    assert main(["info", saved]) == 0 and main(["count", text, "-o", model, "--phrases", "--overwrite"]) == 0
    assert main([*learn, "-o", text]) == 2
