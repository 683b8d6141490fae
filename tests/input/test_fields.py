"""The texts of a table are one field or several, in any container."""

import gzip
import json
import zipfile

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastemb as fe
from fastemb._input.options import DocumentOptions
from fastemb._input.other_columns import ValueColumn
from fastemb._input.sources import open_source, read_all
from fastemb._input.table_texts import Extras
from fastemb._input.tables import json_files, workbook
from tests.samples import write_workbook

FLAT = [
    {"title": "Lost", "n": 1, "body": "my card\nis gone"},
    {"title": None, "n": 2, "body": "late parcel"},
    {"title": "Pin", "n": 3, "body": ""},
    {"title": None, "n": 4, "body": None},
]
NESTED = [{"key": 1, "fields": {"text": "lost card", "more": {"tag": "a"}}}, {"key": 2, "fields": None}]


def texts(source, **options):
    return read_all(open_source(source, DocumentOptions().updated(options)))


def as_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def as_parquet(path, records):
    pq.write_table(pa.Table.from_pylist(records), path)
    return path


CONTAINERS = {
    "dicts": lambda path, records: records,
    "pandas": lambda path, records: pd.DataFrame(records),
    "polars": lambda path, records: pl.DataFrame(records),
    "arrow": lambda path, records: pa.Table.from_pylist(records),
    "parquet": as_parquet,
    "lines": lambda path, records: path.write_text(as_lines(records)) and path,
    "lines for Python": lambda path, records: path.write_text(as_lines(records) + " ") and path,
    "array": lambda path, records: path.write_text(json.dumps(records)) and path,
    "indented": lambda path, records: path.write_text(json.dumps(records, indent=2)) and path,
    "packed array": lambda path, records: (
        path.write_bytes(gzip.compress(json.dumps(records).encode())) and path
    ),
}
FLAT_CONTAINERS = CONTAINERS | {
    "csv": lambda path, records: pd.DataFrame(records).to_csv(path, index=False) or path,
    "xlsx": lambda path, records: write_workbook(path, [[*records[0]], *([*r.values()] for r in records)]),
}


@pytest.mark.parametrize("container", FLAT_CONTAINERS)
def test_several_fields_are_joined_by_a_line_break(tmp_path, container):
    source = FLAT_CONTAINERS[container](tmp_path / "table", FLAT)
    assert texts(source, field=["title", "body"]) == ["Lost\nmy card\nis gone", "late parcel", "Pin", ""]
    assert fe.Corpus.build(source, field=["title", "body"], min_count=1).token_count == 8
    with pytest.raises(fe.FastembError, match=r"no field 'subject'.*'title'"):
        texts(source, field=["body", "subject"])


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_nested_field(tmp_path, container):
    source = CONTAINERS[container](tmp_path / "table", NESTED)
    assert texts(source, field="fields.text") == ["lost card", ""]
    assert texts(source, field=["fields.more.tag", "fields.text"]) == ["a\nlost card", ""]
    with pytest.raises(fe.FastembError, match=r"no field '(fields\.)?body'"):
        texts(source, field="fields.body")
    both = CONTAINERS[container](tmp_path / "both", [NESTED[0] | {"fields.text": "its own name"}])
    assert texts(both, field="fields.text") == ["its own name"]


def test_a_field_that_starts_late(write):
    records = [{"body": "a"}] * 150 + [{"title": "b", "body": "c"}]
    assert texts(write("a.jsonl", as_lines(records)), field=["title", "body"])[-2:] == ["a", "b\nc"]


def test_the_flag_may_be_given_twice(run, write):
    write("a.jsonl", as_lines(FLAT))
    run("index a.jsonl --field title --field body -o index.fe")
    assert fe.load("index.fe").texts("a.jsonl:1") == ["Lost\nmy card\nis gone"]


def test_columns_of_one_name_are_joined(write):
    path = write("jira.csv", "Summary,Comment,Comment\nLost,first,second\nLate,,third\n")
    frame = pd.DataFrame([["Lost", "first", "second"], ["Late", None, "third"]])
    for source in (path, frame.set_axis(["Summary", "Comment", "Comment"], axis=1)):
        assert texts(source, field="Comment") == ["first\nsecond", "third"]
        with pytest.raises(fe.FastembError, match=r"2 columns named 'Comment'.*id_field"):
            fe.build_index(source, field="Summary", id_field="Comment")


@pytest.mark.parametrize("header", ["id,text", '"id","text"', "\ufeffid,text", '\ufeff"id",text'])
def test_a_header_that_comes_again_is_skipped(write, header):
    path = write("a.csv", f'id,text\n1,a\n{header}\n2,text\n3,"b\nid,text"\n' + "4,c\n" * 300 + f"{header}\n")
    assert texts(path)[:4] == ["a", "text", "b\nid,text", "c"] and len(texts(path)) == 303
    assert fe.build_index(path, id_field="id", dim=4).ids[:3] == ["1", "2", "3"]
    assert texts(path, field="id")[:3] == ["1", "2", "3"]


def test_a_header_of_several_rows(run, write):
    header = 'Id,Q1\nResponse,"How was\nit?"\n"{""ImportId"":""_id""}","{""ImportId"":""QID1""}"\n'
    path = write("survey.csv", f"{header}R1,very good\n{header}R2,too slow\n")
    assert texts(path, field="Q1", header=3) == ["very good", "too slow"]
    for options in ({}, {"header": True}, {"header": 2}):
        with pytest.raises(fe.FastembError, match="Qualtrics; set header to 3"):
            texts(path, field="Q1", **options)
    run("index --header 3 survey.csv --field Q1 -o index.fe")
    assert fe.load("index.fe").ids == ["survey.csv:5", "survey.csv:10"]
    write("plain.csv", "text\na cat\n")
    run("index --header plain.csv -o plain.fe")
    assert len(fe.load("plain.fe")) == 1


@pytest.mark.parametrize("place", [0, 35_999, 39_999])
def test_a_nul_loses_no_row(write, place):
    rows = [f"row {number} of some length" for number in range(40_000)]
    for ending in ("\0", "\0\0\0 x"):
        rows[place] += ending
        path = write("a.csv", "id,text\n" + "".join(f"{number},{row}\n" for number, row in enumerate(rows)))
        assert texts(path) == rows


@pytest.mark.parametrize("values", [[0.0, 1.0, 2.0], [0.5, 1, 1e22], [True, False, "x"], [1, "b", 2.0]])
def test_arrow_and_python_spell_a_value_alike(write, values):
    records = [{"text": "a cat " * 9, "label": values[number % 3]} for number in range(30_000)]
    labels = ValueColumn("labels", "label")
    read_all(open_source(write("a.jsonl", as_lines(records) + " "), extras=Extras(columns=[labels])))
    assert labels.strings() == labels.strings()[:3] * 10_000 and len({*labels.strings()}) == 3


def test_a_workbook_as_people_keep_it(tmp_path):
    rows = [["Tickets of May"], [], ["Key", "Text", "Due"], ["T1", "lost\r\ncard", 3], [], ["T2", "NA", 2.5]]
    path = write_workbook(tmp_path / "tickets.xlsx", [*rows, ["T3", 404, None]], first_row=1)
    assert texts(path) == ["lost\ncard", "NA", "404"]
    assert fe.build_index(path).ids == [f"{path}:{row}" for row in (5, 7, 8)]
    assert fe.build_index(path, id_field="key").ids == ["T1", "T2", "T3"]
    (tmp_path / "~$tickets.xlsx").write_bytes(bytes(99))  # Excel's lock
    assert texts(tmp_path) == texts(path)
    with pytest.raises(fe.FastembError, match="is a workbook"):
        texts(path, delimiter=";")


def test_triples_in_a_workbook_or_an_array(tmp_path, write):
    rows = [["user", "item", "count"], ["a", "x", 2], ["b", 7, 0.5]]
    array = write("a.json", json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]]))
    for path in (write_workbook(tmp_path / "a.xlsx", rows), array):
        counts = fe.Cooccurrence.from_triples(path)
        assert (counts.words, counts.contexts, counts.matrix.sum()) == (["a", "b"], ["x", "7"], 2.5)


def test_what_is_too_large_or_damaged_is_refused(tmp_path, write, monkeypatch):
    stray = write_workbook(tmp_path / "stray.xlsx", [["text"], ["a"], *[[]] * 9000, [None] * 9000 + ["x"]])
    with pytest.raises(fe.FastembError, match="spans more than the limit"):
        texts(stray)
    with zipfile.ZipFile(tmp_path / "damaged.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook")
    with pytest.raises(fe.FastembError, match="as a workbook"):
        texts(tmp_path / "damaged.xlsx")
    with pytest.raises(fe.FastembError, match=r"a\.json, line 3"):
        texts(write("a.json", '[\n{"text": "a"},\n{"text": }]'))
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 999)
    monkeypatch.setattr(json_files, "MAX_ARRAY_BYTES", 99)
    with pytest.raises(fe.FastembError, match="save the sheet as CSV"):
        texts(write_workbook(tmp_path / "a.xlsx", [["text"], ["a"]]))
    with pytest.raises(fe.FastembError, match="as JSON Lines"):
        texts(write("a.json", json.dumps(FLAT)))


def test_a_chosen_column_that_is_empty(write):
    for call in (fe.train_sgns, fe.build_index):
        with pytest.raises(fe.FastembError, match=r"the field 'note' of .*a\.csv is empty"):
            call(write("a.csv", "text,note\na cat,\na dog,\n"), field="note")


def test_attachments_among_notes_are_skipped(write, tmp_path):
    kept = {
        "README.md": "# My notes",
        "a.md": "lost\ncard",
        "b.csv": "x,y\n1,2",
        "package.json": '{\n"v": 1}',
    }
    for name, content in kept.items():
        write(name, content)
    write("c.png", b"\x89PNG\r\n\x1a\n")
    write("d.pdf", "%PDF-1.4")
    write("e.mp3", b"ID3" + bytes(range(256)))
    write_workbook(tmp_path / "f.xlsx", [["a", "b"], [1, 2]])
    with zipfile.ZipFile(tmp_path / "g.docx", "w") as archive:
        archive.writestr("[Content_Types].xml", "")
    with pytest.warns(
        fe.FastembWarning, match=r"skipped 5 .*c\.png.*d\.pdf.*e\.mp3.*f\.xlsx.*g\.docx"
    ) as seen:
        index = fe.build_index(tmp_path, per_file=True)
    assert len(seen) == 1
    assert {name: index.texts(str(tmp_path / name))[0] for name in kept} == kept and len(index) == 4
    with pytest.raises(fe.FastembError, match="is a PDF"):
        texts(tmp_path / "d.pdf", per_file=True)
    write("latin.md", "café".encode("cp1252"))  # this is text, and must not be lost
    with pytest.raises(fe.FastembError, match=r"latin\.md.*set encoding"):
        texts(tmp_path, per_file=True)
