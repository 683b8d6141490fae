"""No command's output replaces an input, and exit code 0 means that the output was written."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import fastemb as fe
from fastemb._base import atomic
from fastemb._cli import files, main, writing
from tests.samples import contents
from tests.systems import needs_a_shell, needs_posix, shell


@pytest.mark.parametrize(
    "line",
    [
        "convert model.fe v.txt --write-vocab model.fe",
        "convert model.fe v.txt --write-vocab v.txt",
        "convert glove.txt counts.txt --vocab counts.txt",
        "convert projector projector --format projector",
        "convert projector/vectors.tsv projector/metadata.tsv --format glove",
        "train projector -o projector/metadata.tsv",
        "train text.txt -o link.txt",
        "train text.txt -o new.fe --checkpoint text.txt",
        "train text.txt -o new.fe --checkpoint new.fe",
        "train text.txt -o glove.txt --init glove.txt",
        "sif model.fe text.txt --frequencies counts.txt -o counts.txt",
        "phrases text.txt --save ./text.txt",
        "word2vec -train text.txt -read-vocab counts.txt -output counts.txt",
    ],
)
def test_no_command_replaces_an_input(run, tmp_path, vectors, line):
    fe.export(vectors, "glove.txt", format="glove", vocab="counts.txt")
    fe.export(vectors, "projector", format="projector")
    os.link("text.txt", "link.txt")
    before = contents(tmp_path)
    assert "choose another name" in run(line, 2).err and contents(tmp_path) == before


def test_the_guard_knows_every_argument_that_names_a_file():
    commands = main._parser()._subparsers._group_actions[0].choices
    guarded = {*files._TEXTS, *files._MODELS, *files._OTHER_INPUTS, *writing._OUTPUTS}
    for parser in commands.values():
        named = {a.dest for a in parser._actions if a.metavar in ("FILE", "MODEL", "TEXT", "ENCODER", "IN")}
        assert "output" not in {action.dest for action in parser._actions} or named <= guarded


def test_training_on_may_update_the_model(run, vectors):
    run("train text.txt -o model.fe --init model.fe")
    assert fe.load("model.fe").counts[0] == 2 * vectors.counts[0]


def test_a_file_that_windows_holds_open_is_refused_before_the_work(run, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "it is being used by another process")

    monkeypatch.setattr(atomic, "IS_WINDOWS", True)
    monkeypatch.setattr(os, "rename", refuse)
    assert "cannot write model.fe: it is being used" in run("train missing.txt -o model.fe", 1).err


def test_a_model_that_the_format_cannot_hold_is_saved_as_ours(run):
    fe.Corpus.build([["new york", "city"]] * 9).save("spaced.fe")
    spare = run("train spaced.fe -o c.txt --format word2vec-text --subsample 0", 1).err.split()[-2]
    assert "new york" in fe.load(spare) and not Path("c.txt").exists()


@needs_a_shell
def test_standard_output(run, vectors, write):
    log = write("log", "kept\n")
    done = shell(
        "fastemb convert model.fe /dev/stdout --format glove >> log && fastemb convert model.fe - --format "
        "fastemb | cat > copy"
    )
    assert done.returncode == 0 and not Path("-").exists()
    assert log.read_text().startswith("kept\nthe ") and fe.load("copy").words == vectors.words


@needs_a_shell
@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("similar model.fe cat0 >&-", 1),
        ("similar model.fe cat0 | true", 141),
        ("convert model.fe - --format glove | true", 1),
    ],
)
def test_output_that_goes_nowhere_is_no_success(run, line, code):
    done = shell(f"fastemb {line}")
    assert done.returncode == code and "Traceback" not in done.stderr and "Exception" not in done.stderr


@pytest.mark.parametrize("flags", ["--format npz -o out.npz.gz", "--format projector -o out.XZ"])
def test_a_name_that_the_format_cannot_take_is_refused_before_training(run, flags):
    before = contents(Path())
    assert "cannot be compressed" in run(f"train text.txt {flags}", 2).err
    assert contents(Path()) == before


@needs_a_shell
@pytest.mark.parametrize("method", ["sgns", "glove", "svd"])
def test_a_model_that_is_too_large_for_ulimit_is_refused_before_training(run, method):
    done = shell(f"ulimit -f 20; fastemb train text.txt -o new.fe --method {method}")
    assert done.returncode == 1 and "ulimit -f" in done.stderr
    assert "training:" not in done.stderr and not Path("new.fe").exists()


@pytest.mark.parametrize(
    "line",
    [
        "train -o notes.txt text.txt",
        "train -o notes.txt text.txt --format fastemb",
        "count -o notes.txt text.txt --format fastemb",
        "convert model.fe notes.txt",
        "convert model.fe v.txt --write-vocab notes.txt",
        "sif model.fe text.txt -o notes.txt",
        "encode encoder.fe text.txt -o notes.txt",
        "index encoder.fe text.txt -o notes.txt",
        "phrases text.txt -o notes.txt",
        "phrases text.txt --save notes.txt",
        "combine model.fe model.fe -o notes.txt",
    ],
)
def test_a_command_replaces_only_its_own_kind(run, write, encoder, line):
    encoder.save("encoder.fe")
    notes = write("notes.txt", "the only copy of my corpus\nand more of it\n")
    assert "--overwrite" in run(line, 1).err
    assert notes.read_text().startswith("the only copy")
    run(f"{line} --overwrite")
    assert not notes.read_bytes().startswith(b"the only copy")


@needs_posix
def test_words_stay_text_on_a_terminal(tmp_path):
    fe.Vectors(["\x1b]0;title\x07"], [[0.5]]).save(tmp_path / "model.fe")
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "fastemb", "convert", tmp_path / "model.fe", "-", "--format", "glove"]
    subprocess.run(command, stdout=terminal, check=True)
    shown = os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
    assert shown.startswith(rb"\x1b]0;title\x07 0.5")
