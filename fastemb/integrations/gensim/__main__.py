"""`python -m fastemb.integrations.gensim script.py ...` runs a script with gensim patched."""

import argparse
import os
import runpy
import sys

from fastemb.integrations.gensim import patch


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m fastemb.integrations.gensim",
        description="Run a script with gensim on fastemb's kernels.",
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="the script is a module's name")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the script's own")
    own = 3 if sys.argv[1:2] == ["-m"] else 2
    chosen = parser.parse_args(sys.argv[1:own])
    sys.argv = sys.argv[own - 1 :]
    if not (chosen.is_module or os.path.exists(chosen.script)):
        parser.error(f"there is no script {chosen.script}")
    patch()
    if chosen.is_module:
        runpy.run_module(chosen.script, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(chosen.script))
        runpy.run_path(chosen.script, run_name="__main__")


if __name__ == "__main__":
    main()
