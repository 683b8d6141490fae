import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import fastemb as fe
from fastemb._base.container import Container

TRAINERS = {"sgns": (fe.train_sgns, {}), "weighted": (fe.train_weighted, {"updates": 100_000})}


def stop_at(number):
    def stop(epoch):
        if epoch.number == number:
            raise KeyboardInterrupt

    return stop


@pytest.mark.parametrize("method", TRAINERS)
def test_resuming_after_ctrl_c(corpus, tmp_path, method):
    train, options = TRAINERS[method]
    options = options | {"dim": 10, "threads": 1, "subsample": 0}
    whole, path = train(corpus, **options), tmp_path / "run.ckpt"
    with pytest.raises(KeyboardInterrupt):
        train(corpus, checkpoint=path, on_epoch=stop_at(2), **options)
    with pytest.raises(fe.FastembError, match="set resume"):
        train(corpus, checkpoint=path, **options)
    with pytest.warns(fe.FastembWarning, match="unfinished"):
        assert fe.load(path).losses == whole.losses[:2]
    seen = []
    resumed = train(
        corpus, checkpoint=path, resume=True, on_epoch=lambda epoch: seen.append(epoch.number), **options
    )
    assert seen == [3, 4, 5] and resumed.losses == whole.losses
    assert np.array_equal(resumed.matrix, whole.matrix) and np.array_equal(
        resumed.context_matrix, whole.context_matrix
    )


def test_a_different_run_is_refused_by_name(lines, vectors, tmp_path):
    path = tmp_path / "run.ckpt"
    with pytest.warns(fe.FastembWarning, match="no checkpoint"):
        fe.train_sgns(lines, checkpoint=path, resume=True)
    before = path.read_bytes()
    with pytest.raises(fe.FastembError, match="epochs was 5 and is now 6; window was 5 and is now 2"):
        fe.train_sgns(lines, window=2, epochs=6, checkpoint=path, resume=True)
    with pytest.raises(fe.FastembError, match="different corpus"):
        fe.train_sgns(lines[::-1], checkpoint=path, resume=True)
    with pytest.raises(fe.FastembError, match="method was 'sgns'"):
        fe.train_weighted(lines, checkpoint=path, resume=True)
    assert path.read_bytes() == before
    vectors.save(path)
    with pytest.raises(fe.FastembError, match="use init"):
        fe.train_sgns(lines, checkpoint=path, resume=True)


def test_an_unwritable_checkpoint_fails_before_reading(tmp_path):
    with pytest.raises(fe.FastembError, match="cannot write"):
        fe.train_sgns(iter(pytest.fail, None), checkpoint=tmp_path / "missing" / "run.ckpt")


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize(
    ("method", "name", "code"),
    [("sgns", "SIGKILL", -9), ("weighted", "SIGKILL", -9), ("sgns", "SIGTERM", 143), ("sgns", "SIGINT", 130)],
)
def test_a_killed_run_resumes_to_the_same_bytes(write, lines, tmp_path, method, name, code):
    from fastemb._cli.main import main

    text, checkpoint = write("text.txt", "\n".join(lines * 25)), tmp_path / "run.ckpt"
    train = [
        "train",
        str(text),
        "--method",
        method,
        "--threads",
        "1",
        "--subsample",
        "0",
        "--epochs",
        "4",
        "-q",
    ]
    train += ["--updates", "1e7"] * (method == "weighted")
    assert main([*train, "-o", str(tmp_path / "whole.fe")]) == 0
    train += ["-o", str(tmp_path / "resumed.fe"), "--checkpoint", str(checkpoint)]
    command = [sys.executable, "-m", "fastemb", *train, "--checkpoint-interval", "0"]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not checkpoint.exists():
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
    assert process.returncode == code and not (tmp_path / "resumed.fe").exists()
    assert len(Container(checkpoint).field("position", dict)["losses"]) < 4
    assert main([*train, "--resume"]) == 0
    assert (tmp_path / "resumed.fe").read_bytes() == (tmp_path / "whole.fe").read_bytes()
