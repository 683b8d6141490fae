"""This module trains on from a model: its rows go in beforehand, and its other words come back afterwards."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastemb._base.threads import spans
from fastemb._base.words import positions_in
from fastemb._corpus.lexicon import Lexicon
from fastemb._corpus.text_options import TextOptions
from fastemb._models.vectors import Vectors, vectors_of
from fastemb._tokens.splitting import Tokenizer
from fastemb._tokens.tokenizer import tokenizer_of
from fastemb._train.checkpoint import fingerprint
from fastemb._train.parameters import Parameters


def describe_init(init: Vectors | None) -> str | None:
    """Return a short description of `init`, by which a checkpoint tells two models apart."""
    return (
        None if init is None else f"{len(init)} words, checksum {fingerprint(init.words, [init.matrix]):08x}"
    )


def _copy_rows(
    target: NDArray[np.float32],
    names: Sequence[str],
    source: NDArray[np.float32],
    source_names: Sequence[str],
) -> None:
    rows = positions_in(source_names, names)
    for start, stop in spans(len(rows), 4096):
        known = rows[start:stop] >= 0
        target[start:stop][known] = source[rows[start:stop][known]]


def copy_known_words(parameters: Parameters, words: Sequence[str], init: Vectors) -> None:
    _copy_rows(parameters.words, words, init.matrix, init.words)


def copy_known_contexts(parameters: Parameters, contexts: Sequence[str], init: Vectors) -> None:
    if init.context_matrix is not None and init.contexts is not None:
        _copy_rows(parameters.contexts, contexts, init.context_matrix, init.contexts)


def _union(
    old_names: Sequence[str], old: NDArray[np.float32] | None, names: Sequence[str], rows: NDArray[np.float32]
) -> tuple[list[str], NDArray[np.float32]]:
    merged = list(dict.fromkeys([*old_names, *names]))
    matrix = np.zeros((len(merged), rows.shape[1]), np.float32)
    if old is not None:
        matrix[: len(old)] = old
    matrix[positions_in(merged, names)] = rows
    return merged, matrix


def with_old_words(trained: Vectors, init: Vectors) -> Vectors:
    """Return the trained model with all words of `init`. Those keep their rows, and new words follow them."""
    assert trained.contexts is not None and trained.context_matrix is not None
    words, matrix = _union(init.words, init.matrix, trained.words, trained.matrix)
    old_contexts = init.contexts or (init.words if trained.contexts is trained.words else [])
    contexts, context_matrix = _union(
        old_contexts, init.context_matrix, trained.contexts, trained.context_matrix
    )
    counts = None
    if trained.counts is not None and (init.counts is not None or len(words) == len(trained)):
        counts = np.zeros(len(words), np.int64)
        if init.counts is not None:
            counts[: len(init)] = init.counts
        rows = positions_in(words, trained.words)
        counts[rows] += trained.counts
    lexicon = Lexicon(words, contexts, counts, tokenizer_of(trained), trained.phrases)
    return vectors_of(lexicon, matrix, context_matrix)


def reading_like(init: Vectors | None, resumed: Tokenizer | None, options: TextOptions) -> TextOptions:
    """Return options that tokenise and join new text as the model's was, unless the caller set others."""
    if init is not None and init.tokenizer is not None:
        name = options.tokenizer if "tokenizer" in options.given else init.tokenizer
        options = replace(options, tokenizer=name, earlier_tokenizer=tokenizer_of(init))
    if init is not None and init.phrases is not None and (options.phrases is None or options.phrases is True):
        options = replace(options, phrases=init.phrases)
    if resumed is None:
        return options
    return replace(options, earlier_tokenizer=resumed, inherited=options.inherited | {"tokenizer"})
