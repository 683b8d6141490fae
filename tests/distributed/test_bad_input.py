"""Work on a cluster refuses a bad client, with a message that names the cause."""

import pytest

import fastemb as fe

pytestmark = pytest.mark.usefixtures("in_a_folder")


REFUSED = {
    "client must be a dask": lambda: fe.distributed.count("a.txt", client=3),
}


@pytest.mark.parametrize("message", REFUSED)
@pytest.mark.filterwarnings("ignore:overflow")
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        REFUSED[message]()
