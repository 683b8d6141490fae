"""A checkpoint holds both matrices, the position, and enough about the run to refuse a different one."""

import os
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike, descriptor_of, require_writable
from fastemb._base.errors import OPTION, DataError, FastembError, OptionError, warn
from fastemb._base.machine import require_disk
from fastemb._base.option_records import Options, SavedOptions, option
from fastemb._base.options import real, switch, unchecked
from fastemb._base.threads import spans
from fastemb._base.words import pack_words
from fastemb._corpus.phrases import Phrases, with_phrases
from fastemb._optimisers.schedule import Position
from fastemb._saved.container import Container, Header, SavedContents, word_tensors, write_container
from fastemb._saved.locking import locked
from fastemb._tokens.splitting import Tokenizer
from fastemb._tokens.tokenizer import describe_tokenizer, of_an_old_release, saved_tokenizer
from fastemb._train.parameters import Parameters

GIVEN = "given"  # among the saved options, the list of those that the user chose


def fingerprint(words: Sequence[str], arrays: Iterable[NDArray[Any]]) -> int:
    """Return a checksum of the words and arrays. It guards against mix-ups, not against forgery."""
    checksum = 0
    parts: list[NDArray[Any]] = [*pack_words(words), *arrays]
    for array in parts:
        for start, stop in spans(len(array), 1 << 20):
            checksum = zlib.crc32(np.ascontiguousarray(array[start:stop]).data, checksum)
    return checksum


@dataclass(frozen=True)
class Identity:
    """An identity holds what must be the same for a run to resume."""

    words: list[str]
    tokenizer: Tokenizer | None
    phrases: Phrases | None
    layout: SavedOptions
    data_name: str
    data_fingerprint: int
    batches_per_epoch: int
    options: SavedOptions


@dataclass(frozen=True, kw_only=True)
class CheckpointOptions(Options):
    checkpoint: PathLike | None = option(
        None, "save the run here at intervals, and if it is stopped", unchecked
    )
    checkpoint_interval: float = option(600, "seconds between checkpoints", real, 0)
    resume: bool = option(False, "go on from the checkpoint", switch)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.checkpoint is None:
            self.refuse_given("no checkpoint path is set", ["checkpoint_interval"] + ["resume"] * self.resume)


class CheckpointKeywords(TypedDict, total=False):
    checkpoint: PathLike | None
    checkpoint_interval: float | None
    resume: Annotated[bool, CheckpointOptions.resume]


class Checkpoint:
    def __init__(self, path: PathLike, options: CheckpointOptions) -> None:
        """Check the checkpoint's path, before any work is done."""
        self._path = path
        self._interval = options.checkpoint_interval
        self._resume = options.resume
        self._saved_at = time.monotonic()
        if descriptor_of(path) is not None:
            raise OptionError(f"checkpoint must name a file, not {path}")
        require_writable(path)
        self._require_replaceable()

    def _require_replaceable(self) -> None:
        if self.exists() and not self._resume and not self._is_finished():
            raise OptionError(
                f"{self._path} exists and is not the checkpoint of a finished run; "
                f"set {OPTION.resume} to go on from it, or delete it to start again"
            )

    @contextmanager
    def held(self) -> Iterator[None]:
        """Lock the checkpoint for a whole run, as a second run could start before the first has saved."""
        refusal = f"another run is using the checkpoint {self._path}; set {OPTION.checkpoint} to another name"
        with locked(self._path, refusal=refusal):
            self._require_replaceable()
            yield

    def exists(self) -> bool:
        return os.path.exists(self._path) and os.path.getsize(self._path) > 0

    def _is_finished(self) -> bool:
        try:
            file = Header(self._path)
            epochs = file.field("options", dict).get("epochs")
            return file.kind == "checkpoint" and len(_position(file).losses) == epochs
        except FastembError:
            return False

    def _to_resume(self) -> Header | None:
        if not (self._resume and self.exists()):
            return None
        file = Header(self._path)
        return file if file.kind == "checkpoint" else None

    def options(self) -> SavedOptions:
        """Return the options of the run to resume, or none if there is no such run."""
        file = self._to_resume()
        return file.field("options", dict) if file else {}

    def words(self) -> list[str]:
        return Container(self._path).words("words") if self._to_resume() else []

    def tokenizer(self) -> Tokenizer | None:
        """Return the tokenizer of the run to resume. A file that states no version has the first."""
        file = self._to_resume()
        if file is None:
            return None
        if file.optional_field("tokenizer", dict | None):
            return saved_tokenizer(file)
        return of_an_old_release(file.field("options", dict).get("tokenizer"), 1)

    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= self._interval

    def save(self, identity: Identity, position: Position, parameters: Parameters) -> None:
        tensors = {**word_tensors("words", identity.words), **_matrices(parameters)}
        fields = {
            "options": identity.options,
            "tokenizer": describe_tokenizer(identity.tokenizer),
            "data_fingerprint": identity.data_fingerprint,
            "batches_per_epoch": identity.batches_per_epoch,
            "position": {name: getattr(position, name) for name in ("losses", "batch", "loss_sum", "pairs")},
        }
        contents = SavedContents(
            "checkpoint", *with_phrases(tensors, fields | identity.layout, identity.phrases)
        )
        try:
            write_container(self._path, contents)
        except (OSError, MemoryError) as error:  # a checkpoint is never worth a run
            warn(f"the checkpoint was not saved, and any earlier one stays: {str(error) or 'out of memory'}")
        self._saved_at = time.monotonic()

    def restore(self, identity: Identity, parameters: Parameters) -> Position | None:
        """If this run resumes, fill the matrices from the file and return the position to go on from."""
        folder, size = os.path.dirname(os.path.abspath(self._path)), parameters.words.nbytes
        copies = 1 if self.exists() else 2  # the old file stays until the new one is whole
        require_disk(
            copies * (size + parameters.contexts.nbytes), folder, "checkpoints", "put them elsewhere"
        )
        self._saved_at = time.monotonic()
        if self._resume and not self.exists():
            warn(f"there is no checkpoint at {self._path} yet, so training starts from the beginning")
        return self._read(identity, parameters) if self._resume and self.exists() else None

    def _read(self, identity: Identity, parameters: Parameters) -> Position:
        file = Container(self._path)
        if file.kind != "checkpoint":
            raise DataError(
                f"{self._path} holds {file.kind}, not a checkpoint; to train on from a model, use init"
            )
        saved, wanted = {"weighting": "linear"} | file.field("options", dict), identity.options
        # An older file may lack an option, which is no difference unless only some runs have it.
        shared = sorted(saved.keys() & wanted.keys() - {GIVEN} | {"subwords", "deterministic"})
        names = ["method"] if saved.get("method") != wanted["method"] else shared
        other = [name for name in names if saved.get(name) != wanted.get(name)]
        changed = [f"{OPTION[n]} was {saved.get(n)!r} and is now {wanted.get(n)!r}" for n in other]
        if changed:
            raise OptionError(f"cannot resume from {self._path} with different options: {'; '.join(changed)}")
        if file.field("data_fingerprint", int) != identity.data_fingerprint:
            problem = f"it was made from a different {identity.data_name}"
            if self.tokenizer() != identity.tokenizer:
                problem += ", or its tokenizer's version splits the text otherwise; pass the text itself"
            raise DataError(f"cannot resume from {self._path}: {problem}")
        for name, matrix in _matrices(parameters).items():
            matrix[:] = file.large_tensor(name, np.float32, *matrix.shape).read()
        position, batches = _position(file), file.field("batches_per_epoch", int)
        file.check(
            position.batch <= batches > 0 and position.epoch <= wanted["epochs"], "its position is wrong"
        )
        position.batch = position.batch * identity.batches_per_epoch // batches  # batch sizes are not format
        return position


def _matrices(parameters: Parameters) -> dict[str, NDArray[np.float32]]:
    states = zip(("matrix.states", "context_matrix.states"), parameters.states, strict=True)
    vectors = {"matrix": parameters.words, "context_matrix": parameters.contexts}
    return vectors | {name: state for name, state in states if state.size}


def _position(file: Header) -> Position:
    saved = file.field("position", dict)
    try:
        losses = [float(loss) for loss in saved["losses"]]
        position = Position(losses, int(saved["batch"]), float(saved["loss_sum"]), int(saved["pairs"]))
    except (KeyError, TypeError, ValueError, OverflowError):
        raise file.damaged("its position is unreadable") from None
    file.check(position.batch >= 0 and position.pairs >= 0, "its position is wrong")
    return position
