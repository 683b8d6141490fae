"""Signs that a text will not give the words that its owner expects."""

import re

import numpy as np
from numpy.typing import NDArray

from fastemb._base.errors import warn
from fastemb._tokens.tokenizer import MAX_TOKEN_BYTES

Sampled = NDArray[np.int64]  # characters: in all, in scripts without spaces, and in markup
_UNSPACED_RUN = re.compile("[\u3040-\u30ff\u3400-\u9fff]{6,}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{15,}")
_EXTRA_BYTES_OF_A_RUN = 12  # six characters of three bytes; a sample with fewer needs no search
_TAG = re.compile(r"""<[a-zA-Z][\w:-]*+(?: [\w:-]++=["'][^<>\n]*+)>|</(?:[a-zA-Z][\w:-]++|p)>|<br ?/?>""")


def sample_of(block: bytes) -> Sampled:
    text = (head := block[:4096]).decode(errors="ignore")
    runs = _UNSPACED_RUN.findall(text) if len(head) - len(text) >= _EXTRA_BYTES_OF_A_RUN else []
    return np.array([len(text), sum(map(len, runs)), sum(map(len, _TAG.findall(text)))])


def warn_about_text(name: str, sampled: Sampled, too_long: int) -> None:
    total, unspaced, markup = sampled
    if unspaced > total / 4:
        warn(
            f"{name} looks like Chinese, Japanese, Thai or another script without spaces, so whole phrases "
            "would become words; segment it first (with jieba, MeCab or PyThaiNLP, for example)"
        )
    if markup > total / 200:
        warn(f"{name} holds markup such as HTML or XML tags, whose names would become words; strip it first")
    if too_long:
        warn(f"left out {too_long:,} token(s) of {name} that are longer than {MAX_TOKEN_BYTES:,} bytes")
