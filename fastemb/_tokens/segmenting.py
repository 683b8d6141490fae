"""ICU's dictionaries find the words of Chinese, Japanese, Thai, Lao, Khmer and Burmese."""

import numpy as np

from fastemb import _kernels
from fastemb._tokens.characters import UNSPACED, character_table
from fastemb._tokens.splitting import Tokens

_CONTEXT_CHARACTERS = 200


def _words_of(text: str) -> list[str]:
    """Return ICU's segments. It holds the GIL meanwhile, so threads cannot share this work."""
    from icu4py.breakers import WordBreaker  # only now, as it maps 30 MB of dictionaries

    return list(WordBreaker(text, "und"))


def segmented(tokens: Tokens) -> Tokens:
    """Cut the tokens around each run of a script without spaces, and between the run's words."""
    length = int(tokens.offsets[-1])
    # A run has three bytes or more.
    runs = np.empty(length * 4 // 3, np.uint8)
    spans = np.empty((length // 3, 2), np.int64)
    count, size = _kernels.segments.gather_runs(*tokens, character_table(), runs, spans)
    if not count:
        return tokens
    words = _words_of(str(runs.data[:size], "utf-8"))
    marked = np.frombuffer(chr(_kernels.segments.WORD_END).join(words).encode(), np.uint8)
    offsets = np.empty(len(tokens.offsets) + len(words) + count, np.int64)
    return Tokens(tokens.text, offsets[: _kernels.segments.cut_runs(*tokens, spans[:count], marked, offsets)])


def last_word_boundary(text: str) -> int:
    """Return a place near the end of a text at which a word of such a script starts, or 0."""
    tail = text[-_CONTEXT_CHARACTERS:]
    if not UNSPACED.search(tail):
        return 0
    words = _words_of(tail)
    # The words at either end of the tail may be cut off, so those in the middle are the surest.
    later = words[len(words) // 2 :]
    return len(text) - sum(map(len, later)) if len(later) < len(words) else 0
