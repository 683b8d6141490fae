"""Training refuses a bad checkpoint, with a message that names the cause."""

import pytest

import fastemb as fe
from tests.oddities import edited, file

pytestmark = pytest.mark.usefixtures("in_a_folder")


def resumed(path):
    return fe.train_sgns(
        ["a b a c", "c b d é a"], dim=3, min_count=1, subsample=0, epochs=3, checkpoint=path, resume=True
    )


REFUSED = {
    "its position is unreadable": lambda: resumed(edited("checkpoint-1.fe", b"loss_sum", b"loss_xxx")),
    "checkpoint must name a file": lambda: resumed("/dev/stdout"),
    "not the checkpoint of a finished run": lambda: fe.train_sgns(["a"], checkpoint=file("a.txt", "words")),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()
