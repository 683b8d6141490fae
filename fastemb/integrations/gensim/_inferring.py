"""This module runs `Doc2Vec.infer_vector` on our kernel.

It only reads the model, and keeps nothing between calls.
"""

import zlib
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._kernels.training.records import Inference
from fastemb.integrations.gensim._support import trained_words
from fastemb.integrations.gensim._text import thresholds_of
from fastemb.integrations.gensim._training import paths_of

_NONE = np.empty(0, np.int32)


def infer(model: Any, words: Sequence[str], rates: tuple[float, float], epochs: int) -> NDArray[np.float32]:
    """Return the vector of a new document.

    The model's `seed` and the known words decide all that is random. If no word is known, the unknown words
    take their place.
    """
    text = " ".join(words)  # as in gensim, this raises a TypeError for a token that is no string
    size, rows = trained_words(model), model.wv.vectors
    ids = np.fromiter(map(model.wv.key_to_index.get, words, repeat(size)), np.int32)
    ids = ids[ids.view(np.uint32) < size]
    paths = paths_of(model, ids) if model.hs else (np.zeros(len(ids) + 1, np.int64), _NONE, _NONE)
    matrices = (rows, model.syn1neg if model.negative else rows, model.syn1 if model.hs else rows)
    cumulative = model.cum_table.view(np.int32) if model.negative else _NONE
    windows = (
        0 if model.sg else int(model.window),
        bool(model.shrink_windows),
        not model.sg and not model.cbow_mean,
    )
    options = Inference(*windows, int(model.negative), int(epochs), float(rates[0]), float(rates[1]))
    content = ids.tobytes() if len(ids) else text.encode(errors="surrogatepass")
    key = zlib.crc32(content) << 31 | zlib.crc32(repr(model.seed).encode()) >> 1
    return _kernels.inference.infer(
        (ids, thresholds_of(model, ids), paths), matrices, cumulative, options, key
    )
