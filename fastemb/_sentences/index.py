"""SentenceIndex: texts that are encoded once, to be searched exactly."""

import numbers
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from fastemb._base.arrays import finite_floats
from fastemb._base.errors import ArgumentTypeError, DataError, UnknownIdError
from fastemb._base.keywords import checks_keywords
from fastemb._base.options import positive, real, whole
from fastemb._base.progress import ProgressOption
from fastemb._base.resources import Pace, Resources
from fastemb._base.spill import GrowingArray
from fastemb._base.threads import ForkSafeLock, thread_count
from fastemb._base.words import word_list
from fastemb._input.options import DocumentOptions
from fastemb._input.sources import NO_FILE_OPTIONS, Source, refuse_file_names
from fastemb._input.stream import Places, Stream
from fastemb._models.lengths import unit_rows
from fastemb._models.terms import is_several
from fastemb._saved.container import Container, SavedContents, word_tensors
from fastemb._saved.mapping import require_intact, require_unchanged
from fastemb._saved.saveable import Saveable
from fastemb._sentences.duplicates import close_pairs
from fastemb._sentences.encoder import SentenceEncoder, encoder_parts, encoding_of
from fastemb._sentences.encoder_options import IndexingKeywords
from fastemb._sentences.encoding import open_texts
from fastemb._sentences.index_parts import Contents, IdArray, Ids, Part, tidied

GivenIds = Iterable[str] | Iterable[int]
_change_lock = ForkSafeLock()  # a search needs none, as it keeps the contents that it started with


class Hit(NamedTuple):
    id: str | int
    score: float


class Duplicate(NamedTuple):
    first: str | int
    second: str | int
    score: float


class SentenceIndex(Saveable):
    """Make one with `SentenceEncoder.index` or `fastemb.load`.

    Row i of `matrix` belongs to ids[i]. It has length 1, or 0 for a text with no word that has a vector,
    which is never found.
    """

    saved_kind = "sentence_index"
    _can_change = True

    def __init__(self, *, _encoder: SentenceEncoder, _contents: Contents) -> None:
        self.encoder, self._contents = _encoder, _contents

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_contents" not in state:  # pickled before an index could change
            state["_contents"] = _contents_of(state["_rows"].values, state["_ids"])
        self.encoder = state["encoder"]
        self._contents = state["_contents"]
        self._origin = state.get("_origin")

    def __len__(self) -> int:
        return sum(part.size for part in self._contents.parts)

    def __repr__(self) -> str:
        return f"<SentenceIndex: {len(self):,} texts, dim {self.encoder.dim}>"

    @property
    def matrix(self) -> NDArray[np.float32]:
        matrix = self._contents.whole.rows.values
        require_unchanged(matrix)
        return matrix

    @property
    def ids(self) -> list[Any]:
        return self._contents.ids

    @checks_keywords
    def add(
        self,
        texts: Source,
        ids: GivenIds | None = None,
        **keywords: Unpack[IndexingKeywords],
    ) -> list[Any]:
        """Append texts and return their ids. Without `ids`, the numbers go on, or files give "file:line"."""
        matrix, names, _ = _encoded(
            self.encoder, texts, ids, NO_FILE_OPTIONS.updated(keywords), Resources.of(keywords)
        )
        if not len(matrix):
            return []
        with _change_lock:
            old = self._contents
            following = old.next_number
            if following is not None and ids is None:
                names = np.arange(len(matrix)) + following
            if names is None:
                raise ArgumentTypeError("this index does not number its texts, so new ones need ids")
            part = Part.of(matrix, names)
            _require_kind(old, part.ids)
            if following is not None:
                following = max(following, int(part.kept_ids().max()) + 1)
            parts = tidied([*old.parts, part], old.dim)
            self._contents = Contents(parts, old.dim, following if (following or 0) < 2**62 else None)
        return part.kept_ids().tolist()

    def remove(self, ids: GivenIds) -> int:
        """Withdraw every text with one of the ids, and return how many. An unknown id is an error."""
        wanted = _distinct(ids, "ids")
        with _change_lock:
            old = self._contents
            _require_kind(old, Ids(wanted))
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
        queries: Source | NDArray[np.floating],
        *,
        k: int = 10,
        among: GivenIds | None = None,
        threads: int | None = None,
    ) -> list[list[Hit]]:
        """For each text or vector, the texts with the highest cosine, of all or of the ids in `among`.

        A query without a vector finds nothing.
        """
        k = whole("k", k)
        contents = self._contents
        allowed = None
        if among is not None:
            allowed = _distinct(among, "among")
            _require_kind(contents, Ids(allowed))
        vectors = self._vectors_of(queries, threads)
        if not contents.parts:
            return [[] for _ in vectors]
        best = [part.nearest(vectors, k, allowed, threads) for part in contents.parts]
        ids, scores = map(np.hstack, zip(*best, strict=True))
        places = np.arange(len(vectors))[:, None], np.argsort(-scores, axis=1, kind="stable")[:, :k]
        found = zip(ids[places].tolist(), np.clip(scores[places], -1, 1).tolist(), vectors, strict=True)
        return [[*map(Hit, names, cosines)] if vector.any() else [] for names, cosines, vector in found]

    def _vectors_of(self, queries: Any, threads: int | None) -> NDArray[np.float32]:
        encoding = encoding_of(self.encoder)
        few = encoding.few(queries)
        if few is not None:
            return few
        first = queries
        while isinstance(first, list | tuple) and first:
            first = first[0]
        if isinstance(first, float | np.generic | np.ndarray) and np.asarray(first).dtype.kind == "f":
            return finite_floats(queries, "queries", 2, self.encoder.dim)
        if (
            isinstance(queries, np.ndarray)
            and queries.shape[1:] == (self.encoder.dim,)
            and queries.dtype == np.int8
        ):
            raise ArgumentTypeError(
                "these rows of int8 may be vectors or ids; convert vectors to floats, and ids to int64"
            )
        return encoding.all(queries, NO_FILE_OPTIONS, Pace(thread_count(threads)))

    def duplicates(
        self,
        threshold: float = 0.95,
        *,
        max_pairs: int = 1_000_000,
        threads: int | None = None,
        progress: ProgressOption = False,
    ) -> list[Duplicate]:
        """Every pair whose cosine is at least `threshold`, best first. More than `max_pairs` is an error."""
        threshold = real("threshold", positive("threshold", threshold), 0, 1)
        every = self._contents.as_one_part()
        require_intact(every.rows.values)
        every.rows.inverse_lengths()  # refuses NaN
        pairs = close_pairs(
            every.rows.values, threshold, whole("max_pairs", max_pairs), thread_count(threads), progress
        )
        first, second = (every.ids.at(pairs[side]).tolist() for side in ("first", "second"))
        return list(map(Duplicate, first, second, pairs["score"].tolist()))

    def _saved_contents(self) -> SavedContents:
        """The file holds the encoder too."""
        tensors, fields = encoder_parts(self.encoder)
        contents = self._contents
        every = contents.as_one_part()
        ids = every.ids.values
        if isinstance(ids, Places):
            kind = "places"
            own = {**word_tensors("ids", ids.names), "ids.runs": np.reshape(ids.runs, (-1, 3))}
        elif every.ids.are_strings:
            kind, own = "strings", {**word_tensors("ids", ids.tolist())}
        elif contents.next_number == len(ids) and np.array_equal(ids, np.arange(len(ids))):
            kind, own = "numbers", {}
        else:
            kind, own = "numbers", {"ids": ids}
            fields |= {} if contents.next_number is None else {"next_number": contents.next_number}
        fields |= {} if every.size else {"is_empty": True}
        return SavedContents(
            self.saved_kind, {**tensors, **own, "rows": every.rows.values}, fields | {"ids": kind}
        )


def _id_array(ids: Any, name: str) -> IdArray:
    if isinstance(ids, np.ndarray) and ids.ndim == 1 and ids.dtype.kind == "i":
        return ids.astype(np.int64)
    listed: list[Any] = list(ids) if is_several(ids) and getattr(ids, "ndim", 1) == 1 else [None]
    if all(isinstance(item, str) for item in listed):
        return np.array(word_list(listed), object)
    if not all(isinstance(item, numbers.Integral) and -(2**63) <= int(item) < 2**63 for item in listed):
        raise ArgumentTypeError(f"{name} must be a list: all strings, or all integers within int64")
    return np.array(listed, np.int64)


def _distinct(ids: Any, name: str) -> IdArray:
    ids = [*ids] if isinstance(ids, Iterator) else ids
    if is_several(ids) and isinstance(next(iter(ids), None), bool | np.bool_):
        raise ArgumentTypeError(f"{name} must be a list of ids, not a mask")
    return np.unique(_id_array(ids, name))


def _require_kind(contents: Contents, ids: Ids) -> None:
    held = {part.ids.are_strings for part in contents.parts} | ({False} if contents.next_number else set())
    if held - {ids.are_strings} and (isinstance(ids.values, Places) or len(ids.values)):
        kinds = ("integers", "strings") if ids.are_strings else ("strings", "integers")
        raise ArgumentTypeError(
            "the ids of this index are {}, so new or wanted ones cannot be {}".format(*kinds)
        )


def _encoded(
    encoder: SentenceEncoder,
    texts: Source,
    given_ids: GivenIds | None,
    options: DocumentOptions,
    resources: Resources,
) -> tuple[NDArray[np.float32], IdArray | Places | None, Stream]:
    """The unit rows of the texts, and their ids if those are given or come from files."""
    ids = None if given_ids is None else _id_array(given_ids, "ids")
    places = Places()
    stream = open_texts(refuse_file_names(texts), options, places)
    with (
        GrowingArray(np.float32, resources.budget) as kept,
        encoding_of(encoder).blocks(stream, resources.pace) as encoded,
    ):
        for _, rows in encoded:
            kept.append(unit_rows(rows))
        matrix = kept.finish().reshape(-1, encoder.dim)
    if ids is not None and len(ids) != len(matrix):
        raise DataError(f"there are {len(ids):,} ids for {len(matrix):,} texts")
    return matrix, places if ids is None and stream.files else ids, stream


def _contents_of(
    matrix: NDArray[np.float32], ids: list[str] | IdArray | Places | None, next_number: int | None = None
) -> Contents:
    if ids is None:
        next_number = len(matrix)
        ids = np.arange(next_number)
    part = Part.of(matrix, np.array(ids, object) if isinstance(ids, list) else ids)
    return Contents((part,) if len(matrix) else (), matrix.shape[1], next_number)


def build_index(
    encoder: SentenceEncoder,
    texts: Source,
    given_ids: GivenIds | None,
    options: DocumentOptions,
    resources: Resources,
) -> SentenceIndex:
    matrix, ids, stream = _encoded(encoder, texts, given_ids, options, resources)
    if not len(matrix) and given_ids is None:
        raise DataError(f"{stream.name} holds no texts to index")
    return SentenceIndex(_encoder=encoder, _contents=_contents_of(matrix, ids))


def read_index(file: Container, encoder: SentenceEncoder) -> SentenceIndex:
    kind = file.field("ids", str)
    rows = file.large_tensor("rows", np.float32, None, encoder.dim)
    has_its_rows = len(rows) or file.optional_field("is_empty", bool, False)
    file.check(has_its_rows and kind in ("places", "strings", "numbers"), "it has no rows or no ids")
    ids: list[str] | IdArray | Places | None
    next_number = None
    if kind == "places":
        names, runs = file.words("ids"), file.tensor("ids.runs", np.int64, None, 3)
        is_sound = len(runs) and runs[0, 0] == 0 and runs.min() >= 0 and runs[:, 1].max() < len(names)
        file.check(is_sound and (np.diff(runs[:, 0]) >= 0).all(), "its places are out of order")
        ids = Places(names, runs, len(rows))
    elif kind == "strings":
        ids = file.words("ids")
        file.check(len(ids) == len(rows), "its ids do not match its rows")
    else:
        ids = file.optional("ids", np.int64, len(rows))
        next_number = file.optional_field("next_number", int | None, None)
        file.check(0 <= (next_number or 0) < 2**62, "its next number is out of range")
    return SentenceIndex(_encoder=encoder, _contents=_contents_of(rows, ids, next_number))
