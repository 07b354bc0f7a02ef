"""Panes on a Dask cluster. Importing this module needs the `cluster` extra."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin, as_completed, get_worker
from distributed.protocol import pickle

from orbway.routing._cluster import on_every_worker
from orbway.routing.streaming._crews import Crew, working_folder
from orbway.routing.streaming._solver import Solver, Task

_PATIENCE = 5.0
"""In seconds: how long it waits before it looks for lost workers."""


class _SolverOnWorker(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, task: Task) -> None:
        self._packed = pickle.dumps(task)

    def setup(self, worker: Any) -> None:
        self._folder = working_folder(worker.local_directory)
        self.solver = Solver(pickle.loads(self._packed), Path(self._folder.name))

    def teardown(self, worker: Any) -> None:
        self._folder.cleanup()


def _pane(plugin: str, method: str, *arguments: Any) -> tuple[str, Any]:
    worker = get_worker()
    return worker.address, getattr(worker.plugins[plugin].solver, method)(*arguments)


class _Job:
    """A task that prefers one worker.

    If that dies while the cluster has no other, Dask leaves the task waiting for it, even once new ones have come.
    """

    def __init__(self, client: Any, solver: str, *arguments: Any) -> None:
        self._client, self._solver, self._arguments = client, solver, arguments
        self._submit()

    def _submit(self) -> None:
        placing = {"workers": [self._solver], "allow_other_workers": True} if self._solver else {}
        self.future = self._client.submit(_pane, *self._arguments, pure=False, **placing)

    def resubmit_if_orphaned(self) -> None:
        if self._solver and self._solver not in self._client.nthreads():
            self._solver = ""
            self._submit()

    def result(self) -> Any:
        """The worker may yet die before that is fetched."""
        seconds = _PATIENCE
        while True:
            try:
                return self.future.result(timeout=seconds)
            except TimeoutError:
                if self.future.status == "error":
                    raise
                self.resubmit_if_orphaned()
                seconds *= 2


class _Workers:
    """Dask runs a lost worker's tasks again elsewhere, and any solver can do any pane."""

    def __init__(self, client: Any, plugin: str, most_seats: int) -> None:
        self._client, self._plugin, self._most_seats = client, plugin, most_seats

    def seats(self) -> dict[str, int]:
        # Without workers, a task waits for the first that comes.
        return {name: min(threads, self._most_seats) for name, threads in self._client.nthreads().items()} or {"": 1}

    def submit(self, solver: str, method: str, *arguments: Any) -> Any:
        return _Job(self._client, solver, self._plugin, method, *arguments)

    def first_done(self, futures: Collection[Any]) -> Any:
        while True:
            jobs = {job.future: job for job in futures}
            with suppress(TimeoutError):
                return jobs[next(as_completed(jobs, loop=self._client.loop, timeout=_PATIENCE))]
            for job in futures:
                job.resubmit_if_orphaned()


@contextmanager
def on_cluster(task: Task, client: Any, most_seats: int) -> Iterator[Crew]:
    with on_every_worker(client, _SolverOnWorker(task)) as plugin:
        yield _Workers(client, plugin, most_seats)
