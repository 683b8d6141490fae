"""This module submits tasks so that each stays with its data."""

import logging
from collections.abc import Callable
from typing import Any

from distributed import Client

from fastemb._base.errors import ArgumentTypeError, OptionError
from fastemb._base.threads import thread_count

_SECONDS_TO_WAIT = 2
_log = logging.getLogger("fastemb.distributed")


class Cluster:
    def __init__(self, client: Any, threads: int | None) -> None:
        if not isinstance(client, Client):
            raise ArgumentTypeError(f"client must be a dask.distributed.Client, not {client!r:.60}")
        cores = client.nthreads()
        if not cores:
            raise OptionError("the cluster has no workers; start some, or call client.wait_for_workers")
        self.client, self._workers = client, sorted(cores)
        self.threads = min(cores.values()) if threads is None else thread_count(threads)

    def __len__(self) -> int:
        return len(self._workers)

    def submit(self, home: int, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run the function on worker number `home`, or on another if that one is gone."""
        worker = self._workers[home % len(self)]
        return self.client.submit(
            function, *arguments, workers=[worker], allow_other_workers=True, pure=False
        )

    def scatter(self, home: int, data: Any) -> Any:
        """Upload the data to worker number `home`, or to any other if that one takes nothing.

        A worker takes nothing if it is gone, or has paused for lack of memory.
        """
        targets = [self._workers[home % len(self)]]
        while True:
            targets = [worker for worker in targets if worker in self.client.nthreads()]
            try:
                return self.client.scatter([data], targets or None, hash=False, timeout=_SECONDS_TO_WAIT)[0]
            except (TimeoutError, KeyError):  # the latter if it died a moment ago
                if not targets:
                    _log.warning("no worker is running; waiting for one")
                targets = []
