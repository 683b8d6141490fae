"""This module divides files among workers, who read their own share and agree on one exact vocabulary."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OptionError
from fastemb._base.options import whole
from fastemb._base.resources import Resources
from fastemb._base.spill import Budget
from fastemb._corpus.lexicon import Lexicon
from fastemb._corpus.phrases import join_phrases
from fastemb._corpus.reading import Reading, read_stream
from fastemb._corpus.suspicions import Sampled, require_splittable, warn_about_text
from fastemb._corpus.text_options import TextOptions
from fastemb._input.files import data_files, file_pieces
from fastemb._input.options import FileOptions
from fastemb._input.stream import Stream, bytes_of
from fastemb._tokens.vocabulary import in_vocabulary_order, require_words
from fastemb._train.checkpoint import fingerprint
from fastemb.distributed._cluster import Cluster

_FILES_PER_SHARD_TO_KEEP_WHOLE = 8


@dataclass(frozen=True)
class FilePart:
    """A part holds the lines of a file that start within a range of its decoded bytes."""

    path: Path
    start: int = 0
    stop: int | None = None

    def chunks(self, options: FileOptions) -> Iterator[bytes]:
        position, started = 0, self.start == 0
        for chunk in map(bytes_of, file_pieces(self.path, options)):
            first = 0 if started else chunk.find(b"\n", max(0, self.start - 1 - position)) + 1
            last = 0 if self.stop is None else chunk.find(b"\n", max(0, self.stop - 1 - position)) + 1
            started = started or first > 0
            if started:
                yield chunk[first : last or None]
            if last:
                return
            position += len(chunk)


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]
    counts: NDArray[np.int64]
    sampled: Sampled
    too_long: int
    is_pruned: bool = False

    def __sizeof__(self) -> int:
        return sum(map(sys.getsizeof, self.words)) + self.counts.nbytes


class ShardedCorpus(NamedTuple):
    """A sharded corpus lies on the workers, so `shards` and the vocabulary `joint` are futures.

    In order, the shards are the whole text's ids.
    """

    shards: list[Any]
    joint: Any
    lengths: list[int]
    checksum: int
    lexicon: Lexicon
    is_pruned: bool


def _sized_files(paths: list[str], options: FileOptions) -> list[tuple[Path, int]]:
    return [(path, path.stat().st_size) for path in data_files(paths, options)]


def _decoded_size(path: Path, options: FileOptions) -> int:
    return sum(len(bytes_of(piece)) for piece in file_pieces(path, options))


def _divide(files: list[Path], sizes: list[int], count: int, *, split: bool) -> list[list[FilePart]]:
    starts = [0, *np.cumsum(sizes).tolist()]
    cuts = [starts[-1] * shard // count for shard in range(count)] + [starts[-1] + 1]
    shards = []
    for low, high in pairwise(cuts):
        placed = zip(files, pairwise(starts), strict=True)
        if split:
            shared = [(path, a) for path, (a, b) in placed if max(a, low) < min(b, high)]
            shards.append([FilePart(path, max(0, low - a), high - a) for path, a in shared])
        else:
            shards.append([FilePart(path) for path, (a, _) in placed if low <= a < high])
    return shards


def _read(parts: list[FilePart], text: TextOptions, resources: Resources) -> Reading:
    name = ", ".join(str(part.path) for part in parts[:3])
    stream = Stream(name, chain.from_iterable(part.chunks(text) for part in parts))
    reading = read_stream(stream, text.splitter, resources)
    if text.known_phrases is not None:
        join_phrases(reading, text.known_phrases)
    return reading


def _own_vocabulary(reading: Reading) -> Vocabulary:
    table = reading.table
    return Vocabulary(table.words(np.arange(table.size)), table.counts, reading.sampled, table.too_long)


def _joint_vocabulary(name: str, text: TextOptions, exempt: frozenset[str], *parts: Vocabulary) -> Vocabulary:
    totals: Counter[str] = Counter()
    for part in parts:
        totals.update(dict(zip(part.words, part.counts.tolist(), strict=True)))
    counts = np.fromiter(totals.values(), np.int64, len(totals))
    words = [word for word, count in totals.items() if count and (count >= text.min_count or word in exempt)]
    if not words:
        require_words(counts, text.min_count, name)
    found = np.count_nonzero(counts)
    words, counts = in_vocabulary_order(words, np.array([totals[w] for w in words], np.int64), text.max_vocab)
    return Vocabulary(
        words,
        counts,
        np.sum([p.sampled for p in parts], axis=0),
        sum(p.too_long for p in parts),
        bool(len(words) < found),
    )


def _final_ids(reading: Reading, vocabulary: Vocabulary) -> NDArray[np.int32]:
    """Return a shard's ids in the joint vocabulary. Work on a copy, since Dask may run a task twice."""
    copy = Reading.of_copy(reading.table, reading.pieces, reading.resources)
    return copy.renumbered(reading.table.ids(vocabulary.words))


def _describe(ids: NDArray[np.int32]) -> tuple[int, int]:
    return len(ids), fingerprint([], [ids])


def read_shards(
    cluster: Cluster,
    paths: Any,
    count: int,
    text: TextOptions,
    budget: Budget,
    known_words: Sequence[str] = (),
) -> ShardedCorpus:
    """Read the files as `count` shards on the workers. `known_words` are exempt from `min_count`."""
    if text.phrases is True:
        raise OptionError("phrases cannot be learned on a cluster; pass what Phrases.learn finds in a sample")
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    whole("the number of paths", len(listed))
    files, sizes = map(list, zip(*cluster.submit(0, _sized_files, listed, text).result(), strict=True))
    split = count > 1 and len(files) < _FILES_PER_SHARD_TO_KEEP_WHOLE * count
    if split:
        sizes = cluster.client.gather(
            [cluster.submit(i, _decoded_size, f, text) for i, f in enumerate(files)]
        )
    readings = [
        cluster.submit(home, _read, parts, text, Resources(budget, cluster.threads))
        for home, parts in enumerate(_divide(files, sizes, count, split=split))
    ]
    own = [cluster.submit(home, _own_vocabulary, reading) for home, reading in enumerate(readings)]
    name = str(files[0]) + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    joint = cluster.submit(0, _joint_vocabulary, name, text, frozenset(known_words), *own)
    shards = [cluster.submit(home, _final_ids, reading, joint) for home, reading in enumerate(readings)]
    vocabulary = joint.result()
    require_splittable(name, vocabulary.sampled, text.splitter, text)
    warn_about_text(name, vocabulary.sampled, vocabulary.too_long, text.splitter)
    described = cluster.client.gather(
        [cluster.submit(home, _describe, ids) for home, ids in enumerate(shards)]
    )
    checksum = fingerprint(vocabulary.words, [np.array(described)])
    lexicon = Lexicon(
        vocabulary.words, vocabulary.words, vocabulary.counts, text.splitter, text.known_phrases
    )
    return ShardedCorpus(
        shards, joint, [length for length, _ in described], checksum, lexicon, vocabulary.is_pruned
    )
