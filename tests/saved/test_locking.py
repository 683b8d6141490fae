"""Ctrl-C never leaves the lock on a path held."""

import sys

from fastemb._saved.locking import locked


def test_ctrl_c_at_any_line_of_taking_a_lock_leaves_it_free(tmp_path):
    def stop_after(lines):
        def trace(frame, event, argument):
            nonlocal lines
            lines -= event == "line" and frame.f_code.co_name == "_take"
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
