"""`weat` is the Word Embedding Association Test of Caliskan, Bryson and Narayanan (2017)."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError, DataError, UnknownWordError
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import random_seed, whole
from fastemb._base.threads import spans
from fastemb._models.axes import unit_vectors
from fastemb._models.terms import Word, is_several
from fastemb._models.word_model import WordModel, as_in_model, words_in

_ENTRIES_AT_ONCE = 1 << 20
_ROUNDING = 1e-12  # the same associations in another order may add up to a slightly different sum


@dataclass(frozen=True)
class Weat:
    """`weat` returns this record.

    Attributes:
        effect_size (float): The mean association of `x` less that of `y`, in sample standard deviations of
            all their words. It is positive if `x` leans more toward `a` than `y` does.
        p_value (float): The share of the ways to split the targets into two lists of the same sizes that
            give at least this effect. The test is one-sided.
        missing (list[str]): The words that have no vector, and were left out.
    """

    effect_size: float
    p_value: float
    missing: list[str]


def _has_vector(vectors: WordModel, word: str) -> bool:
    try:
        return bool(vectors[word].any())
    except UnknownWordError:
        return False


def _require_apart(vectors: WordModel, words: list[str], lists: str) -> None:
    """Refuse a word that stands twice, since it would count as two independent ones."""
    seen = set()
    for word in words:
        spelled = as_in_model(vectors, word)
        if spelled in seen:
            raise DataError(f"{word!r} stands twice in {lists}; each word may stand there once")
        seen.add(spelled)


def _all_splits(count: int, size: int) -> Iterator[NDArray[np.intp]]:
    """Yield every choice of `size` among `count` places, as blocks of rows."""
    choices = combinations(range(count), size)
    while block := list(islice(choices, max(1, _ENTRIES_AT_ONCE // size))):
        yield np.array(block)


def _random_splits(count: int, size: int, draws: int, seed: int) -> Iterator[NDArray[np.intp]]:
    """Yield `draws` random choices of `size` among `count` places, as blocks of rows."""
    generator = np.random.default_rng(seed)
    for start, stop in spans(draws, max(1, _ENTRIES_AT_ONCE // count)):
        places = np.tile(np.arange(count), (stop - start, 1))
        yield generator.permuted(places, axis=1)[:, :size]


def _p_value(associations: NDArray[np.float64], size: int, permutations: int, seed: int) -> float:
    """Return how often `size` of the associations add up to at least as much as the first `size` do."""
    count = len(associations)
    observed = associations[:size].sum() - _ROUNDING

    def as_high(splits: Iterator[NDArray[np.intp]]) -> int:
        return sum(int((associations[block].sum(axis=1) >= observed).sum()) for block in splits)

    ways = math.comb(count, size)
    if ways <= permutations:
        return as_high(_all_splits(count, size)) / ways
    # The observed split counts too, so that sampling never claims a probability of 0.
    return (1 + as_high(_random_splits(count, size, permutations, seed))) / (1 + permutations)


@checks_keywords
def weat(
    vectors: WordModel,
    x: Iterable[Word],
    y: Iterable[Word],
    a: Iterable[Word],
    b: Iterable[Word],
    *,
    permutations: int = 100_000,
    seed: int = 0,
) -> Weat:
    """Test whether two lists of target words differ in their association with two lists of attributes.

    A word's association is its mean cosine with `a` less its mean cosine with `b`.

    Args:
        vectors: The model.
        x: The first targets, such as flowers.
        y: The other targets, such as weapons.
        a: The first attributes, such as pleasant words.
        b: The other attributes, such as unpleasant words.
        permutations: The number of random splits of the targets to try. If there are no more splits than
            this, each is tried once, and the p-value is exact.

    Returns:
        The effect size, the p-value, and the words that were left out because they have no vector.

    Raises:
        ValueError: No word of a list has a vector, a word stands twice, or all targets have one association.
        TypeError: `vectors` is no model of words, or a list is a single word.
    """
    if not isinstance(vectors, WordModel):
        raise ArgumentTypeError(f"weat needs word vectors, not {vectors!r:.60}")
    permutations = whole("permutations", permutations)
    seed = random_seed(seed)
    known: dict[str, list[str]] = {}
    missing = []
    for name, given in {"x": x, "y": y, "a": a, "b": b}.items():
        if not is_several(given):
            raise ArgumentTypeError(f"{name} must be a list of words, not {given!r:.60}")
        words = words_in(vectors, given)
        known[name] = [word for word in words if _has_vector(vectors, word)]
        missing += [word for word in words if word not in known[name]]
        if not known[name]:
            raise DataError(f"{name} needs a word that has a vector, and {words!r:.60} has none")
    _require_apart(vectors, known["x"] + known["y"], "x and y")
    _require_apart(vectors, known["a"] + known["b"], "a and b")
    units = {name: unit_vectors(vectors, words, name) for name, words in known.items()}
    targets = np.vstack([units["x"], units["y"]])
    associations = targets @ (units["a"].mean(axis=0) - units["b"].mean(axis=0))
    spread = associations.std(ddof=1)
    if spread < _ROUNDING:
        raise DataError("all the targets have the same association, so there is no effect size")
    size = len(known["x"])
    effect_size = (associations[:size].mean() - associations[size:].mean()) / spread
    p_value = _p_value(associations, size, permutations, seed)
    return Weat(float(effect_size), p_value, list(dict.fromkeys(missing)))
