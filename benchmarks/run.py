"""Compare fastemb with other tools on a text of your own, and write JSON, tables and plots."""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from dataclasses import asdict
from datetime import date
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

import fastemb as fe
from benchmarks import report
from benchmarks.catalogue import QUICK, SECTIONS, stale_sections
from benchmarks.harness import ROOT, Bench, commit_of, write_tokens
from benchmarks.peer_scores import PeerScores
from fastemb._base.machine import usable_cores

QUICK_TOKENS = 2_000_000
FEWEST_WORDS = 500  # the sections factorise and whiten in up to 300 dimensions
_PACKAGES = (
    "numba",
    "numpy",
    "scipy",
    "gensim",
    "hyperhyper",
    "scikit-learn",
    "model2vec",
    "dask",
    "bm25s",
    "faiss-cpu",
    "rensa",
    "semhash",
)


def _environment() -> dict[str, Any]:
    versions, processor = {"python": platform.python_version()}, platform.processor()
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    with suppress(OSError, StopIteration):
        info = Path("/proc/cpuinfo").read_text()
        processor = next(
            line.split(":")[1].strip() for line in info.splitlines() if line.startswith("model name")
        )
        processor += " (AVX-512)" if "avx512f" in info else " (AVX2)" if "avx2" in info else ""
    memory = psutil.virtual_memory().total / 2**30
    hardware = f"{processor}, {usable_cores()} cores, {memory:.0f} GiB, {platform.system()}"
    return {
        "hardware": hardware,
        "versions": versions,
        "commit": commit_of(ROOT),
        "date": date.today().isoformat(),
    }


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    parser.add_argument("texts", nargs="+", type=Path, help="most sections use only the first")
    parser.add_argument("--data", type=Path, help="a folder with evaluation sets; see docs/benchmarks.md")
    parser.add_argument("--quick", action="store_true", help="the main peers, once, on the first 2M tokens")
    parser.add_argument(
        "--long", action="store_true", help="the long runs, for scores, and not the speed tables"
    )
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, help="run these alone")
    parser.add_argument(
        "--changed", action="store_true", help="leave out the sections whose code is as published"
    )
    parser.add_argument("--rerun-peers", action="store_true", help="do not use the peers' kept scores")
    parser.add_argument("--repeats", type=int, help="default: 3 for the times in the README, and else 1")
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--word2vec", type=Path, help="the word2vec.c program")
    parser.add_argument("--cooccur", type=Path, help="GloVe's cooccur program")
    parser.add_argument("--glove", type=Path, help="the folder of GloVe's source, with its Makefile")
    parser.add_argument("--pecanpy", type=Path, help="a Python that has PecanPy")
    parser.add_argument("--transformers", type=Path, help="a Python that has sentence-transformers")
    parser.add_argument("--out", type=Path, default=ROOT / "bench_results")
    parser.add_argument("--update-docs", action="store_true", help="also refresh the table in README.md")
    return parser.parse_args()


def _chosen(arguments: argparse.Namespace) -> list[str]:
    if arguments.sections:
        names = list(dict.fromkeys(arguments.sections))
    elif arguments.quick:
        names = list(QUICK)
    else:
        names = [name for name, entry in SECTIONS.items() if entry.is_long == arguments.long]
    if not arguments.changed:
        return names
    stale = stale_sections(arguments.out)
    return [name for name in names if name in stale]


def main() -> None:
    arguments = _arguments()
    programs = {}
    for name in ("word2vec", "cooccur", "glove", "pecanpy", "transformers"):
        path = getattr(arguments, name)
        programs[name] = path and str(path.absolute())
    texts, out = [text.resolve() for text in arguments.texts], arguments.out
    names = _chosen(arguments)
    failed = []
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        tokens = Path(folder) / "tokens.txt"
        size = write_tokens(texts[0], tokens, QUICK_TOKENS if arguments.quick else None)
        words = len(fe.Corpus.build(tokens).words)
        if words < FEWEST_WORDS:
            sys.exit(
                f"error: {texts[0].name} is too small. It has {words} words that occur five times or more, "
                f"and the benchmark needs {FEWEST_WORDS}."
            )
        bench = Bench(
            raw=texts[0],
            tokens=tokens,
            all_texts=texts,
            data=arguments.data and arguments.data.resolve(),
            scratch=Path(folder),
            threads=arguments.threads,
            repeats=1,
            quick=arguments.quick,
            programs=programs | {"fasttext": shutil.which("fasttext")},
            peer_scores=PeerScores(out, rerun=arguments.rerun_peers),
        )
        subprocess.run([sys.executable, "-m", "fastemb", "compile", "--quiet"], cwd=ROOT, check=True)
        for name in names:
            print(name, file=sys.stderr)
            run = {
                "texts": [text.name for text in texts],
                "tokens": size,
                "code": SECTIONS[name].code_digest(),
            }
            bench.repeats = arguments.repeats or (1 if arguments.quick else SECTIONS[name].repeats)
            run |= {"threads": bench.threads, "repeats": bench.repeats} | _environment()
            started = time.monotonic()
            try:
                run |= asdict(SECTIONS[name].run(bench)) | {"took": round(time.monotonic() - started)}
            except Exception:  # one broken peer should not cost the other results
                traceback.print_exc()
                failed.append(name)
                continue
            (out / f"{name}.json").write_text(json.dumps(run, ensure_ascii=False) + "\n", encoding="utf-8")
    if names:
        print(report.write(out, update_docs=arguments.update_docs))
    if failed:
        sys.exit(f"error: these sections failed: {', '.join(failed)}")


if __name__ == "__main__":
    try:
        main()
    except fe.FastembError as error:
        sys.exit(f"error: {error}")
