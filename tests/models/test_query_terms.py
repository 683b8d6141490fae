"""A query finds a word, a phrase or an id as the user types it."""

import numpy as np
import pytest

import fastemb as fe

pytestmark = pytest.mark.filterwarnings("ignore:the model knows only")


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


@pytest.mark.parametrize("negative", [[("law1", -1.0)], ("law1", -2), {"law1": -1}])
def test_a_negative_weight_among_the_subtracted_terms_is_refused(vectors, negative):
    with pytest.raises(fe.FastembError, match="subtracts it already"):
        vectors.most_similar(positive=["cat1"], negative=negative)
    subtracted = vectors.most_similar(positive=["cat1"], negative=[("law1", 1.0)])
    assert subtracted == vectors.most_similar(positive=["cat1", ("law1", -1.0)])


@pytest.mark.parametrize("tokenizer", ["words", "whitespace", None])
@pytest.mark.parametrize(
    "query",
    [
        lambda model, term: model[term],
        lambda model, term: model[[term]],
        lambda model, term: model.most_similar(term),
        lambda model, term: model.most_similar(positive=["a", term]),
        lambda model, term: model.similarity("a", term),
        lambda model, term: model.analogy("a", "b", term),
        lambda model, term: model.doesnt_match(["a", "b", term]),
        lambda model, term: model.index(term),
        lambda model, term: model.subset([term]),
    ],
)
def test_an_integer_is_no_word_of_running_text(tokenizer, query):
    model = fe.Vectors(["a", "b", "c", "0", "5"], np.eye(5), tokenizer=tokenizer)
    query(model, "0")
    for number in (0, np.int64(0)):
        with pytest.raises(fe.FastembError, match=r"not integer ids.*model\.words\[0\]"):
            query(model, number)
    assert 0 not in model and "0" in model


def test_ids_may_come_as_text_or_have_letters():
    assert fe.train_sgns(["1 2 3"] * 9, dim=4, subsample=0).index(1) == 0
    assert fe.Vectors(["85123A", "22423", "47566"], np.eye(3)).index(22423) == 1
