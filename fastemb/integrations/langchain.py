"""An encoder as LangChain's Embeddings."""

from fastemb._base.atomic import PathLike
from fastemb._base.errors import needs_extra
from fastemb._formats.loading import as_encoder
from fastemb._sentences.encoder import SentenceEncoder, with_normalizing

with needs_extra("langchain"):
    from langchain_core.embeddings import Embeddings

__all__ = ["FastembEmbeddings"]


class FastembEmbeddings(Embeddings):
    """Takes an encoder or its path. The vectors have unit length, so that any store ranks by cosine."""

    def __init__(self, encoder: SentenceEncoder | PathLike) -> None:
        self.encoder = with_normalizing(as_encoder(encoder), True)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self.encoder.encode(texts).tolist()

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]
