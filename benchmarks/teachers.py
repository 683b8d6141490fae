"""This module calls the peers in benchmarks/transformers_job.py."""

import hashlib
import json
import re
import subprocess
import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import ROOT, Bench
from fastemb._input.decoding import text_lines

_SHORT_SENTENCE = re.compile(r"(?:^|(?<=[a-z]{2}\. ))[A-Z][^\s.]*(?: [^\s.]+){4,19}\.(?= [A-Z]|$)")


def run_peer(bench: Bench, task: str, given: Any, out: Path) -> None:
    source = bench.scratch / "given.json"
    source.write_text(json.dumps(given), "utf-8")
    script = ROOT / "benchmarks" / "transformers_job.py"
    command = [bench.programs["transformers"], "-P", script, task, source, out, str(bench.threads)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def rows_of(bench: Bench, texts: list[str], task: str = "teach") -> np.ndarray:
    """Return a peer's vectors of the texts, by default those of the teacher.

    They take minutes to compute, so they are kept in the temporary folder, under the texts' digest.
    """
    digest = hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]
    path = Path(tempfile.gettempdir()) / f"fastemb-{task}-{digest}.npy"
    if not path.exists():
        run_peer(bench, task, texts, path)
    return np.load(path)


def short_sentences(text: Path, count: int) -> list[str]:
    """Return the text's first `count` sentences that have 5 to 20 words."""
    return [*islice((found for line in text_lines(text) for found in _SHORT_SENTENCE.findall(line)), count)]
