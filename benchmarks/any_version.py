"""A job that trains with the fastemb of a given checkout, and so imports none beforehand."""

import sys
from typing import Any

from benchmarks.job import Clock


def train(clock: Clock, checkout: str, text: str, options: dict[str, Any], out: str | None = None) -> None:
    sys.path.insert(0, checkout)
    import fastemb as fe

    if not fe.__file__.startswith(checkout):
        raise ImportError(f"{checkout} holds no fastemb")
    fe.train_sgns([["a", "b"]] * 9, subsample=0, subwords=options.get("subwords"))  # loads the kernels
    corpus = fe.Corpus.build(text, min_count=options.pop("min_count", 5))
    with clock():
        vectors = fe.train_sgns(corpus, **options)
    if out:
        vectors.save(out)
