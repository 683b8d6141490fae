"""A long call reports its progress to nobody, to a bar on stderr, or to the caller's callback."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

from fastemb._base.errors import OptionError

_SECONDS_BETWEEN_REPORTS = 0.1
_open_bars: dict[int, Any] = {}


@dataclass(frozen=True)
class Progress:
    """A `progress` function is called with this record.

    Attributes:
        stage (str): The name of the work under way.
        done (int): How much of that stage is done.
        total (int | None): How much there is in all, if that is known.
        loss (float | None): The current loss, in training.
    """

    stage: str
    done: int
    total: int | None
    loss: float | None


ProgressOption = bool | Callable[[Progress], object] | None


def checked_progress(progress: ProgressOption) -> ProgressOption:
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise OptionError(f"progress must be True, False or a function, not {progress!r}")
    return progress


class Stage:
    """This reports one stage of the work, always from the caller's thread."""

    def __init__(
        self, progress: ProgressOption, name: str, unit: str, total: int | None = None, done: int = 0
    ) -> None:
        checked_progress(progress)
        self._callback = progress if callable(progress) else None
        self._name, self._total, self._done = name, total, done
        self._loss: float | None = None
        self._reported_at = 0.0
        self._bar: Any = _open_bar(name, unit, total, done) if progress is True else None

    def advance(self, amount: int) -> None:
        self.reach(self._done + amount)

    def reach(self, done: int, loss: float | None = None) -> None:
        self._done, self._loss = max(self._done, int(done)), loss
        if time.monotonic() - self._reported_at >= _SECONDS_BETWEEN_REPORTS:
            self._report()

    def _report(self) -> None:
        self._reported_at = time.monotonic()
        if self._callback is not None:
            self._callback(Progress(self._name, self._done, self._total, self._loss))
        elif self._bar is not None:
            if self._loss is not None:
                self._bar.set_postfix_str(f"loss {self._loss:.4f}", refresh=False)
            self._bar.update(self._done - self._bar.n)

    def __enter__(self) -> Self:
        if self._bar is not None:
            _open_bars[id(self)] = self._bar
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        _open_bars.pop(id(self), None)
        if error_type is None:
            self._report()
        if self._bar is not None:
            self._bar.close()


@contextmanager
def bars_paused(reason: str) -> Iterator[None]:
    """Show the reason on every bar during this block, and leave its time out of their rates.

    Any thread may call this.
    """
    started, bars = time.time(), [*_open_bars.values()]
    for bar in bars:
        bar.set_postfix_str(reason)
    try:
        yield
    finally:
        now = time.time()
        seconds = now - started
        for bar in bars:
            bar.start_t += seconds
            bar.last_print_t = max(bar.start_t, min(now, bar.last_print_t + seconds))
            bar.set_postfix_str("", refresh=False)


class HarmlessStream:
    """This wrapper drops what a closed, broken or full stream refuses, as progress is never worth a run."""

    def __init__(self, stream: Any) -> None:
        self._stream, self.encoding = stream, getattr(stream, "encoding", None)

    def _call(self, method: str, *arguments: object) -> Any:
        with suppress(OSError, ValueError, AttributeError):
            return getattr(self._stream, method)(*arguments)

    def write(self, text: str) -> None:
        self._call("write", text)

    def flush(self) -> None:
        self._call("flush")

    def isatty(self) -> bool:
        return bool(self._call("isatty"))

    def fileno(self) -> int:
        return self._stream.fileno()


def _open_bar(name: str, unit: str, total: int | None, done: int) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):
        monitor_interval = 0  # tqdm's monitor thread would outlive the call

    stream = HarmlessStream(sys.stderr)
    return Bar(
        file=stream,
        desc=name,
        unit=f" {unit}",
        total=total,
        initial=done,
        unit_scale=True,
        miniters=1,
        mininterval=0.1 if stream.isatty() else 10,  # a log file needs few lines
        dynamic_ncols=True,
    )
