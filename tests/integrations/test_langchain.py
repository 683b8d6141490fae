"""An encoder serves as LangChain's Embeddings."""

import numpy as np
import pytest

import fastemb as fe


def test_langchain(encoder, lines):
    from langchain_core.vectorstores import InMemoryVectorStore

    from fastemb.integrations.langchain import FastembEmbeddings

    embeddings = FastembEmbeddings(encoder)
    store = InMemoryVectorStore.from_texts(lines[:50], embeddings)
    found = [document.page_content for document in store.similarity_search("cat1 cat2", k=3)]
    assert found == [lines[hit.id] for hit in encoder.index(lines[:50]).search(["cat1 cat2"], k=3)[0]]
    assert embeddings.embed_documents([]) == []
    assert np.linalg.norm(embeddings.embed_query("cat1")) == pytest.approx(1, abs=1e-5)


def test_a_text_without_tokens_is_near_no_other(lines):
    from fastemb.integrations.langchain import FastembEmbeddings

    embeddings = FastembEmbeddings(fe.train_encoder(lines[:200], epochs=1))
    rows = np.array(embeddings.embed_documents(["---", "", *lines[:200]]))
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-5)
    assert np.abs(rows[:2] @ rows[2:].T).max() < 0.3 and abs(rows[0] @ rows[1]) < 0.3
    np.testing.assert_allclose(embeddings.embed_query("---"), rows[0], atol=1e-6)
