"""A SentenceEncoder as a model2vec folder, which sentence-transformers also loads.

Those libraries take a plain mean of rows. Weighting and component removal are linear, so they can be
applied to the rows beforehand.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from fastemb._base.errors import OPTION, DataError
from fastemb._base.words import index_words
from fastemb._formats.vector_rows import is_utf8
from fastemb._saved.container import write_safetensors
from fastemb._sentences.encoder import SentenceEncoder
from fastemb._sentences.fitted import encoding_of
from fastemb._sentences.matching import folded_rows
from fastemb._tokens.characters import DOTTED_I, INVISIBLE, JOINERS, is_latest

MODEL2VEC_NAMES = ("model.safetensors", "tokenizer.json", "config.json", "modules.json")
_FIRST_WORD = r"[\p{L}\p{M}\p{N}]+(?:_+[\p{L}\p{M}\p{N}]+)*"
_LATEST_WORD = rf"[\p{{L}}\p{{N}}][\p{{L}}\p{{M}}\p{{N}}]*(?:[_{JOINERS}]+[\p{{L}}\p{{M}}\p{{N}}]+)*"
_BETWEEN_SPACES = r"[^ \t\n\r\x0B\f]+"
_UNKNOWN = "[ UNK ]"  # no token can hold a space
# Python lower-cases a sigma that ends a word to ς, and the tokenizers library does not.
_FINAL_SIGMA = {
    "type": "Replace",
    "pattern": {"Regex": r"(?<=[\p{L}\p{M}])Σ(?![\p{L}\p{M}])"},
    "content": "ς",
}
_MODULES = "sentence_transformers.models"


def exported_rows(encoder: SentenceEncoder) -> dict[str, int]:
    """The row of each word that a token can match. Refuses an encoder that the format cannot represent."""
    words = encoder.vectors.words
    if encoding_of(encoder).pooler.unknown:
        raise DataError(
            f"this encoder gives unknown tokens a vector (unknown={encoder.options['unknown']!r}), which "
            f"model2vec cannot do; fit it with {OPTION.unknown}='skip'"
        )
    if encoder.vectors.phrases is not None:
        raise DataError(
            "this encoder joins phrases, which a model2vec tokenizer cannot do; train without them"
        )
    if encoding_of(encoder).matcher.tells_cases_apart:
        raise DataError(
            "this encoder tells a word's cases apart and falls back to lower case, which a model2vec "
            f"tokenizer cannot do; fit it with {OPTION.case}='fold'"
        )
    by_words = encoder.tokenizer == "words"
    rows = folded_rows(words, encoder.tokenizer) if by_words else index_words(words)
    if not is_utf8("".join(rows)) or _UNKNOWN in rows:
        bad = next(word for word in rows if not is_utf8(word) or word == _UNKNOWN)
        raise DataError(f"model2vec cannot hold the word {bad!r}; leave it out with Vectors.subset")
    return rows


def _tokenizer(encoder: SentenceEncoder, words: list[str]) -> dict[str, Any]:
    by_words = encoder.tokenizer == "words"
    steps = [{"type": "NFC"}, _FINAL_SIGMA, {"type": "Lowercase"}]
    pattern = {"Regex": _FIRST_WORD if by_words else _BETWEEN_SPACES}
    if by_words and is_latest(encoder.tokenizer):
        visible = {"type": "Replace", "pattern": {"Regex": f"[{INVISIBLE}]"}, "content": ""}
        undotted = {"type": "Replace", "pattern": {"String": DOTTED_I}, "content": "i"}
        steps, pattern = [visible, *steps, undotted], {"Regex": _LATEST_WORD}
    vocabulary = {word: row for row, word in enumerate([*words, _UNKNOWN])}
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": steps} if by_words else None,
        "pre_tokenizer": {"type": "Split", "pattern": pattern, "behavior": "Removed", "invert": True},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": _UNKNOWN},
    }


def write_model2vec(encoder: SentenceEncoder, rows: dict[str, int], folder: Path) -> None:
    pooler, kept = encoding_of(encoder).pooler, list(rows.values())
    embeddings = np.zeros((len(kept) + 1, encoder.dim), np.float32)  # the last row is the unknown word's
    np.multiply(pooler.rows.take(kept), pooler.weights[kept, None], out=embeddings[:-1])
    embeddings -= (embeddings @ pooler.components.T * pooler.strengths) @ pooler.components
    weights, *descriptions = (folder / name for name in MODEL2VEC_NAMES)
    write_safetensors(weights, {"embeddings": embeddings}, {})
    modules = [{"idx": 0, "name": "0", "path": ".", "type": f"{_MODULES}.StaticEmbedding"}]
    if pooler.normalize:
        modules.append({"idx": 1, "name": "1", "path": "1_Normalize", "type": f"{_MODULES}.Normalize"})
    config = {"model_type": "model2vec", "hidden_dim": encoder.dim}
    config |= {"normalize": pooler.normalize, "max_length": None}
    for path, content in zip(descriptions, (_tokenizer(encoder, list(rows)), config, modules), strict=True):
        path.write_text(json.dumps(content), encoding="utf-8")
