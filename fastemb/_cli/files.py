"""This module opens the files that commands are given."""

import argparse
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastemb._base.atomic import STANDARD_INPUT, target_of
from fastemb._base.errors import DataError, OptionError, needs_extra
from fastemb._base.options import refuse
from fastemb._cli.flags import Keywords, add_columns_flag, given_flags
from fastemb._corpus.corpus import Corpus
from fastemb._corpus.phrases import Phrases
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._formats.formats import OUR_FORMAT
from fastemb._formats.loading import files_read_by_load, load, read_saved
from fastemb._input.archives import first_bytes, is_packed
from fastemb._input.folders import list_files
from fastemb._input.options import TableOptions
from fastemb._models.word_model import WordModel
from fastemb._saved.container import Container, is_container
from fastemb._search.index import SentenceIndex
from fastemb._sentences.encoder import SentenceEncoder

TEXT_HELP = "files or directories, compressed or not, with a sentence or paragraph on each line; - for stdin"

# Every argument of any command that names files to read.
_TEXTS, _MODELS = (
    ("text", "train", "edges", "against"),
    ("model", "encoder", "input", "init", "other", "index"),
)
_OTHER_INPUTS = ("vocab", "frequencies", "phrases_from", "read_vocab", "ids", "teacher")


def text_paths(names: Sequence[str]) -> list[Path]:
    return [STANDARD_INPUT if name == "-" else Path(name) for name in names]


def refuse_file_as_query(query: str, advice: str) -> None:
    if os.path.isfile(query):
        raise OptionError(f"the query {query!r} names a file; {advice}")


def _paths(arguments: argparse.Namespace, names: Sequence[str]) -> list[Path]:
    values = [value for name in names if (value := getattr(arguments, name, None))]
    return text_paths([item for value in values for item in ([value] if isinstance(value, str) else value)])


def updates_init(arguments: argparse.Namespace) -> bool:
    """Tell whether training may replace the model that it started from, which needs both in our format."""
    return is_container(getattr(arguments, "init", "")) and arguments.format in (None, OUR_FORMAT)


def files_read(arguments: argparse.Namespace) -> list[Path]:
    """List the files that the command reads, which no output may replace."""
    texts = _paths(arguments, _TEXTS)
    texts += list_files([path for path in texts if path.is_dir()])
    models = _paths(arguments, [name for name in _MODELS if name != "init" or not updates_init(arguments)])
    beside_models = [file for path in models for file in files_read_by_load(path)]
    return texts + beside_models + _paths(arguments, _OTHER_INPUTS)


def _required(loaded: Any, path: str, kinds: Any, wanted: str) -> Any:
    if not isinstance(loaded, kinds):
        raise DataError(f"{path} holds a {type(loaded).__name__}, not {wanted}")
    return loaded


def _words_of(loaded: Any, path: str) -> Any:
    model = _required(loaded, path, WordModel | SentenceEncoder, "word vectors")
    return model.vectors if isinstance(model, SentenceEncoder) else model


def load_as(path: str, kinds: Any, wanted: str) -> Any:
    return _required(load(path), path, kinds, wanted)


def _load_saved(path: str, kind: type, wanted: str) -> Any:
    """Load what only our own format can hold. Any other file is refused before it is taken for vectors."""
    head = first_bytes(path)
    if head and not is_container(path) and not is_packed(path):
        raise DataError(f"{path} is not {wanted}")
    return load_as(path, kind, wanted)


def load_words(path: str) -> Any:
    return _words_of(load(path), path)


def load_init(arguments: argparse.Namespace, *, keeps_encoder: bool = False) -> Any:
    path = arguments.init
    is_replaced = updates_init(arguments) and target_of(path) == target_of(arguments.output)
    loaded = read_saved(Container(path, to_be_replaced=True)) if is_replaced else load(path)
    return loaded if keeps_encoder and isinstance(loaded, SentenceEncoder) else _words_of(loaded, path)


def load_encoder(path: str) -> Any:
    return _load_saved(
        path, SentenceEncoder, "a sentence encoder; make one with `fastemb train-encoder` or `fastemb sif`"
    )


def load_index(path: str) -> Any:
    return _load_saved(path, SentenceIndex, "an index; make one with `fastemb index`")


def add_source_arguments(parser: argparse.ArgumentParser, output: str) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help=f"{TEXT_HELP}; or a saved corpus or counts")
    parser.add_argument("-o", "--output", required=True, metavar=output)
    group = parser.add_argument_group("other sources")
    group.add_argument("--triples", action="store_true", help="TEXT is TSV or CSV of word, context and count")
    add_columns_flag(group, "the word, the context and the count", 3)
    group.add_argument("--phrases-from", metavar="FILE", help="join the phrases that `fastemb phrases` saved")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def source_keywords(arguments: argparse.Namespace) -> Keywords:
    """Return the library's keywords for a command that uses `add_source_arguments`."""
    keywords = given_flags(arguments)
    if not arguments.triples:
        refuse({"--columns": arguments.columns}, "it goes with --triples; for text, give --field")
    if arguments.phrases_from:
        refuse({"--phrases": keywords.get("phrases")}, "--phrases-from gives them")
        keywords["phrases"] = load_as(arguments.phrases_from, Phrases, "phrases")
    return keywords


def open_data(arguments: argparse.Namespace, keywords: Keywords) -> Any:
    """Return the paths of a text, a Corpus, or the sum of counts.

    The keywords that this uses are removed from `keywords`.
    """
    paths = text_paths(arguments.text)
    if arguments.triples:
        reading = {name: keywords.pop(name) for name in given_flags(arguments, *TableOptions.rules())}
        reading |= given_flags(arguments, "threads")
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
