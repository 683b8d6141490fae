"""Each option stands once in a record, with its default, its check and its help."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, NamedTuple, Self, TypedDict

from fastemb._base.options import refuse, whole

MAX_DIM = 1 << 16
SavedOptions = dict[str, Any]  # how something was made, as its file's JSON has it


class Rule(NamedTuple):
    help: str
    check: Callable[..., object]  # takes the name, the value and the bounds
    bounds: tuple[Any, ...]


def option(default: object, help: str, check: Callable[..., object], *bounds: object) -> Any:
    return field(default=default, metadata={"rule": Rule(help, check, bounds)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """This record cannot hold a bad value.

    `given` names the options that the caller set, and `inherited` those that follow an earlier run.
    """

    given: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    inherited: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    @classmethod
    def rules(cls) -> dict[str, Rule]:
        return {entry.name: entry.metadata["rule"] for entry in fields(cls) if entry.metadata}

    def __post_init__(self) -> None:
        for name, rule in self.rules().items():
            value = getattr(self, name)
            if value is not None or getattr(type(self), name) is not None:
                object.__setattr__(self, name, rule.check(name, value, *rule.bounds))

    def updated(self, keywords: Mapping[str, object]) -> Self:
        """Return these defaults, overruled by a call's keywords of the same names."""
        own: dict[str, Any] = {name: keywords[name] for name in self.rules() if name in keywords}
        return replace(self, given=self.given.union(own), **own) if own else self

    def inheriting(self, earlier: SavedOptions) -> Self:
        """Where the caller set nothing, the values of an earlier run take the place of the defaults."""
        own = {name: earlier[name] for name in self.rules() if name in earlier and name not in self.given}
        return replace(self, inherited=self.inherited.union(own), **own)

    def is_open(self, name: str) -> bool:
        """Tell whether the option may still follow the data."""
        return name not in self.given and name not in self.inherited

    def saved(self, names: Iterable[str] = ()) -> SavedOptions:
        """Return all the options, or those named."""
        return {name: getattr(self, name) for name in names or self.rules()}

    def refuse_given(self, reason: str, names: Iterable[str] = ()) -> None:
        """Refuse any option that was given, or any of those named."""
        if self.given:
            refuse(
                {name: getattr(self, name) for name in names or self.rules() if name in self.given}, reason
            )


@dataclass(frozen=True, kw_only=True)
class Seeded(Options):
    seed: int = option(0, "fixes the random numbers", whole, 0, 2**63 - 1)


class SeedKeywords(TypedDict, total=False):
    seed: Annotated[int, Seeded.seed]


@dataclass(frozen=True, kw_only=True)
class SizeOptions(Options):
    dim: int = option(100, "length of the vectors", whole, 1, MAX_DIM)
