"""An encoder matches the tokens of strings and of lists to its words, and tells unknown tokens apart."""

import pickle

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import fastemb as fe


def cosine(encoder, first, second):
    return cosine_similarity(encoder.encode([first, second]))[0, 1]


@pytest.mark.filterwarnings("ignore:the model knows only")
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


@pytest.mark.filterwarnings("ignore:the model knows only")
@pytest.mark.parametrize("unknown", ["skip", "hash", "subwords"])
def test_a_token_list_is_looked_up_as_a_string_would_be(subword_vectors, lines, unknown):
    encoder = fe.SentenceEncoder.fit(subword_vectors, lines, unknown=unknown)
    lists = [["The", "Cat1", "LAW2", "."], [], ["Cats", "law1-law2", "a\nb"], ["?"]]
    strings = [" ".join(tokens) for tokens in lists]
    assert np.array_equal(encoder.encode(lists), encoder.encode(strings))
    assert np.array_equal(encoder.coverage(lists), encoder.coverage(strings))


@pytest.mark.filterwarnings("ignore:the model knows only")
def test_a_model_of_token_lists_finds_its_words_in_plain_text(sentences, tmp_path):
    text = [*sentences, *[["New", "York", "5"]] * 9]
    model = fe.train_sgns(
        text, dim=8, epochs=1, phrases=fe.Phrases.learn(text, threshold=0.99, scoring="npmi")
    )
    fe.SentenceEncoder.fit(model, text, unknown="skip").save(tmp_path / "encoder.fe")
    encoder = pickle.loads(pickle.dumps(fe.load(tmp_path / "encoder.fe")))
    typed = encoder.encode(["The cat1.", "(law1/Law2) new york!", "cat1 -5"])
    assert np.array_equal(typed, encoder.encode(["the cat1", "law1 law2 New York", "cat1"]))
