"""This module looks for signs that a text will not give the words that its owner expects."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import OPTION, DataError, warn
from fastemb._base.option_records import Options
from fastemb._tokens.splitting import MAX_TOKEN_BYTES, Tokenizer

Sampled = NDArray[np.int64]  # characters in all, in scripts without spaces and in markup; times and labels
_CHINESE, _THAI = "[\u3040-\u30ff\u3400-\u9fff]", "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"  # and their kin
_UNSPACED_RUN, _LONG_WORD = (re.compile(f"{_CHINESE}{{{a},}}|{_THAI}{{{b},}}") for a, b in ((6, 15), (3, 8)))
_TIME_SPAN = re.compile(r":\d\d[.,]\d{2,3}(?: --> |,)\d+:\d\d")
_LABEL = re.compile(r"^__label__\S|(?<!\S)__label__\S+ *\r?$", re.MULTILINE)  # at either end of a line
_CHARACTERS_FOR_A_LABEL = 10_000
_BYTES_AT_A_PLACE = 1024
_EXTRA_BYTES_OF_A_RUN = 12  # six characters of three bytes; a sample with fewer needs no search
_TAG = re.compile(r"""<[a-zA-Z][\w:-]*+(?: [\w:-]++=["'][^<>\n]*+)>|</(?:[a-zA-Z][\w:-]++|p)>|<br ?/?>""")


def sample_of(block: bytes) -> Sampled:
    """Count the signs at four places, so that the first lines of a file do not speak for all of it."""
    step = max(_BYTES_AT_A_PLACE, len(block) // 4 + 1)
    sample = b"".join(block[start : start + _BYTES_AT_A_PLACE] for start in range(0, len(block), step))
    text = sample.decode(errors="ignore")
    runs = _UNSPACED_RUN.findall(text) if len(sample) - len(text) >= _EXTRA_BYTES_OF_A_RUN else []
    labels = len(_LABEL.findall(text)) if "__label__" in text else 0
    signs = (sum(map(len, _TAG.findall(text))), len(_TIME_SPAN.findall(text)), labels)
    return np.array([len(text), sum(map(len, runs)), *signs])


def _unsegmented(name: str) -> str:
    return (
        f"{name} looks like Chinese, Japanese, Thai or another script without spaces, which this tokenizer "
        "does not split, so whole phrases would become words; segment it first, or train a new model with "
        "the default tokenizer"
    )


def _labelled(name: str) -> str:
    return f"{name} holds fastText's __label__ tags, which would leak into the vectors; strip them first"


def require_splittable(name: str, sampled: Sampled, tokenizer: Tokenizer, options: Options) -> None:
    """Refuse text that needs preparing, unless the tokenizer says that it is prepared, or a run resumes."""
    if tokenizer.takes_prepared_text or "tokenizer" in options.inherited:
        return
    total, unspaced, _, _, labels = sampled
    advice = f", or set {OPTION.tokenizer} to 'whitespace' to take it as it is"
    if unspaced > total / 2 and not tokenizer.segments:
        raise DataError(_unsegmented(name) + advice)
    if labels > total / _CHARACTERS_FOR_A_LABEL:
        raise DataError(_labelled(name) + advice)


def warn_if_unsegmented(name: str, texts: Sequence[str], is_word: Callable[[str], bool]) -> None:
    """Warn if most of some short texts are unknown, lack spaces, and are longer than most words."""
    runs = sum(1 for text in texts if " " not in text and _LONG_WORD.search(text) and not is_word(text))
    if 2 * runs > len(texts):
        warn(_unsegmented(name))


def warn_about_text(name: str, sampled: Sampled, too_long: int, tokenizer: Tokenizer) -> None:
    total, unspaced, markup, time_spans, labels = sampled
    if unspaced > total / 4 and not tokenizer.segments:
        warn(_unsegmented(name))
    if time_spans > total / 2000:
        warn(f"{name} looks like subtitles, whose numbers and times would become words; strip them first")
    if labels > total / _CHARACTERS_FOR_A_LABEL:
        warn(_labelled(name))
    if markup > total / 200:
        warn(f"{name} holds markup such as HTML or XML tags, whose names would become words; strip it first")
    if too_long:
        warn(f"left out {too_long:,} token(s) of {name} that are longer than {MAX_TOKEN_BYTES:,} bytes")
