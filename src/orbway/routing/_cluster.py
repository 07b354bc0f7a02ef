"""A cost matrix on a Dask cluster. Importing this module needs the `cluster` extra."""

import uuid
from contextlib import suppress
from typing import Any

import numpy as np
from distributed import Client, WorkerPlugin, as_completed, get_worker
from distributed.protocol import pickle

from orbway.base import _checks
from orbway.base._arrays import Floats, Ints
from orbway.routing._cache import GraphCache
from orbway.routing._matrix import Progress, cost_matrix

_MOST_TASKS = 512


class _WorldOnWorker(WorkerPlugin):  # type: ignore[misc]
    """The scheduler hands a plugin to each worker once, also to one that joins or restarts later."""

    def __init__(self, cache: GraphCache, destinations: Ints) -> None:
        # Dask's pickle takes a lazy planet's height function also where it is a lambda or lives in a notebook.
        self._packed = pickle.dumps((cache.world, cache.walker, destinations))

    def setup(self, worker: Any) -> None:
        world, walker, destinations = pickle.loads(self._packed)
        self.cache = GraphCache(world, walker)
        self.destinations = self.cache.locate_all("destinations", destinations)


def _rows(plugin: str, origins: Ints) -> Floats:
    held = get_worker().plugins[plugin]
    return cost_matrix(held.cache, held.cache.locate_all("origins", origins), held.destinations, threads=1)


def cluster_matrix(
    cache: GraphCache, origins: Ints, destinations: Ints, client: Any, progress: Progress | None
) -> Floats:
    """`origins` and `destinations` are rows of coordinates. Dask runs a lost worker's tasks again elsewhere."""
    _checks.instance("client", client, Client)
    matrix = np.empty((len(origins), len(destinations)))
    name, batch = f"orbway-{uuid.uuid4().hex}", max(1, -(-len(origins) // _MOST_TASKS))
    first_rows: dict[Any, int] = {}
    plugin = _WorldOnWorker(cache, destinations)
    try:
        # The scheduler keeps a plugin whose setup fails, and would hand it to every later worker.
        client.register_plugin(plugin, name=name)
        for first in range(0, len(origins), batch):
            first_rows[client.submit(_rows, name, origins[first : first + batch], pure=False)] = first
        for future in as_completed(first_rows, loop=client.loop):
            rows = future.result()
            matrix[first_rows[future] : first_rows[future] + len(rows)] = rows
            if progress:
                progress(len(rows))
            future.release()
    finally:
        client.cancel(list(first_rows))
        # A plugin that never arrived can't be removed, and the reason for that is the error to show.
        with suppress(ValueError, KeyError):
            client.unregister_worker_plugin(name)
    return matrix
