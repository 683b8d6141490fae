"""A MkDocs hook that puts the help of every command into the reference."""

import io
from contextlib import redirect_stdout, suppress

from fastemb._cli.main import COMMANDS, main

MARK = "<!-- commands -->"


def _help_of(command: str) -> str:
    # argparse exits once it has printed the help.
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main([command, "--help"])
    return f"## fastemb {command}\n\n```text\n{printed.getvalue()}```\n"


def on_page_markdown(markdown: str, **_: object) -> str:
    if MARK not in markdown:
        return markdown
    return markdown.replace(MARK, "\n".join(map(_help_of, COMMANDS)))
