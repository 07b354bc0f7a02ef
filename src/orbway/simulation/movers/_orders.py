"""Giving movers orders, and keeping those that wait behind another."""

import numpy as np

from orbway.base._arrays import NO_INTS, Array, Floats, Ints
from orbway.simulation.movers._crowd import BROKEN, ERRAND, IDLE, MOVING, NO_NEED, SENT, STEERED, STUCK, UNQUEUED
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion._legs import halt_rows
from orbway.simulation.movers.planning._following import keep_up
from orbway.simulation.movers.planning._turns import wind_down
from orbway.store._chunks import ChunkStore

_TERMS = ("adjacent", "partial", "within", "choices", "closes", "depart")


class Orders:
    """Its methods take rows that differ from each other, unless they say otherwise."""

    def __init__(self, store: ChunkStore, roster: Roster, kinds: list[MoverClass]) -> None:
        self._store, self._roster, self._kinds = store, roster, kinds
        self.may_follow = True
        """Spares a crowd with no followers a pass in every tick."""

    def send(self, rows: Ints, errands: Array, tick: int) -> bool:
        """Replace all that movers were to do. Tells whether any has a new order."""
        self._drop_queued(rows)
        orders = self._roster.orders[rows]
        # A game may repeat an order in every frame, which must not put its movers at the back of the queue.
        new = (orders["state"] != MOVING) | (orders["target"] != 0)
        new |= (orders["goal"] != errands["goal"]) & (errands["choices"] == 0)
        for term in _TERMS:
            new |= orders[term] != errands[term]
        if len(rows := rows[new]):
            self._begin(rows, errands[new], 0, tick)
        return len(rows) > 0

    def enqueue(self, rows: Ints, errands: Array, tick: int) -> None:
        """Add errands after those that movers have. A row may come several times."""
        roster, rows = self._roster, np.unique(rows)
        roster.enqueue(errands)
        states, resting = roster.orders["state"][rows], roster.orders["resting"][rows]
        self._begin_next(roster.ids[rows[((states != MOVING) & (states != STUCK)) | (resting != 0)]], tick)

    def follow(self, rows: Ints, errands: Array, targets: Ints, tick: int) -> None:
        """Have each row follow one of the rows `targets`."""
        self._drop_queued(rows)
        roster, self.may_follow = self._roster, True
        marks, errands["goal"] = roster.ids[targets] + 1, roster.bodies["node"][targets]
        new = (roster.orders["target"][rows] != marks) | (roster.orders["within"][rows] != errands["within"])
        self._begin(rows[new], errands[new], marks[new], tick)
        roster.legs["aim"][rows[new]] = roster.bodies["point"][targets[new]]

    def stop(self, rows: Ints) -> None:
        roster = self._roster
        self._drop_queued(rows)
        halt_rows(self._store.layout, roster.crowd, rows, True)
        roster.unchecked.append(roster.ids[rows[roster.orders["state"][rows] != IDLE]])
        self._set_free(rows)
        for field in ("target", "resting", "falls_short", "stage", "choices", "untried", "closes", "depart"):
            roster.orders[field][rows] = 0
        roster.orders["state"][rows], roster.orders["need"][rows] = IDLE, NO_NEED

    def steer(self, rows: Ints, velocities: Floats) -> None:
        orders = self._roster.orders
        if len(others := rows[(orders["state"][rows] != STEERED) & (orders["resting"][rows] != STEERED + 1)]):
            self.stop(others)
            orders["state"][others] = STEERED
        self._roster.legs["aim"][rows] = velocities

    def teleport(self, rows: Ints, nodes: Ints, points: Floats | None, tick: int) -> None:
        """Those that are on their way, or are steered, go on from there."""
        roster, orders = self._roster, self._roster.orders
        halt_rows(self._store.layout, roster.crowd, rows, False)
        roster.place(rows, nodes, points)
        roster.unrank(rows)
        roster.unchecked.append(roster.ids[rows])
        states = np.where(orders["resting"][rows], orders["resting"][rows] - 1, orders["state"][rows])
        bound = (states == MOVING) | (states == STUCK) | (orders["target"][rows] != 0)
        orders["state"][rows] = np.where(bound, MOVING, np.where(states == STEERED, STEERED, IDLE))
        orders["resting"][rows] = orders["caught"][rows] = 0
        self._ask(rows[bound], tick)

    def remove(self, rows: Ints, tick: int) -> None:
        """Their followers go on to their next orders, or become idle."""
        roster = self._roster
        self._drop_queued(rows)
        if self.may_follow:
            followers = np.setdiff1d(np.flatnonzero(np.isin(roster.orders["target"], roster.ids[rows] + 1)), rows)
            self.stop(roster.rows_of(self._begin_next(roster.ids[followers], tick)))
        roster.remove(rows)

    def carry_on(self, arrived: Ints, tick: int) -> Ints:
        """Once all have walked: keep followers after their targets, and begin queued orders.

        Takes the sorted ids of those that came to the end of a route, and gives those that are done.
        """
        if self.may_follow:
            arrived = self._keep_up(arrived, tick)
        return self._begin_next(arrived, tick) if len(arrived) and len(self._roster.queued) else arrived

    def _keep_up(self, arrived: Ints, tick: int) -> Ints:
        roster, caught_up = self._roster, [NO_INTS]
        followers = roster.orders["target"].nonzero()[0]
        self.may_follow = len(followers) > 0
        for kind in self._kinds if self.may_follow else ():
            rows = followers[roster.orders["kind"][followers] == kind.number]
            ids, targets = roster.ids[rows], roster.ids.searchsorted(roster.orders["target"][rows] - 1)
            done = np.isin(ids, arrived) if len(arrived) else np.zeros(len(rows), np.bool_)
            arrived = np.setdiff1d(arrived, ids[done], assume_unique=True) if len(arrived) else arrived
            keep_up(kind.graph, roster.crowd, rows, targets, tick, done)
            caught_up.append(ids[done])
        return np.sort(np.concatenate([arrived, *caught_up]))

    def _begin_next(self, ids: Ints, tick: int) -> Ints:
        """Start movers on the first of their queued errands, and give the ids of those that have none."""
        roster = self._roster
        busy = np.array([id for id in ids.tolist() if id in roster.queued], np.int64)
        if not len(busy):
            return ids
        errands = np.array([roster.queued[id].popleft() for id in busy.tolist()], ERRAND)
        for id in busy.tolist():
            if not roster.queued[id]:
                del roster.queued[id]
        self._begin(roster.rows_of(busy), errands, 0, tick)
        return np.setdiff1d(ids, busy, assume_unique=True)

    def _begin(self, rows: Ints, errands: Array, targets: Ints | int, tick: int) -> None:
        """A mover that has a route walks on along it, until it gets the new one."""
        roster, store, orders = self._roster, self._store, self._roster.orders
        for term in _TERMS:
            orders[term][rows] = errands[term]
        orders["target"][rows], orders["state"][rows], orders["resting"][rows] = targets, MOVING, 0
        orders["untried"][rows] = errands["choices"]
        roster.has_departures |= bool(errands["depart"].any())
        self._set_free(rows)
        roster.aim(rows, errands["goal"])
        roster.unrank(rows)
        if errands["choices"].any():
            roster.choose_nearest(rows)
        wind_down(store.layout, roster.crowd, rows)
        if errands["closes"].any():
            # Its old route took no heed of them.
            halt_rows(store.layout, roster.crowd, rows[errands["closes"] != 0], True)
        self._ask(rows, tick)

    def _set_free(self, rows: Ints) -> None:
        """They give up their places in queues, and those that were caught are looked at again."""
        roster = self._roster
        roster.legs["ticket"][rows] = 0
        if len(caught := rows[roster.orders["caught"][rows] != 0]):
            roster.orders["caught"][caught] = roster.orders["reason"][caught] = 0
            roster.unchecked.append(roster.ids[caught])

    def _ask(self, rows: Ints, tick: int) -> None:
        orders = self._roster.orders
        orders["failures"][rows], orders["stage"][rows], needs = 0, UNQUEUED, orders["need"][rows]
        rows = rows[(needs != SENT) & ((needs != BROKEN) | (orders["closes"][rows] != 0))]
        orders["need"][rows], orders["asked_at"][rows] = SENT, tick

    def _drop_queued(self, rows: Ints) -> None:
        roster = self._roster
        for id in roster.ids[rows].tolist() if roster.queued else ():
            roster.queued.pop(id, None)


def make_errands(ids: Ints, **terms: object) -> Array:
    errands = np.zeros(len(ids), ERRAND)
    for term, values in {"id": ids, **terms}.items():
        errands[term] = values
    return errands
