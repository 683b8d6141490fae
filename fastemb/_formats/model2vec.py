"""This module writes a SentenceEncoder as a model2vec folder, which sentence-transformers also loads.

Those libraries take a plain mean of rows. Weighting and component removal are linear, so they can be
applied to the rows beforehand.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from fastemb._base.errors import OPTION, DataError, warn
from fastemb._base.outputs import FileKind
from fastemb._formats.vector_rows import is_utf8
from fastemb._models.vectors import warn_if_ngrams_are_lost
from fastemb._saved.layout import header_of, write_safetensors
from fastemb._sentences.encoder import SentenceEncoder, encoding_of
from fastemb._sentences.matching import folded_rows
from fastemb._tokens.splitting import ExportedRules

CONFIG_NAME = "config.json"
MODEL2VEC_NAMES = ("model.safetensors", "tokenizer.json", CONFIG_NAME, "modules.json")
_UNKNOWN = "[ UNK ]"  # no token can hold a space
_MODULES = "sentence_transformers.models"


def _is_in_model2vec_folder(path: Path) -> bool:
    try:
        return json.loads(path.with_name(CONFIG_NAME).read_bytes())["model_type"] == "model2vec"
    except (ValueError, KeyError, TypeError, RecursionError):
        return False


MODEL2VEC_FILE = FileKind("part of a model2vec model", _is_in_model2vec_folder)


def exported_rows(encoder: SentenceEncoder) -> dict[str, int]:
    """Return the row of each word that a token can match. Refuse an encoder that the format cannot hold."""
    words = encoder.vectors.words
    if encoder.vectors.phrases is not None:
        raise DataError(
            "this encoder joins phrases, which a model2vec tokenizer cannot do; train without them"
        )
    if encoding_of(encoder).matcher.tells_cases_apart:
        raise DataError(
            "this encoder tells a word's cases apart and falls back to lower case, which a model2vec "
            f"tokenizer cannot do; fit it with {OPTION.case}='fold'"
        )
    rows = folded_rows(words, encoding_of(encoder).tokenizer)
    if not is_utf8("".join(rows)) or _UNKNOWN in rows:
        bad = next(word for word in rows if not is_utf8(word) or word == _UNKNOWN)
        raise DataError(f"model2vec cannot hold the word {bad!r}; leave it out with Vectors.subset")
    return rows


def warn_of_lost_tokens(encoder: SentenceEncoder) -> None:
    if encoding_of(encoder).tokenizer.takes_prepared_text and encoding_of(encoder).matcher.looks_twice:
        warn(
            "the model2vec format drops tokens that this encoder finds in another case or without their "
            f"punctuation; fit it with {OPTION.tokenizer} set to 'whitespace' to get the same vectors"
        )
    shortcoming = encoding_of(encoder).tokenizer.exported_rules(encoder.vectors.words).shortcoming
    if shortcoming:
        warn(f"the model2vec format {shortcoming}")
    if encoding_of(encoder).pooler.unknown:
        warn(
            "the model2vec format drops unknown tokens, to which this encoder gives a vector "
            f"(unknown={encoder.options['unknown']!r}), so texts that differ only in those become equal"
        )
    else:
        warn_if_ngrams_are_lost(encoder.vectors, "the model2vec format")


def _tokenizer_file(rules: ExportedRules, words: list[str]) -> dict[str, Any]:
    vocabulary = {word: row for row, word in enumerate([*words, _UNKNOWN])}
    pattern = {"Regex": rules.pattern}
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": rules.normalizers} if rules.normalizers else None,
        "pre_tokenizer": {"type": "Split", "pattern": pattern, "behavior": "Removed", "invert": True},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": _UNKNOWN},
    }


def write_model2vec(encoder: SentenceEncoder, rows: dict[str, int], folder: Path) -> None:
    pooler, kept = encoding_of(encoder).pooler, list(rows.values())
    embeddings = np.zeros((len(kept) + 1, encoder.dim), np.float32)  # the last row is the unknown word's
    np.multiply(pooler.rows.take(kept), pooler.weights[kept, None], out=embeddings[:-1])
    embeddings -= (embeddings @ pooler.components.T * pooler.strengths) @ pooler.components
    weights, *descriptions = (folder / name for name in MODEL2VEC_NAMES)
    tensors = {"embeddings": embeddings}
    write_safetensors(weights, header_of(tensors, {}), tensors)
    modules = [{"idx": 0, "name": "0", "path": ".", "type": f"{_MODULES}.StaticEmbedding"}]
    if pooler.normalize:
        modules.append({"idx": 1, "name": "1", "path": "1_Normalize", "type": f"{_MODULES}.Normalize"})
    config = {"model_type": "model2vec", "hidden_dim": encoder.dim}
    config |= {"normalize": pooler.normalize, "max_length": None}
    tokenizer = _tokenizer_file(encoding_of(encoder).tokenizer.exported_rules([*rows]), [*rows])
    for path, content in zip(descriptions, (tokenizer, config, modules), strict=True):
        path.write_text(json.dumps(content), encoding="utf-8")
