"""A file that replaces another is never readable by more users, not even as a draft."""

import errno
import os
import stat
import subprocess
import sys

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
    fe.export(vectors, tmp_path / "out", format=format, overwrite=True)
    assert drafts and all(drafts)
    assert {(stat.S_IMODE(path.stat().st_mode), path.stat().st_gid) for path in files()} == {(0o640, group)}


KILLED_WRITER = """
import os, signal, sys
from fastemb._base import atomic
if sys.argv[2] == "file":
    with atomic.atomic_file(sys.argv[1]) as file:
        file.write(b"half")
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
with atomic.atomic_folder(sys.argv[1]) as folder:
    (folder / "vectors.tsv").write_text("half")
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
"""


@pytest.mark.parametrize(("kind", "format"), [("file", "fastemb"), ("folder", "projector")])
@pytest.mark.parametrize("exists", [False, True])
def test_the_next_write_deletes_what_a_killed_one_left(vectors, tmp_path, kind, format, exists):
    if exists:
        fe.export(vectors, tmp_path / "out", format=format)
    subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "out", kind])
    assert [*tmp_path.rglob(".*.tmp")]
    fe.export(vectors, tmp_path / "out", format=format, overwrite=True)
    assert not [*tmp_path.rglob(".*")]


def test_a_write_spares_the_draft_of_a_living_writer(tmp_path):
    with atomic.atomic_file(tmp_path / "out") as first:
        first.write(b"first")
        with atomic.atomic_file(tmp_path / "out") as second:
            second.write(b"second")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]


@needs_posix
def test_a_save_where_chmod_is_not_permitted(vectors, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    path = tmp_path / "model.fe"
    vectors.save(path)
    path.chmod(0o640)
    monkeypatch.setattr(os, "chmod", refuse)
    vectors.subset(["the"]).save(path)
    assert fe.load(path).words == ["the"] and stat.S_IMODE(path.stat().st_mode) == 0o600

    # A mount may force a wider mode on every new file.
    real_open = os.open
    monkeypatch.setattr(os, "open", lambda name, flags, mode=0: real_open(name, flags, 0o644))
    with pytest.raises(PermissionError):
        vectors.subset(["of"]).save(path)
    assert fe.load(path).words == ["the"]
