"""Queries and encoders give the right answer to a user who sets no option."""

import pickle

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import fastemb as fe
from fastemb.integrations.sklearn import SentenceVectorizer

pytestmark = pytest.mark.filterwarnings("ignore:the model knows only")


def cosine(encoder, first, second):
    return cosine_similarity(encoder.encode([first, second]))[0, 1]


@pytest.mark.parametrize("name", ["vectors", "subword_vectors"])
def test_an_unknown_word_is_folded_as_the_text_was(request, name):
    model = request.getfixturevalue(name)
    for typed in ("CAT1", "Cat1", "ca\xadt1"):
        assert model.most_similar(typed) == model.most_similar("cat1")
        assert np.array_equal(model[[typed]], model[["cat1"]])
        assert typed not in model
    assert model.similarity("CAT1", "Law2") == model.similarity("cat1", "law2")
    assert model.predict(["CAT1"]) == model.predict(["cat1"])
    assert model.doesnt_match(["CAT1", "Cat2", "LAW3"]) == "LAW3"
    for objective in ("3cosadd", "3cosmul"):
        expected = model.analogy("cat1", "cat2", "law1", k=9, objective=objective)
        assert model.analogy("Cat1", "Cat2", "Law1", k=9, objective=objective) == expected


def test_ngrams_are_those_of_the_folded_word(subword_vectors):
    assert np.array_equal(subword_vectors["CATS"], subword_vectors["cats"])


def test_a_model_that_keeps_case_folds_nothing(lines):
    model = fe.train_sgns(lines, dim=4, epochs=1, tokenizer="whitespace")
    with pytest.raises(KeyError, match="did you mean 'cat1'"):
        model["CAT1"]


def test_a_phrase_is_found_as_it_is_typed(lines):
    text = lines + ["to New York", "in New York"] * 30
    phrases = fe.Phrases.learn(text, scoring="npmi", threshold=0.9)
    model = fe.train_sppmi(text, phrases=phrases)
    assert model.most_similar("New York") == model.most_similar("new_york")
    assert model.top_contexts("New York") == model.top_contexts("new_york")


def test_integers_in_a_list_are_ids():
    model = fe.Vectors([*map(str, range(1, 20))], np.random.default_rng(0).normal(size=(19, 8)))
    ids = [*range(1, 9)]
    assert model.most_similar(ids) == model.most_similar([*map(str, ids)])
    with pytest.raises(KeyError, match="999"):
        model.most_similar([*ids[:7], 999])
    with pytest.raises(fe.FastembError, match="may be a vector of this model or ids"):
        model.most_similar(np.array(ids))


@pytest.mark.parametrize(("name", "way"), [("vectors", "hash"), ("subword_vectors", "subwords")])
@pytest.mark.parametrize(
    "pair",
    [
        ("cat1 cat2 AB7731", "cat1 cat2 ZX9904"),
        ("expedite cat1 cat2", "actuate cat1 cat2"),
        ("cat1 cat2 law7731", "cat1 cat2 law7732"),  # the model knows the same n-grams of both
    ],
)
def test_texts_that_differ_in_an_unknown_token_differ(request, lines, name, way, pair):
    encoder = fe.SentenceEncoder.fit(request.getfixturevalue(name), lines)
    assert encoder.options["unknown"] == way
    assert cosine(encoder, *pair) < 0.98
    assert [found[:2] for found in encoder.index([*pair, pair[0]]).duplicates(0.99)] == [(0, 2)]


def test_the_model2vec_export_warns_of_what_it_drops(encoder, tmp_path):
    with pytest.warns(fe.FastembWarning, match="drops unknown tokens"):
        fe.export(encoder, tmp_path / "folder", format="model2vec")


@pytest.mark.parametrize("unknown", ["skip", "hash", "subwords"])
def test_a_token_list_is_looked_up_as_a_string_would_be(subword_vectors, lines, unknown):
    encoder = fe.SentenceEncoder.fit(subword_vectors, lines, unknown=unknown)
    lists = [["The", "Cat1", "LAW2", "."], [], ["Cats", "law1-law2", "a\nb"], ["?"]]
    strings = [" ".join(tokens) for tokens in lists]
    assert np.array_equal(encoder.encode(lists), encoder.encode(strings))
    assert np.array_equal(encoder.coverage(lists), encoder.coverage(strings))


def test_a_model_of_token_lists_finds_its_words_in_plain_text(sentences, tmp_path):
    text = [*sentences, *[["New", "York", "5"]] * 9]
    model = fe.train_sgns(
        text, dim=8, epochs=1, phrases=fe.Phrases.learn(text, threshold=0.99, scoring="npmi")
    )
    fe.SentenceEncoder.fit(model, text, unknown="skip").save(tmp_path / "encoder.fe")
    encoder = pickle.loads(pickle.dumps(fe.load(tmp_path / "encoder.fe")))
    typed = encoder.encode(["The cat1.", "(law1/Law2) new york!", "cat1 -5"])
    assert np.array_equal(typed, encoder.encode(["the cat1", "law1 law2 New York", "cat1"]))


@pytest.mark.filterwarnings("ignore:usif finds no word")
def test_components_need_enough_sentences(vectors, lines):
    paraphrases = ["the cat1 cat2 of cat3", "cat1 and cat2 cat4"]
    for texts in (paraphrases, paraphrases * 50):
        encoder = fe.SentenceEncoder.fit(vectors, texts)
        assert len(encoder.components) == encoder.options["components"] == 0
        assert cosine(encoder, *paraphrases) > 0.9
    assert len(fe.SentenceEncoder.fit(vectors, lines[:10]).components) == 1
    assert len(fe.SentenceEncoder.fit(vectors, lines[:35], method="usif").components) == 3


def test_the_vectorizer_normalises(lines):
    rows = SentenceVectorizer(train_options={"dim": 8, "epochs": 1}).fit_transform(lines)
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-5)
