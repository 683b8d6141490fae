"""Saving and loading refuse bad paths and damaged files, with a message that names the cause."""

import struct

import numpy as np
import pytest
from safetensors.numpy import save_file

import fastemb as fe
from fastemb._saved.container import Container
from tests.oddities import BARE, edited, file

pytestmark = pytest.mark.usefixtures("in_a_folder")


REFUSED = {
    "expected a path, not int": lambda: BARE.save(3),
    "is not a fastemb file": lambda: Container(file("a.txt", "some words here")),
    "not one that fastemb saved": lambda: save_file({"a": np.ones(1)}, "a.st") or fe.load("a.st"),
    "which UTF-8 cannot store": lambda: fe.Vectors(["\ud800"], [[1]]).save("a.fe"),
    "the model's file is damaged": lambda: fe.load(
        edited("vectors-1.fe", struct.pack("<f", 3.25), struct.pack("<f", np.nan))
    ).most_similar("a"),
    "its options are incomplete": lambda: fe.load(edited("encoder-1.fe", b"normalize", b"normalise")),
    "its phrases are incomplete": lambda: fe.load(edited("phrases-2.fe", b"passes", b"passed")),
    "damaged: subwords starts with": lambda: fe.load(
        edited("subwords-2.fe", b'"subwords":"[2', b'"subwords":"[0')
    ),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()
