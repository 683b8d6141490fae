"""Any `source` as one stream of bytes with a mark at the end of each context."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from fastemb._base.atomic import STANDARD_INPUT, PathLike
from fastemb._base.errors import ArgumentTypeError, DataError, file_errors
from fastemb._bytes.archives import CHUNK_BYTES, first_bytes, inputs, is_bookkeeping
from fastemb._bytes.decoding import PARQUET_MAGIC, lines_of, text_chunks, whole_lines
from fastemb._tables.file_options import DocumentOptions, FileOptions
from fastemb._tables.parquet import parquet_texts
from fastemb._tables.records import Records, is_json, is_table, json_texts, table_texts
from fastemb._tokens.places import Places
from fastemb._tokens.token_lists import TOKEN_LIST_BREAK, array_chunks, token_list_chunks

Source = (
    PathLike | Iterable[os.PathLike[str]] | Iterable[str] | Iterable[Iterable[str]] | Iterable[Iterable[int]]
)
NO_FILE_OPTIONS = DocumentOptions()
MAX_TEXT_BYTES = 20_000_000  # of one that becomes a vector

_NOTHING = object()
_OPTIONS_OF_FILES = tuple(DocumentOptions.rules())
_NAMES_WORTH_CHECKING = 100


@dataclass(frozen=True)
class Stream:
    """`files` are those that it reads."""

    name: str
    chunks: Iterator[bytes]
    tokenized: bool = False
    files: Sequence[Path] = ()

    @property
    def line_break(self) -> bytes:
        return TOKEN_LIST_BREAK if self.tokenized else b"\n"


def list_files(paths: Iterable[Any]) -> list[Path]:
    """The files named, and those below the directories named, in order of name and hidden ones apart."""
    files = []
    for given in paths:
        if not isinstance(given, str | os.PathLike):
            raise ArgumentTypeError(f"a list of paths must hold paths only, but it holds {given!r:.60}")
        path = Path(given)
        with file_errors("read", repr(os.fspath(given)) if path == Path() else path):
            os.stat(0 if path == STANDARD_INPUT else given)
            if not path.is_dir():
                files.append(path)
            elif found := _files_below(path):
                files += found
            else:
                raise DataError(f"the directory {path} holds no files")
    return files


def _files_below(folder: Path) -> list[Path]:
    visible = sorted(e for e in folder.iterdir() if not e.name.startswith(".") and not is_bookkeeping(e.name))
    return [file for entry in visible for file in (_files_below(entry) if entry.is_dir() else [entry])]


def in_batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    """Lists of about one chunk of text each."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += 8 + (len(item) if isinstance(item, str) else 0)
        if size >= CHUNK_BYTES // 4:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _string_chunks(batches: Iterable[Sequence[Any]], name: str) -> Iterator[bytes]:
    done = 0
    for batch in batches:
        try:
            text = "\n".join(batch)
        except TypeError:
            position = next(i for i, item in enumerate(batch) if not isinstance(item, str))
            raise ArgumentTypeError(
                f"item {done + position} of {name} is {batch[position]!r:.60}, not a string"
            ) from None
        if text.count("\n") >= len(batch):  # a string is one context, whatever it holds
            text = "\n".join([item.replace("\n", " ") for item in batch])
        for start in range(0, len(text) + 1, CHUNK_BYTES):
            try:
                chunk = text[start : start + CHUNK_BYTES].encode()
            except UnicodeEncodeError as error:
                position = done + text.count("\n", 0, start + error.start)
                raise DataError(f"item {position} of {name} holds a lone surrogate, not text") from None
            yield chunk + b"\n" if start + CHUNK_BYTES > len(text) else chunk
        done += len(batch)


def _contents(path: Path, options: FileOptions) -> Iterator[tuple[str, Iterator[bytes], Records | None]]:
    """Each file's name and plain text, and its records if it has such."""
    if re.match(PARQUET_MAGIC, first_bytes(path)):
        options.refuse_given(f"{path} is a Parquet file", ["delimiter", "header"])
        yield str(path), iter(()), parquet_texts(str(path), options.field)
        return
    for name, raw in inputs(path):
        chunks = text_chunks(raw, name, options.decoding)
        chunks = chain([head := next(chunks, b"")], chunks)
        if is_json(name, head):
            options.refuse_given(f"{name} is JSON", ["delimiter", "header"])
            yield name, chunks, json_texts(lines_of(chunks, name), name, options)
        else:
            records = table_texts(lines_of(chunks, name), name, options) if is_table(name, options) else None
            yield name, chunks, records


def _as_one_text(chunks: Iterator[bytes], name: str) -> Records:
    on_one_line = chain((chunk.replace(b"\n", b" ") for chunk in chunks), [b"\n"])
    yield 0, next(whole_lines(on_one_line, name, limit=MAX_TEXT_BYTES)).decode().rstrip()


def file_chunks(path: Path, options: FileOptions, places: Places | None = None) -> Iterator[bytes]:
    """`places` is told where the texts stand."""

    def as_lines(records: Records, name: str) -> Iterator[bytes]:
        return _string_chunks(in_batches(text for _, text in records), name)

    for name, chunks, records in _contents(path, options):
        if isinstance(options, DocumentOptions) and options.per_file:
            records = _as_one_text(chunks if records is None else as_lines(records, name), name)
        if records is None:
            yield from places.of_lines(name, chunks) if places else chunks
        else:
            yield from as_lines(places.of_records(name, records) if places else records, name)


def _is_missing(item: object) -> bool:
    """As a column of pandas marks it."""
    return item is None or (isinstance(item, float) and item != item) or type(item).__name__ == "NAType"


def without_gaps(column: Any) -> Iterator[Any]:
    """A missing value is an empty text."""
    blank = "" if isinstance(next((item for item in column if not _is_missing(item)), ""), str) else ()
    return (blank if _is_missing(item) else item for item in column)


def _items(source: Any) -> Iterator[Any]:
    if isinstance(source, bytes | Mapping) or hasattr(source, "columns") or not isinstance(source, Iterable):
        raise ArgumentTypeError(
            f"expected a path, or strings or token lists (such as one column), not {type(source).__name__}"
        )
    return _array_items(source) if hasattr(source, "dtype") else iter(source)


def _array_items(source: Any) -> Iterator[Any]:
    shape: Any = getattr(source, "shape", ())
    if len(shape) == 2 and (cells := np.asarray(source[:100])).size and cells.dtype.kind in "OUT":
        spaces = np.array([[str(cell).count(" ") for cell in row] for row in cells[:, :100]])
        if (spaces.any() and shape[1] == 1) or spaces.mean(axis=0).max() > 2:
            advice = "pass one column, such as array[:, 0]"
            raise ArgumentTypeError(f"a 2-D array's rows are token lists, but these hold texts; {advice}")
    return without_gaps(source) if len(shape) == 1 else iter(source)


def open_source(
    source: Source, options: FileOptions = NO_FILE_OPTIONS, places: Places | None = None
) -> Stream:
    first: object
    items: Iterator[Any]
    if isinstance(source, str | os.PathLike):
        first, items = Path(), iter([source if source == "" else Path(source)])
    else:
        items = _items(source)
        first = next(items, _NOTHING)
        items = items if first is _NOTHING else chain([first], items)
    if isinstance(first, os.PathLike):
        files = list_files(items)
        name = str(files[0]) + (f" and {len(files) - 1} more" if len(files) > 1 else "")
        return Stream(
            name, chain.from_iterable(file_chunks(path, options, places) for path in files), files=files
        )
    options.refuse_given("the source is not a file", _OPTIONS_OF_FILES)
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iufb":
        return Stream("the source", array_chunks(source), tokenized=True)
    if first is not _NOTHING and not isinstance(first, str):
        return Stream("the source", token_list_chunks(items), tokenized=True)
    if isinstance(source, list | tuple):  # slices spare a Python step for each string
        batches: Iterable[Sequence[Any]] = (
            source[start : start + 4096] for start in range(0, len(source), 4096)
        )
    else:
        batches = in_batches(items)
    return Stream("the source", _string_chunks(batches, "the source"))


def refuse_file_names(source: Any) -> Any:
    """Returns the source, of which a one-shot iterator has to be put together again."""
    if isinstance(source, str) or not (
        isinstance(source, Iterator | Sequence | set) or hasattr(source, "dtype")
    ):
        return source
    items, first = iter(source), []
    for item in islice(items, _NAMES_WORTH_CHECKING):
        first.append(item)
        if not (isinstance(item, str) and os.path.isfile(item)):
            break
    else:
        if first:
            raise ArgumentTypeError(
                "strings in a list or an iterable are taken as text, but these name files "
                f"({str(first[0])!r}); to read the files, pass pathlib.Path objects"
            )
    return chain(first, items) if items is source else source
