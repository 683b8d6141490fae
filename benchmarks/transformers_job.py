"""This script runs the peers that need PyTorch, in an environment of its own.

Its arguments are `TASK INPUT.json OUTPUT THREADS`.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 256
DIM = 256


def teach(texts: list[str], out: str) -> None:
    model = SentenceTransformer(TEACHER)
    np.save(out, model.encode(texts, batch_size=64).astype(np.float32))


def distill(texts: list[str], out: str) -> None:
    from model2vec.distill import distill

    np.save(out, distill(TEACHER).encode(texts))


def train_static(given: dict, out: str) -> None:
    """Train a `StaticEmbedding` with each of the settings, and write the times and scores to `out`.

    A short run comes first, to load what PyTorch needs.
    """
    runs = [_static_run(given, **settings) for settings in [given["runs"][0] | {"steps": 2}, *given["runs"]]]
    Path(out).write_text(json.dumps(runs[1:]))


def _static_run(given: dict, steps: int, rate: float, scale: float) -> dict:
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    texts = given["texts"]
    labels = np.array(given["labels"])
    generator = np.random.default_rng(0)
    members = {label: np.flatnonzero(labels == label) for label in set(given["labels"])}
    rows = generator.integers(len(texts), size=steps * BATCH)
    pairs = {
        "anchor": [texts[row] for row in rows],
        "positive": [texts[generator.choice(members[label])] for label in labels[rows]],
    }
    torch.manual_seed(0)
    tokenizer = Tokenizer.from_pretrained(TEACHER)
    started = time.perf_counter()
    model = SentenceTransformer(modules=[StaticEmbedding(tokenizer, embedding_dim=DIM)], device="cpu")
    _fit(model, MultipleNegativesRankingLoss(model, scale=scale), pairs, rate)
    seconds = time.perf_counter() - started
    queries, known = (
        model.encode(own, batch_size=BATCH, normalize_embeddings=True) for own in (given["queries"], texts)
    )
    score = float((labels[(queries @ known.T).argmax(axis=1)] == np.array(given["truth"])).mean())
    return {"steps": steps, "rate": rate, "scale": scale, "seconds": seconds, "score": score}


def _fit(model: SentenceTransformer, loss: torch.nn.Module, pairs: dict, rate: float) -> None:
    from datasets import Dataset
    from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments

    with tempfile.TemporaryDirectory() as folder:
        arguments = SentenceTransformerTrainingArguments(
            folder,
            num_train_epochs=1,
            per_device_train_batch_size=BATCH,
            learning_rate=rate,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        SentenceTransformerTrainer(model, arguments, Dataset.from_dict(pairs), loss=loss).train()


if __name__ == "__main__":
    task, source, out, threads = sys.argv[1:]
    torch.set_num_threads(int(threads))
    tasks = {"teach": teach, "distill": distill, "static": train_static}
    tasks[task](json.loads(Path(source).read_text("utf-8")), out)
