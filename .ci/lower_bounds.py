"""Prints pip's constraints that hold each dependency at its lower bound in pyproject.toml."""

import re
import tomllib
from pathlib import Path

BOUNDED = re.compile(r"(?P<name>[\w.-]+)[^;]*>=(?P<version>[\d.]+)[^;]*(?P<marker>;.*)?")

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
for requirements in [project["dependencies"], *project["optional-dependencies"].values()]:
    for requirement in requirements:
        bounded = BOUNDED.fullmatch(requirement)
        if bounded:
            print(f"{bounded['name']}=={bounded['version']}{bounded['marker'] or ''}")
