"""A digest is a number by which `evaluate` knows a text whose label an encoder has learned."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastemb._counts.sparse_rows import balanced_spans
from fastemb._input.sources import open_source
from fastemb._sentences.encoding import Encoding
from fastemb._sentences.pooler import sentence_blocks
from fastemb._tokens.keys import Keys, keys_of_words

LEARNED_LABELS = "learned_labels"  # among the options of word vectors, which outlast their encoder's digests
_IDS_AT_ONCE = 1 << 20


def _word_keys(words: Sequence[str]) -> Keys:
    """Return each word's key, followed by two zeros, which MISSING and LINE_END index."""
    return np.append(keys_of_words(words), [0, 0])


def _sums(keys: Keys, ids: NDArray[np.int32]) -> Keys:
    """Return the sum of the keys in each line. The sums wrap around."""
    return np.diff(np.cumsum(keys[ids])[ids == -1], prepend=0)


def digests_of_ids(words: Sequence[str], ids: NDArray[np.int32], starts: NDArray[np.int64]) -> Keys:
    """Return each text's digest, the sum of its known words' keys. `starts` has the place of every line."""
    keys = _word_keys(words)
    bounds = np.append(starts, len(ids))
    stripes = balanced_spans(bounds, _IDS_AT_ONCE)
    return np.concatenate([_sums(keys, ids[bounds[start] : bounds[stop]]) for start, stop in stripes])


def digests_of_texts(words: Sequence[str], encoding: Encoding, texts: Sequence[str]) -> Keys:
    keys = _word_keys(words)
    blocks = sentence_blocks(open_source(texts))
    return np.concatenate(
        [_sums(keys, encoding.matcher.match(block.data, encoding.tokenizer).ids) for block in blocks]
    )
