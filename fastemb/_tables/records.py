"""The texts in one field of JSON Lines or of a table, each with the number of its line."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice, pairwise
from operator import itemgetter

from fastemb._base.errors import OPTION, DataError
from fastemb._bytes.archives import plain_suffix
from fastemb._tables.cells import Row, filled
from fastemb._tables.file_options import Field, FileOptions
from fastemb._tables.header import header_place
from fastemb._tables.json_lines import objects_of
from fastemb._tables.tables import MAX_TITLE_ROWS, NUMBER_LIKE, Table, find_name, listed

Records = Iterator[tuple[int, str]]
_RECORDS_TO_FIND_A_FIELD = 100
_NEVER_IN_TEXT = "\ud800"
_EVIDENT_NAMES = ("text", "content", "body", "sentence")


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
    """A null gives an empty text. So does a record that leaves the field out, as Spark writes one."""
    objects, first = objects_of(lines, name), []
    names: dict[str, None] = {}
    for number, record in islice(objects, _RECORDS_TO_FIND_A_FIELD):
        first.append(
            (number, record if len(record) == 1 or _find([*record], options.field) is not None else {})
        )
        names.update(dict.fromkeys(record))
        if _find([*names], options.field) is not None:
            break
    key = field_among(name, [*names], options.field) if first else ""
    for number, record in chain(first, objects):
        if key not in record and not record.keys() <= names.keys():
            raise DataError(f"{name}, line {number}: no field {key!r}; it has {listed(list(record))}")
        if not isinstance(text := record.get(key), str | None):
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


def _may_be_data(table: Table, names: list[str], column: int, start: int) -> bool:
    """A column of tags, such as text and image, whose first passes for its name."""
    rows = [cells for _, cells in table.top[start:] if len(cells) == len(names)]
    if len(names) < 2 or not rows or not all(cells[column].isalpha() for cells in rows):
        return False
    if any(
        " " in names[c].strip() and any(" " in cells[c].strip() for cells in rows) for c in range(len(names))
    ):
        return True
    has_names = not all(names) or any(
        NUMBER_LIKE.fullmatch(b) and not NUMBER_LIKE.fullmatch(a) for a, b in zip(names, rows[0], strict=True)
    )
    return (
        len(rows) > 1 and not (has_names or table.is_stated) and any(c[column] == names[column] for c in rows)
    )


def _with_blank_rows(table: Table, start: int, line_numbers: Iterator[int]) -> Iterator[Row]:
    """In a table of one column, a blank line is how pyarrow and DuckDB write a null.

    Unless the first row is in quotes, as pyarrow's is, those at the end and those after every row are none.
    """
    due = table.top[start - 1][0] + 1 if start else 1
    is_quoted = table.sample[table.top[max(0, start - 1)][0] - 1].startswith('"')
    is_double_spaced = len(table.top) > 2 and all(b - a > 1 for (a, _), (b, _) in pairwise(table.top))
    for line, cells in table.rows(start):
        yield from ((blank, [""]) for blank in range(due, line) if is_quoted or not is_double_spaced)
        yield line, cells
        due = line + 1 + "".join(cells).count("\n")
    yield from ((blank, [""]) for blank in range(due, next(line_numbers)) if is_quoted)


def table_texts(lines: Iterator[str], name: str, options: FileOptions) -> Records:
    """One for each row, so that they stay aligned with the other columns."""
    field = 1 if options.field is None and options.header is False else options.field
    lines = map(itemgetter(0), zip(lines, line_numbers := count(1), strict=False))
    table = Table(lines, name, options, field if isinstance(field, int) else 1, has_numbers=False)
    if not (table.tie and field == 1) and _is_one_column(table, field):
        table.delimiter, table.width = _NEVER_IN_TEXT if table.suffix == ".csv" else "\t", 1
    elif table.tie:
        raise table.tie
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
            problem = f"the first row, {listed(first)}, may be the header or data"
            raise DataError(f"{name}: {problem}; set {OPTION.header} to settle it")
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
        if field is None and table.header is None and _may_be_data(table, names, column, start):
            problem = f"the row {listed(names)} may be the header or data"
            raise DataError(f"{name}: {problem}; set {OPTION.header}, and {OPTION.field} if it is data")
    is_alone = table.width == 1 and width in (None, 1)
    rows = _with_blank_rows(table, start, line_numbers) if is_alone else table.rows(start)
    for line, cells in rows:
        if len(cells) == 1 < (width or table.width) and not cells[0].strip():
            continue
        if column >= len(cells) or (width and len(cells) > width and len(filled(cells)) > width):
            found = f"{len(cells)} columns where {max(width or 0, column + 1)} are expected"
            raise table.error(
                line, f"{found}; quote any text that holds {table.delimiter!r}, or set {OPTION.delimiter}"
            )
        yield line, cells[column]
