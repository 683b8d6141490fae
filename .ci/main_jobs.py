"""Runs the README's Python examples in the current folder, on generated texts whose answers are known."""

import random
import re
import sys
from pathlib import Path

import fastemb

TOPICS = {
    "science": ["physics", "chemistry", "biology", "atom", "energy", "theory"],
    "bank": ["lost", "card", "stolen", "wallet", "block", "replace"],
    "food": ["bread", "butter", "cheese", "milk", "honey", "soup"],
}

assert Path(fastemb.__file__).is_relative_to(sys.prefix), "fastemb is not the installed copy"
generator = random.Random(0)
topics = generator.choices(list(TOPICS), k=3000)
texts = [" ".join(generator.choices(TOPICS[topic], k=8)) for topic in topics]
Path("corpus.txt").write_text("\n".join(texts))
rows = [f"{topic}-{number},{text}" for number, (topic, text) in enumerate(zip(topics, texts, strict=True))]
Path("tickets.csv").write_text("\n".join(["id,text", *rows]))

names: dict = {}
readme = (Path(__file__).parent.parent / "README.md").read_text("utf-8")
for example in re.findall(r"```python\n(.*?)```", readme, re.DOTALL):
    exec(example, names)
assert names["vectors"].most_similar("physics")[0].word in TOPICS["science"]
assert names["hit"].id.startswith("bank-")
