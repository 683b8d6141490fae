"""`deduplicate` tells what it drops, and destroys nothing."""

import csv
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import fastemb as fe
from tests.duplicates.twins import edited, prose
from tests.samples import run_python, write_workbook

pytestmark = pytest.mark.usefixtures("in_a_folder")


def report_rows(path="dropped.csv"):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return [*csv.DictReader(file)]


def test_the_other_source_comes_first_and_loses_nothing():
    first, second, third = prose(3, words=30)
    near_first, near_third = edited([first, third])
    found = fe.deduplicate(
        [near_first, second, second, near_third, near_first], against=[third, near_third, first]
    )
    assert found.kept == [1]
    assert [record[:3] for record in found.dropped] == [
        (0, 2, "against"),
        (2, 1, "texts"),
        (3, 1, "against"),
        (4, 2, "against"),
    ]
    assert [0.78 < record.score < 1 for record in found.dropped] == [True, False, False, True]
    assert pickle.loads(pickle.dumps(found)).dropped == found.dropped
    assert "kept 1 of 5 texts, and dropped 4, 3 of them" in repr(found)


def test_the_other_source_is_read_as_the_texts_are(write):
    write("a.csv", "id,question\n1,lost card\n2,new pin\n")
    others = [
        write("b.jsonl", '{"question": "new pin", "text": "x"}\n'),
        write("b.txt", "new pin\n"),
        ["new pin"],
    ]
    for other in others:
        assert fe.deduplicate("a.csv", field="question", against=other).kept == [0]
    assert fe.deduplicate(["lost card", "x"], against="a.csv", against_field="question").kept == [1]
    with pytest.raises(ValueError, match="against_field"):
        fe.deduplicate(["x"], against_field="question")


def test_the_report_keeps_texts_as_text(write):
    write("a.csv", 'id,text\n1,=SUM(é)\n2,"new\npin"\n3,=sum(é)\n4,New pin\n5,' + "long " * 9000 + "\n")
    fe.deduplicate("a.csv", against=["long " * 9000], report="dropped.csv")
    formula, pin, long = report_rows()
    assert [*formula.values()] == ["2", "0", "texts", "1.0", "'=sum(é)", "'=SUM(é)", "a.csv:5", "a.csv:2"]
    assert (pin["text"], pin["repeated_text"]) == ("New pin", "new\npin")
    assert (long["source"], len(long["text"]), long["repeated_place"]) == ("against", 16_001, "")


def test_a_workbook_can_have_a_report():
    write_workbook("a.xlsx", [["text"], ["lost card"], ["lost card"]])
    fe.deduplicate("a.xlsx", report="dropped.csv")
    assert [row["place"] for row in report_rows()] == ["a.xlsx:3"]


@pytest.mark.parametrize(
    "outputs",
    [
        {"output": "a.txt"},
        {"output": "link.txt"},
        {"report": "b.txt"},
        {"output": "c.txt", "report": "c.txt"},
    ],
)
def test_no_input_is_written_over(write, outputs):
    write("a.txt", "x\nx\n")
    write("b.txt", "y\n")
    os.link("a.txt", "link.txt")
    with pytest.raises(ValueError, match=r"also an input|two outputs"):
        fe.deduplicate("a.txt", against="b.txt", overwrite=True, **outputs)
    assert Path("a.txt").read_text() + Path("b.txt").read_text() == "x\nx\ny\n"


def test_only_a_report_is_replaced_unasked(write):
    write("own.txt", "mine\n")
    for outputs in ({"output": "own.txt"}, {"report": "own.txt"}):
        with pytest.raises(FileExistsError, match="overwrite"):
            fe.deduplicate(["x"], **outputs)
    fe.deduplicate(["x", "x"], report="dropped.csv")
    fe.deduplicate(["x"], report="dropped.csv", output="own.txt", overwrite=True)
    fe.deduplicate(["x", "y", "y"], report="dropped.csv")
    assert Path("own.txt").read_text() == "x\n"
    assert [row["text"] for row in report_rows()] == ["y"]


@pytest.mark.parametrize("stage", ["reading", "counting", "hashing", "comparing", "grouping", "writing"])
def test_ctrl_c_leaves_nothing(write, stage):
    def interrupt(progress):
        if progress.stage == stage:
            raise KeyboardInterrupt

    write("a.txt", "x\nx\ny\n")
    with pytest.raises(KeyboardInterrupt):
        fe.deduplicate("a.txt", output="b.txt", report="dropped.csv", temp_dir=".", progress=interrupt)
    assert os.listdir() == ["a.txt"]


def test_an_input_that_changes_is_not_copied(write):
    def change(progress):
        write("a.txt", "another\nx\nx\n")

    write("a.txt", "x\nx\n")
    with pytest.raises(ValueError, match="changed while"):
        fe.deduplicate("a.txt", output="b.txt", progress=change)
    assert os.listdir() == ["a.txt"]


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_leaves_nothing():
    code = """
import os, resource, fastemb as fe
distinct = [os.urandom(20).hex() for _ in range(2000)]
fe.deduplicate(distinct * 2)
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
for texts, output in ((distinct, "b.txt.gz"), (distinct, "b.parquet"), (["x"] * 2000, "b.txt")):
    try:
        fe.deduplicate(texts, output=output, report="dropped.csv")
    except fe.FastembError as error:
        print(str(error).split(":")[0], os.listdir())
"""
    expected = [f"cannot write {name} []" for name in ("b.txt.gz", "b.parquet", "dropped.csv")]
    assert run_python(code).stdout.splitlines() == expected


def test_the_command(run, write):
    write("a.csv", "id,title,body\n1,lost,card\n2,lost,card\n3,new,pin\n4,old,pin\n")
    write("test.txt", "new pin\n")
    found = run("dedup a.csv -o b.csv --field title --field body --against test.txt --report dropped.csv")
    assert "Wrote b.csv and dropped.csv" in found.err
    assert "kept 2 of 4 texts" in found.err
    assert Path("b.csv").read_text() == "id,title,body\n1,lost,card\n4,old,pin\n"
    assert [row["repeated_place"] for row in report_rows()] == ["a.csv:2", "test.txt:1"]
    assert "--overwrite" in run("dedup a.csv -o b.csv", 1).err
    write("other.csv", "id,question\n1,x\n")
    assert "set --against-field" in run("dedup test.txt --against other.csv", 1).err
    assert "should end in .csv" in run("dedup test.txt --report dropped.xlsx", 2).err
    assert "Nothing is written" in run("dedup test.txt --threshold 0.9").err


def test_pipes(tmp_path):
    command = [sys.executable, "-m", "fastemb", "dedup", "-", "-o", "-", "--field", "text", "--temp-dir", "."]
    done = subprocess.run(
        [*command, "--report", "dropped.csv"], input=b"id,text\n1,x\n2,x\n", capture_output=True, check=True
    )
    assert done.stdout == b"id,text\n1,x\n"
    assert report_rows()[0]["place"].endswith("stdin:3")
    assert os.listdir() == ["dropped.csv"]
