"""SentenceIndex: texts that are encoded once, to be searched exactly."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.arrays import finite_floats
from fastemb._base.errors import OPTION, ArgumentTypeError, DataError, UnknownIdError
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import positive, real, refuse, whole
from fastemb._base.progress import ProgressOption
from fastemb._base.resources import Pace, Resources
from fastemb._base.threads import ForkSafeLock, thread_count
from fastemb._input.options import Field
from fastemb._input.sources import NO_FILE_OPTIONS, Source
from fastemb._input.stream import Places
from fastemb._models.terms import is_several
from fastemb._saved.container import Container, SavedContents
from fastemb._saved.saveable import Saveable
from fastemb._sentences.duplicates import close_pairs
from fastemb._sentences.encoder import SentenceEncoder, encoder_parts, encoding_of
from fastemb._sentences.encoder_options import IndexingKeywords
from fastemb._sentences.encoding import Encoding, open_texts
from fastemb._sentences.groups import group_rows
from fastemb._sentences.index_building import (
    GivenIds,
    Incoming,
    Keeping,
    encoded_part,
    id_array,
    open_incoming,
)
from fastemb._sentences.index_file import read_contents, saved_contents
from fastemb._sentences.index_parts import Contents, IdArray, Ids, Part, tidied
from fastemb._sentences.kept_texts import as_plain_lines
from fastemb._sentences.postings import Keys, Terms
from fastemb._sentences.searching import KEYWORD_WEIGHT, Found, by_both, by_cosine

Queries = Source | NDArray[np.floating]
THRESHOLD = 0.95
MAX_PAIRS = 1_000_000
_change_lock = ForkSafeLock()  # a search needs none, as it keeps the contents that it started with


class Hit(NamedTuple):
    id: str | int
    score: float


class Duplicate(NamedTuple):
    first: str | int
    second: str | int
    score: float


class Group(NamedTuple):
    """The others are close to the first of the `ids`. `identical` is None if the index keeps no texts."""

    ids: list[Any]
    identical: bool | None


class SentenceIndex(Saveable):
    """Encoded texts that can be searched. Make one with `build_index` or `SentenceEncoder.index`.

    `len(index)` is the number of texts.

    Attributes:
        encoder (SentenceEncoder): The encoder of the texts and of the queries.
    """

    saved_kind = "sentence_index"

    def __init__(self, *, _encoder: SentenceEncoder, _contents: Contents) -> None:
        self.encoder = _encoder
        self._contents = _contents

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_contents" not in state:  # pickled before an index could change
            rows = state["_rows"].values
            ids = np.array(state["_ids"], object) if isinstance(state["_ids"], list) else state["_ids"]
            part = Part.of(rows, np.arange(len(rows)) if ids is None else ids)
            state["_contents"] = Contents.of(part, len(rows) if ids is None else None)
        self.encoder = state["encoder"]
        self._contents = state["_contents"]
        super().__setstate__({name: state[name] for name in ("_origin", "_origins") if name in state})

    def __len__(self) -> int:
        return sum(part.size for part in self._contents.parts)

    def __repr__(self) -> str:
        extras = ", with their texts" * self.has_texts + ", with keywords" * self.has_keywords
        return f"<SentenceIndex: {len(self):,} texts, dim {self.encoder.dim}{extras}>"

    @property
    def matrix(self) -> NDArray[np.float32]:
        """A float32 row for each of `ids`.

        A row has length 1. It is zero for a text in which no word has a vector, which only keywords can find.
        """
        return self._contents.whole.rows.values

    @property
    def ids(self) -> list[Any]:
        """The id of each text, in the order in which the texts were added."""
        return self._contents.ids

    @property
    def has_texts(self) -> bool:
        """Whether the index holds the texts themselves."""
        return self._contents.has_texts

    @property
    def has_keywords(self) -> bool:
        """Whether the index also ranks by keywords."""
        return self._contents.has_keywords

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
        rows = contents.rows_of(_distinct(contents, [id], "id"))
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
        **keywords: Unpack[IndexingKeywords],
    ) -> list[Any]:
        """Add texts to the index. The encoder is not trained again.

        Args:
            texts: The texts, as for `SentenceEncoder.encode`.
            ids: An id for each text. By default a numbered index goes on counting, and an index with strings
                as ids names the lines of a file "file:line".
            id_field: The column that holds the ids.

        Returns:
            The ids of the new texts.

        Raises:
            ValueError: The ids do not match the texts, or are of another kind than those of the index.
            OSError: A file cannot be read.
        """
        incoming = open_incoming(texts, ids, id_field, NO_FILE_OPTIONS.updated(keywords))
        keeping = Keeping(self.has_texts, self.has_keywords)
        part = encoded_part(encoding_of(self.encoder), incoming, keeping, Resources.of(keywords))
        if not part.size:
            return []
        with _change_lock:
            old = self._contents
            following = old.next_number
            if following is not None and ids is None and id_field is None:
                part = replace(part, ids=Ids(following + np.arange(part.size)))
            elif incoming.ids is None:
                raise ArgumentTypeError("this index does not number its texts, so new ones need ids")
            _require_kind(old, part.ids)
            if following is not None:
                following = None if part.ids.are_strings else max(following, int(part.kept_ids().max()) + 1)
            parts = tidied([*old.parts, part], old.dim)
            self._contents = replace(
                old, parts=parts, next_number=following if (following or 0) < 2**62 else None
            )
        return part.kept_ids().tolist()

    def remove(self, ids: GivenIds) -> int:
        """Remove every text that has one of the given ids.

        Args:
            ids: A list of ids.

        Returns:
            The number of texts that were removed.

        Raises:
            KeyError: An id is unknown. Nothing is removed then.
        """
        listed = [*ids] if isinstance(ids, Iterator) else ids
        with _change_lock:
            old = self._contents
            wanted = _distinct(old, listed, "ids")
            found = [(part, part.rows_of(wanted)) for part in old.parts]
            known = {name for part, rows in found for name in part.ids.at(rows).tolist()}
            unknown = [name for name in wanted.tolist() if name not in known]
            if unknown:
                raise UnknownIdError(f"no text has the id {unknown[0]!r:.80}, so none was removed")
            parts = tidied([part.without(rows) for part, rows in found], old.dim)
            self._contents = replace(old, parts=parts)
        return sum(len(rows) for _, rows in found)

    @checks_keywords
    def search(
        self,
        queries: Queries,
        *,
        k: int = 10,
        among: GivenIds | None = None,
        keyword_weight: float | None = None,
        threads: int | None = None,
    ) -> list[list[Hit]]:
        """Find the texts that best match each query. The search is exact.

        Args:
            queries: A list of texts, or a 2-D array of vectors.
            k: The number of hits for each query.
            among: Rank only the texts that have these ids. Unknown ids are passed over.
            keyword_weight: How much keywords count in an index that has them. BM25 is scaled so that its
                standard deviation over the texts is this many times that of the cosines. The default is 0.5,
                and 0 gives the plain cosine.

        Returns:
            For each query, named tuples (id, score), best first. The score is the cosine plus the scaled BM25
            score. A query that has neither a vector nor a matching keyword finds nothing.

        Raises:
            TypeError: `queries` is a bare string. Pass `[query]`.
            ValueError: A vector has the wrong length, or `keyword_weight` is above 0 and there are no
                keywords.
        """
        contents, found = found_rows(
            self, queries, k=k, among=among, keyword_weight=keyword_weight, threads=threads
        )
        ids = iter(contents.ids_at(np.concatenate([np.empty(0, np.intp), *(rows for rows, _ in found)])))
        return [[Hit(next(ids), score) for score in scores.tolist()] for _, scores in found]

    def duplicates(
        self,
        threshold: float = THRESHOLD,
        *,
        max_pairs: int = MAX_PAIRS,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> list[Duplicate]:
        """List every pair of texts that are nearly the same, by their cosine.

        Args:
            threshold: The lowest cosine that counts.
            max_pairs: The most pairs to allow.

        Returns:
            Named tuples (first, second, score) of two ids and their cosine, best first.

        Raises:
            ValueError: There are more than `max_pairs` pairs. `groups` has no such limit.
        """
        contents, pairs = duplicate_rows(self, threshold, max_pairs, Pace(thread_count(threads), progress))
        first, second = (contents.ids_at(pairs[side]) for side in ("first", "second"))
        return list(map(Duplicate, first, second, pairs["score"].tolist()))

    def groups(
        self, threshold: float = THRESHOLD, *, threads: int | None = None, progress: ProgressOption = False
    ) -> list[Group]:
        """Sort the texts that are nearly the same into groups, by their cosine.

        The texts are taken in their order. Each joins the earliest group whose first text is similar enough
        to it, or else starts a group. So a chain of neighbours never joins texts that are unlike.

        Args:
            threshold: The lowest cosine that counts.

        Returns:
            Named tuples (ids, identical) of the groups that have two texts or more, the largest first.
            `identical` tells whether the texts are exactly equal, and is None if the index does not keep
            them.

        Raises:
            ValueError: `threshold` is out of range.
        """
        contents, groups = grouped_rows(self, threshold, Pace(thread_count(threads), progress))
        return [Group(contents.ids_at(rows), are_identical(contents, rows)) for rows in groups]

    def _saved_contents(self) -> SavedContents:
        """The file holds the encoder too."""
        tensors, fields = encoder_parts(self.encoder)
        own_tensors, own_fields = saved_contents(self._contents)
        return SavedContents(self.saved_kind, {**tensors, **own_tensors}, fields | own_fields)


def _distinct(contents: Contents, ids: Any, name: str) -> IdArray:
    ids = [*ids] if isinstance(ids, Iterator) else ids
    if is_several(ids) and isinstance(next(iter(ids), None), bool | np.bool_):
        raise ArgumentTypeError(f"{name} must be a list of ids, not a mask")
    distinct = np.unique(id_array(ids, name))
    _require_kind(contents, Ids(distinct))
    return distinct


def _require_kind(contents: Contents, ids: Ids) -> None:
    held = {part.ids.are_strings for part in contents.parts} | ({False} if contents.next_number else set())
    if held - {ids.are_strings} and (isinstance(ids.values, Places) or len(ids.values)):
        kinds = ("integers", "strings") if ids.are_strings else ("strings", "integers")
        raise ArgumentTypeError(
            "the ids of this index are {}, so new or wanted ones cannot be {}".format(*kinds)
        )


def _given_vectors(queries: Any, dim: int) -> NDArray[np.float32] | None:
    """None if the queries are texts."""
    first = queries
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if isinstance(first, float | np.generic | np.ndarray) and np.asarray(first).dtype.kind == "f":
        return finite_floats(queries, "queries", 2, dim)
    if isinstance(queries, np.ndarray) and queries.shape[1:] == (dim,) and queries.dtype == np.int8:
        raise ArgumentTypeError(
            "these rows of int8 may be vectors or ids; convert vectors to floats, and ids to int64"
        )
    return None


def vectors_and_keys(
    encoding: Encoding, queries: Any, threads: int | None
) -> tuple[NDArray[np.float32], list[Keys]]:
    """Each query's vector, and its tokens' keys."""
    stream = open_texts(queries, NO_FILE_OPTIONS)
    vectors = [encoding.pooler.empty(0)]
    keys: list[Keys] = []
    with encoding.blocks(stream, Pace(thread_count(threads))) as encoded:
        for block, rows in encoded:
            terms = Terms.of(as_plain_lines(block.data, stream), encoding.tokenizer)
            vectors.append(rows)
            keys += np.split(terms.keys, np.cumsum(terms.lengths[:-1]))
    return np.concatenate(vectors), keys


def found_rows(
    index: SentenceIndex,
    queries: Queries,
    *,
    k: int,
    among: GivenIds | None = None,
    keyword_weight: float | None = None,
    threads: int | None = None,
) -> tuple[Contents, list[Found]]:
    """`search`, with the hits as rows of those contents."""
    contents = index._contents
    encoding = encoding_of(index.encoder)
    k = whole("k", k)
    allowed = None if among is None else _distinct(contents, among, "among")
    weight = KEYWORD_WEIGHT if keyword_weight is None else real("keyword_weight", keyword_weight, 0, 1e6)
    vectors = encoding.few(queries) if not (contents.has_keywords and weight) else None
    if vectors is None:
        vectors = _given_vectors(queries, contents.dim)
    if not contents.has_keywords or vectors is not None:
        reason = (
            "vectors have no keywords"
            if contents.has_keywords
            else f"this index was made without {OPTION.keywords}"
        )
        refuse({"keyword_weight": keyword_weight or None}, reason)
    elif weight and contents.parts:
        vectors, keys = vectors_and_keys(encoding, queries, threads)
        return contents, by_both(contents, vectors, keys, weight, k, allowed, threads)
    if vectors is None:
        vectors = encoding.all(queries, NO_FILE_OPTIONS, Pace(thread_count(threads)))
    return contents, by_cosine(contents, vectors, k, allowed, threads)


def _to_compare(index: SentenceIndex, threshold: float) -> tuple[Contents, float]:
    threshold = real("threshold", positive("threshold", threshold), 0, 1)
    contents = index._contents.in_one_part()
    contents.parts[0].rows.inverse_lengths()  # refuses NaN
    return contents, threshold


def duplicate_rows(
    index: SentenceIndex, threshold: float, max_pairs: int, pace: Pace
) -> tuple[Contents, NDArray[np.void]]:
    contents, threshold = _to_compare(index, threshold)
    return contents, close_pairs(
        contents.parts[0].rows.values, threshold, whole("max_pairs", max_pairs), *pace
    )


def grouped_rows(
    index: SentenceIndex, threshold: float, pace: Pace
) -> tuple[Contents, list[NDArray[np.intp]]]:
    contents, threshold = _to_compare(index, threshold)
    rows = contents.parts[0].rows
    return contents, group_rows(rows.values, rows.inverse_lengths() > 0, threshold, *pace)


def are_identical(contents: Contents, rows: NDArray[np.intp]) -> bool | None:
    """Only the texts can tell: "1.5 mg" and "5.1 mg" have the same words, and so a cosine of 1."""
    return len(set(contents.texts_at(rows))) == 1 if contents.has_texts else None


def new_index(
    encoder: SentenceEncoder, incoming: Incoming, keeping: Keeping, resources: Resources
) -> SentenceIndex:
    part = encoded_part(encoding_of(encoder), incoming, keeping, resources)
    if not part.size and not isinstance(incoming.ids, np.ndarray):
        raise DataError(f"{incoming.stream.name} holds no texts to index")
    return SentenceIndex(
        _encoder=encoder, _contents=Contents.of(part, part.size if incoming.ids is None else None)
    )


def contents_of(index: SentenceIndex) -> Contents:
    return index._contents


def read_index(file: Container, encoder: SentenceEncoder) -> SentenceIndex:
    return SentenceIndex(_encoder=encoder, _contents=read_contents(file, encoder.dim))
