"""A cleaned file is its input without the dropped records."""

import datetime
import decimal
import gzip
import json
import lzma
import zipfile
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastemb as fe
from fastemb._cleaning import arrow_rows, copying
from tests.samples import write_workbook

pytestmark = pytest.mark.usefixtures("in_a_folder")

# What stands between « and » is dropped.
FILES = {
    "a.txt": "lost card\n\n«Lost card!\n»\nnew pin\n«new pin»",
    "a.csv": 'id,text,x\n007,"lost, card",1.50\n«8,"lost\ncard",\n»9,"new ""pin""\n\nnow",=1\n10,,\n11,,\n',
    "titled.csv": "sep=;\nExport of May\n\nid;Text\n1;lost card\n«2;lost card\n»3;café pin\n",
    "one-column.csv": "text\nlost card\n\n«lost card\n»new pin\n",
    "a.tsv": 'id\ttext\n1\t5" lost card\n«2\t5" lost card\n»',
    "a.jsonl": '{"text":"lost card", "n": 1.50}\n\n«{"text": "lost\\ncard"}\n»{"n": 1e400, "text": null}\n',
    "a.json": '[\n  {"text": "lost card", "n": 1.50}«,\n  {"text": "lost card"}»,\n  {"text": "[a, b]"}\n]\n',
    "header.csv": "id,text\n",
    "empty.txt": "",
    "empty.json": "[ ]",
}


def whole(marked):
    return marked.replace("«", "").replace("»", "")


def cleaned(marked):
    return "".join(part.rpartition("»")[2] for part in marked.split("«"))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("encoding", "mark", "line_end"),
    [("utf-8", "", "\n"), ("utf-8", "\ufeff", "\r\n"), ("utf-16-be", "\ufeff", "\r\n"), ("cp1252", "", "\r")],
)
def test_all_else_stays_byte_for_byte(write, monkeypatch, name, encoding, mark, line_end):
    monkeypatch.setattr(copying, "CHUNK_BYTES", 20)
    marked = mark + FILES[name].replace("\n", line_end)
    write(name, whole(marked).encode(encoding))
    fe.deduplicate(name, output=f"clean-{name}", encoding=None if mark else encoding)
    assert Path(f"clean-{name}").read_bytes() == cleaned(marked).encode(encoding)


def test_the_first_record_may_go(write):
    write("a.txt", "\ufefflost card\nnew pin\n")
    write("a.json", '[{"text": "lost card"},{"text": "new pin"}]')
    for name, expected in (("a.txt", "\ufeffnew pin\n"), ("a.json", '[{"text": "new pin"}]')):
        fe.deduplicate(name, against=["lost card"], output=f"clean-{name}")
        assert Path(f"clean-{name}").read_text("utf-8") == expected


def test_bytes_outside_the_encoding_stay(write):
    fe.deduplicate(write("a.txt", b"caf\xe9 one\ncaf\xe9 one\n"), output="b.txt", errors="replace")
    assert Path("b.txt").read_bytes() == b"caf\xe9 one\n"


def test_the_outputs_name_chooses_the_compression(write):
    fe.deduplicate(write("a.csv.xz", lzma.compress(whole(FILES["a.csv"]).encode())), output="b.csv.gz")
    assert gzip.decompress(Path("b.csv.gz").read_bytes()).decode() == cleaned(FILES["a.csv"])


def test_several_files_become_one(write):
    paths = [
        write("empty.csv", ""),
        write("0.csv", "id,text\n"),
        write("1.csv", "id,text\r\n1,lost card"),
        write("2.csv", "\ufeffExport\n\nid,text\r\n2,lost card\r\n3,new pin\r\n".encode("utf-16-le")),
    ]
    assert fe.deduplicate(paths, output="b.csv").kept == [0, 2]
    assert Path("b.csv").read_bytes() == b"id,text\r\n1,lost card\r\n3,new pin\r\n"


def test_a_folder_is_copied_file_by_file(write):
    Path("in/year=2").mkdir(parents=True)
    write("in/a.txt", "lost card\nlost card\n")
    write("in/year=2/b.jsonl.gz", gzip.compress(b'{"text": "lost card"}\n{"text": "new pin"}\n'))
    fe.deduplicate("in", output="out")
    assert Path("out/a.txt").read_bytes() == b"lost card\n"
    assert gzip.decompress(Path("out/year=2/b.jsonl.gz").read_bytes()) == b'{"text": "new pin"}\n'
    with pytest.raises(FileExistsError, match="not empty"):
        fe.deduplicate("in", output="out", overwrite=True)


def test_whole_files_are_copied(write):
    Path("in").mkdir()
    for name, text in (("a", "lost\ncard"), ("b", "Lost card"), ("c", "new pin")):
        write(f"in/{name}.md", text)
    fe.deduplicate("in", per_file=True, output="out")
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {
        "a.md": "lost\ncard",
        "c.md": "new pin",
    }


@pytest.mark.parametrize("name", ["b.zip", "b.backup"])
def test_an_archive_among_whole_files_is_refused_whatever_its_name(write, name):
    Path("in").mkdir()
    write("in/a.txt", "lost card")
    with zipfile.ZipFile(f"in/{name}", "w") as archive:
        archive.write("in/a.txt")
    with pytest.raises(fe.FastembError, match=f"{name} is an archive"):
        fe.deduplicate("in", per_file=True, output="out")
    assert not Path("out").exists()


def test_an_office_document_among_whole_files_is_copied(write):
    Path("in").mkdir()
    write("in/a.txt", "lost card")
    with zipfile.ZipFile("in/b.docx", "w") as archive:
        archive.writestr("[Content_Types].xml", "lost card")
    with pytest.warns(fe.FastembWarning, match="not text"):
        fe.deduplicate("in", per_file=True, output="out")
    assert Path("out/b.docx").read_bytes() == Path("in/b.docx").read_bytes()


def test_parquet_keeps_its_types(monkeypatch):
    monkeypatch.setattr(arrow_rows, "_BYTES_IN_A_ROW_GROUP", 1)
    columns = {
        "text": pa.array(["lost card", "lost card", None, "new pin", "new pin"]).dictionary_encode(),
        "small": pa.array([1, 2, None, 4, 5], pa.int8()),
        "price": [decimal.Decimal("1.50")] * 5,
        "when": pa.array(range(5), pa.timestamp("ns", "Europe/Paris")),
        "nested": [{"tags": ["a"] * row} for row in range(5)],
    }
    pq.write_table(
        pa.table(columns, metadata={"owner": "us"}), "a.parquet", row_group_size=2, compression="zstd"
    )
    fe.deduplicate("a.parquet", output="b.parquet")
    before, after = pq.read_table("a.parquet"), pq.read_table("b.parquet")
    assert after.schema.equals(before.schema, check_metadata=True)
    assert after["when"].cast(pa.int64()).to_pylist() == [0, 2, 3]
    assert after.drop_columns("when").to_pylist() == before.drop_columns("when").take([0, 2, 3]).to_pylist()
    assert pq.read_metadata("b.parquet").row_group(0).column(0).compression == "ZSTD"


RECORDS = [{"text": "lost card", "n": 1}, {"text": "Lost card", "n": 2}, {"text": "new pin", "n": 3}]
READERS = {
    ".parquet": pd.read_parquet,
    ".csv": pd.read_csv,
    ".tsv": lambda path: pd.read_csv(path, sep="\t"),
    ".jsonl": lambda path: pd.read_json(path, lines=True),
}


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize(
    "kind", [list, iter, pd.DataFrame, pl.DataFrame, lambda rows: pa.Table.from_pylist(rows).to_reader()]
)
def test_records_in_memory(suffix, kind):
    assert fe.deduplicate(kind(RECORDS), output=f"b{suffix}").kept == [0, 2]
    assert READERS[suffix](f"b{suffix}").to_dict("records") == RECORDS[::2]


@pytest.mark.parametrize("kind", [list, iter, pd.Series, pl.Series, pa.array])
def test_strings_in_memory(kind):
    for name in ("b.txt", "b.parquet"):
        fe.deduplicate(kind(["lost card", "lost card", None, "new pin"]), output=name)
    assert Path("b.txt").read_bytes() == b"lost card\n\nnew pin\n"
    assert pq.read_table("b.parquet").to_pydict() == {"text": ["lost card", None, "new pin"]}


def test_a_field_that_only_late_records_have_is_written():
    records = [{"text": "same"}] * 5000 + [{"text": "other", "day": datetime.date(2020, 1, 2)}]
    fe.deduplicate(iter(records), output="b.parquet")
    fe.deduplicate(records, output="b.jsonl")
    assert pq.read_table("b.parquet").to_pylist() == [{"text": "same", "day": None}, records[-1]]
    assert json.loads(Path("b.jsonl").read_text().splitlines()[1]) == {"text": "other", "day": "2020-01-02"}


@pytest.mark.parametrize(
    "index", [pd.RangeIndex(3, name="id"), pd.RangeIndex(7, 1, -2), [9, 4, 11], [*"abc"]]
)
def test_a_frames_own_index_is_written(index):
    frame = pd.DataFrame(RECORDS, index)
    frame.to_parquet("a.parquet")
    for source in (frame, "a.parquet"):
        fe.deduplicate(source, output="b.parquet", overwrite=True)
        pd.testing.assert_frame_equal(pd.read_parquet("b.parquet"), frame.iloc[::2])


@pytest.mark.parametrize("output", [None, "b.jsonl"])
def test_a_generator_may_fill_the_same_dict_again(output):
    def refilled():
        record = {}
        for own in RECORDS:
            record.update(own)
            yield record

    assert fe.deduplicate(refilled(), output=output).kept == [0, 2]


def test_an_open_file_is_written_line_by_line(write):
    with open(write("a.txt", "x\nx\ny\n")) as file:
        fe.deduplicate(file, output="b.txt")
    assert Path("b.txt").read_bytes() == b"x\ny\n"


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("a.xlsx", "b.xlsx", "a.xlsx is a workbook"),
        ("a.zip", "b.csv", "a.zip is an archive"),
        ("a.csv", "b.parquet", "should end in .csv"),
        ("a.csv", "b.tsv", "should end in .csv"),
        ([Path("a.csv"), Path("a.txt")], "b.csv", "a.txt is plain text, so the files cannot become one"),
        ([Path("a.csv"), Path("other.csv")], "b.csv", "different columns"),
        ([Path("a.csv"), Path("a.csv")], "b.csv", "among the inputs twice"),
        ("parts", "b.txt", "holds a column's value"),
        ([{"text": "a", "n": b"x"}], "b.jsonl", "JSON has no type"),
        ([{"text": "a", "n": float("inf")}], "b.jsonl", "cannot be written"),
        (
            pd.DataFrame({"text": ["a"], "month": pd.period_range("2020-01", periods=1, freq="M")}),
            "b.jsonl",
            "'month'",
        ),
        (
            [{"text": "a", "day": kind(2020, 1, 2)} for kind in (datetime.date, datetime.datetime)],
            "b.csv",
            "mixes",
        ),
        (["text"], "b.xlsx", "must name a format"),
        (["text"], "b.parquet.gz", "compresses its own columns"),
        (["two\nlines"], "b.txt", "row 0 is"),
        (pd.DataFrame(RECORDS), "b.txt", "has no columns"),
        ([{"text": "a", "tags": ["x"]}], "b.csv", "cannot be written to b.csv"),
        ([{"text": "a", "n": 1}, {"text": "b", "n": "x"}], "b.parquet", "cannot be written to b.parquet"),
    ],
)
def test_what_cannot_be_written_is_refused_before_the_work(write, source, output, message):
    write("a.csv", "id,text\n1,lost card\n")
    write("other.csv", "text,id\nlost card,1\n")
    write("a.txt", "lost card\n")
    Path("parts/year=1/early").mkdir(parents=True)
    write("parts/year=1/early/a.txt", "lost card\n")
    write_workbook("a.xlsx", [["text"], ["lost card"]])
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("a.csv")
    stages = []
    with pytest.raises(fe.FastembError, match=message):
        fe.deduplicate(source, output=output, progress=stages.append)
    assert stages == []
    assert not Path(output).exists()
