"""The README's benchmark command runs, here on a tiny text."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.digests import files_behind

ROOT = Path(__file__).parent.parent


def run_quick_benchmark(folder, distinct_words):
    drawn = np.random.default_rng(0).integers(distinct_words, size=(800, 12))
    (folder / "corpus.txt").write_text("".join(f"w{' w'.join(map(str, line))}\n" for line in drawn))
    (command,) = re.findall(r"python (-m benchmarks.run .*)", (ROOT / "README.md").read_text("utf-8"))
    arguments = [folder / word if word in ("corpus.txt", "my_results") else word for word in command.split()]
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, encoding="utf-8")


def test_it_writes_every_quick_section(tmp_path):
    done = run_quick_benchmark(tmp_path, 600)
    assert done.returncode == 0, done.stderr
    results = tmp_path / "my_results"
    sections = {path.stem for path in results.glob("*.json")}
    assert sections == {"sgns", "reading", "counting", "svd", "sentences", "queries"}
    page = (results / "README.md").read_text("utf-8")
    assert all(f"Section `{name}`" in page for name in sections)
    (timed,) = json.loads((results / "sgns.json").read_text("utf-8"))["data"].values()
    assert timed["fastemb"]["seconds"] > 0


def test_a_text_with_too_few_words_is_refused(tmp_path):
    done = run_quick_benchmark(tmp_path, 50)
    assert done.returncode == 1
    assert "corpus.txt is too small. It has 50 words" in done.stderr


def test_a_digest_covers_what_its_section_imports():
    def behind(section):
        files = files_behind(ROOT.resolve() / "benchmarks" / "sections" / f"{section}.py")
        return {path.relative_to(ROOT.resolve()).as_posix() for path in files}

    by_name_or_import = {
        "fastemb/_search/building.py",
        "fastemb/_counts/sparse_rows.py",
        "fastemb/_saved/container.py",
    }
    assert behind("search") >= {
        *by_name_or_import,
        "fastemb/_kernels/queries/bm25.py",
        "benchmarks/harness.py",
    }
    assert behind("search").isdisjoint({"fastemb/_cli/search.py", "fastemb/_graphs/walks.py"})
    assert "fastemb/_cli/search.py" in behind("calls")
    assert "benchmarks/pecanpy_job.py" in behind("graphs")


def test_all_that_the_benchmarks_import_from_the_package_exists():
    """Most sections run only before a release, so no other test would notice that a name has moved."""
    trees = [ast.parse(path.read_text("utf-8")) for path in (ROOT / "benchmarks").rglob("*.py")]
    imports = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    for node in imports:
        if node.module.startswith("fastemb"):
            exec(ast.unparse(node), {})
