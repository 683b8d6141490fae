"""This module adjusts the code that runs between Python and a compiled kernel."""

from collections import OrderedDict
from typing import Any


def fix_signature(dispatcher: Any) -> None:
    """Make later calls convert their arguments to the compiled signature, and never compile another."""
    dispatcher.disable_compile()
    # Numba walks through these when it meets new types. An OrderedDict would hash each key in Python as it
    # goes, and turn a Ctrl-C at that moment into a KeyError.
    if isinstance(getattr(dispatcher, "overloads", None), OrderedDict):
        dispatcher.overloads = dict(dispatcher.overloads)
