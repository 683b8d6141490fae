"""What the rows under training stand for: how they start, and how they become a model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OptionError
from fastemb._base.option_records import SavedOptions
from fastemb._corpus.phrases import Phrases
from fastemb._models.dense_rows import handed_over
from fastemb._models.vectors import Vectors, warn_if_ngrams_are_lost
from fastemb._train.continuing import copy_known_contexts, copy_known_words, with_old_words
from fastemb._train.parameters import Parameters, fill_randomly
from fastemb._train.plans import Bags


class Lexicon(NamedTuple):
    """The names of a model's rows, and how text becomes them."""

    words: list[str]
    contexts: list[str]
    counts: NDArray[np.int64] | None = None
    tokenizer: str | None = None
    phrases: Phrases | None = None

    def require_like(self, init: Vectors) -> None:
        if self.tokenizer is None:
            return
        if init.tokenizer not in (None, self.tokenizer):
            raise OptionError(
                f"init has the tokenizer {init.tokenizer!r} and the new text has {self.tokenizer!r}"
            )
        if init.phrases is not None and init.phrases != self.phrases:
            raise OptionError("init has other phrases than the new text; read it with phrases=init.phrases")


class Layout:
    """A row for each word, and one for each context."""

    bags: Bags | None = None

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.row_counts = lexicon, (len(lexicon.words), len(lexicon.contexts))
        self.saved: SavedOptions = {}  # what it takes, beside the words, to lay the rows out again

    def start(self, parameters: Parameters, seed: int, init: Vectors | None) -> None:
        fill_randomly(parameters.words, np.random.default_rng(seed))
        if init is not None:
            warn_if_ngrams_are_lost(init, "training on without n-grams")
            copy_known_words(parameters, self.lexicon.words, init)
            copy_known_contexts(parameters, self.lexicon.contexts, init)

    def model(
        self, rows: NDArray[np.float32], contexts: NDArray[np.float32] | None, init: Vectors | None
    ) -> Vectors:
        lexicon = self.lexicon
        vectors = Vectors(
            lexicon.words,
            handed_over(rows),
            lexicon.counts,
            context_matrix=contexts,
            contexts=None if contexts is None else lexicon.contexts,
            tokenizer=lexicon.tokenizer,
        )
        if init is not None:
            vectors = with_old_words(vectors, init)
        vectors.phrases = lexicon.phrases
        return vectors
