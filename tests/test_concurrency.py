"""The library works from several threads at once, and in forked children."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import fastemb as fe
from tests.samples import run_python


def test_calls_from_several_threads_at_once(lines):
    def work(_):
        vectors = fe.train_sgns(lines, dim=8, threads=1)
        encoded = fe.SentenceEncoder.fit(vectors, lines, threads=2).encode(lines, threads=2)
        return (
            encoded.tobytes(),
            fe.train_svd(lines, dim=3, threads=1).matrix.tobytes(),
            fe.count(lines).matrix.data.tobytes(),
        )

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(work, range(6))) == {work(0)}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_children_and_pickles(text_file):
    code = """
import multiprocessing, sys, fastemb as fe
def work(corpus, counts):
    return fe.train_sgns(corpus, dim=4, threads=2), fe.train_svd(counts, dim=4, threads=2)
corpus = fe.Corpus.build(sys.argv[1], memory="1KB")
counts = fe.count(corpus, memory="1KB")
work(corpus, counts)
with multiprocessing.get_context("fork").Pool(2) as pool:
    results = pool.starmap_async(work, [(corpus, counts)] * 2).get(120)
print([model.dim for pair in results for model in pair])
"""
    assert run_python(code, text_file).stdout == "[4, 4, 4, 4]\n"
