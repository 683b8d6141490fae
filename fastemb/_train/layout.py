"""A layout says what the rows under training stand for, how they start, and how they become a model."""

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OptionError
from fastemb._base.option_records import SavedOptions
from fastemb._base.threads import spans
from fastemb._corpus.lexicon import Lexicon
from fastemb._kernels.training.records import Bags
from fastemb._models.vectors import Vectors, vectors_of, warn_if_ngrams_are_lost
from fastemb._saved.planned import ModelSize
from fastemb._train.continuing import copy_known_contexts, copy_known_words, with_old_words
from fastemb._train.parameters import Parameters


def _closed_up(rows: NDArray[np.float32], kept: NDArray[np.intp]) -> NDArray[np.float32]:
    """Move the kept rows to the front and return them. They move in place, as a second matrix may not fit."""
    for start, stop in spans(len(kept), 4096):
        rows[start:stop] = rows[kept[start:stop]]
    return rows[: len(kept)]


class Layout:
    """This layout has a row for each word, and one for each context.

    Training never moves the rows of the words that are `untrained`, so the model leaves those out.
    """

    bags: Bags | None = None
    untrained: NDArray[np.bool_] | None = None
    state_floats = 0  # that the optimiser keeps before each vector

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.row_counts = lexicon, (len(lexicon.words), len(lexicon.contexts))
        self.saved: SavedOptions = {}  # what it takes, beside the words, to lay the rows out again

    def size(self, dim: int) -> ModelSize:
        words = self.lexicon.words
        return ModelSize(len(words), sum(map(len, words)), dim, len(self.lexicon.contexts))

    def require_like(self, init: Vectors) -> None:
        if self.lexicon.tokenizer is None:
            return
        if init.tokenizer not in (None, self.lexicon.tokenizer.name):
            raise OptionError(
                f"init has the tokenizer {init.tokenizer!r} and the new text has "
                f"{self.lexicon.tokenizer.name!r}"
            )
        if init.phrases is not None and init.phrases != self.lexicon.phrases:
            raise OptionError("init has other phrases than the new text; read it with phrases=init.phrases")

    def start(self, parameters: Parameters, seed: int, init: Vectors | None) -> None:
        parameters.fill_randomly(seed)
        if init is not None:
            self.copy_known(parameters, init)

    def copy_known(self, parameters: Parameters, init: Vectors) -> None:
        warn_if_ngrams_are_lost(init, "training on without n-grams")
        copy_known_words(parameters, self.lexicon.words, init)
        copy_known_contexts(parameters, self.lexicon.contexts, init)

    def clear_untrained(self, parameters: Parameters, init: Vectors | None) -> None:
        """Zero the rows of untrained words that `init` lacks. Zeros stand for no vector in any that stay."""
        words = self.lexicon.words
        untrained = [] if self.untrained is None else np.flatnonzero(self.untrained).tolist()
        rows = [row for row in untrained if init is None or words[row] not in init]
        parameters.words[rows] = 0
        if self.lexicon.contexts is words:
            parameters.contexts[rows] = 0

    def _kept_rows(self) -> NDArray[np.intp]:
        """Return the rows of the trained words and of all phrases, since the model goes on joining those."""
        words, phrases = self.lexicon.words, self.lexicon.phrases
        is_kept = np.ones(len(words), np.bool_) if self.untrained is None else ~self.untrained
        if phrases is not None:
            for row in np.flatnonzero(~is_kept):
                is_kept[row] = words[row] in phrases.scores
        return np.flatnonzero(is_kept)

    def model(
        self, rows: NDArray[np.float32], contexts: NDArray[np.float32] | None, init: Vectors | None
    ) -> Vectors:
        lexicon = self.lexicon
        kept = self._kept_rows()
        if len(kept) < len(lexicon.words):
            lexicon = lexicon.of_rows(kept)
            rows = _closed_up(rows, kept)
            if contexts is not None and lexicon.contexts is lexicon.words:
                contexts = _closed_up(contexts, kept)
        vectors = vectors_of(lexicon, rows, contexts)
        return vectors if init is None else with_old_words(vectors, init)
