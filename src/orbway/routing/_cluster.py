"""A cost matrix on a Dask cluster. Importing this module needs the `cluster` extra."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from distributed import Client, WorkerPlugin, as_completed, get_worker
from distributed.protocol import pickle

from orbway.base import _checks
from orbway.base._arrays import Floats
from orbway.routing._matrix import MatrixRequest, Progress
from orbway.routing._planner import Planner
from orbway.routing._request import Conditions, Goals

_MOST_TASKS = 512


class _WorldOnWorker(WorkerPlugin):  # type: ignore[misc]
    """The scheduler hands a plugin to each worker once, also to one that joins or restarts later."""

    def __init__(self, planner: Planner, request: MatrixRequest) -> None:
        # Dask's pickle takes a lazy planet's height function also where it is a lambda or lives in a notebook.
        cache, conditions = planner.cache, request.conditions.as_plain()
        self._packed = pickle.dumps((cache.world, cache.walker, request[1:-1], conditions))

    def setup(self, worker: Any) -> None:
        world, walker, terms, conditions = pickle.loads(self._packed)
        self.planner, self.terms = Planner(world, walker), (*terms, Conditions.from_plain(conditions))


def _rows(plugin: str, origins: Goals) -> Floats:
    held = get_worker().plugins[plugin]
    rows: Floats = held.planner.matrix(MatrixRequest(origins, *held.terms), 1, None)
    return rows


@contextmanager
def on_every_worker(client: Any, plugin: WorkerPlugin) -> Iterator[str]:
    """Gives the name under which each worker holds `plugin` meanwhile."""
    _checks.instance("client", client, Client)
    name = f"orbway-{uuid.uuid4().hex}"
    try:
        # The scheduler keeps a plugin whose setup fails, and would hand it to every later worker.
        client.register_plugin(plugin, name=name)
        yield name
    finally:
        # A plugin that never arrived can't be removed, and the reason for that is the error to show.
        with suppress(ValueError, KeyError):
            client.unregister_worker_plugin(name)


def cluster_matrix(planner: Planner, request: MatrixRequest, client: Any, progress: Progress | None) -> Floats:
    """Dask runs a lost worker's tasks again elsewhere."""
    origins = request.origins
    matrix, batch = np.empty((origins.size, request.destinations.size)), max(1, -(-origins.size // _MOST_TASKS))
    first_rows: dict[Any, int] = {}
    with on_every_worker(client, _WorldOnWorker(planner, request)) as name:
        try:
            for first in range(0, origins.size, batch):
                first_rows[client.submit(_rows, name, origins.part(first, first + batch), pure=False)] = first
            for future in as_completed(first_rows, loop=client.loop):
                rows = future.result()
                matrix[first_rows[future] : first_rows[future] + len(rows)] = rows
                if progress:
                    progress(len(rows))
                future.release()
        finally:
            client.cancel(list(first_rows))
    return matrix
