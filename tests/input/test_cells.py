"""The kernels around Arrow's parser find the cells of a table, even where blocks cut its rows."""

import csv
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastemb as fe
from fastemb import _kernels
from fastemb._input import archives, decoding
from fastemb._input.sources import open_source
from fastemb._input.tables import parquet
from tests import naive
from tests.samples import run_python, text_of


@given(st.text('a ,"\n', max_size=30))
def test_pair_quotes(text):
    data = np.frombuffer(text.encode(), np.uint8)
    spans = np.empty((len(data), 3), np.int64)
    count = _kernels.cells.pair_quotes(data, np.flatnonzero(data == ord('"')), ord(","), spans)
    assert spans[:count].tolist() == naive.quoted_cells(text)


@given(st.lists(st.text("aé\xad\r\n", max_size=9)))
def test_join_as_lines(texts):
    encoded = [text.encode() for text in texts]
    data = np.frombuffer(b"".join(encoded), np.uint8)
    offsets = np.cumsum([0, *map(len, encoded)])
    lines = np.empty(len(data) + len(texts), np.uint8)
    _kernels.cells.join_as_lines(data, offsets, lines)
    assert lines.tobytes().decode() == naive.as_lines(texts)


@pytest.mark.parametrize("threads", [1, 3])
def test_records_across_many_blocks(monkeypatch, write, threads):
    monkeypatch.setattr(archives, "CHUNK_BYTES", 700)
    generator = np.random.default_rng(0)
    pieces = ["one", "two", "é", " ", " ", ", ", '"', "\n"]
    texts = ["a " + "".join(generator.choice(pieces, 20)) for _ in range(900)]
    table = io.StringIO()
    csv.writer(table).writerows([("id", "text"), *enumerate(texts)])
    records = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    expected = text_of(fe.Corpus.build(texts, min_count=1))
    for path in (write("a.csv", table.getvalue()), write("a.jsonl", records)):
        assert text_of(fe.Corpus.build(path, min_count=1, threads=threads)) == expected


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("name", "head", "row", "bad", "line"),
    [
        ("a.csv", "id,text\n", '1,"a\nb"\n', "1,a,b\n", 1402),
        ("a.jsonl", "\n", '{"text": "a b"}\n', '{"text": "a\n', 702),
        ("a.jsonl", "", '{"text": "a b"}\n', '{"text": 7}\n', 701),
    ],
)
def test_the_first_bad_line_is_named(monkeypatch, write, threads, name, head, row, bad, line):
    monkeypatch.setattr(archives, "CHUNK_BYTES", 700)
    path = write(name, head + (row * 700 + bad) * 2)
    with pytest.raises(fe.FastembError, match=f"{name}, line {line}:"):
        fe.Corpus.build(path, threads=threads)


def test_plain_text_does_not_import_pyarrow(text_file):
    code = """
import sys, fastemb as fe
vectors = fe.train_sgns(sys.argv[1], dim=4, epochs=1)
vectors.save(sys.argv[1] + ".fe")
print("pyarrow" in sys.modules)
"""
    assert run_python(code, text_file).stdout == "False\n"


@pytest.mark.parametrize("threads", [1, 3])
def test_row_groups_are_read_at_once(monkeypatch, tmp_path, threads):
    monkeypatch.setattr(parquet, "_BYTES_IN_A_PART", 300)
    texts = [f"row {number}" for number in range(100)]
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": texts}), path, row_group_size=7)
    assert 3 < len([*open_source(path).parts]) < 15
    assert text_of(fe.Corpus.build(path, min_count=1, threads=threads)) == [*map(str.split, texts)]
    pq.write_table(pa.table({"text": [["a"]] * 90 + [[None]]}), path, row_group_size=7)
    with pytest.raises(fe.FastembError, match="row 91:"):
        fe.Corpus.build(path, threads=threads)


@given(st.lists(st.sampled_from([b"a", b"\n", "é".encode(), "日".encode(), b"\xe6", b"\xa5"]), min_size=8))
def test_the_quick_check_of_utf8_agrees_with_the_decoder(pieces):
    data = b"start" + b"".join(pieces) + b"\n"
    chunks = iter([data[start : start + 5] for start in range(0, len(data), 5)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "_LARGE_CHUNK_BYTES", 1)
        found = decoding.text_chunks(chunks, "a.txt", decoding.Decoding())
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = 1 + data[: error.start].count(b"\n")
            with pytest.raises(fe.FastembError, match=f"line {line}:"):
                b"".join(found)
        else:
            assert b"".join(found) == data
