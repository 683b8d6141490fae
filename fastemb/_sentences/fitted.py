"""What fitting leaves in an encoder, which is all that its index needs of it."""

import numpy as np
from numpy.typing import NDArray

from fastemb._base.cached import cached
from fastemb._base.option_records import SavedOptions
from fastemb._models.vectors import Vectors, saved_parts
from fastemb._saved.layout import Tensors
from fastemb._sentences.encoding import Encoding
from fastemb._sentences.matching import Matcher
from fastemb._sentences.pooler import Pooler
from fastemb._tokens.tokenizer import TokenizerAttribute, describe_tokenizer


class Fitted:
    tokenizer = TokenizerAttribute()
    _version = 1  # that of a pickle which has none

    def __init__(
        self, *, _vectors: Vectors, _pooler: Pooler, _tokenizer: str, _options: SavedOptions, _version: int
    ) -> None:
        self.vectors, self.tokenizer, self.options = _vectors, _tokenizer, _options
        self._pooler = _pooler
        self._version = _version

    @property
    def dim(self) -> int:
        return self.vectors.dim

    @property
    def weights(self) -> NDArray[np.float32]:
        return self._pooler.weights

    @property
    def components(self) -> NDArray[np.float32]:
        return self._pooler.components

    @cached
    def _encoding(self) -> Encoding:
        looks_twice = not self.options.get("exact_tokens", True)
        matcher = Matcher(
            self.vectors.words,
            self.tokenizer,
            self.options["case"],
            self.vectors.phrases,
            looks_twice=looks_twice,
        )
        return Encoding(matcher, self._pooler, self.tokenizer)

    def __repr__(self) -> str:
        return f"<SentenceEncoder: {self.options.get('method')}, {len(self.vectors):,} words, dim {self.dim}>"

    def __getstate__(self) -> dict[str, object]:
        """Without the table of words, as the hash function may differ between releases."""
        return {name: value for name, value in vars(self).items() if name != "_encoding"}


def encoding_of(encoder: Fitted) -> Encoding:
    return encoder._encoding


def encoder_parts(encoder: Fitted) -> tuple[Tensors, SavedOptions]:
    (tensors, fields), pooler = saved_parts(encoder.vectors, contexts=False), encoder._pooler
    own = {"weights": pooler.weights, "components": pooler.components, "strengths": pooler.strengths}
    fields |= {"encoder_options": encoder.options, "encoder_tokenizer": describe_tokenizer(encoder.tokenizer)}
    if pooler.unknown:
        fields["unknown_length"] = pooler.unknown.length
    if encoder._version > 1:
        fields["encoder_version"] = encoder._version
    return {**tensors, **own}, fields
