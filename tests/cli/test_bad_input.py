"""The commands refuse bad arguments with a message that names the cause."""

import pandas as pd
import pytest

from tests.samples import SAVED
from tests.systems import IS_WINE


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("convert model.fe new.fe.gz", 2, "cannot be compressed"),
        ("eval model.fe model.fe", 1, "to compare models, use --compare"),
        ("count text.txt -o new.fe --triples --scheduler x", 2, "--triples cannot be used"),
        pytest.param(
            "count text.txt -o new.fe --scheduler no://where",
            2,
            "is not an address",
            marks=pytest.mark.skipif(
                IS_WINE, reason="Dask's client never stops setting its clock under Wine"
            ),
        ),
        ("similar model.fe cat0 --contexts", 2, "--method sppmi"),
        ("train text.txt -o new.bin --method sppmi --format glove", 2, "cannot hold a SparseVectors"),
        ("train text.txt -o new.fe --method svd --scheduler x", 2, "trains sgns and cbow alone"),
        ("train text.txt -o new.fe --method svd --deterministic", 2, "--deterministic cannot be used"),
        (f"train '{SAVED / 'cooccurrence-1.fe'}' -o new.fe", 2, "needs running text"),
        ("word2vec -train text.txt", 2, "give -output"),
    ],
)
def test_commands_refuse(run, line, code, message):
    assert message in run(line, code).err


@pytest.mark.parametrize(
    "flags", ["--dim 4 --dim 8", "-o other.fe", "--header --no-header", "--method svd --method cbow"]
)
def test_a_flag_of_one_value_is_refused_the_second_time(run, capsys, flags):
    with pytest.raises(SystemExit, match="2"):
        run(f"train text.txt -o new.fe {flags}")
    assert "given twice" in capsys.readouterr().err


def test_texts_in_the_place_of_a_saved_file(run):
    pd.DataFrame({"id": [1, 2], "text": ["lost card", "late parcel"]}).to_parquet("texts.parquet")
    pd.DataFrame({"title": ["a", "b"], "text": ["lost card", "late parcel"]}).to_parquet("titles.parquet")
    for name in ("texts.parquet", "titles.parquet", "text.txt"):
        assert "is not an index; make one with `fastemb index`" in run(f"duplicates {name}", 1).err
        assert "vectors" in run(f"similar {name} card", 1).err
