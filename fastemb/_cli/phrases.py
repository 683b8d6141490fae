"""List the phrases of a text, such as new_york, or write the text with them joined."""

import argparse
from itertools import islice

import numpy as np

from fastemb._base.options import refuse, whole
from fastemb._base.outputs import FileKind, Output
from fastemb._base.threads import spans
from fastemb._base.words import word_bytes
from fastemb._cli.files import TEXT_HELP, text_paths
from fastemb._cli.flags import RESOURCES, add_flags, add_json_flag, given_flags, resources_of
from fastemb._cli.output import print_json, print_table, report_saved
from fastemb._cli.writing import declare_outputs, saved_output
from fastemb._corpus.phrase_learning import PhraseOptions
from fastemb._corpus.phrases import Phrases, find_phrases
from fastemb._corpus.reading import Reading, TokenOptions
from fastemb._formats.exporting import output_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", nargs="+", metavar="TEXT", help=TEXT_HELP)
    parser.add_argument(
        "-o", "--output", metavar="JOINED.txt", help="write the tokens, with the phrases joined"
    )
    parser.add_argument("--save", metavar="PHRASES", help="save them for `fastemb train --phrases-from`")
    parser.add_argument("-k", type=int, help="list only this many")
    add_json_flag(parser)
    declare_outputs(parser, _outputs)
    add_flags(parser, "phrases", PhraseOptions())
    add_flags(parser, "text", TokenOptions())
    add_flags(parser, "resources", *RESOURCES)


def _outputs(arguments: argparse.Namespace) -> list[Output]:
    joined = [Output(arguments.output, FileKind("a joined text"))] if arguments.output else []
    return joined + saved_output(arguments.save, Phrases)


def _write_text(reading: Reading, path: str) -> None:
    """Write the joined text line for line.

    The last two spellings are those of a token that was too long and of a line's end.
    """
    words = reading.table.words(np.arange(reading.table.size))
    spellings = np.array([*(word_bytes(word) + b" " for word in words), b"", b"\n"], object)
    with output_file(path) as file:
        held = b""
        for start, stop in spans(len(reading.ids), 1 << 20):
            text = (held + b"".join(spellings[reading.ids[start:stop]].tolist())).replace(b" \n", b"\n")
            file.write(text[:-1])
            held = text[-1:]  # a space that a line's end may follow
        file.write(held)


def run(arguments: argparse.Namespace) -> None:
    output, save = arguments.output, arguments.save
    if output or save:
        refuse(
            {"-k": arguments.k, "--json": arguments.json or None}, "nothing is listed when a file is written"
        )
    shown = None if arguments.k is None else whole("k", arguments.k)
    flags = given_flags(arguments)
    phrases, reading = find_phrases(
        text_paths(arguments.text),
        TokenOptions().updated(flags),
        PhraseOptions().updated(flags),
        resources_of(arguments),
        join=bool(output),
    )
    if output:
        _write_text(reading, output)
        report_saved(f"the text with {len(phrases):,} phrases joined", output, arguments.quiet)
    if save:
        phrases.save(save, overwrite=arguments.overwrite)
        report_saved(phrases, save, arguments.quiet)
    if arguments.json:
        print_json(dict(islice(phrases.scores.items(), shown)))
    elif not output and not save:
        print_table([(phrase, f"{score:.3f}") for phrase, score in islice(phrases.scores.items(), shown)])
