"""The saved file: the safetensors layout, written in a stream and memory-mapped on load."""

import json
import math
import mmap
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastemb._base.atomic import PathLike, atomic_file
from fastemb._base.errors import DataError, file_errors
from fastemb._base.machine import require_disk
from fastemb._base.version import VERSION
from fastemb._base.words import pack_words, unpack_words
from fastemb._bytes.archives import first_bytes
from fastemb._bytes.decoding import looks_like_container

FORMAT_VERSION = 3
# A file gets the lowest version that reads it rightly. These fields mark what an earlier one cannot.
_VERSION_OF_FIELD = dict.fromkeys(("subwords", "dtype", "phrases", "unknown_length", "ids"), 2)
_VERSION_OF_FIELD |= dict.fromkeys(("with_context", "is_empty"), 3)
_MAX_HEADER_BYTES = 100_000_000
_BYTES_PER_WRITE = 1 << 24
_DTYPES: dict[str, np.dtype[Any]] = {
    "F64": np.dtype("<f8"),
    "I64": np.dtype("<i8"),
    "F32": np.dtype("<f4"),
    "I32": np.dtype("<i4"),
    "F16": np.dtype("<f2"),
    "I8": np.dtype("i1"),
    "U8": np.dtype("u1"),
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}

Tensors = Mapping[str, NDArray[Any] | None]


def word_tensors(name: str, words: Sequence[str]) -> Tensors:
    data, offsets = pack_words(words)
    return {f"{name}.bytes": data, f"{name}.offsets": offsets}


def write_safetensors(path: PathLike, tensors: Tensors, metadata: Mapping[str, str]) -> None:
    # Widest types first keeps every tensor aligned; the layout allows no gaps.
    present = [(name, array) for name, array in tensors.items() if array is not None]
    present.sort(key=lambda item: (-item[1].itemsize, item[0]))
    header: dict[str, Any] = {"__metadata__": metadata}
    size = 0
    for name, array in present:
        span = [size, size + array.nbytes]
        header[name] = {"dtype": _DTYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": span}
        size += array.nbytes
    encoded = json.dumps(header, separators=(",", ":")).encode()
    encoded += b" " * (-(len(encoded) + 8) % 64)
    with atomic_file(path) as file:
        require_disk(size, os.path.dirname(file.name), os.fspath(path), "free some or write elsewhere")
        file.write(len(encoded).to_bytes(8, "little") + encoded)
        for _, array in present:
            rows = max(1, _BYTES_PER_WRITE * len(array) // max(1, array.nbytes))
            for start in range(0, len(array), rows):
                file.write(np.ascontiguousarray(array[start : start + rows]).data)


def write_container(path: PathLike, kind: str, tensors: Tensors, fields: Mapping[str, Any]) -> None:
    version = max((_VERSION_OF_FIELD.get(name, 1) for name in fields), default=1)
    metadata = {"format": "fastemb", "format_version": str(version), "kind": kind}
    metadata["written_by"] = f"fastemb {VERSION}"
    metadata |= {name: json.dumps(value, sort_keys=True) for name, value in fields.items()}
    write_safetensors(path, tensors, metadata)


def is_container(path: PathLike) -> bool:
    return looks_like_container(first_bytes(path))


class Container:
    """An open saved file. Every accessor validates, because kernels do not check bounds."""

    def __init__(self, path: PathLike) -> None:
        self.path = os.fspath(path)
        with file_errors("read", path), open(path, "rb") as file:
            if not looks_like_container(file.read(10)):
                raise DataError(f"{self.path} is not a fastemb file")
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._start = 8 + int.from_bytes(self._map[:8], "little")
        self.check(self._start <= min(len(self._map), _MAX_HEADER_BYTES), "its header is cut short")
        try:
            self._header = json.loads(self._map[8 : self._start])
        except (ValueError, RecursionError):
            raise self.damaged("its header is not JSON") from None
        self._metadata = self._header.pop("__metadata__", None)
        if not isinstance(self._metadata, dict) or self._metadata.get("format") != "fastemb":
            raise DataError(f"{self.path} is a safetensors file, but not one that fastemb saved")
        version = self.field("format_version", int)
        if version > FORMAT_VERSION:
            raise DataError(
                f"{self.path} has format version {version} and this fastemb ({VERSION}) reads up to "
                f"version {FORMAT_VERSION}; upgrade fastemb"
            )
        self.kind = str(self._metadata.get("kind"))
        self._check_layout()

    def __contains__(self, tensor: str) -> bool:
        return tensor in self._header

    def damaged(self, reason: str) -> DataError:
        return DataError(f"{self.path} is damaged: {reason}")

    def check(self, condition: object, reason: str) -> None:
        if not condition:
            raise self.damaged(reason)

    def _check_layout(self) -> None:
        spans = []
        for name, entry in self._header.items():
            try:
                (start, stop), shape = entry["data_offsets"], entry["shape"]
                sound = all(type(number) is int and 0 <= number < 2**56 for number in (start, stop, *shape))
                itemsize = _DTYPES[entry["dtype"]].itemsize
            except (KeyError, TypeError, ValueError):
                sound = False
            self.check(sound and stop - start == math.prod(shape) * itemsize, f"{name} is described wrongly")
            self.check((self._start + start) % itemsize == 0, f"{name} is not aligned")
            spans.append((start, stop))
        end = 0
        for start, stop in sorted(spans):
            self.check(start == end, "its tensors overlap or leave a gap")
            end = stop
        expected = self._start + end
        self.check(expected <= len(self._map), f"it is cut short ({len(self._map):,} of {expected:,} bytes)")
        self.check(expected == len(self._map), "it has bytes after its last tensor")

    def field(self, name: str, kind: Any) -> Any:
        try:
            value = json.loads(self._metadata[name])
        except (KeyError, TypeError, ValueError, RecursionError):
            raise self.damaged(f"its metadata has no readable {name}") from None
        self.check(isinstance(value, kind), f"its {name} has the wrong type")
        return value

    def optional_field(self, name: str, kind: Any, default: object = None) -> Any:
        return self.field(name, kind) if name in self._metadata else default

    def tensor(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
        """A read-only view of the file. None in `shape` stands for any length."""
        self.check(name in self, f"it has no {name}")
        entry = self._header[name]
        found = entry["shape"]
        self.check(_DTYPES[entry["dtype"]] == dtype, f"{name} has the wrong type")
        fits = len(found) == len(shape) and all(a in (None, b) for a, b in zip(shape, found, strict=True))
        self.check(fits, f"{name} has the wrong shape")
        offset = self._start + entry["data_offsets"][0]
        return np.frombuffer(self._map, dtype, math.prod(found), offset).reshape(found)

    def optional(self, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any] | None:
        return self.tensor(name, dtype, *shape) if name in self else None

    def offsets(self, name: str, end: int, rows: int | None = None) -> NDArray[np.int64]:
        offsets = self.tensor(name, np.int64, None if rows is None else rows + 1)
        sound = (
            len(offsets) and offsets[0] == 0 and offsets[-1] == end and (offsets[1:] >= offsets[:-1]).all()
        )
        self.check(sound, f"{name} is out of order")
        return offsets

    def words(self, name: str) -> list[str]:
        data = self.tensor(f"{name}.bytes", np.uint8, None)
        return unpack_words(data, self.offsets(f"{name}.offsets", len(data)))
