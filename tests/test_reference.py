"""Every public name is in the reference, with its parameters, its result and its errors."""

import inspect
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

import fastemb as fe

REFERENCE = Path(__file__).parent.parent / "docs" / "reference"
PAGES = "\n".join(page.read_text("utf-8") for page in REFERENCE.glob("*.md"))
SHARED = set(re.findall(r"(?m)^### (\w+)$", (REFERENCE / "options.md").read_text("utf-8")))
NEEDS = {
    "fastemb": "fastemb",
    "fastemb.distributed": "distributed",
    "fastemb.integrations.gensim": "gensim",
    "fastemb.integrations.sklearn": "sklearn",
    "fastemb.integrations.spacy": "spacy",
    "fastemb.integrations.langchain": "langchain_core",
    "fastemb.integrations.bertopic": "bertopic",
}
CANNOT_FAIL = {"Epoch.vectors", "Evaluation.over_all_items", "unpatch"}


def public_items(module_name):
    if not find_spec(NEEDS[module_name]):
        pytest.skip(f"{NEEDS[module_name]} is not installed")
    module = import_module(module_name)
    return {name: getattr(module, name) for name in module.__all__ if name != "__version__"}


def functions_of(name, item):
    if not inspect.isclass(item):
        yield name, item
        return
    for member_name, member in inspect.getmembers(item, inspect.isfunction):
        if not member_name.startswith("_") and inspect.unwrap(member).__module__.startswith("fastemb"):
            yield f"{name}.{member_name}", member


def test_every_adapter_is_checked_here():
    folder = Path(fe.__file__).parent / "integrations"
    adapters = {f"fastemb.integrations.{path.stem}" for path in folder.glob("[!_]*")}
    assert adapters <= set(NEEDS)


@pytest.mark.parametrize("module_name", NEEDS)
def test_every_public_name_is_in_the_reference(module_name):
    listed = set(re.findall(r"(?m)^::: (\S+)$", PAGES))
    assert {f"{module_name}.{name}" for name in public_items(module_name)} <= listed


@pytest.mark.parametrize("module_name", NEEDS)
def test_docstrings_give_the_parameters_the_result_and_the_errors(module_name):
    for entry in public_items(module_name).items():
        for name, function in functions_of(*entry):
            text = inspect.getdoc(function) or ""
            signature = inspect.signature(function)
            described = set(re.findall(r"(?m)^    ([a-z]\w*|X):", text))
            parameters = set(signature.parameters) - {"self"}
            assert parameters - described <= SHARED, name
            assert described <= parameters, name
            assert ("\nReturns:" in text) == (signature.return_annotation is not None), name
            assert ("\nRaises:" in text) == (name not in CANNOT_FAIL), name
