"""These helpers tell the tests which system runs them, and give them its shell."""

import ctypes
import subprocess
import sys

import pytest

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX's permissions or terminals")

needs_a_shell = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")

IS_WINE = sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")


def shell(line):
    command = ["bash", "-o", "pipefail", "-c", f'fastemb() {{ "{sys.executable}" -m fastemb "$@"; }}; {line}']
    return subprocess.run(command, capture_output=True, text=True)
