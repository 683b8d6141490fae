"""A record of GloVe's cooccurrence.bin has two ids, counted from 1 in vocab.txt's order, and a count."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError
from fastemb._base.words import index_words
from fastemb._corpus.lexicon import Lexicon
from fastemb._counts.cooccurrence import Cooccurrence, cells_of
from fastemb._counts.triples import summed_cells
from fastemb._input.tables.counted import whole_counts, word_count_rows

VOCABULARY_NAME = "vocab.txt"
_RECORD = np.dtype([("word", "<i4"), ("context", "<i4"), ("count", "<f8")])
_LARGEST_LIKELY_ID = 1 << 24  # four bytes of text read as a larger number


def looks_like_records(head: bytes) -> bool:
    first = np.frombuffer(head, _RECORD, min(1, len(head) // _RECORD.itemsize))
    ids = [*first["word"], *first["context"]]
    return bool(ids and min(ids) >= 1 and max(ids) < _LARGEST_LIKELY_ID and 1e-30 < first["count"][0] < 1e30)


def read_records(chunks: Iterator[bytes], path: PathLike, vocab: PathLike, threads: int) -> Cooccurrence:
    listed = word_count_rows(vocab)
    words = [word for word, _ in listed]
    index_words(words, f"words of {vocab}")
    data = bytearray()
    for chunk in chunks:
        data += chunk
    if len(data) % _RECORD.itemsize:
        raise DataError(f"{path} is cut off in record {len(data) // _RECORD.itemsize + 1:,}")
    records = np.frombuffer(data, _RECORD)
    rows, columns, values = records["word"] - 1, records["context"] - 1, records["count"]
    inside = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < len(words))
    if not inside.all():
        raise DataError(
            f"{path}, record {inside.argmin() + 1:,}: an id is not among the {len(words):,} of {vocab}"
        )
    sound = np.isfinite(values) & (values >= 0)
    if not sound.all():
        raise DataError(f"{path}, record {sound.argmin() + 1:,}: the count is negative or not a number")
    lexicon = Lexicon(words, words, whole_counts([count for _, count in listed], vocab))
    cells = summed_cells(rows, columns, values, (len(words), len(words)), threads)
    return Cooccurrence(_lexicon=lexicon, _rows=cells)


def write_records(counts: Cooccurrence, file: BinaryIO) -> None:
    for span in cells_of(counts).tasks():
        rows, columns, values = cells_of(counts).cells(*span)
        records = np.empty(len(rows), _RECORD)
        records["word"], records["context"], records["count"] = rows + 1, columns + 1, values
        file.write(records.tobytes())
