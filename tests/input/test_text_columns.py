"""A data set gives one text for each of its records, whatever holds them."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import fastemb as fe
from tests.samples import assert_rows, text_of

TEXTS = ["the cat0", "the law1"]
ENCODINGS = ("PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY")


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.csv", '"text"\n"the cat0"\n\n"the law1"\n', ["the cat0", "", "the law1"]),
        ("a.csv", '"text"\n\n"the cat0"\n\n', ["", "the cat0", ""]),
        ("a.csv", "text\nthe cat0\nthe law1\n\n\n", TEXTS),
        ("a.csv", "text\n\nthe cat0\n\nthe law1\n\n", TEXTS),
        ("o.csv", "text\ncat0 | of; cat1\nlaw1 | of; law2\n", ["cat0 of cat1", "law1 of law2"]),
        ("a.jsonl", '{"text": "the cat0"}\n\n{"text": "the law1"}\n\n', TEXTS),
        ("a.jsonl", '{"n": 1}\n{"n": 2, "text": "cat0"}\n{"text": NaN}\n{}\n', ["", "cat0", "", ""]),
    ],
)
def test_blank_lines_and_missing_texts(encoder, write, name, content, texts):
    assert_rows(encoder, write(name, content), texts)


@pytest.mark.parametrize("missing", [None, np.nan, np.float32("nan"), pd.NA])
def test_a_missing_value_in_a_list(encoder, missing):
    for texts in ([missing, *TEXTS], [*TEXTS, missing]):
        assert_rows(encoder, texts, [text if isinstance(text, str) else "" for text in texts])


def test_a_first_row_that_may_be_data(write):
    path = write("h.csv", "text,hello there\nimage,a photo\ntext,see you\n")
    with pytest.raises(fe.FastembError, match="may be the header or data; set header"):
        fe.Corpus.build(path, min_count=1)
    assert text_of(fe.Corpus.build(path, min_count=1, header=False, field=2))[0] == ["hello", "there"]


def saved_forms(frame, folder):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    frame.to_csv(folder / "pandas.csv", index=False)
    frame.to_csv(folder / "indexed.csv")
    frame.to_json(folder / "pandas.jsonl", orient="records", lines=True)
    frame.to_parquet(folder / "pandas.parquet")
    pyarrow.csv.write_csv(table, folder / "arrow.csv")
    (folder / "arrow.jsonl").write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    pq.write_table(table, folder / "dictionary.parquet", row_group_size=3)
    for encoding in ENCODINGS:
        path = folder / f"{encoding}.parquet"
        pq.write_table(table, path, use_dictionary=False, column_encoding={"text": encoding})
    return sorted(folder.iterdir())


@pytest.mark.filterwarnings("ignore:the model knows only")
def test_a_column_encodes_to_the_rows_of_its_list_however_it_is_saved(encoder, tmp_path):
    generator, refused = np.random.default_rng(0), []
    pieces = [
        "cat0",
        "law1 ",
        " the ",
        "sea2",
        "art3",
        ", ",
        ",",
        ";",
        "|",
        "\t",
        '"',
        "\n",
        "\r\n",
        "é",
        "7",
        "#",
    ]
    for _ in range(60):
        texts = [
            None if generator.random() < 0.3 else "".join(generator.choice(pieces, generator.integers(0, 7)))
            for _ in range(generator.integers(1, 9))
        ]
        frame = pd.DataFrame({"text": pd.Series(texts, dtype="string"), "label": range(len(texts))})
        for path in saved_forms(frame[["text", "label"][: generator.integers(1, 3)]], tmp_path):
            try:
                found = encoder.encode(path)
            except fe.FastembError:
                refused.append(True)
            else:
                refused.append(False)
                expected = encoder.encode([text or "" for text in texts])
                np.testing.assert_allclose(found, expected, atol=1e-6, err_msg=f"{path.name}: {texts}")
    assert np.mean(refused) < 0.01


@pytest.mark.parametrize("lists", [[["New York", "b"], None, ["b"]], [[7, 8], [], [8]]])
def test_parquet_with_token_lists(tmp_path, lists):
    pq.write_table(pa.table({"text": lists}), path := tmp_path / "lists.parquet")
    assert text_of(fe.Corpus.build(path, min_count=1)) == [[*map(str, row)] for row in lists if row]
