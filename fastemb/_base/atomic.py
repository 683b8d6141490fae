"""An atomic write either finishes or leaves the target as it was."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from fastemb._base.errors import ArgumentTypeError, FileError, file_errors
from fastemb._base.locks import LockState, take_lock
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
    """Return the open file that a name such as /dev/stdout stands for.

    Opening that name would empty the file.
    """
    name = as_path(path).as_posix()
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", name)
    return int(numbered[1]) if numbered else {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}.get(name)


def target_of(path: PathLike) -> Path:
    """Resolve the path, so that we write through a symbolic link and not over it."""
    return Path(os.path.realpath(as_path(path)))


def _draft_prefix(target: Path) -> str:
    return f".{target.name[:50]}."


def _sibling_of(target: Path) -> Path:
    return target.parent / f"{_draft_prefix(target)}{secrets.token_hex(4)}.tmp"


def _lock_of(draft: Path) -> Path:
    return draft.with_name(f"{draft.name}.lock")


def _delete_draft(draft: Path) -> None:
    with suppress(OSError):
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink()


def _delete_abandoned_drafts(target: Path) -> None:
    """Delete what a killed writer has left of this target. A living writer holds its draft's lock."""
    pattern = re.compile(rf"({re.escape(_draft_prefix(target))}[0-9a-f]{{8}}\.tmp)(\.lock)?")
    with suppress(OSError):  # a folder may be writable and not readable
        names = {found[1] for found in map(pattern.fullmatch, os.listdir(target.parent)) if found}
        for name in names:
            draft = target.parent / name
            with ExitStack() as held, suppress(OSError):
                if take_lock(_lock_of(draft), held) is LockState.TAKEN:
                    _delete_draft(draft)


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """Reserve a hidden name beside the target. Whatever has that name at the end is deleted."""
    _delete_abandoned_drafts(target)
    draft = _sibling_of(target)
    with ExitStack() as held:
        take_lock(_lock_of(draft), held)
        held.callback(_delete_draft, draft)
        yield draft


def _require_regular(target: Path, path: PathLike) -> None:
    if target.exists() and not target.is_file():
        kind = "a directory" if target.is_dir() else "not a regular file"
        raise FileError(errno.EISDIR, f"cannot write {path}: it is {kind}")


def require_writable(path: PathLike, *, is_replaced: bool = True) -> None:
    """Fail now, rather than after the work, if `path` cannot be written.

    Without `is_replaced`, it is enough that a file can be made beside it.
    """
    with file_errors("write", path):
        descriptor = descriptor_of(path)
        if descriptor is not None:
            os.write(descriptor, b"")
            return
        target = target_of(path)
        _require_regular(target, path)
        if IS_WINDOWS and is_replaced and target.exists():
            os.rename(target, target)  # fails there while the file is open or mapped, as replacing it would
        sibling = _sibling_of(target)
        sibling.touch(exist_ok=False)
        sibling.unlink(missing_ok=True)  # another writer may have taken it for an abandoned draft


def _copy_access_list(old: Path, new: Path) -> None:
    """Give the new file the access list of the old one.

    The new file may have inherited a list from its folder that the old file does not have.
    """
    if sys.platform == "linux":
        with suppress(OSError):  # it has none, or the file system knows none
            os.removexattr(new, _ACCESS_LIST)
        with suppress(OSError):
            os.setxattr(new, _ACCESS_LIST, os.getxattr(old, _ACCESS_LIST))


def _set_mode(path: Path, mode: int) -> None:
    """Give the file this mode. Where that is not permitted, as on CIFS, no wider one may remain."""
    try:
        os.chmod(path, mode)
    except OSError:
        if path.stat().st_mode & ~mode & (stat.S_IRGRP | stat.S_IROTH):
            raise


def _replace(target: Path, new: Path) -> None:
    """Put the new file in the target's place, readable by nobody who could not read the target."""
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
        _set_mode(new, mode)
    os.replace(new, target)


def _show(file: Any, terminal: BinaryIO) -> None:
    """Copy a file to the terminal, with its control characters escaped.

    A word may hold an escape sequence, which the terminal must print and not obey.
    """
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
    with file_errors("write", path), _draft_of(target) as draft:
        _require_regular(target, path)
        mode = 0o600 if target.exists() else 0o666  # private until it gets the target's rights
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(target, draft)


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
    require_folder_name(path)
    if exists:
        _delete_abandoned_drafts(target)
    # Inside the target, new files get the group that it hands down.
    with file_errors("write", path), _draft_of(target / "files" if exists else target) as draft:
        draft.mkdir(0o700 if exists else 0o777)
        yield draft
        if exists:
            for file in sorted(draft.iterdir()):
                _replace(target / file.name, file)
        else:
            os.replace(draft, target)
