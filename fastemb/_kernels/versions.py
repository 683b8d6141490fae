"""This module names the versions of Numba that we work with. Importing it does not import Numba."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from fastemb._base.errors import FastembError

# A test holds these to the bounds in pyproject.toml.
OLDEST = (0, 61)
NEWEST = (0, 68)


class NumbaVersionError(FastembError, ImportError):
    """The installed Numba lacks something that the kernels cannot do without."""


def is_tested(version: str) -> bool:
    major_and_minor = tuple(int(number) for number in re.findall(r"\d+", version)[:2])
    return OLDEST <= major_and_minor <= NEWEST


def installed() -> str:
    return f"Numba {getattr(sys.modules.get('numba'), '__version__', 'as it is installed')}"


def advice() -> str:
    oldest = f"{OLDEST[0]}.{OLDEST[1]}"
    newest = f"{NEWEST[0]}.{NEWEST[1]}"
    requirement = f"numba>={oldest},<{NEWEST[0]}.{NEWEST[1] + 1}"
    return f'fastemb works with Numba {oldest} to {newest}, so run: pip install "{requirement}"'


@contextmanager
def needs_a_known_numba() -> Iterator[None]:
    """Wrap importing or compiling a kernel, where a Numba that differs can raise almost anything."""
    try:
        yield
    except (FastembError, MemoryError, RecursionError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise NumbaVersionError(f"cannot compile with {installed()} ({cause}); {advice()}") from error
