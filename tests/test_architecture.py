"""The code and its tests follow the rules of docs/architecture.md."""

import ast
import inspect
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import fastemb as fe
from fastemb._cli.main import main
from fastemb._cli.train import _METHODS

PACKAGE = Path(fe.__file__).parent
TESTS = Path(__file__).parent
INTERNALS = PACKAGE / "_kernels" / "internals"
OTHER_LIBRARIES = {"_asdict", "_replace", "_get_next_alpha", "_log_epoch_end"}
LAYERS = [
    "_base",
    "_kernels",
    "_optimisers",
    "_input",
    "_saved",
    "_tokens",
    "_corpus",
    "_counts",
    "_ranking",
    "_models",
    "_sentences",
    "_explicit",
    "_train",
    "_encoders",
    "_duplicates",
    "_search",
    "_graphs",
    "_formats",
    "_cleaning",
    "_evaluate",
    "integrations",
    "distributed",
    "_cli",
]


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_package_imports_only_from_those_above_it(layer):
    names = [name.split(".") for path in (PACKAGE / layer).rglob("*.py") for name in imported_modules(path)]
    assert {name[1] for name in names if name[0] == "fastemb"} <= set(LAYERS[: LAYERS.index(layer) + 1])
    assert any(name[0] in ("numba", "llvmlite") for name in names) == (layer == "_kernels")


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions and for type checkers count too."""
    paths = {".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts): p for p in PACKAGE.rglob("*.py")}
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    needs = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imported_modules(path)}
        for module, path in paths.items()
    }
    assert "fastemb._corpus.phrases" in needs["fastemb._corpus.corpus"]
    TopologicalSorter(needs).prepare()


def test_no_folder_is_a_drawer():
    sizes = Counter(path.parent.name for path in PACKAGE.rglob("*.py"))
    assert [folder for folder, files in sizes.items() if files > 20] == ["_cli"]


def test_each_package_has_its_folder_of_tests():
    """Without its `__init__.py`, pytest would put a folder on `sys.path`."""
    folders = [TESTS / path.parent.name.removeprefix("_") for path in PACKAGE.glob("*/__init__.py")]
    assert folders
    assert [folder.name for folder in folders if not any(folder.glob("test_*.py"))] == []
    assert [path for path in TESTS.rglob("test_*.py") if not path.with_name("__init__.py").exists()] == []


def test_no_test_file_imports_another():
    """Helpers may not import one either."""
    test_files = {path.stem for path in TESTS.rglob("test_*.py")}
    imports = [(path, name) for path in TESTS.rglob("*.py") for name in imported_modules(path)]
    assert [(path, name) for path, name in imports if test_files & set(name.split("."))] == []


def test_numbas_internals_are_used_in_one_folder():
    public = ("numba", "numba.types", "numba.extending.intrinsic", "llvmlite", "llvmlite.ir")
    users = {
        path.parent
        for path in PACKAGE.rglob("*.py")
        for name in imported_modules(path)
        if name.startswith(("numba", "llvmlite")) and name not in public
    }
    users |= {path.parent for path in PACKAGE.rglob("*.py") if "numba.core" in path.read_text("utf-8")}
    assert users == {INTERNALS}


def test_no_module_reaches_into_anothers_private_attributes():
    reach_ins = []
    for path in set(PACKAGE.rglob("*.py")) - set(INTERNALS.glob("*.py")):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        private = [n for n in nodes if isinstance(n, ast.Attribute) and n.attr[0] == "_" != n.attr[1]]
        own = {n.attr for n in private if getattr(n.value, "id", None) == "self"} | OTHER_LIBRARIES
        own |= {n.name for n in nodes if isinstance(n, ast.FunctionDef)}
        reach_ins += [f"{path.name}:{n.lineno}: {n.attr}" for n in private if n.attr not in own]
    assert not reach_ins


@pytest.mark.parametrize("method", _METHODS)
def test_signatures_follow_their_records(method):
    train, records = _METHODS[method]
    parameters = inspect.signature(train).parameters
    for record in records:
        for name, default in record.saved().items():
            assert parameters[name].default in (None, default), name


def test_the_help_shows_the_records_defaults(capsys):
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    assert "words on each side (default 5; svd 10; glove 10)" in " ".join(capsys.readouterr().out.split())


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py"))
    classes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    uses = Counter(node.name.lstrip("_") for node in classes)
    assert [name for name, count in uses.items() if count > 1] == []
