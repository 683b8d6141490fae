"""This module groups the rows of a model with n-grams while it trains, or while they are fitted.

Every row of a word gets the word's whole change, so rows that belong to exactly the same words move as
one. Each such class is trained as one row that counts several times. Class i is word i's own row with
the n-grams that no other word has, and the rest follow as they first turn up in the vocabulary, which
keeps the frequent ones together in memory. Checkpoints rely on that order.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.threads import spans
from fastemb._counts.sparse_rows import offsets_of
from fastemb._kernels.training.records import Bags
from fastemb._models.dense_rows import DenseRows

ROWS_AT_ONCE = 1 << 14
_SMALL_TABLE = 1 << 21
Matrix = NDArray[np.float32]


class RowClasses:
    """Row classes group the buckets that belong to the same words.

    `buckets` lists those in use, `of_buckets` has the class of each, and `bags` makes words of classes.
    """

    def __init__(self, offsets: NDArray[np.int64], buckets: NDArray[np.int32], bucket_count: int) -> None:
        """Find the classes, where word i has the buckets from offsets[i] to offsets[i + 1]."""
        in_use = None
        if bucket_count > max(_SMALL_TABLE, 4 * len(buckets)):  # then only those in use get a place
            in_use, places = np.unique(buckets, return_inverse=True)
            buckets, bucket_count = places.astype(np.int32), len(in_use)
        words, used = len(offsets) - 1, np.empty(len(buckets), np.int32)
        of_words, of_buckets = np.empty(words, np.int64), np.zeros(bucket_count, np.int64)
        count = _kernels.ngrams.sign_buckets(offsets, buckets, of_words, of_buckets, used)
        self.buckets = used[:count].copy()
        signatures = np.concatenate([of_words, of_buckets[self.buckets]])
        _, firsts, inverse = np.unique(signatures, return_index=True, return_inverse=True)
        leaders, classes = np.unique(firsts[inverse], return_inverse=True)
        self.of_buckets = classes[words:].astype(np.int32)
        self.sizes = np.bincount(classes).astype(np.float32)

        # A word's bag lists its own class, and another wherever it has that class's first bucket.
        led = np.zeros(bucket_count, np.int32)
        led[self.buckets[leaders[words:] - words]] = np.arange(words, len(leaders))
        members = np.insert(led[buckets], offsets[:-1], -1)
        members = members[members != 0]
        starts = np.flatnonzero(members < 0)
        members[starts], lengths = np.arange(words), np.diff(starts, append=len(members))
        self.buckets = self.buckets if in_use is None else in_use[self.buckets]
        self.rows_of_words = np.diff(offsets).astype(np.float32) + 1
        weights = self.sizes[members] / np.repeat(self.rows_of_words, lengths)
        self.bags = Bags(offsets_of(lengths), members, weights, int(lengths.max()))

    def __len__(self) -> int:
        return len(self.sizes)

    def means(self, own_rows: Matrix, take_buckets: Callable[[NDArray[np.int32]], Matrix]) -> Matrix:
        """Return the mean row of each class, for a model in which a class's members have rows that differ."""
        sums = np.zeros((len(self), own_rows.shape[1]), np.float32)
        sums[: len(own_rows)], order = own_rows, np.argsort(self.of_buckets, kind="stable")
        for start, stop in spans(len(order), ROWS_AT_ONCE):
            classes, firsts = np.unique(self.of_buckets[order[start:stop]], return_index=True)
            rows = DenseRows(take_buckets(self.buckets[order[start:stop]]))
            places = np.arange(stop - start, dtype=np.int32)
            sums[classes] += rows.sums(
                np.append(firsts, stop - start), places, np.ones(len(places), np.float32)
            )
        return np.divide(sums, self.sizes[:, None], out=sums)

    def add_to_buckets(self, changes: Matrix, rows: Matrix, places: NDArray[np.integer]) -> None:
        """Give each of `buckets`, whose row is at its entry of `places`, its class's change."""
        for start, stop in spans(len(places), ROWS_AT_ONCE):
            rows[places[start:stop]] += changes[self.of_buckets[start:stop]]
