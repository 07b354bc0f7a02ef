"""Who works on panes: threads of this process, or through `_cluster.py` the workers of a Dask cluster."""

import tempfile
from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from orbway.base._errors import FileAccessError
from orbway.routing.streaming._solver import Solver, Task


class Crew(Protocol):
    def seats(self) -> dict[str, int]:
        """How many panes each solver can work on at once, by its name."""

    def submit(self, solver: str, method: str, *arguments: Any) -> Any:
        """A future of the name of the solver that did the work, which may be another, and of its result."""

    def first_done(self, futures: Collection[Any]) -> Any: ...


class _Threads:
    def __init__(self, solver: Solver, pool: ThreadPoolExecutor, threads: int) -> None:
        self._solver, self._pool, self._threads = solver, pool, threads

    def seats(self) -> dict[str, int]:
        return {"here": self._threads}

    def submit(self, solver: str, method: str, *arguments: Any) -> Any:
        return self._pool.submit(lambda: (solver, getattr(self._solver, method)(*arguments)))

    def first_done(self, futures: Collection[Any]) -> Any:
        return wait(futures, return_when=FIRST_COMPLETED).done.pop()


def working_folder(parent: str | Path | None) -> "tempfile.TemporaryDirectory[str]":
    try:
        return tempfile.TemporaryDirectory(prefix="orbway-working-", dir=parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise FileAccessError(f"No folder for working files can be made in {parent}: {error.strerror}.") from None


@contextmanager
def on_threads(task: Task, threads: int, parent: Path | None) -> Iterator[Crew]:
    with working_folder(parent) as folder, ThreadPoolExecutor(threads, "orbway") as pool:
        yield _Threads(Solver(task, Path(folder)), pool, threads)
