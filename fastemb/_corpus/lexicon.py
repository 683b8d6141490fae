"""What a corpus hands on to its counts and to every model that is made of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._corpus.phrases import Phrases


class Lexicon(NamedTuple):
    """The names of a model's rows, and how text becomes them."""

    words: list[str]
    contexts: list[str]
    counts: NDArray[np.int64] | None = None
    tokenizer: str | None = None
    phrases: Phrases | None = None
