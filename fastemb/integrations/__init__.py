"""These modules adapt fastemb to other libraries. Each needs the extra of its name."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    if name not in ("bertopic", "gensim", "langchain", "sklearn", "spacy"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
