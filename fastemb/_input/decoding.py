"""This module turns a file's bytes into UTF-8 with LF line ends."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import webencodings

from fastemb import _kernels
from fastemb._base.atomic import PathLike
from fastemb._base.errors import OPTION, DataError, NotTextError
from fastemb._base.options import describe_size
from fastemb._input.archives import TAR_MAGIC, ZIP_MAGIC, decompressor, raw_chunks

MAX_RECORD_BYTES = 10_000_000
PARQUET_MAGIC = rb"PAR1\x15"
_ADVICE = f"set {OPTION.encoding} (such as 'cp1252' or 'utf-16-le'), or set {OPTION.errors}"
_ADVICE += " to 'replace' or 'ignore'"
_LARGE_CHUNK_BYTES = 1 << 18
_BYTES_THAT_SHOW_TEXT = 4096
_CONTROL_CODE = re.compile("[\0-\x07\x0e-\x1a]")  # a tenth of random bytes are such
_TEXT_FOR_A_CONTROL_CODE = 30
_LOSSLESS = ("strict", "surrogateescape")

_NOT_TEXT = {
    rb"%PDF-": "a PDF; extract its text first",
    ZIP_MAGIC: "a zip archive inside another or in a pipe; unpack it first",
    TAR_MAGIC: "a tar archive inside another; unpack it first",
    rb"\x80[\x02-\x05]": "a Python pickle, which fastemb never opens; "
    "if it is gensim's, write it with save_word2vec_format",
    rb"\xba\x16\x4f\x2f": "a model in fastText's own .bin format, not text",
    rb"\x93NUMPY": "a NumPy .npy array, which holds no words",
    PARQUET_MAGIC: "a Parquet file, which is read only as a plain file; unpack it first",
    rb"\xd0\xcf\x11\xe0": "an Office document; export it as text, CSV or .xlsx first",
    rb"\x89PNG|\xff\xd8\xff": "an image",
}


@dataclass(frozen=True)
class Decoding:
    """A decoding says how bytes become text. A byte order mark overrules `encoding`."""

    encoding: str | None = None
    errors: str = "strict"
    advice: str = _ADVICE

    @property
    def codec(self) -> str:
        """Return Python's name for the encoding."""
        return codecs.lookup(self.encoding or "utf-8").name


UTF8_ONLY = Decoding(advice="save the file as UTF-8")
# A vocabulary may hold a word that word2vec.c cut inside a character.
ANY_BYTES = Decoding(errors="surrogateescape", advice=UTF8_ONLY.advice)


def looks_like_container(head: bytes) -> bool:
    return head[8:10] == b'{"' and head[4:8] == bytes(4)


def refuse_known_binary(head: bytes, name: PathLike) -> None:
    for magic, description in _NOT_TEXT.items():
        if re.match(magic, head):
            raise NotTextError(f"{name} is {description}")
    if decompressor(head):
        raise NotTextError(f"{name} is compressed twice; unpack it once")
    if looks_like_container(head):
        raise NotTextError(f"{name} is a saved model or other safetensors file, not text")


def require_text(head: bytes, name: PathLike, decoding: Decoding) -> None:
    """Refuse a file that no choice of `encoding` would turn into text, as it is full of control codes."""
    refuse_known_binary(head, name)
    start = _decoder(replace(decoding, errors="replace")).decode(head[:_BYTES_THAT_SHOW_TEXT])
    if _TEXT_FOR_A_CONTROL_CODE * len(_CONTROL_CODE.findall(start)) > len(start):
        raise NotTextError(f"{name} is not text. If it is text in UTF-16 or UTF-32, {decoding.advice}")


def count_lines(text: bytes) -> int:
    """Count the line ends without holding the GIL, which `bytes.count` would hold."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def _decoder(decoding: Decoding) -> Any:
    """Return an incremental decoder that takes the encoding from a byte order mark, if there is one."""
    codec = codecs.lookup(decoding.codec)
    if decoding.codec.startswith("utf-32"):  # whose mark webencodings would take for that of UTF-16
        return codec.incrementaldecoder(decoding.errors)
    return webencodings.IncrementalDecoder(webencodings.Encoding(codec.name, codec), decoding.errors)


def _encoding_in_use(decoder: Any, decoding: Decoding) -> str:
    found = getattr(decoder, "encoding", None)
    return found.name if isinstance(found, webencodings.Encoding) else decoding.codec


def encoding_of(head: bytes, decoding: Decoding) -> str:
    """Return the codec of a file that starts so. It takes a byte order mark as a character like any other."""
    decoder = _decoder(replace(decoding, errors="replace"))
    decoder.decode(head, final=True)
    codec = codecs.lookup(_encoding_in_use(decoder, decoding)).name
    if codec in ("utf-16", "utf-32"):
        return f"{codec}-be" if head.startswith(codecs.BOM_UTF32_BE) else f"{codec}-le"
    return codec.removesuffix("-sig")


def _is_large_and_valid_utf8(raw: bytes) -> bool:
    """Tell whether a chunk is large and is valid UTF-8.

    A kernel is quicker than the decoder, and needs no GIL. A small file need not wait for it to load.
    """
    return len(raw) >= _LARGE_CHUNK_BYTES and _kernels.utf8.inspect(np.frombuffer(raw, np.uint8))[0]


def _utf8_chunks(
    chunks: Iterator[bytes], name: PathLike, decoding: Decoding, line_of: Callable[[str], int]
) -> Iterator[bytes]:
    """Yield the chunks as UTF-8. `line_of` gives the line that follows some text after the chunks so far."""
    head = next(chunks, b"")
    refuse_known_binary(head, name)
    decoder = _decoder(decoding)
    is_between_utf8_characters = False
    for raw in chain(filter(None, chain([head], chunks)), [b""]):
        if is_between_utf8_characters and _is_large_and_valid_utf8(raw):
            yield raw
            continue
        try:
            text = decoder.decode(raw, final=not raw)
            is_unchanged = decoding.errors in _LOSSLESS and _encoding_in_use(decoder, decoding) == "utf-8"
            chunk = raw if is_unchanged else text.encode("utf-8", decoding.errors)
        except UnicodeError as error:
            encoding = _encoding_in_use(decoder, decoding)
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = line_of(before.decode(encoding, "ignore"))
            problem = f"this is not valid {encoding}; {decoding.advice}"
            raise DataError(f"{name}, line {line}: {problem}") from error
        if raw is head:
            _refuse_nuls(text[:4096], name, decoding)
            chunk = chunk.removeprefix(codecs.BOM_UTF8) if is_unchanged else chunk
        is_between_utf8_characters = is_unchanged and raw[-1:].isascii()
        yield chunk


def _refuse_nuls(start: str, name: PathLike, decoding: Decoding) -> None:
    if not decoding.encoding and 20 * start.count("\0") > len(start):
        raise NotTextError(
            f"{name} is full of NUL bytes. If it is text in UTF-16 or UTF-32, {decoding.advice}"
        )


def text_chunks(chunks: Iterator[bytes], name: PathLike, decoding: Decoding) -> Iterator[bytes]:
    """Yield UTF-8 with LF line ends, and end the last line too. A chunk may end inside a character."""
    newlines = io.IncrementalNewlineDecoder(None, True)
    line = 1
    last = b"\n"

    def line_of(text: str) -> int:
        return line + newlines.decode(text, True).count("\n")

    for chunk in _utf8_chunks(chunks, name, decoding, line_of):
        if b"\r" in chunk or newlines.getstate()[1]:  # as Latin-1, UTF-8 passes through byte for byte
            chunk = newlines.decode(chunk.decode("latin-1")).encode("latin-1")
        if chunk:
            line += count_lines(chunk)
            last = chunk[-1:]
            yield chunk
    ends_in_a_return = newlines.getstate()[1]
    if last != b"\n" or ends_in_a_return:
        yield b"\n"


def whole_lines(
    chunks: Iterator[bytes], name: object, line_break: bytes = b"\n", limit: int = MAX_RECORD_BYTES
) -> Iterator[bytes]:
    """Regroup chunks so that each ends with a line's end."""
    pending = bytearray()
    for chunk in chunks:
        cut = chunk.rfind(line_break) + 1
        if len(pending) + (chunk.find(line_break) if cut else len(chunk)) > limit:
            raise DataError(f"{name} has a line longer than the limit of {describe_size(limit)}")
        if cut:
            yield b"".join([pending, memoryview(chunk)[:cut]])
            pending.clear()
        pending += chunk[cut:]


def text_lines(path: PathLike, decoding: Decoding = UTF8_ONLY) -> Iterator[str]:
    """Yield a file's lines without their ends."""
    for block in whole_lines(text_chunks(raw_chunks(path), path, decoding), path):
        yield from block[:-1].decode("utf-8", "surrogateescape").split("\n")
