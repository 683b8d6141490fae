"""An encoder serves as a backend of BERTopic."""

import pytest


def test_bertopic(encoder, lines):
    bertopic = pytest.importorskip("bertopic")
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    from fastemb.integrations.bertopic import FastembBackend

    backend = FastembBackend(encoder)
    model = bertopic.BERTopic(
        embedding_model=backend, umap_model=PCA(5), hdbscan_model=KMeans(4, n_init=5, random_state=0)
    )
    topics, _ = model.fit_transform(lines[:200])
    assert model.embedding_model is backend
    assert model.topic_embeddings_.shape == (4, encoder.dim)
    (nearest,), _ = model.find_topics("cat1", top_n=1)
    assert all("cat" in line for line, topic in zip(lines[:200], topics, strict=True) if topic == nearest)
