"""Several defaults move with the size of a collection, from their values for few texts to those for many."""

import math

_FEW = 10_000
_MANY = 100_000


def by_size(size: int, for_few: float, for_many: float) -> float:
    """Interpolate between two positive values, by the logarithms of both them and the size."""
    share = math.log(min(max(size, _FEW), _MANY) / _FEW) / math.log(_MANY / _FEW)
    return round(for_few * (for_many / for_few) ** share, 4)


def sif_a(texts: int) -> float:
    """Return SIF's a, which is above the usual 0.001, as training also shortens the words that say little.

    Among many texts, only rare words tell one from the next.
    """
    return by_size(texts, 0.02, 0.003)
