"""The items with the highest probability, summed over what is in a basket."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError
from fastemb._base.threads import spans
from fastemb._base.words import index_words
from fastemb._models.dense_rows import DenseRows
from fastemb._models.ranking import top_k
from fastemb._models.terms import Word, as_word, is_several
from fastemb._models.word_model import Neighbor

Matrix = NDArray[np.float32]
_SCORES_AT_ONCE = 1 << 23


def _softmax(logits: Matrix) -> Matrix:
    """Of each row, in place."""
    logits -= logits.max(axis=1, keepdims=True)
    logits /= np.exp(logits, out=logits).sum(axis=1, keepdims=True)
    return logits


def _known(names: Any, keys: dict[str, int], what: str) -> list[int]:
    if not is_several(names):
        raise ArgumentTypeError(f"{what} must be a list of items, not {names!r:.60}")
    return sorted({keys[name] for name in map(as_word, names) if isinstance(name, str) and name in keys})


class Recommender:
    """The items are a model's contexts. An item's key is its row, and those of other words follow."""

    def __init__(
        self, words: list[str], rows: DenseRows, items: list[str], item_rows: Matrix, log_noise: Matrix
    ) -> None:
        self._rows, self._items, self._item_rows, self._log_noise = rows, items, item_rows, log_noise
        self._item_keys = index_words(items)
        others = [word for word in words if word not in self._item_keys]
        self._keys = self._item_keys | {word: key for key, word in enumerate(others, len(items))}
        self._word_rows = np.full(len(self._keys), -1)
        self._word_rows[[self._keys[word] for word in words]] = np.arange(len(words))
        self._rows_at_once = max(1, _SCORES_AT_ONCE // len(self._keys))

    def _vectors(self, keys: NDArray[np.intp]) -> Matrix:
        """An item that is no word stands for the mean of the words, weighted by how well they predict it."""
        vectors = self._rows.take(np.maximum(rows := self._word_rows[keys], 0))
        if len(lacking := keys[rows < 0]):
            words = self._rows.take(slice(None))
            vectors[rows < 0] = _softmax(self._item_rows[lacking] @ words.T) @ words
        return vectors

    def _scores(self, baskets: Sequence[list[int]]) -> Matrix:
        from scipy.sparse import csc_array

        owners = np.repeat(np.arange(len(baskets)), [*map(len, baskets)])
        keys = np.array([key for basket in baskets for key in basket], np.intp)
        distinct, places = np.unique(keys, return_inverse=True)
        members = csc_array((np.ones(len(keys), np.float32), (owners, places)), (len(baskets), len(distinct)))
        scores = np.zeros((len(baskets), len(self._items)), np.float32)
        for start, stop in spans(len(distinct), self._rows_at_once):
            logits = self._vectors(distinct[start:stop]) @ self._item_rows.T + self._log_noise
            scores += members[:, start:stop] @ _softmax(logits)
        is_item = keys < len(self._items)
        scores[owners[is_item], keys[is_item]] = scores[[not basket for basket in baskets]] = -np.inf
        return scores

    def best(
        self, baskets: Iterable[Iterable[Word]], k: int, among: Iterable[Word] | None
    ) -> Iterator[list[Neighbor]]:
        if not is_several(baskets):
            raise ArgumentTypeError(f"expected a list of baskets, not {baskets!r:.60}")
        keys = [_known(basket, self._keys, "each basket") for basket in baskets]
        offered = np.arange(len(self._items)) if among is None else _known(among, self._item_keys, "among")
        for start, stop in spans(len(keys), self._rows_at_once):
            scores = self._scores(keys[start:stop])[:, offered]
            found = top_k([scores] * bool(len(offered)), stop - start, min(k, len(offered)))
            for places, best in zip(found.ids.tolist(), found.scores.tolist(), strict=True):
                yield [
                    Neighbor(self._items[offered[i]], s) for i, s in zip(places, best, strict=True) if s >= 0
                ]
