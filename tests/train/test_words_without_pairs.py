"""A word that occurs in no pair gets no untrained vector."""

import numpy as np
import pytest

import fastemb as fe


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
