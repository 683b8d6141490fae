"""Writes that either finish or leave the target as it was."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fastemb._base.errors import ArgumentTypeError, FileError, file_errors

PathLike = str | os.PathLike[str]


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(f"expected a path, not {type(path).__name__}")
    return Path(path)


def _target_and_sibling(path: PathLike) -> tuple[Path, Path]:
    target = Path(os.path.realpath(as_path(path)))  # write through a symbolic link, not over it
    return target, target.parent / f".{target.name[:50]}.{secrets.token_hex(4)}.tmp"


def _require_replaceable(target: Path, path: PathLike) -> None:
    if target.exists() and not target.is_file():
        kind = "a directory" if target.is_dir() else "not a regular file"
        raise FileError(errno.EISDIR, f"cannot write {path}: it is {kind}")


def require_writable(path: PathLike) -> None:
    """Fail now, rather than after the work, if `path` cannot be written."""
    target, sibling = _target_and_sibling(path)
    with file_errors("write", path):
        _require_replaceable(target, path)
        sibling.touch(exist_ok=False)
        sibling.unlink()


@contextmanager
def atomic_file(path: PathLike) -> Iterator[BinaryIO]:
    target, sibling = _target_and_sibling(path)
    try:
        with file_errors("write", path):
            _require_replaceable(target, path)
            with open(sibling, "xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, sibling)
            os.replace(sibling, target)
    finally:
        with suppress(OSError):
            sibling.unlink()


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Fill a new folder. In an existing one, the files are replaced once all are written."""
    target, sibling = _target_and_sibling(path)
    try:
        with file_errors("write", path):
            if target.exists() and not target.is_dir():
                raise FileError(errno.ENOTDIR, f"cannot write the folder {path}: a file has that name")
            sibling.mkdir()
            yield sibling
            if target.exists():
                for file in sibling.iterdir():
                    os.replace(file, target / file.name)
            else:
                os.replace(sibling, target)
    finally:
        shutil.rmtree(sibling, ignore_errors=True)
