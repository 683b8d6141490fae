"""A source that is to be written back is read twice, so a pipe or a generator is first copied to disk."""

import os
import pickle
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import ExitStack
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from fastemb._base.atomic import STANDARD_INPUT, PathLike
from fastemb._base.errors import DataError, file_errors
from fastemb._base.outputs import require_apart
from fastemb._base.spill import Budget, GrowingArray
from fastemb._duplicates import shares
from fastemb._input.archives import plain_suffix
from fastemb._input.folders import can_be_read_again, list_files
from fastemb._input.sources import path_named
from fastemb._input.tables.arrow import pa
from fastemb._input.tables.frames import is_frame

_ITEMS_AT_ONCE = 256


def _as_it_is_now(item: Any) -> Any:
    """Copy an item, as a generator may fill the same dict or list again."""
    if isinstance(item, Iterator | list):
        return [*item]
    return item.copy() if isinstance(item, dict) else item


def _pickled(items: list[Any]) -> bytes:
    try:
        return pickle.dumps(items)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise DataError(f"these records cannot be kept for writing ({error}); pass them as a list") from error


class SpooledItems:
    """These items are held as pickled batches, in memory or in an unnamed file that only this process has."""

    def __init__(self, items: Iterator[Any], budget: Budget) -> None:
        self._offsets = [0]
        with GrowingArray(np.uint8, budget.share(shares.TEXTS_TO_WRITE)) as data:
            while batch := [*map(_as_it_is_now, islice(items, _ITEMS_AT_ONCE))]:
                data.append(np.frombuffer(_pickled(batch), np.uint8))
                self._offsets.append(data.length)
            self._data = data.finish()

    def __iter__(self) -> Iterator[Any]:
        for start, stop in pairwise(self._offsets):
            yield from pickle.loads(self._data[start:stop].data)


class Spooler(ExitStack):
    """A spooler holds one call's copies. The first output is the cleaned one. Use it in a `with` block."""

    def __init__(self, outputs: Sequence[PathLike], budget: Budget) -> None:
        super().__init__()
        self._outputs = outputs
        self._budget = budget
        self.pipes: dict[str, str] = {}  # the name of each, by that of its copy

    def _new_path(self, name: str) -> Path:
        with self._budget.disk_errors():
            folder = tempfile.TemporaryDirectory(dir=self._budget.temp_dir, ignore_cleanup_errors=True)
            return Path(self.enter_context(folder), name)

    def _file(self, given: Any) -> Path:
        list_files([given])  # refuses what is no path, or is missing
        path = Path(given)
        if can_be_read_again(path) or path.is_dir():
            return path
        require_apart(self._outputs, [path])
        # A pipe has no suffix to tell its format, but the output's is the same.
        copy = self._new_path(path.stem + plain_suffix(self._outputs[0]))
        is_standard = path == STANDARD_INPUT
        with (
            file_errors("read", path),
            open(0 if is_standard else path, "rb", closefd=not is_standard) as pipe,
            self._budget.disk_errors(),
            open(copy, "wb") as file,
        ):
            shutil.copyfileobj(pipe, file)
        self.pipes[str(copy)] = str(path)
        return copy

    def _table(self, source: Any) -> Any:
        reader = pa.RecordBatchReader.from_stream(source)
        copy = str(self._new_path("table.arrows"))
        with self._budget.disk_errors(), pa.ipc.new_stream(copy, reader.schema) as writer:
            for batch in reader:
                writer.write_batch(batch)
        return pa.ipc.open_stream(self.enter_context(pa.memory_map(copy))).read_all()

    def readable_twice(self, source: Any) -> Any:
        """Return the source in a form that can be read again. Files become a list of paths."""
        if isinstance(source, str | os.PathLike):
            return [self._file(path_named(source) if isinstance(source, str) else source)]
        if is_frame(source):
            is_a_stream = hasattr(source, "schema") and not isinstance(source, Sized)
            return self._table(source) if is_a_stream else source
        if not isinstance(source, Iterable) or hasattr(source, "columns"):
            return source  # which its reader refuses
        items = iter(source)
        head = list(islice(items, 1))
        if head and isinstance(head[0], os.PathLike):
            return [*map(self._file, chain(head, items))]
        if isinstance(source, Sized) and items is not source:
            return source
        return SpooledItems(chain(head, items), self._budget)
