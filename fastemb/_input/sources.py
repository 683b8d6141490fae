"""Any source of texts becomes one stream of bytes, with a mark at the end of each text."""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from fastemb._base.atomic import STANDARD_INPUT, PathLike
from fastemb._base.errors import OPTION, ArgumentTypeError, NoSuchSourceError
from fastemb._input.decoding import whole_lines
from fastemb._input.documents import open_documents
from fastemb._input.files import open_files
from fastemb._input.mistakes import refuse_array_of_texts
from fastemb._input.options import DocumentOptions, FileOptions
from fastemb._input.stream import MAX_TEXT_BYTES, Stream
from fastemb._input.strings import in_batches, string_chunks, without_gaps
from fastemb._input.table_texts import NO_EXTRAS, Extras, describe_source, table_pieces
from fastemb._input.tables.fields import pick_from_records, pick_from_typed
from fastemb._input.tables.frames import frame_table, is_frame
from fastemb._input.tables.records import RecordTable
from fastemb._input.tables.texts import tokens_in
from fastemb._input.token_lists import array_chunks, token_list_chunks

Source = (
    PathLike
    | Iterable[os.PathLike[str]]
    | Iterable[str]
    | Iterable[Iterable[str]]
    | Iterable[Iterable[int]]
    | Iterable[Mapping[str, Any]]
)
NO_FILE_OPTIONS = DocumentOptions()

_IN_MEMORY = "the source"
_NOTHING = object()
_OPTIONS_OF_FILES = tuple(DocumentOptions.rules())
_OPTIONS_OF_FILES_ALONE = [name for name in _OPTIONS_OF_FILES if name != "field"]
_STRINGS_AT_ONCE = 4096


def _items(source: Any) -> Iterator[Any]:
    if type(source).__module__.partition(".")[0] == "fastemb":  # a model would iterate over its words
        raise ArgumentTypeError(f"expected text or a Corpus for training, not {type(source).__name__}")
    if hasattr(source, "collect_schema"):
        raise ArgumentTypeError("a LazyFrame of Polars holds no rows yet; pass frame.collect()")
    if isinstance(source, bytes | Mapping) or hasattr(source, "columns") or not isinstance(source, Iterable):
        raise ArgumentTypeError(
            f"expected a path, a data frame, strings, token lists or dicts, not {type(source).__name__}"
        )
    if hasattr(source, "tocoo"):
        raise ArgumentTypeError(
            "a sparse matrix is no text; Cooccurrence.from_triples makes counts of it, for train_weighted "
            "or train_svd"
        )
    if hasattr(source, "dtype"):
        refuse_array_of_texts(source)
    return without_gaps(source)


def path_named(name: str) -> Path:
    """Return the path of a bare string, which names a file in every call."""
    try:
        os.stat(0 if Path(name) == STANDARD_INPUT else name)
    except PermissionError:  # reading it names that cause
        pass
    except (OSError, ValueError):
        is_like_a_name = " " not in name and Path(name).suffix
        advice = "" if is_like_a_name else "; a string names a file, so for one text pass [text]"
        raise NoSuchSourceError(errno.ENOENT, f"cannot read {name!r:.200}: No such file{advice}") from None
    return Path(name)


def _open_paths(paths: Iterable[Any], options: FileOptions, extras: Extras) -> Stream:
    if not (isinstance(options, DocumentOptions) and options.per_file):
        return open_files(paths, options, extras)
    extras.note_no_table(f"{OPTION.per_file} makes one text of all its rows")
    return open_documents(paths, options, extras.places)


def _open_frame(frame: Any, options: FileOptions, extras: Extras) -> Stream:
    options.refuse_given("the source is not a file", _OPTIONS_OF_FILES_ALONE)
    table = frame_table(frame, _IN_MEMORY)
    if table.names == [""] and "field" in options.inherited:  # a lone column is a list of texts
        options = replace(options, field=None)
    picked = pick_from_typed(table, extras.wanted(options))
    blocks = iter(picked.blocks)
    head = list(islice(blocks, 1))
    tokenized, has_ids = tokens_in(head[0]().columns[0].type) if head else (False, False)
    pieces = table_pieces(picked._replace(blocks=chain(head, blocks)), extras, tokenized=tokenized)
    return Stream(describe_source(_IN_MEMORY, options), pieces, tokenized, has_ids=has_ids)


def _open_records(records: Iterator[Any], options: FileOptions, extras: Extras) -> Stream:
    options.refuse_given("the source is not a file", _OPTIONS_OF_FILES_ALONE)
    # A generator may fill the same dict again. A missing record has by now become an empty token list.
    own = (record.copy() if isinstance(record, dict) else record or None for record in records)
    table = RecordTable(own, _IN_MEMORY, is_file=False)
    picked = pick_from_records(table, extras.wanted(options))
    return Stream(describe_source(_IN_MEMORY, options), table_pieces(picked, extras, tokenized=False))


def _open_texts(source: Any, first: Any, items: Iterator[Any]) -> Stream:
    """Open strings, token lists or ids. The `items` are those of the source, from the `first` on."""
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iufb":
        return Stream(_IN_MEMORY, array_chunks(source), tokenized=True, has_ids=True)
    if first is not _NOTHING and not isinstance(first, str):
        chunks, has_ids = token_list_chunks(items)
        return Stream(_IN_MEMORY, chunks, tokenized=True, has_ids=has_ids)
    batches: Iterable[Sequence[Any]]
    if isinstance(source, list | tuple):  # slices spare a Python step for each string
        starts = range(0, len(source), _STRINGS_AT_ONCE)
        batches = (source[start : start + _STRINGS_AT_ONCE] for start in starts)
    else:
        batches = in_batches(items)
    return Stream(_IN_MEMORY, string_chunks(batches, _IN_MEMORY))


def open_source(
    source: Source | Stream, options: FileOptions = NO_FILE_OPTIONS, extras: Extras = NO_EXTRAS
) -> Stream:
    """Recognise a source of texts, which is done nowhere else. Reading the stream fills the `extras`."""
    if isinstance(source, Stream):
        return source
    if isinstance(source, str | os.PathLike):
        return _open_paths([path_named(source) if isinstance(source, str) else Path(source)], options, extras)
    in_memory = extras._replace(places=None)
    if is_frame(source):
        return _open_frame(source, options, in_memory)
    items = _items(source)
    first = next(items, _NOTHING)
    items = items if first is _NOTHING else chain([first], items)
    if isinstance(first, os.PathLike):
        return _open_paths(items, options, extras)
    may_be_no_records = first is _NOTHING and (options.fields or extras.columns)
    if isinstance(first, Mapping) or may_be_no_records:
        return _open_records(items, options, in_memory)
    options.refuse_given("the source is not a file", _OPTIONS_OF_FILES)
    extras.note_no_table("the texts are neither a file nor a data frame")
    return _open_texts(source, first, items)


def plain_lines(stream: Stream) -> Iterator[bytes]:
    """Yield blocks of whole lines, each line a text."""
    return map(
        stream.as_plain_lines, whole_lines(stream.chunks, stream.name, stream.line_break, MAX_TEXT_BYTES)
    )


def read_all(stream: Stream) -> list[str]:
    """Return a stream's texts as strings. A token list is joined by spaces."""
    lines = (line for block in plain_lines(stream) for line in block[:-1].decode().split("\n"))
    return [line.replace("\v", "\n") for line in lines]
