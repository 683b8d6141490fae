"""Describe a saved file and test its checksums, or describe another tool's vectors."""

import argparse
from typing import Any

from fastemb._cli.flags import add_json_flag
from fastemb._cli.output import print_json, print_table
from fastemb._corpus.corpus import Corpus
from fastemb._corpus.phrases import Phrases
from fastemb._counts.cooccurrence import Cooccurrence
from fastemb._formats.loading import load, read_saved
from fastemb._models.sparse_vectors import SparseVectors
from fastemb._models.vectors import Vectors
from fastemb._saved.container import Container, is_container
from fastemb._search.index import SentenceIndex
from fastemb._sentences.encoder import SentenceEncoder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    add_json_flag(parser)


def _describe(item: Any) -> dict[str, Any]:
    if isinstance(item, Phrases):
        return {"kind": "Phrases", "phrases": len(item), "tokenizer": item.tokenizer, "options": item.options}
    if isinstance(item, SentenceIndex):
        own = {
            "kind": "SentenceIndex",
            "texts": len(item),
            "has_texts": item.has_texts,
            "has_keywords": item.has_keywords,
            "language": item.language,
        }
        return _describe(item.encoder) | own
    named = item.vectors if isinstance(item, SentenceEncoder) else item
    facts: dict[str, Any] = {"kind": type(item).__name__, "words": len(named.words)}
    if named.phrases is not None:
        facts["phrases"] = len(named.phrases)
    if isinstance(item, Corpus):
        facts["tokens"] = item.token_count
    if isinstance(item, Cooccurrence | SparseVectors):
        facts |= {"contexts": len(item.contexts), "cells": item.matrix.nnz}
    if isinstance(named, Vectors):
        facts |= {"dim": named.dim, "has_counts": named.counts is not None, "losses": named.losses}
        facts["has_context_vectors"] = named.contexts is not None
        facts |= {"dtype": named.dtype, "subwords": list(named.subwords or ()) or None}
    return facts | {"first_words": named.words[:8], "tokenizer": item.tokenizer, "options": item.options}


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(f"{item:.4f}" if isinstance(item, float) else str(item) for item in value)
    return f"{value:,}" if type(value) is int else str(value)


def run(arguments: argparse.Namespace) -> None:
    if is_container(arguments.file):
        file = Container(arguments.file)
        file.verify()
        facts = _describe(read_saved(file))
        facts["format_version"] = file.field("format_version", int)
        facts["checksums"] = "correct" if file.has_checksums else "none"
        if file.kind == "checkpoint":
            facts["kind"] = "Checkpoint"
    else:
        facts = _describe(load(arguments.file))
    if arguments.json:
        print_json(facts)
        return
    options = facts.pop("options")
    print_table(
        [(name, _shown(value)) for name, value in (facts | options).items() if value not in (None, [])]
    )
