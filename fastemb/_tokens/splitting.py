"""A tokenizer splits text, folds words, and saves itself. No other package asks which one it has."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import DataError
from fastemb._base.words import unpack_words
from fastemb._input.archives import CHUNK_BYTES
from fastemb._input.stream import Piece, Pieces
from fastemb._input.strings import string_chunks

MAX_TOKEN_BYTES = 4096


class Tokens(NamedTuple):
    """Token i is text[offsets[i] : offsets[i + 1]], and an empty one marks a line's end."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @classmethod
    def room_for(cls, data: NDArray[np.uint8]) -> "Tokens":
        """Allocate what a kernel needs for the tokens of these bytes."""
        text = np.empty(len(data) * 3 // 2 + 16, np.uint8)  # lower case can take three bytes for two
        return cls(text, np.empty(len(data) + 2, np.int64))

    def first(self, count: int) -> "Tokens":
        return Tokens(self.text, self.offsets[: count + 1])


class ExportedRules(NamedTuple):
    """Hugging Face's tokenizers apply these `normalizers`, and then take each match of the `pattern`.

    If those cannot do all that ours does, the `shortcoming` completes a sentence about the format.
    """

    normalizers: list[dict[str, Any]]
    pattern: str
    shortcoming: str | None = None


@dataclass(frozen=True)
class Tokenizer(ABC):
    """What was made with a `version` keeps it, so that its words are found again."""

    version: int
    name: ClassVar[str]
    # Whether its user has made the tokens already, so that their case and their punctuation are meant.
    takes_prepared_text: ClassVar[bool]
    _boundaries: ClassVar[bytes] = b"\n \t\v\f\r"  # no token reaches across one of these

    @abstractmethod
    def split(self, block: bytes, *, lower: bool = True) -> Tokens:
        """Return the tokens of some UTF-8. Without `lower`, they keep their case."""

    @abstractmethod
    def fold(self, word: str) -> str:
        """Spell a word as `split` would, but keep it in one piece."""

    @property
    @abstractmethod
    def lenient(self) -> "Tokenizer":
        """This tokenizer looks again for a word that is not found as it is written."""

    @abstractmethod
    def exported_rules(self, words: Sequence[str]) -> ExportedRules:
        """Return the rules that find these words in another library."""

    @property
    def segments(self) -> bool:
        """This tells whether the tokenizer finds the words of scripts without spaces."""
        return False

    def saved(self) -> dict[str, Any]:
        return {"name": self.name, "version": self.version}

    def split_text(self, text: str) -> list[str]:
        """Return the tokens of one short text."""
        tokens = self.split(b"".join(string_chunks([[text]], "the source")))
        return unpack_words(tokens.text[: tokens.offsets[-1]], tokens.offsets[:-1])

    def last_boundary(self, data: bytes) -> int:
        """Return the last place at which `data` can be cut between tokens, or 0."""
        if data[-1:] in self._boundaries:
            return len(data)
        return next((cut for mark in self._boundaries if (cut := data.rfind(mark) + 1)), 0)


def token_blocks(pieces: Iterable[Piece], name: str, tokenizer: Tokenizer) -> Pieces:
    """Regroup a stream into blocks that end between tokens, so that a line may be of any length."""
    rest = b""
    with closing(pieces) if isinstance(pieces, Generator) else nullcontext():
        for piece in pieces:
            if not isinstance(piece, bytes):  # whole texts, which follow the end of a line
                yield piece
                continue
            data = rest + piece
            cut = tokenizer.last_boundary(data)
            if cut:
                yield data[:cut]
            rest = data[cut:]
            if not cut and len(rest) > CHUNK_BYTES:
                raise DataError(
                    f"{name} holds a token of more than {CHUNK_BYTES:,} bytes, which starts "
                    f"{rest[:30].decode(errors='ignore')!r}; is it text, with spaces between its words?"
                )
