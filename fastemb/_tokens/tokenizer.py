"""This module lists the tokenizers, and finds the one that a name, a file or a pickle means."""

from dataclasses import replace
from functools import cache
from typing import Any

from fastemb._base.errors import DataError
from fastemb._base.options import choice
from fastemb._input.stream import Stream
from fastemb._saved.container import Header
from fastemb._tokens.plain_tokenizers import LISTS, WHITESPACE
from fastemb._tokens.splitting import Tokenizer
from fastemb._tokens.word_tokenizer import WORDS

LATEST = {tokenizer.name: tokenizer for tokenizer in (WORDS, WHITESPACE)}
TOKENIZERS = tuple(LATEST)
DEFAULT_TOKENIZER = WORDS


class TokenizerAttribute:
    """An object's public `tokenizer` is a name. `tokenizer_of` gives the tokenizer itself.

    `first_version` is the version of "words" that was the latest when the class first had pickles.
    """

    def __init__(self, first_version: int = 1) -> None:
        self.first_version = first_version

    def __get__(self, owner: object, _: object = None) -> Any:
        if owner is None:
            return self
        tokenizer = tokenizer_of(owner)
        return tokenizer.name if tokenizer else None

    def __set__(self, owner: object, tokenizer: Tokenizer | str | None) -> None:
        if isinstance(tokenizer, str):
            tokenizer = LATEST[choice("tokenizer", tokenizer, TOKENIZERS)]
        # A pickle holds these plain values, and no class of ours.
        vars(owner)["_versioned_tokenizer"] = (tokenizer.name, tokenizer.version) if tokenizer else (None, 1)


@cache
def _in_version(name: str, version: int) -> Tokenizer:
    return replace(LATEST[name], version=version)


def of_an_old_release(name: object, version_of_words: int) -> Tokenizer | None:
    """Return the tokenizer that a name meant at a time when no version was stored with it."""
    if not isinstance(name, str) or name not in LATEST:
        return None
    return _in_version(name, version_of_words if name == WORDS.name else 1)


def tokenizer_of(owner: Any) -> Tokenizer | None:
    """Return an object's tokenizer. An older pickle has a name alone, whose key then tells the version."""
    state = vars(owner)
    if "_versioned_tokenizer" in state:
        name, version = state["_versioned_tokenizer"]
        return None if name is None else _in_version(name, version)
    if "_tokenizer" in state:
        stored, version = state["_tokenizer"], 2
    else:
        stored, version = state["tokenizer"], type(owner).tokenizer.first_version
    return stored if isinstance(stored, Tokenizer) else of_an_old_release(stored, version)


def tokenizer_named(name: str, earlier: Tokenizer | None = None) -> Tokenizer:
    """Return the latest tokenizer of that name, unless a model has an `earlier` version of it."""
    return earlier if earlier and earlier.name == name else LATEST[name]


def describe_tokenizer(tokenizer: Tokenizer | None) -> dict[str, Any] | None:
    return tokenizer.saved() if tokenizer else None


def saved_tokenizer(file: Header, field: str = "tokenizer") -> Tokenizer | None:
    described = file.field(field, dict | None)
    if described is None:
        return None
    for name, latest in LATEST.items():
        for version in range(1, latest.version + 1):
            if described == _in_version(name, version).saved():
                return _in_version(name, version)
    raise DataError(f"{file.path} uses the tokenizer {described}, which this fastemb lacks; upgrade it")


def splitting_rule(stream: Stream, tokenizer: Tokenizer) -> Tokenizer:
    """Return the tokenizer that splits this stream for a model that has `tokenizer`."""
    return LISTS if stream.tokenized else tokenizer


def tokenizer_after(stream: Stream, tokenizer: Tokenizer) -> Tokenizer:
    """Return the tokenizer for later strings, of a model that is made from this stream."""
    return WHITESPACE if stream.tokenized else tokenizer
