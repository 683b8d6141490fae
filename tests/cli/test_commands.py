"""The commands train, convert and query models, and answer a mistake with a message."""

import json
import subprocess
import sys

import numpy as np
import pytest

import fastemb as fe
from fastemb._cli.main import main
from tests.oddities import SQUARE, file
from tests.samples import SAVED


@pytest.mark.parametrize("method", ["sgns", "svd --dim 8", "sppmi", "weighted --dim 8 --updates 3e5"])
def test_train_and_query(run, method):
    trained = run(f"train text.txt -o new.fe --subsample 0 --method {method}")
    assert trained.out == "" and "Wrote new.fe" in trained.err
    assert run("similar new.fe Cat0 -k 1").out.startswith("cat")
    assert json.loads(run("similar new.fe cat0 sea0 --json").out)["sea0"][0]["word"].startswith("sea")
    assert len(json.loads(run("analogy new.fe cat0 cat1 sea0 -k 2 --objective 3cosmul --json").out)) == 2
    assert json.loads(run("info new.fe --json").out)["options"]["method"] == method.split()[0]


def test_the_progress_bar_shows_speed_loss_and_time_left(run):
    shown = run("train text.txt -o new.fe").err
    assert all(part in shown for part in (" words/s", "loss ", "<00:00"))
    assert run("train text.txt -o new.fe --quiet").err == ""


def test_counts_flow_into_training_and_evaluation(run, write):
    run("count text.txt -o counts.fe")
    run("count counts.fe counts.fe -o double.fe")
    assert fe.load("double.fe").matrix.sum() == 2 * fe.load("counts.fe").matrix.sum()
    run("train counts.fe -o sparse.fe --method sppmi --shift 2")
    assert run("similar sparse.fe cat0 --contexts").out.startswith("cat")
    records = json.loads(run("eval model.fe pairs.txt counts.fe --json").out)
    assert (
        records[0]["coverage"] == 0.8
        and records[1]["deviation"] == fe.objective(fe.load("model.fe"), fe.load("counts.fe")).deviation
    )
    table = run("eval model.fe pairs.txt counts.fe --compare sparse.fe")
    assert "sparse.fe" in table.out
    assert "80.0%" in table.out
    assert "deviation" in table.out
    write("triples.tsv", "a\tx\t2\nb\ty\t1\n")
    run("count --triples triples.tsv -o triples.fe")
    assert fe.load("triples.fe").contexts == ["x", "y"]


def test_sentences(run, encoder, write):
    write("few.txt", "cat1 cat2\n\nsea1 sea2\n")
    run("sif model.fe text.txt -o encoder.fe")
    run("encode encoder.fe few.txt -o few.npy")
    np.testing.assert_allclose(np.load("few.npy"), encoder.encode(["cat1 cat2", "", "sea1 sea2"]), atol=1e-6)
    assert json.loads(run("nearest encoder.fe few.txt 'the sea3' --json").out)[0]["line"] == 3


def test_convert(run, vectors):
    run("convert model.fe out.bin.gz --write-vocab vocab.txt")
    run("convert out.bin.gz back.fe --vocab vocab.txt --limit 5")
    assert (
        np.array_equal(fe.load("back.fe").matrix, vectors.matrix[:5])
        and fe.load("back.fe").counts[0] == vectors.counts[0]
    )


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("train nowhere.txt -o new.fe", 1, "cannot read nowhere.txt"),
        ("train nowhere.txt -o missing/new.fe", 1, "cannot write missing/new.fe"),
        ("train text.txt -o .", 1, "directory"),
        ("train text.txt -o text.txt", 2, "also an input"),
        ("train text.txt -o new.fe --learning-rate 1e6", 1, "lower --learning-rate"),
        ("train text.txt -o new.fe --min-count 99999", 1, "--min-count"),
        ("train text.txt -o new.fe --dim 0", 2, "dim must"),
        ("train text.txt -o new.fe --method svd --epochs 3", 2, "--epochs cannot be used"),
        ("train model.fe -o new.fe", 1, "holds a Vectors"),
        ("similar model.fe cat99", 1, "did you mean 'cat9'"),
        ("similar text.txt cat", 1, "not a file of vectors"),
        ("encode model.fe text.txt -o new.fe", 1, "fastemb sif"),
        ("convert model.fe new.unknown", 2, "--format"),
        ("eval model.fe pairs.txt --negatives 3", 2, "no counts"),
    ],
)
def test_mistakes_get_a_message_and_leave_nothing(run, tmp_path, line, code, message):
    before = set(tmp_path.iterdir())
    assert message in run(line, code).err
    assert set(tmp_path.iterdir()) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_stdin_and_the_compile_notice(text_file, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    command = [sys.executable, "-m", "fastemb", "count", "-", "-o", tmp_path / "counts.fe"]
    cold, warm = (
        subprocess.run(command, input=text_file.read_bytes(), capture_output=True, check=True)
        for _ in range(2)
    )
    assert cold.stderr.count(b"Compiling kernels") == 1 and b"Compiling" not in warm.stderr
    assert (fe.load(tmp_path / "counts.fe").matrix != fe.count(text_file).matrix).nnz == 0


def test_demo(run):
    shown = {line.split()[0]: line for line in run("demo --threads 1").out.splitlines() if line}
    assert any(month in shown["january"] for month in ("february", "march", "april", "december"))


def test_words_cannot_steer_the_terminal(run, write):
    fe.Vectors(["a", "b\x1b[2J"], np.ones((2, 2)), [2, 1]).save("odd.fe")
    write("odd.txt", "a \x1b[2J a\n")
    run("sif odd.fe odd.txt -o encoder.fe --components 0")
    for line in ("similar odd.fe a", "info odd.fe", "nearest encoder.fe odd.txt a"):
        assert "\\x1b[2J" in run(line).out


def test_only_keywords_become_flags(run, write):
    write("set field min_count x.csv", "max_vocab,b\nc,d\n")
    message = run("train 'set field min_count x.csv' -o new.fe", 1).err
    assert "set field min_count x.csv: set --field to" in message and "'max_vocab'" in message


def test_table_flags(run, write):
    write("wide.txt", "u:x:i:n\nann:9:tea:2\n")
    run("count --triples wide.txt --delimiter : --header --columns 1 i 4 -o counts.fe")
    assert fe.load("counts.fe").contexts == ["tea"]
    assert "[" not in run("eval model.fe pairs.txt --resamples 0 --no-header").out


def test_the_first_minute(run, capsys):
    assert all(f"\n    {command} " in run("").out for command in ("train", "similar", "compile"))
    summary = run("train text.txt -o 'new model.fe' --subsample 0").err
    assert "words a second" in summary and summary.count("\n  ") >= 2
    assert run(summary.splitlines()[-1].removeprefix("Try: fastemb ")).out
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    shown = capsys.readouterr().out
    assert max(shown.rindex(f"\n  --{name}") for name in ("runs", "min-count", "dim")) < shown.index(
        "--triples"
    )


def test_rarer_outputs_of_commands(run, encoder):
    assert run("analogy model.fe cat0 cat1 sea0").out.startswith(("sea", "cat"))
    for name, key, value in (("corpus-1", "tokens", 9), ("joined-vectors-2", "phrases", 3)):
        assert json.loads(run(f"info '{SAVED / name}.fe' --json").out)[key] == value
    assert "Checkpoint" in run(f"info '{SAVED / 'checkpoint-2.fe'}'").out
    file("analogies.txt", ": animals\ncat0 cat1 cat2 cat3\n")
    assert "  animals" in run("eval model.fe analogies.txt --sections").out
    encoder.index(["cat0 cat1", "cat0 cat1", "sea0"]).save("index.fe")
    assert [
        (pair["first"], pair["second"])
        for pair in json.loads(run("duplicates index.fe --by meaning --json").out)
    ] == [(0, 1)]
    assert "knows no word" in run("search index.fe ?", 1).err
    SQUARE.save("counts.fe")
    run("convert counts.fe counts.bin")
    assert fe.load("counts.bin").word_counts.tolist() == [2, 2]
