"""Printing results."""

import json
import math
import sys
from collections.abc import Sequence
from typing import Any

from fastemb._models.word_model import Neighbor


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(value: Any) -> None:
    print(json.dumps(_without_nan(value), indent=2))


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def print_neighbors(neighbors: Sequence[Neighbor], indent: str = "") -> None:
    print_table([(word, f"{score:.3f}") for word, score in neighbors], indent)


def report_saved(what: object, path: str, quiet: bool) -> None:
    if not quiet:
        print(f"Wrote {path}: {str(what).strip('<>')}", file=sys.stderr)
