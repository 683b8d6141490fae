"""What the tests need to know of the system that runs them."""

import ctypes
import sys

IS_WINE = sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")
