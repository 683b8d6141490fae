"""A call from Python refuses an output that is also one of its inputs."""

import pytest

import fastemb as fe
from tests.samples import contents


def test_the_guard_in_python(encoder, text_file, write, tmp_path):
    empty, before = write("empty.txt", ""), contents(tmp_path)
    for source in (text_file, tmp_path, iter([text_file])):
        with pytest.raises(fe.FastembError, match="also an input"):
            encoder.encode_to_file(source, text_file)
    with pytest.raises(fe.FastembError, match="also an input"):
        fe.train_sgns(tmp_path, checkpoint=empty)
    assert contents(tmp_path) == before
