"""The planner as a simulation asks it: each call keeps to a budget, in any world.

What a call finds, and what it spends, depends on the world and on the calls before it, and never on what is cached.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Bools, Bytes, Floats, Int32s, Ints
from orbway.base._errors import DamagedStateError
from orbway.routing import _trip
from orbway.routing._batch import find_all
from orbway.routing._budget import EXPANSIONS_FOR_CELL, Budget
from orbway.routing._ends import ends_of, foretell
from orbway.routing._jobs import BEFORE_ASKING
from orbway.routing._plan import PLAN_KEYS as PLAN_KEYS
from orbway.routing._plan import Plan as Plan
from orbway.routing._planner import Planner
from orbway.routing._query import OutOfBudgetError, Query, path_to_source
from orbway.routing._records import found_in
from orbway.routing._request import Goals, Request
from orbway.routing._scratch import Scratch
from orbway.routing._shared_field import SharedField
from orbway.routing._status import Found, Status
from orbway.routing._trip import TRIP_KEYS as TRIP_KEYS
from orbway.routing._trip import Trip as Trip
from orbway.routing._trip import Until as Until
from orbway.routing.search._labels import UNREACHED
from orbway.routing.search._search import NO_PAUSE
from orbway.runtime._threads import for_each
from orbway.store._slots import StoreFullError
from orbway.world._core import core_of

_BATCHED_PRICE, _SINGLE_PRICE = 40, 400
_MOST_ALONE = 1500
"""A dearer search in a paged world is better run in slices from the start."""
_AREA_FOR_CELL = 2
_SLACK = 2
"""Few searches of a batch take all their share, so each may take this many times as much."""
_FIELD_SHARE = 6
"""A crowd's field serves many ticks, so it may take the budget of so many."""

Take = Callable[[Ints, list[Found]], object]
"""Is given some of the starts, by their indices, and what was found for each: within a query, and on any thread."""


class Batch(NamedTuple):
    """Many requests. Each goal is for the start whose index is its owner."""

    starts: Ints
    """Nodes that the caller keeps loaded."""
    goals: Goals
    owners: Ints
    """Sorted."""

    def goals_of(self, index: int) -> Goals:
        return self.goals.only(slice(*np.searchsorted(self.owners, (index, index + 1))))


class TickPlanner(Planner):
    @property
    def least_price(self) -> int:
        """What a route counts for in a budget, beside its length."""
        return _BATCHED_PRICE if self.cache.reach.can_deny else _SINGLE_PRICE

    def price_of(self, widths: Floats) -> Floats:
        """Roughly, of routes so many cell widths long. In a paged world most of it is the land that they look at."""
        land = 0 if self.land.is_free else np.minimum(widths, self.range) ** 2 / _AREA_FOR_CELL
        return self.least_price + widths + land

    @property
    def range(self) -> float:
        """The cell widths past which a goal takes a `Trip`."""
        return _trip.range_of(self.cache)

    @property
    def misses_changes(self) -> bool:
        """Whether the world may change with no new version. Weather edits only what a paged one has loaded."""
        return not self.land.is_free and core_of(self.cache.world).climate.used

    def settle_in(self, nodes: Ints) -> None:
        """Before a tick: make what walkers that start there need at once, which wouldn't fit its budget."""
        if not self.land.is_free:
            keys = np.unique(self.cache.store.key[self.cache.store.patches_of(nodes)])
            self.cache.query(lambda scratch: scratch.search)
            with suppress(StoreFullError):
                self.cache.query(lambda _: self.land.make(keys, Budget()))

    def foretell(self, batch: Batch) -> Bytes:
        """For each start, the status that a search is known to end with, or FOUND."""
        return self.cache.query(lambda scratch: foretell(self.cache, scratch, *batch))

    def have_arrived(self, batch: Batch) -> Bools:
        """For each start, whether it fulfils one of its goals."""
        which, ends = self.cache.query(lambda scratch: ends_of(self.cache, scratch, batch.goals))
        owners = batch.owners[which]
        return np.isin(np.arange(len(batch.starts)), owners[ends == batch.starts[owners]])

    def groups(self, nodes: Ints) -> Ints:
        """As `Reach.groups`."""
        return self.cache.query(lambda _: self.cache.reach.groups(nodes))

    def find_each(self, batch: Batch, algorithm: str, share: float, threads: int, take: Take) -> float:
        """Search for each start within its `share` of a budget. One that needs more is OUT_OF_BUDGET.

        Gives what that has cost, where the lengths of the routes don't tell.
        """
        cache = self.cache
        if not cache.reach.can_deny:
            return sum(self._try_alone(batch, index, share, take) for index in range(len(batch.starts)))
        which, ends = cache.query(lambda scratch: ends_of(cache, scratch, batch.goals))
        owners, has_choices = batch.owners[which], len(batch.owners) > len(batch.starts)
        sizes = np.bincount(owners, minlength=len(batch.starts))
        allowance = int(min(max(_SLACK * share * EXPANSIONS_FOR_CELL, 2 * BEFORE_ASKING), NO_PAUSE))

        def served(index: int, found: Found) -> Found:
            if not len(found.path):
                return found
            goal = which[(owners == index) & (ends == found.path[-1])][0] - batch.owners.searchsorted(index)
            return found._replace(goal=int(goal))

        def hand_over(indices: Ints, first: int, records: list[bytes], _: object) -> None:
            indices = indices[first : first + len(records)]
            found = [found_in(record, cache.cell_columns) for record in records]
            cache.query(lambda _: take(indices, list(map(served, indices, found)) if has_choices else found))

        # The jobs of one call have equally many ends. A limit on nodes keeps searches from stopping to place landmarks.
        for size in sorted(set(sizes.tolist())):
            indices = (sizes == size).nonzero()[0]
            jobs = np.empty((len(indices), 1 + size), np.int64)
            jobs[:, 0], jobs[:, 1:] = batch.starts[indices], ends[sizes[owners] == size].reshape(len(indices), size)
            find_all(cache, jobs, algorithm, NO_PAUSE, threads, partial(hand_over, indices), allowance)
        return 0.0

    def find_for_crowd(
        self, starts: Ints, goals: Goals, later: Callable[[], Ints], budget: float, threads: int, take: Take
    ) -> int:
        """Give `take` the starts that one field can serve within a `budget`. Gives the cells expanded.

        A new field also reaches the starts that will come `later`.
        """
        cache = self.cache
        if not cache.tables.graph.complete:
            return 0

        def spread(scratch: Scratch) -> tuple[Ints, Ints, int]:
            (which, ends), most = ends_of(cache, scratch, goals), int(_FIELD_SHARE * budget * EXPANSIONS_FOR_CELL)
            return which, ends, self._shared_field.spread(starts, ends, later, most)

        which, ends, expanded = cache.query(spread)
        paths = {
            index: path for index, path in enumerate(map(self._shared_field.path_from, starts.tolist())) if len(path)
        }
        pieces = np.array_split(np.fromiter(paths, np.int64), min(threads, len(paths)) or 1)

        def found(path: Int32s) -> Found:
            return Found(
                Status.FOUND, path, goal=which.item(np.argmax(ends == path[-1])) if len(goals.cells) > 1 else 0
            )

        def serve(piece: int) -> None:
            cache.query(lambda _: take(pieces[piece], [found(paths[index]) for index in pieces[piece].tolist()]))

        for_each(serve, len(pieces) if paths else 0, threads)
        return expanded

    def short_path(self, start: int, goals: Goals, taken: Ints, most: int, take: Callable[[Int32s], bool]) -> bool:
        """Give `take`, within a query, the cheapest path from a node to `goals` if `most` expansions find it.

        It ends in none of the nodes that are `taken`.
        """
        cache, starts = self.cache, np.array([start])

        def find(scratch: Scratch) -> bool:
            ends = ends_of(cache, scratch, goals)[1]
            if not (len(ends := ends[~np.isin(ends, taken)]) and cache.walkable(starts)[0]):
                return False
            sources, targets = (ends, starts) if (inward := len(ends) > 1) else (starts, ends)
            Query(cache, scratch, most).settle(sources, targets, inward)
            labels, room, target = scratch.search.label, scratch.search.path, targets.item()
            return labels[target] != UNREACHED and take(
                path_to_source(cache, scratch, labels, inward, target, room)[:: 1 if inward else -1].copy()
            )

        with suppress(OutOfBudgetError):
            return cache.query(find)
        return False

    def trip(self, request: Request, budget: Budget) -> Trip | None:
        return Trip.begin(self.atlas, request, budget)

    def first_steps(self, start: int, goal: int, budget: Budget) -> Ints | None:
        return _trip.first_steps(self.atlas, start, goal, budget)

    def restored_plan(self, state: Mapping[str, Any]) -> Plan:
        return Plan.restored(self.cache, self.land, state)

    def restored_trip(self, state: Mapping[str, Any]) -> Trip:
        if self.range == math.inf:
            raise DamagedStateError("a journey is in a world that is held whole.")
        return Trip.restored(self.atlas, state)

    @cached_property
    def _shared_field(self) -> SharedField:
        return SharedField(self.cache)

    def _try_alone(self, batch: Batch, index: int, share: float, take: Take) -> float:
        start, budget = (
            self.cache.numbers(batch.starts[index : index + 1]).item(),
            Budget(min(share, _MOST_ALONE), overdrawn=False),
        )
        hand_over = partial(take, np.array([index]))
        if not self.plan(Request(start, batch.goals_of(index))).advance(start, budget, hand_over):
            hand_over([Found(Status.OUT_OF_BUDGET)])
        return budget.spent
