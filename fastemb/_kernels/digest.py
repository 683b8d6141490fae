"""A digest names a kernel in the cache. It changes with the code and the constants that the kernel uses."""

import hashlib
import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from fastemb._kernels.internals import machine_code


def _codes(code: CodeType) -> list[CodeType]:
    return [code, *(inner for c in code.co_consts if isinstance(c, CodeType) for inner in _codes(c))]


def _used_by(function: FunctionType) -> list[Any]:
    """Return the function's code without line numbers, and all that it may name in any of our modules."""
    codes, scope = _codes(function.__code__), function.__globals__
    names = [name for code in codes for name in code.co_names]
    modules = [scope[name] for name in names if isinstance(scope.get(name), ModuleType)]
    scopes = [scope, *(vars(module) for module in modules if module.__name__.startswith(__package__))]
    return [
        [(code.co_code, code.co_consts, code.co_names, code.co_varnames) for code in codes],
        [scope[name] for scope in scopes for name in names if name in scope],
        [cell.cell_contents for cell in function.__closure__ or ()],
        (function.__defaults__, function.__kwdefaults__, function.__annotations__),
    ]


def _described(value: Any, seen: set[object]) -> Iterator[str]:
    value = machine_code.definition_of(value)
    if isinstance(value, dict):
        value = sorted(value.items(), key=lambda item: item[0])
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    if isinstance(value, tuple | list):
        yield str(len(value))
        for item in value:
            yield from _described(item, seen)
    elif isinstance(value, FunctionType | type) and value.__module__.startswith(__package__):
        yield value.__name__
        if value not in seen:
            seen.add(value)
            if isinstance(value, type):
                parts = [getattr(value, "_fields", ()), *filter(inspect.isfunction, vars(value).values())]
            else:
                parts = _used_by(inspect.unwrap(value))
            yield from _described(parts, seen)
    elif isinstance(value, CodeType | ModuleType) or inspect.isroutine(value):
        yield getattr(value, "__name__", "")  # its repr has an address or a path
    else:
        yield repr(value.tolist() if isinstance(value, np.ndarray) else value)


def digest_of(*parts: object) -> str:
    return hashlib.sha256("\0".join(_described(parts, set())).encode()).hexdigest()[:12]
