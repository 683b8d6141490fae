"""Ctrl-C at any moment, once or twice, and then `resume`, gives the bytes of an unbroken run."""

import _thread
import signal
import sys
import threading
import time
from functools import partial

import networkx as nx
import numpy as np
import pytest

import fastemb as fe

# Each run trains for longer than it prepares, so that most random moments find a checkpoint to write.
TRAINERS = {
    "sgns": partial(fe.train_sgns, epochs=30, threads=1),
    "sgns in rounds": partial(fe.train_sgns, deterministic=True, threads=3),
    "subwords in rounds": partial(fe.train_sgns, subwords=True, deterministic=True, threads=2),
    "cbow": partial(fe.train_cbow, threads=1),
    "weighted": partial(fe.train_weighted, updates=600_000, threads=1),
    "glove": partial(fe.train_glove, epochs=1500, threads=2),
    "graph": lambda _, **options: fe.train_graph(nx.karate_club_graph(), epochs=6, threads=1, **options),
}
TRIALS = 6


def is_within(frame, function_name):
    return frame is not None and (
        frame.f_code.co_name == function_name or is_within(frame.f_back, function_name)
    )


@pytest.fixture
def ctrl_c():
    """Calls a function while Ctrl-C is pressed after each pause, and tells whether that stopped it."""

    def handle(number, frame):
        if is_within(frame, "_interruptible"):
            raise KeyboardInterrupt

    def _interruptible(function):
        function()

    def press(pauses):
        for pause in pauses:
            time.sleep(pause)
            _thread.interrupt_main()

    def call(function, pauses):
        keyboard = threading.Thread(target=press, args=(pauses,))
        keyboard.start()
        try:
            _interruptible(function)
        except KeyboardInterrupt:
            return True
        finally:
            keyboard.join()
        return False

    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals reach only the main thread")
    before = signal.signal(signal.SIGINT, handle)
    yield call
    signal.signal(signal.SIGINT, before)


@pytest.mark.filterwarnings("ignore:there is no checkpoint")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # Ctrl-C within a finaliser
@pytest.mark.parametrize("presses", [1, 2])
@pytest.mark.parametrize("name", TRAINERS)
def test_a_run_resumes_to_the_same_bytes(corpus, tmp_path, ctrl_c, name, presses):
    train = partial(TRAINERS[name], corpus, dim=64, subsample=0)
    train()  # loads the kernels
    started = time.perf_counter()
    whole = train()
    length = time.perf_counter() - started  # only to spread the moments over a run
    generator = np.random.default_rng(presses)
    stopped_with_a_checkpoint = 0
    for trial in range(10 * TRIALS):
        path = tmp_path / f"{trial}.ckpt"
        pauses = [generator.uniform(0, length), generator.uniform(0, 0.005)][:presses]
        was_stopped = ctrl_c(partial(train, checkpoint=path), pauses)
        stopped_with_a_checkpoint += was_stopped and path.exists()
        resumed = train(checkpoint=path, resume=True)
        assert resumed.matrix.tobytes() == whole.matrix.tobytes()
        assert resumed.losses == whole.losses
        if stopped_with_a_checkpoint == TRIALS:
            break
    assert stopped_with_a_checkpoint == TRIALS


def test_a_second_ctrl_c_at_each_call_after_the_first(corpus, tmp_path):
    """Python delivers a signal where a function starts, among other places."""
    train = partial(fe.train_sgns, corpus, dim=8, subsample=0, threads=1, epochs=3)
    whole = train()

    def stop_twice(path, calls):
        def trace(frame, event, argument):
            nonlocal calls
            if "fastemb" in frame.f_code.co_filename:
                calls -= 1
            if calls == 0:
                raise KeyboardInterrupt  # which also ends the tracing

        def stop(progress):
            if progress.stage == "training":
                sys.settrace(trace)
                raise KeyboardInterrupt

        try:
            with pytest.raises(KeyboardInterrupt):
                train(checkpoint=path, progress=stop)
        finally:
            sys.settrace(None)

    for calls in range(1, 40):
        path = tmp_path / f"{calls}.ckpt"
        stop_twice(path, calls)
        assert train(checkpoint=path, resume=True).matrix.tobytes() == whole.matrix.tobytes(), calls
