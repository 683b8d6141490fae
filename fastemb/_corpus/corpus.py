"""A Corpus is a text as integer ids, with its vocabulary."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.keywords import checks_keywords
from fastemb._base.option_records import SavedOptions
from fastemb._base.resources import ResourceKeywords, Resources
from fastemb._base.threads import spans
from fastemb._base.words import index_words
from fastemb._corpus.lexicon import Lexicon
from fastemb._corpus.phrase_learning import PhraseOptions
from fastemb._corpus.phrases import Phrases, join_phrases, learn_phrases, read_phrases, with_phrases
from fastemb._corpus.reading import BuiltText, TextAsIds, read_source
from fastemb._corpus.text_options import TextKeywords, TextOptions
from fastemb._input.sources import Source
from fastemb._saved.container import Container, SavedContents, word_tensors
from fastemb._saved.mapping import with_checked_arrays
from fastemb._saved.saveable import Saveable
from fastemb._tokens.splitting import Tokenizer
from fastemb._tokens.tokenizer import (
    DEFAULT_TOKENIZER,
    TokenizerAttribute,
    describe_tokenizer,
    saved_tokenizer,
    tokenizer_of,
)
from fastemb._tokens.vocabulary import require_words


class CorpusKeywords(TextKeywords, ResourceKeywords):
    """Every function that reads a text takes these keywords."""


@with_checked_arrays("_ids")
class Corpus(BuiltText, Saveable):
    """A corpus is a tokenised text, on which any number of models can train. Make one with `Corpus.build`.

    Attributes:
        words (list[str]): The vocabulary, from the most frequent word down. Ties are ordered by their bytes.
        counts (ndarray): How often each of those words occurs.
        token_count (int): The length of the text, without the words that were left out.
        tokenizer (str): The name of the tokenizer.
        phrases (Phrases | None): The phrases that were joined.
    """

    saved_kind = "corpus"
    tokenizer = TokenizerAttribute()
    phrases: Phrases | None = None
    _is_pruned: bool | None = None  # whether any word of the text was left out; older files do not say

    def __init__(
        self,
        *,
        _words: list[str],
        _counts: NDArray[np.int64],
        _ids: NDArray[np.int32],
        _tokenizer: Tokenizer,
        _options: SavedOptions,
        _phrases: Phrases | None = None,
        _is_pruned: bool | None = False,
    ) -> None:
        self._is_pruned = _is_pruned
        self.words, self.counts = _words, _counts
        self.tokenizer, self.options, self.phrases = _tokenizer, _options, _phrases
        self._ids = _ids
        self.counts.flags.writeable = False

    @staticmethod
    @checks_keywords
    def build(
        source: Source,
        **keywords: Unpack[CorpusKeywords],
    ) -> "Corpus":
        """Read a text, count its words and turn them into ids.

        Args:
            source: A path of a file, a folder or an archive, or a list of `Path` objects. It may also be an
                iterable of strings or of token lists, a column or a data frame, or rows of integer ids. A
                window never reaches from one line, string or list into the next.

        Returns:
            The corpus, without the words that `min_count` or `max_vocab` leave out.

        Raises:
            ValueError: The text cannot be decoded, is past a size limit, or has no word that is frequent
                enough.
            TypeError: `source` is none of the things above.
            OSError: A file cannot be read, or the temporary folder is full.
        """
        return build_corpus(source, TextOptions().updated(keywords), Resources.of(keywords))

    @property
    def token_count(self) -> int:
        return int(self.counts.sum())

    def _text_as_ids(self) -> TextAsIds:
        return TextAsIds(
            self.words, self._ids, tokenizer_of(self) or DEFAULT_TOKENIZER, is_joined=self.phrases is not None
        )

    def __repr__(self) -> str:
        return f"<Corpus: {self.token_count:,} tokens, {len(self.words):,} words>"

    def _saved_contents(self) -> SavedContents:
        tensors = {**word_tensors("words", self.words), "counts": self.counts, "ids": self._ids}
        fields = {
            "tokenizer": describe_tokenizer(tokenizer_of(self)),
            "options": self.options,
            "is_pruned": self._is_pruned,
        }
        return SavedContents(self.saved_kind, *with_phrases(tensors, fields, self.phrases))


def ids_of(corpus: Corpus) -> NDArray[np.int32]:
    """Return the text as rows of `words`. Every line ends with −1, and none is empty."""
    return corpus._ids


def lexicon_of_text(corpus: Corpus) -> Lexicon:
    return Lexicon(corpus.words, corpus.words, corpus.counts, tokenizer_of(corpus), corpus.phrases)


def is_pruned(corpus: Corpus) -> bool | None:
    return corpus._is_pruned


def as_corpus(
    source: Any, options: TextOptions, resources: Resources, known_words: Sequence[str] = ()
) -> Corpus:
    """Return the source if it is a Corpus, and else build one from its text."""
    if isinstance(source, Corpus):
        options.refuse_given("the Corpus is already built")
        return source
    return build_corpus(source, options, resources, known_words)


def build_corpus(
    source: Source, options: TextOptions, resources: Resources, known_words: Sequence[str] = ()
) -> Corpus:
    """Read a source into a Corpus. The `known_words` are exempt from `min_count`."""
    reading, stream, tokenizer = read_source(source, options, options.splitter, resources)
    if stream.has_ids:
        options = options.for_ids()
    phrases = options.known_phrases
    if phrases is not None:
        join_phrases(reading, phrases)
    elif options.phrases:
        phrases = learn_phrases(reading, PhraseOptions(), tokenizer, resources, join=True)
    table = reading.table
    frequent, known = table.counts >= options.min_count, table.ids(known_words)
    frequent[known[known >= 0]] = True
    kept = np.flatnonzero(frequent & (table.counts > 0))
    if not len(kept):
        require_words(table.counts, options.min_count, stream.name)
    kept = table.in_vocabulary_order(kept)[: options.max_vocab]
    return Corpus(
        _words=table.words(kept),
        _counts=table.counts[kept],
        _ids=reading.renumbered(kept),
        _tokenizer=tokenizer,
        _options=options.of_vocabulary(),
        _phrases=phrases,
        _is_pruned=bool(len(kept) < np.count_nonzero(table.counts)),
    )


def read_corpus(file: Container) -> Corpus:
    words = file.words("words")
    index_words(words, f"words of {file.path}")
    counts = file.tensor("counts", np.int64, len(words))
    stored_ids = file.large_tensor("ids", np.int32, None)
    ids = stored_ids.read()
    file.check(len(words) and len(ids) and ids[-1] == -1, "its text is empty or cut")
    found = np.zeros(len(words) + 1, np.int64)
    for start, stop in spans(len(ids), 1 << 22):
        part = ids[start:stop]
        file.check(part.min() >= -1 and part.max() < len(words), "an id is outside its vocabulary")
        found += np.bincount(part + 1, minlength=len(found))
    file.check(counts.min() > 0 and np.array_equal(found[1:], counts), "its counts do not match its text")
    tokenizer = saved_tokenizer(file)
    if tokenizer is None:
        raise file.damaged("it names no tokenizer")
    return Corpus(
        _words=words,
        _counts=counts,
        _ids=stored_ids,
        _tokenizer=tokenizer,
        _options=file.field("options", dict),
        _phrases=read_phrases(file),
        _is_pruned=file.optional_field("is_pruned", bool | None),
    )
