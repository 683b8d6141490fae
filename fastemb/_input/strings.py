"""This module turns strings into a stream of lines. A missing value is an empty text."""

import numbers
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from fastemb._base.errors import ArgumentTypeError, DataError
from fastemb._input.archives import CHUNK_BYTES

_DIVISION = re.compile("\xad\r?\n")


def is_missing(item: object) -> bool:
    """Tell whether an item is None, NaN or NA, with which pandas marks a missing value."""
    return (
        item is None or (isinstance(item, numbers.Real) and item != item) or type(item).__name__ == "NAType"
    )


def without_gaps(items: Iterable[Any]) -> Iterator[Any]:
    """Turn each missing value into an empty string, or into an empty list among token lists."""
    remaining, gaps = iter(items), 0
    for first in remaining:
        if not is_missing(first):
            empty = "" if isinstance(first, str) else ()
            rest = (item if type(item) is str or not is_missing(item) else empty for item in remaining)
            return chain(repeat(empty, gaps), [first], rest)
        gaps += 1
    return repeat("", gaps)


def in_batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    """Yield lists of about one chunk of text each."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += 8 + (len(item) if isinstance(item, str) else 0)
        if size >= CHUNK_BYTES // 4:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def string_chunks(batches: Iterable[Sequence[Any]], name: str) -> Iterator[bytes]:
    done = 0
    for batch in batches:
        try:
            text = "\n".join(batch)
        except TypeError:
            batch = ["" if is_missing(item) else item for item in batch]
            for position, item in enumerate(batch, done):
                if not isinstance(item, str):
                    raise ArgumentTypeError(
                        f"item {position} of {name} is {item!r:.60}, not a string"
                    ) from None
            text = "\n".join(batch)
        if text.count("\n") >= len(batch):  # a string is one context, whatever it holds
            # After a soft hyphen it becomes a CR, by which the tokenizer knows a word that was divided.
            text = "\n".join([_DIVISION.sub("\xad\r", item).replace("\n", "\v") for item in batch])
        for start in range(0, len(text) + 1, CHUNK_BYTES):
            try:
                chunk = text[start : start + CHUNK_BYTES].encode()
            except UnicodeEncodeError as error:
                position = done + text.count("\n", 0, start + error.start)
                raise DataError(f"item {position} of {name} holds a lone surrogate, not text") from None
            yield chunk + b"\n" if start + CHUNK_BYTES > len(text) else chunk
        done += len(batch)
