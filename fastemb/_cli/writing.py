"""This module has the flags of outputs, guards them before any work, and writes a model in its format."""

import argparse
import os
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from fastemb._base.atomic import STANDARD_OUTPUT, require_folder_name, require_writable
from fastemb._base.errors import DataError, FastembError, OptionError
from fastemb._base.outputs import Output, require_apart, require_replaceable
from fastemb._cli.files import files_read, updates_init
from fastemb._cli.output import report_saved
from fastemb._formats.exporting import export, require_format_for
from fastemb._formats.formats import (
    FORMAT_BY_SUFFIX,
    FORMATS,
    OUR_FORMAT,
    format_by_name,
    least_bytes,
    outputs_of,
    require_fitting_name,
)
from fastemb._saved.planned import PlannedOutput, writing_afterwards
from fastemb._saved.saveable import Saveable, kind_of_saved

# Every argument of any command that names a file to write.
_OUTPUTS = ("output", "write_vocab", "save", "save_vocab", "checkpoint", "report")
Outputs = Callable[[argparse.Namespace], list[Output]]


def declare_outputs(
    parser: argparse.ArgumentParser,
    outputs: Outputs,
    replaced: str = "a file that lacks the format's signature",
) -> None:
    """Add --overwrite, and record the function that tells which files the command writes, of what kind."""
    parser.add_argument("--overwrite", action="store_true", help=f"also replace {replaced}")
    parser.set_defaults(outputs=outputs)


def add_format_flag(group: Any, held: type) -> None:
    formats = [name for name, format in FORMATS.items() if held in format.holds]
    hint = f"default: by the output's suffix ({' '.join(FORMAT_BY_SUFFIX)}), or else {OUR_FORMAT}"
    group.add_argument("--format", choices=(OUR_FORMAT, *formats), help=hint)


def saved_output(path: str | None, held: type[Saveable]) -> list[Output]:
    return [Output(path, kind_of_saved(held.saved_kind))] if path else []


def model_outputs(arguments: argparse.Namespace, held: type[Saveable]) -> list[Output]:
    """List the outputs for a model of the type `held`, in any format. This settles `arguments.format`."""
    if not arguments.output:
        return []
    format = arguments.format or format_by_name(arguments.output, held, otherwise=OUR_FORMAT)
    try:
        require_format_for(held, format)
    except FastembError as error:
        raise OptionError(str(error)) from None
    require_fitting_name(arguments.output, format)
    arguments.format = format
    if format == OUR_FORMAT:
        return saved_output(arguments.output, held)
    if FORMATS[format].files:
        require_folder_name(arguments.output)
        if not os.path.isdir(arguments.output):
            return [Output(arguments.output, FORMATS[format].kind)]
    return outputs_of(arguments.output, format)


def guard_outputs(arguments: argparse.Namespace) -> None:
    """Check before any work that each output can be written and would destroy nothing.

    `-` is standard output.
    """
    if not hasattr(arguments, "outputs"):
        return
    for name in _OUTPUTS:
        if getattr(arguments, name, None) == "-":
            setattr(arguments, name, STANDARD_OUTPUT.as_posix())
    named = [getattr(arguments, name) for name in _OUTPUTS if getattr(arguments, name, None)]
    require_apart(named, files_read(arguments))
    outputs = arguments.outputs(arguments)
    checkpoints = [arguments.checkpoint] if hasattr(arguments, "checkpoint") else []
    paths = [*(output.path for output in outputs), *checkpoints]
    for path in paths:
        require_writable(path)
    require_apart(paths, files_read(arguments))  # with the files of a folder, now that the format is known
    if updates_init(arguments):
        require_apart(checkpoints, [Path(arguments.init)])
    require_replaceable(outputs, overwrite=arguments.overwrite)


def training_for(path: str, format: str) -> AbstractContextManager[None]:
    """Refuse, during this block, to train a model that could not be written to `path`."""
    return writing_afterwards(PlannedOutput(path, partial(least_bytes, path, format)))


def _save_spare(model: Any) -> str:
    folder = os.curdir if os.access(os.curdir, os.W_OK) else None
    descriptor, spare = tempfile.mkstemp(".fe", "model-", folder)
    os.close(descriptor)
    try:
        model.save(spare)
    except BaseException:
        os.unlink(spare)
        raise
    return spare


def write_model(model: Any, arguments: argparse.Namespace) -> None:
    """Write the model, or save a spare copy if the output is refused.

    Some refusals come only after the work, such as that of a word that the format cannot hold.
    """
    try:
        export(model, arguments.output, format=arguments.format, overwrite=arguments.overwrite)
    except FastembError as error:
        if arguments.format == OUR_FORMAT and not isinstance(error, FileExistsError):
            raise
        raise DataError(f"{error}; the model is saved as {_save_spare(model)} instead") from error
    report_saved(model, arguments.output, arguments.quiet)
