"""spaCy finds the vectors that `to_spacy` puts into a Vocab."""

import pickle

import numpy as np
import pytest


def test_spacy(vectors):
    import spacy

    from fastemb.integrations.spacy import to_spacy

    nlp = spacy.blank("en")
    to_spacy(vectors, nlp.vocab)
    first, second, unknown = nlp("The cat1 dog")
    assert np.array_equal(first.vector, vectors["the"]) and not unknown.has_vector
    assert first.similarity(second) == pytest.approx(vectors.similarity("the", "cat1"), abs=1e-5)


def test_spacy_finds_vectors_without_a_vocab_and_after_saving(vectors, tmp_path):
    import spacy

    from fastemb.integrations.spacy import to_spacy

    nlp = spacy.blank("en")
    to_spacy(vectors, nlp.vocab)
    nlp.to_disk(tmp_path / "nlp")
    assert np.array_equal(nlp("tHe").vector, vectors["the"])
    for vocab in (
        to_spacy(vectors),
        spacy.load(tmp_path / "nlp").vocab,
        pickle.loads(pickle.dumps(nlp)).vocab,
    ):
        assert all(np.array_equal(vocab[word].vector, vectors["the"]) for word in ("the", "The", "THE"))
        assert vocab.strings[vocab.vectors.most_similar(vectors[["cat1"]])[0][0, 0]] == "cat1"


def test_spacy_prunes_to_the_most_frequent_words(vectors):
    from fastemb.integrations.spacy import to_spacy

    (vocab := to_spacy(vectors)).prune_vectors(20)
    assert len(np.unique(vocab.vectors.data, axis=0)) == 20
    assert all(np.array_equal(vocab[word].vector, vectors[word]) for word in vectors.words[:15])
