"""The default tokenizer finds the words of running text, and lower-cases them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from unicodedata import combining

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._tokens.characters import (
    DOTTED_I,
    INVISIBLE,
    JOINERS,
    UNSPACED,
    are_common,
    character_table,
    folded,
    ligatures,
    normalised,
    parts_words,
)
from fastemb._tokens.segmenting import last_word_boundary, segmented
from fastemb._tokens.splitting import ExportedRules, Tokenizer, Tokens

_FIRST_WORD = r"[\p{L}\p{M}\p{N}]+(?:_+[\p{L}\p{M}\p{N}]+)*"
_SECOND_WORD = rf"[\p{{L}}\p{{N}}][\p{{L}}\p{{M}}\p{{N}}]*(?:[_{JOINERS}]+[\p{{L}}\p{{M}}\p{{N}}]+)*"
# Python lower-cases a sigma that ends a word to ς, and the tokenizers library does not.
_FINAL_SIGMA = r"(?<=[\p{L}\p{M}])Σ(?![\p{L}\p{M}])"


def _ascii_forms(lower: bool) -> NDArray[np.uint8]:
    forms = np.full(256, 255, np.uint8)
    for code in range(128):
        character = chr(code)
        if character not in "_\n":
            forms[code] = ord(character.lower() if lower else character) if character.isalnum() else 0
    return forms


_ASCII_FORMS = {lower: _ascii_forms(lower) for lower in (False, True)}


def _replacing(pattern: str, content: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def _unfolding(words: Sequence[str]) -> list[dict[str, Any]]:
    """Write out the ligatures. Each step costs time, so those of letters that are hardly used stay."""
    text, forms = " ".join(words), defaultdict(list)
    for point, letters in ligatures().items():
        forms[letters].append(chr(point))
    usual = {
        letter for letter in {letters[0] for letters in forms} if 1000 * text.count(letter) >= len(words)
    }
    return [_replacing(f"[{''.join(own)}]", s) for s, own in forms.items() if s[0] in usual and s in text]


class WordTokenizer(Tokenizer):
    """A token is a run of letters, marks and digits. docs/reading-text.md has the rules of each version."""

    name = "words"
    takes_prepared_text = False

    def split(self, block: bytes, *, lower: bool = True) -> Tokens:
        data = normalised(block, self.version, lower=lower)
        tokens = Tokens.room_for(data)
        tables = (_ASCII_FORMS[lower], character_table())
        tokens = tokens.first(_kernels.tokens.split_words(data, *tables, lower, self.version, *tokens))
        return segmented(tokens) if self.segments and not block.isascii() else tokens

    @property
    def segments(self) -> bool:
        return self.version >= 4

    def fold(self, word: str) -> str:
        return folded(word, self.version)

    @property
    def lenient(self) -> Tokenizer:
        return self

    def last_boundary(self, data: bytes) -> int:
        at_a_space = super().last_boundary(data)
        if at_a_space:
            return at_a_space
        text = data.decode("utf-8", "ignore")  # the last character may be incomplete
        separators = filter(parts_words, set(text))
        cut = max(map(text.rfind, separators), default=0)
        if not cut and self.segments:
            cut = last_word_boundary(text)
        return len(text[:cut].encode())

    def exported_rules(self, words: Sequence[str]) -> ExportedRules:
        steps = [{"type": "NFC"}, _replacing(_FINAL_SIGMA, "ς"), {"type": "Lowercase"}]
        if self.version == 1:
            return ExportedRules(steps, _FIRST_WORD)
        steps = [_replacing(f"[{INVISIBLE}]", ""), *steps, _replacing(DOTTED_I, "i")]
        if self.version == 2:
            return ExportedRules(steps, _SECOND_WORD)
        characters = map(chr, range(0x800, 0x10000))
        viramas = "".join(mark for mark in characters if combining(mark) == _kernels.tokens.VIRAMA_CLASS)
        steps = [_replacing("\xad(?:\r*\n\r*|\r+)", ""), *_unfolding(words), *steps]
        return ExportedRules(steps, f"{_SECOND_WORD}(?:(?<=[{viramas}])\u200d)?", self._shortcoming(words))

    def _shortcoming(self, words: Sequence[str]) -> str | None:
        if not self.segments or not are_common(UNSPACED, words):
            return None
        return "cannot find the words of Chinese, Japanese or Thai, so texts need spaces between those words"


WORDS = WordTokenizer(4)
