"""Answering gensim's keywords with the names of ours."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from fastemb._base.errors import ArgumentTypeError

Function = TypeVar("Function", bound=Callable[..., Any])

_OURS = {
    "vector_size": "dim",
    "size": "dim",
    "workers": "threads",
    "topn": "k",
    "negative": "negatives",
    "ns_exponent": "noise_exponent",
    "sample": "subsample",
    "alpha": "learning_rate",
    "iter": "epochs",
    "max_final_vocab": "max_vocab",
    "max_vocab_size": "max_vocab",
    "restrict_vocab": "max_vocab",
    "callbacks": "on_epoch",
    "min_n": "subwords",
    "max_n": "subwords",
    "bucket": "buckets",
    "connector_words": "connectors",
    "sentences": "source",
    "corpus_file": "source",
    "fvocab": "vocab",
}
_OTHER_WAYS = {
    "sg": "call train_sgns for skip-gram and train_cbow for CBOW",
    "hs": "hierarchical softmax trains only under the gensim patch and in `fastemb word2vec`",
    "min_alpha": "learning_rate falls to 0",
    "compute_loss": "the model always has its losses",
    "binary": "load recognises the format, and export takes format",
}


def answers_gensims_keywords(function: Function) -> Function:
    parameters = inspect.signature(function).parameters
    hints = {
        theirs: f"here it is {ours}" for theirs, ours in _OURS.items() if ours in parameters
    } | _OTHER_WAYS
    foreign = hints.keys() - parameters.keys()

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if not foreign.isdisjoint(keywords):
            answers = [f"{name} is gensim's keyword: {hints[name]}" for name in keywords if name in foreign]
            raise ArgumentTypeError(f"{call.__name__}: {'; '.join(answers)}")
        return function(*arguments, **keywords)

    return cast(Function, call)


def published(method: Function, module: str, name: str, doc: str) -> Function:
    """A bound method as a public function, so that several can share one signature."""
    function = answers_gensims_keywords(method)
    function.__module__, function.__name__, function.__qualname__, function.__doc__ = module, name, name, doc
    return function
