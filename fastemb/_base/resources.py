"""These records say what a long call may use, and how it reports."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, Self, TypedDict

from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.progress import ProgressOption, checked_progress
from fastemb._base.spill import DEFAULT_MEMORY, Budget
from fastemb._base.threads import thread_count


class PaceKeywords(TypedDict, total=False):
    threads: int | None
    progress: Annotated[ProgressOption, False]


class ResourceKeywords(PaceKeywords, total=False):
    memory: Annotated[int | str, DEFAULT_MEMORY]
    temp_dir: PathLike | None


class Pace(NamedTuple):
    """A call that holds no large arrays of its own needs only its threads and its way to report progress."""

    threads: int
    progress: ProgressOption = False

    @classmethod
    def of(cls, keywords: PaceKeywords) -> Self:
        return cls(thread_count(keywords.get("threads")), checked_progress(keywords.get("progress")))


@dataclass(frozen=True)
class Resources:
    budget: Budget
    threads: int
    progress: ProgressOption = False
    outputs: tuple[PathLike, ...] = ()  # the files that it will write

    @classmethod
    def of(cls, keywords: ResourceKeywords, outputs: tuple[PathLike, ...] = ()) -> Self:
        budget = Budget.parse(keywords.get("memory", DEFAULT_MEMORY), keywords.get("temp_dir"))
        return cls(budget, *Pace.of(keywords), outputs)

    @property
    def pace(self) -> Pace:
        return Pace(self.threads, self.progress)

    def beside(self, array: NDArray[Any]) -> Self:
        return replace(self, budget=self.budget.beside(array))

    def share(self, fraction: float) -> Self:
        """Return the same resources with a fraction of the memory."""
        return replace(self, budget=self.budget.share(fraction))
