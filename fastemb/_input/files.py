"""This module recognises what a file holds, and reads the texts in it."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from enum import Enum, auto
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from fastemb._base.errors import DataError, warn, warnings_held_back
from fastemb._input import ranges
from fastemb._input.archives import first_bytes, inputs, is_description, plain_suffix
from fastemb._input.decoding import Decoding, text_chunks, whole_lines
from fastemb._input.folders import can_be_read_again, list_files
from fastemb._input.options import FileOptions
from fastemb._input.stream import Piece, Pieces, Stream
from fastemb._input.table_texts import NO_EXTRAS, Extras, describe_source, table_pieces, text_pieces
from fastemb._input.tables.delimited_fields import columns_needed, pick_from_delimited
from fastemb._input.tables.fields import (
    Picked,
    Wanted,
    columns_named,
    locate,
    pick_from_records,
    pick_from_typed,
    picked_from,
)
from fastemb._input.tables.json_files import is_json, json_table
from fastemb._input.tables.layout import DelimitedTable
from fastemb._input.tables.parquet import ParquetTable, is_parquet
from fastemb._input.tables.texts import tokens_in
from fastemb._input.tables.workbook import Sheet, is_workbook

_FILES_TO_LOOK_INTO = 100


class TextKind(Enum):
    TEXT = auto()
    JSON = auto()
    TABLE = auto()


class PlainText(NamedTuple):
    name: str
    chunks: Iterator[bytes]


def _names_a_field(head: bytes, options: FileOptions) -> bool:
    """Tell whether the first line has a field that an index remembers, and so is a header."""
    cells = re.split('[\t;,|"]', head.partition(b"\n")[0].decode(errors="replace"))
    return any(isinstance(field, str) and columns_named(cells, field) for field in options.fields)


def kind_of(name: str, head: bytes, options: FileOptions) -> TextKind:
    if is_json(name, head):
        return TextKind.JSON
    is_table = options.says_it_is_a_table or plain_suffix(name) in (".csv", ".tsv")
    return TextKind.TABLE if is_table or (options.fields and _names_a_field(head, options)) else TextKind.TEXT


def is_binary_table(path: Path) -> bool:
    return is_parquet(path) or is_workbook(path)


def _has_records(path: Path, options: FileOptions) -> bool:
    """Tell whether a file is a table of any kind, or is an archive with one among its first files."""
    if is_binary_table(path):
        return True
    with warnings_held_back(), closing(inputs(path)) as found:
        data = islice((file for file in found if not is_description(file.name)), _FILES_TO_LOOK_INTO)
        return any(kind_of(name, next(chunks, b""), options) is not TextKind.TEXT for name, chunks in data)


def data_files(paths: Iterable[Any], options: FileOptions) -> list[Path]:
    """List the files as `list_files` does, without the README and the like of a folder of records."""
    files = []
    for given in paths:
        found = list_files([given])
        data = [path for path in found if path == Path(given) or not is_description(path)]
        is_data_set = len(data) < len(found) and any(
            _has_records(path, options) for path in data[:_FILES_TO_LOOK_INTO]
        )
        files += data if is_data_set else found
    return files


def _parquet_table(path: Path, options: FileOptions) -> ParquetTable:
    options.refuse_given(f"{path} is a Parquet file", ["delimiter", "header"])
    return ParquetTable(str(path))


def recognised(
    name: str, chunks: Iterator[bytes], options: FileOptions, wanted: list[Wanted]
) -> PlainText | Picked:
    """Open a file's decoded chunks as plain text, as JSON or as delimited text."""
    head = next(chunks, b"")
    chunks = chain([head], chunks)
    kind = kind_of(name, head, options)
    if kind is TextKind.TEXT and all(column.is_optional for column in wanted[1:]):
        return PlainText(name, chunks)
    if kind is TextKind.JSON:
        options.refuse_given(f"{name} is JSON", ["delimiter", "header"])
        return pick_from_records(json_table(head, chunks, name, options.decoding.errors), wanted)
    table = DelimitedTable(
        whole_lines(chunks, name), name, options, columns_needed(wanted), has_numbers=False
    )
    return pick_from_delimited(table, wanted)


def files_in(path: Path, options: FileOptions, wanted: list[Wanted]) -> Iterator[PlainText | Picked]:
    """Open the file itself, or each file of an archive."""
    if is_parquet(path):
        yield pick_from_typed(_parquet_table(path, options), wanted)
        return
    if is_workbook(path):
        yield pick_from_delimited(
            Sheet(str(path), options, columns_needed(wanted), has_numbers=False), wanted
        )
        return
    is_data_set = cache(partial(_has_records, path, options))
    for name, raw in inputs(path):
        if name != str(path) and is_description(name):
            if not can_be_read_again(path):
                warn(f"{name} is read as data, as a pipe cannot be looked through; pass the archive's path")
            elif is_data_set():
                continue
        yield recognised(name, text_chunks(raw, name, options.decoding), options, wanted)


def name_of(file: PlainText | Picked) -> str:
    return file.name if isinstance(file, PlainText) else file.table.name


def pieces_of(file: PlainText | Picked, extras: Extras, tokenized: bool) -> Iterator[Piece]:
    if tokenized and not (isinstance(file, Picked) and isinstance(file.table, ParquetTable)):
        raise DataError(f"{name_of(file)} is no Parquet file of token lists, as the first file is")
    if isinstance(file, Picked):
        return table_pieces(file, extras, tokenized=tokenized)
    extras.note_no_table(f"{file.name} is plain text")
    return file.chunks if extras.places is None else extras.places.of_lines(file.name, file.chunks)


def file_pieces(
    path: Path, options: FileOptions, extras: Extras = NO_EXTRAS, *, tokenized: bool = False
) -> Pieces:
    for file in files_in(path, options, extras.wanted(options)):
        yield from pieces_of(file, extras, tokenized)


def _is_large_and_plain(path: Path, options: FileOptions) -> bool:
    """Tell whether a file's bytes are its text, as far as its head shows."""
    decoding = options.decoding
    if decoding.errors != "strict" or decoding.codec != "utf-8" or os.path.getsize(path) < ranges.LARGE_BYTES:
        return False
    head = first_bytes(path, ranges.HEAD_BYTES)
    try:
        text = next(text_chunks(iter([head]), path, Decoding("utf-8")))
    except DataError:  # compressed, an archive, or no text at all
        return False
    is_utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return not is_utf16 and kind_of(str(path), text, options) is TextKind.TEXT


def _parts(files: Iterable[Path], options: FileOptions, tokenized: bool) -> Iterator[Pieces]:
    for path in files:
        if is_parquet(path):
            table = _parquet_table(path, options)
            groups = locate(table, NO_EXTRAS.wanted(options))
            for blocks in table.with_index().parts(groups[0]):
                yield text_pieces(table, picked_from(table, blocks, groups).blocks, tokenized=tokenized)
        elif not tokenized and _is_large_and_plain(path, options):
            yield from ranges.parts_of(path)
        else:
            yield file_pieces(path, options, tokenized=tokenized)


def tokens_in_file(path: Path, options: FileOptions) -> tuple[bool, bool]:
    """Tell whether a file holds token lists, as only Parquet can, and whether those are of integer ids."""
    if not is_parquet(path):
        return False, False
    table = _parquet_table(path, options)
    first, *others = locate(table, NO_EXTRAS.wanted(options))[0]
    return (False, False) if others else tokens_in(table.with_index().type_at(first))


def describe_files(files: list[Path], options: FileOptions) -> str:
    return describe_source(str(files[0]) + (f" and {len(files) - 1} more" if len(files) > 1 else ""), options)


def open_files(paths: Iterable[Any], options: FileOptions, extras: Extras) -> Stream:
    files = data_files(paths, options)
    tokenized, has_ids = tokens_in_file(files[0], options)
    pieces = chain.from_iterable(file_pieces(path, options, extras, tokenized=tokenized) for path in files)
    # A pipe may block, so only the caller's thread reads it, which Ctrl-C reaches.
    has_parts = all(map(can_be_read_again, files)) and not extras.are_wanted
    parts = _parts(files, options, tokenized) if has_parts else None
    return Stream(describe_files(files, options), pieces, tokenized, files, has_ids, parts)
