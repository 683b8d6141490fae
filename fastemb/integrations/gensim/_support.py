"""What of gensim's training our kernels can do."""

from typing import Any

import gensim
import numpy as np
from gensim.models import FastText, Word2Vec

from fastemb._corpus.text_options import MAX_WINDOW
from fastemb._train.noise import MAX_NEGATIVES

_TESTED_VERSION = "4.4"
_TRAINING_METHODS = (
    "_train_epoch",
    "_train_epoch_corpusfile",
    "_do_train_job",
    "_do_train_epoch",
    "_worker_loop",
    "_worker_loop_corpusfile",
    "_job_producer",
    "_get_next_alpha",
)


def version_obstacle() -> str | None:
    if gensim.__version__.startswith(f"{_TESTED_VERSION}."):
        return None
    return f"fastemb is tested with gensim {_TESTED_VERSION}, and this is {gensim.__version__}"


def overrides(model: Any, method: str) -> bool:
    plain = FastText if isinstance(model, FastText) else Word2Vec
    return method in vars(model) or getattr(type(model), method) is not getattr(plain, method)


def _has_locked_rows(model: Any) -> bool:
    names = (
        ("vectors_vocab_lockf", "vectors_ngrams_lockf") if isinstance(model, FastText) else ("vectors_lockf",)
    )
    return any(np.any(getattr(model.wv, name, 1) != 1) for name in names)


def training_obstacle(model: Any) -> str | None:
    """Why gensim's own code must train this model, if it must."""
    overridden = [method for method in _TRAINING_METHODS if overrides(model, method)]
    obstacles = {
        "fastemb has no hierarchical softmax (hs=1)": model.hs,
        "fastemb cannot train with locked rows (lockf)": _has_locked_rows(model),
        f"{type(model).__name__} overrides {', '.join(overridden)}": overridden,
        "fastemb's CBOW takes the mean, not the sum (cbow_mean=0)": not model.sg and not model.cbow_mean,
        f"fastemb takes a negative of 1 to {MAX_NEGATIVES:,}": not 1 <= model.negative <= MAX_NEGATIVES,
        f"fastemb takes a window of 1 to {MAX_WINDOW:,}": not 1 <= model.window <= MAX_WINDOW,
        "fastemb needs at least one of workers": model.workers < 1,
    }
    return version_obstacle() or next((reason for reason, holds in obstacles.items() if holds), None)
