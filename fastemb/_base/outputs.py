"""These guards against lost work decide what an output may replace."""

import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from fastemb._base.atomic import PathLike, as_path, descriptor_of
from fastemb._base.errors import OPTION, DataError, OccupiedFileError, OptionError
from fastemb._base.options import switch


class FileKind(NamedTuple):
    """A kind of file has a name for messages, and a test for its signature or its exact header.

    A kind without such a test cannot be told from a user's own file, and so replaces none.
    """

    name: str
    is_signed: Callable[[Path], bool] | None = None


ANY_FILE = FileKind("a file", lambda path: True)


class Output(NamedTuple):
    path: PathLike
    kind: FileKind


def _is_of_kind(path: Path, kind: FileKind) -> bool:
    try:
        return kind.is_signed is not None and kind.is_signed(path)
    except (DataError, OSError):
        return False


def require_replaceable(outputs: Iterable[Output], *, overwrite: bool) -> None:
    """Refuse to replace a file unless it is empty or has its format's signature, or the caller says so."""
    if switch("overwrite", overwrite):
        return
    for name, kind in outputs:
        path = as_path(name)
        has_content = descriptor_of(path) is None and os.path.isfile(path) and os.path.getsize(path) > 0
        if has_content and not _is_of_kind(path, kind):
            problem = f"is not {kind.name}"
            if kind.is_signed is None:
                problem = f"may be a file of your own, as nothing in {kind.name} shows that we wrote it"
            raise OccupiedFileError(
                f"{path} exists and {problem}; choose another name, or set {OPTION.overwrite}"
            )


def _identity(path: PathLike) -> object:
    """Return a value that is equal for all the names of one file.

    It is None for a terminal or a pipe, which cannot be replaced.
    """
    descriptor = descriptor_of(path)
    try:
        found = os.stat(path if descriptor is None else descriptor)
    except (OSError, ValueError):
        return os.path.realpath(path)
    if stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode):
        return found.st_dev, found.st_ino
    return None


def require_apart(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse an output that is also an input or another output, by whatever name."""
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
