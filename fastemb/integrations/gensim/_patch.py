"""Standing in for the parts of gensim's training that take the time: counting, an epoch, composing words.

All around them stays gensim's own, so nothing of ours is ever stored on a model.
"""

import functools
import os
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from gensim.models import Doc2Vec, FastText, Word2Vec
from gensim.models.fasttext import FastTextKeyedVectors

from fastemb._base.errors import warn
from fastemb._base.resources import Resources
from fastemb._base.threads import ForkSafeLock
from fastemb._optimisers.schedule import Schedule
from fastemb._train.run import Run
from fastemb.integrations.gensim._scanning import Scan, scan_file, scan_sentences
from fastemb.integrations.gensim._support import overrides, training_obstacle, version_obstacle
from fastemb.integrations.gensim._training import ModelRows, Text, compose_words, train_epoch

# Our epoch copies the matrices in and out, which a few sentences on a large model would not repay.
_LARGE_VOCABULARY, _ROWS_PER_TOKEN_WORTH_COPYING = 10_000, 10

_originals: dict[tuple[type, str], Any] = {}
_deterministic = False
_lock = ForkSafeLock()


@dataclass
class _Call:
    """What is kept from the start to the end of a model's constructor or `train`."""

    model: Any
    corpus: Hashable = None  # what `read` is of, if that cannot have changed since
    read: Scan | Text | None = None
    rows: ModelRows | None = None
    warned: bool = False


_current: ContextVar[_Call | None] = ContextVar("call", default=None)


def _call_of(model: Any) -> _Call:
    call = _current.get()
    return call if call is not None and call.model is model else _Call(model)


def _as_one_call(original: Callable[..., Any], model: Any, *arguments: Any, **keywords: Any) -> Any:
    token = _current.set(_call_of(model))
    try:
        return original(model, *arguments, **keywords)
    finally:
        _current.reset(token)


def _identity(corpus: Any, is_file: bool) -> Hashable:
    """None for an iterable that may give other sentences each time."""
    if is_file:
        return os.fspath(corpus), os.stat(corpus).st_mtime_ns, os.stat(corpus).st_size
    return (id(corpus), len(corpus)) if type(corpus) in (list, tuple) else None


def _resources(model: Any) -> Resources:
    return Resources.among({"threads": max(1, model.workers)})


def _scan(model: Any, corpus: Any, is_file: bool) -> Scan:
    return (scan_file if is_file else scan_sentences)(corpus, _resources(model))


def _scan_vocab(
    original: Callable[..., Any],
    model: Any,
    corpus_iterable: Any = None,
    corpus_file: Any = None,
    *more: Any,
    **rest: Any,
) -> Any:
    if version_obstacle() or overrides(model, "_scan_vocab"):
        return original(model, corpus_iterable, corpus_file, *more, **rest)
    if model.max_vocab_size:
        warn("gensim's own code counts the words, as fastemb does not prune while it counts (max_vocab_size)")
        return original(model, corpus_iterable, corpus_file, *more, **rest)
    is_file, corpus, call = bool(corpus_file), corpus_file or corpus_iterable, _call_of(model)
    identity = _identity(corpus, is_file)
    if not is_file:
        remaining = iter(corpus)
        corpus = chain(first := list(islice(remaining, 1)), remaining)
        if first and isinstance(first[0], str):  # gensim warns of this mistake
            return original(model, corpus, None, *more, **rest)
    scan = _scan(model, corpus, is_file)
    call.corpus, call.read = identity, scan
    counted = zip(scan.keys, scan.counts.tolist(), strict=True)
    if is_file:
        # gensim counts the words between any Unicode spaces, though it trains on those between ASCII ones.
        model.raw_vocab = defaultdict(int)
        for word, count in ((word, count) for key, count in counted for word in str(key).split()):
            model.raw_vocab[word] += count
    else:
        model.raw_vocab = defaultdict(int, counted)
    return sum(model.raw_vocab.values()), scan.examples


def _is_left_to_gensim(call: _Call, corpus: Any) -> bool:
    model = call.model
    reason = "fastemb has no Doc2Vec" if isinstance(model, Doc2Vec) else training_obstacle(model)
    if reason:
        varies = _deterministic and model.workers > 1
        if not call.warned and (varies or not isinstance(model, Doc2Vec)):
            warn(f"gensim's own code trains this model{', so it differs from run to run' * varies}: {reason}")
        call.warned = True
        return True
    if _deterministic or type(corpus) not in (list, tuple) or len(model.wv) < _LARGE_VOCABULARY:
        return False
    return sum(map(len, corpus)) * _ROWS_PER_TOKEN_WORTH_COPYING < len(model.wv)


def _text(call: _Call, corpus: Any, is_file: bool) -> Text:
    identity = _identity(corpus, is_file)
    if identity is None or identity != call.corpus or call.read is None:
        call.corpus, call.read = identity, _scan(call.model, corpus, is_file)
    if isinstance(scan := call.read, Scan):
        scan = call.read = Text(
            scan.in_vocabulary(call.model.wv.key_to_index, _resources(call.model)),
            scan.examples,
            int(scan.counts.sum()),
        )
    return scan


def _epoch(
    original: Callable[..., Any],
    model: Any,
    corpus: Any,
    cur_epoch: int = 0,
    total_examples: int | None = None,
    total_words: int | None = None,
    *,
    is_file: bool,
    **rest: Any,
) -> Any:
    call, started = _call_of(model), time.perf_counter()
    if _is_left_to_gensim(call, corpus) or (is_file and not total_words):  # it refuses the latter
        return original(model, corpus, cur_epoch, total_examples, total_words, **rest)
    if call.rows is None or call.rows.layout.row_counts[1] != len(model.wv):  # a callback may add words
        call.rows, call.read = ModelRows(model), call.read if isinstance(call.read, Scan) else None
    if not (text := _text(call, corpus, is_file)).examples and not is_file:  # it warns of that
        return original(model, [], cur_epoch, total_examples, total_words, **rest)
    share = text.examples / total_examples if total_examples else text.tokens / (total_words or 1)
    rates = (model._get_next_alpha(0.0, cur_epoch), model._get_next_alpha(share, cur_epoch))
    schedule = Schedule(1, *rates, cur_epoch, max(0, model.epochs - cur_epoch - 1))
    run = Run(model.wv.vector_size, schedule, threads=model.workers, deterministic=_deterministic)
    kept, loss = train_epoch(model, call.rows, text, run)
    if model.compute_loss and not isinstance(model, FastText):
        model.running_training_loss += loss
    seconds = time.perf_counter() - started
    model._log_epoch_end(
        cur_epoch, text.examples, total_examples, text.tokens, total_words, kept, seconds, is_file
    )
    model.total_train_time += seconds
    return kept, text.tokens, 1  # one job


def _adjust_vectors(original: Callable[..., Any], keyed: Any) -> None:
    call = _current.get()
    is_ours = call is not None and getattr(call.model, "wv", None) is keyed
    if call and is_ours and keyed.bucket and len(keyed) and not training_obstacle(call.model):
        return compose_words(keyed)
    return original(keyed)


_REPLACEMENTS: dict[tuple[type, str], Callable[..., Any]] = {
    (Word2Vec, "__init__"): _as_one_call,
    (Word2Vec, "train"): _as_one_call,
    (Word2Vec, "scan_vocab"): _scan_vocab,
    (Word2Vec, "_train_epoch"): functools.partial(_epoch, is_file=False),
    (Word2Vec, "_train_epoch_corpusfile"): functools.partial(_epoch, is_file=True),
    (FastTextKeyedVectors, "adjust_vectors"): _adjust_vectors,
}


def _method(replacement: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return replacement(original, self, *arguments, **keywords)

    return method


def patch(*, deterministic: bool = False) -> None:
    """Make gensim's Word2Vec and FastText count and train with our kernels, until `unpatch`.

    With `deterministic`, a model's `seed` fixes its bytes at any number of `workers`. The last call decides.
    """
    global _deterministic
    if reason := version_obstacle():
        return warn(f"gensim stays as it is: {reason}")
    with _lock:
        _deterministic = bool(deterministic)
        for owner, name in _REPLACEMENTS.keys() - _originals.keys():
            original = _originals[owner, name] = vars(owner)[name]
            setattr(owner, name, _method(_REPLACEMENTS[owner, name], original))


def unpatch() -> None:
    with _lock:
        while _originals:
            (owner, name), original = _originals.popitem()
            setattr(owner, name, original)
