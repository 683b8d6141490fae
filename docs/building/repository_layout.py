"""A MkDocs hook that lays the site out as the repository is, so that the same links work in both."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

OUTSIDE_DOCS = ("README.md", "CONTRIBUTING.md", "CHANGELOG.md", "bench_results/*")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    root = Path(config.docs_dir).parent
    paths = [path for pattern in OUTSIDE_DOCS for path in root.glob(pattern)]
    for file in list(files):
        if file.src_dir == config.docs_dir and not file.inclusion.is_excluded():
            files.remove(file)
            paths.append(Path(config.docs_dir, file.src_path))
    for path in paths:
        files.append(File(str(path.relative_to(root)), str(root), config.site_dir, config.use_directory_urls))
    return files
