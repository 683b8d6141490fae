"""The tokenizers and their versions. The scan is in kernels."""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import DataError
from fastemb._base.words import unpack_words
from fastemb._bytes.archives import CHUNK_BYTES
from fastemb._saved.container import Header
from fastemb._tokens.characters import WORDS_VERSIONS, character_table, normalised, parts_words, version_of
from fastemb._tokens.sources import Stream, open_source
from fastemb._tokens.token_lists import TOKEN_BREAK, TOKEN_LIST_BREAK

_VERSIONS = {"words": WORDS_VERSIONS, "whitespace": ("whitespace",)}
TOKENIZERS = tuple(_VERSIONS)
MAX_TOKEN_BYTES = 4096
ASCII_SPACE = b" \t\n\r\v\f"


class Tokens(NamedTuple):
    """Token i is text[offsets[i] : offsets[i + 1]], and an empty one marks a line's end."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.int64]


class TokenizerAttribute:
    """An object's `tokenizer`. It is kept with its version, as a plain name means the latest.

    Older pickles have the name alone. Its key then tells which version was the latest.
    """

    def __init__(self, first_version: int = 1) -> None:
        self._first_version = first_version

    def __get__(self, owner: object, _: object = None) -> Any:
        if owner is None:
            return self
        if "_versioned_tokenizer" in (state := vars(owner)):
            return in_version(*state["_versioned_tokenizer"])
        if "_tokenizer" in state:
            return in_version(name := state["_tokenizer"], min(2, version_of(name)))
        return in_version(name := state["tokenizer"], min(self._first_version, version_of(name)))

    def __set__(self, owner: object, tokenizer: str | None) -> None:
        vars(owner)["_versioned_tokenizer"] = (tokenizer and str(tokenizer), version_of(tokenizer))


def in_version(name: object, version: int) -> str | None:
    """The tokenizer of that name as it was in that version of "words"."""
    return _VERSIONS[name][:version][-1] if isinstance(name, str) and name in _VERSIONS else None


def describe_tokenizer(name: str | None) -> dict[str, Any] | None:
    return None if name is None else {"name": name, "version": min(version_of(name), len(_VERSIONS[name]))}


def saved_tokenizer(file: Header, field: str = "tokenizer") -> str | None:
    described = file.field(field, dict | None)
    if described is None:
        return None
    for tokenizer in (tokenizer for versions in _VERSIONS.values() for tokenizer in versions):
        if describe_tokenizer(tokenizer) == described:
            return tokenizer
    raise DataError(f"{file.path} uses the tokenizer {described}, which this fastemb lacks; upgrade it")


def in_version_of(model_tokenizer: str | None, chosen: str) -> str:
    """Naming the tokenizer that a model has means the model's version of it."""
    return model_tokenizer if model_tokenizer is not None and model_tokenizer == chosen else chosen


def _ascii_forms(lower: bool) -> NDArray[np.uint8]:
    forms = np.full(256, 255, np.uint8)
    for code in range(128):
        if (character := chr(code)) not in "_\n":
            forms[code] = ord(character.lower() if lower else character) if character.isalnum() else 0
    return forms


_ASCII_FORMS = {lower: _ascii_forms(lower) for lower in (False, True)}


def _byte_classes(separators: bytes, line_break: bytes) -> NDArray[np.uint8]:
    classes = np.zeros(256, np.uint8)
    classes[list(separators)], classes[ord(line_break)] = 1, 2
    return classes


_BYTE_CLASSES = {
    "whitespace": _byte_classes(ASCII_SPACE, b"\n"),
    "lists": _byte_classes(TOKEN_BREAK, TOKEN_LIST_BREAK),
}


def splitting_rule(stream: Stream, tokenizer: str) -> str:
    return "lists" if stream.tokenized else tokenizer


def tokenize(block: bytes, rule: str, *, lower: bool = True) -> Tokens:
    data = normalised(block, rule, lower=lower) if rule == "words" else np.frombuffer(block, np.uint8)
    text = np.empty(len(data) * 3 // 2 + 16, np.uint8)  # lower case can take three bytes for two
    offsets = np.empty(len(data) + 2, np.int64)
    if rule == "words":
        tables = (_ASCII_FORMS[lower], character_table())
        count = _kernels.tokens.split_words(data, *tables, lower, version_of(rule), text, offsets)
    else:
        count = _kernels.tokens.split_plain(data, _BYTE_CLASSES[rule], text, offsets)
    return Tokens(text, offsets[: count + 1])


def split_text(text: str, tokenizer: str) -> list[str]:
    """The tokens of one short text."""
    tokens = tokenize(b"".join(open_source([text]).chunks), tokenizer)
    return unpack_words(tokens.text[: tokens.offsets[-1]], tokens.offsets[:-1])


def _last_boundary(data: bytes, rule: str) -> int:
    """Where `data` can be cut between tokens, or 0."""
    marks = TOKEN_LIST_BREAK + TOKEN_BREAK if rule == "lists" else b"\n \t\v\f\r"
    if data[-1:] in marks:
        return len(data)
    for mark in marks:
        if cut := data.rfind(mark) + 1:
            return cut
    if rule == "words":
        text = data.decode("utf-8", "ignore")  # the last character may be incomplete
        separators = filter(parts_words, set(text))
        return len(text[: max(map(text.rfind, separators), default=0)].encode())
    return 0


def token_blocks(stream: Stream, rule: str) -> Generator[bytes, None, None]:
    """Regroup a stream into blocks that end between tokens, so that a line may be of any length."""
    rest = b""
    for chunk in stream.chunks:
        data = rest + chunk
        cut = _last_boundary(data, rule)
        if cut:
            yield data[:cut]
        rest = data[cut:]
        if not cut and len(rest) > CHUNK_BYTES:
            raise DataError(
                f"{stream.name} holds a token of more than {CHUNK_BYTES:,} bytes, which starts "
                f"{rest[:30].decode(errors='ignore')!r}; is it text, with spaces between its words?"
            )
