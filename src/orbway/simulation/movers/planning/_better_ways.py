"""Finding the movers for which a change has opened a clearly better way.

A change anywhere can do that, so each route that is older than the last change is compared in turn with a new search.
Those that have waited longest, and go farthest round, come first. Weather and water change the world all the time
and seldom open a way, so a route that is newer than the program's last edit gets a far smaller share of the budget.
"""

from functools import partial

import numpy as np

from orbway.base._arrays import Floats, Ints
from orbway.geometry._shape import distance_between
from orbway.routing._request import Goals
from orbway.routing._status import Found, Status
from orbway.routing._tick_planner import Batch
from orbway.runtime._kernels import kernel, wide
from orbway.simulation.movers._crowd import DEARER, MOVING, NO_NEED, WALKING, Crowd
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._vectors import centre_of, vector
from orbway.simulation.movers.planning._routes import costs_left
from orbway.simulation.movers.planning._turns import UNHURRIED_SHARE
from orbway.store._layout import Layout

COMPARE_AFTER = 32
"""The least ticks between two searches for one route, in a game."""
_PAGED_WIDTHS = 16
"""Where changes can't be seen, a route waits once more for every so many cell widths."""
_BETTER_SHARE, _BETTER_WIDTHS = 0.1, 6.0
"""A way is clearly better if it saves this share of the cost that is left, or this many plain steps."""
_NATURAL_SHARE = 16
"""A route that only weather and water can have overtaken counts so many times more."""
_SEARCH_SHARE = 4
"""Together, a tick's searches stop at this many times less than its budget."""
_CANDIDATES = 128
_NEAR = 8
"""In cell widths. So close to its end, a route's bends say little."""


@kernel
def _list_due(
    layout: Layout, crowd: Crowd, kind: int, count: int, first: int, ticks: tuple[int, int, int, bool], due: Floats
) -> tuple[int, bool]:
    """Fill `due` with the (row, claim, cell widths) of routes from the row `first` on, and give their number.

    `ticks` is the present one, that of the last change, the least wait, and whether that grows with the distance.
    Also tells whether any route is older than the change.
    """
    (tick, changed_at, wait, grows), width, found, any_older = ticks, layout.shape.cell_width, 0, False
    for turn in range(first, first + count):
        row = turn if turn < count else turn - count
        order, leg = crowd.orders[row], crowd.legs[row]
        if order.asked_at >= changed_at or order.state != MOVING or order.kind != kind or order.closes:
            continue
        age, any_older = tick - order.asked_at, True
        if age < wait or order.need != NO_NEED or leg.mode != WALKING or leg.detouring:
            continue
        end = centre_of(layout, wide(crowd.waypoints[leg.end - 1].node))
        widths, cost = distance_between(layout.shape, vector(crowd.bodies[row].point), end) / width, 0.0
        if grows and age < wait * (1 + widths / _PAGED_WIDTHS):
            continue
        for index in range(leg.next, leg.end):
            cost += crowd.waypoints[index].cost
        due[found, 0], due[found, 1], due[found, 2] = row, age * (cost / (widths + _NEAR)) ** 2, widths
        found += 1
        if found == len(due):
            break
    return found, any_older


class BetterWays:
    def __init__(self, kind: MoverClass, roster: Roster, algorithm: str, wait: int) -> None:
        self._kind, self._roster, self._algorithm, self._wait = kind, roster, algorithm, wait
        self._due = np.empty((_CANDIDATES, 3))
        self._compared_with = -1
        """The tick of a change that every route is newer than."""

    def look(self, tick: int, budget: int) -> int:
        """Have those that would gain ask for a new route. Gives the cells that this counts for."""
        kind, roster, store = self._kind, self._roster, self._kind.cache.store
        if self._compared_with == kind.changed_at or tick < kind.compare_at:
            return 0
        first, ticks = int(roster.ids.searchsorted(kind.compare_from)), (tick, kind.changed_at, self._wait)
        count, any_older = _list_due(
            store.layout,
            roster.crowd,
            kind.number,
            roster.count,
            first,
            (*ticks, kind.planner.misses_changes),
            self._due,
        )
        if not any_older:
            self._compared_with = kind.changed_at
        if not count:
            return 0
        due = self._due[:count]
        kind.compare_from = int(roster.ids[int(due[-1, 0])]) + 1
        rows = due[:, 0].astype(np.int64)
        since = roster.orders["asked_at"][rows]
        shares = np.where(since < kind.edited_at, 1, _NATURAL_SHARE)
        # Long detours make the longest searches, and only an edit is likely to have cut one short.
        by_claim = np.lexsort((np.where(shares == 1, -due[:, 1], since), shares))
        spent = np.cumsum((kind.planner.price_of(due[:, 2]) * shares * UNHURRIED_SHARE)[by_claim])
        chosen = by_claim[: np.searchsorted(spent, budget) + 1]
        rows, cells = rows[chosen], int(due[chosen, 2].sum()) + kind.planner.least_price * len(chosen)
        kind.compare_at, roster.orders["asked_at"][rows] = tick + int(spent[len(chosen) - 1]) // budget, tick
        legs, starts = roster.legs, roster.bodies["node"][rows].astype(np.int64)
        ends = kind.cache.numbers(roster.crowd.waypoints["node"][legs["end"][rows] - 1])
        batch, share = Batch(starts, Goals(ends), np.arange(len(rows))), budget / _SEARCH_SHARE / len(rows)
        kind.planner.find_each(batch, self._algorithm, share, 1, partial(self._compare, rows))
        return cells

    def _compare(self, rows: Ints, indices: Ints, found: list[Found]) -> None:
        """Where the search was too long to tell, a new route is the only way to find out."""
        cache, rows = self._kind.cache, rows[indices]
        unknown = np.array([each.status is Status.OUT_OF_BUDGET for each in found])
        if not unknown.all():
            left = costs_left(cache, self._roster.crowd, rows)
            with np.errstate(invalid="ignore"):
                gains = left - [each.cost for each in found]
            unknown |= gains > np.minimum(_BETTER_SHARE * left, _BETTER_WIDTHS * cache.store.shape.cell_width)
        self._roster.orders["need"][rows[unknown]] = DEARER
