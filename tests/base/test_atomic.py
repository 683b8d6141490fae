"""A file that replaces another is never readable by more users, not even as a draft."""

import os
import stat

import pytest

import fastemb as fe
from fastemb._base import atomic
from tests.systems import needs_posix


@needs_posix
@pytest.mark.parametrize("format", ["fastemb", "glove", "projector"])
def test_a_replaced_file_is_never_more_readable(vectors, tmp_path, monkeypatch, format):
    def files():
        return [path for path in tmp_path.rglob("*") if path.is_file()]

    def is_private(path):
        return any(not part.stat().st_mode & 0o077 for part in (path, path.parent) if part != tmp_path)

    def replace(target, new):
        drafts.append(is_private(new))
        real_replace(target, new)

    fe.export(vectors, tmp_path / "out", format=format)
    group = 12345 if os.getuid() == 0 else os.getgid()
    for path in files():
        path.chmod(0o640)
        os.chown(path, -1, group)
    drafts = []
    real_replace = atomic._replace
    monkeypatch.setattr(atomic, "_replace", replace)
    fe.export(vectors, tmp_path / "out", format=format)
    assert drafts and all(drafts)
    assert {(stat.S_IMODE(path.stat().st_mode), path.stat().st_gid) for path in files()} == {(0o640, group)}
