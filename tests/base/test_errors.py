"""An error keeps the options that it names through a pickle."""

import pickle

import pytest

import fastemb as fe
from fastemb._base.errors import OPTION, DataError, FileError, spelled


@pytest.mark.parametrize("make", [DataError, fe.FastembWarning, lambda message: FileError(5, message)])
def test_an_error_carries_its_options_through_a_pickle(make):
    error = pickle.loads(pickle.dumps(make(f"min_count.txt: lower {OPTION.min_count} or {OPTION.dim}")))
    assert str(error) == "min_count.txt: lower min_count or dim"
    assert spelled(error, {"min_count": "--min-count"}) == "min_count.txt: lower --min-count or dim"
