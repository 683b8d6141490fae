"""This module puts word vectors into a spaCy Vocab."""

from typing import Any

import numpy as np

from fastemb._base.errors import ArgumentTypeError, DataError, needs_extra
from fastemb._formats.vector_rows import is_utf8
from fastemb._models.vectors import Vectors, require_dense, warn_if_ngrams_are_lost
from fastemb._tokens.tokenizer import tokenizer_of

with needs_extra("spacy"):
    import spacy.vectors
    import spacy.vocab

__all__ = ["to_spacy"]
_LEAST_LOG_PROBABILITY = -19.9  # spaCy gives -20 to a word that it does not list


def to_spacy(vectors: Vectors, vocab: Any = None) -> Any:
    """Put word vectors into a spaCy vocabulary.

    If the model's tokenizer lower-cased its text, spaCy looks each token up by its lower case. Once spaCy has
    saved the vocabulary, it finds a word in lower case, in capitals and capitalised.

    Args:
        vectors: Dense word vectors.
        vocab: The vocabulary whose vectors are replaced, such as `nlp.vocab`. By default a new one is made.

    Returns:
        The vocabulary.

    Raises:
        TypeError: `vectors` are not dense `Vectors`.
    """
    require_dense(vectors, "to_spacy")
    vocab = spacy.blank("xx").vocab if vocab is None else vocab  # a bare Vocab knows no lower case
    if not isinstance(vocab, spacy.vocab.Vocab):
        raise ArgumentTypeError(f"expected a spaCy Vocab, such as nlp.vocab, not {vocab!r:.60}")
    unfit = [word for word in vectors.words if not is_utf8(word)]
    if unfit:
        raise DataError(f"spaCy cannot hold the word {unfit[0]!r}; leave it out with Vectors.subset")
    warn_if_ngrams_are_lost(vectors, "to_spacy")
    tokenizer = tokenizer_of(vectors)
    folds = tokenizer is not None and not tokenizer.takes_prepared_text
    table = spacy.vectors.Vectors(
        strings=vocab.strings, data=np.array(vectors.matrix), attr="LOWER" if folds else "ORTH"
    )
    # spaCy forgets `attr` when it saves, so the usual cases get keys too. A row is named by its last key.
    for row, word in enumerate(vectors.words):
        cases = {word.upper(), word.title(), word.capitalize()} if folds else set()
        for spelling in [*sorted(case for case in cases if case.lower() == word != case), word]:
            table.add(vocab.strings.add(spelling), row=row)
    vocab.vectors = table
    if folds and not vocab.lookups.has_table("lexeme_prob"):
        # `prune_vectors` keeps the likeliest keys, which should be the words and not their other cases.
        counts = np.ones(len(vectors)) if vectors.counts is None else vectors.counts + 1.0
        logs = np.maximum(np.log(counts / counts.sum()), _LEAST_LOG_PROBABILITY)
        vocab.lookups.add_table("lexeme_prob", dict(zip(vectors.words, logs.tolist(), strict=True)))
    return vocab
