"""A field that goes to its files a pane at a time, and is never held whole."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from orbway.base._progress import is_on_terminal, progress_bar
from orbway.cli._output import note
from orbway.cli._places import NamedCell

if TYPE_CHECKING:
    from orbway.base._arrays import Array, Floats
    from orbway.cli._people import Census
    from orbway.routing._navigator import Navigator
    from orbway.routing.streaming._streamed import StreamedField
    from orbway.world._world import World

_SECONDS_BETWEEN_NOTES = 30


class Grids(NamedTuple):
    costs: Sequence[Path]
    durations: Path | None
    speed: float
    """In metres for each unit of the durations."""
    allocation: Path | None

    def paths(self) -> list[Path]:
        return list(filter(None, [*self.costs, self.durations, self.allocation]))


class Extents(NamedTuple):
    """What a report says of a field. Each extent is a count of cells and an area."""

    reached: dict[str, Any]
    farthest: float
    within: list[dict[str, Any]]
    catchments: list[dict[str, Any]] | None


def stream(
    navigator: "Navigator",
    sources: Sequence[NamedCell],
    terms: dict[str, Any],
    grids: Grids,
    levels: "Floats | None",
    census: "Census | None",
) -> Extents | None:
    """Search by the `terms` of `streamed_field`, write and count. With no walkable source it writes nothing."""
    import numpy as np

    from orbway.routing.streaming._streamed import streamed_field

    cells = [np.array([place.cell]) if place.area is None else place.area for place in sources]
    owners = np.arange(len(cells)).repeat(list(map(len, cells)))
    # The temporary folder may well be in memory, so working files go where the results have room.
    folder = next((path.parent for path in grids.paths()), None)
    with streamed_field(navigator.world, navigator.walker, np.vstack(cells), owners, folder=folder, **terms) as field:
        with _progress("Searching", field.panes) as advance:
            field.settle(advance)
        if not field.has_ends:
            return None
        if grids.allocation or (grids.durations and field.has_penalties):
            with _progress("Tracing", field.reached_panes) as advance:
                field.trace(advance)
        return _write(field, navigator.world, grids, len(sources), levels, census)


def _write(
    field: "StreamedField", world: "World", grids: Grids, sources: int, levels: "Floats | None", census: "Census | None"
) -> Extents:
    import numpy as np

    from orbway.formats.raster._grid_files import tiled_writer

    bounds = [np.finfo(float).max, *([] if levels is None else levels)]
    within, catchments, farthest = np.zeros(len(bounds), np.int64), np.zeros(sources + 1, np.int64), 0.0
    needs_all = bool(grids.paths() or census)
    with ExitStack() as files, _progress("Writing", field.panes if needs_all else field.reached_panes) as advance:
        writers = {
            path: files.enter_context(tiled_writer(path, world, path == grids.allocation)) for path in grids.paths()
        }
        for rows, columns, costs, allocation, penalties in field.parts(advance, needs_all):
            values: dict[Path, Array] = dict.fromkeys(grids.costs, costs)
            if grids.durations:
                values[grids.durations] = (costs if penalties is None else costs - penalties) / grids.speed
            if grids.allocation and allocation is not None:
                values[grids.allocation] = allocation
                catchments += np.bincount(allocation.ravel() + 1, minlength=len(catchments))
            for path, write in writers.items():
                write(rows.start, columns.start, values[path])
            within += [np.count_nonzero(costs <= bound) for bound in bounds]
            farthest = max(farthest, float(np.max(costs, where=costs < np.inf, initial=0)))
            if census is not None:
                census.count(costs, rows, columns)

    def extents(counts: "Array") -> list[dict[str, Any]]:
        return [{"cells": cells, "area": cells * world.cell_size**2} for cells in counts.tolist()]

    reached, *bands = extents(within)
    return Extents(reached, farthest, bands, extents(catchments[1:]) if grids.allocation else None)


@contextmanager
def _progress(action: str, panes: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and elsewhere a note now and then."""
    done, noted = 0, time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, noted
        bar(count)
        done += count
        if not is_on_terminal() and time.monotonic() > noted + _SECONDS_BETWEEN_NOTES:
            note(f"{action}: {done:,} of {panes:,} parts.")
            noted = time.monotonic()

    with progress_bar(action, panes) as bar:
        yield advance
