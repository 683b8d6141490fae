"""The texts that an index keeps, back to back in UTF-8."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastemb._base.spill import Budget, GrowingArray
from fastemb._counts.sparse_rows import balanced_spans
from fastemb._input.archives import CHUNK_BYTES
from fastemb._input.stream import Stream
from fastemb._input.token_lists import TOKEN_BREAK, TOKEN_LIST_BREAK
from fastemb._saved.container import Container
from fastemb._saved.layout import Tensors
from fastemb._saved.mapping import with_checked_arrays


def as_plain_lines(block: bytes, stream: Stream) -> bytes:
    """Of whole texts of that stream. A token list becomes its tokens between spaces."""
    if not stream.tokenized:
        return block
    block = block.replace(b"\n", b"\v").replace(TOKEN_BREAK + TOKEN_LIST_BREAK, TOKEN_LIST_BREAK)
    return block.replace(TOKEN_BREAK, b" ").replace(TOKEN_LIST_BREAK, b"\n").decode(errors="replace").encode()


@with_checked_arrays("data")
@dataclass(frozen=True, eq=False)
class KeptTexts:
    """Each text is a line, as in a `Stream`."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, blocks: Iterable[bytes], budget: Budget) -> Self:
        ends = [np.zeros(1, np.int64)]
        with GrowingArray(np.uint8, budget) as kept:
            for block in blocks:
                data = np.frombuffer(block, np.uint8)
                ends.append(kept.length + 1 + np.flatnonzero(data == ord("\n")))
                kept.append(data)
            return cls(kept.finish(), np.concatenate(ends))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def line(self, row: int) -> bytes:
        return self.data[self.offsets[row] : self.offsets[row + 1] - 1].tobytes()

    def at(self, rows: Iterable[int]) -> list[str]:
        return [self.line(row).decode(errors="replace").replace("\v", "\n") for row in rows]

    def blocks(self, is_kept: NDArray[np.bool_] | None = None) -> Iterator[bytes]:
        for start, stop in balanced_spans(self.offsets, CHUNK_BYTES):
            data = self.data[self.offsets[start] : self.offsets[stop]]
            if is_kept is not None and not is_kept[start:stop].all():
                data = data[np.repeat(is_kept[start:stop], np.diff(self.offsets[start : stop + 1]))]
            yield data.tobytes()

    def tensors(self) -> Tensors:
        return {"texts.bytes": self.data, "texts.offsets": self.offsets}

    @classmethod
    def read(cls, file: Container, rows: int) -> Self:
        data = file.large_tensor("texts.bytes", np.uint8, None)
        return cls(data, file.offsets("texts.offsets", len(data), rows))
