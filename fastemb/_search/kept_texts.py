"""An index keeps its texts back to back, in UTF-8."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastemb._base.spill import Budget, GrowingArray
from fastemb._counts.sparse_rows import balanced_spans
from fastemb._input.archives import CHUNK_BYTES
from fastemb._saved.container import Container
from fastemb._saved.layout import Tensors
from fastemb._saved.mapping import with_checked_arrays


@with_checked_arrays("data")
@dataclass(frozen=True, eq=False)
class KeptTexts:
    """Each text is a line, as in a `Stream`."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, blocks: Iterable[bytes], budget: Budget) -> "KeptTexts":
        with KeptTextsBuilder(budget) as builder:
            for block in blocks:
                builder.add(block)
            return builder.finish()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def line(self, row: int) -> bytes:
        return self.data[self.offsets[row] : self.offsets[row + 1] - 1].tobytes()

    def at(self, rows: NDArray[np.intp]) -> list[str]:
        data = self.data.data
        bounds = zip(self.offsets[rows].tolist(), self.offsets[rows + 1].tolist(), strict=True)
        return [str(data[start : stop - 1], "utf-8", "replace").replace("\v", "\n") for start, stop in bounds]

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
        data.is_read_at_random = True
        return cls(data, file.offsets("texts.offsets", len(data), rows))


class KeptTextsBuilder(ExitStack):
    """A builder gathers blocks of whole lines. Use it in a `with` block, as they may go to disk."""

    def __init__(self, budget: Budget) -> None:
        super().__init__()
        self._data = self.enter_context(GrowingArray(np.uint8, budget))
        self._ends = [np.zeros(1, np.int64)]

    def add(self, lines: bytes) -> None:
        data = np.frombuffer(lines, np.uint8)
        self._ends.append(self._data.length + 1 + np.flatnonzero(data == ord("\n")))
        self._data.append(data)

    def finish(self) -> KeptTexts:
        return KeptTexts(self._data.finish(), np.concatenate(self._ends))
