"""The README's benchmark command runs, here on a tiny text."""

import re
import subprocess
import sys
from pathlib import Path

from samples import topical_lines

ROOT = Path(__file__).parent.parent


def test_the_readmes_quick_benchmark(tmp_path):
    (command,) = re.findall(r"python (-m benchmarks.run .*)", (ROOT / "README.md").read_text("utf-8"))
    text = tmp_path / "corpus.txt"
    results = tmp_path / "my_results"
    text.write_text("\n".join(topical_lines()))
    arguments = [{"corpus.txt": text, "my_results": results}.get(word, word) for word in command.split()]
    done = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
