"""The harness measures the time, memory and quality of jobs.

Each job runs in its own process, and the repeats alternate.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import psutil

import fastemb as fe
from benchmarks.peer_scores import PeerScores
from fastemb._corpus.corpus import ids_of
from fastemb._input.archives import raw_chunks
from fastemb._train.window_pairs import PairOptions, WindowPairs, WindowText

ROOT = Path(__file__).resolve().parent.parent
ANALOGY_VOCABULARY = 30_000
_TOKENS_PER_LINE = 10_000  # gensim cuts longer lines, so every tool gets them cut
Measured = dict[str, Any] | None  # None where the tool is missing


@dataclass(frozen=True)
class Job:
    """A job is one call to measure in a process of its own.

    `needs` names a module or a program that the job requires. With `scored`, the vectors that the job writes
    to the path `out` are scored. `scored` may be a function to use in place of `Bench.quality`.
    """

    function: Callable[..., Any]
    parameters: dict[str, Any]
    needs: str | None = ""
    scored: bool | Callable[["Bench", Any], dict[str, float]] = False
    environment: dict[str, str] = field(default_factory=dict)

    def available(self) -> bool:
        if not self.needs:
            return self.needs is not None
        return bool(shutil.which(self.needs) if os.sep in self.needs else find_spec(self.needs))


def write_tokens(text: Path, target: Path, limit: int | None = None) -> int:
    corpus = fe.Corpus.build(text, min_count=1)
    ids, spellings = ids_of(corpus)[:limit], [*corpus.words, "\n"]
    with open(target, "w", encoding="utf-8") as file:
        for start in range(0, len(ids), 1 << 22):
            words = " ".join([spellings[i] for i in ids[start : start + (1 << 22)].tolist()])
            for line in (line.split() for line in words.split("\n")):
                file.writelines(
                    " ".join(line[i : i + _TOKENS_PER_LINE]) + "\n"
                    for i in range(0, len(line), _TOKENS_PER_LINE)
                )
    return int((ids >= 0).sum())


def size_of(text: Path) -> str:
    with open(text, "rb") as file:
        return f"{sum(line.count(b' ') + 1 for line in file) / 1e6:.2g} million words"


def commit_of(checkout: Path) -> str:
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(
            ["git", "rev-parse", "--short", "HEAD"], cwd=checkout, text=True
        ).strip()
    return "unknown"


def window_pairs(corpus: fe.Corpus, options: PairOptions) -> WindowPairs:
    return WindowPairs(WindowText.of(ids_of(corpus), corpus.counts, options), options)


def _anonymous_bytes(process: psutil.Process) -> int:
    """Return the resident memory of a process and its children.

    Mapped files are left out, because the system can drop them at will.
    """
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            memory = member.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total


@dataclass
class Bench:
    """A bench holds the texts and settings of a benchmark run, and runs its jobs.

    `raw` is the user's text, and `tokens` is the same as lower-case words between single spaces.
    """

    raw: Path
    tokens: Path
    all_texts: list[Path]
    data: Path | None
    scratch: Path
    threads: int
    repeats: int
    quick: bool
    programs: dict[str, str | None]
    peer_scores: PeerScores

    def first(self, tokens: int) -> Path:
        """Return a file of the first lines of the tokenised text, which hold about `tokens` tokens.

        The shorter text is for a peer that would take too long on the whole.
        """
        if not (path := self.scratch / f"first-{tokens}.txt").exists():
            with open(self.tokens, "rb") as source, open(path, "wb") as target:
                while tokens > 0 and (line := source.readline()):
                    tokens -= line.count(b" ") + 1
                    target.write(line)
        return path

    def unpacked(self) -> Path:
        """Return the path of a copy of the first text as it was written, without its compression."""
        path = self.scratch / "plain.txt"
        if not path.exists():
            path.write_bytes(b"".join(raw_chunks(self.raw)))
        return path

    def saved_corpus(self, texts: list[Path], **options: Any) -> Path:
        if not (path := self.scratch / f"{'+'.join(text.name for text in texts)[:200]}.fe").exists():
            fe.Corpus.build(texts, **options).save(path)
        return path

    def kept(self, job: Job) -> Measured:
        """Return a peer's scores from a long run, which is made only if none is kept for these conditions."""
        if not job.available():
            return None
        return self.peer_scores.of(
            job.function.__name__, str(job.needs), job.parameters, lambda: self.once(job)
        )

    def dataset(self, name: str) -> Path | None:
        return next(iter(sorted(self.data.rglob(name))), None) if self.data else None

    def quality(self, model: Any) -> dict[str, float]:
        scores = {}
        if men := self.dataset("men.txt"):
            scores["men"] = fe.evaluate(model, men).scores["spearman"]
        if google := self.dataset("google.txt"):
            scores["google"] = fe.evaluate(model, google, max_vocab=ANALOGY_VOCABULARY).scores["3cosadd"]
        return scores

    def once(self, job: Job) -> dict[str, Any]:
        result, out = self.scratch / "result.json", self.scratch / "vectors.vec"
        out.unlink(missing_ok=True)  # `save` would not replace another tool's file
        parameters = job.parameters | ({"out": out} if job.scored else {})
        names = [job.function.__module__, job.function.__name__]
        command = [
            sys.executable,
            "-m",
            "benchmarks.job",
            *names,
            json.dumps(parameters, default=str),
            result,
        ]
        limits = dict.fromkeys(
            ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(self.threads)
        )
        samples = []
        with open(self.scratch / "log", "w+") as log:
            process = psutil.Popen(
                command, cwd=ROOT, env=os.environ | limits | job.environment, stdout=log, stderr=log
            )
            while process.poll() is None:
                samples.append((time.monotonic(), _anonymous_bytes(process)))
                time.sleep(0.1)
            if process.returncode:
                log.seek(0)
                raise RuntimeError(f"{'.'.join(names)} failed:\n{log.read()[-3000:]}")
        report = json.loads(result.read_text())
        facts = report["facts"]
        for phase, (start, stop) in report["phases"].items():
            prefix = f"{phase} " if phase else ""
            facts[f"{prefix}seconds"] = stop - start
            facts[f"{prefix}peak_mb"] = (
                max((size for at, size in samples if start <= at <= stop + 0.1), default=0) / 1e6
            )
        score = job.scored if callable(job.scored) else Bench.quality
        return facts | (score(self, fe.load(out)) if job.scored else {})

    def compare(self, jobs: dict[str, Job], repeats: int | None = None) -> dict[str, Measured]:
        """Run the jobs in turn, and return each job's median of every number.

        The single runs stand under "runs".
        """
        return self.alternate([jobs] * (repeats or self.repeats))

    def alternate(self, rounds: list[dict[str, Job]]) -> dict[str, Measured]:
        """Run and summarise jobs as `compare` does, in rounds that may differ, for example in their seeds."""
        runs: dict[str, list[dict[str, Any]]] = {name: [] for name in rounds[0]}
        for jobs in rounds:
            for name, job in jobs.items():
                if job.available():
                    runs[name].append(self.once(job))
                    print(f"  {name}: {runs[name][-1].get('seconds', 0):.2f} s", file=sys.stderr)
        return {name: _summary(found) if found else None for name, found in runs.items()}

    def around(self, name: str, ours: Job, peers: dict[str, Job]) -> dict[str, Measured]:
        """Run ours and the peers in turn, and ours once more at the end. Return the results of all."""
        with_peers = [{name: ours} | peers] * self.repeats
        return self.alternate([*with_peers, {name: ours}])


def _summary(runs: list[dict[str, Any]]) -> dict[str, Any]:
    numbers = {name for name, value in runs[0].items() if isinstance(value, float)}
    medians = {name: statistics.median(run[name] for run in runs) for name in numbers}
    return runs[0] | medians | {"runs": [{name: run[name] for name in sorted(numbers)} for run in runs]}
