"""An encoder that was trained for one index forgets the words that only its removed texts had."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from fastemb._corpus.phrases import Phrases, parts_of_phrases, phrases_among
from fastemb._counts.sparse_rows import offsets_of
from fastemb._input.strings import string_chunks
from fastemb._search.parts import Contents
from fastemb._search.postings import Postings
from fastemb._search.terms import TermRules, TokenTerms
from fastemb._sentences.encoder import SentenceEncoder, encoding_of, with_vocabulary


def _are_in_a_text(texts: Sequence[str], rules: TermRules, postings: Sequence[Postings]) -> NDArray[np.bool_]:
    """Tell for each short text whether all its words stand in one of the index. Their order is not known."""
    units = rules.units(b"".join(string_chunks([texts], "the words")) if texts else b"")
    is_spelling = rules.spellings(units)
    keys = units.keys[is_spelling]
    offsets = offsets_of(is_spelling)[np.append(0, units.ends)]
    sizes = np.diff(offsets)
    are_found = np.zeros(len(texts), np.bool_)
    for part in postings:
        has_each = np.diff(offsets_of(np.isin(keys, part.terms))[offsets]) == sizes
        are_found |= has_each & (sizes == 1)
        for row in np.flatnonzero(has_each & (sizes > 1) & ~are_found).tolist():
            entries = part.entries_of(keys[offsets[row] : offsets[row + 1]])
            are_found[row] = len(part.rows_with_all(*entries)) > 0
    return are_found


def _rows_in_use(
    encoder: SentenceEncoder, contents: Contents, rules: TermRules
) -> tuple[NDArray[np.intp], Phrases | None]:
    """Return the rows of the encoder's words that a remaining text has, and likewise its phrases."""
    postings = [part.keywords.without(part.removed) for part in contents.parts]
    words = encoder.vectors.words
    is_used = _are_in_a_text(words, rules, postings)
    phrases = encoder.vectors.phrases
    if phrases is not None:
        spelled_out = {phrase: " ".join(parts) for phrase, parts in parts_of_phrases(phrases)}
        in_use = set(compress(spelled_out, _are_in_a_text([*spelled_out.values()], rules, postings)))
        is_used |= [word in in_use for word in words]
        phrases = phrases_among(phrases, in_use)
    return np.flatnonzero(is_used), phrases


def without_removed_words(encoder: SentenceEncoder, contents: Contents, rules: TermRules) -> SentenceEncoder:
    return with_vocabulary(encoder, *_rows_in_use(encoder, contents, rules))


def was_trained_for(encoder: SentenceEncoder, contents: Contents) -> bool:
    """Tell whether an index that was stored before release 0.4, and so does not say, trained its encoder.

    Such an encoder has learned from texts alone, and has no word that the index lacks.
    """
    if not contents.has_keywords or encoder.options.get("learned_from") not in ("texts", "nothing"):
        return False
    rules = TokenTerms(encoding_of(encoder).tokenizer)
    return len(_rows_in_use(encoder, contents, rules)[0]) == len(encoder.vectors)
