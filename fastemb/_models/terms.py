"""What a query may hold: words, integer ids, vectors, and weights for them."""

import numbers
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from fastemb._base.errors import warn
from fastemb._base.options import real
from fastemb._base.words import word_list

Word = str | int
Term = Word | ArrayLike
Terms = Term | Sequence[Term | tuple[Term, float]] | Mapping[Word, float] | None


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


def _is_vector(listed: list[Any], words: Container[object], dim: int) -> bool:
    """Integers are ids, unless there are as many as a vector has."""
    if not listed or not isinstance(listed[0], float | int | np.number):
        return False
    if not all(_is_id(item) or isinstance(item, str) for item in listed):
        return True
    if len(listed) != dim or not all(map(_is_id, listed)):
        return False
    if all(item in words for item in listed):
        warn(f"{dim} integers are taken as one vector of this model; if they are ids, pass them as strings")
    return True


def _weighted(term: Any, dim: int) -> tuple[Any, float]:
    is_pair = isinstance(term, tuple) and len(term) == 2
    if is_pair and (dim != 2 or not isinstance(term[0], numbers.Real)):
        return as_word(term[0]), real("a weight", term[1])
    return as_word(term), 1.0


def weighted_terms(given: Any, words: Container[object], dim: int, sign: int = 1) -> list[tuple[Any, float]]:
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
    if _is_vector(listed := list(given), words, dim):
        return [(listed, sign)]
    return [(term, sign * weight) for term, weight in (_weighted(item, dim) for item in listed)]
