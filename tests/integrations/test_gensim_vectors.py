"""Vectors go to and from gensim's KeyedVectors with their words, contexts and real counts."""

import numpy as np
from gensim.models import FastText, KeyedVectors, Word2Vec

import fastemb as fe
from fastemb.integrations.gensim import from_gensim, to_gensim


def test_gensim_round_trip(vectors):
    keyed = to_gensim(vectors)
    assert [word for word, _ in keyed.most_similar("cat0")] == [
        word for word, _ in vectors.most_similar("cat0", discount=0)
    ]
    back = from_gensim(keyed)
    assert back.words == vectors.words and np.array_equal(back.matrix, vectors.matrix)
    assert np.array_equal(back.counts, vectors.counts)


def test_gensim_models_bring_contexts_but_no_invented_counts(lines, vectors, tmp_path):
    model = Word2Vec([line.split() for line in lines], vector_size=8, epochs=1)
    found = from_gensim(model)
    assert np.array_equal(found.context_matrix, model.syn1neg) and found.counts[0] == vectors.counts[0]
    fe.export(vectors, tmp_path / "vectors.bin")
    assert (
        from_gensim(KeyedVectors.load_word2vec_format(tmp_path / "vectors.bin", binary=True)).counts is None
    )


def test_from_gensim_leaves_out_unused_rows():
    keyed = KeyedVectors(2, count=4)
    keyed.add_vector("a", [1, 2])
    keyed.add_vector("None", [3, 4])
    found = from_gensim(keyed)
    assert found.words == ["a", "None"] and found.matrix.tolist() == [[1, 2], [3, 4]]


def test_vectors_for_all_keeps_real_counts_alone(lines, vectors, tmp_path):
    def counts(keyed, *more):
        return from_gensim(keyed.vectors_for_all(["law3", "the", "cat1", *more], copy_vecattrs=True)).counts

    fe.export(vectors, tmp_path / "vectors.bin")
    assert counts(KeyedVectors.load_word2vec_format(tmp_path / "vectors.bin", binary=True)) is None
    trained = FastText([line.split() for line in lines], vector_size=8, epochs=1, bucket=99).wv
    assert counts(trained).tolist() == vectors.subset(["law3", "the", "cat1"]).counts.tolist()
    assert counts(trained, "unseen") is None
