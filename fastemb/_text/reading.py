"""The one pass over a source: tokenise, count and write provisional ids."""

import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.atomic import STANDARD_INPUT
from fastemb._base.interleaving import interleaved_map
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.shelf import Place, Shelf
from fastemb._base.threads import ordered_map, spans
from fastemb._text.file_options import FileOptions
from fastemb._text.joining import Joiner, Rules
from fastemb._text.phrases import Phrases, passes_of
from fastemb._text.ranges import parts
from fastemb._text.sources import Stream
from fastemb._text.suspicions import Sampled, sample_of
from fastemb._text.tokenizer import Tokens, token_blocks, tokenize
from fastemb._text.word_table import WordTable, picked

MAX_IDS_IN_MEMORY = 80_000_000  # bytes; past this the page cache holds them just as well
_IDS_PER_CALL = 1 << 20
USEFUL_THREADS = 32  # more would only wait for the GIL and the table
_FIRST_TOKENS = 1 << 14
_COUNTED_BY_EACH_THREAD = 1 << 19  # of the first ids, among which are the frequent words


def occurrences(ids: NDArray[np.int32], words: int) -> NDArray[np.int64]:
    counts = np.zeros(words, np.int64)
    for start, stop in spans(len(ids), _IDS_PER_CALL):
        _kernels.cooccurrence.tally(ids[start:stop], counts)
    return counts


def renumbered(ids: NDArray[np.int32], new_ids: NDArray[np.int32], threads: int = 1) -> NDArray[np.int32]:
    """Without the words whose new id is MISSING, and without empty lines. This overwrites `ids`."""

    def rewrite(span: tuple[int, int]) -> NDArray[np.int32]:
        piece = ids[span[0] : span[1]]
        return piece[: _kernels.word_table.renumber(piece, new_ids)]

    written = 0
    with ordered_map(rewrite, spans(len(ids), _IDS_PER_CALL), threads) as pieces:
        for piece in pieces:
            if len(piece) and piece[0] < 0 and (not written or ids[written - 1] < 0):
                piece = piece[1:]
            ids[written : written + len(piece)], written = piece, written + len(piece)
    return ids[:written]


@dataclass
class Reading:
    """Every distinct token of a text, and the text as ids. Which word has which id depends on timing."""

    table: WordTable
    ids: NDArray[np.int32]
    sampled: Sampled = field(default_factory=lambda: sample_of(b""))

    def __sizeof__(self) -> int:
        """Dask goes by this when it moves or spills one."""
        return self.ids.nbytes + sys.getsizeof(self.table)

    def recount(self) -> None:
        self.table.counts[:] = occurrences(self.ids, self.table.size)

    def join_pass(self, rules: Rules, connectors: Sequence[str]) -> None:
        """This may leave words with a count of 0."""
        self.table.include(rules.spellings())
        self.ids = Joiner(rules, connectors, self.table).join(self.ids)
        self.recount()

    def join(self, phrases: Phrases) -> None:
        for rules in passes_of(phrases):
            self.join_pass(rules, phrases.options["connectors"])

    def renumbered(self, old_ids: NDArray[Any], threads: int) -> NDArray[np.int32]:
        """The text as positions in `old_ids`, without the other words. This overwrites `ids`."""
        new_ids = np.full(self.table.size, _kernels.word_table.MISSING, np.int32)
        new_ids[old_ids[old_ids >= 0]] = np.flatnonzero(old_ids >= 0)
        return renumbered(self.ids, new_ids, threads)


class _Taken(NamedTuple):
    place: Place
    words: int
    sampled: Sampled


class _Reader:
    """Any thread takes a block from its bytes to the shelf. Only new and rare words need the lock."""

    def __init__(self, rule: str, resources: Resources) -> None:
        self._rule, self._progress = rule, resources.progress
        self.threads = min(resources.threads, USEFUL_THREADS)
        self.shelf = Shelf(resources.budget.capped(MAX_IDS_IN_MEMORY))
        self._table, self._adding = WordTable(), threading.Lock()
        self._counts: dict[int, NDArray[np.int64]] = defaultdict(
            lambda: np.zeros(_COUNTED_BY_EACH_THREAD, np.int64)
        )

    def _ids(self, tokens: Tokens) -> NDArray[np.int32]:
        ids = self._table.look_up(tokens).ids
        places = np.empty(len(ids), np.int64)
        places = places[: _kernels.word_table.count_own(ids, self._counts[threading.get_ident()], places)]
        if len(places):
            others = self._table.look_up(picked(tokens, places))  # into the CPU's cache, before the lock
            with self._adding:
                self._table.add(others)
            ids[places] = others.ids
        return ids

    def take(self, block: bytes) -> _Taken:
        text, offsets = tokens = tokenize(block, self._rule)
        if threading.get_ident() in self._counts:
            ids = self._ids(tokens)
        else:  # at first every word is new, so each copy of it would need the lock
            starts = range(0, len(offsets), _FIRST_TOKENS)
            ids = np.concatenate(
                [self._ids(Tokens(text, offsets[i : i + _FIRST_TOKENS + 1])) for i in starts]
            )
        sampled = sample_of(b"" if self._rule == "lists" else block)
        return _Taken(self.shelf.put(ids), int(np.count_nonzero(ids >= 0)), sampled)

    def collect(self, results: Iterable[tuple[int, _Taken]]) -> Reading:
        """Each result comes with the number of its part of the text."""
        places, sampled, table = defaultdict(list), sample_of(b""), self._table
        with Stage(self._progress, "reading", "words") as stage:
            for part, taken in results:
                places[part].append(taken.place)
                sampled += taken.sampled
                stage.advance(taken.words)
        for counts in self._counts.values():
            table.counts[: len(counts)] += counts[: table.size]
        in_order = [place for part in sorted(places) for place in places[part]]
        return Reading(table, self.shelf.joined(in_order, "the text's ids", self.threads), sampled)


def read_blocks(blocks: Iterable[bytes], rule: str, resources: Resources) -> Reading:
    """`blocks` is read in the caller's thread."""
    reader = _Reader(rule, resources)
    with reader.shelf, ordered_map(reader.take, blocks, reader.threads) as results:
        return reader.collect((0, taken) for taken in results)


def read_stream(stream: Stream, options: FileOptions, rule: str, resources: Resources) -> Reading:
    """Threads read files, but neither an iterable, which may not allow it, nor a pipe, which may block."""
    if not stream.files or not all(path != STANDARD_INPUT and path.is_file() for path in stream.files):
        return read_blocks(token_blocks(stream, rule), rule, resources)
    reader = _Reader(rule, resources)
    with (
        reader.shelf,
        interleaved_map(reader.take, parts(stream.files, options, rule), reader.threads) as results,
    ):
        return reader.collect(results)
