"""A stream carries texts, and its places say where in which file each text stands."""

from array import array
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb._input.decoding import count_lines
from fastemb._input.token_lists import TOKEN_BREAK, TOKEN_LIST_BREAK

MAX_TEXT_BYTES = 20_000_000  # of one that becomes a vector
# UTF-8, or a function that parses whole texts of a table. Any thread may call that.
Piece = bytes | Callable[[], bytes]
Pieces = Generator[Piece, None, None]


def bytes_of(piece: Piece) -> bytes:
    return piece if isinstance(piece, bytes) else piece()


@dataclass(frozen=True)
class Stream:
    """A stream holds texts, each of which ends in a `line_break`.

    It can be read once, by its `pieces` or by its `parts`.

    A line break within a text has become a vertical tab, which parts tokens as a space does.
    """

    name: str
    pieces: Iterator[Piece]
    tokenized: bool = False
    files: Sequence[Path] = ()  # those that it reads
    has_ids: bool = False  # its tokens are integers
    # Where several threads may read at once. Each part starts between tokens, and a line may end in CRLF.
    parts: Iterator[Pieces] | None = None

    @property
    def chunks(self) -> Iterator[bytes]:
        return map(bytes_of, self.pieces)

    @property
    def line_break(self) -> bytes:
        return TOKEN_LIST_BREAK if self.tokenized else b"\n"

    def as_plain_lines(self, block: bytes) -> bytes:
        """Turn whole texts of this stream into lines. A token list becomes its tokens between spaces."""
        if not self.tokenized:
            return block
        block = block.replace(b"\n", b"\v").replace(TOKEN_BREAK + TOKEN_LIST_BREAK, TOKEN_LIST_BREAK)
        lines = block.replace(TOKEN_BREAK, b" ").replace(TOKEN_LIST_BREAK, b"\n")
        return lines.decode(errors="replace").encode()


@dataclass
class Places:
    """The places of texts are kept as runs of consecutive lines.

    `runs` has the first row, the file and the first line of each.

    A line of 0 stands for the whole file.
    """

    names: list[str] = field(default_factory=list)
    runs: Any = field(default_factory=lambda: array("q"))
    rows: int = 0

    def _number_of(self, name: str) -> int:
        if self.names[-1:] != [name]:
            self.names.append(name)
        return len(self.names) - 1

    def add(self, name: str, lines: NDArray[np.int64]) -> None:
        """Record the file and the lines of the texts that come next."""
        file = self._number_of(name)
        starts = np.flatnonzero(np.diff(lines, prepend=-2) != 1)
        runs = np.column_stack([self.rows + starts, np.full(len(starts), file), lines[starts]])
        self.runs.frombytes(runs.astype(np.int64).tobytes())
        self.rows += len(lines)

    def of_lines(self, name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
        self.runs.extend((self.rows, self._number_of(name), 1))
        for chunk in chunks:
            self.rows += count_lines(chunk)
            yield chunk

    def find(self, rows: Sequence[int]) -> list[tuple[str, int]]:
        runs = np.asarray(self.runs).reshape(-1, 3)
        found = zip(rows, runs[np.searchsorted(runs[:, 0], rows, "right") - 1].tolist(), strict=True)
        return [(self.names[file], line + row - first) for row, (first, file, line) in found]

    def lines_by_file(self) -> Iterator[tuple[str, int, NDArray[np.int64]]]:
        """Yield the name of each file that has texts, with its first row and the line of each of its rows."""
        firsts, files, lines = np.asarray(self.runs).reshape(-1, 3).T
        lengths = np.diff(firsts, append=self.rows)
        bounds = np.searchsorted(files, np.arange(len(self.names) + 1)).tolist()
        for name, start, stop in zip(self.names, bounds, bounds[1:], strict=False):
            own = slice(start, stop)
            shifts = np.repeat(lines[own] - firsts[own], lengths[own])
            if len(shifts):
                yield name, int(firsts[start]), shifts + firsts[start] + np.arange(len(shifts))

    def labels(self, rows: Sequence[int]) -> list[str]:
        return [f"{name}:{line}" if line else name for name, line in self.find(rows)]
