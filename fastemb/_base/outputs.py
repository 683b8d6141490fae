"""The guards against lost work: what an output may replace."""

import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from fastemb._base.atomic import PathLike, as_path, descriptor_of
from fastemb._base.errors import OPTION, DataError, OccupiedFileError, OptionError
from fastemb._base.options import switch


class FileKind(NamedTuple):
    """`name` completes "it is not". `holds` tells from its content whether a file is of this kind."""

    name: str
    holds: Callable[[Path], bool]


class Output(NamedTuple):
    path: PathLike
    kind: FileKind


def _is_of_kind(path: Path, kind: FileKind) -> bool:
    try:
        return kind.holds(path)
    except (DataError, OSError):
        return False


def require_replaceable(outputs: Iterable[Output], *, overwrite: bool) -> None:
    """Only an empty file or one of the kind being written is replaced, unless the caller says so."""
    if switch("overwrite", overwrite):
        return
    for name, kind in outputs:
        path = as_path(name)
        has_content = descriptor_of(path) is None and os.path.isfile(path) and os.path.getsize(path) > 0
        if has_content and not _is_of_kind(path, kind):
            raise OccupiedFileError(
                f"{path} exists and is not {kind.name}; choose another name, or set {OPTION.overwrite}"
            )


def _identity(path: PathLike) -> object:
    """Equal for all the names of one file. None for a terminal or a pipe, which cannot be replaced."""
    descriptor = descriptor_of(path)
    try:
        found = os.stat(path if descriptor is None else descriptor)
    except (OSError, ValueError):
        return os.path.realpath(path)
    if stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode):
        return found.st_dev, found.st_ino
    return None


def require_apart(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """No output is an input or another output, by whatever name."""
    written: dict[object, PathLike] = {}
    for path in outputs:
        identity = _identity(path) or os.fspath(path)
        if identity in written:
            raise OptionError(
                f"two outputs, or an output and the checkpoint, are {path}; choose another name"
            )
        written[identity] = path
    for path in inputs if written else ():
        identity = _identity(path)
        if identity in written:
            raise OptionError(f"the output {written[identity]} is also an input; choose another name")
