"""One pass over a source tokenises it, counts its tokens and writes provisional ids."""

import sys
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.errors import OptionError
from fastemb._base.option_records import option
from fastemb._base.options import choice
from fastemb._base.outputs import require_apart
from fastemb._base.progress import Stage
from fastemb._base.resources import Resources
from fastemb._base.threads import by_rows, ordered_map, run_all
from fastemb._corpus.interleaving import interleaved_map
from fastemb._corpus.joining import Joiner, Rules
from fastemb._corpus.pieces import IDS_SHARE, Ids, Pieces, cut_up, joined
from fastemb._corpus.suspicions import Sampled, require_splittable, sample_of, warn_about_text
from fastemb._input.mistakes import refuse_file_names
from fastemb._input.options import FileKeywords, FileOptions
from fastemb._input.sources import open_source
from fastemb._input.stream import Piece, Stream, bytes_of
from fastemb._tokens.splitting import Tokenizer, Tokens, token_blocks
from fastemb._tokens.tallies import occurrences
from fastemb._tokens.tokenizer import DEFAULT_TOKENIZER, TOKENIZERS, splitting_rule, tokenizer_after
from fastemb._tokens.vocabulary import require_words
from fastemb._tokens.word_table import WordTable, picked

_IDS_PER_CALL = 1 << 20
_FIRST_TOKENS = 1 << 14
_COUNTED_BY_EACH_THREAD = 1 << 21  # of the first ids, among which are the frequent words


@dataclass(frozen=True, kw_only=True)
class TokenOptions(FileOptions):
    tokenizer: str = option(
        DEFAULT_TOKENIZER.name,
        "words lower-cases and drops punctuation; whitespace only splits",
        choice,
        TOKENIZERS,
    )


class TokenKeywords(FileKeywords, total=False):
    tokenizer: str | None


def renumbered(
    pieces: list[Ids], new_ids: Ids, resources: Resources, *, keeps_empty_lines: bool = False
) -> Ids:
    """Return the new ids, without the words whose new id is MISSING. This uses up the pieces."""

    def rewrite(piece: Ids) -> Ids:
        return piece[: _kernels.word_table.renumber(piece, new_ids, keeps_empty_lines)]

    pieces[:], last = run_all(rewrite, cut_up(pieces, _IDS_PER_CALL), resources.threads), -1
    for i in range(len(pieces)):
        if len(pieces[i]) and not keeps_empty_lines:
            pieces[i], last = pieces[i][int(last < 0 and pieces[i][0] < 0) :], pieces[i][-1]
    return joined(pieces, resources.budget, resources.threads)


@dataclass
class Reading:
    """A reading has a text's distinct tokens, and the text as ids, which depend on timing."""

    table: WordTable
    pieces: list[Ids]
    resources: Resources
    sampled: Sampled = field(default_factory=lambda: sample_of(b""))

    @classmethod
    def of_copy(cls, table: WordTable, pieces: Sequence[Ids], resources: Resources) -> Self:
        return cls(
            table, [joined(cut_up(pieces, _IDS_PER_CALL), resources.budget, resources.threads)], resources
        )

    def __sizeof__(self) -> int:
        """Return the size by which Dask moves or spills a reading."""
        return sum(piece.nbytes for piece in self.pieces) + sys.getsizeof(self.table)

    @property
    def ids(self) -> Ids:
        if len(self.pieces) != 1:
            self.pieces = [joined(self.pieces, self.resources.budget, self.resources.threads)]
        return self.pieces[0]

    def recount(self) -> None:
        self.table.counts[:] = occurrences(self.ids, self.table.size, self.resources.threads)

    def join_pass(self, rules: Rules, connectors: Sequence[str]) -> None:
        """This may leave words with a count of 0."""
        self.table.include(rules.spellings())
        self.pieces = Joiner(rules, connectors, self.table).join_all(self.ids, self.resources.threads)
        self.recount()

    def renumbered(self, old_ids: NDArray[Any], *, keeps_empty_lines: bool = False) -> Ids:
        """Return the text as positions in `old_ids`, without the other words. This uses up the pieces."""
        new_ids = np.full(self.table.size, _kernels.word_table.MISSING, np.int32)
        new_ids[old_ids[old_ids >= 0]] = np.flatnonzero(old_ids >= 0)
        return renumbered(self.pieces, new_ids, self.resources, keeps_empty_lines=keeps_empty_lines)


class TextAsIds(NamedTuple):
    words: list[str]
    ids: Ids
    tokenizer: Tokenizer
    is_joined: bool  # into phrases


class BuiltText(ABC):
    """A text that has been read already, as a `Corpus` has, can be read again from its ids."""

    @abstractmethod
    def _text_as_ids(self) -> TextAsIds: ...


def read_again(text: BuiltText, resources: Resources) -> tuple[Reading, Tokenizer]:
    """Return a copy of the text in which phrases can be joined, and the text's tokenizer."""
    words, ids, tokenizer, is_joined = text._text_as_ids()
    if is_joined:
        raise OptionError("the Corpus has its phrases joined already; for longer ones, raise passes")
    reading = Reading.of_copy(WordTable(words), [ids], resources)
    reading.recount()
    return reading, tokenizer


class _Taken(NamedTuple):
    ids: Ids
    words: int
    sampled: Sampled


class _Reader:
    """Any thread takes a block from its bytes to a piece of ids. Only new and rare words need the lock."""

    def __init__(self, rule: Tokenizer, resources: Resources, *, is_raw_text: bool) -> None:
        self._is_raw_text = is_raw_text
        self._rule, self._resources = rule, resources
        self.pieces = Pieces(resources.budget.share(IDS_SHARE))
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

    def take(self, piece: Piece) -> _Taken:
        block = bytes_of(piece)
        text, offsets = tokens = self._rule.split(block)
        if threading.get_ident() in self._counts:
            ids = self._ids(tokens)
        else:  # at first every word is new, so each copy of it would need the lock
            starts = range(0, len(offsets), _FIRST_TOKENS)
            ids = np.concatenate(
                [self._ids(Tokens(text, offsets[i : i + _FIRST_TOKENS + 1])) for i in starts]
            )
        sampled = sample_of(block if self._is_raw_text else b"")
        return _Taken(self.pieces.keep(ids), int(np.count_nonzero(ids >= 0)), sampled)

    def collect(self, results: Iterable[tuple[int, _Taken]]) -> Reading:
        """Join the results into a reading. Each comes with the number of its part of the text."""
        pieces, sampled, table = defaultdict(list), sample_of(b""), self._table
        with Stage(self._resources.progress, "reading", "words") as stage:
            for part, taken in results:
                pieces[part].append(taken.ids)
                sampled += taken.sampled
                stage.advance(taken.words)

        def add_up(words: slice) -> None:
            table.counts[words] += sum(counts[words] for counts in self._counts.values())

        by_rows(add_up, min(table.size, _COUNTED_BY_EACH_THREAD), len(self._counts))
        in_order = [piece for part in sorted(pieces) for piece in pieces[part]]
        return Reading(table, in_order, self._resources, sampled)


def read_stream(stream: Stream, rule: Tokenizer, resources: Resources) -> Reading:
    """Threads read a stream's parts. Without parts the caller's thread reads it, as an iterable may need."""
    reader = _Reader(rule, resources, is_raw_text=not stream.tokenized)
    with reader.pieces:
        if stream.parts is None:
            blocks = token_blocks(stream.pieces, stream.name, rule)
            with ordered_map(reader.take, blocks, resources.threads) as results:
                return reader.collect((0, taken) for taken in results)
        parts = (token_blocks(part, stream.name, rule) for part in stream.parts)
        with interleaved_map(reader.take, parts, resources.threads) as numbered_results:
            return reader.collect(numbered_results)


def read_source(
    source: Any, options: TokenOptions, tokenizer: Tokenizer, resources: Resources
) -> tuple[Reading, Stream, Tokenizer]:
    """Return the reading, the stream that it has used up, and the tokenizer that later strings need."""
    stream = open_source(refuse_file_names(source), options)
    require_apart(resources.outputs, stream.files)
    rule = splitting_rule(stream, tokenizer)
    reading = read_stream(stream, rule, resources)
    require_splittable(stream.name, reading.sampled, tokenizer, options)
    warn_about_text(stream.name, reading.sampled, reading.table.too_long, rule)
    require_words(reading.table.counts, 0, stream.name)
    return reading, stream, tokenizer_after(stream, tokenizer)
