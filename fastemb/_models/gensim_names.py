"""This module tells a user of gensim's `KeyedVectors` what each of its attributes is here."""

from fastemb._base.errors import FastembError

OUR_CALLS = {
    "add_vector": "fe.Vectors([*vectors.words, word], np.vstack([vectors.matrix, row]))",
    "add_vectors": "fe.Vectors([*vectors.words, *words], np.vstack([vectors.matrix, rows]))",
    "distance": "1 - vectors.similarity(a, b)",
    "evaluate_word_analogies": "fe.evaluate(vectors, path)",
    "evaluate_word_pairs": "fe.evaluate(vectors, path)",
    "get_index": "vectors.index(word)",
    "get_vecattr": "vectors.counts[vectors.index(word)]",
    "get_vector": "vectors[word]",
    "has_index_for": "word in vectors",
    "index2entity": "vectors.words",
    "index2word": "vectors.words",
    "index_to_key": "vectors.words",
    "key_to_index": "vectors.index(word)",
    "load": "fastemb.integrations.gensim.from_gensim(KeyedVectors.load(path))",
    "load_word2vec_format": "fe.load(path)",
    "most_similar_cosmul": 'vectors.analogy(a, b, c, objective="3cosmul")',
    "most_similar_to_given": "max(words, key=lambda other: vectors.similarity(word, other))",
    "n_similarity": "vectors.similarity(vectors[first].mean(axis=0), vectors[second].mean(axis=0))",
    "save_word2vec_format": 'fe.export(vectors, path, format="word2vec-text")',
    "similar_by_key": "vectors.most_similar(word)",
    "similar_by_vector": "vectors.most_similar(vector)",
    "similar_by_word": "vectors.most_similar(word)",
    "vector_size": "vectors.dim",
    "vectors": "vectors.matrix",
    "vectors_for_all": "vectors.subset(words)",
    "vocab": "vectors.words",
    "word_vec": "vectors[word]",
}
ONLY_IN_GENSIM = (
    "add_lifecycle_event",
    "allocate_vecattrs",
    "closer_than",
    "cosine_similarities",
    "distances",
    "fill_norms",
    "get_mean_vector",
    "get_normed_vectors",
    "init_sims",
    "intersect_word2vec_format",
    "log_accuracy",
    "log_evaluate_word_pairs",
    "rank",
    "rank_by_centrality",
    "relative_cosine_similarity",
    "resize_vectors",
    "set_vecattr",
    "similarity_unseen_docs",
    "sort_by_descending_frequency",
    "unit_normalize_all",
    "vectors_norm",
    "wmdistance",
    "words_closer_than",
)


class GensimAttributeError(FastembError, AttributeError):
    """A model was asked for an attribute that gensim has and we lack."""


def missing_attribute(model: object, name: str) -> AttributeError:
    """Return the error for an attribute that the model lacks, with a hint if it is one of gensim's."""
    problem = f"{type(model).__name__!r} object has no attribute {name!r}"
    if name in OUR_CALLS:
        return GensimAttributeError(f"{problem}; that is gensim's name, and here it is {OUR_CALLS[name]}")
    if name in ONLY_IN_GENSIM:
        return GensimAttributeError(
            f"{problem}; that is gensim's, so call it on fastemb.integrations.gensim.to_gensim(vectors)"
        )
    return AttributeError(problem, name=name, obj=model)
