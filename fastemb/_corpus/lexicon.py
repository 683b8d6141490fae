"""A corpus hands its lexicon on to its counts, and to every model that is made of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._corpus.phrases import Phrases
from fastemb._tokens.splitting import Tokenizer


class Lexicon(NamedTuple):
    """A lexicon has the names of a model's rows, and says how text becomes them."""

    words: list[str]
    contexts: list[str]
    counts: NDArray[np.int64] | None = None
    tokenizer: Tokenizer | None = None
    phrases: Phrases | None = None

    def of_rows(self, rows: NDArray[np.intp]) -> "Lexicon":
        """Return the lexicon of these rows' words alone. Contexts that are not the words all stay."""
        words = [self.words[row] for row in rows.tolist()]
        return self._replace(
            words=words,
            contexts=words if self.contexts is self.words else self.contexts,
            counts=None if self.counts is None else self.counts[rows],
        )
