"""To and from gensim's KeyedVectors. Both directions copy."""

from typing import Any

import numpy as np

from fastemb._base.errors import ArgumentTypeError, needs_extra
from fastemb._models.vectors import Vectors, require_dense

with needs_extra("gensim"):
    from gensim.models import KeyedVectors

__all__ = ["from_gensim", "to_gensim"]


def to_gensim(vectors: Vectors) -> Any:
    """KeyedVectors with the same rows, and with the attribute "count" if the counts are known."""
    require_dense(vectors, "to_gensim")
    keyed = KeyedVectors(vectors.dim)
    keyed.add_vectors(list(vectors.words), np.array(vectors.matrix))
    if vectors.counts is not None:
        keyed.expandos["count"] = np.array(vectors.counts)
    return keyed


def from_gensim(model: Any) -> Vectors:
    """From KeyedVectors, or from a Word2Vec model, whose context vectors come along."""
    keyed = getattr(model, "wv", model)
    if not isinstance(keyed, KeyedVectors):
        raise ArgumentTypeError(f"expected gensim's KeyedVectors or Word2Vec, not {model!r:.60}")
    counts = keyed.expandos.get("count")
    # Reading a file without counts, gensim makes up a countdown. Those are ranks, not frequencies.
    if counts is not None and (not counts.all() or (keyed is model and (np.diff(counts) == -1).all())):
        counts = None
    contexts = getattr(model, "syn1neg", None)
    fits = contexts is not None and contexts.shape == keyed.vectors.shape
    words = [str(key) for key in keyed.index_to_key]
    return Vectors(words, keyed.vectors.copy(), counts, context_matrix=np.array(contexts) if fits else None)
