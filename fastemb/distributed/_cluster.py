"""Submitting tasks so that each stays with its data."""

from collections.abc import Callable
from typing import Any

from distributed import Client

from fastemb._base.errors import ArgumentTypeError, OptionError
from fastemb._base.threads import thread_count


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
        """Run on worker number `home`, or on another if that one is gone."""
        worker = self._workers[home % len(self)]
        return self.client.submit(
            function, *arguments, workers=[worker], allow_other_workers=True, pure=False
        )

    def scatter(self, home: int, data: Any) -> Any:
        alive = sorted(self.client.nthreads())
        worker = self._workers[home % len(self)]
        targets = [worker] if worker in alive else alive
        return self.client.scatter([data], workers=targets or None, hash=False)[0]
