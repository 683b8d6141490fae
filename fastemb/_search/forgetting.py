"""An encoder that was trained for one index forgets the words that only its removed texts had."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fastemb._corpus.phrases import Phrases, parts_of_phrases, phrases_among
from fastemb._search.parts import Contents
from fastemb._search.postings import Postings
from fastemb._sentences.encoder import SentenceEncoder, with_vocabulary
from fastemb._tokens.keys import Keys, keys_of_words


def _are_terms(words: Sequence[str], postings: Sequence[Postings]) -> NDArray[np.bool_]:
    terms = np.concatenate([np.empty(0, np.int64), *(part.terms for part in postings)])
    return np.isin(keys_of_words(words), terms)


def _has_text_with_all(postings: Postings, keys: Keys) -> bool:
    common, *others = sorted((postings.rows[entries] for entries in postings.entries_of(keys)), key=len)
    for rows in others:
        if len(common):
            common = common[rows.take(np.searchsorted(rows, common), mode="clip") == common]
    return len(common) > 0


def _phrases_in_use(phrases: Phrases, postings: Sequence[Postings]) -> Iterator[str]:
    """Yield the phrases whose words all stand in one text. The postings do not tell in which order."""
    for phrase, words in parts_of_phrases(phrases):
        keys = keys_of_words(words)
        if any(_has_text_with_all(part, keys) for part in postings):
            yield phrase


def _rows_in_use(encoder: SentenceEncoder, contents: Contents) -> tuple[NDArray[np.intp], Phrases | None]:
    """Return the rows of the encoder's words that a remaining text has, and likewise its phrases."""
    postings = [part.keywords.without(part.removed) for part in contents.parts]
    words = encoder.vectors.words
    is_used = _are_terms(words, postings)
    phrases = encoder.vectors.phrases
    if phrases is not None:
        in_use = set(_phrases_in_use(phrases, postings))
        is_used |= [word in in_use for word in words]
        phrases = phrases_among(phrases, in_use)
    return np.flatnonzero(is_used), phrases


def without_removed_words(encoder: SentenceEncoder, contents: Contents) -> SentenceEncoder:
    return with_vocabulary(encoder, *_rows_in_use(encoder, contents))


def was_trained_for(encoder: SentenceEncoder, contents: Contents) -> bool:
    """Tell whether an index that was stored before release 0.4, and so does not say, trained its encoder.

    Such an encoder has learned from texts alone, and has no word that the index lacks.
    """
    if not contents.has_keywords or encoder.options.get("learned_from") not in ("texts", "nothing"):
        return False
    return len(_rows_in_use(encoder, contents)[0]) == len(encoder.vectors)
