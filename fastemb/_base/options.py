"""Each of these functions checks a keyword option, and returns its value as a plain Python object."""

import math
import numbers
import re
from collections.abc import Collection, Mapping
from typing import SupportsFloat

import numpy as np

from fastemb._base.errors import OPTION, OptionError

_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def whole(name: str, value: object, low: int = 1, high: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise OptionError(f"{OPTION[name]} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)


def is_finite(value: SupportsFloat) -> bool:
    try:
        return math.isfinite(value)
    except OverflowError:  # an integer that no float holds
        return False


def real(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not is_finite(value):
        raise OptionError(f"{OPTION[name]} must be a finite number, not {value!r:.60}")
    if not low <= float(value) <= high:
        bounds = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise OptionError(f"{OPTION[name]} must be {bounds}, not {value!r}")
    return float(value)


def positive(name: str, value: object) -> float:
    number = real(name, value)
    if number <= 0:
        raise OptionError(f"{OPTION[name]} must be above 0, not {value!r}")
    return number


def choice(name: str, value: object, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise OptionError(f"{OPTION[name]} must be one of {', '.join(allowed)}, not {value!r}")
    return value


def switch(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise OptionError(f"{OPTION[name]} must be True or False, not {value!r:.60}")
    return bool(value)


def yes_or_no(name: str, value: object) -> bool:
    """Check a boolean option whose flag also has a form with --no-."""
    return switch(name, value)


def unchecked(name: str, value: object) -> object:
    """Accept any value, for an option such as a path that only the code which uses it can check."""
    return value


def random_seed(value: object) -> int:
    return whole("seed", value, 0, 2**63 - 1)


def byte_size(value: object) -> int:
    """Return the bytes in a `memory` option, which is a number or text such as "256MB" or "2GiB"."""
    if not isinstance(value, str):
        return whole("memory", value, 1, 2**62)
    match = _SIZE.fullmatch(value)
    if not match or float(match[1]) == 0:
        raise OptionError(f"memory must be a size such as '256MB' or '2GB', not {value!r}")
    power = "kmgt".index(match[2].lower()) + 1 if match[2] else 0
    return math.ceil(float(match[1]) * (1024 if match[3] else 1000) ** power)


def describe_size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def refuse(options: Mapping[str, object], reason: str) -> None:
    """Refuse those of the options that are given, which means that they are not None."""
    names = [OPTION[name] for name, value in options.items() if value is not None]
    if names:
        raise OptionError(f"{', '.join(names)} cannot be used here: {reason}")
