"""SentenceIndex: texts that are encoded once, to be searched exactly."""

import numbers
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import ArgumentTypeError, DataError
from fastemb._base.foreign_keywords import answers_gensims_keywords
from fastemb._base.option_records import Arguments
from fastemb._base.options import positive, real, whole
from fastemb._base.progress import ProgressOption
from fastemb._base.resources import Resources
from fastemb._base.spill import GrowingArray
from fastemb._base.threads import thread_count
from fastemb._base.words import word_list
from fastemb._models.dense_rows import DenseRows
from fastemb._models.lengths import unit_rows
from fastemb._models.ranking import nearest_rows
from fastemb._models.terms import is_several
from fastemb._saved.container import Container, word_tensors, write_container
from fastemb._sentences.duplicates import close_pairs
from fastemb._sentences.encoding import open_texts
from fastemb._sentences.fitted import Fitted, encoder_parts, encoding_of
from fastemb._tokens.places import Places
from fastemb._tokens.sources import Source, refuse_file_names

Encoder = TypeVar("Encoder", bound=Fitted)
Ids = list[str] | NDArray[np.int64] | Places | None


class Hit(NamedTuple):
    id: str | int
    score: float


class Duplicate(NamedTuple):
    first: str | int
    second: str | int
    score: float


class SentenceIndex(Generic[Encoder]):
    """Make one with `SentenceEncoder.index` or `fastemb.load`.

    Row i of `matrix` belongs to ids[i]. It has length 1, or 0 for a text with no word that has a vector,
    which is never found.
    """

    def __init__(self, *, _encoder: Encoder, _rows: DenseRows, _ids: Ids) -> None:
        self.encoder, self._rows, self._ids = _encoder, _rows, _ids

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<SentenceIndex: {len(self):,} texts, dim {self.encoder.dim}>"

    @property
    def matrix(self) -> NDArray[np.float32]:
        return self._rows.values

    @cached_property
    def ids(self) -> list[Any]:
        return self._ids_of(np.arange(len(self)))

    def _ids_of(self, rows: NDArray[np.int64]) -> list[Any]:
        if isinstance(ids := self._ids, Places):
            return ids.labels(rows.tolist())
        if isinstance(ids, list):
            return [ids[row] for row in rows.tolist()]
        return (rows if ids is None else ids[rows]).tolist()

    @answers_gensims_keywords
    def search(self, queries: Source, *, k: int = 10, threads: int | None = None) -> list[list[Hit]]:
        """For each query, the texts with the highest cosine. A query without a vector finds nothing."""
        if (encoded := (encoding := encoding_of(self.encoder)).few(queries)) is None:
            encoded = encoding.all(queries, {"threads": threads})
        k = min(whole("k", k), max(1, int(np.count_nonzero(self._rows.inverse_lengths()))))
        best = nearest_rows(self._rows, encoded, k, len(self), threads, skips_zeros=True)
        found = (best.scores > -np.inf) & encoded.any(axis=1, keepdims=True)
        hits = map(Hit, self._ids_of(best.ids[found]), np.clip(best.scores[found], -1, 1).tolist())
        return [[next(hits) for _ in range(count)] for count in found.sum(axis=1).tolist()]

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
        self._rows.inverse_lengths()  # refuses a damaged file
        pairs = close_pairs(
            self.matrix, threshold, whole("max_pairs", max_pairs), thread_count(threads), progress
        )
        first, second = (self._ids_of(pairs[side]) for side in ("first", "second"))
        return list(map(Duplicate, first, second, pairs["score"].tolist()))

    def save(self, path: PathLike) -> None:
        """The file holds the encoder too."""
        (tensors, fields), ids = encoder_parts(self.encoder), self._ids
        if isinstance(ids, Places):
            kind = "places"
            own = {**word_tensors("ids", ids.names), "ids.runs": np.reshape(ids.runs, (-1, 3))}
        elif isinstance(ids, list):
            kind, own = "strings", {**word_tensors("ids", ids)}
        else:
            kind, own = "numbers", {"ids": ids}
        write_container(
            path, "sentence_index", {**tensors, **own, "rows": self.matrix}, fields | {"ids": kind}
        )


def _checked_ids(ids: Any) -> Ids:
    if ids is None:
        return None
    listed: list[Any] = list(ids) if is_several(ids) else [None]
    if all(isinstance(item, str) for item in listed):
        return word_list(listed)
    if not all(isinstance(item, numbers.Integral) and -(2**63) <= int(item) < 2**63 for item in listed):
        raise ArgumentTypeError("ids must be all strings or all integers within int64, one for each text")
    return np.array(listed, np.int64)


def build_index(encoder: Encoder, arguments: Arguments) -> SentenceIndex[Encoder]:
    ids, budget, places = _checked_ids(arguments["ids"]), Resources.among(arguments).budget, Places()
    stream = open_texts({**arguments, "texts": refuse_file_names(arguments["texts"])}, places)
    with GrowingArray(np.float32, budget) as kept, encoding_of(encoder).blocks(stream, arguments) as encoded:
        for _, rows in encoded:
            kept.append(unit_rows(rows))
        matrix = kept.finish().reshape(-1, encoder.dim)
    if not len(matrix):
        raise DataError(f"{stream.name} holds no texts to index")
    if isinstance(ids, list | np.ndarray) and len(ids) != len(matrix):
        raise DataError(f"there are {len(ids):,} ids for {len(matrix):,} texts")
    return SentenceIndex(
        _encoder=encoder, _rows=DenseRows(matrix), _ids=places if ids is None and stream.files else ids
    )


def read_index(file: Container, encoder: Encoder) -> SentenceIndex[Encoder]:
    kind = file.field("ids", str)
    rows = file.tensor("rows", np.float32, None, encoder.dim)
    file.check(len(rows) and kind in ("places", "strings", "numbers"), "it has no rows or no ids")
    ids: Ids
    if kind == "places":
        names, runs = file.words("ids"), file.tensor("ids.runs", np.int64, None, 3)
        is_sound = len(runs) and runs[0, 0] == 0 and runs.min() >= 0 and runs[:, 1].max() < len(names)
        file.check(is_sound and (np.diff(runs[:, 0]) >= 0).all(), "its places are out of order")
        ids = Places(names, runs, len(rows))
    elif kind == "strings":
        file.check(len(ids := file.words("ids")) == len(rows), "its ids do not match its rows")
    else:
        ids = file.optional("ids", np.int64, len(rows))
    return SentenceIndex(_encoder=encoder, _rows=DenseRows(rows), _ids=ids)
