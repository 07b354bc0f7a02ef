"""The Dask cluster of `--scheduler`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from orbway.base._errors import FileAccessError

_CONNECT_SECONDS = 10

SchedulerOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]


@contextmanager
def client_of(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    import asyncio

    from orbway.base._checks import optional_module

    distributed = optional_module("distributed", "cluster", "--scheduler")

    async def knock() -> None:
        await (await distributed.comm.connect(scheduler, timeout=_CONNECT_SECONDS)).close()

    # A Client that fails to start holds up the exit and prints a traceback, so the address is tried first.
    try:
        asyncio.run(knock())
    except (OSError, ValueError) as error:
        raise FileAccessError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        yield client
