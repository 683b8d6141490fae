"""The TensorFlow Embedding Projector takes a pair of files: vectors.tsv and metadata.tsv."""

from codecs import BOM_UTF8
from pathlib import Path

from fastemb._base.errors import OPTION, DataError
from fastemb._base.words import word_bytes
from fastemb._formats.spreadsheets import as_cell, from_cell
from fastemb._formats.vector_text import NUMBER, number_lines, read_text
from fastemb._input.decoding import ANY_BYTES, text_lines
from fastemb._input.strings import in_batches
from fastemb._models.dense_rows import handed_over
from fastemb._models.vectors import Vectors

VECTORS_NAME, METADATA_NAME = "vectors.tsv", "metadata.tsv"


def looks_like_bare_numbers(head: bytes) -> bool:
    lines = head[:65536].removeprefix(BOM_UTF8).splitlines()[:5]
    firsts = [line.split(b"\t")[0] for line in lines if b"\t" in line]
    return all(map(NUMBER.fullmatch, firsts)) and any(b"." in cell for cell in firsts)


def read_projector(path: Path, metadata: Path, limit: int | None) -> Vectors:
    if not metadata.exists():
        advice = f"set {OPTION.vocab} to the file that lists them, one on each line"
        raise DataError(f"{path} holds numbers but no words; {advice}")
    labels = [line for line in text_lines(metadata, ANY_BYTES) if line]
    if labels and "\t" in labels[0]:  # with several columns there is a header
        labels = [line.split("\t")[0] for line in labels[1:]]
    # Numbers stand in for the words, which may hold anything.
    lines = (f"{row} {line}\n".replace("\t", " ") for row, line in enumerate(filter(None, text_lines(path))))
    batches = (word_bytes("".join(batch)) for batch in in_batches(lines))
    matrix = read_text(batches, None, path, limit, 1).matrix
    if len(labels[:limit]) != len(matrix):
        raise DataError(f"{path} has {len(matrix):,} rows, but {metadata} has {len(labels):,} words")
    return Vectors(map(from_cell, labels[:limit]), handed_over(matrix))


def write_projector(vectors: Vectors, folder: Path) -> None:
    with open(folder / VECTORS_NAME, "wb") as file:
        file.writelines(line + b"\n" for line in number_lines(vectors.matrix, b"\t"))
    with open(folder / METADATA_NAME, "wb") as file:
        file.writelines(word_bytes(as_cell(word)) + b"\n" for word in vectors.words)
