"""This module finds the items with the highest probability, summed over what is in a basket."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, OptionError
from fastemb._base.options import choice
from fastemb._base.threads import spans
from fastemb._base.words import index_words
from fastemb._corpus.lexicon import Lexicon
from fastemb._counts.cooccurrence import Cooccurrence, cells_of
from fastemb._input.strings import is_missing
from fastemb._models.dense_rows import DenseRows
from fastemb._models.lengths import unit_rows
from fastemb._models.terms import Word, as_word, is_several, spelled_as_in_text
from fastemb._models.word_model import Neighbor
from fastemb._ranking.best import best_columns

Matrix = NDArray[np.float32]
SIDES = ("items", "users")
_SCORES_AT_ONCE = 1 << 23
_LOGIT_OF_A_COSINE = 10  # 5 and 20 complete baskets almost as well


def _softmax(logits: Matrix) -> Matrix:
    """Take the softmax of each row, in place."""
    logits -= logits.max(axis=1, keepdims=True)
    logits /= np.exp(logits, out=logits).sum(axis=1, keepdims=True)
    return logits


class Recommender:
    """A recommender ranks items, which are a model's contexts. It knows a member of a basket by a key.

    An item's key is its row. With two sides, the words are users, whose keys follow those of the items.
    """

    def __init__(
        self, lexicon: Lexicon, has_two_sides: bool, rows: DenseRows, item_rows: Matrix, log_noise: Matrix
    ) -> None:
        self._lexicon = lexicon
        self._items = lexicon.contexts
        self._rows = rows
        self._item_rows = item_rows
        self._log_noise = log_noise
        self._item_keys = index_words(self._items)
        users = lexicon.words if has_two_sides else []
        self._user_keys = {user: key for key, user in enumerate(users, len(self._items))}
        self._rows_at_once = max(1, _SCORES_AT_ONCE // (len(self._items) + len(users)))

    def _names(self, given: Any, what: str) -> Iterator[str]:
        """Return the given names as the model spells them. A missing value names nothing."""
        if not is_several(given):
            raise ArgumentTypeError(f"{what} must be a list of items, not {given!r:.60}")
        for term in given:
            if is_missing(term):
                continue
            name = as_word(term)
            if not isinstance(name, str):
                raise ArgumentTypeError(
                    f"{what} must hold strings or integers, not {term!r:.60}; convert floats with int()"
                )
            is_known = name in self._item_keys or name in self._user_keys
            if isinstance(term, str) and not is_known:
                name = spelled_as_in_text(name, self._lexicon.tokenizer, self._lexicon.phrases)
            yield name

    def _keys(self, basket: Any, side: str | None) -> list[int]:
        keys = set()
        for name in self._names(basket, "each basket"):
            as_item = None if side == "users" else self._item_keys.get(name)
            as_user = None if side == "items" else self._user_keys.get(name)
            if as_item is not None and as_user is not None:
                raise DataError(
                    f"{name!r:.60} names both a user and an item; set {OPTION.side} to 'items' or 'users'"
                )
            keys.add(as_user if as_item is None else as_item)
        return sorted(key for key in keys if key is not None)

    def _vectors(self, keys: NDArray[np.intp]) -> Matrix:
        """Return the vector of each key.

        With two sides, an item stands for the mean of the users, weighted by how well they predict it.
        """
        if not self._user_keys:
            return self._rows.take(keys)
        is_item = keys < len(self._items)
        vectors = self._rows.take(np.where(is_item, 0, keys - len(self._items)))
        if is_item.any():
            users = self._rows.take(slice(None))
            vectors[is_item] = _softmax(self._item_rows[keys[is_item]] @ users.T) @ users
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
        scores[owners[is_item], keys[is_item]] = -np.inf
        scores[[not basket for basket in baskets]] = -np.inf
        return scores

    def _owned(self, baskets: Sequence[list[int]], purchases: Cooccurrence) -> list[list[int]]:
        """Return, for each basket, the items that its users have."""
        cells = cells_of(purchases)
        row_of = index_words(purchases.words)
        first_user = len(self._items) if self._user_keys else 0
        owned = []
        for basket in baskets:
            users = [self._lexicon.words[key - first_user] for key in basket if key >= first_user]
            rows = [row_of[user] for user in users if user in row_of]
            columns = [column for row in rows for column in cells.cells(row, row + 1)[1].tolist()]
            names = [purchases.contexts[column] for column in columns]
            owned.append([self._item_keys[name] for name in names if name in self._item_keys])
        return owned

    def _check(self, side: str | None, exclude: object) -> None:
        if side is not None and choice("side", side, SIDES) == "users" and not self._user_keys:
            raise OptionError(f"{OPTION.side} cannot be 'users': this model has items alone")
        if exclude is not None and not isinstance(exclude, Cooccurrence):
            raise ArgumentTypeError(
                f"exclude must be a Cooccurrence of users and their items, not {exclude!r:.60}"
            )

    def best(
        self,
        baskets: Iterable[Iterable[Word]],
        k: int,
        among: Iterable[Word] | None,
        side: str | None,
        exclude: Cooccurrence | None,
    ) -> Iterator[list[Neighbor]]:
        self._check(side, exclude)
        if not is_several(baskets):
            raise ArgumentTypeError(f"expected a list of baskets, not {baskets!r:.60}")
        keys = [self._keys(basket, side) for basket in baskets]
        owned = [] if exclude is None else self._owned(keys, exclude)
        offered: Any = np.arange(len(self._items))
        if among is not None:
            names = self._names(among, "among")
            offered = sorted({self._item_keys[name] for name in names if name in self._item_keys})
        for start, stop in spans(len(keys), self._rows_at_once):
            scores = self._scores(keys[start:stop])
            for row, items in enumerate(owned[start:stop]):
                scores[row, items] = -np.inf
            found = best_columns(scores[:, offered], k)
            for places, best in zip(found.rows.tolist(), found.scores.tolist(), strict=True):
                ranked = zip(places, best, strict=True)
                yield [Neighbor(self._items[offered[place]], score) for place, score in ranked if score >= 0]


class CosineRecommender(Recommender):
    """This recommender serves the SVD, whose w·c are so small that all baskets would get popular items."""

    def __init__(
        self, lexicon: Lexicon, has_two_sides: bool, rows: DenseRows, item_rows: Matrix, log_noise: Matrix
    ) -> None:
        super().__init__(lexicon, has_two_sides, rows, unit_rows(item_rows), log_noise)

    def _vectors(self, keys: NDArray[np.intp]) -> Matrix:
        is_item = keys < len(self._items)
        vectors = unit_rows(self._rows.take(np.where(is_item, 0, keys - len(self._items))))
        vectors[is_item] = self._item_rows[keys[is_item]]
        return _LOGIT_OF_A_COSINE * vectors


def has_two_sides_named_alike(counts: Cooccurrence) -> bool:
    """Tell whether rows and columns are different things of the same names.

    Users and items may both be numbered from 1 to 50, for example. Symmetric counts have one side.
    """
    if counts.contexts is not counts.words or counts.word_counts is not None:
        return False
    matrix = counts.matrix
    probe = np.random.default_rng(0).random(len(counts.words))
    return not np.allclose(matrix @ probe, probe @ matrix, rtol=1e-4, atol=0)
