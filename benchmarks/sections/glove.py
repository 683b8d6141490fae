"""This section compares our GloVe with Stanford's four programs."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import fastemb as fe
from benchmarks.harness import Bench, Job, size_of
from benchmarks.job import Clock
from benchmarks.tables import MEMORY, QUALITY, TIMING, Section, Table, timing_rows
from benchmarks.trainers import job

TOKENS = 2_000_000
_FAST_MATH = "CFLAGS=-pthread -O3 -march=native -funroll-loops -ffast-math"


def stanford(
    clock: Clock, source: str, flags: list[str], rate: float, text: str, threads: int, out: str
) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["make", "-C", source, f"BUILDDIR={folder}", *flags], check=True)

        def run(command: str, reads: str, writes: str) -> str:
            with open(Path(folder) / reads, "rb") as stdin, open(Path(folder) / writes, "wb") as stdout:
                streams = {"stdin": stdin, "stdout": stdout, "stderr": subprocess.PIPE}
                return subprocess.run(command.split(), cwd=folder, check=True, **streams).stderr.decode()

        with clock():
            run("./vocab_count -min-count 5", text, "vocab.txt")
            run("./cooccur -window-size 10 -vocab-file vocab.txt", text, "counts")
            run("./shuffle -seed 1", "counts", "shuffled")
            options = f"-threads {threads} -eta {rate} -x-max 10 -iter 15 -vector-size 100 -seed 1"
            log = run(f"./glove -input-file shuffled -vocab-file vocab.txt {options}", text, "log")
        fe.load(Path(folder) / "vectors.txt").save(out)
    return {"loss": float(re.findall(r"cost: (\S+)", log)[-1])}


def speed(bench: Bench) -> Section:
    text, source = bench.first(TOKENS), bench.programs["glove"]
    shared = {"source": source, "text": text, "threads": bench.threads}
    needs = source and shutil.which("make")
    peers = {
        name: Job(stanford, shared | {"flags": flags, "rate": rate}, needs, scored=True)
        for name, flags, rate in (
            ("Stanford's", [], 0.05),
            ("Stanford's with `-ffast-math` and our rate", [_FAST_MATH], 0.15),
        )
    }
    results = bench.around("fastemb", job(bench, "fastemb", text, {"method": "glove"}), peers)
    method = (
        f"The time runs from {size_of(text)} to the vectors, with dim 100, window 10, x_max 10 and 15 "
        "epochs. Stanford's time is that of its four programs. They run once as its Makefile builds them, "
        "and once at their best: with one more compiler flag and our learning rate of 0.15. The cost is the "
        "loss of the last epoch."
    )
    rows = [row[1:] for row in timing_rows("", results, QUALITY | {"loss": ".4f"} | MEMORY)]
    header = [*TIMING[1:], "MEN", "Analogies", "Cost", "Peak MB"]
    return Section([Table("GloVe against Stanford's", method, header, rows)], results)
