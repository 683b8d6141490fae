"""This module tells the format of a file that is to be written back, and which files can become one."""

import os
from collections.abc import Sequence
from contextlib import closing
from enum import Enum
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OptionError, warnings_held_back
from fastemb._input.archives import RECORD_SUFFIXES, inputs, plain_suffix
from fastemb._input.decoding import encoding_of, text_chunks
from fastemb._input.files import TextKind, kind_of, recognised
from fastemb._input.options import FileOptions
from fastemb._input.table_texts import NO_EXTRAS
from fastemb._input.tables.fields import Picked
from fastemb._input.tables.json_files import is_array
from fastemb._input.tables.layout import DelimitedTable
from fastemb._input.tables.parquet import ParquetTable, is_parquet
from fastemb._input.tables.table import filled
from fastemb._input.tables.workbook import is_workbook

_KNOWN_SUFFIXES = (*RECORD_SUFFIXES, ".txt", ".json", ".xls", ".zip", ".tar", ".tgz", ".fe")
_INTO_A_FOLDER = "give an output without a suffix, which is then a folder with a cleaned copy of each file"


class Storage(Enum):
    TEXT = "plain text"
    TABLE = "delimited text"
    JSON_LINES = "JSON Lines"
    JSON_ARRAY = "a JSON array"
    PARQUET = "Parquet"


_SUFFIXES = {
    Storage.TEXT: (".txt",),
    Storage.TABLE: (".csv", ".txt"),
    Storage.JSON_LINES: (".jsonl", ".ndjson", ".json"),
    Storage.JSON_ARRAY: (".json",),
    Storage.PARQUET: (".parquet",),
}


class InputFile(NamedTuple):
    """Files that have the same `columns` can be joined. Those are None for an empty file or table."""

    path: Path
    storage: Storage
    encoding: str = ""
    delimiter: str = ""
    columns: object = ()


def _header_of(picked: Picked) -> list[str] | None:
    """Return the row above a table's data, which is empty if there is none, or None if there are no data."""
    lines = next((lines for lines in (block().lines() for block in picked.blocks) if len(lines)), None)
    if lines is None:
        return None
    above = [cells for line, cells in picked.table.top if line < lines[0]]
    return filled(above[-1]) if above else []


def require_no_archive(path: Path) -> None:
    with warnings_held_back(), closing(inputs(path)) as files:
        name, _ = next(files, (None, None))
    if name != str(path):
        raise OptionError(f"{path} is an archive, which cannot be written back; unpack it first")


def input_file(path: Path, options: FileOptions) -> InputFile:
    if is_parquet(path):
        return InputFile(path, Storage.PARQUET, columns=ParquetTable(str(path)).schema)
    if is_workbook(path):
        raise OptionError(
            f"{path} is a workbook, which cannot be written back; save its sheet as CSV, or ask only for a "
            "report"
        )
    require_no_archive(path)
    with warnings_held_back(), closing(inputs(path)) as files:
        name, raw = next(files)
        raw_head = next(raw, b"")
        chunks = text_chunks(chain([raw_head], raw), name, options.decoding)
        head = next(chunks, b"")
        encoding = encoding_of(raw_head[:4], options.decoding)
        if not head:
            return InputFile(path, Storage.TEXT, encoding, columns=None)
        if kind_of(name, head, options) is TextKind.JSON:
            return InputFile(path, Storage.JSON_ARRAY if is_array(head) else Storage.JSON_LINES, encoding)
        opened = recognised(name, chain([head], chunks), options, NO_EXTRAS.wanted(options))
        if not isinstance(opened, Picked):
            return InputFile(path, Storage.TEXT, encoding)
        assert isinstance(opened.table, DelimitedTable)
        header = _header_of(opened)
        delimiter = opened.table.delimiter
        columns = None if header is None else (delimiter, opened.table.width, header)
        return InputFile(path, Storage.TABLE, encoding, delimiter, columns)


def _require_fitting_suffix(file: InputFile, output: PathLike) -> None:
    own = _SUFFIXES[file.storage]
    if file.delimiter == "\t":
        own = (".tsv", ".txt")
    suffix = plain_suffix(output)
    if suffix in _KNOWN_SUFFIXES and suffix not in (*own, plain_suffix(file.path)):
        raise OptionError(
            f"{file.path} is {file.storage.value}, and is written back as that; so {output} should end in "
            f"{own[0]}"
        )


def joinable(files: Sequence[InputFile], root: str, output: PathLike) -> list[InputFile]:
    """Return the files that make up one output, without the empty ones. All lie below `root`."""
    first, *others = [file for file in files if file.columns is not None] or files[:1]
    _require_fitting_suffix(first, output)
    for file in files:
        if "=" in os.path.relpath(file.path.parent, root):  # as Hive and Spark name partitions
            raise OptionError(
                f"the name of the folder {file.path.parent} holds a column's value; {_INTO_A_FOLDER}"
            )
    for file in others:
        if file.storage is not first.storage:
            problem = f"{first.path} is {first.storage.value}, and {file.path} is {file.storage.value}"
        elif file.columns != first.columns:
            problem = f"{first.path} and {file.path} have different columns, or another delimiter"
        else:
            continue
        raise OptionError(f"{problem}, so the files cannot become one; {_INTO_A_FOLDER}")
    return [first, *others]
