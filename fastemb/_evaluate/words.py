"""This module finds a word model's answers to similarity pairs and analogies."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.cached import cached
from fastemb._base.threads import run_all, spans
from fastemb._evaluate.datasets import Analogies, Pairs
from fastemb._models.lengths import inverse_lengths, squared_lengths, unit_rows
from fastemb._models.vectors import ngrams_of
from fastemb._models.word_model import COSMUL_EPSILON, WordModel, rows_of, rows_of_pieces
from fastemb._tokens.tokenizer import DEFAULT_TOKENIZER, tokenizer_of

_DISTINCT_WORDS_AT_ONCE = 1024


class Candidates:
    """The candidates are the first `max_vocab` words of a model.

    Unless case counts, a word stands for its earliest variant, as in gensim. A model with subwords composes
    any other word, unless `max_vocab` is set. Such a word gets a row past the model's last.
    """

    def __init__(self, model: WordModel, max_vocab: int | None, case_sensitive: bool) -> None:
        tokenizer = tokenizer_of(model)
        self._model = model
        self._key: Callable[[str], str] = (
            str if case_sensitive else (tokenizer or DEFAULT_TOKENIZER).lenient.fold
        )
        self._has_folded_words = tokenizer is not None and not tokenizer.takes_prepared_text
        self._has_all_words = max_vocab is None
        self._composes = ngrams_of(model) is not None
        self._composed: dict[str, int] = {}
        words = model.words[:max_vocab]
        keys = self._key("\n".join(words)).split("\n")  # one call is ten times as fast
        if len(keys) != len(words):
            keys = [*map(self._key, words)]
        self._keys = keys
        self._rows = dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))

    @cached
    def groups(self) -> NDArray[np.int32]:
        """This array has for each word the row of its earliest variant."""
        return np.fromiter(map(self._rows.__getitem__, self._keys), np.int32, len(self._keys))

    def _row(self, word: str) -> int:
        row = self._rows.get(self._key(word), -1)
        if row >= 0 or not self._has_all_words or not (self._composes or rows_of_pieces(self._model, word)):
            return row
        spelling = self._key(word) if self._has_folded_words else word
        return self._composed.setdefault(spelling, len(self._model) + len(self._composed))

    def rows(self, items: list[list[str]]) -> NDArray[np.int32]:
        """Return the row of each word, or −1 if it has none."""
        known = {word: self._row(word) for word in sorted(set().union(*items))}
        return np.array([[known[word] for word in item] for item in items], np.int32)

    def count_composed(self, rows: NDArray[np.int32]) -> int:
        return len(np.unique(rows[rows >= len(self._model)]))

    def vectors(self, rows: NDArray[np.int32]) -> NDArray[np.float32]:
        outside = rows >= len(self._model)
        vectors = rows_of(self._model).take(np.where(outside, 0, rows))
        if outside.any():
            spellings = list(self._composed)
            vectors[outside] = self._model[[spellings[row] for row in rows[outside] - len(self._model)]]
        return vectors


class Outcome(NamedTuple):
    """An outcome has an entry in `values` for each item that is `covered`."""

    values: NDArray[Any]
    covered: NDArray[np.bool_]
    composed: int


def pair_cosines(model: WordModel, candidates: Candidates, pairs: Pairs) -> Outcome:
    rows = candidates.rows([list(pair) for pair in zip(pairs.first, pairs.second, strict=True)])
    covered = rows.min(axis=1) >= 0
    rows, cosines = rows[covered], np.empty(covered.sum())
    rows_of(model).inverse_lengths()  # refuses a damaged model
    for start, stop in spans(len(rows), max(1, (1 << 22) // model.dim)):
        first, second = (candidates.vectors(side) for side in rows[start:stop].T)
        scales = inverse_lengths(squared_lengths(first)) * inverse_lengths(squared_lengths(second)).astype(
            float
        )
        cosines[start:stop] = np.einsum("ij,ij->i", first, second, dtype=np.float64) * scales
    return Outcome(cosines, covered, candidates.count_composed(rows))


def _answers(
    model: WordModel, candidates: Candidates, questions: NDArray[np.int32], threads: int
) -> NDArray[np.int32]:
    """Answer the questions. They reuse few words, so one product with those words serves them all."""
    groups, (words, places) = candidates.groups, np.unique(questions, return_inverse=True)
    if len(words) > min(_DISTINCT_WORDS_AT_ONCE, max(3, (1 << 27) // model.dim)):
        return np.vstack(
            [_answers(model, candidates, half, threads) for half in np.array_split(questions, 2)]
        )
    asked, units = places.reshape(-1, 3).astype(np.int32), unit_rows(candidates.vectors(words))
    scores = np.tile(np.array([-4, -1], np.float32), (len(questions), 1))  # below any possible score
    answers = np.full((len(questions), 2), -1, np.int32)
    for start, stop in spans(len(groups), 4 * rows_of(model).rows_per_block(len(words))):
        block = (rows_of(model).on_threads(threads).cosines(units, start, stop), groups[start:stop])

        def improve(
            span: tuple[int, int], block: tuple[NDArray[np.float32], NDArray[np.int32]] = block
        ) -> None:
            part = slice(*span)
            _kernels.analogies.improve_answers(
                *block, asked[part], words, COSMUL_EPSILON, scores[part], answers[part]
            )

        run_all(improve, spans(len(questions), 2048), threads)
    return answers


def solve_analogies(model: WordModel, candidates: Candidates, analogies: Analogies, threads: int) -> Outcome:
    """Tell whether 3CosAdd and 3CosMul are right. An answer must be in the vocabulary to be found."""
    rows = candidates.rows(analogies.questions)
    covered = (rows.min(axis=1) >= 0) & (rows[:, 3] < len(model))
    rows = rows[covered]
    if not len(rows):
        return Outcome(np.empty((0, 2), np.bool_), covered, 0)
    correct = _answers(model, candidates, rows[:, :3], threads) == rows[:, 3:]
    return Outcome(correct, covered, candidates.count_composed(rows))
