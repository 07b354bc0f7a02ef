"""What holds movers back in a tick: their time to leave, and with crowding each other.

It sets each one's `speed` from its `free_speed`, so the kernels that move them know nothing of either.
"""

from functools import partial

import numpy as np

from orbway.base._arrays import Ints
from orbway.runtime._kernels import kernel
from orbway.simulation._clock import ticks_between
from orbway.simulation.movers._crowd import DEARER, MOVING, NO_NEED, STANDING, Crowd
from orbway.simulation.movers._mover_class import MoverClass
from orbway.simulation.movers._roster import Roster
from orbway.simulation.movers.motion.people._density import ALL, count_people, slow_down
from orbway.simulation.movers.motion.people._gates import Gates, burst_of, fill_gates
from orbway.simulation.movers.motion.people._queueing import book_bodies, walk_in_turn
from orbway.store._chunks import ChunkStore

_LOOK_EVERY = 16
"""A game's ticks between two counts of the people."""
_GATES, _GATES_EACH = 1 << 14, 8
_EDGING = 0.02
"""The share of its speed that a body keeps while it waits. At 0 the others would take it for a fixture."""


@kernel
def _set_speeds(crowd: Crowd, count: int, tick: int, seconds: float) -> bool:
    """Tells whether any has yet to leave. One that leaves within a tick walks for the rest of that."""
    any_waits = False
    for row in range(count):
        order, leg, share = crowd.orders[row], crowd.legs[row], 1.0
        if order.depart > tick:
            share, any_waits = max(tick + 1 - order.depart, 0.0), True
        ease = 1 - leg.slowing
        if leg.solid and leg.ticket:
            ease *= min(max(tick + 1 - leg.ticket / seconds, _EDGING), 1.0)
            leg.ticket = leg.ticket if leg.ticket > (tick + 1) * seconds else 0.0
        leg.speed = leg.free_speed * share * ease
        crowd.bodies[row].frozen = leg.speed == 0
        if leg.mode != STANDING and order.state == MOVING and leg.speed > 0:
            leg.delay += seconds * share * (1 - ease)
            if order.closes and order.need == NO_NEED and leg.delay > leg.late_after:
                order.need, order.asked_at = DEARER, tick
    return any_waits


class Pacing:
    def __init__(
        self, store: ChunkStore, roster: Roster, kinds: list[MoverClass], crowding: bool, seconds: float, threads: int
    ) -> None:
        self.crowding = crowding
        self._store, self._roster, self._kinds, self._seconds, self._threads = store, roster, kinds, seconds, threads
        self._look_every = ticks_between(_LOOK_EVERY, seconds)
        self._counts = np.zeros((store.nodes if crowding else 0, ALL + 1), np.int32)
        self._gates, self._burst = _make_gates(0), burst_of(store.shape.cell_width)

    def has_people(self, kind: MoverClass) -> bool:
        return self.crowding and not kind.walker.boat

    def begin(self, tick: int) -> None:
        roster = self._roster
        if self.crowding:
            if tick % self._look_every == 0:
                self._look_ahead(tick)
            most = len(roster.gate_keys) + _GATES + _GATES_EACH * len(roster)
            self._gates = self._gates if most <= len(self._gates.keys) else _make_gates(2 * most)
            self._gates.size[1] = most
            fill_gates(self._gates, roster.gate_keys, roster.gate_times)
        if self.crowding or roster.has_departures:
            roster.has_departures = _set_speeds(roster.crowd, roster.count, tick, self._seconds)

    def walk(self, kind: MoverClass, tick: int) -> tuple[Ints, int]:
        """On one thread, since the order in which they come decides who goes first."""
        tables, arrivals = kind.cache.tables, np.empty(self._roster.count, np.int64)
        scene = self._store.terrain, tables.graph, tables.rules, self._roster.crowd, self._gates
        count, moved = walk_in_turn(*scene, kind.number, tick, self._seconds, arrivals)
        return arrivals[:count], moved

    def end(self, bodies: Ints, tick: int) -> None:
        """Once all have moved."""
        if not self.crowding:
            return
        roster, gates = self._roster, self._gates
        for kind in filter(self.has_people, self._kinds if len(bodies) else ()):
            book_bodies(kind.graph, roster.crowd, gates, kind.number, bodies, tick * self._seconds)
        busy = np.flatnonzero(gates.free_at[: gates.size[0]] > (tick + 1) * self._seconds - self._burst)
        roster.gate_keys, roster.gate_times = gates.keys[busy], gates.free_at[busy]

    def _look_ahead(self, tick: int) -> None:
        roster, places = self._roster, np.empty((self._roster.count, 2), np.int32)
        count_people(self._store.layout, roster.crowd, tick, self._counts, places)
        for kind in filter(self.has_people, self._kinds):
            roster.in_parts(
                partial(slow_down, kind.graph, roster.crowd, kind.number, self._counts, places), self._threads
            )
        self._counts[roster.bodies["node"]] = 0


def _make_gates(room: int) -> Gates:
    table = np.zeros(2 << room.bit_length(), np.int32)
    return Gates(np.zeros(room, np.int64), np.zeros(room), np.zeros(room, np.int32), table, np.zeros(2, np.int64))
