"""This module turns lists of strings or of integer ids into tokens. An id's word is its decimal string."""

import numbers
from array import array
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import ArgumentTypeError, DataError
from fastemb._base.threads import spans
from fastemb._input.archives import CHUNK_BYTES

# UTF-8 never holds these two bytes, so they can part tokens that contain anything at all.
TOKEN_BREAK, TOKEN_LIST_BREAK = b"\xff", b"\xfe"
_TOKEN_BREAK_TEXT, _TOKEN_LIST_BREAK_TEXT = "\udcff", "\udcfe"
_IDS_PER_CHUNK = 1 << 17
_LONGEST_ID = len(str(-(2**63)))
_KINDS = "tokens must be all strings or all integers, and not floats or booleans"

NumberedLists = Iterator[tuple[int, Iterable[Any]]]


def _string_chunks(token_lists: NumberedLists) -> Iterator[bytes]:
    pending = bytearray()
    for position, tokens in token_lists:
        remaining = iter(tokens)
        while part := list(islice(remaining, 1 << 16)):
            try:
                text = _TOKEN_BREAK_TEXT.join(part)
                pending += text.encode("utf-8", "surrogateescape") + TOKEN_BREAK
                sound = text.count(_TOKEN_BREAK_TEXT) < len(part) and _TOKEN_LIST_BREAK_TEXT not in text
            except TypeError:
                raise ArgumentTypeError(
                    f"token list {position} holds something other than strings; {_KINDS}"
                ) from None
            except UnicodeEncodeError:
                sound = False
            if not sound:
                raise DataError(f"token list {position} holds a lone surrogate, not text")
            if len(pending) >= CHUNK_BYTES:
                yield bytes(pending)
                pending.clear()
        pending += TOKEN_LIST_BREAK
    yield bytes(pending)


def _spelled(ids: NDArray[np.int64], ends: Any) -> bytes:
    text = np.empty((_LONGEST_ID + 1) * len(ids) + len(ends), np.uint8)
    breaks = (TOKEN_BREAK[0], TOKEN_LIST_BREAK[0])
    return text[: _kernels.tokens.spell_integers(ids, np.asarray(ends, np.int64), *breaks, text)].tobytes()


def _as_int64(ids: NDArray[Any], name: str) -> NDArray[np.int64]:
    if ids.size and (ids.dtype.kind not in "iu" or hasattr(ids, "mask")):
        raise ArgumentTypeError(f"{name} holds {'masked ' * hasattr(ids, 'mask')}{ids.dtype}; {_KINDS}")
    if ids.size and ids.dtype == np.uint64 and ids.max() >= 2**63:
        raise DataError(f"{name} holds the id {ids.max()}, which is beyond int64")
    return np.asarray(ids, np.int64).ravel()


def spelled_ids(ids: NDArray[Any], ends: NDArray[Any], name: str) -> bytes:
    """Spell lists of ids that stand back to back as tokens. `ends` has the end of each list."""
    return _spelled(_as_int64(ids, name), ends)


def _integer_pieces(position: int, tokens: Any) -> Iterator[Any]:
    """Yield the ids of one token list as buffers of int64."""
    if isinstance(tokens, np.ndarray) and tokens.ndim == 1 and tokens.dtype != object:
        for start, stop in spans(len(tokens), _IDS_PER_CHUNK):
            yield _as_int64(tokens[start:stop], f"token list {position}").data
        return
    remaining = iter(tokens)
    while part := list(islice(remaining, _IDS_PER_CHUNK)):
        try:
            if bool in map(type, part):
                raise TypeError
            yield array("q", part)
        except TypeError:
            raise ArgumentTypeError(
                f"token list {position} holds something other than integers; {_KINDS}"
            ) from None
        except OverflowError:
            raise DataError(f"token list {position} holds an id that is beyond int64") from None


def _integer_chunks(token_lists: NumberedLists) -> Iterator[bytes]:
    ids, ends = bytearray(), []
    for position, tokens in token_lists:
        for piece in chain(_integer_pieces(position, tokens), [None]):
            if piece is None:
                ends.append(len(ids) // 8)
            else:
                ids += piece
            if len(ids) // 8 + len(ends) >= _IDS_PER_CHUNK:
                yield _spelled(np.frombuffer(ids, np.int64), ends)
                ids, ends = bytearray(), []
    yield _spelled(np.frombuffer(ids, np.int64), ends)


def _numbered(token_lists: Iterable[Any]) -> NumberedLists:
    for position, tokens in enumerate(token_lists):
        if isinstance(tokens, str | bytes | Mapping) or not isinstance(tokens, Iterable):
            raise ArgumentTypeError(
                f"item {position} is {tokens!r:.60}; expected all strings or all token lists"
            )
        yield position, tokens


def token_list_chunks(token_lists: Iterable[Any]) -> tuple[Iterator[bytes], bool]:
    """Return the lists' chunks and whether their tokens are integers, which the first token tells."""
    numbered = _numbered(token_lists)
    empty_lists = 0
    for position, tokens in numbered:
        remaining = iter(tokens)
        first = list(islice(remaining, 1))
        if not first:
            empty_lists += 1
            continue
        whole = chain(first, remaining) if remaining is tokens else tokens
        are_ids = isinstance(first[0], numbers.Integral)
        chunks_of = _integer_chunks if are_ids else _string_chunks
        chunks = chunks_of(chain([(position, whole)], numbered))
        return chain(repeat(TOKEN_LIST_BREAK, empty_lists), chunks), are_ids
    return repeat(TOKEN_LIST_BREAK, empty_lists), False


def array_chunks(ids: NDArray[Any]) -> Iterator[bytes]:
    """Yield the chunks of a matrix of ids, each row of which is one token list."""
    width = ids.shape[1]
    if not 0 < width <= _IDS_PER_CHUNK:
        yield from _integer_chunks(enumerate(ids))
        return
    for start, stop in spans(len(ids), _IDS_PER_CHUNK // width):
        yield spelled_ids(ids[start:stop], np.arange(1, stop - start + 1) * width, "the array")
