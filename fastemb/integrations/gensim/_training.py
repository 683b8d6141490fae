"""This module trains one epoch of a gensim model, as a run of ours on the model's matrices."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from gensim.models import Doc2Vec, FastText
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._corpus.lexicon import Lexicon
from fastemb._counts.sparse_rows import offsets_of
from fastemb._models.dense_rows import DenseRows
from fastemb._models.row_classes import RowClasses
from fastemb._train.layout import Layout
from fastemb._train.mixtures import mixture_of
from fastemb._train.run import Run
from fastemb._train.tagged_pairs import TaggedMeans, TagPairs
from fastemb._train.tree import tree_of
from fastemb._train.window_models import WindowMethod
from fastemb._train.window_pairs import NO_TAGS, PairOptions, WindowMeans, WindowPairs, WindowText
from fastemb.integrations.gensim._support import word_rows
from fastemb.integrations.gensim._text import Text

# Among fewer, shared negatives blur a graph's communities, and make CBOW's neighbours vary with the seed.
_FEWEST_WORDS_TO_SHARE = 3000
# On a shorter text, CBOW barely leaves gensim's tiny start, and there shared negatives cost word similarity.
_FEWEST_TOKENS_TO_SHARE_IN_CBOW = 2_000_000
Matrices = list[NDArray[np.float32]]


def back_to_back(arrays: Any) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Return the offset at which each array starts, and the values of all the arrays in one."""
    offsets = offsets_of(np.fromiter(map(len, arrays), np.int64))
    return offsets, np.concatenate([*arrays, []], dtype=np.int32, casting="unsafe")


def paths_of(model: Any, rows: Any) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int32]]:
    """Return where these words' paths through the tree start, the paths' nodes, and their codes."""
    (starts, nodes), (code_starts, codes) = (
        back_to_back(model.wv.expandos[n][rows]) for n in ("point", "code")
    )
    if not np.array_equal(starts, code_starts) or nodes.view(np.uint32).max(initial=0) >= len(model.syn1):
        raise DataError("the model's tree does not fit its syn1; call create_binary_tree")
    return starts, nodes, codes


class Trainer:
    """A trainer trains the epochs of a gensim model.

    A FastText model's rows train in classes, which are kept for as long as its n-grams stay the same.
    """

    _ngrams: tuple[NDArray[Any], ...] = ()

    def _classes_of(self, model: Any, size: int) -> RowClasses | None:
        if not (isinstance(model, FastText) and model.wv.bucket):
            return None
        ngrams = back_to_back(model.wv.buckets_word[:size])
        if not (self._ngrams and all(np.array_equal(ngrams[i], self._ngrams[i]) for i in (0, 1))):
            self._ngrams, self._classes = ngrams, RowClasses(*ngrams, len(model.wv.vectors_ngrams))
        return self._classes

    def train_epoch(self, model: Any, text: Text, run: Run) -> tuple[int, float]:
        """Train one epoch, and return the number of trained words and tags, and the summed loss.

        Only the words that the subsampling kept are counted.
        """
        windows = text.for_windows(model)
        if not windows.counts.any():
            return len(windows.tags.rows), 0.0
        size = len(windows.counts)
        classes = self._classes_of(model, size)
        inputs = [word_rows(model)[:size]] + ([model.dv.vectors] if isinstance(model, Doc2Vec) else [])
        outputs, tree, sizes = [model.syn1neg[:size]] if model.negative else [], None, None
        if model.hs:
            starts, nodes, codes = paths_of(model, slice(size))
            tree = tree_of(np.diff(starts), nodes + sum(map(len, outputs)), codes)
            outputs.append(model.syn1)
        if not model.sg and not model.cbow_mean:
            sizes = classes.rows_of_words if classes else np.ones(sum(map(len, inputs)), np.float32)
        options = PairOptions(
            window=max(1, min(model.window, text.longest_reach)),
            negatives=model.negative or 1,
            seed=int(model.random.randint(2**62, dtype=np.int64)),
            update="shared" if _may_share_negatives(model, windows) else "classic",
        )
        bags, has_noise = classes.bags if classes else None, bool(model.negative)
        pairs = mixture_of(
            _models(model, windows), options, has_noise=has_noise, tree=tree, bags=bags, sizes=sizes
        )
        method = WindowMethod("gensim", pairs, options.saved(), Layout(Lexicon([], [])), text.ids)
        with _in_classes(classes, inputs, model.wv) as trained:
            loss = run.train_in_place(method, trained, outputs).summed_loss
        return windows.kept_words(options.seed, 0) + len(windows.tags.rows), loss


def _may_share_negatives(model: Any, text: WindowText) -> bool:
    is_plain_cbow = not model.sg and not isinstance(model, FastText)
    if is_plain_cbow and text.counts.sum() < _FEWEST_TOKENS_TO_SHARE_IN_CBOW:
        return False
    return len(text.counts) >= _FEWEST_WORDS_TO_SHARE


def _models(model: Any, text: WindowText) -> list[tuple[type[WindowPairs], WindowText]]:
    if not isinstance(model, Doc2Vec):
        return [(WindowPairs if model.sg else WindowMeans, text)]
    if not model.sg:
        return [(TaggedMeans, text)]
    return [(TagPairs, text), (WindowPairs, replace(text, tags=NO_TAGS))][: 1 + bool(model.dbow_words)]


@contextmanager
def _in_classes(classes: RowClasses | None, inputs: Matrices, keyed: Any) -> Iterator[Matrices]:
    if classes is None:
        yield inputs
        return
    own, before = inputs[0], classes.means(inputs[0], keyed.vectors_ngrams.__getitem__)
    changes = before.copy()
    try:
        yield [changes]
    finally:
        changes -= before
        own += changes[: len(own)]
        classes.add_to_buckets(changes, keyed.vectors_ngrams, classes.buckets)


def compose_words(keyed: Any) -> None:
    """Set each word vector of a FastText model to the mean of the word's own row and its n-grams' rows."""
    offsets, buckets = back_to_back(keyed.buckets_word)
    sums = DenseRows(keyed.vectors_ngrams).sums(offsets, buckets, np.ones(len(buckets), np.float32))
    keyed.vectors = (keyed.vectors_vocab + sums) / (np.diff(offsets)[:, None] + 1).astype(np.float32)
