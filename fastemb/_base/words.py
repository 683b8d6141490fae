"""Kernels and saved files hold a list of words as bytes and offsets."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import ArgumentTypeError, DataError

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Escape the characters that would steer a terminal or spoil an SVG file."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def word_bytes(word: str) -> bytes:
    """Encode a word as UTF-8.

    Bytes that are not UTF-8, as in a word cut by word2vec.c, make the round trip as surrogates.
    """
    try:
        return word.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raise DataError(f"{word!r:.80} holds a lone surrogate, which UTF-8 cannot store") from None


def encode_words(words: Sequence[str]) -> list[bytes]:
    with suppress(UnicodeEncodeError):  # in one call, unless a word holds a NUL or has to be named
        encoded = "\0".join(words).encode("utf-8", "surrogateescape").split(b"\0")
        if len(encoded) == len(words):
            return encoded
    return [word_bytes(word) for word in words]


def pack_words(words: Sequence[str]) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    encoded = encode_words(words)
    offsets = np.zeros(len(encoded) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)), out=offsets[1:])
    return np.frombuffer(b"".join(encoded), np.uint8), offsets


def unpack_words(data: NDArray[np.uint8], offsets: NDArray[np.int64]) -> list[str]:
    if len(offsets) < 2:
        return []
    if data.all():  # one split is several times as fast as a slice per word
        return np.insert(data, offsets[1:-1], 0).tobytes().decode("utf-8", "surrogateescape").split("\0")
    raw = data.tobytes()
    return [raw[start:stop].decode("utf-8", "surrogateescape") for start, stop in pairwise(offsets.tolist())]


def word_list(words: Iterable[str], name: str = "words") -> list[str]:
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise ArgumentTypeError(f"{name} must be a list of strings, not {type(words).__name__}")
    listed = list(words)
    if not set(map(type, listed)) <= {str}:
        for word in listed:
            if not isinstance(word, str):
                raise ArgumentTypeError(f"{name} must be strings, but one is {word!r}")
        listed = [str(word) for word in listed]
    if not all(map(str.isascii, listed)):
        encode_words(listed)  # refuses now what could not be saved later
    return listed


def index_words(words: Sequence[str], name: str = "words") -> dict[str, int]:
    rows = dict(zip(words, range(len(words)), strict=True))
    if len(rows) < len(words):
        repeated = next(word for row, word in enumerate(words) if rows[word] != row)
        raise DataError(f"{repeated!r} occurs more than once among the {name}")
    return rows


def positions_in(names: Sequence[str], wanted: Sequence[str]) -> NDArray[np.intp]:
    """Return the position of each wanted name among `names`, or −1 if it is not there."""
    place = dict(zip(names, range(len(names)), strict=True))
    return np.array([place.get(name, -1) for name in wanted], np.intp)
