"""Jobs that use the fastemb of a given checkout, and so import none beforehand."""

import os
import sys
import tempfile
from typing import Any

from benchmarks.job import Clock


def _imported(checkout: str) -> Any:
    sys.path.insert(0, checkout)
    import fastemb

    if not fastemb.__file__.startswith(checkout):
        raise ImportError(f"{checkout} holds no fastemb")
    return fastemb


def train(clock: Clock, checkout: str, text: str, options: dict[str, Any], out: str | None = None) -> None:
    fe = _imported(checkout)
    fe.train_sgns([["a", "b"]] * 9, subsample=0, subwords=options.get("subwords"))  # loads the kernels
    corpus = fe.Corpus.build(text, min_count=options.pop("min_count", 5))
    with clock():
        vectors = fe.train_sgns(corpus, **options)
    if out:
        vectors.save(out)


def save_encoder(clock: Clock, checkout: str, text: str, unknown: str, path: str) -> None:
    fe = _imported(checkout)
    fe.SentenceEncoder.fit(fe.train_sgns(text, subwords=True, epochs=1), text, unknown=unknown).save(path)


def first_call(clock: Clock, checkout: str, encoder: str | None, cold: bool) -> None:
    """`train_sgns` with subwords, or else `encode`. Numba's import counts, as it happens in the call."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"NUMBA_CACHE_DIR": folder} if cold else {}
        fe = _imported(checkout)
        loaded = encoder and fe.load(encoder)
        with clock():
            if loaded:
                loaded.encode(["the first of them"])
            else:
                fe.train_sgns([f"w{i % 997} w{i % 991} w{i % 983} the" for i in range(9999)], subwords=True)
