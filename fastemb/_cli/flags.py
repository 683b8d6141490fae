"""Flags that mirror the library's keywords. One that is not given is not passed, so defaults stand once."""

import argparse
import inspect
import re
from collections.abc import Callable
from typing import Any

from fastemb._base.errors import OptionError
from fastemb._counts.windows import SIDES, WEIGHTINGS
from fastemb._evaluate.evaluation import TASKS
from fastemb._models.matching import CASES
from fastemb._models.weighting import DEFAULT_COMPONENTS
from fastemb._text.tokenizer import TOKENIZERS


def name_or_number(text: str) -> str | int:
    return int(text) if text.isascii() and text.isdigit() else text


def whole_number(text: str) -> int:
    """Also takes 2e8."""
    if re.fullmatch(r"\d+(\.\d+)?e\d\d?", text) and float(text).is_integer():
        return int(float(text))
    return int(text)


# The kind is a type, a tuple of choices, or bool for a switch.
_FLAGS: dict[str, tuple[Any, str]] = {
    "tokenizer": (
        TOKENIZERS,
        "words (the default) lower-cases and drops punctuation; whitespace only splits",
    ),
    "min_count": (whole_number, "drop words rarer than this (default 5)"),
    "max_vocab": (whole_number, "keep only this many of the most frequent words"),
    "field": (
        name_or_number,
        "the field of JSON Lines, CSV or TSV that holds the text, or its column number",
    ),
    "encoding": (str, "the files' encoding (default UTF-8, or as a byte order mark says)"),
    "errors": (("strict", "replace", "ignore"), "what to do with bytes that are not in that encoding"),
    "window": (int, "words on each side (default 5; 10 for svd)"),
    "weighting": (WEIGHTINGS, "how a pair's weight falls with distance (default linear)"),
    "side": (SIDES, "where contexts are taken (default both)"),
    "subsample": (
        float,
        "threshold for dropping frequent words; 0 keeps all (default 1e-4; svd 5e-5; count 0)",
    ),
    "dim": (int, "length of the vectors (default 100)"),
    "negatives": (int, "noise words for each pair (default 5)"),
    "noise_exponent": (float, "noise follows count to this power (default 0.75)"),
    "epochs": (int, "passes over the data (default 5)"),
    "learning_rate": (float, "the rate at the start (default 0.075; 0.065 for weighted)"),
    "update": (("shared", "classic"), "sgns: negatives for each window (the default) or for each pair"),
    "init": (str, "a model to train on from, or for weighted also 'svd'"),
    "checkpoint": (str, "save the run here at intervals, on Ctrl-C and on SIGTERM"),
    "checkpoint_interval": (float, "seconds between checkpoints (default 600)"),
    "resume": (bool, "go on from the checkpoint"),
    "shift": (float, "svd, sppmi: k in max(PMI - log k, 0) (default 1)"),
    "smoothing": (float, "svd, sppmi: exponent on the contexts' counts (default 0.75)"),
    "eigen_power": (float, "svd: power of the singular values in the word vectors (default 0.5)"),
    "solver": (("randomized", "exact"), "svd: exact is SciPy's ARPACK (default randomized)"),
    "iterations": (int, "svd: more are slower and more accurate"),
    "objective": (("sgns", "nce"), "weighted: the loss (default sgns)"),
    "count_power": (float, "weighted: draw pairs by count to this power (default 1)"),
    "updates": (whole_number, "weighted: pairs to draw in the whole run"),
    "rounds": (int, "with --scheduler: merges in an epoch"),
    "shards": (int, "with --scheduler: pieces of the text (default: one for each worker)"),
    "method": (tuple(DEFAULT_COMPONENTS), "how words are weighted in a sentence (default sif)"),
    "a": (float, "sif, subsample: the smaller, the less frequent words weigh (default 1e-3)"),
    "components": (int, "common directions to remove (default 1 for sif, 5 for usif, else 0)"),
    "frequencies": (str, "a `word count` file, or 'rank' to estimate them (default: the model's counts)"),
    "normalize": (bool, "give vectors of unit length"),
    "case": (CASES, "for cased vectors: match a token's own case (the default), or fold to lower case"),
    "task": (TASKS, "what the files test (default: recognised from the content)"),
    "case_sensitive": (bool, "match the files' words exactly"),
    "samples": (whole_number, "draws for estimating the objective"),
    "limit": (whole_number, "read only the first rows"),
    "vocab": (str, "a `word count` file that goes with the input"),
    "memory": (str, "spill to disk beyond this, such as 500MB (default 2GB)"),
    "temp_dir": (str, "where to spill"),
    "threads": (int, "default: the cores this process may use"),
    "seed": (int, "default 0"),
}
FILE_READING = ("field", "encoding", "errors")
VOCABULARY = ("tokenizer", "min_count", "max_vocab")
WINDOWS = ("window", "weighting", "side", "subsample")
RESOURCES = ("memory", "temp_dir", "threads")
SENTENCE_WEIGHTS = ("method", "a", "components", "frequencies")
_KEYWORD = re.compile(
    r"(?<![\w'/.-])(" + "|".join(name for name in _FLAGS if "_" in name) + r")(?![\w'/]|\.\w)"
)
_SETTING = re.compile(
    r"\b(set|with) (encoding|errors|field|frequencies|columns|vocab|resume|components|subsample|case)\b"
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(message: str) -> str:
    """Spell the keywords in one of the library's messages as flags."""
    return _SETTING.sub(r"\1 --\2", _KEYWORD.sub(lambda match: flag(match[1]), message))


def add_flags(parser: argparse.ArgumentParser, title: str, *names: str) -> None:
    group = parser.add_argument_group(title)
    for name in names:
        kind, text = _FLAGS[name]
        how: dict[str, Any] = (
            {"action": "store_true"}
            if kind is bool
            else {"choices": kind}
            if isinstance(kind, tuple)
            else {"type": kind}
        )
        group.add_argument(flag(name), help=text, default=argparse.SUPPRESS, **how)


def add_query_flags(parser: argparse.ArgumentParser, k: int) -> None:
    parser.add_argument("-k", "--k", type=int, default=k, help=f"how many to show (default {k})")
    add_json_flag(parser)


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def given_flags(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The keywords among `names`, or among all, whose flags were given."""
    return {name: value for name, value in vars(arguments).items() if name in (names or _FLAGS)}


def require_applicable(function: Callable[..., Any], keywords: dict[str, Any], what: str) -> None:
    if unfit := [flag(name) for name in keywords if name not in inspect.signature(function).parameters]:
        raise OptionError(f"{', '.join(unfit)} cannot be used with {what}")
