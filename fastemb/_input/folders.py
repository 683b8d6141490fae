"""This module lists the files that some paths stand for."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fastemb._base.atomic import STANDARD_INPUT
from fastemb._base.errors import ArgumentTypeError, DataError, file_errors
from fastemb._input.archives import is_bookkeeping


def list_files(paths: Iterable[Any]) -> list[Path]:
    """List the named files, and those below the named directories in order of name, but no hidden ones."""
    files = []
    for given in paths:
        if not isinstance(given, str | os.PathLike):
            raise ArgumentTypeError(f"a list of paths must hold paths only, but it holds {given!r:.60}")
        path = Path(given)
        with file_errors("read", repr(os.fspath(given)) if path == Path() else path):
            os.stat(0 if path == STANDARD_INPUT else given)
            if not path.is_dir():
                files.append(path)
            elif found := _files_below(path):
                files += found
            else:
                raise DataError(f"the directory {path} holds no files")
    return files


def _files_below(folder: Path) -> list[Path]:
    # Paths would sort without regard to case on Windows alone.
    names = sorted(entry.name for entry in folder.iterdir())
    visible = [folder / name for name in names if not name.startswith(".") and not is_bookkeeping(name)]
    return [file for entry in visible for file in (_files_below(entry) if entry.is_dir() else [entry])]


def can_be_read_again(path: Path) -> bool:
    return path != STANDARD_INPUT and path.is_file()
