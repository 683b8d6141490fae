"""The lock on a path has one holder at a time, and Ctrl-C never leaves it held."""

import os
import sys

import pytest

from fastemb._saved.locking import locked


def test_ctrl_c_at_any_line_of_taking_a_lock_leaves_it_free(tmp_path):
    def stop_after(lines):
        def trace(frame, event, argument):
            nonlocal lines
            lines -= event == "line" and frame.f_code.co_name == "take_lock"
            if lines == 0:
                raise KeyboardInterrupt
            return trace

        return trace

    kept = []  # as a notebook keeps the last traceback, and with it every local variable
    for lines in range(1, 20):
        sys.settrace(stop_after(lines))
        try:
            with locked(tmp_path / "run.ckpt"):
                pass
        except KeyboardInterrupt as interruption:
            kept.append(interruption)
        finally:
            sys.settrace(None)
        with locked(tmp_path / "run.ckpt", refusal="it is still held"):
            pass
    assert len(kept) > 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
def test_a_lock_that_is_released_between_open_and_flock_has_one_holder(tmp_path, monkeypatch):
    """NFS does not delete an open file, but renames it, so it keeps a link."""
    import fcntl

    def flock_after_a_release(file, operation):
        monkeypatch.setattr(fcntl, "flock", real_flock)
        os.rename(file.name, tmp_path / ".nfs0001")
        real_flock(file, operation)

    real_flock = fcntl.flock
    monkeypatch.setattr(fcntl, "flock", flock_after_a_release)
    with locked(tmp_path / "a.fe"), pytest.raises(FileExistsError), locked(tmp_path / "a.fe", refusal="held"):
        pass
