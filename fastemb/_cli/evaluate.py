"""Score models on similarity, analogies, labelled texts or a BEIR folder, or on the SGNS objective."""

import argparse
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any, TypeGuard

from fastemb._base.errors import DataError
from fastemb._base.option_records import Seeded
from fastemb._base.options import refuse
from fastemb._cli.files import load_as
from fastemb._cli.flags import add_columns_flag, add_flags, add_json_flag, given_flags, name_or_number
from fastemb._cli.output import note, print_json, print_table
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._evaluate.evaluation import DatasetOptions, Evaluation, Evaluator
from fastemb._evaluate.objective import Objective, objective
from fastemb._input.options import FileOptions
from fastemb._models.word_model import WordModel
from fastemb._saved.container import is_container
from fastemb._search.folding import StemOptions
from fastemb._search.index import SentenceIndex
from fastemb._sentences.encoder import SentenceEncoder
from fastemb._sentences.encoder_options import PoolingOptions
from fastemb._train.noise import NoiseOptions

_DATASET_FLAGS = (*DatasetOptions.rules(), *FileOptions.rules(), *PoolingOptions.rules(), "language")
_OBJECTIVE_FLAGS = (*NoiseOptions.rules(), "samples")
_BASELINES = {"bm25": "BM25 alone", "both": "with BM25"}
Results = dict[str, list[tuple[str, Evaluation | Objective]]]  # for each model, by data set


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    hint = "files or directories; saved counts give the objective"
    parser.add_argument("datasets", nargs="+", metavar="DATASET", help=hint)
    parser.add_argument(
        "--compare", action="append", default=[], metavar="MODEL", help="another model, in any format"
    )
    parser.add_argument("--sections", action="store_true", help="show each section of the analogies")
    add_columns_flag(parser, "the two texts and the score", 3)
    hint = "score how often a text's neighbours share its label, which is in this column"
    parser.add_argument("--labels", type=name_or_number, metavar="COLUMN", help=hint)
    add_json_flag(parser)
    add_flags(parser, "data sets", DatasetOptions(), FileOptions(), StemOptions())
    add_flags(parser, "sentences, for word vectors", PoolingOptions())
    add_flags(parser, "objective", NoiseOptions(), "samples")
    add_flags(parser, "resources", "threads", Seeded())


def _shown(result: Evaluation, measure: str) -> str:
    score = result.scores[measure]
    low, high = result.intervals[measure]
    if math.isnan(score):
        return "-"
    return f"{score:.3f}" if math.isnan(low) else f"{score:.3f} [{low:.3f}, {high:.3f}]"


def _score_rows(
    name: str, results: Sequence[Evaluation], sections: bool, is_alone: bool
) -> Iterator[list[str]]:
    for measure in results[0].scores:
        row = [name, measure]
        for result in results:
            composed = f" ({result.composed:,} composed)" if result.composed else ""
            row += [_shown(result, measure), f"{result.coverage:.1%}{composed}"]
        if is_alone:
            row.append(_shown(results[0].over_all_items(), measure))
        yield row
    for way in results[0].baselines:
        parts = [result.baselines[way] for result in results]
        yield from _score_rows(f"  {_BASELINES[way]}", parts, sections=False, is_alone=is_alone)
    for section in results[0].sections if sections else ():
        parts = [result.sections[section] for result in results]
        yield from _score_rows(f"  {section}", parts, sections=False, is_alone=is_alone)


def _objective_rows(name: str, results: Sequence[Objective]) -> Iterator[list[str]]:
    shown = {
        "objective": [f"{r.value:.6g} ± {r.standard_error:.2g}" for r in results],
        "optimum": [f"{r.optimum:.6g}" for r in results],
        "deviation": [f"{r.deviation:.2f}% ± {100 * r.standard_error / r.optimum:.2f}" for r in results],
    }
    for measure, cells in shown.items():
        covered = [(cell, f"{result.coverage:.1%}") for cell, result in zip(cells, results, strict=True)]
        yield [name, measure, *chain.from_iterable(covered)]


def _print_side_by_side(results: Results, sections: bool) -> None:
    is_alone = len(results) == 1
    header = ["data set", "measure", *(text for model in results for text in (model, "coverage"))]
    firsts = next(iter(results.values()))
    if is_alone and any(isinstance(record, Evaluation) for _, record in firsts):
        header.append("all items")
    rows = [header]
    for first, record in firsts:
        found = [dict(records).get(first) for records in results.values()]
        present: list = [item for item in found if item is not None]
        if isinstance(record, Evaluation):
            own_rows = _score_rows(record.name, present, sections, is_alone)
        else:
            own_rows = _objective_rows(Path(first).name, present)
        for row in own_rows:
            for column in (i for i, item in enumerate(found) if item is None):
                row[2 + 2 * column : 2 + 2 * column] = ["-", "-"]
            rows.append(row + ["-"] * (len(header) - len(row)))
    print_table(rows)


def _has_unknown_words(record: Evaluation | Objective) -> TypeGuard[Evaluation]:
    """Tell whether it is unknown words that lower a record's coverage.

    In a search, the texts that the model was trained on lower it.
    """
    return isinstance(record, Evaluation) and not record.baselines


def _comparable(results: Results) -> Results:
    """Count every item for every model, so that no model gains by lacking the hard words."""
    coverages: dict[str, float] = {}
    for path, record in chain.from_iterable(results.values()):
        if not _has_unknown_words(record):
            first = coverages.setdefault(path, record.coverage)
            if not math.isclose(first, record.coverage):
                raise DataError(
                    f"the models cover different parts of {path} ({first:.2%} and {record.coverage:.2%}), so "
                    "their scores cannot be compared; score each alone, without --compare"
                )
    return {
        model: [(path, r.over_all_items() if _has_unknown_words(r) else r) for path, r in records]
        for model, records in results.items()
    }


def run(arguments: argparse.Namespace) -> None:
    paths = [Path(name) for name in arguments.datasets if not is_container(name)]
    saved = [name for name in arguments.datasets if is_container(name)]
    counts = {name: load_as(name, Cooccurrence, "counts; to compare models, use --compare") for name in saved}
    shared = given_flags(arguments, "threads", "seed")
    for_objective = given_flags(arguments, *_OBJECTIVE_FLAGS)
    for_datasets = given_flags(arguments, *_DATASET_FLAGS) | {
        "columns": arguments.columns,
        "labels": arguments.labels,
    }
    refuse({} if counts else for_objective, "no counts are given")
    refuse({} if paths else for_datasets, "no data set is given")
    keywords: Any = for_datasets | shared
    evaluator = Evaluator(keywords)
    datasets = evaluator.read(paths) if paths else []
    results: Results = {}
    for name in (arguments.model, *arguments.compare):
        model = load_as(name, WordModel | SentenceEncoder | SentenceIndex, "a model")
        results[name] = [(str(path), record) for path, record in evaluator.score_all(model, datasets)]
        results[name] += [
            (path, objective(model, n, **for_objective, **shared)) for path, n in counts.items()
        ]
    if len(results) > 1:
        results = _comparable(results)
    if arguments.json:
        records = [(model, path, record) for model, found in results.items() for path, record in found]
        print_json([{"model": m, "path": p, "task": "objective"} | asdict(r) for m, p, r in records])
    else:
        _print_side_by_side(dict(sorted(results.items(), key=lambda item: -len(item[1]))), arguments.sections)
        has_words = any(_has_unknown_words(record) for _, record in results[arguments.model])
        if len(results) > 1 and has_words and not arguments.quiet:
            note("All items count: a pair with an unknown word has cosine 0, and such an analogy is wrong.")
