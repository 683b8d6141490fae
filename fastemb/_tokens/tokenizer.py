"""The tokenizers and their versions. The scan is in kernels."""

from collections.abc import Generator, Iterable
from contextlib import closing, nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import DataError
from fastemb._base.options import choice
from fastemb._base.words import unpack_words
from fastemb._input.archives import CHUNK_BYTES
from fastemb._input.sources import open_source
from fastemb._input.stream import Piece, Pieces, Stream
from fastemb._input.token_lists import TOKEN_BREAK, TOKEN_LIST_BREAK
from fastemb._saved.container import Header
from fastemb._tokens.characters import (
    LISTS,
    WHITESPACE,
    WORDS,
    Tokenizer,
    character_table,
    normalised,
    parts_words,
)

LATEST = {tokenizer.name: tokenizer for tokenizer in (WORDS, WHITESPACE)}
TOKENIZERS = tuple(LATEST)
MAX_TOKEN_BYTES = 4096
ASCII_SPACE = b" \t\n\r\v\f"


class Tokens(NamedTuple):
    """Token i is text[offsets[i] : offsets[i + 1]], and an empty one marks a line's end."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.int64]


class TokenizerAttribute:
    """An object's public `tokenizer`, which is a name. `tokenizer_of` gives it with its version.

    `first_version` is the one that was the latest when the class first had pickles.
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
        vars(owner)["_versioned_tokenizer"] = tuple(tokenizer or (None, 1))


def tokenizer_of(owner: Any) -> Tokenizer | None:
    """Older pickles have a name alone. Its key then tells which version was the latest."""
    state = vars(owner)
    if "_versioned_tokenizer" in state:
        return in_version(*state["_versioned_tokenizer"])
    if "_tokenizer" in state:
        stored, version = state["_tokenizer"], 2
    else:
        stored, version = state["tokenizer"], type(owner).tokenizer.first_version
    return stored if isinstance(stored, Tokenizer) else in_version(stored, version)


def in_version(name: object, version: int) -> Tokenizer | None:
    """The tokenizer of that name as it was in that version of "words"."""
    if not isinstance(name, str) or name not in LATEST:
        return None
    return Tokenizer(name, min(version, LATEST[name].version))


def tokenizer_named(name: str, earlier: Tokenizer | None = None) -> Tokenizer:
    """Naming the tokenizer that a model has means the model's version of it."""
    return earlier if earlier and earlier.name == name else LATEST[name]


def describe_tokenizer(tokenizer: Tokenizer | None) -> dict[str, Any] | None:
    return tokenizer._asdict() if tokenizer else None


def saved_tokenizer(file: Header, field: str = "tokenizer") -> Tokenizer | None:
    described = file.field(field, dict | None)
    if described is None:
        return None
    for name, latest in LATEST.values():
        for version in range(1, latest + 1):
            if described == describe_tokenizer(Tokenizer(name, version)):
                return Tokenizer(name, version)
    raise DataError(f"{file.path} uses the tokenizer {described}, which this fastemb lacks; upgrade it")


def _ascii_forms(lower: bool) -> NDArray[np.uint8]:
    forms = np.full(256, 255, np.uint8)
    for code in range(128):
        character = chr(code)
        if character not in "_\n":
            forms[code] = ord(character.lower() if lower else character) if character.isalnum() else 0
    return forms


_ASCII_FORMS = {lower: _ascii_forms(lower) for lower in (False, True)}


def _byte_classes(separators: bytes, line_break: bytes) -> NDArray[np.uint8]:
    classes = np.zeros(256, np.uint8)
    classes[list(separators)], classes[ord(line_break)] = 1, 2
    return classes


_BYTE_CLASSES = {
    WHITESPACE: _byte_classes(ASCII_SPACE, b"\n"),
    LISTS: _byte_classes(TOKEN_BREAK, TOKEN_LIST_BREAK),
}


def splitting_rule(stream: Stream, tokenizer: Tokenizer) -> Tokenizer:
    return LISTS if stream.tokenized else tokenizer


def tokenize(block: bytes, rule: Tokenizer, *, lower: bool = True) -> Tokens:
    data = normalised(block, rule, lower=lower) if rule.finds_words else np.frombuffer(block, np.uint8)
    text = np.empty(len(data) * 3 // 2 + 16, np.uint8)  # lower case can take three bytes for two
    offsets = np.empty(len(data) + 2, np.int64)
    if rule.finds_words:
        tables = (_ASCII_FORMS[lower], character_table())
        count = _kernels.tokens.split_words(data, *tables, lower, rule.version, text, offsets)
    else:
        count = _kernels.tokens.split_plain(data, _BYTE_CLASSES[rule], text, offsets)
    return Tokens(text, offsets[: count + 1])


def split_text(text: str, tokenizer: Tokenizer) -> list[str]:
    """The tokens of one short text."""
    tokens = tokenize(b"".join(open_source([text]).chunks), tokenizer)
    return unpack_words(tokens.text[: tokens.offsets[-1]], tokens.offsets[:-1])


def _last_boundary(data: bytes, rule: Tokenizer) -> int:
    """Where `data` can be cut between tokens, or 0."""
    marks = TOKEN_LIST_BREAK + TOKEN_BREAK if rule == LISTS else b"\n \t\v\f\r"
    if data[-1:] in marks:
        return len(data)
    for mark in marks:
        cut = data.rfind(mark) + 1
        if cut:
            return cut
    if rule.finds_words:
        text = data.decode("utf-8", "ignore")  # the last character may be incomplete
        separators = filter(parts_words, set(text))
        return len(text[: max(map(text.rfind, separators), default=0)].encode())
    return 0


def token_blocks(pieces: Iterable[Piece], name: str, rule: Tokenizer) -> Pieces:
    """Regroup a stream into blocks that end between tokens, so that a line may be of any length."""
    rest = b""
    with closing(pieces) if isinstance(pieces, Generator) else nullcontext():
        for piece in pieces:
            if not isinstance(piece, bytes):  # whole texts, which follow the end of a line
                yield piece
                continue
            data = rest + piece
            cut = _last_boundary(data, rule)
            if cut:
                yield data[:cut]
            rest = data[cut:]
            if not cut and len(rest) > CHUNK_BYTES:
                raise DataError(
                    f"{name} holds a token of more than {CHUNK_BYTES:,} bytes, which starts "
                    f"{rest[:30].decode(errors='ignore')!r}; is it text, with spaces between its words?"
                )
