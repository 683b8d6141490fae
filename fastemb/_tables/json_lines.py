"""JSON Lines: an object on each line."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError
from fastemb._bytes.archives import plain_suffix
from fastemb._tables.file_options import Dialect
from fastemb._tables.tables import Table

Objects = Iterator[tuple[int, dict[str, Any]]]  # each with the number of its line
_JSON = re.compile(rb'\s*+(?:[\[\s]*+\{\s*+"[^"\n]*+"\s*:|\[[\[\s]*+"(?:[^"\\\n]|\\.)*+"\s*(?:,\s*"|\]\s*$))')


def is_json(name: PathLike, head: bytes) -> bool:
    return plain_suffix(name) in (".jsonl", ".ndjson", ".json") or bool(_JSON.match(head))


def objects_of(lines: Iterator[str], name: PathLike) -> Objects:
    """A blank line is no record. NaN is read as null."""
    decode = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else float(word)).decode
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                if not isinstance(record := decode(line.lstrip("\ufeff")), dict):
                    raise ValueError("this is an array or a single value")
            except (ValueError, RecursionError) as error:
                problem = f"expected one JSON object on each line ({error})"
                raise DataError(f"{name}, line {number}: {problem}") from None
            yield number, record


def _as_csv(objects: Objects) -> Iterator[str]:
    """The first object's fields as a header, and then each object on the line that it came from."""

    def row(values: Any) -> str:
        cells = ("" if value is None else str(value).replace('"', '""') for value in values)
        return re.sub("[\r\n]", " ", ",".join(f'"{cell}"' for cell in cells))

    last, names = 0, []
    for number, record in objects:
        if not last:
            yield row(names := list(record))
        yield from [""] * (number - last - 1)
        yield row(map(record.get, names))
        last = number


def table_of_numbers(
    lines: Iterator[str], name: PathLike, dialect: Dialect | None, needs: int, longest: int
) -> Table:
    """Delimited text, or JSON Lines if the caller has options to offer."""
    lines = chain(head := list(islice(lines, 20)), lines)
    if dialect is None or not is_json(name, "\n".join(head).encode(errors="replace")):
        return Table(lines, name, dialect, needs, has_numbers=True, longest=longest)
    dialect.refuse_given(f"{name} is JSON", ["delimiter", "header"])
    rows, stated = _as_csv(objects_of(lines, name)), Dialect(delimiter=",", header=True)
    table = Table(rows, name, stated, needs, has_numbers=True, longest=2 * longest, first_line=0)
    table.is_json = True
    return table
