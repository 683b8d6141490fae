"""This module keeps Ctrl-C out of Numba while Numba is imported, or loads or compiles a kernel.

An exception at the wrong moment leaves Numba's tables half filled. One in a callback from LLVM is dropped,
and LLVM goes on without the code that it asked for. Python runs signal handlers in the main thread alone,
so another thread is safe from them, whichever handlers the program has.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Result = TypeVar("Result")


def uninterrupted(work: Callable[[], Result]) -> Result:
    """Run `work` out of the reach of signal handlers, and return its result.

    What a handler raises meanwhile reaches the caller once the work is done.
    """
    if threading.current_thread() is not threading.main_thread():
        return work()
    with ThreadPoolExecutor(1, thread_name_prefix="fastemb") as pool:
        try:
            outcome = pool.submit(work)
        except RuntimeError:  # the system allows no more threads, or Python is exiting
            return work()
        try:
            return outcome.result()
        finally:
            wait([outcome])  # a second Ctrl-C during the pool's own wait would make Python forget the thread
