"""This is the entry point. Signals, logging and exit codes are handled here and nowhere in the library."""

import argparse
import io
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from importlib import import_module
from typing import Any

from fastemb._base.errors import FastembError, OptionError
from fastemb._base.progress import HarmlessStream
from fastemb._base.version import VERSION
from fastemb._cli.flags import as_flags
from fastemb._cli.output import note
from fastemb._cli.parsing import CommandParser
from fastemb._cli.writing import guard_outputs

_NAMES = """demo train graph combine similar analogy plot compare info count phrases eval
    train-encoder sif encode nearest index search duplicates dedup convert word2vec compile"""
_MODULES = {"eval": "evaluate", "compile": "compiling", "train-encoder": "train_encoder"}
COMMANDS = {name: import_module(f"fastemb._cli.{_MODULES.get(name, name)}") for name in _NAMES.split()}


class _Stopped(KeyboardInterrupt):
    """Each of these signals ends a run as Ctrl-C does, with a checkpoint first.

    The exception holds the signal's number.
    """

    SIGNALS = tuple(
        getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
    )


class _CompileNotice(logging.Handler):
    shown = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.shown:
            self.shown = True
            note(
                "Compiling kernels that this command needs; they are kept for later runs. "
                "`fastemb compile` compiles those of all commands."
            )


def _parser() -> argparse.ArgumentParser:
    parser = CommandParser(
        prog="fastemb",
        description="Fast word and sentence vectors from raw text.",
        epilog="Start with `fastemb demo`, or with `fastemb train TEXT -o model.fe`. Commands have --help.",
    )
    parser.add_argument("--version", action="version", version=f"fastemb {VERSION}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, module in COMMANDS.items():
        # No abbreviations: a flag added later would break the scripts that use them.
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    return parser


@contextmanager
def _stopped_by_signals(*, saves: bool) -> Iterator[None]:
    """Turn the signals to stop into `_Stopped` during this block.

    A signal that is ignored, as under nohup, stays so. If the command `saves` a checkpoint, no second signal
    cuts in.
    """

    def stop(number: int, _: object) -> None:
        for later in previous if saves else ():
            signal.signal(later, signal.SIG_IGN)
        raise _Stopped(number)

    numbers = _Stopped.SIGNALS if threading.current_thread() is threading.main_thread() else ()
    previous = {n: signal.getsignal(n) for n in numbers if signal.getsignal(n) not in (signal.SIG_IGN, None)}
    try:
        for number in previous:
            signal.signal(number, stop)
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def _as_a_program(arguments: argparse.Namespace) -> Iterator[None]:
    def show_warning(message: object, *_: Any, **__: Any) -> None:
        note(f"fastemb: warning: {as_flags(message, arguments)}")

    log, notice = logging.getLogger("fastemb.compile"), _CompileNotice()
    log.setLevel(logging.WARNING if arguments.quiet else logging.INFO)
    log.addHandler(notice)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with (
            warnings.catch_warnings(),
            _stopped_by_signals(saves=bool(getattr(arguments, "checkpoint", None))),
        ):
            warnings.filterwarnings("default", category=UserWarning)
            warnings.showwarning = show_warning
            yield
    finally:
        log.removeHandler(notice)


def _run(arguments: argparse.Namespace) -> int:
    try:
        with _as_a_program(arguments):
            guard_outputs(arguments)
            COMMANDS[arguments.command].run(arguments)
            if sys.stdout:
                sys.stdout.flush()
    except KeyboardInterrupt as interruption:
        saved = getattr(arguments, "checkpoint", None)
        advice = f"; add --resume to go on from {saved}" if saved and os.path.exists(saved) else ""
        note(f"fastemb: stopped{advice}")
        return 128 + (interruption.args[0] if isinstance(interruption, _Stopped) else signal.SIGINT)
    except BrokenPipeError:  # as with `| head`
        return 141
    except (FastembError, OSError, MemoryError) as error:
        note(f"fastemb: error: {as_flags(error, arguments) or 'out of memory'}")
        return 2 if isinstance(error, OptionError) else 1
    return 0


def _drop_what_is_stuck(stream: Any) -> None:
    """Discard the output that cannot be flushed.

    Python would try again at its exit, and change the exit code.
    """
    try:
        stream.flush()
    except (OSError, ValueError, AttributeError):
        with suppress(OSError, ValueError, AttributeError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    if arguments.command is None:
        parser.print_help()
        return 0
    with redirect_stderr(HarmlessStream(sys.stderr)):  # type: ignore[type-var]
        code = _run(arguments)
    for stream in (sys.stdout, sys.stderr):
        _drop_what_is_stuck(stream)
    return code
