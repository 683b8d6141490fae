"""One pass over a corpus as gensim takes it, into ids."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._base.atomic import PathLike
from fastemb._base.resources import Resources
from fastemb._base.spill import GrowingArray
from fastemb._base.threads import spans
from fastemb._bytes.archives import raw_chunks
from fastemb._bytes.decoding import UTF8_ONLY, text_chunks
from fastemb._corpus.pieces import IDS_SHARE
from fastemb._corpus.reading import read_blocks, renumbered
from fastemb._corpus.suspicions import sample_of, warn_about_text
from fastemb._tokens.sources import Stream
from fastemb._tokens.tallies import occurrences
from fastemb._tokens.tokenizer import token_blocks

_TOKENS_AT_ONCE = 1 << 12  # few enough to be in the CPU's cache when they are looked up
_TOKENS_PER_EXAMPLE = 10_000  # gensim counts a longer line of a file as several


@dataclass(frozen=True)
class Scan:
    """`ids` are places in `keys`, which stand in order of first occurrence."""

    keys: list[Hashable]
    ids: NDArray[np.int32]
    counts: NDArray[np.int64]
    examples: int

    def in_vocabulary(self, rows: Mapping[Hashable, int], resources: Resources) -> NDArray[np.int32]:
        """This overwrites `ids`."""
        missing = _kernels.word_table.MISSING
        return renumbered(
            [self.ids], np.array([rows.get(key, missing) for key in self.keys], np.int32), resources
        )


def scan_sentences(sentences: Iterable[Iterable[Hashable]], resources: Resources) -> Scan:
    """A token may be any hashable object, so a dict numbers them, without a Python step for each."""
    end, examples = object(), 0
    numbers: dict[Hashable, int] = defaultdict(count().__next__, {end: _kernels.sampling.LINE_END})
    with GrowingArray(np.int32, resources.budget.share(IDS_SHARE)) as ids:
        tokens: list[Hashable] = []

        def flush() -> None:
            ids.append(np.fromiter(map(numbers.__getitem__, tokens), np.int32, len(tokens)))
            tokens.clear()

        for sentence in sentences:
            tokens.extend(sentence)
            tokens.append(end)
            examples += 1
            if len(tokens) >= _TOKENS_AT_ONCE:
                flush()
        flush()
        text = ids.finish()
    return Scan([*numbers][1:], text, occurrences(text, len(numbers) - 1), examples)


def _by_first_occurrence(ids: NDArray[np.int32], words: int) -> NDArray[np.intp]:
    firsts = np.full(words + 2, len(ids))  # the last two take the negative ids
    for start, stop in spans(len(ids), 1 << 20):
        np.minimum.at(firsts, ids[start:stop], np.arange(start, stop))
    return np.argsort(firsts[:words])


def scan_file(path: PathLike, resources: Resources) -> Scan:
    stream = Stream(str(path), text_chunks(raw_chunks(path), path, UTF8_ONLY))
    reading = read_blocks(token_blocks(stream, "whitespace"), "whitespace", resources)
    warn_about_text(stream.name, sample_of(b""), reading.table.too_long)
    lengths = np.diff(np.flatnonzero(reading.ids == _kernels.sampling.LINE_END), prepend=-1) - 1
    order = _by_first_occurrence(reading.ids, reading.table.size)
    return Scan(
        [*reading.table.words(order)],
        reading.renumbered(order),
        reading.table.counts[order],
        int(np.ceil(lengths / _TOKENS_PER_EXAMPLE).sum()),
    )
