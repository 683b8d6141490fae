"""An encoder serves as LangChain's Embeddings."""

import numpy as np
import pytest


def test_langchain(encoder, lines):
    from langchain_core.vectorstores import InMemoryVectorStore

    from fastemb.integrations.langchain import FastembEmbeddings

    embeddings = FastembEmbeddings(encoder)
    store = InMemoryVectorStore.from_texts(lines[:50], embeddings)
    found = [document.page_content for document in store.similarity_search("cat1 cat2", k=3)]
    assert found == [lines[hit.id] for hit in encoder.index(lines[:50]).search(["cat1 cat2"], k=3)[0]]
    assert embeddings.embed_documents([]) == []
    assert np.linalg.norm(embeddings.embed_query("cat1")) == pytest.approx(1, abs=1e-5)
