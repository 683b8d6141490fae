"""What a long call may use, and how it reports."""

from dataclasses import dataclass, replace
from typing import Any, Self

from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.option_records import Arguments
from fastemb._base.progress import ProgressOption, checked_progress
from fastemb._base.spill import DEFAULT_MEMORY, Budget
from fastemb._base.threads import thread_count


@dataclass(frozen=True)
class Resources:
    budget: Budget
    threads: int
    progress: ProgressOption = False
    outputs: tuple[PathLike, ...] = ()  # the files that it will write

    @classmethod
    def among(cls, arguments: Arguments) -> Self:
        budget = Budget.parse(arguments.get("memory", DEFAULT_MEMORY), arguments.get("temp_dir"))
        threads = thread_count(arguments.get("threads"))
        progress = checked_progress(arguments.get("progress"))
        return cls(budget, threads, progress, tuple(filter(None, [arguments.get("checkpoint")])))

    def beside(self, array: NDArray[Any]) -> Self:
        return replace(self, budget=self.budget.beside(array))

    def share(self, fraction: float) -> Self:
        """With a part of the memory."""
        return replace(self, budget=self.budget.share(fraction))
