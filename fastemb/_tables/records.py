"""The texts in one field of JSON Lines or of a table, each with the number of its line."""

import json
import re
from collections.abc import Iterator, Sequence

from fastemb._base.errors import OPTION, DataError, warn
from fastemb._bytes.archives import plain_suffix
from fastemb._tables.cells import filled
from fastemb._tables.file_options import Field, FileOptions
from fastemb._tables.header import header_place
from fastemb._tables.tables import MAX_TITLE_ROWS, Table, find_name, listed

Records = Iterator[tuple[int, str]]
_NEVER_IN_TEXT = "\ud800"
_EVIDENT_NAMES = ("text", "content", "body", "sentence")
_JSON = re.compile(rb'\s*+(?:[\[\s]*+\{\s*+"[^"\n]*+"\s*:|\[[\[\s]*+"(?:[^"\\\n]|\\.)*+"\s*(?:,\s*"|\]\s*$))')


def is_json(name: str, head: bytes) -> bool:
    return plain_suffix(name) in (".jsonl", ".ndjson", ".json") or bool(_JSON.match(head))


def is_table(name: str, options: FileOptions) -> bool:
    given = (options.field, options.delimiter, options.header)
    return given != (None, None, None) or plain_suffix(name) in (".csv", ".tsv")


def _find(names: Sequence[str], field: Field) -> int | None:
    return find_name(names, _EVIDENT_NAMES if field is None else [str(field)])


def _no_field(name: str, names: Sequence[str], field: Field, more: str = "") -> DataError:
    advice = f"set {OPTION.field} to the one that holds the text"
    problem = advice if field is None else f"it has no field {field!r}"
    return DataError(f"{name}: {problem}; its fields are {listed(names)}{more}")


def field_among(name: str, names: Sequence[str], field: Field) -> str:
    if (column := 0 if field is None and len(names) == 1 else _find(names, field)) is None:
        raise _no_field(name, names, field)
    return names[column]


def json_texts(lines: Iterator[str], name: str, options: FileOptions) -> Records:
    """A blank line or a null gives an empty text, so that rows stay aligned with lines."""
    key = None
    for number, line in enumerate(lines, 1):
        if not line.strip():
            yield number, ""
            continue
        try:
            if not isinstance(record := json.loads(line.lstrip("\ufeff")), dict):
                raise ValueError("this is an array or a single value")
        except (ValueError, RecursionError) as error:
            raise DataError(
                f"{name}, line {number}: expected one JSON object on each line ({error})"
            ) from None
        key = field_among(name, list(record), options.field) if key is None else key
        if key not in record:
            raise DataError(f"{name}, line {number}: no field {key!r}; it has {listed(list(record))}")
        if not isinstance(text := record[key], str | None):
            raise DataError(f"{name}, line {number}: the field {key!r} holds {text!r:.40}, not a string")
        try:
            text = (text or "").encode(errors=options.decoding.errors).decode()
        except UnicodeError:
            problem = (
                f"half of a character, such as a cut emoji; set {OPTION.errors} to 'replace' or 'ignore'"
            )
            raise DataError(f"{name}, line {number}: the text holds {problem}") from None
        yield number, text


def _is_one_column(table: Table, field: Field) -> bool:
    """Where a single column would do, a mark inside the texts must not pass for the delimiter."""
    has_own_tabs = table.delimiter == "\t" and table.suffix != ".csv"
    if table.is_stated or has_own_tabs or not any(map(str.strip, table.sample)):
        return False
    if field != 1:
        first, *others = [line.replace('"', "") for line in table.sample if line.strip()][:MAX_TITLE_ROWS]
        is_alone = _find([first], field) is not None
        rows = (line.split(table.delimiter) for line in others if table.delimiter in line)
        if is_alone and any(_find(cells, field) is not None for cells in rows):
            raise table.doubt(f"{first!r} may be a title or the header of its only column")
        return is_alone
    is_bare = table.is_bare(table.delimiter)
    if table.share < 1 and not is_bare:
        return True
    is_usual = (table.suffix, table.delimiter) == (".csv", ",")
    if table.share < 1 or table.suffix == ".tsv" or not (is_bare or is_usual):
        raise table.doubt(f"{table.delimiter!r} may part its columns or belong to the texts")
    return False


def table_texts(lines: Iterator[str], name: str, options: FileOptions) -> Records:
    """Only a blank line is no row, so that the texts stay aligned with the rows."""
    field = 1 if options.field is None and options.header is False else options.field
    table = Table(lines, name, options, field if isinstance(field, int) else 1, has_numbers=False)
    if _is_one_column(table, field):
        table.delimiter, table.width = _NEVER_IN_TEXT if table.suffix == ".csv" else "\t", 1
    if not table.top:
        return
    place = header_place(
        table, has_names=lambda cells: not isinstance(field, int) and _find(cells, field) is not None
    )
    start = 0 if place is None else place + 1
    if isinstance(field, int):
        column, first = field - 1, table.top[0][1]
        width = None if table.delimiter == "\t" else max(table.width, len(first))
        if options.field is None and table.width > 1:
            raise _no_field(name, first, None)
        if table.header is None and _find(first[column:field], None) is not None:
            warn(f"{name}: the first row, {listed(first)}, is read as text; set {OPTION.header} to settle it")
    elif table.header is False:
        raise DataError(
            f"{name} has no header to find {field!r} in; set {OPTION.field} to the column's number"
        )
    else:
        names = table.first if place is None else table.top[place][1]
        is_evident = table.header and field is None and len(filled(names)) == 1
        if (named := 0 if is_evident else _find(names, field)) is None:
            raise _no_field(name, names, field, " (without a header, give the column's number, from 1)")
        column, width = named, len(names)
    for line, cells in table.rows(start):
        if len(cells) == 1 < (width or table.width) and not cells[0].strip():
            continue
        if column >= len(cells) or (width and len(cells) > width and len(filled(cells)) > width):
            found = f"{len(cells)} columns where {max(width or 0, column + 1)} are expected"
            raise table.error(
                line, f"{found}; quote any text that holds {table.delimiter!r}, or set {OPTION.delimiter}"
            )
        yield line, cells[column]
