"""These tokenizers only split at some bytes, and change nothing."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._input.token_lists import TOKEN_BREAK, TOKEN_LIST_BREAK
from fastemb._tokens.splitting import ExportedRules, Tokenizer, Tokens
from fastemb._tokens.word_tokenizer import WORDS, WordTokenizer

_WORDS_WITHOUT_SEGMENTS = WordTokenizer(3)
ASCII_SPACE = b" \t\n\r\v\f"


def _byte_classes(separators: bytes, line_break: bytes) -> NDArray[np.uint8]:
    classes = np.zeros(256, np.uint8)
    classes[list(separators)] = 1
    classes[ord(line_break)] = 2
    return classes


class WhitespaceTokenizer(Tokenizer):
    """From version 2 on, a raw query in a script without spaces is segmented to find its words."""

    name = "whitespace"
    takes_prepared_text = True
    _classes: ClassVar[NDArray[np.uint8]] = _byte_classes(ASCII_SPACE, b"\n")

    def split(self, block: bytes, *, lower: bool = True) -> Tokens:
        data = np.frombuffer(block, np.uint8)
        tokens = Tokens.room_for(data)
        return tokens.first(_kernels.tokens.split_plain(data, self._classes, *tokens))

    def fold(self, word: str) -> str:
        return word

    @property
    def lenient(self) -> Tokenizer:
        return WORDS if self.version >= 2 else _WORDS_WITHOUT_SEGMENTS

    def exported_rules(self, words: Sequence[str]) -> ExportedRules:
        return ExportedRules([], r"[^ \t\n\r\x0B\f]+")


class ListTokenizer(WhitespaceTokenizer):
    """This one takes apart a stream of token lists, in which the tokens are marked already."""

    name = "lists"
    _classes = _byte_classes(TOKEN_BREAK, TOKEN_LIST_BREAK)
    _boundaries = TOKEN_LIST_BREAK + TOKEN_BREAK


WHITESPACE = WhitespaceTokenizer(2)
LISTS = ListTokenizer(1)
