"""fastText's .bin has a header, the dictionary, the rows of the words and buckets, and the output rows.

The old layout lacks the magic number and version, the count of pruned n-grams, and the matrices' flags.
"""

import os
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.arrays import all_finite
from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError
from fastemb._base.machine import require_memory
from fastemb._base.outputs import FileKind
from fastemb._base.spill import Budget, GrowingArray
from fastemb._base.threads import spans
from fastemb._base.words import index_words, word_bytes
from fastemb._corpus.lexicon import Lexicon
from fastemb._formats.byte_stream import ByteStream
from fastemb._formats.vector_rows import MAX_FILE_DIM, MAX_WORD_BYTES, warn_unless_utf8
from fastemb._input.archives import is_packed, own_chunks
from fastemb._models.ngram_table import NgramTable
from fastemb._models.vectors import Vectors, dense_rows_of, ngrams_of, vectors_of, with_ngrams
from fastemb._tokens.ngrams import LINE_END_WORD, MAX_BUCKETS, MAX_NGRAM_LENGTH, NgramScheme

_MAGIC, _VERSION = struct.pack("<i", 793712314), 12
_HEADER, _ENTRY, _SHAPE = struct.Struct("<12id3iq"), struct.Struct("<qb"), struct.Struct("<2q")
_CBOW, _SKIP_GRAM, _SUPERVISED = 1, 2, 3
_HIERARCHICAL_SOFTMAX, _NEGATIVE_SAMPLING = 1, 2
_MAX_WORDS = 30_000_000  # fastText's own limit
_VALUES_AT_ONCE = 1 << 19
# The header's fields that are options of ours, with what is written for a model that has none.
_KEPT_OPTIONS = {"window": 5, "epochs": 5, "min_count": 1, "negatives": 5, "subsample": 1e-4}


class _FastTextHeader(NamedTuple):
    dim: int
    window: int
    epochs: int
    min_count: int
    negatives: int
    word_ngrams: int
    loss: int
    model: int
    buckets: int
    shortest: int
    longest: int
    rate_interval: int
    subsample: float
    entries: int
    words: int
    labels: int
    tokens: int

    def is_plausible(self) -> bool:
        kinds = 1 <= self.loss <= 4 and _CBOW <= self.model <= _SUPERVISED
        sizes = min(self.buckets, self.shortest, self.longest, self.words, self.labels) >= 0 < self.dim
        return kinds and sizes and self.entries == self.words + self.labels > 0


def looks_like_fasttext(head: bytes) -> bool:
    if head.startswith(_MAGIC):
        return True
    return len(head) >= _HEADER.size and _FastTextHeader(*_HEADER.unpack_from(head)).is_plausible()


class _FastTextReader:
    def __init__(self, chunks: Iterator[bytes], path: PathLike, *, is_new: bool) -> None:
        self._stream, self._path, self._is_new = ByteStream(chunks, path), path, is_new
        self.version = version = struct.unpack("<2i", self._stream.take(8, "its header"))[1] if is_new else 0
        if version > _VERSION:
            raise DataError(f"{path} has fastText's format version {version}; fastemb reads up to {_VERSION}")
        self.header = header = _FastTextHeader(*_HEADER.unpack(self._stream.take(_HEADER.size, "its header")))
        if not header.is_plausible():
            raise DataError(f"{path} starts as a fastText model, but its header is damaged")
        for name, value, limit in (
            ("dim", header.dim, MAX_FILE_DIM),
            ("words", header.entries, _MAX_WORDS),
            ("buckets", header.buckets, MAX_BUCKETS),
            ("longest n-gram", header.longest, MAX_NGRAM_LENGTH),
        ):
            if value > limit:
                raise DataError(f"{path} gives {value:,} for its {name}; the limit is {limit:,}")

    def dictionary(self, wanted: int) -> tuple[list[str], list[int]]:
        """Read the dictionary, and return the first `wanted` words and their counts."""
        stream, words, counts = self._stream, [], []
        (pruned,) = struct.unpack("<q", stream.take(8, "its header")) if self._is_new else (-1,)
        if self.header.model != _SUPERVISED:
            self._require_length()
        for row in range(self.header.entries):
            word = stream.take_until_nul(MAX_WORD_BYTES, "its dictionary")
            count, is_label = _ENTRY.unpack(stream.take(_ENTRY.size, "its dictionary"))
            if count < 0 or is_label not in (0, 1):
                raise DataError(f"{self._path} is damaged at word {row + 1:,} of its dictionary")
            if row < min(wanted, self.header.words):  # any labels come last
                words.append(word.decode("utf-8", "surrogateescape"))
                counts.append(count)
        if pruned >= 0 or (self._is_new and stream.take(1, "its matrices")[0]):
            raise DataError(f"{self._path} is a quantised fastText model (.ftz), which is not read")
        if self.header.model == _SUPERVISED:
            raise DataError(
                f"{self._path} is a supervised fastText model, a classifier; its word vectors are "
                "in the .vec file beside it"
            )
        return words, counts

    def _require_length(self) -> None:
        """Refuse a file that is shorter than its header claims, before any row is kept.

        A compressed file shows its length only as it is read.
        """
        header = self.header
        least = (
            self._stream.position + 10 * header.words + 4 * header.dim * (2 * header.words + header.buckets)
        )
        if os.path.isfile(self._path) and not is_packed(self._path) and os.path.getsize(self._path) < least:
            raise DataError(
                f"{self._path} is cut off, or quantised: its header claims at least {least:,} bytes"
            )

    def start_matrix(self, rows: int, *, has_flag: bool) -> None:
        if has_flag and self._is_new:
            self._stream.take(1, "its matrices")  # of no meaning unless the input rows are quantised
        shape = _SHAPE.unpack(self._stream.take(_SHAPE.size, "its matrices"))
        if shape != (rows, self.header.dim):
            raise DataError(f"{self._path} is damaged: a matrix of {rows:,} rows has the shape {shape}")

    def blocks(self, rows: int) -> Iterator[tuple[int, NDArray[np.float32]]]:
        dim = self.header.dim
        for start, stop in spans(rows, max(1, _VALUES_AT_ONCE // dim)):
            block = np.frombuffer(self._stream.take(4 * dim * (stop - start), "its matrices"), "<f4")
            if not all_finite(block):
                raise DataError(f"{self._path} holds NaN or infinity")
            yield start, block.reshape(-1, dim)

    def first_rows(self, rows: int, wanted: int) -> NDArray[np.float32]:
        kept = GrowingArray(np.float32, Budget(sys.maxsize))
        for start, block in self.blocks(rows):
            kept.append(block[: max(0, wanted - start)])
        return kept.finish().reshape(-1, self.header.dim)

    def ngrams(self) -> NgramTable | None:
        header, kept, used = self.header, GrowingArray(np.float32, Budget(sys.maxsize)), []
        for start, block in self.blocks(header.buckets):
            filled = np.flatnonzero(block.any(axis=1))
            kept.append(block[filled])
            used.append(start + filled)
            require_memory(4 * kept.length, f"the n-grams of {self._path}", "use the .vec file beside it")
        if not header.buckets or header.longest < max(1, header.shortest):
            return None
        scheme = NgramScheme(max(1, header.shortest), header.longest, header.buckets)
        return NgramTable.of_buckets(scheme, np.concatenate(used), kept.finish().reshape(-1, header.dim))


def read_fasttext(head: bytes, chunks: Iterator[bytes], path: PathLike, limit: int | None) -> Vectors:
    """Read a fastText model from `chunks`, which start with `head`.

    Memory grows with the rows that are there, and none is held twice.
    """
    reader = _FastTextReader(chunks, path, is_new=head.startswith(_MAGIC))
    header = reader.header
    words, counts = reader.dictionary(limit or header.words)
    if not index_words(words, f"words of {path}"):
        raise DataError(f"{path} holds no words")
    warn_unless_utf8(words, path)
    require_memory(8 * len(words) * header.dim, f"the words of {path}", "set limit")
    reader.start_matrix(header.words + header.buckets, has_flag=False)
    matrix = reader.first_rows(header.words, len(words))
    table = reader.ngrams()
    if table:
        with np.errstate(over="ignore", invalid="ignore"):  # Vectors refuses what overflowed
            table.mix_into(words, matrix)
            if reader.version < _VERSION and LINE_END_WORD in words:  # it had n-grams then
                row, ngrams = words.index(LINE_END_WORD), table.take(table.scheme.hashed([LINE_END_WORD])[1])
                matrix[row] = (matrix[row] + ngrams.sum(axis=0)) / (1 + len(ngrams))
    reader.start_matrix(header.words, has_flag=True)
    contexts = reader.first_rows(header.words, len(words))
    has_contexts = header.loss != _HIERARCHICAL_SOFTMAX and contexts.any()
    known_counts = np.array(counts) if max(counts) > 1 else None
    vectors = vectors_of(Lexicon(words, words, known_counts), matrix, contexts if has_contexts else None)
    vectors.options = {"method": "cbow" if header.model == _CBOW else "sgns", "dim": header.dim}
    vectors.options |= {name: getattr(header, name) for name in _KEPT_OPTIONS}
    vectors.options |= table.scheme.saved() if table else {}
    return with_ngrams(vectors, table)


def write_fasttext(vectors: Vectors, file: BinaryIO) -> None:
    """Write a fastText model.

    Where the vectors have none, counts are written as 1 and output rows as zeros.
    """
    table, rows, size = ngrams_of(vectors), dense_rows_of(vectors), len(vectors)
    scheme = table.scheme if table else NgramScheme(0, 0, 0)
    if table:
        table.warn_of_han_ngrams("fastText")
    counts = np.ones(size, np.int64) if vectors.counts is None else np.maximum(vectors.counts, 1)
    header = _FastTextHeader(
        dim=vectors.dim,
        word_ngrams=1,
        loss=_NEGATIVE_SAMPLING,
        model=_CBOW if vectors.options.get("method") == "cbow" else _SKIP_GRAM,
        buckets=scheme.buckets,
        shortest=scheme.shortest,
        longest=scheme.longest,
        rate_interval=100,
        entries=size,
        words=size,
        labels=0,
        tokens=int(counts.sum()),
        **{name: min(vectors.options.get(name, usual), 2**31 - 1) for name, usual in _KEPT_OPTIONS.items()},
    )
    file.write(_MAGIC + struct.pack("<i", _VERSION) + _HEADER.pack(*header) + struct.pack("<q", -1))
    for word, count in zip(vectors.words, counts.tolist(), strict=True):
        file.write(word_bytes(word) + b"\0" + _ENTRY.pack(count, 0))
    at_once = max(1, _VALUES_AT_ONCE // vectors.dim)
    file.write(b"\0" + _SHAPE.pack(size + scheme.buckets, vectors.dim))
    for start, stop in spans(size, at_once):
        block = rows.take(slice(start, stop))
        file.write((table.own_rows(vectors.words[start:stop], block) if table else block).tobytes())
    if table:
        for start, stop in spans(scheme.buckets, at_once):
            file.write(table.take(np.arange(start, stop, dtype=np.int32)).tobytes())
    file.write(b"\0" + _SHAPE.pack(size, vectors.dim))
    contexts = vectors.context_matrix if vectors.contexts is vectors.words else None
    for start, stop in spans(size, at_once):
        file.write(
            bytes(4 * vectors.dim * (stop - start)) if contexts is None else contexts[start:stop].tobytes()
        )


def _has_magic(path: Path) -> bool:
    return next(own_chunks(path), b"").startswith(_MAGIC)


FASTTEXT_FILE = FileKind("a fastText model", _has_magic)
