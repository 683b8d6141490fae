"""`train_encoder` learns from texts alone, from labels, from partners or from a teacher."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastemb as fe
from fastemb._encoders import contrast, course, drawing

SMALL = {"dim": 32, "epochs": 8}
TOPICS = 6


def spelled(number):
    """Words that share no n-grams by design, so that only training can relate them."""
    return "".join(np.random.default_rng(number).choice([*"bcdfghjklmnpqrstvwz"], 6))


WORDS = np.array([*map(spelled, range(TOPICS * 20))]).reshape(TOPICS, 20)
TOPIC_OF_TEXT = np.arange(300) % TOPICS
TEXTS = [" ".join(np.random.default_rng(i).choice(WORDS[topic], 6)) for i, topic in enumerate(TOPIC_OF_TEXT)]
PAIRED = (TOPIC_OF_TEXT // 2).tolist()  # labels that join topics which share no word


def topic_cosines(encoder):
    """Between the topics' first ten words and their last ten."""
    first, last = (encoder.encode([" ".join(words) for words in half]) for half in np.split(WORDS, 2, axis=1))
    return first @ last.T


def assert_pairs_of_topics(encoder):
    cosines = topic_cosines(encoder)
    together = np.arange(TOPICS)[:, None] // 2 == np.arange(TOPICS) // 2
    assert cosines[together].min() > 0.3 + cosines[~together].max()


@pytest.fixture(scope="module")
def alone():
    return fe.train_encoder(TEXTS, **SMALL)


@pytest.fixture(scope="module")
def teacher():
    directions = np.random.default_rng(0).normal(size=(TOPICS // 2, 12))
    return directions[PAIRED] + 0.1 * np.random.default_rng(1).normal(size=(len(TEXTS), 12)) + 3


def test_from_the_texts_alone(alone):
    cosines = topic_cosines(alone)
    assert cosines.diagonal().min() > 0.5
    assert cosines[~np.eye(TOPICS, dtype=bool)].max() < 0.3
    assert alone.vectors.losses[-1] < alone.vectors.losses[0]
    typo, right = alone.encode([f"{WORDS[0, 0]}x", WORDS[0, 0].upper()])
    assert typo @ right > 0.8


def test_from_labels():
    assert_pairs_of_topics(fe.train_encoder(TEXTS, labels=PAIRED, **SMALL))


def test_from_partners():
    answers = [f"answer {spelled(1000 + label)} {spelled(2000 + label)}" for label in PAIRED]
    encoder = fe.train_encoder(TEXTS, partners=answers, **SMALL)
    assert_pairs_of_topics(encoder)
    assert (encoder.encode(TEXTS) @ encoder.encode(answers[:6:2]).T).argmax(axis=1).tolist() == PAIRED


def test_from_a_teacher(teacher, tmp_path):
    encoder = fe.train_encoder(TEXTS, teacher=teacher)
    assert encoder.dim == 12
    assert_pairs_of_topics(encoder)
    np.save(tmp_path / "rows.npy", np.asfortranarray(teacher, np.float16))
    mapped = fe.train_encoder(TEXTS, teacher=tmp_path / "rows.npy")
    np.testing.assert_allclose(mapped.encode(TEXTS), encoder.encode(TEXTS), atol=0.02)
    reduced = fe.train_encoder(TEXTS, teacher=teacher.tolist(), dim=4)
    assert reduced.dim == 4
    assert_pairs_of_topics(reduced)


@pytest.mark.parametrize("option", ["labels", "partners"])
def test_texts_without_a_label_or_a_partner_still_teach(option):
    firsts, seconds = ([spelled(start + i) for i in range(30)] for start in (5000, 6000))
    unlabelled = [*map(" ".join, zip(firsts, seconds, strict=True))]
    labels = [f"label {label}" for label in PAIRED] + [None] * 30
    encoder = fe.train_encoder(TEXTS + unlabelled, **{option: labels}, dim=64)
    assert (encoder.encode(firsts) @ encoder.encode(seconds).T).argmax(axis=1).tolist() == [*range(30)]


def test_empty_texts_keep_the_others_beside_their_labels(teacher, write):
    texts = ["", "?!", *TEXTS, None]
    path = write("texts.txt", "".join(f"{text or ''}\r\n" for text in texts))
    for source in (texts, iter(texts), path):
        assert_pairs_of_topics(fe.train_encoder(source, labels=[2, 1, *PAIRED, 0], **SMALL))
    assert_pairs_of_topics(fe.train_encoder(texts, teacher=teacher[[5, 3, *range(300), 0]]))


@pytest.mark.parametrize("kind", ["alone", "labels", "partners", "teacher", "init"])
def test_the_same_bytes_with_any_resources(monkeypatch, teacher, vectors, kind):
    monkeypatch.setattr(contrast, "_FLOATS_IN_A_TASK", 1)
    # These make so few texts take the ways of many.
    monkeypatch.setattr(course, "_FEWEST_STEPS", 2)
    monkeypatch.setattr(course, "_MOST_ITEMS_IN_A_ROUND", 200)
    monkeypatch.setattr(drawing, "_FEWEST_CLASSES_TO_CLUSTER", 2)
    monkeypatch.setattr(drawing, "_CLASSES_OF_A_LARGE_TASK", 2)
    monkeypatch.setattr(drawing, "_ITEMS_IN_A_CLUSTER", 20)
    monkeypatch.setattr(drawing, "_ITEMS_IN_A_TASK", 50)
    given = {
        "alone": SMALL,
        "labels": SMALL | {"labels": [*PAIRED[:200], *[None] * 100]},
        "partners": SMALL | {"partners": TEXTS[::-1]},
        "teacher": {"teacher": teacher, "dim": 8, "init": vectors},
        "init": {"init": vectors, "epochs": 2},
    }[kind]
    given = given if kind == "teacher" else given | {"batch_size": 32}
    texts = [*TEXTS, f"{WORDS[0, 0]}x"]
    first = fe.train_encoder(TEXTS, threads=1, **given).encode(texts)
    assert np.array_equal(fe.train_encoder(TEXTS, threads=5, memory="9KB", **given).encode(texts), first)
    if kind == "alone":
        assert not np.array_equal(fe.train_encoder(TEXTS, seed=1, **given).encode(texts), first)


@pytest.mark.parametrize("container", ["csv", "jsonl", "parquet", "frame"])
def test_columns(tmp_path, container):
    labels = [None if row % 50 == 0 else label for row, label in enumerate(PAIRED)]
    frame = pd.DataFrame({"intent": pd.Series(labels, dtype="Int64"), "text": TEXTS, "reply": TEXTS[::-1]})
    source = tmp_path / f"texts.{container}"
    if container == "csv":
        frame.to_csv(source, sep=";", index=False)
    elif container == "jsonl":
        frame.to_json(source, orient="records", lines=True)
    elif container == "parquet":
        frame.to_parquet(source)
    else:
        source = frame
    for option, column, listed in (("labels", "Intent", labels), ("partners", "reply", TEXTS[::-1])):
        expected = fe.train_encoder(TEXTS, **{option: listed}, dim=8, epochs=1).encode(TEXTS)
        assert np.array_equal(
            fe.train_encoder(source, **{option: column}, dim=8, epochs=1).encode(TEXTS), expected
        )
    with pytest.raises(fe.FastembError, match="no field 'topic'"):
        fe.train_encoder(source, labels="topic")


def test_records_may_leave_their_label_out(write):
    records = [{"text": text} for text in TEXTS[:150]]
    records += [{"text": text, "kind": label} for text, label in zip(TEXTS, PAIRED, strict=True)]
    records.append({"text": TEXTS[0], "note": "other fields"})
    lines = "".join(json.dumps(record) + "\n" for record in records)
    expected = fe.train_encoder(
        [record["text"] for record in records],
        labels=[record.get("kind") for record in records],
        dim=8,
        epochs=1,
    )
    found = fe.train_encoder(write("a.jsonl", lines), labels="kind", dim=8, epochs=1)
    assert np.array_equal(found.encode(TEXTS), expected.encode(TEXTS))
    with pytest.raises(fe.FastembError, match=r"line 452.*not one string or number"):
        fe.train_encoder(write("b.jsonl", lines + '{"text": "a", "kind": ["x", "y"]}'), labels="kind")


def test_labels_as_people_type_them(write):
    names = [f"Kind {label}" if row % 2 else f" kind  {label} " for row, label in enumerate(PAIRED)]
    path = write("a.csv", "Tickets of May\n\ntext,kind\n" + "".join(map("{},{}\n".format, TEXTS, names)))
    assert_pairs_of_topics(fe.train_encoder(path, labels="kind", **SMALL))


def test_each_file_may_be_one_text(tmp_path, write):
    for row, text in enumerate(TEXTS[:24]):
        write(f"{row:02}.txt", f"{text}\n" * (8000 if row == 0 else 2))
    encoder = fe.train_encoder(tmp_path, labels=PAIRED[:24], per_file=True, dim=8)
    assert encoder.options["learned_from"] == "labels"


@pytest.mark.parametrize("kind", ["vectors", "subwords", "encoder", "cased"])
@pytest.mark.parametrize("source", ["labels", "teacher"])
def test_init_keeps_its_other_words(vectors, encoder, teacher, kind, source):
    init = {
        "vectors": vectors,
        "subwords": vectors.with_subwords().compact(dtype="int8"),
        "encoder": encoder,
        "cased": fe.Vectors([word.title() for word in vectors.words], vectors.matrix),
    }[kind]
    texts = [f"{text} cat1" for text in TEXTS]
    if source == "labels":
        trained = fe.train_encoder(texts, labels=PAIRED, init=init, epochs=20)
        assert trained.dim == vectors.dim
        law, more_law, sea, typo = trained.encode(["law1 law2", "law3 law4", "sea1 sea2", "law1x law2x"])
        assert min(law @ more_law, law @ typo) > 0.8 > 0.5 > law @ sea
    else:
        trained = fe.train_encoder(texts, teacher=teacher, init=init)
        assert trained.dim == 12
    assert trained.coverage(["law1 sea2 cat1", TEXTS[0]]).tolist() == [1, 1]
    assert_pairs_of_topics(trained)


def test_it_is_an_ordinary_encoder(alone, tmp_path):
    texts = [*TEXTS[:6], f"{WORDS[0, 0]}x order 123456"]
    expected = alone.encode(texts)
    alone.save(tmp_path / "encoder.fe")
    for again in (fe.load(tmp_path / "encoder.fe"), pickle.loads(pickle.dumps(alone))):
        assert np.array_equal(again.encode(texts), expected)
    np.testing.assert_allclose(alone.compact(dtype="int8").encode(texts), expected, atol=0.02)
    assert alone.index(TEXTS).search([" ".join(WORDS[2, :3])], k=1)[0][0].id % TOPICS == 2
    with pytest.warns(fe.FastembWarning):
        fe.export(alone, tmp_path / "model", format="model2vec")
    theirs = pytest.importorskip("model2vec").StaticModel.from_pretrained(tmp_path / "model")
    np.testing.assert_allclose(theirs.encode(TEXTS[:6]), expected[:6], atol=1e-3)


def test_the_epochs_follow_the_number_and_the_length_of_the_texts():
    for repeats, epochs in ((1, 2), (5, 10), (50, 80)):
        texts = [f"{text} " * repeats for text in TEXTS[:20]]
        assert fe.train_encoder(texts, dim=2).vectors.options["epochs"] == epochs
    assert fe.train_encoder(TEXTS[:20], labels=PAIRED[:20], dim=2).vectors.options["epochs"] == 80
    assert fe.train_encoder(["a b"] * 60_000, dim=2, batch_size=64).vectors.options["epochs"] == 2


def test_progress_and_ctrl_c():
    seen = []
    fe.train_encoder(TEXTS, progress=seen.append, **SMALL)
    assert (seen[-1].stage, seen[-1].done, seen[-1].total) == ("training", 16, 16)
    assert 0 < seen[-1].loss < 6

    def interrupt(progress):
        if progress.stage == "training":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fe.train_encoder(TEXTS, progress=interrupt, threads=3, **SMALL)


ROWS = np.random.default_rng(0).normal(size=(300, 4))
REFUSALS = {
    "299 labels for 300 texts": {"labels": PAIRED[1:]},
    "301 partners for 300 texts": {"partners": [*TEXTS, "more"]},
    "299 rows of the teacher for 300 texts": {"teacher": ROWS[1:]},
    "row 7 of the teacher holds NaN": {"teacher": np.where(np.arange(300)[:, None] == 7, np.nan, ROWS)},
    "the same direction": {"teacher": np.ones((300, 4))},
    r"its shape is \(300,\)": {"teacher": ROWS[:, 0]},
    "teacher must be an array": {"teacher": TEXTS},
    "not a whole .npy file": {"teacher": Path(__file__)},
    "cannot read": {"teacher": "missing.npy"},
    "have only 4 numbers": {"teacher": ROWS, "dim": 5},
    "epochs cannot be used": {"teacher": ROWS, "epochs": 5},
    "every labelled text has the label 'a'": {"labels": ["a", None] * 150},
    "none is given": {"labels": [np.nan] * 300},
    "are they ids": {"labels": range(300)},
    "one string or number": {"labels": [["a", "b"]] * 300},
    "labels must be a list": {"labels": {"a": 1}},
    "neither a file nor a data frame": {"labels": "kind"},
    "the same partner": {"partners": ["yes"] * 300},
    "its own partner": {"partners": TEXTS},
    "choose one": {"labels": PAIRED, "teacher": ROWS},
    "at least 10 with two words or more, and got 3": {"texts": TEXTS[:3]},
    "at least 10 with a label and a word, and got 4": {"labels": [1, 1, 2, 2] + [""] * 296},
    "holds no words": {"texts": []},
    "init must be dense Vectors or an encoder": {"init": "model.fe"},
    "init has dim 2": {"init": fe.Vectors(["a"], [[1, 2]]), "dim": 3},
    "diverged": {"learning_rate": 1e30, "dim": 8, "epochs": 2},
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refused(message):
    with pytest.raises(fe.FastembError, match=message):
        fe.train_encoder(**{"texts": TEXTS} | REFUSALS[message])


def test_the_command(run, write, teacher):
    write("a.csv", "kind,text\n" + "".join(map("{},{}\n".format, PAIRED, TEXTS)))
    assert "training" in run("train-encoder a.csv -o e.fe --labels kind --dim 32 --epochs 8").err
    expected = fe.train_encoder(TEXTS, labels=PAIRED, **SMALL).encode(TEXTS)
    assert np.array_equal(fe.load("e.fe").encode(TEXTS), expected)
    np.save("rows.npy", teacher)
    run("train-encoder a.csv -o e.fe --teacher rows.npy --init e.fe")
    assert fe.load("e.fe").dim == 12
    run("train-encoder a.csv -o rows.npy --teacher rows.npy --overwrite", 2)
    assert np.array_equal(np.load("rows.npy"), teacher)
