"""A progress bar that cannot be written never ends a run."""

import io
import sys

import pytest

import fastemb as fe
from tests.systems import needs_a_shell, shell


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
