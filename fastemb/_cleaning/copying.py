"""This module copies the kept records of some files into one, and leaves each record as it is."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, compress
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError, file_errors
from fastemb._base.progress import Stage
from fastemb._cleaning.arrow_rows import kept_tables, write_parquet
from fastemb._cleaning.file_formats import InputFile, Storage
from fastemb._cleaning.pandas_index import batches_in, with_stored_index
from fastemb._input.archives import CHUNK_BYTES, decompressed
from fastemb._input.tables.parquet import ParquetTable

_BYTE_ORDER_MARK = "\ufeff"
_BEFORE_AN_ITEM = re.compile(r"\s*[\[,](\s*)")


class Verdicts(NamedTuple):
    """Each record of a `file` starts on one of the `lines`, and is kept or not."""

    file: InputFile
    lines: NDArray[np.int64]
    is_kept: NDArray[np.bool_]


@contextmanager
def _opened(file: InputFile) -> Iterator[io.TextIOWrapper]:
    """Open a file as text that keeps its line ends, and any bytes outside its encoding."""
    with file_errors("read", file.path):
        raw = open(file.path, "rb")  # noqa: SIM115
    try:
        with raw:
            yield io.TextIOWrapper(decompressed(raw), file.encoding, "surrogateescape", newline="")
    except UnicodeError as error:
        raise DataError(f"the text of {file.path} cannot be written back as it is: {error}") from error


def _kept_lines(verdicts: Verdicts, *, has_head: bool) -> NDArray[np.bool_]:
    """Tell which lines above the last record are kept. A record lasts until the next starts."""
    if not len(verdicts.lines):
        return np.empty(0, np.bool_)
    head = np.full(verdicts.lines[0] - 1, has_head)
    records = np.repeat(verdicts.is_kept[:-1], np.diff(verdicts.lines))
    return np.concatenate([head, records])


def _copy_lines(inputs: Sequence[Verdicts], target: BinaryIO, stage: Stage) -> None:
    """Copy the kept lines, and what stands above the first file's records."""
    encoding = inputs[0].file.encoding
    line_end = ""  # the first that is met, for a file whose last line has none
    is_line_open = False
    for verdicts in inputs:
        is_first = verdicts is inputs[0]
        is_kept = _kept_lines(verdicts, has_head=is_first)
        keeps_the_rest = verdicts.is_kept[-1] if len(verdicts.is_kept) else is_first
        done = 0
        with _opened(verdicts.file) as source:
            while lines := source.readlines(CHUNK_BYTES):
                if not done and lines[0].startswith(_BYTE_ORDER_MARK):
                    lines[0] = lines[0].removeprefix(_BYTE_ORDER_MARK)
                    target.write(_BYTE_ORDER_MARK.encode(encoding) if is_first else b"")
                line_end = line_end or lines[0][len(lines[0].rstrip("\r\n")) :]
                choices = chain(is_kept[done : done + len(lines)].tobytes(), [keeps_the_rest] * len(lines))
                text = "".join(compress(lines, choices))
                if text:
                    text = (line_end or "\n") * is_line_open + text
                    target.write(text.encode(encoding, "surrogateescape"))
                    is_line_open = not text.endswith(("\n", "\r"))
                before, after = np.searchsorted(verdicts.lines, [done, done + len(lines)], "right")
                stage.advance(after - before)
                done += len(lines)


def _items_of(text: str, count: int) -> Iterator[str]:
    """Yield the items of a JSON array as they are spelled, each with the space before it."""
    decoder = json.JSONDecoder()
    stop = 0
    for _ in range(count):
        gap = _BEFORE_AN_ITEM.match(text, stop)
        assert gap is not None  # the array has been parsed before
        stop = decoder.raw_decode(text, gap.end())[1]
        yield text[gap.start(1) : stop]


def _copy_arrays(inputs: Sequence[Verdicts], target: BinaryIO, stage: Stage) -> None:
    encoding = inputs[0].file.encoding
    separator = ""
    for verdicts in inputs:
        with _opened(verdicts.file) as source:
            text = source.read()
            if verdicts is inputs[0]:
                target.write(text[: text.index("[") + 1].encode(encoding))
            items = _items_of(text.removeprefix(_BYTE_ORDER_MARK), len(verdicts.is_kept))
            for item in compress(items, verdicts.is_kept):
                target.write((separator + item).encode(encoding, "surrogateescape"))
                separator = ","
        stage.advance(len(verdicts.is_kept))
    target.write(text[len(text[: text.rindex("]")].rstrip()) :].encode(encoding))


def _copy_parquet(inputs: Sequence[Verdicts], target: BinaryIO, stage: Stage) -> None:
    first = ParquetTable(str(inputs[0].file.path))
    schema = with_stored_index(first.schema)

    def kept_of(verdicts: Verdicts) -> Iterator[Any]:
        table = ParquetTable(str(verdicts.file.path))
        return kept_tables(batches_in(schema, table), verdicts.is_kept, stage)

    write_parquet(target, schema, chain.from_iterable(map(kept_of, inputs)), **first.options_of_its_writer())


def copy_kept(inputs: Sequence[Verdicts], target: BinaryIO, stage: Stage) -> None:
    copiers = {Storage.PARQUET: _copy_parquet, Storage.JSON_ARRAY: _copy_arrays}
    copiers.get(inputs[0].file.storage, _copy_lines)(inputs, target, stage)
