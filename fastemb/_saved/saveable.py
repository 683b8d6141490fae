"""This module gives objects their `save`, and decides what it may replace."""

import zlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from fastemb._base.atomic import PathLike, descriptor_of, target_of
from fastemb._base.errors import OPTION, OccupiedFileError
from fastemb._base.outputs import FileKind, Output, require_replaceable
from fastemb._saved.container import Header, SavedContents, write_container
from fastemb._saved.locking import locked

# Dense and sparse vectors have one name, so either may replace the other.
_NAMES_OF_KINDS = {
    "corpus": "a saved corpus",
    "cooccurrence": "a file of saved counts",
    "phrases": "a file of saved phrases",
    "vectors": "a model in fastemb's format",
    "sparse_vectors": "a model in fastemb's format",
    "sentence_encoder": "a saved sentence encoder",
    "sentence_index": "a saved index",
}


def kind_of_saved(kind: str) -> FileKind:
    name = _NAMES_OF_KINDS[kind]
    return FileKind(name, lambda path: _NAMES_OF_KINDS.get(Header(path).kind) == name)


class Origin(NamedTuple):
    """An origin is a file as an object last saw it.

    The header tells the file's whole content, as it holds the checksums.
    """

    path: str
    header_checksum: int

    @classmethod
    def of(cls, path: PathLike, header: bytes) -> Self:
        return cls(str(target_of(path)), zlib.crc32(header))

    def is_outdated(self) -> bool:
        path = Path(self.path)
        return path.exists() and path.stat().st_size > 0 and self != self.of(path, Header(path).raw)


class Saveable(ABC):
    saved_kind: ClassVar[str]  # as its file's metadata has it
    # Each file that it was loaded from or saved to. A copy of the object shares the tuple.
    _origins: tuple[Origin, ...] = ()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        origin = vars(self).pop("_origin", None)  # a pickle of release 0.3 has one at most
        if origin:
            self._origins = (origin,)

    @abstractmethod
    def _saved_contents(self) -> SavedContents: ...

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write this object to one file, which `fastemb.load` opens.

        Args:
            path: The file to write. An empty file or one of the same kind is replaced.
            overwrite: Also replace a file of any other kind. It is needed too for a file that this object
                was loaded from or saved to, if something else has been saved there since.

        Raises:
            FileExistsError: The file may be replaced only with `overwrite`.
            OSError: The file cannot be written. An older file then stays whole.
        """
        require_replaceable([Output(path, kind_of_saved(self.saved_kind))], overwrite=overwrite)
        if descriptor_of(path) is not None:
            write_container(path, self._saved_contents())
            return
        target = str(target_of(path))
        with locked(path):
            known = (origin for origin in self._origins if origin.path == target)
            if not overwrite and any(map(Origin.is_outdated, known)):
                raise OccupiedFileError(
                    f"{path} has changed since it was loaded or saved, and saving would undo that; load it "
                    f"again, choose another name, or set {OPTION.overwrite}"
                )
            header = write_container(path, self._saved_contents())
            others = [origin for origin in self._origins if origin.path != target]
            self._origins = (*others, Origin.of(path, header))


def remember_origin(item: Saveable, file: Header) -> None:
    item._origins = (Origin.of(file.path, file.raw),)


def share_origin(update: Saveable, original: object) -> None:
    """Let a model that was trained on from a loaded one be saved in its place, under the same guard."""
    if isinstance(original, Saveable):
        update._origins = original._origins
