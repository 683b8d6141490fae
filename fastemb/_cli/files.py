"""The files that commands are given."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastemb._base.atomic import (
    IS_WINDOWS,
    STANDARD_INPUT,
    STANDARD_OUTPUT,
    require_apart,
    require_folder_name,
    require_writable,
)
from fastemb._base.errors import DataError, OptionError, needs_extra
from fastemb._base.options import refuse
from fastemb._cli.flags import Keywords, add_columns_flag, given_flags
from fastemb._corpus.corpus import Corpus
from fastemb._corpus.phrases import Phrases
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._formats.exporting import FOLDER_FORMATS
from fastemb._formats.loading import files_read_by_load, load
from fastemb._models.word_model import WordModel
from fastemb._saved.container import is_container
from fastemb._sentences.encoder import SentenceEncoder
from fastemb._sentences.index import SentenceIndex
from fastemb._tables.file_options import TableOptions
from fastemb._tokens.files import list_files

TEXT_HELP = "files or directories, compressed or not, with a sentence or paragraph on each line; - for stdin"

# Every argument of any command that names files.
_TEXTS, _MODELS = ("text", "train", "edges"), ("model", "encoder", "input", "init", "other", "index")
_OTHER_INPUTS = ("vocab", "frequencies", "phrases_from", "read_vocab", "ids")
_OUTPUTS = ("output", "write_vocab", "save", "save_vocab", "checkpoint")


def text_paths(names: Sequence[str]) -> list[Path]:
    return [STANDARD_INPUT if name == "-" else Path(name) for name in names]


def _paths(arguments: argparse.Namespace, names: Sequence[str]) -> list[Path]:
    values = [value for name in names if (value := getattr(arguments, name, None))]
    return text_paths([item for value in values for item in ([value] if isinstance(value, str) else value)])


def guard_outputs(arguments: argparse.Namespace) -> None:
    """Before any work: each output can be written, and would replace no input. `-` is standard output."""
    for name in _OUTPUTS:
        if getattr(arguments, name, None) == "-":
            setattr(arguments, name, STANDARD_OUTPUT.as_posix())
    if not (outputs := _paths(arguments, _OUTPUTS)):
        return
    if names := FOLDER_FORMATS.get(getattr(arguments, "format", "")):
        require_folder_name(outputs[0])
        outputs[:1] = [outputs[0] / name for name in names] if outputs[0].is_dir() else outputs[:1]
    for path in outputs:
        require_writable(path)
    texts = _paths(arguments, _TEXTS)
    texts += list_files([path for path in texts if path.is_dir()])
    # Training on may update one of our models in place, but Windows cannot replace a mapped file.
    keeps_format = getattr(arguments, "format", None) in (None, "fastemb")
    updates = is_container(getattr(arguments, "init", "")) and keeps_format and not IS_WINDOWS
    models = _paths(arguments, [name for name in _MODELS if not (updates and name == "init")])
    models = [file for path in models for file in files_read_by_load(path)]
    require_apart(outputs, texts + models + _paths(arguments, _OTHER_INPUTS))
    require_apart(_paths(arguments, ["checkpoint"]), _paths(arguments, ["init"]))


def load_as(path: str, kinds: Any, wanted: str) -> Any:
    loaded = load(path)
    if not isinstance(loaded, kinds):
        raise DataError(f"{path} holds a {type(loaded).__name__}, not {wanted}")
    return loaded


def load_words(path: str) -> Any:
    model = load_as(path, WordModel | SentenceEncoder, "word vectors")
    return model.vectors if isinstance(model, SentenceEncoder) else model


def load_encoder(path: str) -> Any:
    return load_as(path, SentenceEncoder, "a sentence encoder; make one with `fastemb sif`")


def load_index(path: str) -> Any:
    return load_as(path, SentenceIndex, "an index; make one with `fastemb index`")


def add_source_arguments(parser: argparse.ArgumentParser, output: str) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help=f"{TEXT_HELP}; or a saved corpus or counts")
    parser.add_argument("-o", "--output", required=True, metavar=output)
    group = parser.add_argument_group("other sources")
    group.add_argument("--triples", action="store_true", help="TEXT is TSV or CSV of word, context and count")
    add_columns_flag(group, ("WORD", "CONTEXT", "COUNT"))
    group.add_argument("--phrases-from", metavar="FILE", help="join the phrases that `fastemb phrases` saved")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def source_keywords(arguments: argparse.Namespace) -> Keywords:
    """Those of a command with `add_source_arguments`."""
    keywords = given_flags(arguments)
    if not arguments.triples:
        refuse({"--columns": arguments.columns}, "it goes with --triples; for text, give --field")
    if arguments.phrases_from:
        refuse({"--phrases": keywords.get("phrases")}, "--phrases-from gives them")
        keywords["phrases"] = load_as(arguments.phrases_from, Phrases, "phrases")
    return keywords


def open_data(arguments: argparse.Namespace, keywords: Keywords) -> Any:
    """Paths of text, a Corpus, or the sum of counts. Takes the keywords that it uses out of `keywords`."""
    paths = text_paths(arguments.text)
    if arguments.triples:
        reading = {name: keywords.pop(name) for name in given_flags(arguments, *TableOptions.rules())}
        return sum(Cooccurrence.from_triples(path, columns=arguments.columns, **reading) for path in paths)
    if not is_container(paths[0]):
        return paths
    if len(paths) == 1:
        return load_as(arguments.text[0], Corpus | Cooccurrence, "text, a corpus or counts")
    return sum(load_as(name, Cooccurrence, "counts that can be added") for name in arguments.text)


@contextmanager
def dask_client(arguments: argparse.Namespace) -> Iterator[Any]:
    if arguments.triples:
        raise OptionError("--triples cannot be used with --scheduler")
    with needs_extra("dask"):
        from distributed import Client
    try:
        client = Client(arguments.scheduler, set_as_default=False)
    except ValueError as error:
        raise OptionError(f"--scheduler {arguments.scheduler} is not an address: {error}") from error
    with client:
        yield client
