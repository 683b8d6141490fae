"""`evaluate` reads SemEval's folders, and scores each set and each folder."""

import json

import numpy as np
import pytest

import fastemb as fe


@pytest.fixture
def years(tmp_path, lines):
    """Two folders as SemEval has them. Beside them, each set's scored pairs are one table."""
    for start, name in enumerate(["2012/STS.{}.OnWN", "2012/STS.{}.surprise.SMT", "2016/STS2016.{}.OnWN"]):
        pairs = [f'"{lines[40 * start + i]}\t{lines[500 + i]}' for i in range(40)]
        scores = ["" if "2016" in name and i % 3 == 0 else f"{i * 7 % 11 / 2.5:.3f}" for i in range(40)]
        notes = "\tsource one\tsource two" * ("2016" in name)
        (path := tmp_path / "sts" / f"{name.format('input')}.txt").parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{pair}{notes}\n" for pair in pairs))
        (tmp_path / "sts" / f"{name.format('gs')}.txt").write_text("".join(f"{score}\n" for score in scores))
        rows = (f"{pair[1:]}\t{score}\n" for pair, score in zip(pairs, scores, strict=True) if score)
        (tmp_path / f"table{start}.tsv").write_text("".join(rows))
    for name in ("STS.gs.ALL.txt", "00-readme.txt", "correlation.pl", "STS.output.OnWN.txt"):
        (tmp_path / "sts" / "2012" / name).write_text("1.0\n")
    return tmp_path / "sts"


def test_each_set_and_each_folders_mean(vectors, years):
    *sets, first, second = fe.evaluate(vectors, years)
    names = ["2012/STS.input.OnWN.txt", "2012/STS.input.surprise.SMT.txt", "2016/STS2016.input.OnWN.txt"]
    assert [found.name for found in (*sets, first, second)] == [*names, "2012/mean", "2016/mean"]
    assert [found.total for found in (*sets, first)] == [40, 40, 26, 80]
    for number, found in enumerate(sets):
        assert found.scores == fe.evaluate(vectors, years.parent / f"table{number}.tsv").scores
    assert first.scores["pearson"] == np.mean([found.scores["pearson"] for found in sets[:2]])
    assert second.scores == sets[2].scores
    assert second.intervals["pearson"] == pytest.approx(sets[2].intervals["pearson"])
    assert [found.name for found in fe.evaluate(vectors, years / "2012")] == [*names[:2], "2012/mean"]
    for part in ("input", "gs"):
        assert fe.evaluate(vectors, years / "2012" / f"STS.{part}.OnWN.txt") == sets[0]


def test_the_command(run, years):
    assert "2016/mean" in run("eval model.fe sts").out
    listed = " ".join(f"sts/2012/{path.name}" for path in (years / "2012").glob("STS.*"))
    assert [found["total"] for found in json.loads(run(f"eval model.fe {listed} --json").out)] == [40, 40, 80]


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("gs", lambda text: text[6:], "has 39 lines, but STS.input.OnWN.txt has 40"),
        ("gs", lambda text: f"score\n{text}", "has 41 lines"),
        ("gs", lambda text: f"high{text[5:]}", "line 1: 'high' is not a score"),
        ("gs", lambda text: "\n" * 40, "holds no scores"),
        ("input", lambda text: text.replace("\t", " ", 1), "line 1: expected two sentences"),
    ],
)
def test_files_that_do_not_match(vectors, years, part, change, message):
    (path := years / "2012" / f"STS.{part}.OnWN.txt").write_text(change(path.read_text()))
    with pytest.raises(fe.FastembError, match=message):
        fe.evaluate(vectors, years)


def test_half_of_a_set(vectors, years):
    (years / "2012" / "STS.input.OnWN.txt").unlink()
    with pytest.warns(fe.FastembWarning, match=r"there is no STS.input.OnWN.txt beside it"):
        assert len(fe.evaluate(vectors, years)) == 4
    with pytest.raises(fe.FastembError, match=r"needs STS.input.OnWN.txt beside it"):
        fe.evaluate(vectors, years / "2012" / "STS.gs.OnWN.txt")
