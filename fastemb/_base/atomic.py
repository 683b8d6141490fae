"""Writes that either finish or leave the target as it was."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from fastemb._base.errors import ArgumentTypeError, FileError, file_errors
from fastemb._base.words import printable

PathLike = str | os.PathLike[str]
IS_WINDOWS = os.name == "nt"
# These two work on any system.
STANDARD_INPUT = Path("/dev/stdin")
STANDARD_OUTPUT = Path("/dev/stdout")
_ACCESS_LIST = "system.posix_acl_access"


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(f"expected a path, not {type(path).__name__}")
    return Path(path)


def descriptor_of(path: PathLike) -> int | None:
    """The open file that a name such as /dev/stdout stands for. Opening that name would empty the file."""
    name = as_path(path).as_posix()
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", name)
    return int(numbered[1]) if numbered else {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}.get(name)


def target_of(path: PathLike) -> Path:
    """We write through a symbolic link, not over it."""
    return Path(os.path.realpath(as_path(path)))


def _sibling_of(target: Path) -> Path:
    return target.parent / f".{target.name[:50]}.{secrets.token_hex(4)}.tmp"


def _require_regular(target: Path, path: PathLike) -> None:
    if target.exists() and not target.is_file():
        kind = "a directory" if target.is_dir() else "not a regular file"
        raise FileError(errno.EISDIR, f"cannot write {path}: it is {kind}")


def require_writable(path: PathLike) -> None:
    """Fail now, rather than after the work, if `path` cannot be written."""
    with file_errors("write", path):
        descriptor = descriptor_of(path)
        if descriptor is not None:
            os.write(descriptor, b"")
            return
        target = target_of(path)
        _require_regular(target, path)
        if IS_WINDOWS and target.exists():
            os.rename(target, target)  # fails there while the file is open or mapped, as replacing it would
        sibling = _sibling_of(target)
        sibling.touch(exist_ok=False)
        sibling.unlink()


def _copy_access_list(old: Path, new: Path) -> None:
    """The new file may have inherited one from its folder that the old file does not have."""
    if sys.platform == "linux":
        with suppress(OSError):  # it has none, or the file system knows none
            os.removexattr(new, _ACCESS_LIST)
        with suppress(OSError):
            os.setxattr(new, _ACCESS_LIST, os.getxattr(old, _ACCESS_LIST))


def _replace(target: Path, new: Path) -> None:
    """The new file takes the place of the target, and is readable by nobody who could not read that."""
    if target.exists():
        old = target.stat()
        mode = stat.S_IMODE(old.st_mode)
        if sys.platform != "win32":
            with suppress(OSError):  # only a member may choose the group, and only root the owner
                os.chown(new, -1, old.st_gid)
                os.chown(new, old.st_uid, -1)
        if new.stat().st_gid == old.st_gid:
            _copy_access_list(target, new)
        else:
            mode &= ~stat.S_IRWXG  # these rights were meant for another group
        os.chmod(new, mode)
    os.replace(new, target)


def _show(file: Any, terminal: BinaryIO) -> None:
    """A word may hold an escape sequence, which the terminal must print and not obey."""
    for line in file:
        parts = re.split(r"([\t\n])", line.decode(errors="surrogateescape"))
        parts[::2] = map(printable, parts[::2])
        terminal.write("".join(parts).encode())


@contextmanager
def _sent_when_whole(path: PathLike, descriptor: int) -> Iterator[Any]:
    with file_errors("write", path), tempfile.NamedTemporaryFile() as file:
        yield file
        file.seek(0)
        with open(descriptor, "wb", closefd=False) as stream:
            if stream.isatty():
                _show(file, stream)
            else:
                shutil.copyfileobj(file, stream)


@contextmanager
def _renamed_when_whole(path: PathLike) -> Iterator[BinaryIO]:
    target = target_of(path)
    sibling = _sibling_of(target)
    try:
        with file_errors("write", path):
            _require_regular(target, path)
            mode = 0o600 if target.exists() else 0o666  # private until it gets the target's rights
            with open(sibling, "xb", opener=partial(os.open, mode=mode)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _replace(target, sibling)
    finally:
        with suppress(OSError):
            sibling.unlink()


def atomic_file(path: PathLike) -> AbstractContextManager[BinaryIO]:
    descriptor = descriptor_of(path)
    return _renamed_when_whole(path) if descriptor is None else _sent_when_whole(path, descriptor)


def require_folder_name(path: PathLike) -> None:
    if (os.path.exists(path) and not os.path.isdir(path)) or descriptor_of(path) is not None:
        raise FileError(errno.ENOTDIR, f"cannot write the folder {path}: a file has that name")


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Fill a new folder. In an existing one, the files are replaced once all are written."""
    target = target_of(path)
    exists = target.is_dir()
    # Inside the target, new files get the group that it hands down.
    draft = _sibling_of(target / "files" if exists else target)
    try:
        with file_errors("write", path):
            require_folder_name(path)
            draft.mkdir(0o700 if exists else 0o777)
            yield draft
            if exists:
                for file in sorted(draft.iterdir()):
                    _replace(target / file.name, file)
            else:
                os.replace(draft, target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
