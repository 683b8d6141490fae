"""This module decides which of gensim's models our kernels can train or read."""

from typing import Any

import gensim
import numpy as np
from gensim.models import Doc2Vec, FastText, Word2Vec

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
    plain = next(kind for kind in (Doc2Vec, FastText, Word2Vec) if isinstance(model, kind))
    return method in vars(model) or getattr(type(model), method) is not getattr(plain, method)


def overridden_training(model: Any) -> list[str]:
    return [method for method in _TRAINING_METHODS if overrides(model, method)]


def word_rows(model: Any) -> Any:
    return model.wv.vectors_vocab if isinstance(model, FastText) else model.wv.vectors


def output_matrices(model: Any) -> list[Any]:
    return [
        getattr(model, name, None) for name, used in (("syn1neg", model.negative), ("syn1", model.hs)) if used
    ]


def trained_words(model: Any) -> int:
    """Return the number of words that can be trained. Words that `add_vectors` brought have no output row."""
    return min(len(model.wv), *map(len, [word_rows(model), *output_matrices(model)]))


def has_added_words(model: Any) -> bool:
    return trained_words(model) < len(model.wv)


def uses_windows(model: Any) -> bool:
    """Return whether the model uses windows of words, as every model but plain DBOW does."""
    return not (isinstance(model, Doc2Vec) and model.sg and not model.dbow_words)


def concatenates(model: Any) -> bool:
    return bool(getattr(model, "dm_concat", 0) and not model.sg)


def _has_locked_rows(model: Any) -> bool:
    names = (
        ("vectors_vocab_lockf", "vectors_ngrams_lockf") if isinstance(model, FastText) else ("vectors_lockf",)
    )
    owners = [model.wv, model.dv] if isinstance(model, Doc2Vec) else [model.wv]
    return any(np.any(getattr(owner, name, 1) != 1) for owner in owners for name in names)


def inference_obstacle(model: Any) -> str | None:
    """Return why our kernels cannot even read this model, or None if they can.

    The model must have passed `require_readable`. The check takes microseconds.
    """
    if concatenates(model):
        return "fastemb does not concatenate (dm_concat=1)"
    if not 0 <= model.negative <= MAX_NEGATIVES:
        return f"fastemb takes a negative of up to {MAX_NEGATIVES:,}"
    if model.window < 1 and uses_windows(model):
        return "fastemb takes a window of at least 1"
    if model.negative and model.cum_table[-1] >= 2**31:
        return "fastemb takes a cum_table that ends below 2**31"
    return version_obstacle()


def training_obstacle(model: Any, longest_reach: int = 0) -> str | None:
    """Return why gensim's own code must train this model, or None if our kernels can."""
    overridden = overridden_training(model)
    if overridden:
        return f"{type(model).__name__} overrides {', '.join(overridden)}"
    for rate in ("alpha", "min_alpha"):
        if getattr(model, rate) < 0:
            return f"its {rate} is below 0; instead of lowering it in a loop, call train once with all epochs"
    if _has_locked_rows(model):
        return "fastemb cannot train with locked rows (lockf)"
    if model.negative and (model.cum_table[1:] < model.cum_table[:-1]).any():
        return "its cum_table is not in order"
    if min(model.window, longest_reach) > MAX_WINDOW:
        return f"fastemb's windows reach {MAX_WINDOW:,} words at most"
    return inference_obstacle(model)
