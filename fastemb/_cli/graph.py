"""Train a vector for each node of a graph."""

import argparse
from functools import partial

from fastemb._cli.files import load_init, text_paths
from fastemb._cli.flags import RESOURCES, add_columns_flag, add_flags, add_method_flags, given_flags
from fastemb._cli.writing import add_format_flag, declare_outputs, model_outputs, training_for, write_model
from fastemb._graphs.training import GRAPH_DEFAULTS, train_graph
from fastemb._input.options import TableOptions
from fastemb._models.vectors import Vectors
from fastemb._saved.saveable import share_origin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "edges", metavar="EDGES", help="a table of source, target and any weight; - for stdin"
    )
    parser.add_argument("-o", "--output", required=True, metavar="MODEL")
    add_format_flag(parser, Vectors)
    declare_outputs(parser, partial(model_outputs, held=Vectors))
    add_columns_flag(parser, "the source, the target and any weight")
    add_method_flags(parser, {"graph": GRAPH_DEFAULTS}, {})
    add_flags(parser, "training on", "init")
    add_flags(parser, "the table", TableOptions())
    add_flags(parser, "resources", *RESOURCES)


def run(arguments: argparse.Namespace) -> None:
    keywords, (path,) = given_flags(arguments), text_paths([arguments.edges])
    if "init" in keywords:
        keywords["init"] = load_init(arguments)
    with training_for(arguments.output, arguments.format):
        model = train_graph(path, columns=arguments.columns, progress=not arguments.quiet, **keywords)
    share_origin(model, keywords.get("init"))
    write_model(model, arguments)
