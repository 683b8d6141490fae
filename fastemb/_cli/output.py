"""This module prints results."""

import errno
import json
import math
import sys
from collections.abc import Sequence
from typing import Any

from fastemb._base.errors import FileError
from fastemb._base.words import printable
from fastemb._models.word_model import Neighbor


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _print(text: str) -> None:
    if sys.stdout is None:
        raise FileError(errno.EBADF, "cannot print the result: standard output is closed")
    print(text)


def print_line(text: str) -> None:
    _print(printable(text))


def note(message: str) -> None:
    """Print a message on stderr, clear of any progress bar."""
    from tqdm import tqdm

    tqdm.write("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def print_json(value: Any) -> None:
    _print(json.dumps(_without_nan(value), indent=2))


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        _print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def print_neighbors(neighbors: Sequence[Neighbor], indent: str = "") -> None:
    print_table([(word, f"{score:.3f}") for word, score in neighbors], indent)


def report_saved(what: object, path: str, quiet: bool) -> None:
    if not quiet:
        note(f"Wrote {path}: {str(what).strip('<>')}")
