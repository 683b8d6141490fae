"""`build_index` makes a searchable index from texts in one call."""

import pickle

import numpy as np
import pandas as pd
import pytest

import fastemb as fe

SMALL = {"dim": 32, "epochs": 2}


def test_build_index_from_a_file(write, lines, tmp_path):
    texts = [f"{line} order AB{7000 + row}" for row, line in enumerate(lines[:200])]
    texts[17] = 'Café, "quoted"\nand a second line'
    frame = pd.DataFrame({"id": [f"T-{row}" for row in range(200)], "text": texts})
    frame.to_csv(tmp_path / "a.csv", index=False, lineterminator="\n")
    built = fe.build_index(str(tmp_path / "a.csv"), field="text", id_field="id", **SMALL)
    built.save(tmp_path / "index.fe")
    assert np.array_equal(
        built.encoder.encode(texts), fe.train_encoder(texts, **SMALL).compact(dtype="int8").encode(texts)
    )
    for index in (
        built,
        fe.load(tmp_path / "index.fe"),
        pickle.loads(pickle.dumps(built)),
        fe.build_index(frame, id_field="id", **SMALL),
    ):
        assert index.search(["ab7123"], k=1)[0][0].id == "T-123"
        assert index.texts("T-17") == [texts[17]]
    assert built.add(write("b.jsonl", '{"id": 5, "text": "order ZX1"}\n'), id_field="id") == ["5"]
    assert built.search(["zx1"], k=1)[0][0].id == "5"
    assert fe.build_index(tmp_path / "a.csv", **SMALL).ids[18].endswith("a.csv:21")


def test_ids_that_pandas_has_made_floats():
    frame = pd.DataFrame({"id": [12345678901, None], "text": ["lost card", None]})
    assert fe.build_index(frame, id_field="id").texts(12345678901) == ["lost card"]


@pytest.mark.parametrize("texts", [["lost card"], ["lost card", "", "new pin"], [["lost", "card"], ["pin"]]])
def test_a_few_texts_or_a_generator(texts):
    index = fe.build_index(iter(texts))
    assert index.search(["cards"], k=1)[0][0].id == 0
    assert index.texts(0) == ["lost card"]
