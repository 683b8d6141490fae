"""This module writes and opens our saved file, with its metadata, versions and checksums."""

import io
import json
import math
import mmap
import os
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from zlib_ng import zlib_ng

from fastemb._base.atomic import IS_WINDOWS, PathLike
from fastemb._base.errors import DataError, file_errors
from fastemb._base.version import VERSION
from fastemb._base.words import pack_words, unpack_words
from fastemb._input.archives import first_bytes
from fastemb._input.decoding import looks_like_container
from fastemb._saved.layout import (
    DTYPES,
    LENGTH_BYTES,
    Tensors,
    checksum_of,
    header_of,
    pieces_of,
    write_safetensors,
)
from fastemb._saved.mapping import CheckedArray, MappedFile, Stretch

FORMAT_VERSION = 5
# A file gets the lowest version that reads it rightly. These fields mark what an earlier one cannot.
_VERSION_OF_FIELD = dict.fromkeys(("subwords", "dtype", "phrases", "unknown_length", "ids"), 2)
_VERSION_OF_FIELD |= dict.fromkeys(("with_context", "is_empty"), 3)
_VERSION_OF_FIELD |= dict.fromkeys(("encoder_version", "has_texts", "has_keywords"), 4)
_VERSION_OF_FIELD |= dict.fromkeys(("language", "has_large_counts", "han_ngrams"), 5)
_MAX_HEADER_BYTES = 100_000_000
# A file up to this size is read whole, and a larger one is mapped.
SMALL_FILE_BYTES = 32_000_000
_BLANK_CHECKSUM = "00000000"


class SavedContents(NamedTuple):
    """A file is written from these contents. The `fields` become JSON in its metadata."""

    kind: str
    tensors: Tensors
    fields: Mapping[str, Any]


def word_tensors(name: str, words: Sequence[str]) -> Tensors:
    data, offsets = pack_words(words)
    return {f"{name}.bytes": data, f"{name}.offsets": offsets}


def _with_header_checksum(header: bytes, old: str, new: str) -> bytes:
    entry = '"header_checksum":"{}"'
    return header.replace(entry.format(old).encode(errors="replace"), entry.format(new).encode(), 1)


def _header_checksum(blank_header: bytes) -> str:
    return f"{zlib_ng.crc32(blank_header):08x}"


def _header_for(contents: SavedContents) -> bytes:
    kind, tensors, fields = contents
    checksums = {name: checksum_of(array) for name, array in tensors.items() if array is not None}
    metadata = {
        "format": "fastemb",
        "format_version": str(max((_VERSION_OF_FIELD.get(name, 1) for name in fields), default=1)),
        "kind": kind,
        "written_by": f"fastemb {VERSION}",
        "header_checksum": _BLANK_CHECKSUM,
        "checksums": json.dumps(checksums, sort_keys=True),
    }
    metadata |= {name: json.dumps(value, sort_keys=True) for name, value in fields.items()}
    header = header_of(tensors, metadata)
    return _with_header_checksum(header, _BLANK_CHECKSUM, _header_checksum(header))


def write_container(path: PathLike, contents: SavedContents) -> bytes:
    """Write a saved file, and return its header."""
    header = _header_for(contents)
    write_safetensors(path, header, contents.tensors)
    return header


def as_pickled(contents: SavedContents) -> bytes:
    """Return the bytes of the saved file. A pickle that holds those freezes the layout of no class."""
    return b"".join([_header_for(contents), *pieces_of(contents.tensors)])


def is_container(path: PathLike) -> bool:
    return looks_like_container(first_bytes(path))


class Header:
    """The header is what a saved file says of itself. `raw` is all that comes before its first tensor."""

    def __init__(self, path: PathLike) -> None:
        self.path = os.fspath(path)
        with file_errors("read", path), open(path, "rb") as file:
            self._read(file)

    def _read(self, file: BinaryIO) -> None:
        head = file.read(10)
        if not looks_like_container(head):
            raise DataError(f"{self.path} is not a fastemb file")
        self._size = file.seek(0, os.SEEK_END)
        length = LENGTH_BYTES + int.from_bytes(head[:LENGTH_BYTES], "little")
        self.check(length <= min(self._size, _MAX_HEADER_BYTES), "its header is cut short")
        file.seek(0)
        self.raw = file.read(length)
        try:
            self._entries = json.loads(self.raw[LENGTH_BYTES:])
        except (ValueError, RecursionError):
            raise self.damaged("its header is not JSON") from None
        self._metadata = self._entries.pop("__metadata__", None)
        if not isinstance(self._metadata, dict) or self._metadata.get("format") != "fastemb":
            raise DataError(f"{self.path} is a safetensors file, but not one that fastemb saved")
        self.kind = str(self._metadata.get("kind"))
        # Files of releases before 0.3 have neither.
        self.has_checksums = "header_checksum" in self._metadata or "checksums" in self._metadata
        if self.has_checksums:
            stated = str(self._metadata.get("header_checksum"))
            blank = _with_header_checksum(self.raw, stated, _BLANK_CHECKSUM)
            self.check(stated == _header_checksum(blank), "its header does not match its checksum")

    def damaged(self, reason: str) -> DataError:
        return DataError(f"{self.path} is damaged: {reason}")

    def check(self, condition: object, reason: str) -> None:
        if not condition:
            raise self.damaged(reason)

    def field(self, name: str, kind: Any) -> Any:
        try:
            value = json.loads(self._metadata[name])
        except (KeyError, TypeError, ValueError, RecursionError):
            raise self.damaged(f"its metadata has no readable {name}") from None
        self.check(isinstance(value, kind), f"its {name} has the wrong type")
        return value

    def optional_field(self, name: str, kind: Any, default: object = None) -> Any:
        return self.field(name, kind) if name in self._metadata else default


class Container(Header):
    """This is an open saved file. Every accessor validates, because kernels do not check bounds.

    With `to_be_replaced`, the file will be saved over while this is in use.
    """

    def __init__(self, path: PathLike, *, to_be_replaced: bool = False) -> None:
        self._to_be_replaced = to_be_replaced
        super().__init__(path)

    def _read(self, file: BinaryIO) -> None:
        super()._read(file)
        self._check_version()
        self._check_layout()
        stretches = self._stretches() if self.has_checksums else []
        self._data: MappedFile | memoryview
        if self._may_be_mapped():
            self._data = MappedFile(file, self.path, stretches)
            return
        self._data = self._whole(file)
        for stretch in stretches:
            stretch.verify(self._data, self.path)

    def _may_be_mapped(self) -> bool:
        # Windows cannot replace a mapped file, and an index is loaded to be changed and saved.
        must_be_free = IS_WINDOWS and (self._to_be_replaced or self.kind == "sentence_index")
        return self._size > SMALL_FILE_BYTES and not must_be_free

    def _whole(self, file: Any) -> memoryview:
        data = memoryview(mmap.mmap(-1, self._size))  # plain memory, aligned as a mapped file is
        file.seek(0)
        self.check(file.readinto(data) == self._size, "it changed while it was being read")
        return data.toreadonly()

    def __contains__(self, tensor: str) -> bool:
        return tensor in self._entries

    def _check_version(self) -> None:
        version = self.field("format_version", int)
        if version > FORMAT_VERSION:
            raise DataError(
                f"{self.path} has format version {version} and this fastemb ({VERSION}) reads up to "
                f"version {FORMAT_VERSION}; upgrade fastemb"
            )

    def _span(self, name: str) -> tuple[int, int]:
        start, stop = self._entries[name]["data_offsets"]
        return len(self.raw) + start, len(self.raw) + stop

    def _check_layout(self) -> None:
        for name, entry in self._entries.items():
            try:
                start, stop = entry["data_offsets"]
                shape = entry["shape"]
                sound = all(type(number) is int and 0 <= number < 2**56 for number in (start, stop, *shape))
                itemsize = DTYPES[entry["dtype"]].itemsize
            except (KeyError, TypeError, ValueError):
                sound = False
            self.check(sound and stop - start == math.prod(shape) * itemsize, f"{name} is described wrongly")
            self.check(self._span(name)[0] % itemsize == 0, f"{name} is not aligned")
        end = len(self.raw)
        for start, stop in sorted(map(self._span, self._entries)):
            self.check(start == end, "its tensors overlap or leave a gap")
            end = stop
        self.check(end <= self._size, f"it is cut short ({self._size:,} of {end:,} bytes)")
        self.check(end == self._size, "it has bytes after its last tensor")

    def _stretches(self) -> list[Stretch]:
        checksums = self.field("checksums", dict)
        tensors = [Stretch(name, *self._span(name), checksums.get(name)) for name in self._entries]
        return [Stretch("its header", 0, len(self.raw), zlib_ng.crc32(self.raw)), *tensors]

    def verify(self) -> None:
        """Test every checksum. Those of a small file were tested when it was opened."""
        if isinstance(self._data, MappedFile):
            for name in self._entries:
                self._data.require_intact(name)

    def large_tensor(self, name: str, dtype: DTypeLike, *shape: int | None) -> Any:
        """Return a `CheckedArray`, of which nothing is read yet. None in `shape` stands for any length.

        It is meant for an attribute of a class `with_checked_arrays`, which reads as a plain array.
        """
        self.check(name in self, f"it has no {name}")
        entry = self._entries[name]
        found = entry["shape"]
        self.check(DTYPES[entry["dtype"]] == dtype, f"{name} has the wrong type")
        fits = len(found) == len(shape) and all(a in (None, b) for a, b in zip(shape, found, strict=True))
        self.check(fits, f"{name} has the wrong shape")
        array = np.frombuffer(self._data, dtype, math.prod(found), self._span(name)[0]).reshape(found)
        return CheckedArray(array, name, self._data if isinstance(self._data, MappedFile) else None)

    def tensor(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
        """Return a read-only array that has passed its checksum, and no longer depends on the file."""
        array = self.large_tensor(name, dtype, *shape).read()
        if isinstance(self._data, MappedFile):
            array = array.copy()
            array.flags.writeable = False
        return array

    def optional(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any] | None:
        return self.tensor(name, dtype, *shape) if name in self else None

    def _check_offsets(self, name: str, offsets: NDArray[np.int64], end: int) -> None:
        spans_all = len(offsets) and offsets[0] == 0 and offsets[-1] == end
        self.check(spans_all and (offsets[1:] >= offsets[:-1]).all(), f"{name} is out of order")

    def offsets(self, name: str, end: int, rows: int) -> NDArray[np.int64]:
        offsets = self.tensor(name, np.int64, rows + 1)
        self._check_offsets(name, offsets, end)
        return offsets

    def words(self, name: str) -> list[str]:
        data = self.large_tensor(f"{name}.bytes", np.uint8, None).read()
        offsets = self.large_tensor(f"{name}.offsets", np.int64, None).read()
        self._check_offsets(f"{name}.offsets", offsets, len(data))
        return unpack_words(data, offsets)


class PickledContainer(Container):
    """This is a saved file that `as_pickled` has put into a pickle."""

    def __init__(self, content: bytes) -> None:
        self.path = "the pickle"
        self._read(io.BytesIO(content))

    def _may_be_mapped(self) -> bool:
        return False
