"""This parser refuses a flag of one value that is given twice, where argparse would drop the first."""

import argparse
import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import Any


def _require_first_use(action: argparse.Action, namespace: argparse.Namespace) -> None:
    used = vars(namespace).setdefault("used_flags", set())
    if action.dest in used:
        raise argparse.ArgumentError(action, "given twice, but it takes only one value")
    used.add(action.dest)


class _StoreOnce(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, flag: Any = None) -> None:
        _require_first_use(self, namespace)
        setattr(namespace, self.dest, self.const if self.nargs == 0 else values)


class YesOrNo(argparse.BooleanOptionalAction):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, flag: Any = None) -> None:
        _require_first_use(self, namespace)
        super().__call__(parser, namespace, values, flag)


class CommandParser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _StoreOnce)

    def parse_known_args(self, args: Sequence[str] | None = None, namespace: Any = None) -> Any:  # type: ignore[override]
        """Let `--header` take the next word only if that is a number, and not if it is a file."""
        words = [*(sys.argv[1:] if args is None else args), ""]
        settled = [
            "--header=1" if word == "--header" and not following.isdecimal() else word
            for word, following in pairwise(words)
        ]
        return super().parse_known_args(settled, namespace)
