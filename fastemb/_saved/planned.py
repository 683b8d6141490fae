"""This module refuses a run whose model could not be written, as soon as the model's size is known."""

import errno
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from fastemb._base.atomic import PathLike, descriptor_of, target_of
from fastemb._base.errors import FileError
from fastemb._base.machine import SMALLER_MODEL, require_disk
from fastemb._base.options import describe_size

if sys.platform != "win32":
    import resource


class ModelSize(NamedTuple):
    """A size counts the rows of each of a model's matrices, and the characters of all its words."""

    words: int
    characters: int
    dim: int
    contexts: int = 0
    ngrams: int = 0
    buckets: int = 0


class PlannedOutput(NamedTuple):
    path: PathLike
    least_bytes: Callable[[ModelSize], int]


_planned: ContextVar[PlannedOutput | None] = ContextVar("planned", default=None)


@contextmanager
def writing_afterwards(output: PlannedOutput) -> Iterator[None]:
    """Announce where a command will write the model that it trains in this block."""
    token = _planned.set(output)
    try:
        yield
    finally:
        _planned.reset(token)


def require_room_for(model: ModelSize) -> None:
    """Refuse a model that would not fit in the command's output.

    Trainers call this before their long work. Outside a command it does nothing.
    """
    output = _planned.get()
    if output is None:
        return
    size = output.least_bytes(model)
    if sys.platform != "win32":
        limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
        if limit != resource.RLIM_INFINITY and size > limit:
            raise FileError(
                errno.EFBIG,
                f"{output.path} would take {describe_size(size)}, and this process may write files of "
                f"{describe_size(limit)} (ulimit -f); raise that limit, or {SMALLER_MODEL}",
            )
    if descriptor_of(output.path) is None:
        require_disk(size, target_of(output.path).parent, str(output.path), "free some or write elsewhere")
