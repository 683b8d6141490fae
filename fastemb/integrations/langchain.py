"""An encoder as LangChain's Embeddings."""

from fastemb._base.atomic import PathLike
from fastemb._base.errors import needs_extra
from fastemb._formats.loading import as_encoder
from fastemb._sentences.encoder import SentenceEncoder, with_normalizing

with needs_extra("langchain"):
    from langchain_core.embeddings import Embeddings

__all__ = ["FastembEmbeddings"]


class FastembEmbeddings(Embeddings):
    """An encoder as LangChain's `Embeddings`. Its vectors have length 1, so any store ranks by cosine.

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
            A vector for each text.

        Raises:
            TypeError: `texts` is not a list of strings.
        """
        return self.encoder.encode(texts).tolist()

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
