"""Signs that a text will not give the words that its owner expects."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import warn
from fastemb._tokens.tokenizer import MAX_TOKEN_BYTES

Sampled = NDArray[np.int64]  # characters in all, in scripts without spaces and in markup; times and labels
_CHINESE, _THAI = "[\u3040-\u30ff\u3400-\u9fff]", "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"  # and their kin
_UNSPACED_RUN, _LONG_WORD = (re.compile(f"{_CHINESE}{{{a},}}|{_THAI}{{{b},}}") for a, b in ((6, 15), (3, 8)))
_TIME_SPAN = re.compile(r":\d\d[.,]\d{2,3}(?: --> |,)\d+:\d\d")
_LABEL = re.compile(r"__label__(?<!\S__label__)\S")
_EXTRA_BYTES_OF_A_RUN = 12  # six characters of three bytes; a sample with fewer needs no search
_TAG = re.compile(r"""<[a-zA-Z][\w:-]*+(?: [\w:-]++=["'][^<>\n]*+)>|</(?:[a-zA-Z][\w:-]++|p)>|<br ?/?>""")


def sample_of(block: bytes) -> Sampled:
    text = (head := block[:4096]).decode(errors="ignore")
    runs = _UNSPACED_RUN.findall(text) if len(head) - len(text) >= _EXTRA_BYTES_OF_A_RUN else []
    signs = (sum(map(len, _TAG.findall(text))), len(_TIME_SPAN.findall(text)), len(_LABEL.findall(text)))
    return np.array([len(text), sum(map(len, runs)), *signs])


def _warn_to_segment(name: str) -> None:
    warn(
        f"{name} looks like Chinese, Japanese, Thai or another script without spaces, so whole phrases "
        "would become words; segment it first (with jieba, MeCab or PyThaiNLP, for example)"
    )


def warn_if_unsegmented(name: str, texts: Sequence[str], is_word: Callable[[str], bool]) -> None:
    """For texts too short for the usual test. Most of them are unknown, and longer than most words."""
    runs = sum(1 for text in texts if " " not in text and _LONG_WORD.search(text) and not is_word(text))
    if 2 * runs > len(texts):
        _warn_to_segment(name)


def warn_about_text(name: str, sampled: Sampled, too_long: int) -> None:
    total, unspaced, markup, time_spans, labels = sampled
    if unspaced > total / 4:
        _warn_to_segment(name)
    if time_spans > total / 2000:
        warn(f"{name} looks like subtitles, whose numbers and times would become words; strip them first")
    if labels > total / 10_000:
        warn(f"{name} holds fastText's __label__ tags, which would leak into the vectors; strip them first")
    if markup > total / 200:
        warn(f"{name} holds markup such as HTML or XML tags, whose names would become words; strip it first")
    if too_long:
        warn(f"left out {too_long:,} token(s) of {name} that are longer than {MAX_TOKEN_BYTES:,} bytes")
