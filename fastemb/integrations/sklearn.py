"""This module provides a scikit-learn transformer from texts to sentence vectors."""

import inspect
import os
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import ArgumentTypeError, OptionError, needs_extra
from fastemb._base.options import refuse, switch
from fastemb._encoders.start import Init
from fastemb._encoders.training import train_encoder
from fastemb._formats.loading import load
from fastemb._input.strings import without_gaps
from fastemb._models.vectors import Vectors
from fastemb._sentences.encoder import SentenceEncoder, with_normalizing
from fastemb._sentences.weighting import Frequencies
from fastemb._train.window_models import train_sgns

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted

__all__ = ["SentenceVectorizer"]

_OF_TRAINING = (
    "dim",
    "epochs",
    "batch_size",
    "learning_rate",
    "temperature",
    "min_count",
    "max_vocab",
    "init",
    "seed",
)
_OF_POOLING = ("method", "a", "components", "frequencies", "whiten", "unknown", "case")


def _loaded(model: Any) -> Any:
    return load(model) if isinstance(model, str | os.PathLike) else model


def _texts(column: Any) -> list[Any]:
    shape: Any = getattr(column, "shape", ())
    if isinstance(column, str) or (len(shape) == 2 and shape[1] != 1):
        raise ArgumentTypeError("expected one column of texts, as a list, an array or a Series")
    return list(without_gaps(np.asarray(column)[:, 0] if len(shape) == 2 else column) if shape else column)


class SentenceVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """This scikit-learn transformer turns a column of texts into sentence vectors.

    Without `vectors`, `fit` calls `train_encoder` on its texts, and passes on the parameters from `dim` to
    `seed`. With word vectors it calls `SentenceEncoder.fit`, and passes on those from `method` to `case`.

    Args:
        vectors: Word vectors, or a fitted encoder that is used as it is, or the path of either. A path is
            cheaper with `n_jobs`, since each process maps the file.
        use_labels: Let the encoder learn from y.
        train_options: Train word vectors by `train_sgns` with these options, in place of `train_encoder`.
        normalize: Give rows of length 1, which suit a classifier's default penalty.

    Attributes:
        encoder_ (SentenceEncoder): The fitted encoder.
    """

    # For pickles that lack them:
    whiten = False
    unknown: str | None = "skip"
    dim: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    temperature: float | None = None
    min_count: int | None = None
    max_vocab: int | None = None
    init: Init | PathLike | None = None
    seed: int | None = None
    use_labels = False

    def __init__(
        self,
        vectors: Vectors | SentenceEncoder | PathLike | None = None,
        *,
        dim: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        temperature: float | None = None,
        min_count: int | None = None,
        max_vocab: int | None = None,
        init: Init | PathLike | None = None,
        seed: int | None = None,
        use_labels: bool = False,
        train_options: dict[str, Any] | None = None,
        method: str = "sif",
        a: float | None = None,
        components: int | None = None,
        frequencies: Frequencies = None,
        whiten: bool = False,
        unknown: str | None = None,
        normalize: bool = True,
        tokenizer: str | None = None,
        case: str | None = None,
        threads: int | None = None,
    ) -> None:
        self.vectors = vectors
        self.dim = dim
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.temperature = temperature
        self.min_count = min_count
        self.max_vocab = max_vocab
        self.init = init
        self.seed = seed
        self.use_labels = use_labels
        self.train_options = train_options
        self.method = method
        self.a = a
        self.components = components
        self.frequencies = frequencies
        self.whiten = whiten
        self.unknown = unknown
        self.normalize = normalize
        self.tokenizer = tokenizer
        self.case = case
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _changed(self, names: Iterable[str]) -> dict[str, Any]:
        """Return the names and values of those of these parameters that differ from their default."""
        defaults = inspect.signature(SentenceVectorizer).parameters
        values = {name: getattr(self, name) for name in names}
        return {
            name: value
            for name, value in values.items()
            if value is not None and (defaults[name].default is None or value != defaults[name].default)
        }

    def _pooled(self, vectors: Vectors, texts: list[Any]) -> SentenceEncoder:
        options: Any = {"normalize": self.normalize, "tokenizer": self.tokenizer, "threads": self.threads}
        return SentenceEncoder.fit(vectors, iter(texts), **options | self._changed(_OF_POOLING))

    def _trained(self, texts: list[Any], y: Any) -> SentenceEncoder:
        if self.use_labels and y is None:
            raise OptionError("use_labels needs the labels, as y")
        options = self._changed([*_OF_TRAINING, "tokenizer", "threads"])
        options["init"] = _loaded(options.get("init"))
        encoder = train_encoder(iter(texts), labels=y if self.use_labels else None, **options)
        return self._pooled(encoder.vectors, texts) if self._changed(_OF_POOLING) else encoder

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train or fit the encoder.

        Args:
            X: One column of texts.
            y: Their labels, which are used only with `use_labels`.

        Returns:
            This transformer.

        Raises:
            ValueError: A parameter does not apply to the given `vectors`, or there are too few texts.
            TypeError: `X` is not one column.
        """
        texts = _texts(X)
        model = _loaded(self.vectors)
        if model is not None:
            refuse(self._changed(["train_options"]), "the vectors are already trained")
        elif self.train_options is not None:
            shared: Any = self._changed(["tokenizer", "threads"]) | {"subwords": self.unknown == "subwords"}
            model = train_sgns(iter(texts), **shared | self.train_options)
        if model is not None:
            refuse(self._changed([*_OF_TRAINING, "use_labels"]), "no encoder is trained")
        if isinstance(model, SentenceEncoder):
            refuse(self._changed([*_OF_POOLING, "tokenizer"]), "the encoder is already fitted")
        else:
            model = self._trained(texts, y) if model is None else self._pooled(model, texts)
        self.encoder_ = with_normalizing(model, switch("normalize", self.normalize))
        self._n_features_out = self.encoder_.dim
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """Encode texts.

        Args:
            X: One column of texts.

        Returns:
            A float32 row for each text.

        Raises:
            TypeError: `X` is not one column.
            sklearn.exceptions.NotFittedError: `fit` has not been called.
        """
        check_is_fitted(self)
        return self.encoder_.encode(_texts(X), threads=self.threads)

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float32]:
        """Call `fit`, and encode the same texts.

        Args:
            X: One column of texts.
            y: Their labels, which are used only with `use_labels`.

        Returns:
            A float32 row for each text.

        Raises:
            ValueError: As in `fit`.
        """
        texts = _texts(X)  # a generator would be spent by the fit
        # Not through `transform`, whose data frame would have a new index in place of that of X.
        return self.fit(texts, y).encoder_.encode(texts, threads=self.threads)
