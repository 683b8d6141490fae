"""A scikit-learn transformer from texts to sentence vectors."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import ArgumentTypeError, needs_extra
from fastemb._base.options import refuse
from fastemb._formats.loading import load
from fastemb._input.strings import without_gaps
from fastemb._models.vectors import Vectors
from fastemb._sentences.encoder import SentenceEncoder
from fastemb._sentences.weighting import Frequencies
from fastemb._train.window_models import train_sgns

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_is_fitted

__all__ = ["SentenceVectorizer"]


def _texts(column: Any) -> list[Any]:
    shape: Any = getattr(column, "shape", ())
    if isinstance(column, str) or (len(shape) == 2 and shape[1] != 1):
        raise ArgumentTypeError("expected one column of texts, as a list, an array or a Series")
    return list(without_gaps(np.asarray(column)[:, 0] if len(shape) == 2 else column) if shape else column)


class SentenceVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The parameters are those of `SentenceEncoder.fit`, and the fitted encoder is `encoder_`.

    `normalize` is on, as TfidfVectorizer's is: a classifier's default penalty suits rows of unit length.

    `vectors` is a `Vectors` or a path, which is cheaper for `n_jobs` since each process maps the file.
    With None, `fit` trains SGNS on its own texts, with `train_options`.
    """

    # For pickles that lack them:
    whiten = False
    unknown: str | None = "skip"

    def __init__(
        self,
        vectors: Vectors | PathLike | None = None,
        *,
        method: str = "sif",
        a: float | None = None,
        components: int | None = None,
        frequencies: Frequencies = None,
        whiten: bool = False,
        unknown: str | None = None,
        normalize: bool = True,
        tokenizer: str | None = None,
        case: str | None = None,
        train_options: dict[str, Any] | None = None,
        threads: int | None = None,
    ) -> None:
        self.vectors, self.train_options = vectors, train_options
        self.method, self.a, self.components, self.frequencies = method, a, components, frequencies
        self.whiten, self.unknown = whiten, unknown
        self.normalize, self.tokenizer, self.case, self.threads = normalize, tokenizer, case, threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        texts, options = _texts(X), self.get_params(deep=False)
        vectors, train_options = options.pop("vectors"), options.pop("train_options")
        if vectors is None:
            shared: dict[str, Any] = {"tokenizer": self.tokenizer, "threads": self.threads}
            shared["subwords"] = self.unknown == "subwords"
            vectors = train_sgns(iter(texts), **shared | (train_options or {}))
        else:
            refuse({"train_options": train_options}, "the vectors are already trained")
        if isinstance(vectors, str | os.PathLike):
            vectors = load(vectors)
        self.encoder_ = SentenceEncoder.fit(vectors, iter(texts), **options)
        self._n_features_out = self.encoder_.dim
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self)
        return self.encoder_.encode(_texts(X), threads=self.threads)

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float32]:
        texts = _texts(X)  # a generator would be spent by the fit
        # Not through `transform`, whose data frame would have a new index in place of that of X.
        return self.fit(texts).encoder_.encode(texts, threads=self.threads)
