"""The work on one pane, which is searched as a whole world of its own.

The outermost cells of its margin can't know their slope, and are made walls. So every step that is left is one of the
world's own, at the same weight, and no label is ever too low.

A solver keeps each pane's cells and labels in files, only to spare work. Given the costs on a pane's seams, any solver
comes to the same answer, whether it has seen that pane lately, long ago or never.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Array, Floats, Int32s, Ints
from orbway.base._errors import FileAccessError
from orbway.routing._allocation import allocate
from orbway.routing._cache import GraphCache
from orbway.routing._scratch import Scratch
from orbway.routing._spread import Spread
from orbway.routing._timing import field_penalties
from orbway.routing._walker import Walker, penalties_of
from orbway.routing.any_angle._parents import NO_PARENTS
from orbway.routing.graph._graph import weight_to_metres
from orbway.routing.search._labels import costs_in
from orbway.routing.streaming._panes import MARGIN, Panes
from orbway.store._layout import CHUNK, SIDE, place_in_patch
from orbway.store._sources import Contents
from orbway.store._tiles import WALL
from orbway.world._core import core_of
from orbway.world._excerpt import excerpt, read_source
from orbway.world._world import World


class Task(NamedTuple):
    world: World
    walker: Walker
    panes: Panes
    sources: Ints
    """Rows of a pane, v, u and the index of a source, in the order of their panes and then of their sources."""
    source_count: int
    inward: bool
    limit: float
    """As a weight."""


class Part(NamedTuple):
    """A pane of a field."""

    rows: slice
    columns: slice
    costs: Floats
    allocation: Int32s | None = None
    penalties: Floats | None = None
    """The metres that zones add to `costs`, and not to times."""


class _Frame:
    """A pane with its margin."""

    def __init__(self, task: Task, pane: int) -> None:
        self.pane, self.own, self.window = pane, task.panes.rectangle(pane), task.panes.rectangle(pane, MARGIN)
        self.down, self.across = (-((part.start - part.stop) // SIDE) for part in self.window)
        v, u, _ = task.panes.seam_of(pane)
        self.seam, self.is_own = self.nodes(v, u), task.panes.holding(v, u) == pane
        _, v, u, self.owners = task.sources[slice(*task.sources[:, 0].searchsorted([pane, pane + 1]))].T
        self.sources = self.nodes(v, u)
        self._patches = tuple(
            slice((own.start - window.start) // SIDE, -((window.start - own.stop) // SIDE))
            for own, window in zip(self.own, self.window, strict=True)
        )

    def nodes(self, v: Ints, u: Ints) -> Ints:
        v, u = v - self.window[0].start, u - self.window[1].start
        return np.ravel((v // SIDE * self.across + u // SIDE) * CHUNK + place_in_patch(u, v))

    def own_chunks(self) -> Ints:
        return np.arange(self.down * self.across).reshape(self.down, self.across)[self._patches].ravel()

    def own_grid(self, values: Array) -> Array:
        """From a value for each node."""
        blocks, (rows, columns) = values.reshape(self.down, self.across, SIDE, SIDE)[self._patches], self.own
        grid = blocks.swapaxes(1, 2).reshape(len(blocks) * SIDE, -1)
        return np.ascontiguousarray(grid[: rows.stop - rows.start, : columns.stop - columns.start])

    def cut_edges(self) -> Ints:
        """The nodes on those edges of the margin that aren't the world's."""
        (rows, columns), edges = self.window, [np.empty(0, np.int64)]
        lines = np.arange(rows.start, rows.stop), np.arange(columns.start, columns.stop)
        for axis, (own, window) in enumerate(zip(self.own, self.window, strict=True)):
            for end, margin in ((slice(1), own.start - window.start), (slice(-1, None), window.stop - own.stop)):
                if margin == MARGIN:
                    edges.append(self.nodes(lines[0], lines[1][end]) if axis else self.nodes(lines[0][end], lines[1]))
        return np.concatenate(edges)


class Solver:
    """Serves many threads, each with a pane of its own. A `seam` is the weights of the cells of `Panes.seam_of`."""

    def __init__(self, task: Task, folder: Path) -> None:
        self._task, self._folder = task, folder
        self._kept: dict[tuple[int, str], tuple[np.dtype[np.generic], tuple[int, ...]]] = {}

    def settle(self, pane: int, seam: Floats) -> tuple[Floats, bool]:
        """The weights on its seams once all ways within it are followed, and whether it has a walkable source."""
        frame = _Frame(self._task, pane)
        labels = self._labels(frame, seam)
        return self._weights(labels[frame.seam]), bool(labels[frame.sources].any())

    def trace(self, pane: int, seam: Floats) -> tuple[Int32s, Floats]:
        """From the final weights: the root of each cell of its seams, and the penalties on the way back to that.

        A root is 0 for none, then one for each source, then one for each cell of the seams by which a way may enter.
        """
        frame = _Frame(self._task, pane)
        roots, penalties = self._trace(frame, seam)
        return roots[frame.seam], np.zeros(len(seam)) if penalties is None else penalties[frame.seam]

    def read(self, pane: int, seam: Floats, owners: Int32s | None = None, added: Floats | None = None) -> Part:
        """From the final weights and, once all are traced, the source and the penalties of each cell of `seam`."""
        task, frame = self._task, _Frame(self._task, pane)
        weights = self._weights(frame.own_grid(self._labels(frame, seam)))
        part = Part(*frame.own, weight_to_metres(core_of(task.world).store.shape, weights))
        if owners is None or added is None:
            return part
        roots, penalties = self._recall(pane, "roots"), self._recall(pane, "penalties")
        if roots is None:
            roots, penalties = self._trace(frame, seam)
        roots, sources = frame.own_grid(roots), np.arange(-1, task.source_count, dtype=np.int32)
        if penalties is not None:
            penalties = frame.own_grid(penalties) + np.append(np.zeros(len(sources)), added)[roots]
        return part._replace(allocation=np.append(sources, owners)[roots], penalties=penalties)

    def _weights(self, labels: Ints) -> Floats:
        """`labels` are overwritten."""
        weights = costs_in(labels)
        if self._task.limit < math.inf:
            weights[weights > self._task.limit] = math.inf
        return weights

    def _labels(self, frame: _Frame, seam: Floats) -> Ints:
        task, held = self._task, self._recall(frame.pane, "labels")
        is_lower = seam < (math.inf if held is None else costs_in(held[frame.seam]))
        if held is not None and not is_lower.any():
            return held

        def search(scratch: Scratch) -> Ints:
            # A query may be started again, so it leaves the labels that it was given as they are.
            labels = None if held is None else held.copy()
            if held is None and task.limit == math.inf:
                cache.build_all()
            sources = frame.sources[cache.walkable(frame.sources)] if held is None else frame.sources[:0]
            starts, initial = np.append(sources, frame.seam[is_lower]), np.append(0.0 * sources, seam[is_lower])
            return Spread(cache, scratch).cover(starts, task.inward, task.limit, initial, labels=labels)[1]

        with self._tables(frame) as cache:
            return self._keep(frame.pane, "labels", cache.query(search))

    def _trace(self, frame: _Frame, seam: Floats) -> tuple[Int32s, Floats | None]:
        task, entries = self._task, np.flatnonzero(~frame.is_own)
        search = self._labels(frame, seam), NO_PARENTS, task.inward, task.limit, frame.own_chunks()
        is_reached = search[0][frame.sources] < 0

        def trace(_: Scratch) -> tuple[Int32s, Floats | None]:
            cache.build_all()
            ends, stops = (frame.sources[is_reached], frame.owners[is_reached]), frame.seam[entries]
            roots = allocate(cache, *search, *ends, stops, task.source_count + entries)
            return roots, field_penalties(cache, *search, stops) if penalties_of(task.walker) else None

        with self._tables(frame) as cache:
            roots, penalties = cache.query(trace)
        if penalties is not None:
            self._keep(frame.pane, "penalties", penalties)
        return self._keep(frame.pane, "roots", roots), penalties

    @contextmanager
    def _tables(self, frame: _Frame) -> Iterator[GraphCache]:
        world, cells = self._task.world, Contents(*(self._recall(frame.pane, name) for name in Contents._fields))
        if all(values is None for values in cells):
            cells = read_source(world, *frame.window)
            for name, values in cells._asdict().items():
                if values is not None:
                    self._keep(frame.pane, name, values)
        with excerpt(world, *frame.window, cells) as part:
            walls = frame.cut_edges()
            core_of(part).store.write_tiles(walls, np.full(len(walls), WALL), np.zeros(len(walls)))
            yield GraphCache(part, self._task.walker)

    def _keep(self, pane: int, name: str, values: Array) -> Array:
        # A file that is cut short and written again is flushed at once by some file systems.
        with self._file(pane, name) as path, path.open("r+b" if self._kept.pop((pane, name), None) else "wb") as file:
            file.write(np.ascontiguousarray(values).data)
        self._kept[pane, name] = values.dtype, values.shape
        return values

    def _recall(self, pane: int, name: str) -> Array | None:
        if (kept := self._kept.get((pane, name))) is None:
            return None
        with self._file(pane, name) as path:
            return np.fromfile(path, kept[0]).reshape(kept[1])

    @contextmanager
    def _file(self, pane: int, name: str) -> Iterator[Path]:
        try:
            yield self._folder / f"{pane}.{name}"
        except OSError as error:
            raise FileAccessError(f"The working files in {self._folder} can't be kept: {error.strerror}.") from None
