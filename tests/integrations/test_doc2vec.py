"""Under the patch, gensim's Doc2Vec trains and infers on our kernels."""

import copy
import io
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.doc2vec import Doc2Vec, TaggedDocument

import fastemb as fe
from fastemb.integrations.gensim import from_gensim, patch
from tests.integrations.patching import SMALL, gensims_tests_passed, unpatched
from tests.samples import TOPICS, knows_the_topics, run_python

pytestmark = pytest.mark.usefixtures("batches")
MODELS = [
    {"dm": 0},
    {"dm": 0, "window": 0},
    {"dm": 0, "dbow_words": 1, "hs": 1, "negative": 0},
    {"dm": 0, "hs": 1},
    {"dm": 1},
    {"dm": 1, "cbow_mean": 0},
    {"dm": 1, "hs": 1, "negative": 0},
]


@pytest.fixture(scope="module")
def documents(sentences):
    """Each is a few lines of one topic, and is tagged with its number."""
    by_topic = [[line for line in sentences if any(word.startswith(t) for word in line)] for t in TOPICS]
    lists = [[word for line in by_topic[i % 4][i // 4 :: 50] for word in line] for i in range(200)]
    return [TaggedDocument(words, [i]) for i, words in enumerate(lists)]


def purity(vectors, others):
    """How often a document's nearest other one is of its topic."""
    cosines = fe.Vectors(map(str, range(len(others))), others).search(vectors, k=2).ids
    return np.mean(cosines % 4 == np.arange(len(vectors))[:, None] % 4)


@pytest.mark.parametrize("options", MODELS, ids=str)
def test_trained_and_inferred_vectors_are_like_gensims(documents, batches, options):
    def train():
        model = Doc2Vec(documents, **SMALL | options)
        return model, np.array([model.infer_vector(document.words) for document in documents])

    (ours, inferred), (theirs, expected) = train(), unpatched(train)
    assert (
        batches
        and vars(ours).keys() == vars(theirs).keys()
        and ours.wv.index_to_key == theirs.wv.index_to_key
    )
    for found, known in ((ours.dv.vectors, theirs.dv.vectors), (inferred, expected)):
        assert purity(found, ours.dv.vectors) > purity(known, theirs.dv.vectors) - 0.05
        assert np.linalg.norm(found) == pytest.approx(np.linalg.norm(known), rel=0.3)
    if options["dm"] or options.get("dbow_words"):
        assert knows_the_topics(from_gensim(ours))
    else:
        assert np.array_equal(ours.wv.vectors, theirs.wv.vectors)


@pytest.mark.parametrize("dm", [0, 1])
def test_tags_of_any_kind_and_number(documents, dm):
    tagged = [
        TaggedDocument(d.words, [f"doc{i}", TOPICS[i % 4], np.int64(i % 4 * 2)])
        for i, d in enumerate(documents)
    ]
    tagged[3:3] = [
        TaggedDocument([], ["empty"]),
        TaggedDocument(["unheard"], ["unknown"]),
        TaggedDocument(["the"], []),
    ]
    ours, theirs = (make(lambda: Doc2Vec(tagged, dm=dm, **SMALL)) for make in (lambda f: f(), unpatched))
    assert ours.dv.index_to_key == theirs.dv.index_to_key and ours.dv.key_to_index == theirs.dv.key_to_index
    assert all(np.array_equal(ours.dv.expandos[name], found) for name, found in theirs.dv.expandos.items())
    assert (ours.corpus_count, ours.corpus_total_words) == (theirs.corpus_count, theirs.corpus_total_words)
    unmoved = {tag for tag in ours.dv.index_to_key if np.array_equal(ours.dv[tag], theirs.dv[tag])}
    assert unmoved == {1, 3, 5, "empty", "unknown"}
    assert [ours.dv.most_similar_to_given(topic, [6, 4, 2, 0]) for topic in TOPICS] == [0, 2, 4, 6]
    more = [*tagged, TaggedDocument(["the"], ["new", 999])]
    counts = [model.train(more, total_examples=len(more), epochs=1) for model in [copy.deepcopy(ours)]]
    assert counts == [unpatched(lambda: theirs.train(more, total_examples=len(more), epochs=1))]


@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_files_tags_are_its_line_numbers(documents, write, ending):
    lists = [[] if i == 7 else document.words for i, document in enumerate(documents)]
    path = write("documents.txt", "\r\n".join(map(" ".join, lists)).replace(" ", "\r", 1) + ending)
    from_file = Doc2Vec(corpus_file=str(path), dm=0, **SMALL)
    listed = Doc2Vec([TaggedDocument(words, [i]) for i, words in enumerate(lists)], dm=0, **SMALL)
    assert np.array_equal(from_file.dv.vectors, listed.dv.vectors) and from_file.corpus_count == 200


@pytest.mark.parametrize("form", ["open file", "bytes in memory", "URL"])
def test_a_file_that_is_no_path_is_counted_as_in_gensim(text_file, form):
    def counted():
        model = Doc2Vec(**SMALL)
        with open(text_file, encoding="utf-8") as file:
            sources = {
                "open file": file,
                "bytes in memory": io.BytesIO(text_file.read_bytes()),
                "URL": f"file://{text_file.as_posix()}",
            }
            model.build_vocab(corpus_file=sources[form])
        return model.wv.key_to_index, model.dv.index_to_key, model.corpus_total_words

    assert counted() == unpatched(counted)


def test_gensims_code_gets_no_file_whose_tags_would_slip(write):
    options = SMALL | {"dm_concat": 1, "min_count": 1, "epochs": 1}
    with pytest.raises(fe.FastembError, match="after a blank line; pass TaggedLineDocument"):
        Doc2Vec(corpus_file=str(write("gap.txt", "a b\n \nc d\n")), **options)
    with pytest.warns(fe.FastembWarning, match="dm_concat"):
        Doc2Vec(corpus_file=str(write("end.txt", "a b\nc d\n\n")), **options)


@pytest.mark.parametrize("options", [{"dm": 0}, {"dm": 1}, {"dm_concat": 1}], ids=str)
@pytest.mark.parametrize(("old", "new"), [(0, 5000), ("old", "new")])
def test_more_tags_than_rows_are_refused(options, old, new):
    model = Doc2Vec(min_count=1, **SMALL | options)
    model.build_vocab([TaggedDocument(["a", "b"], [old])])
    more = [TaggedDocument(["b", "c"], [new])]
    model.build_vocab(more, update=True)
    with pytest.raises(fe.FastembError, match="more tags than rows"):
        model.train(more, total_examples=1, epochs=1)


def test_a_tag_that_points_past_the_rows_is_refused():
    documents = [TaggedDocument(["a", "b"], ["tag"])]
    model = Doc2Vec(documents, min_count=1, **SMALL)
    model.dv.key_to_index["tag"] = 1
    with pytest.raises(fe.FastembError, match="more tags than rows"):
        model.train(documents, total_examples=1, epochs=1)


def test_a_callback_may_retag_the_documents(batches):
    class Retag(CallbackAny2Vec):
        def on_epoch_end(self, model):
            documents[0].tags[:] = ["b"]

    documents = [TaggedDocument(["x", "y"], ["a"]), TaggedDocument([], ["b"])]
    Doc2Vec(documents, dm=0, min_count=1, epochs=2, callbacks=[Retag()], **SMALL)
    assert [plan.inputs.tolist() for plan, _ in batches] == [[2, 2], [3, 3]]


@pytest.mark.parametrize("dm", [0, 1])
def test_deterministic_for_any_workers(documents, dm):
    patch(deterministic=True)
    first, second = (Doc2Vec(documents, dm=dm, hs=1, **SMALL | {"workers": n}).dv.vectors for n in (1, 5))
    assert np.array_equal(first, second) and purity(first, first) > 0.8


def test_the_same_words_give_the_same_vector_in_any_thread_or_process(documents, tmp_path):
    model = Doc2Vec(documents, hs=1, **SMALL)
    model.save(str(tmp_path / "model"), sep_limit=0)
    before, words = copy.deepcopy(model), documents[0].words
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.infer_vector, [words, documents[1].words] * 50))
    assert len({vector.tobytes() for vector in found}) == 2 and found[0].dtype == np.float32
    assert np.array_equal(model.infer_vector(["unheard", *words]), found[0])
    assert not np.array_equal(model.infer_vector(words, epochs=3, alpha=0.1), found[0])
    assert np.array_equal(before.syn1neg, model.syn1neg) and before.random.rand() == model.random.rand()
    code = """
import sys, fastemb, gensim
fastemb.integrations.gensim.patch()
print(gensim.models.Doc2Vec.load(sys.argv[1], mmap="r").infer_vector(sys.argv[2:]).tolist())
"""
    assert run_python(code, tmp_path / "model", *words).stdout == f"{found[0].tolist()}\n"
    with pytest.raises(TypeError, match="not a single string"):
        model.infer_vector("the cat")


def test_documents_of_unknown_words_get_vectors_of_their_own(documents):
    model = Doc2Vec(documents, epochs=1, **SMALL)
    unknown = [["zzz"], ["qqq"], ["zzz", "qqq"], ["\ud83d"], []]
    vectors = [model.infer_vector(words).tobytes() for words in unknown * 2]
    assert len(set(vectors)) == len(unknown)


@pytest.mark.parametrize("words", [[1, 2], ["the", None], [b"the"], [["the"]]], ids=repr)
def test_inferring_from_tokens_that_are_no_strings_gives_gensims_error(documents, words):
    def message():
        with pytest.raises(TypeError) as caught:
            model.infer_vector(words)
        return str(caught.value)

    model = Doc2Vec(documents, epochs=1, **SMALL)
    assert message() == unpatched(message)


def test_inferring_from_matrices_of_another_type_is_refused(documents):
    model = Doc2Vec(documents, epochs=1, **SMALL)
    model.wv.vectors = model.wv.vectors.astype(np.float16)
    with pytest.raises(fe.FastembError, match="array of float32"):
        model.infer_vector(["the"])


def test_inferring_copies_nothing_of_the_model():
    model = Doc2Vec([TaggedDocument([f"w{i}" for i in range(20_000)], [0])], min_count=1, epochs=1)
    model.infer_vector(["w1"])
    tracemalloc.start()
    try:
        model.infer_vector(["w1", "w2"])
        assert tracemalloc.get_traced_memory()[1] < 20_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("reason", ["dm_concat", "locked rows"])
def test_what_we_cannot_do_goes_to_gensim(documents, batches, reason):
    def train():
        model = Doc2Vec(dm_concat=reason == "dm_concat", epochs=1, **SMALL)
        model.build_vocab(documents)
        model.dv.vectors_lockf[:] = reason == "dm_concat"
        model.train(documents, total_examples=len(documents), epochs=1)
        return model

    with pytest.warns(fe.FastembWarning, match=reason):
        model = train()
    assert np.array_equal(model.wv.vectors, unpatched(train).wv.vectors) and not batches
    if reason == "dm_concat":
        with pytest.warns(fe.FastembWarning, match="differ from call to call"):
            assert model.infer_vector(["the"]).shape == (16,)


def test_gensims_own_tests(tmp_path, monkeypatch):
    assert gensims_tests_passed("doc2vec", "test_parallel", tmp_path, monkeypatch) == 45
