"""This module parses the terms of a query: words, integer ids, vectors, and weights for them."""

import difflib
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from fastemb._base.errors import ArgumentTypeError, OptionError
from fastemb._base.options import real
from fastemb._base.words import word_list
from fastemb._corpus.phrases import Phrases
from fastemb._tokens.characters import UNSPACED, in_word
from fastemb._tokens.splitting import Tokenizer
from fastemb._tokens.tokenizer import DEFAULT_TOKENIZER

Word = str | int
Term = Word | ArrayLike
Terms = Term | Sequence[Term | tuple[Term, float]] | Mapping[Word, float] | None
_INTEGER = re.compile("-?[0-9]+")
_WORDS_THAT_SHOW_IDS = 1000
_WORDS_SEARCHED_FOR_SPELLINGS = 200_000
_SURROGATE = re.compile("[\ud800-\udfff]")  # stands for a byte that is no UTF-8


def is_id(term: object) -> bool:
    return isinstance(term, numbers.Integral) and not isinstance(term, bool)


def is_several(given: object) -> TypeGuard[Iterable[Any]]:
    return (
        isinstance(given, Iterable) and not isinstance(given, str | bytes) and getattr(given, "ndim", 1) > 0
    )


def as_word(term: Any) -> Any:
    """Return an id's word, which is its decimal string. Any other term stays as it is."""
    term = term.item() if isinstance(term, np.ndarray) and not term.ndim else term
    return str(term) if not isinstance(term, str) and is_id(term) else term


def are_integer_ids(words: Sequence[str], tokenizer: Tokenizer | None) -> bool:
    """Tell whether a vocabulary is one of ids, by its first words.

    Some ids may have letters, as product codes do. Running text, too, may be mostly numbers.
    """
    sample = words[:_WORDS_THAT_SHOW_IDS]
    integers = sum(1 for word in sample if _INTEGER.fullmatch(word))
    is_running_text = tokenizer is not None and not tokenizer.takes_prepared_text
    return integers == len(sample) if is_running_text else 2 * integers >= len(sample)


def as_words(words: Iterable[Word]) -> list[str]:
    return word_list([as_word(word) for word in words] if is_several(words) else words)  # type: ignore[arg-type]


def spelled_as_in_text(word: str, tokenizer: Tokenizer | None, phrases: Phrases | None) -> str:
    """Return the word in the training text's case, and joined if it is a phrase.

    Punctuation stays, as C++ is not C.
    """
    folded = word if tokenizer is None or tokenizer.takes_prepared_text else tokenizer.fold(word)
    if phrases is None or folded.isalnum() or _SURROGATE.search(word):
        return folded
    tokens = phrases.join(word)
    return tokens[0] if len(tokens) == 1 and tokens[0] in phrases.scores else folded


def pieces_of(word: str, tokenizer: Tokenizer | None) -> list[str]:
    """Return the words that the tokenizer finds in a word of Chinese or its kin, or none for any other.

    Readers and dictionaries often disagree on where such a word ends.
    """
    if tokenizer is None or not tokenizer.lenient.segments or not UNSPACED.search(word):
        return []
    return tokenizer.lenient.split_text(word) if all(map(in_word, word)) else []


def _is_vector(given: Any, listed: list[Any], dim: int) -> bool:
    """Tell whether a list of terms is one vector.

    Integers are ids. Only an array of a vector's length leaves doubt about that, and it is refused.
    """
    if not listed or not isinstance(listed[0], float | int | np.number):
        return False
    if not all(is_id(item) or isinstance(item, str) for item in listed):
        return True
    if isinstance(given, np.ndarray) and len(listed) == dim:
        raise ArgumentTypeError(
            f"an array of {dim} integers may be a vector of this model or ids; pass floats for a vector "
            "(array.astype(float)), or a list for ids (array.tolist())"
        )
    return False


def _weighted(term: Any, dim: int) -> tuple[Any, float]:
    is_pair = isinstance(term, tuple) and len(term) == 2
    if is_pair and (dim != 2 or not isinstance(term[0], numbers.Real)):
        return term[0], real("a weight", term[1])
    return term, 1.0


def weighted_terms(given: Any, dim: int) -> list[tuple[Any, float]]:
    """Return each word, id or vector with its weight."""
    if given is None:
        return []
    if not is_several(given):
        return [(given, 1.0)]
    match given:
        case tuple((str(), numbers.Real())):
            given = [given]
    if isinstance(given, Mapping):
        return [(term, real("a weight", weight)) for term, weight in given.items()]
    listed = list(given)
    if _is_vector(given, listed, dim):
        return [(listed, 1.0)]
    return [_weighted(item, dim) for item in listed]


def subtracted_terms(negative: Any, dim: int) -> list[tuple[Any, float]]:
    """Return the terms of `negative`, with weights that subtract them."""
    terms = weighted_terms(negative, dim)
    for term, weight in terms:
        if weight < 0:  # gensim subtracts such a term, and arithmetic would add it
            raise OptionError(
                f"{term!r:.60} has the weight {weight:g} in negative, which subtracts it already; "
                f"give it the weight {-weight:g}, or move it to positive"
            )
    return [(term, -weight) for term, weight in terms]


def spelling_hint(word: str, words: Sequence[str]) -> str:
    folded = DEFAULT_TOKENIZER.fold(word)
    near = [w for w in words[:_WORDS_SEARCHED_FOR_SPELLINGS] if abs(len(w) - len(word)) <= 2]
    matches = [w for w in near if w.lower() == folded] + difflib.get_close_matches(folded, near, 3, 0.7)
    return f"; did you mean {', '.join(map(repr, dict.fromkeys(matches)))}?" if matches else ""
