"""What becomes of one kind's movers that are where they can't stand."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import NO_INTS, Ints
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.routing._status import FOUND, START_BLOCKED
from orbway.simulation.movers._crowd import ARRIVED, BROKEN, DEARER, IDLE, MOVING, NO_NEED, SENT, STEERED, STUCK
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._legs import halt_rows
from orbway.simulation.movers.planning._escape import Escapes
from orbway.simulation.movers.planning._goals import obstacles
from orbway.store._layout import NO_NODE
from orbway.store._slots import StoreFullError

CELLS_FOR_RESCUE = 4
"""What a rescue counts for in the budget."""
_LEAST_MOVED = 32
"""In a tick, whatever the budget."""
_PAGED_SHARE = 16
"""In a paged world it counts so many times more, since movers in different patches share no search."""


class Rescues(NamedTuple):
    displaced: Ints = NO_INTS
    stranded: Ints = NO_INTS
    """The ids of those that were moved, and of those at rest that became stuck."""
    pending: Ints = NO_INTS
    """The rows whose turn is yet to come."""


_NONE = Rescues()


class Rescuer:
    """What it remembers only spares work. A new one that is shown every mover comes to the same decisions."""

    def __init__(self, kind: MoverClass, roster: Roster, moves_them: bool) -> None:
        self._kind, self._roster, self._store, self._moves_them = kind, roster, kind.cache.store, moves_them
        self._escapes = Escapes(self._store.nodes)
        self._buried = self._trapped = NO_INTS
        """The ids of those that can't stand, and of those among them that found no way out."""

    def attend(self, suspects: Ints, rewired: bool, tick: int, budget: int) -> Rescues:
        """Look at the rows that may have lost their footing, and move as many as `budget` covers."""
        roster, cache = self._roster, self._kind.cache
        if not (len(suspects) or (len(self._buried) and (rewired or self._moves_them))):
            return _NONE
        self._trapped = NO_INTS if rewired else np.setdiff1d(self._trapped, roster.ids[suspects], assume_unique=True)
        rows = roster.with_rows_of(suspects, self._buried)
        rows = rows[roster.orders["caught"][rows] == 0]
        firm = cache.query(lambda _: cache.walkable(roster.bodies["node"][rows].astype(np.int64)))
        self._release(rows[firm])
        if firm.all():
            self._buried = NO_INTS
            return _NONE
        rows = rows[~firm]
        is_caught = (roster.orders["closes"][rows] != 0) & np.isin(roster.orders["state"][rows], (MOVING, STUCK))
        caught, rescues = self._catch(rows[is_caught]), self._rescue(rows[~is_caught], tick, budget)
        return rescues._replace(stranded=np.union1d(rescues.stranded, caught)) if len(caught) else rescues

    def _catch(self, rows: Ints) -> Ints:
        """Those that heed closing times stay where those overtake them. Gives their ids."""
        roster, orders = self._roster, self._roster.orders
        halt_rows(self._store.layout, roster.crowd, rows, False)
        orders["state"][rows], orders["reason"][rows] = STUCK, START_BLOCKED
        orders["need"][rows], orders["caught"][rows] = NO_NEED, True
        return roster.ids[rows]

    def _rescue(self, rows: Ints, tick: int, budget: int) -> Rescues:
        roster, cache = self._roster, self._kind.cache
        self._buried, new = roster.ids[rows], self._hold(rows, tick)
        if not (self._moves_them and len(rows)):
            return Rescues(stranded=self._strand(rows))
        complete = cache.tables.graph.complete
        if complete and not cache.tables.state.least_counts[1:].any():
            return _NONE
        most = max(_LEAST_MOVED, budget // (CELLS_FOR_RESCUE * (1 if complete else _PAGED_SHARE)))
        if new > most:
            # An edit that buries so many has given this tick enough to do.
            return Rescues(pending=rows)
        # The turn moves on, so that those with no way out can't keep it.
        rows = np.roll(rows, -(tick * most % len(rows)))
        return Rescues(self._move(np.sort(rows[:most]), tick), pending=rows[most:])

    def _hold(self, rows: Ints, tick: int) -> int:
        """Halt those that could stand until now, and give their number."""
        orders = self._roster.orders
        rows = rows[orders["reason"][rows] != START_BLOCKED]
        orders["reason"][rows] = START_BLOCKED
        halt_rows(self._store.layout, self._roster.crowd, rows, False)
        moving = rows[(orders["state"][rows] == MOVING) & np.isin(orders["need"][rows], (NO_NEED, DEARER))]
        orders["need"][moving], orders["asked_at"][moving] = BROKEN, tick
        return len(rows)

    def _strand(self, rows: Ints) -> Ints:
        """Those on their way become stuck when no route is found for them, and those at rest now."""
        orders = self._roster.orders
        rows = rows[np.isin(orders["state"][rows], (IDLE, ARRIVED, STEERED))]
        orders["resting"][rows] = orders["state"][rows] + 1
        orders["state"][rows] = STUCK
        return self._roster.ids[rows]

    def _release(self, rows: Ints) -> None:
        orders = self._roster.orders
        orders["reason"][rows[orders["reason"][rows] == START_BLOCKED]] = FOUND
        rows = rows[orders["resting"][rows] != 0]
        orders["state"][rows], orders["resting"][rows] = orders["resting"][rows] - 1, 0

    def _move(self, rows: Ints, tick: int) -> Ints:
        """Put movers in the nearest walkable cells, and give the ids of those that had one."""
        roster, store, orders = self._roster, self._store, self._roster.orders
        rows = rows[~np.isin(roster.ids[rows], self._trapped)]
        refuges = np.full(len(rows), NO_NODE)
        # A paged world may have no room for the surroundings of them all at once.
        groups = np.zeros(len(rows)) if self._kind.graph.complete else store.patches_of(roster.bodies["node"][rows])
        for group in np.unique(groups):
            own = np.flatnonzero(groups == group)
            with suppress(StoreFullError):
                refuges[own] = self._refuges(rows[own])
            own = own[refuges[own] != NO_NODE]
            roster.place(rows[own], refuges[own])
            self._release(rows[own])
            astray = rows[own][orders["state"][rows[own]] == ARRIVED]
            orders["state"][astray], orders["need"][astray], orders["asked_at"][astray] = MOVING, SENT, tick
        moved = roster.ids[rows[refuges != NO_NODE]]
        self._trapped = np.union1d(self._trapped, roster.ids[rows[refuges == NO_NODE]])
        self._buried = np.setdiff1d(self._buried, moved, assume_unique=True)
        return np.asarray(moved)

    def _refuges(self, rows: Ints) -> Ints:
        """The nearest walkable cell of each, or NO_NODE. Of several, one on the side of its goal."""
        cache, store, crowd = self._kind.cache, self._store, self._roster.crowd
        nodes = crowd.bodies["node"][rows].astype(np.int64)
        table = cache.query(lambda _: self._escapes.exits(cache, nodes))
        refuges = table[:, 0].astype(np.int64)
        which, place = np.nonzero((table != NO_NODE) & (table[:, 1:2] != NO_NODE))
        if len(which):
            exits, own, states = table[which, place].astype(np.int64), rows[which], crowd.orders["state"][rows[which]]
            bound, cut_off = (states == MOVING) | (states == STUCK), np.zeros(len(which), np.bool_)
            if cache.reach.can_deny:
                cut_off[bound] = obstacles(self._kind, self._roster, own[bound], exits[bound]) != FOUND
            cells, aims = (
                store.cells_of(exits),
                store.cells_of(np.where(bound, crowd.orders["goal"][own], nodes[which])),
            )
            points = (components(cells_to_surface_points(store.shape, these)) for these in (cells, aims))
            changes_level = exits // store.columns != nodes[which] // store.columns
            best = np.lexsort((*cells.T, distance_between(store.shape, *points), changes_level, cut_off, which))
            best = best[np.unique(which[best], return_index=True)[1]]
            refuges[which[best]] = exits[best]
        return refuges
