"""A workbook's first visible sheet is a table, whose titles and header are found as in a CSV file."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import IO, Any

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError, file_errors
from fastemb._base.options import describe_size
from fastemb._input.archives import CHUNK_BYTES, ZIP_MAGIC, first_bytes
from fastemb._input.options import TableOptions
from fastemb._input.tables.arrow import compute, csv, pa
from fastemb._input.tables.layout import DelimitedTable

MAX_WORKBOOK_BYTES = 500_000_000  # unpacked
MAX_SHEET_CELLS = 50_000_000
_ROWS_AT_ONCE = 4096
_WITH_A_VALUE = rb'"[^>]*+(?<!/)>'
_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,10})' + _WITH_A_VALUE)
# Without a cell beyond column Z or beyond Excel's last row, no sheet is past the limit.
_FAR_CELL = re.compile(rb' r="(?:[A-Z]{2,3}\d++|[A-Z]\d{7,}+)' + _WITH_A_VALUE)
_LONGEST_TAG = 200
_EMPTY_ROW = re.compile(rb"(?m)^,+$")
_ADVICE = "save the sheet as CSV, which may have any size"


def is_workbook(path: PathLike) -> bool:
    if not re.match(ZIP_MAGIC, first_bytes(path)):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (zipfile.BadZipFile, OSError):  # the reader of archives names the damage
        return False


def _spanned_cells(sheet: IO[bytes]) -> int:
    """Return a bound on the rows times the columns of a sheet, which is held in memory with all its gaps."""
    rows = 0
    columns = 26
    data = b""
    while chunk := sheet.read(CHUNK_BYTES):
        data = data[-_LONGEST_TAG:] + chunk
        if columns > 26 or _FAR_CELL.search(data):
            cells = _CELL.findall(data)
            for letters in {letters for letters, _ in cells}:
                number = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
                columns = max(columns, number)
            rows = max([rows, *(int(row) for _, row in cells)])
    return rows * columns


def _require_small(path: str) -> None:
    with file_errors("read", path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            limit = describe_size(MAX_WORKBOOK_BYTES)
            raise DataError(f"{path} unpacks to more than the limit of {limit}; {_ADVICE}")
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+", name):
                with archive.open(name) as sheet:
                    if _spanned_cells(sheet) > MAX_SHEET_CELLS:
                        problem = f"has a sheet that spans more than the limit of {MAX_SHEET_CELLS:,} cells"
                        raise DataError(f"{path} {problem}; delete its stray cells, or {_ADVICE}")


def _first_visible_sheet(workbook: Any) -> Any:
    names = workbook.sheet_names
    sheets = (workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names)
    first = next(sheets)
    return next((sheet for sheet in chain([first], sheets) if sheet.visible == "visible"), first)


def _first_sheet(path: str) -> Any:
    """Return Arrow's strings of all its cells, from the cell A1 on."""
    import fastexcel

    try:
        _require_small(path)
        with file_errors("read", path), open(path, "rb") as file:
            workbook = fastexcel.read_excel(file.read())  # a path would have to end in .xlsx
        sheet = _first_visible_sheet(workbook)
        cells = pa.table(sheet.to_arrow())
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise DataError(f"cannot read {path} as a workbook: {error}") from error
    empty_columns = sheet.selected_columns[0].absolute_index if sheet.width else 0
    for _ in range(empty_columns):
        cells = cells.add_column(0, "", pa.nulls(len(cells), pa.string()))
    return cells


def _as_csv(sheet: Any) -> Iterator[bytes]:
    """Yield a line for each row. As in a `Stream`, a line break within a cell is a vertical tab."""
    for start in range(0, len(sheet), _ROWS_AT_ONCE):
        rows = sheet.slice(start, _ROWS_AT_ONCE)
        columns = [compute.replace_substring_regex(cells, "\r\n?|\n", "\v") for cells in rows.columns]
        text = io.BytesIO()
        csv.write_csv(pa.table(columns, rows.schema.names), text, csv.WriteOptions(include_header=False))
        yield _EMPTY_ROW.sub(b"", text.getvalue())


class Sheet(DelimitedTable):
    def __init__(self, path: str, options: TableOptions | None, needs: int, *, has_numbers: bool) -> None:
        stated = options or TableOptions()
        stated.refuse_given(f"{path} is a workbook", ["delimiter", "encoding", "errors"])
        dialect = replace(stated, delimiter=",")
        super().__init__(_as_csv(_first_sheet(path)), path, dialect, needs, has_numbers=has_numbers)
        self.offers_options = options is not None

    def place_of(self, line: int) -> str:
        return f"{self.name}, row {line}"
