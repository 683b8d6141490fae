"""This module wraps an encoder as a backend, as BERTopic replaces any unknown object with its own model."""

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import needs_extra
from fastemb._formats.loading import as_encoder
from fastemb._sentences.encoder import SentenceEncoder, with_normalizing

with needs_extra("bertopic"):
    from bertopic.backend import BaseEmbedder

__all__ = ["FastembBackend"]


class FastembBackend(BaseEmbedder):
    """This backend lets an encoder serve as BERTopic's `embedding_model`. Its vectors have length 1.

    Args:
        encoder: A sentence encoder, or its path.

    Raises:
        TypeError: `encoder` is neither.
    """

    def __init__(self, encoder: SentenceEncoder | PathLike) -> None:
        super().__init__(embedding_model=with_normalizing(as_encoder(encoder), True))

    def embed(self, documents: list[str], verbose: bool = False) -> NDArray[np.float32]:
        """Encode texts for BERTopic.

        Args:
            documents: The texts.
            verbose: Show a progress bar.

        Returns:
            A float32 row for each text.

        Raises:
            TypeError: `documents` are not strings.
        """
        return self.embedding_model.encode(
            [documents] if isinstance(documents, str) else documents, progress=verbose
        )
