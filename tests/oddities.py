"""These helpers make small odd inputs. Those that write files do so in the current folder."""

import io
import tarfile
from pathlib import Path

import fastemb as fe
from tests.samples import SAVED

TRIPLES = fe.Cooccurrence.from_triples
BARE = fe.Vectors(["a", "b", "c"], [[1, 0], [0, 1], [1, 1]])
SQUARE = TRIPLES([("a", "b", 2), ("b", "a", 2)])


def file(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(name)


def edited(name, old, new):
    content = (SAVED / name).read_bytes()
    assert old in content and len(old) == len(new)
    return file("edited.fe", content.replace(old, new))


def tar(*members):
    with tarfile.open("a.tar.gz", "w:gz", format=tarfile.PAX_FORMAT) as archive:
        for name, kind, content in members:
            member = tarfile.TarInfo(name)
            member.type, member.size = kind, len(content)
            archive.addfile(member, io.BytesIO(content))
    return "a.tar.gz"


def encoder(vectors=BARE, texts=("a b", "c"), **options):
    return fe.SentenceEncoder.fit(vectors, list(texts), **{"method": "mean"} | options)


def empty_folder(*names):
    Path("folder").mkdir()
    for name in names:
        file(f"folder/{name}", "about")
    return Path("folder")
