"""This module is the child process of one measurement.

It runs as `python -m benchmarks.job MODULE FUNCTION PARAMETERS RESULT`.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path


class Clock:
    """A clock records when each timed phase ran, so that the parent can match its memory samples to it."""

    def __init__(self) -> None:
        self.phases: dict[str, tuple[float, float]] = {}

    @contextmanager
    def __call__(self, phase: str = "") -> Iterator[None]:
        start = time.monotonic()
        yield
        self.phases[phase] = (start, time.monotonic())


if __name__ == "__main__":
    module, function, parameters, result = sys.argv[1:]
    clock = Clock()
    facts = getattr(import_module(module), function)(clock, **json.loads(parameters)) or {}
    Path(result).write_text(json.dumps({"phases": clock.phases, "facts": facts}))
