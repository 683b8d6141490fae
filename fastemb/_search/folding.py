"""Keywords match without case, accents, vowel marks or width, and by their stems."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from fastemb._base.errors import OPTION, OptionError
from fastemb._base.option_records import Options, option

DEFAULT_LANGUAGE = "english"
# These are accents, Hebrew's and Arabic's vowel marks, the tatweel, and apostrophes that count as letters.
# The marks of other scripts are their vowels, without which a word is another.
_IGNORED = re.compile(
    "[\u02b9-\u02bf\u0300-\u036f\u0483-\u0489\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a"
    "\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff]"
)
_BEYOND_ASCII = re.compile(r"[^\0-\x7f][^\0-\t\v-\x7f]*")  # a run goes on through the ends of lines
_LONGEST_STEMMED = 100  # characters; some stemmers take quadratic time
_WITH_A_STROKE = re.compile(r"LATIN SMALL LETTER (\w) WITH .*")  # which Unicode does not take apart
_SPELLED_OTHERWISE = {
    "æ": "ae",
    "œ": "oe",
    "ı": "i",
    "ð": "d",
    "þ": "th",
    "й": "й",
    "ٱ": "ا",
    "ی": "ي",
    "ک": "ك",
}


class _PlainLetters(dict[int, str]):
    """This table for `str.translate` learns each character as it turns up."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        stroked = _WITH_A_STROKE.fullmatch(unicodedata.name(character, ""))
        if character in _SPELLED_OTHERWISE:
            plain = _SPELLED_OTHERWISE[character]
        elif character.isdecimal():
            plain = str(int(character))
        elif stroked:
            plain = stroked[1].lower()
        else:
            parts = unicodedata.normalize("NFKD", character).casefold()
            plain = unicodedata.normalize("NFC", _IGNORED.sub("", parts))
            if plain != character:  # a part may need the rules above
                plain = plain.translate(self)
        self[point] = plain
        return plain


_plain_letters = _PlainLetters()


def in_plain_letters(text: str) -> str:
    """Fold a text in lower case to the letters that people type when they leave the marks out."""
    return text if text.isascii() else _BEYOND_ASCII.sub(lambda run: run[0].translate(_plain_letters), text)


def checked_language(name: str, language: object) -> str | None:
    """Return the name of a language that has a stemmer, or None, which the command line spells "none"."""
    spelled = language.lower() if isinstance(language, str) else language
    if spelled is None or spelled == "none":
        return None
    if spelled == DEFAULT_LANGUAGE:
        return DEFAULT_LANGUAGE
    import Stemmer

    known = Stemmer.algorithms()
    if not isinstance(spelled, str) or spelled not in known:
        raise OptionError(
            f"{OPTION[name]} must be None or have a stemmer, not {language!r:.40}; those with one are "
            f"{', '.join(known)}. Chinese, Japanese and Thai need none, and work with any"
        )
    return spelled


@dataclass(frozen=True, kw_only=True)
class StemOptions(Options):
    language: str | None = option(
        DEFAULT_LANGUAGE, "the language by which keywords are stemmed, or none", checked_language
    )


def stemmer_for(language: str | None) -> Callable[[list[str]], list[str]]:
    """Return a function that stems words. It is new each time, as a stemmer serves one thread only."""
    if language is None:
        return list
    import Stemmer

    stemmer = Stemmer.Stemmer(language, maxCacheSize=0)

    def stems(words: list[str]) -> list[str]:
        if max(map(len, words), default=0) <= _LONGEST_STEMMED:
            return stemmer.stemWords(words)
        return [stemmer.stemWord(word) if len(word) <= _LONGEST_STEMMED else word for word in words]

    return stems
