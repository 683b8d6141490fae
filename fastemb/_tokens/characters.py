"""This module has the Unicode rules of the "words" tokenizer, and the tables in which kernels get them."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from itertools import filterfalse, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastemb import _kernels
from fastemb._tokens.key_table import key_table

JOINERS = "\u200c\u200d"
# Unicode's default ignorable code points, but for the joiners and the zero-width space, which parts words.
INVISIBLE = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
# These are Thai, Lao, Burmese, Khmer, kana and Han, without their punctuation.
UNSPACED = re.compile(
    "[\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u0edc-\u0edf\u1000-\u103f\u1050-\u108f\u1780-\u17d3\u17d7\u17dc"
    "\u3005-\u3007\u3041-\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af]"
)
# Any symbol in the blocks of the emoji counts, also one that is newer than this Python's Unicode.
_PICTURE = re.compile("[\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\U0001f000-\U0001f3fa\U0001f400-\U0001faff]")
DOTTED_I = "i\u0307"  # what Python makes of the Turkish İ

_INVISIBLE = re.compile(f"[{INVISIBLE}]")
_DIVISION = re.compile("\xad\r+")  # of a word, at the end of a line within a text
_SINCE_THE_THIRD = re.compile("\xad\r|[\ufb00-\ufefc]")
_MANY_MARKS = re.compile(r"[^\w\0-\x7f]{32,}")
# Letters that NFC may join to the one before: Hangul vowels and finals, and Kirat Rai vowels.
_COMPOSING_LETTERS = re.compile("[\u1161-\u1175\u11a8-\u11c2\U00016d67\U00016d68]")
_WORDS_IN_A_SAMPLE = 10_000
_WORDS_FOR_A_STRAY_ONE = 50
_SAMPLE_BYTES = 1 << 16
_NO_PAIRS = np.zeros((1, 2), np.int64)
# Filled as characters turn up: describing all of Unicode would add a second to every start.
_table = np.zeros(0x110000, np.int64)


@functools.cache
def ligatures() -> dict[int, str]:
    """Return the letters of each ligature and Arabic presentation form, as PDF files have them."""
    forms = map(chr, [*range(0xFB00, 0xFE00), *range(0xFE70, 0xFEFD)])
    unfolded = {ord(form): unicodedata.normalize("NFKC", form) for form in forms if form.isalpha()}
    return {
        point: letters for point, letters in unfolded.items() if " " not in letters and letters != chr(point)
    }


def are_common(characters: re.Pattern[str], words: Sequence[str]) -> bool:
    """Tell whether a vocabulary has more words of these characters than the stray names in any large text."""
    sample = words[:: len(words) // _WORDS_IN_A_SAMPLE + 1]
    return _WORDS_FOR_A_STRAY_ONE * sum(1 for word in sample if characters.search(word)) > len(sample)


def in_word(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"


def parts_words(character: str) -> bool:
    return not (in_word(character) or character in f"_{JOINERS}" or _INVISIBLE.match(character))


def _in_order(marks: re.Match[str]) -> str:
    parts = "".join(unicodedata.normalize("NFD", character) for character in marks[0])
    runs = groupby(parts, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)


def composed(text: str) -> str:
    """Return a text's NFC. Long runs of marks are sorted first, as unicodedata would take quadratic time."""
    return text if text.isascii() else unicodedata.normalize("NFC", _MANY_MARKS.sub(_in_order, text))


def _cleaned(text: str, version: int) -> str:
    if text.isascii():
        return text
    if version >= 3 and _SINCE_THE_THIRD.search(text):
        text = _DIVISION.sub("", text).translate(ligatures())
    return composed(_INVISIBLE.sub("", text) if version >= 2 else text)


def folded(text: str, version: int) -> str:
    """Spell a word as that version of the "words" tokenizer does."""
    lowered = _cleaned(text, version).lower()
    return lowered.replace(DOTTED_I, "i") if version >= 2 else lowered


@functools.cache
def _pairs() -> tuple[set[str], NDArray[np.int64]]:
    """Return the characters that NFC joins to the one before, and the table of what such pairs become."""
    found = {}
    is_undivided = functools.partial(unicodedata.is_normalized, "NFD")
    for whole in filterfalse(is_undivided, map(chr, range(0x80, 0x20000))):
        if unicodedata.is_normalized("NFC", whole):
            parts = unicodedata.normalize("NFD", whole)
            found[unicodedata.normalize("NFC", parts[:-1]), parts[-1]] = ord(whole)
    found = {pair: point for pair, point in found.items() if len(pair[0]) == 1}
    keys = [_kernels.normalising.pair_key(ord(first), ord(second)) for first, second in found]
    return {second for _, second in found}, key_table(np.array(keys), np.array([*found.values()]))


def _learn(text: str) -> None:
    bits = _kernels.normalising
    for character in set(text):
        if _table[ord(character)]:
            continue
        lower, parts = character.lower(), unicodedata.normalize("NFD", character)
        _learn(unicodedata.normalize("NFC", parts[:-1]))  # the kernel composes it by way of this
        is_mark = unicodedata.category(character)[0] == "M"
        composes = (is_mark or _COMPOSING_LETTERS.match(character) is not None) and parts[0] in _pairs()[0]
        is_regular = (
            len(lower) == 1
            and character != "Σ"  # its lower case depends on its place in the word
            and unicodedata.is_normalized("NFC", character)
            and not (composes and parts != character)
            and not (ord(character) >= 0xFB00 and ord(character) in ligatures())
        )
        flags = (
            bits.KNOWN | bits.IN_WORD * in_word(character) | bits.REGULAR * is_regular | bits.MARK * is_mark
        )
        flags |= bits.INVISIBLE * bool(_INVISIBLE.match(character)) | bits.COMPOSES * composes
        flags |= bits.COMBINES * bool(unicodedata.combining(character))
        flags |= bits.PLAIN * (lower == character and character not in f"_\n{JOINERS}")
        if in_word(character):
            flags |= bits.UNSPACED * bool(UNSPACED.match(character)) | bits.DIGIT * character.isdecimal()
        else:
            is_picture = bool(_PICTURE.match(character))
            is_symbol = (
                is_picture or unicodedata.category(character) in ("Sm", "Sc", "So") or character in "‰‱％"
            )
            flags |= bits.PICTURE * is_picture | bits.SYMBOL * is_symbol
        _table[ord(character)] = ord(lower[0]) | flags | unicodedata.combining(parts[-1]) << bits.CLASS_SHIFT


def character_table() -> NDArray[np.int64]:
    """Return the table of characters, which covers ASCII and all that `normalised` has returned."""
    if not _table[0]:
        _learn("".join(map(chr, range(1, 128))))
        _learn("\0")  # last, as it marks ASCII as done
    return _table


def _composed_by_kernel(block: bytes, version: int) -> tuple[NDArray[np.uint8], list[list[int]]]:
    """Return the composed text, and the spans of it that the kernel passes on."""
    out, spans = np.empty(len(block) + 8, np.uint8), np.empty((len(block) // 256 + 1, 2), np.int64)
    pairs = _pairs()[1] if _pairs.cache_info().currsize else _NO_PAIRS  # the first mark is Python's
    length, count = _kernels.normalising.compose(
        np.frombuffer(block, np.uint8), character_table(), pairs, version, out, spans
    )
    return out[:length], spans[:count].tolist()


def normalised(block: bytes, version: int, *, lower: bool) -> NDArray[np.uint8]:
    """Return a text that the character table can lower-case. Python settles what the kernel passes on."""
    if block.isascii():
        return np.frombuffer(block, np.uint8)
    out, spans = _composed_by_kernel(block, version)
    if sum(stop - start for start, stop in spans) > _SAMPLE_BYTES:  # likely a script that is new to the table
        sample = b"".join(out.data[start:stop] for start, stop in spans)[:_SAMPLE_BYTES].decode(
            errors="ignore"
        )
        _learn(sample + composed(sample))
        out, spans = _composed_by_kernel(block, version)
    pieces: list[Any] = []
    done = 0
    for start, stop in spans:
        raw = str(out.data[start:stop], "utf-8")
        cased = _cleaned(raw, version)
        text = folded(cased, version) if lower else cased
        _learn(raw + cased + text)
        pieces += [out[done:start], np.frombuffer(text.encode(), np.uint8)]
        done = stop
    return np.concatenate([*pieces, out[done:]]) if pieces else out
