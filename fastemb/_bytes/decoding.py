"""From a file's bytes to UTF-8 with LF line ends."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from fastemb._base.atomic import PathLike
from fastemb._base.errors import OPTION, DataError
from fastemb._base.options import describe_size
from fastemb._bytes.archives import TAR_MAGIC, ZIP_MAGIC, decompressor, raw_chunks

MAX_RECORD_BYTES = 10_000_000
PARQUET_MAGIC = rb"PAR1\x15"
_ADVICE = f"set {OPTION.encoding} (such as 'cp1252' or 'utf-16-le'), or set {OPTION.errors}"
_ADVICE += " to 'replace' or 'ignore'"

_NOT_TEXT = {
    rb"%PDF-": "a PDF; extract its text first",
    ZIP_MAGIC: "a zip archive inside another or in a pipe; unpack it first",
    TAR_MAGIC: "a tar archive inside another; unpack it first",
    rb"\x80[\x02-\x05]": "a Python pickle, which fastemb never opens; "
    "if it is gensim's, write it with save_word2vec_format",
    rb"\xba\x16\x4f\x2f": "a model in fastText's own .bin format, not text",
    rb"\x93NUMPY": "a NumPy .npy array, which holds no words",
    PARQUET_MAGIC: "a Parquet file, which is read only as a plain file of texts",
    rb"\xd0\xcf\x11\xe0": "an Office document; export it as text or CSV first",
    rb"\x89PNG|\xff\xd8\xff": "an image",
}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


@dataclass(frozen=True)
class Decoding:
    """How bytes become text. A byte order mark overrules `encoding`."""

    encoding: str | None = None
    errors: str = "strict"
    advice: str = _ADVICE


UTF8_ONLY = Decoding(advice="save the file as UTF-8")
# A vocabulary may hold a word that word2vec.c cut inside a character.
ANY_BYTES = Decoding(errors="surrogateescape", advice=UTF8_ONLY.advice)


def looks_like_container(head: bytes) -> bool:
    return head[8:10] == b'{"' and head[4:8] == bytes(4)


def refuse_known_binary(head: bytes, name: PathLike) -> None:
    for magic, description in _NOT_TEXT.items():
        if re.match(magic, head):
            raise DataError(f"{name} is {description}")
    if decompressor(head):
        raise DataError(f"{name} is compressed twice; unpack it once")
    if looks_like_container(head):
        raise DataError(f"{name} is a saved model or other safetensors file, not text")


def byte_order_mark(head: bytes) -> bytes:
    return next(filter(head.startswith, _BYTE_ORDER_MARKS), b"")


def text_chunks(chunks: Iterator[bytes], name: PathLike, decoding: Decoding) -> Iterator[bytes]:
    """A chunk may end inside a character. The last line gets an end."""
    mark = byte_order_mark(head := next(chunks, b""))
    encoding, errors = _BYTE_ORDER_MARKS.get(mark) or decoding.encoding or "utf-8", decoding.errors
    if not mark:
        refuse_known_binary(head, name)
        if not decoding.encoding and head.count(b"\0", 0, 4096) * 20 > len(head[:4096]):
            raise DataError(f"{name} is full of NUL bytes. If it is text in UTF-16, {decoding.advice}")
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    newlines = io.IncrementalNewlineDecoder(None, True)
    is_unchanged = codecs.lookup(encoding).name == "utf-8" and errors in ("strict", "surrogateescape")
    line, last = 1, b"\n"
    for raw in chain(filter(None, chain([head[len(mark) :]], chunks)), [b""]):
        try:
            text = decoder.decode(raw, final=not raw)
            chunk = raw if is_unchanged else text.encode("utf-8", errors)
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line += newlines.decode(before.decode(encoding, "ignore"), True).count("\n")
            raise DataError(
                f"{name}, line {line}: this is not valid {encoding}; {decoding.advice}"
            ) from error
        if b"\r" in chunk or newlines.getstate()[1]:  # as Latin-1, UTF-8 passes through byte for byte
            chunk = newlines.decode(chunk.decode("latin-1"), not raw).encode("latin-1")
        if chunk:
            line += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))  # without the GIL
            last = chunk[-1:]
            yield chunk
    if last != b"\n":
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
            yield b"".join([pending, chunk[:cut]])
            pending.clear()
        pending += chunk[cut:]


def lines_of(chunks: Iterator[bytes], name: object, longest: int = MAX_RECORD_BYTES) -> Iterator[str]:
    """The lines of `text_chunks`, without their ends."""
    pieces = (chunk[at : at + longest] for chunk in chunks for at in range(0, len(chunk), longest))
    blocks = whole_lines(pieces, name, limit=longest)
    return chain.from_iterable(block[:-1].decode("utf-8", "surrogateescape").split("\n") for block in blocks)


def text_lines(
    path: PathLike, decoding: Decoding = UTF8_ONLY, longest: int = MAX_RECORD_BYTES
) -> Iterator[str]:
    return lines_of(text_chunks(raw_chunks(path), path, decoding), path, longest)
