"""The kept records go into one file, or into a folder that has a cleaned copy of each input."""

import errno
import os
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import (
    PathLike,
    atomic_file,
    atomic_folder,
    descriptor_of,
    require_folder_name,
    require_writable,
)
from fastemb._base.errors import DataError, NotTextError, OccupiedFileError, OptionError, file_errors
from fastemb._base.outputs import FileKind, Output, require_replaceable
from fastemb._base.progress import Stage
from fastemb._cleaning.copying import Verdicts, copy_kept
from fastemb._cleaning.file_formats import InputFile, Storage, input_file, joinable, require_no_archive
from fastemb._cleaning.from_memory import Write, writer_of_records
from fastemb._formats.exporting import compressing, output_file
from fastemb._input.archives import COMPRESSORS, plain_suffix
from fastemb._input.options import DocumentOptions
from fastemb._input.stream import Places

# It writes a draft, which takes the output's name when the stack is left without an error.
Destination = Callable[[ExitStack, NDArray[np.bool_], Stage], None]
_CLEANED = FileKind("a cleaned file")
_NO_RECORDS = (np.empty(0, np.int64), np.empty(0, np.bool_))


def _states(files: Sequence[Path]) -> list[tuple[int, int]]:
    states = []
    for path in files:
        with file_errors("read", path):
            found = path.stat()
        states.append((found.st_size, found.st_mtime_ns))
    return states


def _verdicts(files: Sequence[InputFile], places: Places, is_kept: NDArray[np.bool_]) -> list[Verdicts]:
    records = {
        name: (lines, is_kept[first : first + len(lines)]) for name, first, lines in places.lines_by_file()
    }
    return [Verdicts(file, *records.get(str(file.path), _NO_RECORDS)) for file in files]


def _into_a_file(output: PathLike, write: Write, *, is_parquet: bool, overwrite: bool) -> Destination:
    if is_parquet and Path(output).suffix.lower() in COMPRESSORS:
        raise OptionError(f"Parquet compresses its own columns, so {output} should end in .parquet")
    require_writable(output)
    require_replaceable([Output(output, _CLEANED)], overwrite=overwrite)

    def write_draft(drafts: ExitStack, is_kept: NDArray[np.bool_], stage: Stage) -> None:
        file = drafts.enter_context(atomic_file(output))
        with compressing(file, output) as compressed:
            write(compressed, is_kept, stage)
        file.flush()  # so that a full disk shows before any output is in place

    return write_draft


def _require_new_folder(output: PathLike) -> None:
    require_folder_name(output)
    if not os.path.isdir(output):
        require_writable(output)
    elif os.listdir(output):
        raise OccupiedFileError(errno.EEXIST, f"the folder {output} is not empty; choose another name")


def _copy_in(folder: Path, path: Path, root: str) -> Path:
    copy = folder / os.path.relpath(path, root)
    copy.parent.mkdir(parents=True, exist_ok=True)
    return copy


def _documents_into_a_folder(
    output: PathLike, files: Sequence[Path], root: str, places: Places
) -> Destination:
    for path in files:
        with suppress(NotTextError):  # an Office document is skipped, and copied whole
            require_no_archive(path)

    def write_draft(drafts: ExitStack, is_kept: NDArray[np.bool_], stage: Stage) -> None:
        dropped = set(places.labels(np.flatnonzero(~is_kept).tolist()))
        folder = drafts.enter_context(atomic_folder(output))
        for path in files:
            if str(path) not in dropped:
                shutil.copy2(path, _copy_in(folder, path, root))
            stage.advance(1)

    return write_draft


def _records_into_a_folder(
    output: PathLike, files: Sequence[InputFile], root: str, places: Places
) -> Destination:
    def write_draft(drafts: ExitStack, is_kept: NDArray[np.bool_], stage: Stage) -> None:
        folder = drafts.enter_context(atomic_folder(output))
        for verdicts in _verdicts(files, places, is_kept):
            with output_file(_copy_in(folder, verdicts.file.path, root)) as file:
                copy_kept([verdicts], file, stage)

    return write_draft


def _destination_of_files(
    given: list[Path],
    files: Sequence[Path],
    options: DocumentOptions,
    places: Places,
    output: PathLike,
    overwrite: bool,
) -> Destination:
    ((commonest, times),) = Counter(map(os.path.abspath, files)).most_common(1)
    if times > 1:
        raise OptionError(f"{commonest} is among the inputs twice")
    root = os.path.commonpath([os.path.abspath(path if path.is_dir() else path.parent) for path in given])
    are_several = len(given) > 1 or given[0].is_dir()
    may_be_a_folder = descriptor_of(output) is None and (os.path.isdir(output) or not Path(output).suffix)
    if options.per_file or (are_several and may_be_a_folder):
        if not may_be_a_folder:
            raise OptionError(f"the texts are whole files, so {output} must be a folder, without a suffix")
        _require_new_folder(output)
        if options.per_file:
            return _documents_into_a_folder(output, files, root, places)
        return _records_into_a_folder(output, [input_file(path, options) for path in files], root, places)

    inputs = joinable([input_file(path, options) for path in files], root, output)

    def write(file: BinaryIO, is_kept: NDArray[np.bool_], stage: Stage) -> None:
        copy_kept(_verdicts(inputs, places, is_kept), file, stage)

    return _into_a_file(output, write, is_parquet=inputs[0].storage is Storage.PARQUET, overwrite=overwrite)


def _unless_changed(
    files: Sequence[Path], states: list[tuple[int, int]], write: Destination, *arguments: Any
) -> None:
    def require_unchanged() -> None:
        for path, before, now in zip(files, states, _states(files), strict=True):
            if before != now:
                raise DataError(f"{path} changed while it was being read, so nothing is written")

    require_unchanged()
    write(*arguments)
    require_unchanged()


def destination_for(
    source: Any,
    files: Sequence[Path],
    options: DocumentOptions,
    places: Places,
    output: PathLike,
    overwrite: bool,
) -> Destination:
    """Check all that can be checked before the work. `places` must be filled before the result is called."""
    if not files:
        is_parquet = plain_suffix(output) == ".parquet"
        return _into_a_file(
            output, writer_of_records(source, output), is_parquet=is_parquet, overwrite=overwrite
        )
    states = _states(files)
    write = _destination_of_files(source, files, options, places, output, overwrite)
    return partial(_unless_changed, files, states, write)
