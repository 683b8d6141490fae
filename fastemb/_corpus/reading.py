"""The one pass over a source: tokenise, count and write provisional ids."""

import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.atomic import STANDARD_INPUT, require_apart
from fastemb._base.errors import ArgumentTypeError
from fastemb._base.interleaving import interleaved_map
from fastemb._base.option_records import option
from fastemb._base.options import choice
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.spill import Budget
from fastemb._base.threads import ordered_map, spans
from fastemb._corpus.joining import Joiner, Rules
from fastemb._corpus.pieces import Pieces, Place
from fastemb._corpus.ranges import parts
from fastemb._corpus.suspicions import Sampled, sample_of, warn_about_text
from fastemb._tables.file_options import FileOptions
from fastemb._tokens.sources import Stream, open_source, refuse_file_names
from fastemb._tokens.tokenizer import (
    TOKENIZERS,
    TokenizerAttribute,
    Tokens,
    splitting_rule,
    token_blocks,
    tokenize,
)
from fastemb._tokens.vocabulary import require_words
from fastemb._tokens.word_table import WordTable, picked

MAX_IDS_IN_MEMORY = 80_000_000  # bytes; past this the page cache holds them just as well
_IDS_PER_CALL = 1 << 20
USEFUL_THREADS = 32  # more would only wait for the GIL and the table
_FIRST_TOKENS = 1 << 14
_COUNTED_BY_EACH_THREAD = 1 << 19  # of the first ids, among which are the frequent words


@dataclass(frozen=True, kw_only=True)
class TokenOptions(FileOptions):
    tokenizer: str = option(
        "words", "words lower-cases and drops punctuation; whitespace only splits", choice, TOKENIZERS
    )


class Numbered:
    """A text that is already read: what phrases need of a `Corpus`."""

    words: list[str]
    phrases: object
    tokenizer = TokenizerAttribute()
    _ids: NDArray[np.int32]


def ids_of(corpus: Numbered) -> NDArray[np.int32]:
    """The text as rows of `words`. Every line ends with −1, and none is empty."""
    return corpus._ids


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

    @classmethod
    def of_copy(cls, table: WordTable, ids: NDArray[np.int32], budget: Budget) -> Self:
        own = budget.capped(MAX_IDS_IN_MEMORY).allocate(len(ids), np.int32, "the text's ids")
        own[:] = ids
        return cls(table, own)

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
    """Any thread takes a block from its bytes to a piece of ids. Only new and rare words need the lock."""

    def __init__(self, rule: str, resources: Resources) -> None:
        self._rule, self._progress = rule, resources.progress
        self.threads = min(resources.threads, USEFUL_THREADS)
        self.pieces = Pieces(resources.budget.capped(MAX_IDS_IN_MEMORY))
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
        return _Taken(self.pieces.put(ids), int(np.count_nonzero(ids >= 0)), sampled)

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
        return Reading(table, self.pieces.joined(in_order, "the text's ids", self.threads), sampled)


def read_blocks(blocks: Iterable[bytes], rule: str, resources: Resources) -> Reading:
    """`blocks` is read in the caller's thread."""
    reader = _Reader(rule, resources)
    with reader.pieces, ordered_map(reader.take, blocks, reader.threads) as results:
        return reader.collect((0, taken) for taken in results)


def _read_stream(stream: Stream, options: FileOptions, rule: str, resources: Resources) -> Reading:
    """Threads read files, but neither an iterable, which may not allow it, nor a pipe, which may block."""
    if not stream.files or not all(path != STANDARD_INPUT and path.is_file() for path in stream.files):
        return read_blocks(token_blocks(stream, rule), rule, resources)
    reader, blocks = _Reader(rule, resources), parts(stream.files, options, rule)
    with reader.pieces, interleaved_map(reader.take, blocks, reader.threads) as results:
        return reader.collect(results)


def read_source(
    source: Any, options: TokenOptions, tokenizer: str, resources: Resources
) -> tuple[Reading, str, str]:
    """The reading, the source's name, and the tokenizer that later strings need."""
    if type(source).__module__.startswith("fastemb."):
        raise ArgumentTypeError(f"expected text or a Corpus, not {type(source).__name__}")
    stream = open_source(refuse_file_names(source), options)
    require_apart(resources.outputs, stream.files)
    rule = splitting_rule(stream, tokenizer)
    reading = _read_stream(stream, options, rule, resources)
    warn_about_text(stream.name, reading.sampled, reading.table.too_long)
    require_words(reading.table.counts, 0, stream.name)
    return reading, stream.name, "whitespace" if stream.tokenized else tokenizer
