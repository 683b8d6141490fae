"""A section's digest covers the code that it imports, directly or through other modules."""

import ast
import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.harness import ROOT

_PACKAGE = ROOT / "fastemb"
_KERNELS = _PACKAGE / "_kernels"
# These two list all the modules below them, so only the names that others take from them are followed.
_CATALOGUES = (_PACKAGE / "__init__.py", _KERNELS / "__init__.py")


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


@cache
def _code_of(path: Path) -> str:
    """Return the file's code without what cannot change a result: its layout, comments and docstrings."""
    tree = ast.parse(path.read_text("utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return ast.unparse(tree)


def _imported_names(path: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _named_modules(path: Path) -> Iterator[str]:
    """Yield what the file reaches without an import: public names, the command, and the jobs' scripts."""
    code = _code_of(path)
    public = {name.rpartition(".")[2]: name for name in _imported_names(_PACKAGE / "__init__.py")}
    yield from (public[name] for name in re.findall(r"\b(?:fe|fastemb)\.(\w+)", code) if name in public)
    yield from (f"benchmarks.{name}" for name in re.findall(r"\b(\w+_job)(?:\.py)?'", code))
    if "'-m', 'fastemb'" in code:
        yield from (f"fastemb._cli.{command.stem}" for command in (_PACKAGE / "_cli").glob("*.py"))


def _file_of(name: str) -> Path | None:
    """Return the project's file that is this module, or that defines this name."""
    for module in (name, name.rpartition(".")[0]):
        base = ROOT.joinpath(*module.split("."))
        for path in (base.with_name(f"{base.name}.py"), base / "__init__.py"):
            if module and path.is_file():
                return path
    return None


@cache
def _needs(path: Path) -> set[Path]:
    if path in _CATALOGUES:
        return set()
    files = set(map(_file_of, [*_imported_names(path), *_named_modules(path)]))
    for kernel in set(re.findall(r"\b_kernels\.(\w+)", _code_of(path))):
        files.update(_KERNELS.rglob(f"{kernel}.py"))
    return {file for file in files if file is not None}


def files_behind(path: Path) -> set[Path]:
    found = {path}
    waiting = [path]
    while waiting:
        new = _needs(waiting.pop()) - found
        found |= new
        waiting += new
    return found


def digest_of(path: Path) -> str:
    code = "".join(map(_code_of, sorted(files_behind(path).difference(_CATALOGUES))))
    return hashlib.sha256(code.encode()).hexdigest()[:12]
