"""`bootstrap` repeats a measurement on models of resampled documents."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastemb import _kernels
from fastemb._base.errors import ArgumentTypeError, DataError, UnknownWordError
from fastemb._base.keys import random_key
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import choice, refuse, whole
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import run_all, spans
from fastemb._corpus.corpus import Corpus, as_corpus, ids_of
from fastemb._corpus.text_options import TextOptions
from fastemb._input.sources import Source
from fastemb._models.vectors import Vectors
from fastemb._tokens.ngrams import SubwordOptions
from fastemb._tokens.tallies import occurrences
from fastemb._tokens.tokenizer import tokenizer_of
from fastemb._train.request import RunRequest
from fastemb._train.subword_layout import choose_scheme
from fastemb._train.window_models import CBOW, SGNS, WindowModelKeywords

_MODELS = {model.name: model for model in (SGNS, CBOW)}
_IDS_AT_ONCE = 1 << 20
_PERCENTILES = (2.5, 97.5)


@dataclass(frozen=True)
class Estimate:
    """`bootstrap` returns this record. For a vector of measures, `mean`, `low` and `high` are vectors too.

    Attributes:
        values (ndarray): The measure of each resample, along the first axis.
        mean (float | ndarray): Their mean.
        low (float | ndarray): Their 2.5th percentile, which is the lower end of a 95% interval.
        high (float | ndarray): Their 97.5th percentile.
    """

    values: NDArray[np.float64] = field(repr=False)
    mean: Any
    low: Any
    high: Any


class Resampler:
    """A resampler draws a corpus's documents, which are its lines, with replacement."""

    def __init__(self, corpus: Corpus, resources: Resources) -> None:
        self._corpus = corpus
        self._resources = resources.beside(ids_of(corpus))
        ids = ids_of(corpus)
        pieces = spans(len(ids), _IDS_AT_ONCE)
        stops = np.concatenate([start + 1 + np.flatnonzero(ids[start:stop] < 0) for start, stop in pieces])
        self._lengths = np.diff(stops, prepend=0)
        self._starts = stops - self._lengths
        if len(stops) < 2:
            raise DataError("the text is one document, so every resample would be the same; give one a line")

    def _joined(self, documents: NDArray[np.int64]) -> NDArray[np.int32]:
        """Return the ids of the documents, back to back."""
        source = ids_of(self._corpus)
        lengths = self._lengths[documents]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        shifts = self._starts[documents] - offsets[:-1]
        ids = self._resources.budget.allocate(int(offsets[-1]), np.int32, "a resample")

        def copy(span: tuple[int, int]) -> None:
            first, last = span
            places = np.arange(offsets[first], offsets[last])
            places += np.repeat(shifts[first:last], lengths[first:last])
            ids[offsets[first] : offsets[last]] = source[places]

        documents_at_once = max(1, _IDS_AT_ONCE * len(documents) // len(ids))
        run_all(copy, spans(len(documents), documents_at_once), self._resources.threads)
        return ids

    def draw(self, seed: int) -> Corpus:
        """Return as many documents as the corpus has. A word that none of them holds is left out."""
        corpus = self._corpus
        count = len(self._starts)
        ids = self._joined(np.random.default_rng(seed).integers(count, size=count))
        counts = occurrences(ids, len(corpus.words), self._resources.threads)
        order = np.argsort(-counts, kind="stable")
        new_ids = np.argsort(order).astype(np.int32)
        for start, stop in spans(len(ids), _IDS_AT_ONCE):
            _kernels.word_table.renumber(ids[start:stop], new_ids, True)
        kept = order[: np.count_nonzero(counts)]
        tokenizer = tokenizer_of(corpus)
        assert tokenizer
        return Corpus(
            _words=[corpus.words[row] for row in kept.tolist()],
            _counts=counts[kept],
            _ids=ids,
            _tokenizer=tokenizer,
            _options=corpus.options,
            _phrases=corpus.phrases,
        )


def _measured(measure: Callable[[Vectors], ArrayLike], model: Vectors, resample: str) -> NDArray[np.float64]:
    """Return a copy of the model's measure, which keeps none of the model alive."""
    try:
        result = measure(model)
    except UnknownWordError as error:
        raise UnknownWordError(
            f"in {resample}, {error.args[0]}. A word that few documents have is missing from some resamples; "
            "leave it out of the measure"
        ) from error
    try:
        value = np.array(result)
    except ValueError:  # its parts differ in length
        value = np.array(None)
    if value.dtype.kind not in "biuf" or value.ndim > 1:
        raise ArgumentTypeError(f"measure must return a number or a vector of numbers, not {result!r:.60}")
    if not np.isfinite(value).all():
        raise DataError(f"measure returned NaN or infinity in {resample}")
    return value.astype(np.float64)


def _estimate(values: NDArray[np.float64]) -> Estimate:
    summary = [values.mean(axis=0), *np.percentile(values, _PERCENTILES, axis=0)]
    return Estimate(values, *(map(float, summary) if values.ndim == 1 else summary))


@checks_keywords
def bootstrap(
    texts: Corpus | Source,
    measure: Callable[[Vectors], ArrayLike],
    *,
    resamples: int = 20,
    method: str = "sgns",
    **keywords: Unpack[WindowModelKeywords],
) -> Estimate:
    """Find how much a measurement of word vectors depends on which documents were collected.

    The text is read once. Each resample draws as many of its documents with replacement, and trains a model
    with a seed of its own. The other keywords are those of `train_sgns`, except for checkpoints.

    Args:
        texts: A `Corpus`, or anything that `Corpus.build` reads. Each line, string or token list is a
            document. `min_count` applies to the whole text, and not to each resample.
        measure: A function that takes a model, and returns a number or a vector of numbers.
        resamples: The number of models to train. Only one is held at a time.
        method: "sgns" or "cbow".

    Returns:
        The measure of each resample, with their mean and their 95% percentile interval.

    Raises:
        KeyError: A resample lacks a word that `measure` asks for. The message names both.
        ValueError: The text is unusable, an option is out of range, or the measures differ in length.
        TypeError: `measure` is no function, or returns something other than numbers.
        OSError: The text cannot be read.
        ArithmeticError: Training diverged.
    """
    if not callable(measure):
        raise ArgumentTypeError(f"measure must be a function that takes a model, not {measure!r:.60}")
    resamples = whole("resamples", resamples, 2)
    model = _MODELS[choice("method", method, _MODELS)]
    refuse({"checkpoint": keywords.get("checkpoint")}, "the resamples cannot share a checkpoint")
    options = model.pairs.updated(keywords)
    resources = Resources.of(keywords)
    ngrams = choose_scheme(SubwordOptions().updated(keywords), None)
    request = RunRequest.of(keywords, None, model.run_defaults(ngrams), model.name)
    corpus = as_corpus(texts, TextOptions().updated(keywords), resources)
    run, options = model.settle(request, options, corpus.counts)
    run = replace(run, progress=False)
    resampler = Resampler(corpus, resources)
    values: list[NDArray[np.float64]] = []
    with Stage(resources.progress, "resampling", "models", resamples) as stage:
        for index in range(resamples):
            name = f"resample {index + 1} of {resamples}"
            seed = random_key(options.seed, "resample", index) % 2**63
            vectors = model.train_on(resampler.draw(seed), run, replace(options, seed=seed), ngrams)
            values.append(_measured(measure, vectors, name))
            del vectors  # before the next one is trained
            if values[-1].shape != values[0].shape:
                raise DataError(
                    f"measure returned the shape {values[-1].shape} in {name}, and {values[0].shape} before"
                )
            stage.advance(1)
    return _estimate(np.stack(values))
