"""A sparse matrix goes in SciPy's .npz and a dense one in NumPy's, with the words as extra arrays."""

import io
import lzma
import math
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from fastemb._base.atomic import PathLike
from fastemb._base.errors import DataError, FastembError
from fastemb._base.machine import require_memory
from fastemb._base.outputs import FileKind
from fastemb._counts.cooccurrence import Cooccurrence, cells_of, lexicon_of
from fastemb._counts.triples import MAX_UNNAMED_SIDE, UNNAMED_SIDE_FOR_A_CELL
from fastemb._input.archives import first_bytes
from fastemb._models.sparse_vectors import SparseVectors
from fastemb._models.vectors import Vectors

_SCIPY_MEMBERS = ("format", "shape", "data", "indices", "indptr", "row", "col", "coords")
_MEMBERS = (*_SCIPY_MEMBERS, "matrix", "words", "contexts", "counts", "kind")
_DAMAGED = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError)
_UNREADABLE = (*_DAMAGED, RuntimeError, SyntaxError, TokenError)


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """Read one array. Unlike numpy.load, this allocates no more than the archive really holds."""
    require_memory(archive.getinfo(name).file_size, f"the array {name}", "the file may be damaged")
    data = archive.read(name)
    file = io.BytesIO(data)
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, fortran_order, dtype = read_header(file)
    if not dtype.itemsize or math.prod(shape) * dtype.itemsize != len(data) - file.tell():
        raise ValueError(f"{name} is pickled or of the wrong size")
    return np.frombuffer(data, dtype, offset=file.tell()).reshape(shape, order="F" if fortran_order else "C")


def _sparse(arrays: dict[str, NDArray[Any]]) -> Any:
    from scipy import sparse

    layout, shape = arrays["format"].astype(str).item(), tuple(arrays["shape"].tolist())
    named = max(arrays[name].size for name in ("data", "words", "contexts", "indptr") if name in arrays)
    if max(shape) > max(MAX_UNNAMED_SIDE, UNNAMED_SIDE_FOR_A_CELL * named):
        raise ValueError(f"its shape {shape} is out of all proportion to its content")
    if layout == "coo":
        coordinates = tuple(arrays["coords"]) if "coords" in arrays else (arrays["row"], arrays["col"])
        return sparse.coo_array((arrays["data"], coordinates), shape=shape)
    if layout not in ("csr", "csc"):
        raise ValueError(f"the sparse format {layout} is not read; save it as csr")
    kind = sparse.csr_array if layout == "csr" else sparse.csc_array
    matrix = kind((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape, copy=True)
    if (np.diff(matrix.indptr) < 0).any():
        raise ValueError("its row offsets are out of order")
    matrix.check_format(full_check=True)
    return matrix


def _build(arrays: dict[str, NDArray[Any]]) -> Vectors | SparseVectors | Cooccurrence:
    words, contexts = (arrays[name].tolist() if name in arrays else None for name in ("words", "contexts"))
    if "format" not in arrays:
        return Vectors(arrays["words"].tolist(), arrays["matrix"], arrays.get("counts"))
    counts = Cooccurrence.from_triples(_sparse(arrays), words=words, contexts=contexts)
    if "counts" in arrays:
        counts.word_counts = Vectors(counts.words, np.zeros((len(counts.words), 1)), arrays["counts"]).counts
    if "kind" not in arrays:
        return counts
    rows = replace(cells_of(counts), values=cells_of(counts).values.astype(np.float32))
    return SparseVectors(_lexicon=lexicon_of(counts), _rows=rows, _options={})


def is_npz(path: PathLike) -> bool:
    """Tell whether a file is a zip archive that starts with an array."""
    head = first_bytes(path, 1024)
    name = head[30 : 30 + int.from_bytes(head[26:28], "little")]
    return head.startswith(b"PK\x03\x04") and name.endswith(b".npy")


def _has_our_members(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            names = {name.removesuffix(".npy") for name in archive.namelist()}
    except zipfile.BadZipFile:
        return False
    has_matrix = not names.isdisjoint({"matrix", "format"})
    return is_npz(path) and "words" in names and has_matrix and names <= {*_MEMBERS, "_is_array"}


NPZ_FILE = FileKind("an .npz file of words and their matrix", _has_our_members)


def read_npz(path: PathLike) -> Vectors | SparseVectors | Cooccurrence:
    try:
        with zipfile.ZipFile(path) as archive:
            present = [name for name in _MEMBERS if f"{name}.npy" in archive.namelist()]
            if "format" not in present and not {"words", "matrix"} <= set(present):
                raise DataError(
                    "it is a zip archive, but holds neither a SciPy matrix nor words and a matrix"
                )
            return _build({name: _array(archive, f"{name}.npy") for name in present})
    except (FastembError, ValueError, TypeError, KeyError, OverflowError, *_UNREADABLE) as error:
        raise DataError(f"cannot read {path} as .npz: {error}") from error


def write_npz(model: Vectors | SparseVectors | Cooccurrence, file: BinaryIO) -> None:
    arrays: dict[str, Any] = {"words": np.array(model.words)}
    counts = model.word_counts if isinstance(model, Cooccurrence) else model.counts
    if counts is not None:
        arrays["counts"] = counts
    if isinstance(model, Vectors):
        arrays["matrix"] = model.matrix
    else:
        matrix = model.matrix
        arrays |= {"format": b"csr", "shape": matrix.shape, "_is_array": True}
        arrays["contexts"] = np.array(model.contexts)
        arrays |= {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
        if isinstance(model, SparseVectors):
            arrays["kind"] = "sparse_vectors"
    np.savez(file, **arrays)
