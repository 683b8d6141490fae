"""Public functions show all their keywords, refuse unknown ones, and pickle under public names."""

import inspect
import pickle
import pickletools
import pydoc
from pathlib import Path

import pytest

import fastemb as fe

PACKAGE = Path(fe.__file__).parent
FUNCTIONS = [name for name in fe.__all__ if inspect.isfunction(getattr(fe, name))]


def public_callables():
    for name in fe.__all__:
        item = getattr(fe, name)
        if inspect.isfunction(item):
            yield item
        elif inspect.isclass(item):
            members = inspect.getmembers(item, inspect.isfunction)
            yield from (member for name, member in members if not name.startswith("_"))


def test_every_signature_shows_all_its_keywords():
    for function in public_callables():
        kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
        assert inspect.Parameter.VAR_KEYWORD not in kinds, function
    shown = pydoc.render_doc(fe.train_sgns)
    assert all(f"{name}: " in shown for name in ("dim", "window", "delimiter", "checkpoint", "threads"))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_search_finds_each_function(name):
    source = Path(inspect.getsourcefile(inspect.unwrap(getattr(fe, name))))
    assert f"\ndef {name}(" in source.read_text("utf-8")


def test_no_function_passes_on_its_locals():
    assert not [path for path in PACKAGE.rglob("*.py") if "locals()" in path.read_text("utf-8")]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"deterministic": "no"}, "deterministic must be True or False"),
        ({"method": "svd"}, "train_sgns: .*such as train_svd"),
        ({"windw": 3}, "did you mean window"),
        ({"vector_size": 3}, "here it is dim"),
    ],
)
def test_bad_keywords(lines, keywords, message):
    with pytest.raises(fe.FastembError, match=message):
        fe.train_sgns(lines, **keywords)


def test_pickles_name_no_private_module(corpus, counts, subword_vectors, encoder, lines, text_file):
    index = encoder.index(text_file)
    objects = [
        corpus,
        counts,
        subword_vectors,
        subword_vectors.compact(dtype="int8"),
        subword_vectors.most_similar("cat0"),
        fe.Phrases.learn(lines, threshold=0.01),
        fe.train_sppmi(counts),
        encoder,
        index,
        index.search(["cat0"]),
        fe.train_sgns,
    ]
    pickled = pickle.dumps(objects)
    names = {text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)}
    assert {name for name in names if name.startswith("fastemb")} == {"fastemb"}
    assert [*map(type, pickle.loads(pickled))] == [*map(type, objects)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda _: fe.train_sgns([], vector_size=9, workers=2),
            "here it is dim; workers .* here it is threads",
        ),
        (lambda _: fe.train_cbow(sentences=[], sg=1), "here it is source; .* call train_sgns"),
        (lambda _: fe.Corpus.build([], workers=2), "here it is threads"),
        (lambda vectors: vectors.most_similar("cat1", topn=3), "here it is k"),
    ],
)
def test_gensims_keywords_are_answered_with_ours(vectors, call, message):
    with pytest.raises(TypeError, match=message) as raised:
        call(vectors)
    assert isinstance(raised.value, fe.FastembError)
