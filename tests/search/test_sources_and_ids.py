"""An index takes its texts, ids and queries from any table, and remembers its fields."""

import json
import pickle
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import fastemb as fe
from fastemb._input.tables import arrow
from tests.samples import write_workbook

RECORDS = [{"key": 7, "text": "lost card"}, {"key": -30, "text": "late parcel"}]
TABLE = pa.Table.from_pylist(RECORDS)


def texts_of(index):
    return [text for name in dict.fromkeys(index.ids) for text in index.texts(name)]


def test_a_hit_has_its_text_and_is_still_a_pair(encoder):
    (hit,) = fe.build_index(["lost\ncard", "late parcel"]).search(["card"], k=1)[0]
    for found in (hit, pickle.loads(pickle.dumps(hit))):
        name, score = found
        assert found.text == "lost\ncard" and found == (0, score) == (name, found.score)
    assert encoder.index(["cat1"]).search(["cat1"])[0][0].text is None


def test_queries_from_a_file(run, write):
    fe.build_index(RECORDS, id_field="key").save("index.fe")
    index = fe.load("index.fe")
    path = write("questions.csv", "n,question\n1,late\n2,card\n")
    assert index.search(path, field="question") == index.search(["late", "card"])
    found = json.loads(run("search index.fe --queries questions.csv --field question -k 1 --json").out)
    assert {query: hits[0]["id"] for query, hits in found.items()} == {"late": -30, "card": 7}
    assert "--queries FILE" in run("search index.fe questions.csv", 2).err
    assert "--queries FILE" in run("search index.fe", 2).err
    assert "--queries FILE" in run("search index.fe card --field question", 2).err
    assert "lost card" in run("search index.fe -k 1 card").out


@pytest.mark.parametrize(
    "source",
    [
        lambda path: RECORDS,
        lambda path: iter(RECORDS),
        lambda path: pd.DataFrame(RECORDS),
        lambda path: pd.DataFrame(RECORDS).set_index("key"),
        lambda path: pl.DataFrame(RECORDS),
        lambda path: TABLE,
        lambda path: TABLE.to_batches()[0],
        lambda path: pa.RecordBatchReader.from_batches(TABLE.schema, iter(TABLE.to_batches(1))),
        lambda path: pq.write_table(TABLE, path) or path,
        lambda path: path.write_text("\n".join(map(json.dumps, RECORDS))) and path,
        lambda path: path.write_text("\n".join(map(json.dumps, RECORDS)) + "\n ") and path,
        lambda path: path.write_text(json.dumps(RECORDS, indent=2)) and path,
        lambda path: write_workbook(path, [["key", "text"], [7, "lost card"], [-30, "late parcel"]]),
    ],
)
def test_integer_ids_stay_integers(tmp_path, source):
    index = fe.build_index(source(tmp_path / "table"), id_field="key")
    assert index.ids == [7, -30] and texts_of(index) == ["lost card", "late parcel"]


def test_added_ids_follow_the_kind_of_the_index(write):
    of_strings = fe.build_index(write("a.csv", "key,text\n1,new pin\n"), id_field="key")
    assert of_strings.add(RECORDS, id_field="key") == ["7", "-30"]
    of_integers = fe.build_index(RECORDS, id_field="key")
    assert of_integers.add(write("b.csv", "key,text\n1,new pin\n"), id_field="key") == [1]
    with pytest.raises(fe.FastembError, match="are integers"):
        of_integers.add(write("c.csv", "key,text\n01,new pin\n"), id_field="key")


@pytest.mark.parametrize(
    "values",
    [
        pd.period_range("2020-01", periods=2, freq="M"),
        pd.Categorical(pd.period_range("2020-01", periods=2, freq="D")),
        pd.interval_range(0, 2),
        [uuid.UUID(int=1), uuid.UUID(int=2)],
        pd.to_datetime(["2020-01-02 03:04:05", "2021-01-02 03:04:05"]),
        [0.5, 2.25],
        [2**63, 2**63 + 1],
    ],
)
def test_any_other_id_is_the_value_as_it_prints(values):
    frame = pd.DataFrame({"key": values, "text": ["lost card", "late parcel"]})
    assert fe.build_index(frame, id_field="key").ids == [*map(str, values)]


def test_a_period_that_went_through_parquet(tmp_path):
    """In a new process, where pandas has not told Arrow of its types."""
    pd.DataFrame({"key": [pd.Period("2020-01")], "text": ["lost card"]}).to_parquet(tmp_path / "a.parquet")
    assert fe.build_index(tmp_path / "a.parquet", id_field="key").ids == ["2020-01"]
    code = "import fastemb, sys; print(*fastemb.build_index(sys.argv[1], id_field='key').ids)"
    shown = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.parquet"], text=True)
    assert shown == "2020-01\n"


@pytest.mark.parametrize("ids", [TABLE["key"], TABLE["key"].chunk(0), pl.Series([7, -30])])
def test_a_column_as_ids(ids):
    index = fe.build_index(TABLE["text"], ids=ids)
    assert index.ids == [7, -30] and index.remove(ids) == 2


def test_an_index_remembers_its_fields(write, tmp_path):
    built = fe.build_index(write("a.csv", "n,question\na,lost card\n"), field="question", id_field="n")
    built.save(tmp_path / "index.fe")
    index = fe.load(tmp_path / "index.fe")
    assert index.add(write("b.csv", "n,question,body\nb,late parcel,no\n")) == ["b"]
    assert index.add(write("c.txt", "n|question|body\nc|new pin|no\n")) == ["c"]
    assert index.add([{"n": "d", "body": "no", "question": "a fee"}]) == ["d"]
    assert index.add(write("e.csv", "n,question,body\ne,no,its body\n"), field="body") == ["e"]
    assert index.add(write("f.txt", "plain, lines\n")) == [f"{tmp_path / 'f.txt'}:1"]
    index.add(["a string"], ["g"])
    index.add(pd.Series(["a column"], dtype="string[pyarrow]"), ["h"])
    with pytest.raises(fe.FastembError, match="no field 'question'"):
        index.add(write("i.csv", "n,body\ni,no\n"))
    expected = ["late parcel", "new pin", "a fee", "its body", "plain, lines", "a string", "a column"]
    assert texts_of(index) == ["lost card", *expected]


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "lost card"), ("b", "late parcel")],
        [[1, "lost card"], [2, "late parcel"]],
        zip("ab", ["lost card", "parcel"], strict=True),
        {"a": "lost card"}.items(),
    ],
)
def test_rows_of_ids_and_texts_are_refused(rows):
    with pytest.raises(fe.FastembError, match="their ids as ids"):
        fe.build_index(rows)


def test_rows_of_questions_and_answers_are_refused(lines):
    with pytest.raises(fe.FastembError, match="another as partners"):
        fe.train_encoder([*zip(lines[:20], lines[20:40], strict=True)])
    prepared = fe.train_encoder([["new york", f"w{i}"] for i in range(20)], tokenizer="whitespace", dim=4)
    assert "new york" in prepared.vectors


@pytest.fixture
def table_file(write, lines):
    rows = [f"{number},{line[:30]},{number % 3},{line[-20:]}" for number, line in enumerate(lines[:30])]
    return write("table.csv", "\n".join(["key,text,kind,answer", *rows]))


@pytest.mark.parametrize(
    "call",
    [
        lambda path, encoder: fe.build_index(path, id_field="key", dim=4),
        lambda path, encoder: fe.train_encoder(path, labels="kind", dim=4),
        lambda path, encoder: fe.train_encoder(path, partners="answer", dim=4),
        lambda path, encoder: fe.evaluate(encoder, path, labels="kind"),
    ],
)
@pytest.mark.filterwarnings("ignore:the model knows only")
def test_a_table_is_parsed_once(table_file, encoder, monkeypatch, call):
    def read_csv(*arguments):
        parsed.append(arguments[-1].include_columns)
        return real(*arguments)

    parsed = []
    real = arrow.csv.read_csv
    monkeypatch.setattr("pyarrow.csv.read_csv", read_csv)
    call(table_file, encoder)
    sample, rows = parsed  # the first 200 rows show the header
    assert len(sample) == 4 and len(rows) == 2


@pytest.mark.parametrize(
    "flags", ["index --id-field key", "train-encoder --labels kind", "train-encoder --partners answer"]
)
def test_a_pipe_gives_every_column(run, table_file, flags):
    run(f"{flags} table.csv -o of_file.fe --dim 4")
    command = [sys.executable, "-m", "fastemb", *flags.split(), "-", "-o", "of_pipe.fe", "--dim", "4", "-q"]
    subprocess.run(command, input=table_file.read_bytes(), check=True)
    assert Path("of_pipe.fe").read_bytes() == Path("of_file.fe").read_bytes()


def test_a_reader_gives_labels_and_partners(table_file):
    frame = pd.read_csv(table_file)
    for option, column in (("labels", "kind"), ("partners", "answer")):
        expected = fe.train_encoder(frame.text, dim=4, **{option: frame[column].tolist()})
        found = fe.train_encoder(pa.table(frame).to_reader(7), dim=4, **{option: column})
        assert (found.vectors.matrix == expected.vectors.matrix).all()


def test_a_bare_string_names_a_file_in_every_call(vectors, encoder, text_file):
    index = encoder.index(["cat1"])
    calls = [
        lambda texts: len(fe.build_index(texts, dim=4, epochs=1)),
        lambda texts: len(fe.train_encoder(texts, dim=4, epochs=1).vectors),
        lambda texts: fe.Corpus.build(texts).token_count,
        lambda texts: fe.SentenceEncoder.fit(vectors, texts).components.tolist(),
        lambda texts: encoder.encode(texts).shape,
        lambda texts: encoder.nearest("cat1", texts),
        lambda texts: encoder.index(texts).ids,
        lambda texts: len(encoder.index(["cat1"]).add(texts)),
        lambda texts: index.search(texts),
    ]
    for call in calls:
        assert call(str(text_file)) == call(text_file)
        for text in ("one text", "long " * 999, "a\0b", ""):
            with pytest.raises(TypeError, match=r"pass \[text\]") as caught:
                call(text)
            assert isinstance(caught.value, FileNotFoundError)


def test_an_index_remembers_its_header_and_per_file(write, tmp_path):
    index = fe.build_index(write("a.csv", "who,note\nann,x\nbo,y\n"), field=2, id_field=1, header=True)
    assert index.add(write("b.csv", "who,note\ncy,z\n")) == ["cy"]
    assert len(index.add(write("lines.txt", "one, two\nthree\n"))) == 2
    fe.build_index(write("a.md", "one\ntwo\n"), per_file=True).save(tmp_path / "index.fe")
    index = fe.load(tmp_path / "index.fe")
    assert len(index.add(write("b.md", "three\nfour\n"))) == 1
    assert len(index.add(tmp_path / "b.md", per_file=False)) == 2
    assert index.add(["five", "six"], ["5", "6"]) == ["5", "6"]


def test_files_with_and_without_the_remembered_ids_are_refused_together(write):
    index = fe.build_index(write("a.csv", "id,text\nx,lost card\n"), id_field="id")
    with pytest.raises(fe.FastembError, match=r"only some .* column 'id'"):
        index.add([write("b.csv", "id,text\ny,late\n"), write("c.csv", "key,text\nz,early\n")])
    with pytest.raises(fe.FastembError, match="need ids, or a column 'id'"):
        index.add(pd.DataFrame({"text": ["late"]}))


@pytest.mark.parametrize("ids", [[1, 2], ["a", "b"]])
def test_rows_without_words_and_ids_are_no_texts(tmp_path, ids):
    rows = [
        ["id", "text", "n"],
        [ids[0], "lost card", 1],
        [None, None, "EUR"],
        [ids[1], "late", 2],
        ["Total", None, 3],
    ]
    write_workbook(tmp_path / "a.xlsx", rows)
    assert fe.build_index(tmp_path / "a.xlsx", id_field="id").ids == ids


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (
            pd.DataFrame({"id": [2.0**60, 2.0**60 + 1], "text": ["a", "b"]}),
            {"id_field": "id"},
            "lost their last digits",
        ),
        (["a", "b"], {"ids": {"x", "y"}}, "a set has none"),
        (["a", "b"], {"ids": [True, False]}, "not a mask"),
        ([("a", "退货申请"), ("b", "包裹迟到")], {}, "pass the texts alone"),
        (pl.LazyFrame({"text": ["a"]}), {}, r"frame.collect\(\)"),
    ],
    ids=["floats", "set", "mask", "rows of Chinese", "lazy frame"],
)
def test_what_would_mix_up_texts_and_ids_is_refused(texts, options, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.build_index(texts, **options)


def test_rows_of_a_database_are_refused_as_texts_and_as_queries():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        rows = database.execute("values ('a', 'lost card'), ('b', 'late parcel')").fetchall()
    with pytest.raises(fe.FastembError, match="pass the texts alone"):
        fe.build_index(rows)
    with pytest.raises(fe.FastembError, match="pass the queries alone"):
        fe.build_index(["lost card"]).search(rows)


def test_the_first_visible_sheet_is_read_from_column_a_on(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        hidden = workbook.add_worksheet()
        visible = workbook.add_worksheet()
        hidden.write_column(0, 0, ["text", "secret"])
        visible.write_column(0, 1, ["id", "x", "y"])
        visible.write_column(0, 2, ["text", "lost card", "late parcel"])
        visible.activate()
        hidden.hide()
    for options in ({"field": 3, "id_field": 2, "header": True}, {"id_field": "id"}):
        assert fe.build_index(tmp_path / "a.xlsx", **options).texts("y") == ["late parcel"]
