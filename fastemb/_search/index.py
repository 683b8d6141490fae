"""A `SentenceIndex` holds texts that are encoded once, to be searched many times."""

from dataclasses import replace
from itertools import islice
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, UnknownIdError
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import whole
from fastemb._base.progress import ProgressOption
from fastemb._base.resources import Resources
from fastemb._base.threads import ForkSafeLock
from fastemb._input.options import DocumentKeywords, Field
from fastemb._input.other_columns import ValueColumn
from fastemb._input.sources import NO_FILE_OPTIONS, Source
from fastemb._models.terms import is_several
from fastemb._ranking.best import ScoredRows
from fastemb._saved.container import Container, PickledContainer, SavedContents, as_pickled
from fastemb._saved.saveable import Saveable
from fastemb._search.forgetting import was_trained_for, without_removed_words
from fastemb._search.ids import GivenIds, require_kind, wanted_ids, wanted_ids_in
from fastemb._search.incoming import Incoming, encode_for_index
from fastemb._search.index_file import IndexSettings, read_contents, read_settings, saved_contents
from fastemb._search.parts import Contents, Ids, Part
from fastemb._search.queries import Queries, find_rows
from fastemb._search.results import Duplicate, Group, Hit
from fastemb._search.similar_texts import MAX_PAIRS, are_identical, duplicate_rows, grouped_rows, likeness_for
from fastemb._search.terms import TermRules
from fastemb._sentences.encoder import SentenceEncoder, encoder_parts, encoding_of, read_encoder
from fastemb._sentences.encoder_options import IndexingKeywords

# This lock is reentrant. A search needs none, as it keeps the contents that it started with.
_change_lock = ForkSafeLock()


class SentenceIndex(Saveable):
    """An index holds encoded texts to search. Make one with `build_index` or `SentenceEncoder.index`.

    `len(index)` is the number of texts.
    """

    saved_kind = "sentence_index"

    def __init__(
        self, *, _encoder: SentenceEncoder, _contents: Contents, _settings: IndexSettings | None
    ) -> None:
        """`_settings` are None for an index that was stored before release 0.4."""
        self._encoder = _encoder
        self._contents = _contents
        self._settings = _settings or IndexSettings(owns_encoder=was_trained_for(_encoder, _contents))
        self._has_words_to_forget = False

    def __getstate__(self) -> dict[str, Any]:
        return {"saved": as_pickled(self._saved_contents()), "_origins": self._origins}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "saved" in state:
            stored = read_index(PickledContainer(state.pop("saved")))
        else:
            stored = _from_old_pickle(state)
        super().__setstate__(vars(stored) | state)

    def __len__(self) -> int:
        return self._contents.size

    def __repr__(self) -> str:
        extras = ", with their texts" * self.has_texts + ", with keywords" * self.has_keywords
        return f"<SentenceIndex: {len(self):,} texts, dim {self._contents.dim}{extras}>"

    @property
    def encoder(self) -> SentenceEncoder:
        """This encoder makes the vectors of the texts and of the queries.

        If the index has trained it, it lacks the words that only removed texts had.
        """
        # This waits until the encoder is handed out, so a text that is removed and added again loses nothing.
        with _change_lock:
            if self._has_words_to_forget:
                self._encoder = without_removed_words(self._encoder, self._contents, self._term_rules)
                self._has_words_to_forget = False
            return self._encoder

    @property
    def matrix(self) -> NDArray[np.float32]:
        """This matrix has a float32 row for each of `ids`.

        A row has length 1. It is zero for a text in which no word has a vector, which only keywords can find.
        """
        return self._contents.whole.rows.values

    @property
    def ids(self) -> list[Any]:
        """This list has the id of each text, in the order in which the texts were added."""
        return self._contents.ids

    @property
    def has_texts(self) -> bool:
        """This tells whether the index holds the texts themselves."""
        return self._contents.has_texts

    @property
    def has_keywords(self) -> bool:
        """This tells whether the index also ranks by keywords."""
        return self._contents.has_keywords

    @property
    def language(self) -> str | None:
        """The keywords are stemmed by this language, unless it is None."""
        return self._settings.word_terms.language if self._settings.word_terms else None

    @property
    def _term_rules(self) -> TermRules:
        return self._settings.term_rules(encoding_of(self._encoder))

    def texts(self, id: str | int) -> list[str]:
        """Look up the texts that have an id.

        Args:
            id: The id.

        Returns:
            A list, since several texts may share an id.

        Raises:
            KeyError: No text has this id.
            ValueError: The index does not keep its texts.
        """
        contents = self._contents
        if not contents.has_texts:
            raise DataError(f"this index keeps no texts; make it with {OPTION.keep_texts}")
        if is_several(id):
            raise ArgumentTypeError(f"id must be one string or integer, not {id!r:.60}")
        rows = contents.rows_of(wanted_ids_in(contents, [id], "id"))
        if not len(rows):
            raise UnknownIdError(f"no text has the id {id!r:.80}")
        return contents.texts_at(rows)

    @checks_keywords
    def add(
        self,
        texts: Source,
        ids: GivenIds | None = None,
        *,
        id_field: Field = None,
        **reading_options: Unpack[IndexingKeywords],
    ) -> list[Any]:
        """Add texts to the index. The encoder is not trained again.

        Args:
            texts: The texts, as for `SentenceEncoder.encode`. They are read with the `field`, `header`
                and `per_file` that the index was built with, unless you give others.
            ids: An id for each text. By default a numbered index goes on counting, and an index with strings
                as ids names the lines of a file "file:line".
            id_field: The column that holds the ids. The default is the one that the index was built with.

        Returns:
            The ids of the new texts.

        Raises:
            ValueError: The ids do not match the texts, or are of another kind than those of the index.
            OSError: A file cannot be read.
        """
        encoding = encoding_of(self._encoder)
        reading = NO_FILE_OPTIONS.updated(reading_options).inheriting(self._settings.reading)
        id_column = self._id_column(ids, id_field)
        incoming = Incoming(texts, ids, id_column, reading, encoding.tokenizer)
        keeping = self._settings.keeping(encoding, has_texts=self.has_texts, has_keywords=self.has_keywords)
        encoded = encode_for_index(encoding, incoming.stream, keeping, Resources.of(reading_options))
        text_ids = incoming.ids(len(encoded.matrix), encoded.has_vector, self._contents.has_string_ids)
        part = encoded.with_ids(text_ids)
        if not part.size:
            return []
        with _change_lock:
            old = self._contents
            if old.next_number is not None and not incoming.has_own_ids:
                part = replace(part, ids=Ids(old.next_number + np.arange(part.size)))
            elif text_ids.values is None:
                column = f", or a column {id_column.field!r}" if id_column else ""
                raise ArgumentTypeError(f"this index does not number its texts, so new ones need ids{column}")
            require_kind(old, part.ids)
            self._contents = old.with_part(part)
        return part.kept_ids().tolist()

    def _id_column(self, ids: GivenIds | None, id_field: Field) -> ValueColumn | None:
        if id_field is not None:
            return ValueColumn("id_field", id_field)
        if ids is None and self._settings.id_field is not None:
            return ValueColumn("id_field", self._settings.id_field, is_optional=True)
        return None

    def remove(self, ids: GivenIds) -> int:
        """Remove every text that has one of the given ids.

        Args:
            ids: A list of ids.

        Returns:
            The number of texts that were removed.

        Raises:
            KeyError: An id is unknown. Nothing is removed then.
        """
        wanted = wanted_ids(ids, "ids")
        with _change_lock:
            old = self._contents
            require_kind(old, Ids(wanted))
            rows = old.rows_of(wanted)
            known = set(old.ids_at(rows))
            unknown = [name for name in wanted.tolist() if name not in known]
            if unknown:
                raise UnknownIdError(f"no text has the id {unknown[0]!r:.80}, so none was removed")
            self._has_words_to_forget |= self._settings.owns_encoder and len(rows) > 0
            self._contents = old.without(rows)
        return len(rows)

    @checks_keywords
    def search(
        self,
        queries: Queries,
        *,
        k: int = 10,
        among: GivenIds | None = None,
        keyword_weight: float | None = None,
        threads: int | None = None,
        **reading_options: Unpack[DocumentKeywords],
    ) -> list[list[Hit]]:
        """Find the texts that best match each query.

        Args:
            queries: A list of texts, a file or a table of them, or a 2-D array of vectors.
            k: The number of hits for each query.
            among: Rank only the texts that have these ids. Unknown ids are passed over.
            keyword_weight: How much keywords count in an index that has them. The text with the query's best
                BM25 gains this much, and the others in proportion. The default is 1, and 0 gives the plain
                cosine.

        Returns:
            For each query, named tuples (id, score), best first. Each also has the attribute `text`, which is
            None if the index keeps no texts. The score is a cosine plus what the text gains by keywords. A
            query that has neither a vector nor a matching keyword finds nothing.

        Raises:
            TypeError: `queries` is a string that names no file. For one query, pass `[query]`.
            ValueError: A vector has the wrong length, or `keyword_weight` is above 0 and there are no
                keywords.
        """
        contents = self._contents
        found = find_rows(
            contents,
            encoding_of(self._encoder),
            self._term_rules,
            queries,
            NO_FILE_OPTIONS.updated(reading_options),
            k=whole("k", k),
            among=None if among is None else wanted_ids_in(contents, among, "among"),
            keyword_weight=keyword_weight,
            threads=threads,
        )
        return [hits for best in found for hits in _hits(contents, best)]

    def duplicates(
        self,
        threshold: float | None = None,
        *,
        by: str | None = None,
        max_pairs: int = MAX_PAIRS,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> list[Duplicate]:
        """List the pairs of texts that are nearly the same.

        Args:
            threshold: The lowest score that counts. The default is 0.78 by wording, and 0.95 by meaning.
            by: Whether to compare the texts' "wording", which is the default, or their "meaning", which is
                the cosine of their vectors. An index without texts has only "meaning", and needs this or a
                `threshold`.
            max_pairs: The most pairs to allow.

        Returns:
            Named tuples (first, second, score) of two ids and their score, best first.

        Raises:
            ValueError: There are more than `max_pairs` pairs, a limit that `groups` does not have. Or the
                index keeps no texts whose wording could be compared.
        """
        contents = self._contents
        resources = Resources.of({"threads": threads, "progress": progress})
        pairs, scores = duplicate_rows(contents, likeness_for(contents, by, threshold), max_pairs, resources)
        first, second = map(contents.ids_at, pairs.T)
        return list(map(Duplicate, first, second, scores.tolist()))

    def groups(
        self,
        threshold: float | None = None,
        *,
        by: str | None = None,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> list[Group]:
        """Sort the texts that are nearly the same into groups.

        The texts are taken in their order. Each joins the earliest group whose first text is similar enough
        to it, or else starts a group. So a chain of neighbours never joins texts that are unlike.

        Args:
            threshold: As in `duplicates`.
            by: As in `duplicates`.

        Returns:
            Named tuples (ids, identical) of the groups that have two texts or more, the largest first.
            `identical` tells whether the texts are exactly equal, and is None if the index does not keep
            them.

        Raises:
            ValueError: `threshold` is out of range, or the index keeps no texts whose wording could be
                compared.
        """
        contents = self._contents
        resources = Resources.of({"threads": threads, "progress": progress})
        groups = grouped_rows(contents, likeness_for(contents, by, threshold), resources)
        return [Group(contents.ids_at(rows), are_identical(contents, rows)) for rows in groups]

    def _saved_contents(self) -> SavedContents:
        with _change_lock:  # so that no text is removed between the two
            encoder = self.encoder
            contents = self._contents
        tensors, fields = encoder_parts(encoder)
        own_tensors, own_fields = saved_contents(contents, self._settings)
        return SavedContents(self.saved_kind, {**tensors, **own_tensors}, fields | own_fields)


def _hits(contents: Contents, best: ScoredRows) -> list[list[Hit]]:
    is_found = best.rows >= 0
    rows = best.rows[is_found]
    hits = map(Hit.of, contents.ids_at(rows), best.scores[is_found].tolist(), contents.texts_at(rows))
    return [[*islice(hits, count)] for count in is_found.sum(axis=1).tolist()]


def _from_old_pickle(state: dict[str, Any]) -> SentenceIndex:
    """Take an index out of the attributes that were pickled before release 0.4."""
    if "_contents" not in state:  # an index could not change yet
        rows = state.pop("_rows").values
        ids = state.pop("_ids")
        ids = np.array(ids, object) if isinstance(ids, list) else ids
        part = Part.of(rows, np.arange(len(rows)) if ids is None else ids)
        state["_contents"] = Contents.of(part, len(rows) if ids is None else None, has_keywords=False)
    return SentenceIndex(_encoder=state.pop("encoder"), _contents=state.pop("_contents"), _settings=None)


def contents_of(index: SentenceIndex) -> Contents:
    return index._contents


def read_index(file: Container) -> SentenceIndex:
    encoder = read_encoder(file)
    return SentenceIndex(
        _encoder=encoder, _contents=read_contents(file, encoder.dim), _settings=read_settings(file)
    )
