"""One epoch of a gensim model, as a run of ours on its matrices."""

from typing import Any, NamedTuple

import numpy as np
from gensim.models import FastText
from numpy.typing import NDArray

from fastemb._corpus.lexicon import Lexicon
from fastemb._counts.sparse_rows import offsets_of
from fastemb._models.dense_rows import DenseRows
from fastemb._tokens.frequencies import noise_distribution
from fastemb._tokens.tallies import occurrences
from fastemb._train.layout import Layout
from fastemb._train.row_classes import RowClasses
from fastemb._train.run import Run
from fastemb._train.window_models import CBOW, SGNS
from fastemb._train.window_pairs import PairOptions, WindowText

# Among fewer, shared negatives blur a graph's communities, and make CBOW's neighbours vary with the seed.
_FEWEST_WORDS_TO_SHARE = 3000


class Text(NamedTuple):
    """A corpus as rows of the model, with its size before unknown words left."""

    ids: NDArray[np.int32]
    examples: int
    tokens: int


def _buckets_of(keyed: Any) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    offsets = offsets_of(np.array([len(buckets) for buckets in keyed.buckets_word]))
    return offsets, np.concatenate(keyed.buckets_word).astype(np.int32)


class ModelRows:
    """A model's input rows as the run takes them. Those of a FastText model are merged into classes."""

    def __init__(self, model: Any) -> None:
        keyed = self._keyed = model.wv
        self._own = "vectors_vocab" if isinstance(model, FastText) else "vectors"
        self.layout, self._classes = Layout(Lexicon(keyed.index_to_key, keyed.index_to_key)), None
        if isinstance(model, FastText) and keyed.bucket:
            self._classes = RowClasses(*_buckets_of(keyed), keyed.bucket)
            self.layout.bags, self.layout.row_counts = self._classes.bags, (len(self._classes), len(keyed))

    def train(self, run: Run, method: Any, contexts: NDArray[np.float32]) -> float:
        """Returns the summed loss."""
        own, classes = getattr(self._keyed, self._own), self._classes
        if classes is None:
            return run.train_in_place(method, own, contexts).summed_loss
        ngrams = self._keyed.vectors_ngrams
        before = classes.means(own, ngrams.__getitem__)
        position = run.train_in_place(method, changes := before.copy(), contexts)
        changes -= before
        own += changes[: len(own)]
        classes.add_to_buckets(changes, ngrams, classes.buckets)
        return position.summed_loss


def train_epoch(model: Any, rows: ModelRows, text: Text, run: Run) -> tuple[int, float]:
    """Returns the number of words that subsampling kept, and the summed loss."""
    keyed, size = model.wv, len(model.wv)
    if not len(text.ids):
        return 0, 0.0
    keep = keyed.expandos["sample_int"][:size] >> 1 if model.sample else np.full(size, 2**31 - 1)
    noise = noise_distribution(keyed.expandos["count"][:size], float(model.ns_exponent))
    windows = WindowText(
        text.ids, occurrences(text.ids, size, run.threads), keep.astype(np.int32), noise, model.shrink_windows
    )
    seed = int(model.random.randint(2**62, dtype=np.int64))
    update = "classic" if size < _FEWEST_WORDS_TO_SHARE else "shared"
    options = PairOptions(window=model.window, negatives=model.negative, seed=seed, update=update)
    method = (SGNS if model.sg else CBOW).method(windows, options, rows.layout)
    loss = rows.train(run, method, model.syn1neg)
    return windows.kept_words(seed, 0), loss


def compose_words(keyed: Any) -> None:
    """A FastText model's word vectors, each the mean of its own row and its n-grams' rows."""
    offsets, buckets = _buckets_of(keyed)
    sums = DenseRows(keyed.vectors_ngrams).sums(offsets, buckets, np.ones(len(buckets), np.float32))
    keyed.vectors = (keyed.vectors_vocab + sums) / (np.diff(offsets)[:, None] + 1).astype(np.float32)
