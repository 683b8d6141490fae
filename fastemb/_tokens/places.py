"""Where in which file each text of a stream stands."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastemb._tables.records import Records


@dataclass
class Places:
    """Runs of consecutive lines. `runs` has the first row, the file and the first line of each.

    A line of 0 stands for the whole file.
    """

    names: list[str] = field(default_factory=list)
    runs: Any = field(default_factory=lambda: array("q"))
    rows: int = 0

    def _start(self, name: str, line: int) -> None:
        if self.names[-1:] != [name]:
            self.names.append(name)
        self.runs.extend((self.rows, len(self.names) - 1, line))

    def of_lines(self, name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
        self._start(name, 1)
        for chunk in chunks:
            self.rows += chunk.count(b"\n")
            yield chunk

    def of_records(self, name: str, records: Records) -> Records:
        expected = None
        for line, text in records:
            if line != expected:
                self._start(name, line)
            self.rows, expected = self.rows + 1, line + 1
            yield line, text

    def find(self, rows: Sequence[int]) -> list[tuple[str, int]]:
        runs = np.asarray(self.runs).reshape(-1, 3)
        found = zip(rows, runs[np.searchsorted(runs[:, 0], rows, "right") - 1].tolist(), strict=True)
        return [(self.names[file], line + row - first) for row, (first, file, line) in found]

    def labels(self, rows: Sequence[int]) -> list[str]:
        return [f"{name}:{line}" if line else name for name, line in self.find(rows)]
