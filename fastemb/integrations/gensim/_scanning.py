"""This module turns a corpus, in any form that gensim takes, into ids in one pass."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, NamedTuple

import gensim.utils
import numpy as np
from gensim.models.doc2vec import TaggedDocument
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.atomic import PathLike
from fastemb._base.resources import Resources
from fastemb._base.spill import GrowingArray
from fastemb._base.threads import spans
from fastemb._corpus.pieces import IDS_SHARE
from fastemb._corpus.reading import read_stream, renumbered
from fastemb._input.archives import raw_chunks
from fastemb._input.decoding import text_lines
from fastemb._input.stream import Stream
from fastemb._tokens.plain_tokenizers import WHITESPACE
from fastemb._tokens.tallies import occurrences

_TOKENS_AT_ONCE = 1 << 12  # few enough to be in the CPU's cache when they are looked up
_IDS_AT_ONCE = 1 << 20
_TOKENS_PER_EXAMPLE = 10_000  # gensim counts a longer line of a file as several


@dataclass(frozen=True)
class Scan:
    """A scan holds a corpus as ids, with its empty lines kept.

    `ids` are places in `keys`, which stand in order of first occurrence.
    """

    keys: list[Hashable]
    ids: NDArray[np.int32]
    counts: NDArray[np.int64]
    examples: int
    tags: Sequence[Hashable]  # of all the documents, back to back
    tag_counts: Sequence[int]
    is_current: Callable[[Any], bool]  # whether that corpus would give the same again

    def in_vocabulary(
        self, rows: Mapping[Hashable, int], size: int, resources: Resources
    ) -> NDArray[np.int32]:
        """Return the text as the model's rows, without unknown words and those from row `size` on.

        This overwrites `ids`.
        """
        new_ids = np.array([rows.get(key, size) for key in self.keys], np.int32)
        new_ids[(new_ids < 0) | (new_ids >= size)] = _kernels.word_table.MISSING
        return renumbered([self.ids], new_ids, resources, keeps_empty_lines=True)


def line_ends_of(ids: NDArray[np.int32]) -> NDArray[np.int64]:
    parts = spans(len(ids), _IDS_AT_ONCE) or [(0, 0)]
    return np.concatenate([a + np.flatnonzero(ids[a:b] == _kernels.sampling.LINE_END) for a, b in parts])


def _lists_of(corpus: Any, are_documents: bool) -> list[Any] | None:
    """Return the corpus's lists of words and of tags, or None unless all of it is in lists and tuples.

    Any other iterable may give other words each time.
    """
    if type(corpus) not in (list, tuple):
        return None
    lists = [part for item in corpus for part in (item.words, item.tags)] if are_documents else list(corpus)
    return lists if set(map(type, lists)) <= {list, tuple} else None


def _watch(corpus: Any, are_documents: bool, may_change: bool) -> Callable[[Any], bool]:
    """Return a function that tells whether a corpus would give the same scan as this one.

    If the lists may change, they are compared with copies, which takes far less time than a scan.
    """
    lists = _lists_of(corpus, are_documents)
    if lists is None or not may_change:
        return lambda other: lists is not None and other is corpus
    copies = [part[:] for part in lists]
    return lambda other: _lists_of(other, are_documents) == copies


def scan_iterable(corpus: Iterable[Any], are_documents: bool, resources: Resources, may_change: bool) -> Scan:
    """Scan an iterable of sentences or documents.

    A token may be any hashable object, so a dict numbers the tokens, without a Python step for each.
    """
    end, examples, tag_counts = object(), 0, []
    numbers: dict[Hashable, int] = defaultdict(count().__next__, {end: _kernels.sampling.LINE_END})
    tokens: list[Hashable] = []
    tags: list[Hashable] = []
    with GrowingArray(np.int32, resources.budget.share(IDS_SHARE)) as ids:

        def flush() -> None:
            ids.append(np.fromiter(map(numbers.__getitem__, tokens), np.int32, len(tokens)))
            tokens.clear()

        for item in corpus:
            tokens.extend(item.words if are_documents else item)
            tokens.append(end)
            examples += 1
            if are_documents:
                own = tuple(item.tags)
                tags += own
                tag_counts.append(len(own))
            if len(tokens) >= _TOKENS_AT_ONCE:
                flush()
        flush()
        text = ids.finish()
    keys, counts = [*numbers][1:], occurrences(text, len(numbers) - 1, resources.threads)
    return Scan(keys, text, counts, examples, tags, tag_counts, _watch(corpus, are_documents, may_change))


def _state_of(path: PathLike) -> Hashable:
    return os.fsdecode(path), os.stat(path).st_mtime_ns, os.stat(path).st_size


def _by_first_occurrence(ids: NDArray[np.int32], words: int) -> NDArray[np.intp]:
    firsts = np.full(words + 2, len(ids))  # the last two take the negative ids
    for start, stop in spans(len(ids), _IDS_AT_ONCE):
        np.minimum.at(firsts, ids[start:stop], np.arange(start, stop))
    return np.argsort(firsts[:words])


def _whole_lines(path: PathLike) -> Iterator[bytes]:
    """Yield the file's bytes in chunks, and end the last line if it has no line feed.

    gensim takes the bytes as they are, with lines that end at LF.
    """
    last = b""
    for last in filter(None, raw_chunks(path)):
        yield last
    if last[-1:] not in b"\n":
        yield b"\n"


class _FileWords(NamedTuple):
    """This record holds a file's words, ids and counts, which are the first fields of a `Scan`."""

    keys: list[Any]
    ids: NDArray[np.int32]
    counts: NDArray[np.int64]


def _read_in_python(path: PathLike, resources: Resources) -> _FileWords:
    with gensim.utils.open(path, "rb") as file:
        lines = ([token.decode(errors="surrogateescape") for token in line.split()] for line in file)
        scan = scan_iterable(lines, False, resources, False)
    return _FileWords(scan.keys, scan.ids, scan.counts)


def _read(path: PathLike, resources: Resources) -> _FileWords:
    stream = Stream(str(path), _whole_lines(path))
    reading = read_stream(stream, WHITESPACE, resources)
    if reading.table.too_long:  # our table leaves out such tokens, and gensim keeps them
        return _read_in_python(path, resources)
    order = _by_first_occurrence(reading.ids, reading.table.size)
    ids = renumbered(reading.pieces, np.argsort(order).astype(np.int32), resources, keeps_empty_lines=True)
    return _FileWords([*reading.table.words(order)], ids, reading.table.counts[order])


def scan_file(path: PathLike, are_documents: bool, resources: Resources) -> Scan:
    """Scan a file with a sentence or a document on each line. A document's tag is its line's number."""
    state = _state_of(path)
    words, ids, counts = _read(path, resources)
    try:
        "".join(words).encode()
    except UnicodeEncodeError:
        deque(text_lines(path), 0)  # raises the error, with its line
    lengths = np.diff(line_ends_of(ids), prepend=-1) - 1
    examples = len(lengths) if are_documents else int(np.ceil(lengths / _TOKENS_PER_EXAMPLE).sum())
    tags = range(len(lengths) * are_documents)
    return Scan(words, ids, counts, examples, tags, [1] * len(tags), lambda now: _state_of(now) == state)


class _Uncounted(list[Hashable]):
    """This list stands in for words that are counted already, of which gensim needs only the number."""

    def __init__(self, length: int) -> None:
        self._length = length

    def __len__(self) -> int:
        return self._length


def documents_without_words(scan: Scan) -> Iterator[TaggedDocument]:
    tags, lengths = iter(scan.tags), np.diff(line_ends_of(scan.ids), prepend=-1) - 1
    for length, tag_count in zip(lengths.tolist(), scan.tag_counts, strict=True):
        yield TaggedDocument(_Uncounted(length), [*islice(tags, tag_count)])
