"""This module reads the bytes of a file, which may be compressed, or of each file in a zip or tar."""

import bz2
import gzip
import io
import lzma
import math
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from zlib_ng import gzip_ng, zlib_ng

from fastemb._base.atomic import STANDARD_INPUT, PathLike
from fastemb._base.errors import DataError, FastembError, NotTextError, OutOfMemoryError, file_errors, warn
from fastemb._base.machine import usable_memory

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 1 << 20
_PACKED_BYTES = 1 << 16
COMPRESSORS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}
ZIP_MAGIC, TAR_MAGIC = rb"PK(\x03\x04|\x05\x06)", rb"(?s).{257}ustar(\0|  \0)"
RECORD_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_DESCRIPTION = re.compile(
    r"(?i:(?<![a-z])(licen[cs]e|readme|copying)(?![a-z])|\A(meta|dataset_infos?)\.json\Z)"
    r"|\A(CITATION|CHANGELOG|NOTICE|AUTHORS)\b"
)
_MOST_WINDOW_BITS = 31  # of Zstandard
# Hidden files, and what Spark, macOS, Windows and Office leave in folders.
_BOOKKEEPING = re.compile(
    r"\.[^.].*|_SUCCESS|_(common_)?metadata|_(started|committed)_.*|_temporary|__MACOSX"
    r"|Thumbs\.db|desktop\.ini|~\$.*"
)
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    zlib.error,
    zlib_ng.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


class Input(NamedTuple):
    """An input is one file or member of an archive. Its `chunks` can be read until the next one is taken."""

    name: str
    chunks: Iterator[bytes]


def is_bookkeeping(name: str) -> bool:
    return any(map(_BOOKKEEPING.fullmatch, PurePosixPath(name).parts))


def plain_suffix(path: PathLike) -> str:
    """Return the path's suffix in lower case, passing over that of any compression."""
    name = Path(path)
    return (name.with_suffix("") if name.suffix.lower() in COMPRESSORS else name).suffix.lower()


def is_description(path: PathLike) -> bool:
    """Tell whether a file describes the data, as a README or a licence does."""
    return bool(_DESCRIPTION.search(Path(path).name)) and plain_suffix(path) not in RECORD_SUFFIXES


class _AllStreams(io.RawIOBase):
    """This reader decompresses all the streams of a file.

    `lzma.open` and `bz2.open` stop in silence at padding, or at a later stream with a damaged start.
    """

    def __init__(self, kind: Any, file: Any) -> None:
        self._kind, self._file, self._ahead = kind, file, b""
        self._stream: Any = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            if self._stream is None or self._stream.needs_input:
                self._ahead = self._ahead or self._file.read1(_PACKED_BYTES)
                if not self._ahead and self._stream is None:
                    return 0
                if not self._ahead:
                    raise EOFError("it ends inside a stream")
            if self._stream is None:
                self._ahead = self._ahead.lstrip(b"\0")
                if not self._ahead:
                    continue
            stream = self._stream or self._kind()
            data = stream.decompress(self._ahead, len(buffer))
            self._stream, self._ahead = (None, stream.unused_data) if stream.eof else (stream, b"")
            if data:
                buffer[: len(data)] = data
                return len(data)


def _open_zstd(file: Any) -> Any:
    """Open a zstd file, and allow the long windows of `zstd --long`, which the default refuses."""
    bits = int(min(_MOST_WINDOW_BITS, max(27, math.log2(usable_memory() / 2))))
    return zstd.open(file, options={zstd.DecompressionParameter.window_log_max: bits})


_OPENERS = {
    rb"\x1f\x8b": gzip_ng.open,  # 2.6 times as fast as gzip
    rb"BZh[1-9](1AY&SY|\x17rE8P)": partial(_AllStreams, bz2.BZ2Decompressor),
    rb"\xfd7zXZ\0": partial(_AllStreams, lzma.LZMADecompressor),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _open_zstd,
}


def decompressor(head: bytes) -> Any:
    return next((opener for magic, opener in _OPENERS.items() if re.match(magic, head)), None)


def first_bytes(path: PathLike, size: int = 10) -> bytes:
    """Return a file's first bytes, or none for a pipe, which can be read only once."""
    if not os.path.isfile(path):
        return b""
    with file_errors("read", path), open(path, "rb") as file:
        return file.read(size)


def is_packed(path: PathLike) -> bool:
    head = first_bytes(path)
    return bool(decompressor(head) or re.match(ZIP_MAGIC, head))


@contextmanager
def _reading(name: PathLike) -> Iterator[None]:
    with file_errors("read", name):
        try:
            yield
        except (*_DAMAGE, OSError, NotImplementedError, UnicodeError) as error:
            if isinstance(error, FastembError) or getattr(error, "errno", None):
                raise
            if isinstance(error, zstd.ZstdError) and "too much memory" in str(error):
                problem = "was packed with a window of more than half the memory that this process may use"
                raise OutOfMemoryError(f"{name} {problem}; unpack it with zstd --long=31") from error
            raise DataError(f"{name} is a damaged or cut-off archive: {error}") from error


def decompressed(file: Any) -> Any:
    """Return a reader of the file that undoes any compression.

    A second buffer makes `peek` wait until it is full, which the buffer of a pipe does not.
    """
    buffered = io.BufferedReader(file)
    opener = decompressor(buffered.peek())
    return io.BufferedReader(opener(buffered)) if opener else buffered


def _chunks(file: Any, name: PathLike) -> Iterator[bytes]:
    with _reading(name):
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def _zip_members(file: Any, path: PathLike) -> Iterator[tuple[str, Any]]:
    with zipfile.ZipFile(file) as archive:
        if not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
            raise NotTextError(f"{path} is an Office document or an e-book; export it as text or CSV first")
        for member in sorted(archive.infolist(), key=lambda member: member.filename.split("/")):
            # zipfile does not bound the memory of the other methods.
            if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotTextError(
                    f"{path} is a zip archive with a password or a rare method; unpack it first"
                )
            if not member.filename.endswith("/"):
                yield member.filename, archive.open(member)


class _StrictHeader(tarfile.TarInfo):
    """This header refuses damage and overlong names.

    tarfile takes a cut or damaged header for the archive's end, and reads names of any length.
    """

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise EOFError(error) from error

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if self.type in b"xXgLK" and self.size > CHUNK_BYTES:
            raise EOFError("a header is too long")
        return super()._proc_member(archive)  # type: ignore[misc]


def _tar_members(file: Any, path: PathLike) -> Iterator[tuple[str, Any]]:
    with tarfile.open(fileobj=file, mode="r|", tarinfo=_StrictHeader) as archive:
        for member in archive:
            if member.isfile():
                yield member.name, archive.extractfile(member)
            elif not member.isdir():
                warn(f"left out {member.name!r} of {path}, which is a link or a special file")
    while file.read(CHUNK_BYTES):  # a compressed file's checksum comes last
        pass


def inputs(path: PathLike) -> Generator[Input, None, None]:
    """Yield the file itself, or the files of an archive. Both are recognised by their content."""
    is_piped = Path(path) == STANDARD_INPUT
    with _reading(path), open(0 if is_piped else path, "rb", closefd=not is_piped) as raw:
        file = decompressed(raw)
        if re.match(ZIP_MAGIC, file.peek()) and re.match(ZIP_MAGIC, first_bytes(path)):
            members = _zip_members(raw, path)
        elif re.match(TAR_MAGIC, file.peek()):
            members = _tar_members(file, path)
        else:
            yield Input(str(path), _chunks(file, path))
            return
        for name, member in members:
            if not is_bookkeeping(name):
                yield Input(f"{path}/{name}", _chunks(decompressed(member), f"{path}/{name}"))


def raw_chunks(path: PathLike) -> Iterator[bytes]:
    """Yield the file's bytes, or those of the only file in an archive that is no description."""
    names = []
    for name, chunks in inputs(path):
        if name == str(path):
            return (yield from chunks)
        if not is_description(name):
            names.append(name)
    if len(names) != 1:
        listed = ", ".join(repr(name.removeprefix(f"{path}/")) for name in names[:30]) or "no files"
        raise DataError(f"the archive {path} holds {listed}; unpack the one to read")
    for name, chunks in inputs(path):
        if name == names[0]:
            yield from chunks


def own_chunks(path: PathLike) -> Iterator[bytes]:
    """Yield the file's bytes, decompressed. An archive gives none."""
    with closing(inputs(path)) as files:
        file = next(files, None)
        if file and file.name == str(path):
            yield from file.chunks
