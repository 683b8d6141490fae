"""This module offers an encoder as LangChain's Embeddings."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import needs_extra
from fastemb._base.keys import random_key
from fastemb._formats.loading import as_encoder
from fastemb._sentences.encoder import SentenceEncoder, with_normalizing

with needs_extra("langchain"):
    from langchain_core.embeddings import Embeddings

__all__ = ["FastembEmbeddings"]


def _random_direction(text: str, dim: int) -> NDArray[np.float64]:
    """Return a unit vector that depends on the text alone, and so is near no other.

    Zeros would not do: in an L2 store they are nearer to a query than most texts, and their cosine is NaN.
    """
    vector = np.random.default_rng(abs(random_key(text))).standard_normal(dim)
    return vector / np.linalg.norm(vector)


class FastembEmbeddings(Embeddings):
    """This is an encoder as LangChain's `Embeddings`.

    Its vectors have length 1, so any store ranks by cosine.

    Args:
        encoder: A sentence encoder, or its path.

    Raises:
        TypeError: `encoder` is neither.
    """

    def __init__(self, encoder: SentenceEncoder | PathLike) -> None:
        self.encoder = with_normalizing(as_encoder(encoder), True)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        """Encode texts for a store.

        Args:
            texts: The texts.

        Returns:
            A vector for each text. A text without one, such as "---", gets a random direction of its own.

        Raises:
            TypeError: `texts` is not a list of strings.
        """
        listed = [*texts] if isinstance(texts, Iterator) else texts
        rows = self.encoder.encode(listed)
        blank_rows = np.flatnonzero(~rows.any(axis=1)).tolist()
        if blank_rows:
            by_row = list(listed)
            for row in blank_rows:
                rows[row] = _random_direction(str(by_row[row]), self.encoder.dim)
        return rows.tolist()

    def embed_query(self, text: str) -> list[float]:
        """Encode a query, in the same way as a document.

        Args:
            text: The query.

        Returns:
            Its vector.

        Raises:
            TypeError: `text` is not a string.
        """
        return self.embed_documents([text])[0]
