"""Work on a Dask cluster gives the results of one machine, and its errors reach the caller."""

import os
import signal
import time

import numpy as np
import pytest
from dask.sizeof import sizeof
from distributed import Status

import fastemb as fe
from fastemb import distributed
from fastemb._base.resources import Resources
from fastemb._cli.main import main
from fastemb._corpus.reading import read_stream
from fastemb._counts.cooccurrence import cells_of
from fastemb._input import archives
from fastemb._input.options import FileOptions
from fastemb._input.sources import open_source
from fastemb._tokens.word_tokenizer import WORDS
from fastemb.distributed._shards import _divide
from tests.samples import chinese_lines, knows_the_topics

OPTIONS = {"dim": 16, "subsample": 0, "epochs": 4, "rounds": 2, "shards": 3}


@pytest.mark.parametrize("count", [1, 2, 5, 40])
def test_shards_hold_each_line_once(write, monkeypatch, count):
    monkeypatch.setattr(archives, "CHUNK_BYTES", 4)
    contents = ["ab\n\ncdefghijklmno\np\n", "", "qr\ns\n"]
    shards = _divide(
        [write(f"{i}.txt", text) for i, text in enumerate(contents)],
        list(map(len, contents)),
        count,
        split=True,
    )
    read = [b"".join(chunk for part in parts for chunk in part.chunks(FileOptions())) for parts in shards]
    assert b"".join(read).decode() == "".join(contents) and all(text[-1:] in (b"", b"\n") for text in read)


@pytest.mark.parametrize(
    ("parts", "options"),
    [(1, {}), (2, {"subsample": 1e-2, "weighting": "harmonic"}), (30, {"side": "left", "max_vocab": 20})],
)
def test_counts_equal_local_ones(client, write, lines, parts, options):
    paths = [write(f"{i}.txt", "\n".join([*lines[i::parts], "rare"])) for i in range(parts)]
    found, expected = distributed.count(paths, client=client, **options), fe.count(paths, **options)
    assert found.words == expected.words and np.array_equal(found.word_counts, expected.word_counts)
    assert (found.matrix != expected.matrix).nnz == 0 and found.options == expected.options


def test_workers_segment_text_without_spaces(client, write):
    path = write("zh.txt", "\n".join(chinese_lines()))
    assert distributed.count(path, client=client).words == fe.count(path).words
    model = distributed.train_sgns(path, client=client, dim=16, subsample=0, subwords=True, buckets=9999)
    assert model.similarity("电话", "电脑") > model.similarity("电话", "香蕉")


def test_errors_on_workers_reach_the_caller(client, write, text_file):
    with pytest.raises(fe.FastembError, match="a PDF"):
        distributed.count(write("a.txt", "%PDF-1.4"), client=client)
    with pytest.raises(fe.FastembError, match="diverged"):
        distributed.train_sgns(text_file, client=client, learning_rate=1e6)


def test_more_shards_than_lines(client, write):
    assert len(distributed.train_sgns(write("short.txt", "a b " * 50), client=client, **OPTIONS)) == 2
    assert distributed.count(write("short.txt", "a b " * 50), client=client).matrix.nnz == 4


def test_commands(client, text_file, tmp_path):
    for command, kind in (
        (["count"], fe.Cooccurrence),
        (["train", "--epochs", "1", "--rounds", "1"], fe.Vectors),
    ):
        assert (
            main(
                [
                    *command,
                    str(text_file),
                    "-o",
                    str(tmp_path / "out.fe"),
                    "--overwrite",
                    "--scheduler",
                    client.scheduler.address,
                ]
            )
            == 0
        )
        assert isinstance(fe.load(tmp_path / "out.fe"), kind)


@pytest.mark.parametrize("event", ["interrupt", "kill", "kill after a checkpoint"])
def test_nothing_is_lost(client, text_file, tmp_path, event):
    client.wait_for_workers(3, timeout=60)
    whole = distributed.train_sgns(text_file, client=client, **OPTIONS)
    assert knows_the_topics(whole) and whole.losses[-1] < whole.losses[0]
    options = OPTIONS | (
        {} if event == "kill" else {"checkpoint": tmp_path / "run.ckpt", "checkpoint_interval": 0}
    )
    happened = []

    def disturb(epoch):
        if epoch.number == 2 and not happened:
            happened.append(event)
            if event == "interrupt":
                raise KeyboardInterrupt
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)

    try:
        found = distributed.train_sgns(text_file, client=client, on_epoch=disturb, **options)
    except KeyboardInterrupt:
        found = distributed.train_sgns(text_file, client=client, resume=True, **options)
    assert happened and found.losses == whole.losses
    assert np.array_equal(found.matrix, whole.matrix) and np.array_equal(
        found.context_matrix, whole.context_matrix
    )


def test_a_paused_worker_does_not_end_the_run(client, text_file):
    paused = sorted(client.nthreads())[0]

    def set_status(dask_worker, name):
        dask_worker.memory_manager.memory_pause_fraction = False
        dask_worker.status = Status[name]

    def pause(epoch):
        epoch.vectors()  # after this the blocks are uploaded again
        client.run(set_status, name="paused", workers=[paused])
        while paused in client.run_on_scheduler(
            lambda dask_scheduler: [w.address for w in dask_scheduler.running]
        ):
            time.sleep(0.01)

    try:
        vectors = fe.distributed.train_sgns(text_file, client=client, epochs=2, rounds=1, on_epoch=pause)
    finally:
        client.run(set_status, name="running", workers=[paused])
    assert len(vectors.losses) == 2


def test_dask_sees_the_true_size_of_shards(counts):
    reading = read_stream(open_source(["some words"] * 100_000), WORDS, Resources.of({}))
    assert sizeof(reading) > 1_200_000 and sizeof(cells_of(counts)) > 12 * counts.matrix.nnz
