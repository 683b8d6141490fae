"""This module finds how many cores, and how much memory and disk, this process may use."""

import errno
import functools
import math
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from fastemb._base.errors import OPTION, FileError, OutOfMemoryError, file_errors
from fastemb._base.options import describe_size

if sys.platform == "linux":
    import resource

SMALLER_MODEL = f"lower {OPTION.dim} or {OPTION.max_vocab}, or raise {OPTION.min_count}"
_MAPPED_FOR_A_THREAD = 110_000_000  # its stack, its arena in glibc's malloc, and a buffer of BLAS
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def _fields(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """Yield this process's cgroups and their parents (v2 and v1), since any of them may hold the limit."""
    own = [Path(line.split(":", 2)[-1].lstrip("/")) for line in _fields(_OWN_CGROUPS)]
    for group in {Path(), *own, *(parent for path in own for parent in path.parents)}:
        yield _CGROUP_ROOT / group
        yield _CGROUP_ROOT / controller / group


@functools.cache  # reading it takes longer than encoding a sentence
def _core_quota() -> float:
    quotas = [math.inf]
    for folder in _cgroup_folders("cpu"):
        stated = _fields(folder / "cpu.max") or (
            _fields(folder / "cpu.cfs_quota_us") + _fields(folder / "cpu.cfs_period_us")
        )
        if len(stated) == 2 and stated[0].isdigit():
            quotas.append(int(stated[0]) / int(stated[1]))
    return min(quotas)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.ceil(min(cores, _core_quota())))


def _mappable_bytes() -> float:
    """Return what is left under `ulimit -v` and `-d`, which count all that is mapped, libraries too."""
    left = math.inf
    if sys.platform == "linux":
        for kind, field in ((resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5)):
            limit = resource.getrlimit(kind)[0]
            if limit != resource.RLIM_INFINITY:
                pages = _fields(Path("/proc/self/statm")) or ["0"] * 6
                left = min(left, max(1, limit - int(pages[field]) * resource.getpagesize()))
    return left


def threads_that_fit(wanted: int) -> int:
    """Return how many of the wanted threads fit in a quarter of what `ulimit -v` and `-d` leave."""
    if wanted <= 2:
        return wanted
    return int(min(wanted, max(2, _mappable_bytes() / 4 / _MAPPED_FOR_A_THREAD)))


def usable_memory() -> float:
    limits = [_mappable_bytes()]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for folder in _cgroup_folders("memory"):
        stated = (_fields(folder / f"memory.{name}") for name in ("max", "high", "limit_in_bytes"))
        limits += [int(limit) for fields in stated for limit in fields if limit.isdigit()]
    return min(limits)


def require_memory(size: int, what: str, advice: str) -> None:
    if size > 1 << 26 and size > (limit := usable_memory()):
        raise OutOfMemoryError(
            f"{what} would take {describe_size(size)} of memory and this process may use "
            f"{describe_size(limit)}; {advice}"
        )


def require_disk(size: int, folder: str | os.PathLike[str], what: str, advice: str) -> None:
    with file_errors("write to", folder):
        free = shutil.disk_usage(folder).free
    if size > free:
        problem = f"{what} would take {describe_size(size)} in {folder}, which has {describe_size(free)} free"
        raise FileError(errno.ENOSPC, f"{problem}; {advice}")
