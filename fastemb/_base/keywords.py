"""This module shows all the keywords of a public function, and refuses those that it does not take.

Keywords that several functions share are declared once, as a TypedDict beside the record that they are parsed
into. One whose annotation carries a default has that. Any other may be None, which means "not given".
"""

import difflib
import functools
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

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


def _as_parameter(name: str, annotation: Any) -> inspect.Parameter:
    annotation, default = get_args(annotation) if get_origin(annotation) is Annotated else (annotation, None)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _shared_parameters(signature: inspect.Signature) -> list[inspect.Parameter]:
    """Return the parameters that `**keywords: Unpack[SomeKeywords]` stands for."""
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            (group,) = get_args(parameter.annotation)
            return [_as_parameter(*entry) for entry in group.__annotations__.items()]
    return []


def _refusal(keyword: str, own: Collection[str]) -> str:
    if _OURS.get(keyword) in own:
        return f"{keyword} is gensim's keyword: here it is {_OURS[keyword]}"
    if keyword in _OTHER_WAYS:
        return f"{keyword} is gensim's keyword: {_OTHER_WAYS[keyword]}"
    if keyword == "method" and "epochs" in own:
        return "it has no keyword method; each method is a function, such as train_svd"
    alike = difflib.get_close_matches(keyword, own, 1)
    return f"it has no keyword {keyword}" + (f"; did you mean {alike[0]}?" if alike else "")


def checks_keywords(function: Function) -> Function:
    signature = inspect.signature(function)
    own = [
        parameter
        for parameter in signature.parameters.values()
        if parameter.kind is not parameter.VAR_KEYWORD
    ]
    shared = _shared_parameters(signature)
    names = {parameter.name for parameter in own + shared}
    may_be_none = {parameter.name for parameter in shared if parameter.default is None}

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if keywords:
            if not names.issuperset(keywords):
                refusals = [_refusal(name, names) for name in keywords if name not in names]
                raise ArgumentTypeError(f"{call.__name__}: {'; '.join(refusals)}")
            for name in may_be_none.intersection(keywords):
                if keywords[name] is None:
                    del keywords[name]
        return function(*arguments, **keywords)

    call.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    return cast(Function, call)
