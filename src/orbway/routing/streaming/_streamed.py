"""Driving a field from pane to pane. Only the costs on the seams are held, and they are all that there is to lose.

A pane is woken when a cost on its seams falls, and settled in the order of those costs, as a sweep takes chunks. Every
step lies within some pane and the cells that touch it. So once none is awake, the labels are those of a whole world.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Bools, Floats, Int32s, Ints
from orbway.base._errors import LimitError
from orbway.base._messages import argument
from orbway.routing._cache import GraphCache
from orbway.routing._ends import ends_of
from orbway.routing._field import limit_of
from orbway.routing._request import Goals, checked_goals, checked_max_cost, some_cells
from orbway.routing._scratch import Scratch
from orbway.routing._walker import Walker, penalties_of
from orbway.routing.streaming._crews import Crew, on_threads
from orbway.routing.streaming._panes import MARGIN, Panes
from orbway.routing.streaming._solver import Part, Task
from orbway.runtime._threads import thread_count
from orbway.store._lasting import lasting_to_cells
from orbway.store._sources import TILE
from orbway.world._addressing import Cells
from orbway.world._construction import DEFAULT_MEMORY_BUDGET
from orbway.world._core import core_of
from orbway.world._excerpt import why_indivisible
from orbway.world._world import World

MOST_CELLS = 10**10
"""Going through so many takes an hour, and 200 GB of disk."""
_SIDES = (4 * TILE, 2 * TILE, TILE)
"""Wider panes are no quicker."""
_CELL_BYTES = 100
"""What a pane takes for each cell: its world, tables and search, and its results on their way to the files."""
_SEAM_BYTES = 40

Advance = Callable[[int], object]


def why_not_streamed(world: World) -> str | None:
    return f"has over {MOST_CELLS:,} cells" if math.prod(world.shape) > MOST_CELLS else why_indivisible(world)


@contextmanager
def streamed_field(
    world: World,
    walker: Walker,
    cells: Cells,
    owners: Ints,
    max_cost: float | None = None,
    *,
    direction: str,
    within: float | None = None,
    memory_budget: int | None = None,
    threads: int | None = None,
    client: Any = None,
    folder: Path | None = None,
    side: int | None = None,
) -> Iterator["StreamedField"]:
    """As `Navigator.cost_field`, where each of `cells` is part of the source whose index is its owner.

    Working files go into `folder`, or on a cluster into each worker's own. `side` overrides that of the panes.
    """
    if fault := why_not_streamed(world):
        raise LimitError(f"This world {fault}, so its field can't be worked out in parts.")
    store, threads = core_of(world).store, thread_count(threads)
    panes, seats = _panes_within(world, memory_budget or DEFAULT_MEMORY_BUDGET, threads if client is None else 1)
    panes = panes._replace(side=side or panes.side)
    which, numbers = _ends(world, walker, checked_goals(world, some_cells(world, "goals", cells), False, within))
    u, v = (lasting_to_cells(store.shape, numbers)[:, :2] - world.origin).T
    sources = np.column_stack([panes.holding(v, u), v, u, owners[which]])
    sources, limit = sources[np.lexsort(sources.T[[3, 0]])], limit_of(store, checked_max_cost(max_cost))
    task = Task(world, walker, panes, sources, int(owners.max(initial=-1)) + 1, direction == "to", limit)
    if client is None:
        hired = on_threads(task, min(threads, seats), folder)
    else:
        _checks.optional_module("distributed", "cluster", "A field on a cluster")
        from orbway.routing.streaming._cluster import on_cluster

        hired = on_cluster(task, client, seats)
    with hired as crew:
        yield StreamedField(task, crew)


def _panes_within(world: World, budget: int, threads: int) -> tuple[Panes, int]:
    """The widest of which the budget holds one for each thread, or else as many as can be; and how many it holds."""

    def seats(panes: Panes) -> int:
        return (budget - _SEAM_BYTES * panes.seam_cells) // (_CELL_BYTES * (panes.side + 2 * MARGIN) ** 2)

    choices = [Panes(world.shape[0], world.shape[1], side) for side in _SIDES]
    best = max(choices, key=lambda panes: min(seats(panes), threads))
    if seats(best) < 1:
        least = min(_SEAM_BYTES * each.seam_cells + _CELL_BYTES * (each.side + 2 * MARGIN) ** 2 for each in choices)
        raise LimitError("A field over this world needs a " + argument("memory_budget") + f" of {least} or more.")
    return best, seats(best)


def _ends(world: World, walker: Walker, goals: Goals) -> tuple[Ints, Ints]:
    """The cells at which ways may end, after the index of the goal of each. Panes pass over those that are blocked."""
    if goals.are_plain or not len(goals.cells):
        return np.arange(len(goals.cells)), goals.cells
    cache = GraphCache(world, walker)

    def in_range(index: int, scratch: Scratch) -> Ints:
        return cache.numbers(ends_of(cache, scratch, goals.only(slice(index, index + 1)))[1])

    found = [cache.query(partial(in_range, index)) for index in range(len(goals.cells))]
    return np.arange(len(found)).repeat(list(map(len, found))), np.concatenate(found)


class StreamedField:
    """Call `settle`, then `trace` if the allocation or penalties are wanted, and then read the `parts`.

    Each calls `advance` with the number of panes that it has just been through for the first time.
    """

    def __init__(self, task: Task, crew: Crew) -> None:
        self._task, self._panes, self._crew = task, task.panes, crew
        self.panes = math.prod(task.panes.shape)
        self.has_ends, self.has_penalties = False, bool(penalties_of(task.walker))
        self._weights = np.full(task.panes.seam_cells, math.inf)
        self._homes = np.full(self.panes, None, object)
        """[pane] is the solver that last worked on it, and so has its files."""
        self._traced: list[Int32s | Floats] = []

    @property
    def reached_panes(self) -> int:
        return int(np.count_nonzero(self._is_reached()))

    def settle(self, advance: Advance) -> None:
        panes, keys, seen = self._panes, np.full(self.panes, math.inf), set()
        keys[self._task.sources[:, 0]] = 0
        for pane, (weights, has_ends) in self._run("settle", keys, in_order=True):
            v, u, numbers = panes.seam_of(pane)
            self.has_ends |= has_ends
            fell = weights < self._weights[numbers]
            self._weights[numbers[fell]] = weights[fell]
            for down, across in itertools.product((-1, 1), repeat=2):
                others = panes.holding(v[fell] + down, u[fell] + across)
                np.minimum.at(keys, others[others != pane], weights[fell][others != pane])
            advance(pane not in seen)
            seen.add(pane)

    def trace(self, advance: Advance) -> None:
        count, size = self._task.source_count, len(self._weights)
        owners, penalties, before = np.full(size, -1, np.int32), np.zeros(size), np.full(size, -1)
        for pane, (roots, added) in self._run("trace", self._all_reached()):
            v, u, numbers = self._panes.seam_of(pane)
            is_own = self._panes.holding(v, u) == pane
            enters = is_own & (roots > count)
            owners[numbers[is_own]], penalties[numbers[is_own]] = roots[is_own] - 1, added[is_own]
            before[numbers[enters]] = numbers[roots[enters] - count - 1]
            advance(1)
        # Each round halves the seams that are left on every way back.
        while len(cells := np.flatnonzero(before >= 0)):
            earlier = before[cells]
            penalties[cells] += penalties[earlier]
            owners[cells], before[cells] = owners[earlier], before[earlier]
        self._traced = [owners, penalties]

    def parts(self, advance: Advance, unreached: bool = True) -> Iterator[Part]:
        """Every pane once, in no fixed order, or without those that are `unreached`."""
        for pane in np.flatnonzero(~self._is_reached() & unreached).tolist():
            rows, columns = self._panes.rectangle(pane)
            shape = rows.stop - rows.start, columns.stop - columns.start
            yield Part(rows, columns, np.full(shape, math.inf), np.full(shape, -1, np.int32) if self._traced else None)
            advance(1)
        for _, part in self._run("read", self._all_reached()):
            yield part
            advance(1)

    def _is_reached(self) -> Bools:
        return self._homes.astype(np.bool_)

    def _all_reached(self) -> Floats:
        return np.where(self._is_reached(), 0, math.inf)

    def _run(self, method: str, keys: Floats, in_order: bool = False) -> Iterator[tuple[int, Any]]:
        """Call a method of Solver on each pane that has a finite key, and give the results. `keys` may fall meanwhile.

        `in_order`, a pane waits while one beside it is at work or has a lower key, as that may yet lower its seams.
        """
        running: dict[Any, tuple[int, str]] = {}

        def start() -> None:
            seats = self._crew.seats()
            free = Counter(seats) - Counter(solver for _, solver in running.values())
            while +free and len(ready := self._ready(keys, [pane for pane, _ in running.values()], in_order)):
                homes = ((pane, self._homes[pane]) for pane in ready.tolist())
                pane, home = next(((pane, home) for pane, home in homes if free[home] or home not in seats), (-1, ""))
                if pane < 0:
                    return
                solver, numbers = home if home in seats else free.most_common(1)[0][0], self._panes.seam_of(pane)[2]
                seams = (values[numbers] for values in (self._weights, *self._traced))
                running[self._crew.submit(solver, method, pane, *seams)] = pane, solver
                keys[pane], free[solver] = math.inf, free[solver] - 1

        start()
        while running:
            pane, _ = running.pop(future := self._crew.first_done(running))
            self._homes[pane], result = future.result()
            if not in_order:
                start()
            yield pane, result
            if in_order:
                start()

    def _ready(self, keys: Floats, running: list[int], in_order: bool) -> Ints:
        """From the lowest key."""
        is_ready = keys < math.inf
        if in_order:
            grid = keys.copy()
            grid[running] = -1
            around = np.pad(grid.reshape(self._panes.shape), 1, constant_values=math.inf)
            is_ready &= keys <= np.lib.stride_tricks.sliding_window_view(around, (3, 3)).min(axis=(2, 3)).ravel()
        ready = np.flatnonzero(is_ready)
        return ready[keys[ready].argsort(kind="stable")]
