"""pyproject.toml and the manual's Dockerfile install what the package needs."""

import re
import shutil
import tomllib
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from fastemb._kernels import versions

ROOT = Path(__file__).parent.parent
NUMBAS = [f"0.{minor}.1" for minor in range(50, 100)]


def allowed_numbas(system, machine):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    platform = {"sys_platform": system, "platform_machine": machine, "python_version": "3.13"}
    allowed = NUMBAS
    for requirement in map(Requirement, project["dependencies"]):
        if requirement.name == "numba" and (not requirement.marker or requirement.marker.evaluate(platform)):
            allowed = list(requirement.specifier.filter(allowed))
    return allowed


@pytest.mark.parametrize("platform", [("linux", "x86_64"), ("darwin", "arm64"), ("win32", "AMD64")])
def test_pip_allows_the_numbas_that_our_messages_name(platform):
    assert allowed_numbas(*platform) == [version for version in NUMBAS if versions.is_tested(version)]


def test_an_intel_mac_gets_the_last_numba_with_a_wheel():
    assert allowed_numbas("darwin", "x86_64")[-1] == "0.62.1"


def test_the_dockerfile_copies_all_that_the_wheel_needs(tmp_path):
    manual = (ROOT / "docs" / "deployment.md").read_text("utf-8")
    for arguments in re.findall(r"(?m)^COPY (.+)", manual):
        *sources, destination = arguments.split()
        folder = tmp_path / destination.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        for source in (ROOT / name for name in sources):
            if source.is_dir():
                shutil.copytree(source, folder, dirs_exist_ok=True)
            else:
                shutil.copy(source, folder)
    (installed,) = re.findall(r"(?m)^RUN pip install /(\S+)", manual)
    (wheel,) = WheelBuilder(str(tmp_path / installed)).build(versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert "fastemb/_kernels/jit.py" in names
    assert not [name for name in names if "__pycache__" in name]  # where a clone keeps its kernels
