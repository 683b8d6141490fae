"""Compare fastemb with other tools on a text of your own, and write JSON, tables and plots."""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tempfile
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
from benchmarks.harness import ROOT, Bench, commit_of, write_tokens
from benchmarks.sections import (
    backend,
    baseline,
    cbow,
    cluster,
    cores,
    curves,
    explicit,
    graphs,
    phrases,
    queries,
    reading,
    scale,
    sentence_tasks,
    sentences,
    sgns,
    stability,
    subwords,
    theory,
    threads,
)
from fastemb._base.machine import usable_cores

SECTIONS = {
    "sgns": sgns.headline,
    "sgns-300": sgns.dim_300,
    "sgns-heavy": sgns.heavy,
    "sgns-programs": sgns.programs,
    "sgns-best": sgns.at_their_best,
    "baseline": baseline.run,
    "subwords": subwords.against_gensim,
    "subwords-fasttext": subwords.against_fasttext,
    "subwords-russian": subwords.russian,
    "cbow": cbow.run,
    "phrases": phrases.run,
    "deepwalk": graphs.deepwalk,
    "graph-advice": graphs.advice,
    "backend": backend.run,
    "stability": stability.run,
    "threads": threads.run,
    "reading": reading.speed,
    "reading-threads": cores.reading,
    "serial": cores.serial,
    "other-inputs": reading.other_inputs,
    "counting": explicit.counting,
    "svd": explicit.factorising,
    "methods": explicit.methods,
    "sentences": sentences.speed,
    "queries": queries.run,
    "memory": reading.memory,
    "curves": curves.run,
    "scale": scale.run,
    "sentence-quality": sentences.quality,
    "sentence-tasks": sentence_tasks.run,
    "theory": theory.run,
    "cluster": cluster.run,
}
QUICK_SECTIONS = ("sgns", "sgns-programs", "reading", "counting", "svd", "sentences", "queries")
QUICK_TOKENS = 2_000_000
_PACKAGES = ("numba", "numpy", "scipy", "gensim", "hyperhyper", "scikit-learn", "model2vec", "dask")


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
    parser.add_argument(
        "texts", nargs="+", type=Path, help="most sections use the first; memory and curves use all"
    )
    parser.add_argument("--data", type=Path, help="a folder with evaluation sets; see docs/benchmarks.md")
    parser.add_argument("--quick", action="store_true", help="the main peers, once, on the first 2M tokens")
    parser.add_argument(
        "--sections", nargs="+", choices=SECTIONS, help="run these and keep the other results"
    )
    parser.add_argument("--repeats", type=int, help="default 3, or 1 with --quick")
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--word2vec", type=Path, help="the word2vec.c program")
    parser.add_argument("--cooccur", type=Path, help="GloVe's cooccur program")
    parser.add_argument("--baseline", type=Path, help="another checkout of fastemb to compare with")
    parser.add_argument("--out", type=Path, default=ROOT / "bench_results")
    parser.add_argument(
        "--update-docs", action="store_true", help="also refresh the tables in README.md and docs/"
    )
    return parser.parse_args()


def main() -> None:
    arguments = _arguments()
    programs = {
        name: path and str(path.resolve())
        for name in ("word2vec", "cooccur", "baseline")
        for path in [getattr(arguments, name)]
    }
    texts, out = [text.resolve() for text in arguments.texts], arguments.out
    failed = []
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        tokens = Path(folder) / "tokens.txt"
        size = write_tokens(texts[0], tokens, QUICK_TOKENS if arguments.quick else None)
        bench = Bench(
            raw=texts[0],
            tokens=tokens,
            all_texts=texts,
            data=arguments.data and arguments.data.resolve(),
            scratch=Path(folder),
            threads=arguments.threads,
            repeats=arguments.repeats or (1 if arguments.quick else 3),
            quick=arguments.quick,
            programs=programs | {"fasttext": shutil.which("fasttext")},
        )
        subprocess.run([sys.executable, "-m", "fastemb", "compile", "--quiet"], cwd=ROOT, check=True)
        if not arguments.sections:  # the folder holds one run
            for name in (*(f"{section}.json" for section in SECTIONS), *report.PLOT_NAMES):
                (out / name).unlink(missing_ok=True)
        for name in arguments.sections or (QUICK_SECTIONS if arguments.quick else SECTIONS):
            print(name, file=sys.stderr)
            run = {
                "order": list(SECTIONS).index(name),
                "texts": [text.name for text in texts],
                "tokens": size,
            }
            run |= {"threads": bench.threads, "repeats": bench.repeats} | _environment()
            try:
                run |= asdict(SECTIONS[name](bench))
            except Exception:  # one broken peer should not cost hours of other results
                traceback.print_exc()
                failed.append(name)
                continue
            (out / f"{name}.json").write_text(json.dumps(run, ensure_ascii=False) + "\n", encoding="utf-8")
    print(report.write(out, update_docs=arguments.update_docs))
    if failed:
        sys.exit(f"error: these sections failed: {', '.join(failed)}")


if __name__ == "__main__":
    try:
        main()
    except fe.FastembError as error:
        sys.exit(f"error: {error}")
