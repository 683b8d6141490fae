"""Flags mirror the library's keywords. One that is not given is not passed, so defaults stand once."""

import argparse
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from fastemb._base import options
from fastemb._base.errors import OptionError, spelled
from fastemb._base.option_records import Options, Rule
from fastemb._base.resources import Resources
from fastemb._base.spill import DEFAULT_MEMORY
from fastemb._cli.parsing import YesOrNo
from fastemb._corpus import phrase_learning, phrases
from fastemb._input import options as file_options
from fastemb._search.similar_texts import THRESHOLDS
from fastemb._tokens import ngrams

Keywords = dict[str, Any]


def name_or_number(text: str) -> str | int:
    return int(text) if text.isascii() and text.isdigit() else text


def whole_number(text: str) -> int:
    """Parse an integer, which may be written as 2e8."""
    if re.fullmatch(r"\d+(\.\d+)?e\d\d?", text) and float(text).is_integer():
        return int(float(text))
    return int(text)


_PARSERS: dict[object, Callable[[str], object]] = {
    options.whole: whole_number,
    options.real: float,
    options.positive: float,
}
_SWITCHES = (options.switch, ngrams.ngram_lengths, phrases.phrases_or_switch)
# The keywords that belong to no record of options.
_OTHERS = {
    "init": Rule("a model to train on from, or for weighted also 'svd'", options.unchecked, ()),
    "samples": Rule("draws for estimating the objective", options.whole, ()),
    "by": Rule("meaning is the vectors' cosine (default wording)", options.choice, ([*THRESHOLDS],)),
    "threshold": Rule(
        "the lowest score of a duplicate (default {wording} by wording, {meaning} by meaning)".format(
            **THRESHOLDS
        ),
        options.real,
        (),
    ),
    "against_field": Rule("the column of --against, if it is another", file_options.names_or_numbers, ()),
    "max_pairs": Rule("more pairs than this are an error (default a million)", options.whole, ()),
    "buckets": ngrams.SubwordOptions.rules()["buckets"],
    "keyword_weight": Rule(
        "of BM25 beside the cosine; 0 gives the plain cosine (default 1)", options.real, ()
    ),
    "limit": Rule("read only the first rows", options.whole, ()),
    "vocab": Rule("a `word count` file that goes with the input", options.unchecked, ()),
    "memory": Rule(
        f"spill to disk beyond this, such as 500MB (default {DEFAULT_MEMORY}, or what fits)",
        options.unchecked,
        (),
    ),
    "temp_dir": Rule("where to spill", options.unchecked, ()),
    "threads": Rule("default: the cores this process may use", options.whole, ()),
}
RESOURCES = ("memory", "temp_dir", "threads")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(problem: object, arguments: argparse.Namespace) -> str:
    """Return the message of an error or a warning, with the command's flags for the library's keywords."""
    own = {name: flag(name) for name in (*vars(arguments), *getattr(arguments, "keywords", ()))}
    return spelled(problem, getattr(arguments, "spellings", own))


class _Lead(NamedTuple):
    group: Any
    names: tuple[str, ...]


def lead_with(parser: argparse.ArgumentParser, title: str, *names: str) -> Any:
    """Add a group at the top of the help, which takes these keywords' flags from wherever they are added."""
    group = parser.add_argument_group(title)
    parser.set_defaults(lead=_Lead(group, names))
    return group


def _add_flag(group: Any, name: str, rule: Rule, note: str = "") -> None:
    how: Keywords = {"type": _PARSERS.get(rule.check, str)}
    if rule.check in _SWITCHES:
        how = {"action": "store_true"}
    elif rule.check is options.yes_or_no:
        how = {"action": YesOrNo}
    elif rule.check is phrase_learning.several_words:
        how = {"nargs": "+", "metavar": "WORD"}
    elif rule.check is file_options.names_or_numbers:
        how = {"action": "append", "type": name_or_number, "metavar": "COLUMN"}
    elif rule.check is file_options.header_rows:
        how = {"type": int, "nargs": "?", "const": True, "metavar": "ROWS"}
    elif rule.check is options.choice:
        how = {"choices": rule.bounds[0]}
    lead = group.get_default("lead")
    if lead and name in lead.names:
        group = lead.group
    group.add_argument(flag(name), help=rule.help + note, default=argparse.SUPPRESS, **how)
    if rule.check is file_options.header_rows:
        hint = "the first row is data"
        group.add_argument(
            "--no-header", dest=name, nargs=0, const=False, default=argparse.SUPPRESS, help=hint
        )
    group.set_defaults(keywords=[*(group.get_default("keywords") or ()), name])


def _default_note(defaults: Mapping[str, object]) -> str:
    """Describe the first method's default, and then those that differ."""
    shown = {key: f"{value:g}" if isinstance(value, float) else value for key, value in defaults.items()}
    usual = next(iter(shown.values()))
    if usual is None or usual is False or usual == []:
        return ""
    return f" (default {usual}" + "".join(f"; {key} {v}" for key, v in shown.items() if v != usual) + ")"


def add_flags(parser: argparse.ArgumentParser, title: str, *sources: Options | str) -> None:
    """Add a flag for each option of a record, whose values are the defaults, and for each other keyword."""
    group = parser.add_argument_group(title)
    for source in sources:
        if isinstance(source, str):
            _add_flag(group, source, _OTHERS[source])
            continue
        for name, rule in source.rules().items():
            _add_flag(group, name, rule, _default_note({"": getattr(source, name)}))


def add_method_flags(
    parser: argparse.ArgumentParser, methods: Mapping[str, Iterable[Options]], variants: Mapping[str, Options]
) -> None:
    """Add the options of the methods' records, grouped by who takes them. `variants` have other defaults."""
    rules: dict[str, Rule] = {}
    defaults: dict[str, dict[str, object]] = {}
    for method, record in ((method, record) for method, found in methods.items() for record in found):
        for name, rule in record.rules().items():
            if name not in rules or rule.check is options.choice:  # later methods have more choices
                rules[name] = rule
            defaults.setdefault(name, {})[method] = getattr(record, name)
    groups: dict[str, Any] = {}
    for name in sorted(rules, key=lambda name: -len(defaults[name])):
        title = "every method" if len(defaults[name]) == len(methods) > 1 else ", ".join(defaults[name])
        if title not in groups:
            groups[title] = parser.add_argument_group(title)
        others = {key: getattr(record, name) for key, record in variants.items() if name in record.rules()}
        _add_flag(groups[title], name, rules[name], _default_note(defaults[name] | others))


def add_query_flags(parser: argparse.ArgumentParser, k: int) -> None:
    parser.add_argument("-k", type=int, default=k, help=f"how many to show (default {k})")
    add_json_flag(parser)


def add_columns_flag(parser: Any, meaning: str, number: int | str = "+") -> None:
    hint = f"the names, or numbers from 1, of {meaning}"
    parser.add_argument("--columns", nargs=number, type=name_or_number, metavar="COLUMN", help=hint)


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def given_flags(arguments: argparse.Namespace, *names: str) -> Keywords:
    """Return the keywords among `names`, or among all, whose flags were given."""
    return {name: value for name, value in vars(arguments).items() if name in (names or arguments.keywords)}


def resources_of(arguments: argparse.Namespace) -> Resources:
    keywords: Any = given_flags(arguments, *RESOURCES) | {"progress": not arguments.quiet}
    return Resources.of(keywords)


def require_applicable(function: Callable[..., Any], keywords: Keywords, what: str) -> None:
    unfit = [flag(name) for name in keywords if name not in inspect.signature(function).parameters]
    if unfit:
        raise OptionError(f"{', '.join(unfit)} cannot be used with {what}")
