"""The patch replaces the slow parts of gensim: counting, training an epoch, composing words and inferring.

All the code around those parts stays gensim's own, so nothing of ours is ever stored on a model.
"""

import functools
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, cast

from gensim.models import Doc2Vec, FastText, Word2Vec
from gensim.models.fasttext import FastTextKeyedVectors

from fastemb._base.errors import DivergenceError, OptionError, spelled, warn
from fastemb._base.options import switch
from fastemb._base.resources import Resources
from fastemb._base.threads import ForkSafeLock
from fastemb._corpus.text_options import MAX_WINDOW
from fastemb._optimisers.schedule import Schedule
from fastemb._train.run import Run
from fastemb.integrations.gensim._defects import (
    has_plain_matrices,
    require_readable,
    require_safe_in_gensim,
    require_trainable,
)
from fastemb.integrations.gensim._inferring import infer
from fastemb.integrations.gensim._scanning import Scan, documents_without_words, scan_file, scan_iterable
from fastemb.integrations.gensim._support import (
    has_added_words,
    inference_obstacle,
    overridden_training,
    overrides,
    training_obstacle,
    version_obstacle,
)
from fastemb.integrations.gensim._text import Text
from fastemb.integrations.gensim._training import Trainer, compose_words

# Our epoch copies the matrices in and out, which a few sentences on a large model would not repay.
_LARGE_VOCABULARY, _ROWS_PER_TOKEN_WORTH_COPYING = 10_000, 10

_originals: dict[tuple[type, str], Any] = {}
_deterministic = False
_lock = ForkSafeLock()


@dataclass
class _Call:
    """This record holds what is kept from the start to the end of a model's constructor or `train`."""

    model: Any
    read: Scan | Text | None = None
    trainer: Trainer = field(default_factory=Trainer)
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


def _resources(model: Any) -> Resources:
    return Resources.of({"threads": max(1, model.workers)})


def _scan(model: Any, corpus: Any, is_file: bool, may_change: bool = False) -> Scan:
    if is_file:
        return scan_file(os.fsdecode(corpus), isinstance(model, Doc2Vec), _resources(model))
    return scan_iterable(corpus, isinstance(model, Doc2Vec), _resources(model), may_change)


def _is_local_file(source: Any) -> bool:
    """Return whether the source is the path of a local file.

    gensim also counts the words of an open file, of a pipe and of a URL.
    """
    return isinstance(source, str | os.PathLike) and os.path.isfile(source)


def _scan_vocab(
    original: Callable[..., Any],
    model: Any,
    corpus_iterable: Any = None,
    corpus_file: Any = None,
    *more: Any,
    **rest: Any,
) -> Any:
    is_file = corpus_file is not None
    if version_obstacle() or overrides(model, "_scan_vocab") or (is_file and not _is_local_file(corpus_file)):
        return original(model, corpus_iterable, corpus_file, *more, **rest)
    if model.max_vocab_size:
        warn("gensim's own code counts the words, as fastemb does not prune while it counts (max_vocab_size)")
        return original(model, corpus_iterable, corpus_file, *more, **rest)
    corpus = corpus_file if is_file else corpus_iterable
    call = _call_of(model)
    if not is_file:
        remaining = iter(corpus)
        first = list(islice(remaining, 1))
        corpus = corpus if type(corpus) in (list, tuple) else chain(first, remaining)
        if first and isinstance(getattr(first[0], "words", first[0]), str):  # gensim warns of this mistake
            return original(model, corpus, None, *more, **rest)
    scan = call.read = _scan(model, corpus, is_file)
    if isinstance(model, Doc2Vec):
        model._scan_vocab(
            documents_without_words(scan), rest.get("progress_per", 10_000), None
        )  # for the tags
    counted = zip(scan.keys, scan.counts.tolist(), strict=True)
    if is_file:
        # gensim counts the words between any Unicode spaces, though it trains on those between ASCII ones.
        model.raw_vocab = defaultdict(int)
        for word, count in ((word, count) for key, count in counted for word in str(key).split()):
            model.raw_vocab[word] += count
    else:
        model.raw_vocab = defaultdict(int, counted)
    return sum(model.raw_vocab.values()), scan.examples


def _falls_back(call: _Call, corpus: Any, is_file: bool, longest_reach: int = 0) -> bool:
    reason = training_obstacle(call.model, longest_reach)
    if reason and not call.warned:
        if not overridden_training(call.model):
            require_safe_in_gensim(call.model, corpus, is_file, reason)
        call.warned = True
        how = ", on one thread so that the run repeats" if _deterministic and call.model.workers > 1 else ""
        warn(f"gensim's own code trains this model{how}: {reason}")
    return bool(reason)


@contextmanager
def _repeatable_if_asked(model: Any) -> Iterator[None]:
    """Give the model one worker for the duration of the block, if the patch is deterministic.

    gensim's own code gives the same bytes only with one worker.
    """
    workers = model.workers
    if _deterministic:
        model.workers = 1
    try:
        yield
    finally:
        model.workers = workers


def _is_too_short(model: Any, corpus: Any) -> bool:
    rows = len(model.wv) + len(getattr(model, "dv", ()))
    if _deterministic or type(corpus) not in (list, tuple) or rows < _LARGE_VOCABULARY:
        return False
    if has_added_words(model):  # gensim could write past its output rows
        return False
    lists = (item.words for item in corpus) if isinstance(model, Doc2Vec) else corpus
    return sum(map(len, lists)) * _ROWS_PER_TOKEN_WORTH_COPYING < rows


def _text(call: _Call, corpus: Any, is_file: bool, has_callbacks: bool) -> Text:
    model, read = call.model, call.read
    if isinstance(read, Text) and read.is_current(corpus, model):
        return read
    # A callback may have changed the lists since the words were counted.
    is_counted = isinstance(read, Scan) and (is_file or not has_callbacks) and read.is_current(corpus)
    scan = cast(Scan, read) if is_counted else _scan(model, corpus, is_file, has_callbacks)
    text = call.read = Text(scan, model, _resources(model))
    return text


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
    def in_gensim() -> Any:
        with _repeatable_if_asked(model):
            return original(model, corpus, cur_epoch, total_examples, total_words, **rest)

    call, started = _call_of(model), time.perf_counter()
    if not overridden_training(model):  # a subclass's own code may have other needs
        require_trainable(model)
    if is_file and not total_words:
        return in_gensim()  # which refuses it
    if _falls_back(call, corpus, is_file) or _is_too_short(model, corpus):
        return in_gensim()
    if model.window > MAX_WINDOW and not is_file and iter(corpus) is corpus:
        corpus = list(corpus)  # gensim may have to read it too
    text = _text(call, corpus, is_file, bool(rest.get("callbacks")))
    if _falls_back(call, corpus, is_file, text.longest_reach):
        return in_gensim()
    if not (text.examples or is_file):
        return in_gensim()  # which warns of it
    share = text.examples / total_examples if total_examples else text.tokens / (total_words or 1)
    rates = (model._get_next_alpha(0.0, cur_epoch), model._get_next_alpha(share, cur_epoch))
    schedule = Schedule(1, *rates, cur_epoch, max(0, model.epochs - cur_epoch - 1))
    run = Run(model.wv.vector_size, schedule, threads=model.workers, deterministic=_deterministic)
    try:
        kept, loss = call.trainer.train_epoch(model, text, run)
    except DivergenceError as error:
        raise DivergenceError(spelled(error, {"learning_rate": "alpha"})) from None
    if model.compute_loss and not isinstance(model, FastText | Doc2Vec):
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
    if not (call and is_ours and keyed.bucket and len(keyed)):
        return original(keyed)
    if not has_plain_matrices(call.model) or training_obstacle(call.model):
        return original(keyed)
    return compose_words(keyed)


def _infer_vector(
    original: Callable[..., Any],
    model: Any,
    doc_words: Any,
    alpha: float | None = None,
    min_alpha: float | None = None,
    epochs: int | None = None,
) -> Any:
    if isinstance(doc_words, str):
        return original(model, doc_words, alpha, min_alpha, epochs)  # which refuses it
    require_readable(model)
    words = list(doc_words)
    reason = inference_obstacle(model)
    if reason:
        warn(f"gensim's own code infers vectors from this model, so they differ from call to call: {reason}")
        return original(model, words, alpha, min_alpha, epochs)
    return infer(model, words, (alpha or model.alpha, min_alpha or model.min_alpha), epochs or model.epochs)


_REPLACEMENTS: dict[tuple[type, str], Callable[..., Any]] = {
    (Word2Vec, "__init__"): _as_one_call,
    (Word2Vec, "train"): _as_one_call,
    (Word2Vec, "scan_vocab"): _scan_vocab,
    (Word2Vec, "_train_epoch"): functools.partial(_epoch, is_file=False),
    (Word2Vec, "_train_epoch_corpusfile"): functools.partial(_epoch, is_file=True),
    (FastTextKeyedVectors, "adjust_vectors"): _adjust_vectors,
    (Doc2Vec, "scan_vocab"): _scan_vocab,
    (Doc2Vec, "infer_vector"): _infer_vector,
}


def _method(replacement: Callable[..., Any], original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return replacement(original, self, *arguments, **keywords)

    return method


def patch(*, deterministic: bool = False) -> None:
    """Make gensim's `Word2Vec`, `FastText` and `Doc2Vec` train with our kernels, until `unpatch`.

    Args:
        deterministic: Let a model's `seed` fix its bytes with any number of `workers`. If `patch` is called
            again, the last call decides.

    Raises:
        FastembError: `deterministic` is set, and gensim's version is not one that the patch supports.
    """
    global _deterministic
    deterministic = switch("deterministic", deterministic)
    reason = version_obstacle()
    if reason and deterministic:
        raise OptionError(f"deterministic=True needs our kernels, but {reason}")
    if reason:
        return warn(f"gensim stays as it is: {reason}")
    with _lock:
        _deterministic = deterministic
        for owner, name in _REPLACEMENTS.keys() - _originals.keys():
            original = _originals[owner, name] = vars(owner)[name]
            setattr(owner, name, _method(_REPLACEMENTS[owner, name], original))


def unpatch() -> None:
    """Let gensim train with its own code again. Without an earlier `patch`, this does nothing."""
    with _lock:
        while _originals:
            (owner, name), original = _originals.popitem()
            setattr(owner, name, original)
