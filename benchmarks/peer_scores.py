"""This module keeps the scores of the peers' long runs, each with its version, options and input."""

import hashlib
import json
import os
import subprocess
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from importlib import metadata
from pathlib import Path
from typing import Any

FILE_NAME = "peer-scores.json"


def _checksum(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _version(peer: str) -> str:
    """Return the version of a peer, which is a Python package or a program.

    A program states no version, so that of its Debian package stands in, or else its source's checksum.
    """
    if os.sep not in peer:
        return f"{peer} {metadata.version(peer)}"
    with suppress(OSError, subprocess.CalledProcessError):
        owner = subprocess.check_output(["dpkg-query", "-S", peer], text=True, stderr=subprocess.DEVNULL)
        return " ".join(subprocess.check_output(["dpkg-query", "-W", owner.split(":")[0]], text=True).split())
    source = Path(f"{peer}.c") if Path(f"{peer}.c").exists() else Path(peer)
    return f"{source.name} {_checksum(source)}"


def conditions_of(job: str, peer: str, parameters: dict[str, Any]) -> dict[str, Any]:
    options = {
        name: value for name, value in parameters.items() if name not in ("text", "program", "threads")
    }
    return {"job": job, "options": options, "version": _version(peer), "input": _checksum(parameters["text"])}


class PeerScores:
    def __init__(self, folder: Path, *, rerun: bool) -> None:
        self._path, self._rerun = folder / FILE_NAME, rerun
        self._records = json.loads(self._path.read_text("utf-8")) if self._path.exists() else []

    def of(self, job: str, peer: str, parameters: dict[str, Any], run: Callable[[], dict[str, Any]]) -> Any:
        conditions = conditions_of(job, peer, parameters)
        same = [record for record in self._records if conditions.items() <= record.items()]
        if same and not self._rerun:
            return same[0]["scores"]
        scores = {name: value for name, value in run().items() if not name.endswith(("seconds", "peak_mb"))}
        outdated = {name: value for name, value in conditions.items() if name != "version"}
        self._records = [record for record in self._records if not outdated.items() <= record.items()]
        self._records.append(conditions | {"date": date.today().isoformat(), "scores": scores})
        self._path.write_text(json.dumps(self._records, indent=1) + "\n", "utf-8")
        return scores
