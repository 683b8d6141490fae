"""This module finishes what must be finished, though Ctrl-C may strike between any two statements."""

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from fastemb._base.errors import OutOfMemoryError

_MOST_TRIES = 5  # after that many, the user gets out of a step that hangs


def _insist(step: Callable[[], None]) -> None:
    """Run the step, start it again after each Ctrl-C, and raise the interruption afterwards."""
    interruption = None
    for _ in range(_MOST_TRIES):
        try:
            step()
            break
        except KeyboardInterrupt as error:
            interruption = error
    if interruption is not None:
        raise interruption


def followed_by(work: Callable[[], None], last_step: Callable[[], None]) -> None:
    """Run `work` and then `last_step`, like a `finally` that a second Ctrl-C cannot cut short.

    `last_step` must be safe to call again.
    """
    try:
        try:
            work()
        finally:
            _insist(last_step)
    finally:
        _insist(last_step)  # Ctrl-C may have struck just before the first try began


class Crew:
    """A crew's threads all run `work`. Waiting for them takes no lock, which Ctrl-C could leave held.

    The threads share the work among themselves, so any number of them will do.
    """

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._started: list[threading.Thread] = []
        self._busy: set[int] = set()
        self._ended: list[int] = []
        self._wake_ups: SimpleQueue[None] = SimpleQueue()
        self._errors: list[BaseException] = []
        self._is_dismissed = False

    def _run(self, number: int) -> None:
        self._busy.add(number)
        try:
            if not self._is_dismissed:
                self._work()
        except BaseException as error:
            self._errors.append(error)
        finally:
            self._busy.discard(number)
            self._ended.append(number)
            self._wake_ups.put(None)

    def start(self, threads: int) -> None:
        """Start this many threads, or as many as the system grants."""
        for number in range(threads):
            thread = threading.Thread(target=self._run, args=(number,), name="fastemb", daemon=True)
            try:
                thread.start()
            except RuntimeError as error:
                # Ctrl-C within `start` can surface as an error about a lock.
                if isinstance(error.__context__, KeyboardInterrupt):
                    raise error.__context__ from None
                if self._started:
                    return
                raise OutOfMemoryError(f"the system grants no thread ({error}); raise its limits") from None
            self._started.append(thread)

    def _doze(self) -> None:
        with suppress(Empty):
            self._wake_ups.get(timeout=0.1)

    def wait(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Wait until all threads have ended or one has failed. Call `meanwhile` about ten times a second."""
        while True:
            self._doze()
            has_ended = len(self._ended) == len(self._started)
            if self._errors:
                raise self._errors[0]
            if has_ended:
                return
            meanwhile()

    def dismiss(self) -> None:
        """Wait until no work is under way, and let none begin. The caller must have told `work` to stop."""
        self._is_dismissed = True
        while self._busy:
            self._doze()
        for thread in self._started:
            thread.join()
        self._errors.clear()  # their tracebacks would keep the work's arrays alive
