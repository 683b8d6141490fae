"""No output replaces an input, and exit code 0 means that the output was written."""

import errno
import io
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
import pytest

import fastemb as fe
from fastemb._base import atomic
from fastemb._cli import files, main, writing
from fastemb._kernels import jit, sampling
from fastemb._train import checkpoint

needs_a_shell = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")


def shell(line):
    command = ["bash", "-o", "pipefail", "-c", f'fastemb() {{ "{sys.executable}" -m fastemb "$@"; }}; {line}']
    return subprocess.run(command, capture_output=True, text=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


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


def test_the_guard_in_python(encoder, text_file, write, tmp_path):
    empty, before = write("empty.txt", ""), contents(tmp_path)
    for source in (text_file, tmp_path, iter([text_file])):
        with pytest.raises(fe.FastembError, match="also an input"):
            encoder.encode_to_file(source, text_file)
    with pytest.raises(fe.FastembError, match="also an input"):
        fe.train_sgns(tmp_path, checkpoint=empty)
    assert contents(tmp_path) == before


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
@pytest.mark.parametrize("streams", ["2>&1 | true", "2>&- >&-", "2>/dev/full"])
def test_progress_is_never_worth_a_run(run, streams):
    assert shell(f"fastemb train text.txt -o new.fe --epochs 1 {streams}").returncode == 0
    assert len(fe.load("new.fe").losses) == 1


def test_a_bar_on_a_closed_stream(corpus, monkeypatch):
    (closed := io.StringIO()).close()
    for stream in (closed, None):
        monkeypatch.setattr(sys, "stderr", stream)
        assert fe.train_sgns(corpus, epochs=1, progress=True).losses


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
@pytest.mark.parametrize("interval", [600, 0.001])
def test_a_checkpoint_that_is_too_large_is_never_worth_a_run(run, interval):
    """The limit of 45 KB holds one matrix, and not two."""
    flags = f"--format word2vec-binary --epochs 2 --checkpoint run.ckpt --checkpoint-interval {interval}"
    done = shell(f"ulimit -f 45; fastemb train text.txt -o new.bin {flags}")
    assert done.returncode == 0 and "checkpoint was not saved" in done.stderr
    assert "cat0" in fe.load("new.bin") and not [*Path().glob("*ckpt*")]


@pytest.mark.filterwarnings("ignore:.*not saved")
def test_each_write_of_a_run_may_fail(corpus, tmp_path, monkeypatch):
    """The writes are those of the progress bar, of a kernel's cache and of the checkpoint."""
    options = {"dim": 8, "epochs": 2, "threads": 1, "progress": True}
    expected, writes, failing = fe.train_sgns(corpus, **options).matrix, [], None

    def may_fail(kind, write):
        def attempt(*arguments, **keywords):
            writes.append(kind)
            if (kind, writes.count(kind)) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return write(*arguments, **keywords)

        return attempt

    def train():
        writes.clear()
        monkeypatch.setattr(numba.config, "CACHE_DIR", tempfile.mkdtemp(dir=tmp_path))
        compiled_anew = jit.allocating_kernel(sampling.fill_alias_tables.__wrapped__)
        monkeypatch.setattr(sampling, "fill_alias_tables", compiled_anew)
        (path := tmp_path / "run.ckpt").unlink(missing_ok=True)
        return fe.train_sgns(corpus, checkpoint=path, checkpoint_interval=1e-9, **options).matrix

    monkeypatch.setattr(jit, "_dispatchers", {})
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    for owner, name in ((stream, "write"), (stream, "flush"), (os, "fsync"), (os, "replace")):
        monkeypatch.setattr(owner, name, may_fail(name, getattr(owner, name)))
    train()
    assert {*writes} == {"write", "flush", "fsync", "replace"} and [*tmp_path.rglob("*.nbc")]
    for failing in [(kind, n) for kind in {*writes} for n in range(1, min(8, writes.count(kind)) + 1)]:
        assert (train() == expected).all(), failing
        assert not [*tmp_path.glob(".*")]


@needs_a_shell
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_no_second_signal_cuts_the_checkpoint_short(run, monkeypatch, name):
    def after_a_signal(function):
        return lambda *arguments: (signal.raise_signal(number), function(*arguments))[1]

    number = getattr(signal, name)
    before = signal.signal(number, signal.default_int_handler)  # the tests may run under nohup
    monkeypatch.setattr(checkpoint.Checkpoint, "due", after_a_signal(checkpoint.Checkpoint.due))
    monkeypatch.setattr(checkpoint, "write_container", after_a_signal(checkpoint.write_container))
    line = "train text.txt -o new.fe --threads 1 --checkpoint run.ckpt"
    try:
        assert "--resume" in run(line, 128 + number).err
    finally:
        signal.signal(number, before)
    assert Path("run.ckpt").exists() and not Path("new.fe").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of mapped memory")
@pytest.mark.parametrize("limit", ["-v", "-d"])
def test_the_memory_check_knows_ulimit(run, write, limit):
    write("wide.txt", " ".join(f"w{i}" for i in range(9000)))
    line = "fastemb train wide.txt -o new.fe --min-count 1 --dim 60000 --threads 1"
    done = shell(f"export OPENBLAS_NUM_THREADS=1; ulimit {limit} 2000000; {line}")
    assert done.returncode == 1 and "lower --dim" in done.stderr


@needs_a_shell
@pytest.mark.parametrize("method", ["sgns", "glove", "svd"])
def test_a_model_that_is_too_large_for_ulimit_is_refused_before_training(run, method):
    done = shell(f"ulimit -f 20; fastemb train text.txt -o new.fe --method {method}")
    assert done.returncode == 1 and "ulimit -f" in done.stderr
    assert "training:" not in done.stderr and not Path("new.fe").exists()
