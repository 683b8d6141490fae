"""A token's key is a 64-bit hash, by which it is known where there is no vocabulary."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.words import pack_words
from fastemb._tokens.splitting import Tokens

Keys = NDArray[np.int64]


def keys_of(tokens: Tokens) -> Keys:
    keys = np.empty(len(tokens.offsets) - 1, np.int64)
    _kernels.keywords.hash_tokens(*tokens, keys)
    return keys


def keys_of_words(words: Sequence[str]) -> Keys:
    return keys_of(Tokens(*pack_words(words)))
