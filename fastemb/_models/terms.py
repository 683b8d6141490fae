"""What a query may hold: words, integer ids, vectors, and weights for them."""

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from fastemb._base.errors import ArgumentTypeError
from fastemb._base.options import real
from fastemb._base.words import word_list
from fastemb._corpus.phrases import Phrases
from fastemb._tokens.characters import Tokenizer, fold

Word = str | int
Term = Word | ArrayLike
Terms = Term | Sequence[Term | tuple[Term, float]] | Mapping[Word, float] | None
_SURROGATE = re.compile("[\ud800-\udfff]")  # stands for a byte that is no UTF-8


def _is_id(term: object) -> bool:
    return isinstance(term, numbers.Integral) and not isinstance(term, bool)


def is_several(given: object) -> TypeGuard[Iterable[Any]]:
    return (
        isinstance(given, Iterable) and not isinstance(given, str | bytes) and getattr(given, "ndim", 1) > 0
    )


def as_word(term: Any) -> Any:
    """An id's word is its decimal string. Anything else stays as it is."""
    term = term.item() if isinstance(term, np.ndarray) and not term.ndim else term
    return str(term) if not isinstance(term, str) and _is_id(term) else term


def as_words(words: Iterable[Word]) -> list[str]:
    return word_list([as_word(word) for word in words] if is_several(words) else words)  # type: ignore[arg-type]


def spelled_as_in_text(word: str, tokenizer: Tokenizer | None, phrases: Phrases | None) -> str:
    """In the training text's case, and joined if it is a phrase. Punctuation stays, as C++ is not C."""
    folded = fold(word, tokenizer) if tokenizer and tokenizer.finds_words else word
    if phrases is None or folded.isalnum() or _SURROGATE.search(word):
        return folded
    tokens = phrases.join(word)
    return tokens[0] if len(tokens) == 1 and tokens[0] in phrases.scores else folded


def _is_vector(given: Any, listed: list[Any], dim: int) -> bool:
    """Integers are ids. Only an array of a vector's length leaves doubt about that."""
    if not listed or not isinstance(listed[0], float | int | np.number):
        return False
    if not all(_is_id(item) or isinstance(item, str) for item in listed):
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
        return as_word(term[0]), real("a weight", term[1])
    return as_word(term), 1.0


def weighted_terms(given: Any, dim: int, sign: int = 1) -> list[tuple[Any, float]]:
    """Each word or vector with its weight."""
    if given is None:
        return []
    if not is_several(given):
        return [(as_word(given), sign)]
    match given:
        case tuple((str(), numbers.Real())):
            given = [given]
    if isinstance(given, Mapping):
        return [(as_word(term), sign * real("a weight", weight)) for term, weight in given.items()]
    listed = list(given)
    if _is_vector(given, listed, dim):
        return [(listed, sign)]
    return [(term, sign * weight) for term, weight in (_weighted(item, dim) for item in listed)]
