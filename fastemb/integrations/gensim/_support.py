"""What of gensim's training our kernels can do."""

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


def word_rows(model: Any) -> Any:
    return model.wv.vectors_vocab if isinstance(model, FastText) else model.wv.vectors


def _outputs(model: Any) -> list[Any]:
    return [
        getattr(model, name, None) for name, used in (("syn1neg", model.negative), ("syn1", model.hs)) if used
    ]


def trained_words(model: Any) -> int:
    """Those that `add_vectors` brought have no output row."""
    return min(len(model.wv), *map(len, [word_rows(model), *_outputs(model)]))


def _has_locked_rows(model: Any) -> bool:
    names = (
        ("vectors_vocab_lockf", "vectors_ngrams_lockf") if isinstance(model, FastText) else ("vectors_lockf",)
    )
    owners = [model.wv, model.dv] if isinstance(model, Doc2Vec) else [model.wv]
    return any(np.any(getattr(owner, name, 1) != 1) for owner in owners for name in names)


def _is_usual(array: Any, dtype: type, *shape: int) -> bool:
    """`shape` is that of a row."""
    return isinstance(array, np.ndarray) and (array.dtype, array.shape[1:], array.flags.c_contiguous) == (
        dtype,
        shape,
        True,
    )


def inference_obstacle(model: Any) -> str | None:
    """Why our kernels cannot even read this model, if so. This takes microseconds."""
    matrices = [
        word_rows(model),
        *_outputs(model),
        *([model.dv.vectors] if isinstance(model, Doc2Vec) else []),
    ]
    if getattr(model, "dm_concat", 0) and not model.sg:
        return "fastemb does not concatenate (dm_concat=1)"
    if not 0 <= model.negative <= MAX_NEGATIVES or not (model.negative or model.hs):
        return f"fastemb takes a negative of up to {MAX_NEGATIVES:,}"
    if model.window < 1 and not (isinstance(model, Doc2Vec) and model.sg and not model.dbow_words):
        return "fastemb takes a window of at least 1"
    if not all(_is_usual(matrix, np.float32, model.layer1_size) for matrix in matrices):
        return "its matrices are not plain arrays of float32 with the same width"
    if model.negative and not (
        _is_usual(table := model.cum_table, np.uint32)
        and 0 < len(table) <= trained_words(model)
        and 0 < table[-1] < 2**31
    ):
        return "its cum_table does not fit its words"
    return version_obstacle()


def training_obstacle(model: Any, longest_reach: int = 0) -> str | None:
    """Why gensim's own code must train this model, if it must."""
    if reason := inference_obstacle(model):
        return reason
    overridden = [method for method in _TRAINING_METHODS if overrides(model, method)]
    obstacles = {
        "fastemb cannot train with locked rows (lockf)": _has_locked_rows(model),
        f"{type(model).__name__} overrides {', '.join(overridden)}": overridden,
        "its cum_table is not in order": model.negative
        and (model.cum_table[1:] < model.cum_table[:-1]).any(),
        f"fastemb's windows reach {MAX_WINDOW:,} words at most": min(model.window, longest_reach)
        > MAX_WINDOW,
        "fastemb needs at least one of workers": model.workers < 1,
    }
    return next((reason for reason, holds in obstacles.items() if holds), None)
