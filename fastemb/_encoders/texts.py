"""An encoder trains on texts as ids. Unlike in a Corpus, an empty text keeps its place."""

import re
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._base.resources import Resources
from fastemb._base.threads import run_all, spans
from fastemb._corpus.lexicon import Lexicon
from fastemb._corpus.phrase_learning import PhraseOptions
from fastemb._corpus.phrases import join_phrases, learn_phrases
from fastemb._corpus.pieces import Ids
from fastemb._corpus.reading import Reading, read_source
from fastemb._encoders.options import VocabularyOptions
from fastemb._input.other_columns import TextColumn
from fastemb._input.stream import Stream
from fastemb._tokens.vocabulary import require_words
from fastemb._tokens.word_table import WordTable

FEWEST_TEXTS = 10
_IDS_AT_ONCE = 1 << 22
_FEW_WORDS = 1000  # their rows take little room, and their n-grams find a misspelt word
_HASH = re.compile(r"(?=\D*\d)\w{12,}|\w{40,}", re.ASCII)
Positions = NDArray[np.int64]


class Texts(NamedTuple):
    """Text i is ids[starts[i] : stops[i]]."""

    ids: Ids
    starts: Positions
    stops: Positions

    @classmethod
    def of(cls, ids: Ids, threads: int) -> Self:
        """Find the texts among ids in which every text ends with −1."""
        pieces = spans(len(ids), _IDS_AT_ONCE)
        ends = run_all(lambda span: span[0] + np.flatnonzero(ids[slice(*span)] < 0), pieces, threads)
        stops = np.concatenate(ends)
        return cls(ids, np.append(0, stops[:-1] + 1), stops)

    @property
    def size(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Positions:
        return self.stops - self.starts

    def picked(self, rows: Any) -> "Texts":
        return Texts(self.ids, self.starts[rows], self.stops[rows])

    def passages(self, longest: int) -> "Texts":
        """Cut each text into equal parts of at most this length. An empty text gives none."""
        counts = -(-self.lengths // longest)
        owners = np.repeat(np.arange(self.size), counts)
        numbers = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        starts, stops = (
            self.starts[owners] + self.lengths[owners] * part // counts[owners]
            for part in (numbers, numbers + 1)
        )
        return Texts(self.ids, starts, stops)


def require_enough(count: int, what: str) -> None:
    if count < FEWEST_TEXTS:
        raise DataError(f"too few texts: an encoder needs at least {FEWEST_TEXTS} {what}, and got {count}")


def require_one_each(count: int, what: str, texts: int) -> None:
    if count != texts:
        raise DataError(f"there are {count:,} {what} for {texts:,} texts; each text needs one")


def _add_counts(first: Reading, second: Reading) -> None:
    words = second.table.words(np.arange(second.table.size))
    first.table.include(words)  # which counts each once
    first.table.counts[first.table.ids(words)] += second.table.counts - 1


def _worth_a_row(table: WordTable) -> NDArray[np.intp]:
    """Return the ids of the words that are no hashes, and that occur twice unless there are few words."""
    ids = np.flatnonzero(table.counts >= (2 if table.size > _FEW_WORDS else 1))
    ids = ids[[not _HASH.fullmatch(word) for word in table.words(ids)]]
    return ids if len(ids) else np.flatnonzero(table.counts)[:1]  # a model needs a word


def read_texts(
    texts: Stream, partners: Stream | TextColumn | None, options: VocabularyOptions, resources: Resources
) -> tuple[Lexicon, list[Texts]]:
    """Read the texts and then any partners, with one vocabulary."""
    phrases = options.known_phrases
    share = resources if partners is None else resources.share(0.5)
    reading, _, tokenizer = read_source(texts, options, options.splitter, share)
    readings = [reading]
    if partners is not None:
        stream = partners.stream() if isinstance(partners, TextColumn) else partners
        readings.append(read_source(stream, options, options.splitter, share)[0])
    unjoined = readings
    if phrases is None and options.phrases:
        phrases = learn_phrases(readings[0], PhraseOptions(), tokenizer, resources, join=True)
        unjoined = readings[1:]
    if phrases is not None:
        for reading in unjoined:
            join_phrases(reading, phrases)
    for reading in readings[1:]:
        _add_counts(readings[0], reading)
    table = readings[0].table
    require_words(table.counts, options.min_count, texts.name)
    frequent = np.flatnonzero(table.counts >= max(1, options.min_count))
    if options.leaves_codes_to_keywords and options.is_open("min_count"):
        frequent = _worth_a_row(table)
    kept = table.in_vocabulary_order(frequent)[: options.max_vocab]
    words = table.words(kept)
    lexicon = Lexicon(words, words, table.counts[kept], tokenizer, phrases)
    ids = [reading.renumbered(reading.table.ids(words), keeps_empty_lines=True) for reading in readings]
    return lexicon, [Texts.of(own, resources.threads) for own in ids]
