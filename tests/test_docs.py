"""Every Python example and every `fastemb` command in the docs runs, in order, on small stand-in files."""

import gzip
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastemb as fe
from fastemb._cli.main import main
from tests.samples import topical_lines

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if re.search(r"(?m)^(```python|fastemb )", page.read_text("utf-8"))
]
NAMES = {"cat0": "cat", "cat1": "dog", "sea0": "physics", "law0": "man", "law1": "king", "law2": "woman"}


def write_stand_ins():
    lines = [" ".join(NAMES.get(word, word) for word in line.split()) for line in topical_lines()]
    lines += [
        " ".join(f"filler{i}" for i in row) for row in np.random.default_rng(0).integers(400, size=(900, 12))
    ]
    lines += ["new york"] * 30
    for name in ("corpus.txt", "more.txt", "sentences.txt"):
        Path(name).write_text("\n".join(lines))
    Path("news.jsonl.gz").write_bytes(
        gzip.compress("".join(f'{{"story": "{line}"}}\n' for line in lines).encode())
    )
    np.save("rows.npy", np.random.default_rng(0).normal(size=(len(lines), 8)))
    Path("tickets.csv").write_text(
        "id,text,category,answer\n"
        + "".join(f"T-{i},{lines[i]},kind {i % 3},{lines[i + 1]}\n" for i in range(60))
    )
    people = "she her woman mother he his man father"
    people += " nurse teacher secretary dancer engineer pilot scientist architect"
    articles = np.random.default_rng(0).choice(people.split(), (50, 30))
    Path("articles.csv").write_text("\n".join(["text", *map(" ".join, articles)]))
    Path("pairs.tsv").write_text("cat\tdog\t9\ncat\tking\t1\nman\twoman\t8\n")
    Path("analogies.txt").write_text(": people\nman king woman law3\n")
    Path("sts.tsv").write_text(
        "".join(
            f"{a}\t{b}\t{i % 5}.0\n" for i, (a, b) in enumerate(zip(lines[:50], lines[50:100], strict=True))
        )
    )
    Path("purchases.csv").write_text(
        "user,item,count\n" + "".join(f"u{i % 7},i{i % 11},{i}\n" for i in range(40))
    )
    Path("citations.csv").write_text("".join(f"Paper {i % 30},Paper {i * i % 29}\n" for i in range(200)))
    vectors = fe.train_sgns(lines, dim=16, subsample=0)
    vectors.save("model.fe")
    fe.SentenceEncoder.fit(vectors, lines).save("encoder.fe")
    fe.export(vectors, "glove.txt", format="glove", vocab="counts.txt")


def run_python(code, names):
    """A block whose first line names a file is a program, which a later command runs."""
    program = re.match(r"# (\w+\.py)\n", code)
    if program:
        Path(program[1]).write_text(code)
    else:
        exec(code, names)


def run_commands(code):
    for line in code.splitlines():
        command = line.rstrip("\\").removesuffix(" | head -n 30")
        program, *arguments = shlex.split(command, comments=True)
        if program == "fastemb":
            assert main(arguments) == 0, line
        elif program == "python" and any(word.endswith(".py") for word in arguments):
            subprocess.run([sys.executable, *arguments], check=True)


@pytest.fixture
def without_the_patch_afterwards():
    yield
    adapter = sys.modules.get("fastemb.integrations.gensim")
    if adapter:
        adapter.unpatch()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
@pytest.mark.filterwarnings("ignore:there is no checkpoint")
@pytest.mark.usefixtures("without_the_patch_afterwards")
def test_examples(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    write_stand_ins()
    names = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if "tcp://scheduler:8786" in code:
            code = code.replace("tcp://scheduler:8786", request.getfixturevalue("client").scheduler.address)
        if re.search(r"(?m)^(from|import) \S*gensim", code):
            pytest.importorskip("gensim")
        if language == "python":
            run_python(code, names)
        else:
            run_commands(code)
