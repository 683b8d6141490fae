"""Fill the cache of compiled kernels, as for a container image."""

import argparse
import multiprocessing
import signal
import time
from collections.abc import Generator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import closing

from fastemb import _kernels
from fastemb._base.errors import OPTION, FileError, OutOfMemoryError, warn
from fastemb._base.machine import usable_memory
from fastemb._base.progress import Stage
from fastemb._base.threads import thread_count
from fastemb._cli.flags import add_flags
from fastemb._cli.output import note

_BYTES_PER_PROCESS = 500_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, "resources", "threads")
    parser.epilog = (
        "NUMBA_CACHE_DIR chooses the folder. The cache serves this kind of CPU alone, or any with AVX2 if "
        "NUMBA_CPU_NAME=x86-64-v3 and NUMBA_CPU_FEATURES=+avx2 are set both here and where it is used."
    )


def _load(place: int) -> set[str | None]:
    kernels = sorted(_kernels.jit.every_kernel(), key=lambda kernel: "_steps" not in kernel.__name__)
    return _kernels.jit.load(kernels[place])  # the slowest come first


def _folders(kernels: int, workers: int) -> Generator[set[str | None], None, None]:
    """Load each kernel, and return the folders of their cache. Numba compiles one at a time in a process."""
    if workers == 1:
        yield from map(_load, range(kernels))
        return
    context, ignore_ctrl_c = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    others = {*multiprocessing.active_children()}
    pool = ProcessPoolExecutor(workers, context, signal.signal, ignore_ctrl_c)
    try:
        for done in as_completed([pool.submit(_load, place) for place in range(kernels)]):
            yield done.result()
    except BrokenExecutor:
        raise OutOfMemoryError(f"a process that compiled was killed; lower {OPTION.threads}") from None
    finally:
        for worker in {*multiprocessing.active_children()} - others:
            worker.kill()  # a kernel's file is written whole or not at all
        pool.shutdown(cancel_futures=True)


def run(arguments: argparse.Namespace) -> None:
    if _kernels.settings.has_a_name_but_no_features():
        warn("NUMBA_CPU_NAME is set without NUMBA_CPU_FEATURES, so the cache serves this kind of CPU alone")
    started, kernels = time.perf_counter(), len(_kernels.jit.every_kernel())
    room = max(1, usable_memory() / _BYTES_PER_PROCESS)
    workers, folders = int(min(thread_count(getattr(arguments, "threads", None)), kernels, room)), set()
    with (
        Stage(not arguments.quiet, "compiling", "kernels", kernels) as stage,
        closing(_folders(kernels, workers)) as loaded,
    ):
        for folder in loaded:
            if None in folder:
                raise FileError(
                    0, "the kernels could not be cached; set NUMBA_CACHE_DIR to a folder that can be written"
                )
            folders |= folder
            stage.advance(1)
    if not arguments.quiet:
        places = " and ".join(sorted(map(str, folders)))
        note(f"{kernels} kernels are in {places}, after {time.perf_counter() - started:.0f} s.")
