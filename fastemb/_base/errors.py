"""This module defines the exceptions and the warning that fastemb raises."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from inspect import currentframe
from typing import Any

_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_held_back: ContextVar[list[str] | None] = ContextVar("held_back", default=None)


class _OptionNames:
    """`OPTION.min_count` names an option in a message. No path holds a NUL, and `repr` escapes it."""

    def __getattr__(self, name: str) -> str:
        return f"\0{name}\0"

    __getitem__ = __getattr__


OPTION = _OptionNames()


class _NamesOptions(Exception):
    """This exception remembers which parts of its message, the last argument, are names of options."""

    def __init__(self, *arguments: Any) -> None:
        self._parts = arguments[-1].split("\0") if arguments and isinstance(arguments[-1], str) else []
        super().__init__(*((*arguments[:-1], "".join(self._parts)) if self._parts else arguments))


def spelled(problem: object, spellings: Mapping[str, str]) -> str:
    """Return the message of an error or a warning, with other names for its options, such as their flags."""
    parts = problem._parts if isinstance(problem, _NamesOptions) else []
    if len(parts) < 2:
        return str(problem)
    return "".join(spellings.get(part, part) if i % 2 else part for i, part in enumerate(parts))


class FastembError(_NamesOptions):
    """Every error that input can cause derives from this class.

    Each such error is also the built-in that fits it, such as `ValueError`, `KeyError` or `OSError`, so you
    can catch either.
    """


class FastembWarning(_NamesOptions, UserWarning):
    """The work went on, but something about the input deserves a look."""


class DataError(FastembError, ValueError):
    """The content of a file or an argument is unusable."""


class NotTextError(DataError):
    """A file holds something other than text, such as an image."""


class OptionError(FastembError, ValueError):
    """An option is out of range or does not apply."""


class ArgumentTypeError(FastembError, TypeError, ValueError):
    """An argument is the wrong kind of thing."""


class UnknownWordError(FastembError, KeyError):
    """A word is not in the vocabulary.

    Looking for close spellings is slow, so it waits until the message is read.
    """

    def __init__(self, message: str, hint: Callable[[], str] = str) -> None:
        super().__init__(message)
        self._hint = hint

    def __str__(self) -> str:
        return f"{self.args[0]}{self._hint()}"

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (str(self),)


class UnknownIdError(FastembError, KeyError):
    def __str__(self) -> str:
        return str(self.args[-1])  # KeyError would quote it


class DivergenceError(FastembError, ArithmeticError, ValueError):
    """Training blew up."""


class OutOfMemoryError(FastembError, MemoryError):
    """The work is known not to fit in memory."""


class MissingExtraError(FastembError, ImportError):
    """An optional dependency is not installed."""


class FileError(FastembError, OSError):
    def __str__(self) -> str:
        return self.strerror or super().__str__()


class MissingFileError(FileError, FileNotFoundError):
    pass


class NoSuchSourceError(MissingFileError, ArgumentTypeError):
    """A string names no file, and so may have been meant as one text."""


class ForbiddenFileError(FileError, PermissionError):
    pass


class OccupiedFileError(FileError, FileExistsError):
    """Writing there would destroy what somebody may still need."""


@contextmanager
def file_errors(action: str, path: object) -> Iterator[None]:
    """Turn an OSError into a FileError that says what was being done to which file."""
    try:
        yield
    except FastembError:
        raise
    except OSError as error:
        kinds: Any = {FileNotFoundError: MissingFileError, PermissionError: ForbiddenFileError}
        message = f"cannot {action} {path}: {error.strerror or error}"
        raise kinds.get(type(error), FileError)(error.errno, message) from error


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional dependency."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"this needs fastemb's extra '{extra}' ({error}); in a clone, run: pip install '.[{extra}]'"
        ) from error


@contextmanager
def warnings_held_back() -> Iterator[list[str]]:
    """Collect the warnings of this block in a list.

    From a pool's thread, a warning could not point at the user's line.
    """
    messages: list[str] = []
    token = _held_back.set(messages)
    try:
        yield messages
    finally:
        _held_back.reset(token)


def warn(message: str) -> None:
    """Warn at the first line outside this package."""
    held = _held_back.get()
    if held is not None:
        return held.append(message)
    frame, level = currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(FastembWarning(message), stacklevel=level)
