"""Landmarks: distances from a few far gates, which bound the cost between any two gates from below.

The bound needs only that no edge is cheaper than the difference of the distances at its ends. That stays
true when costs rise. When one falls, lowering the distances beyond it makes it true again. Landmarks change
how fast a route is found and never which, so they can be repaired or dropped on any schedule.
"""

import numpy as np

from orbway._arrays import Ints
from orbway._kernels import inline, kernel, unsigned, wide
from orbway.routing.graph._islands import Islands
from orbway.routing.hierarchy._gates import BUILT, EXITS, FAR, GATES_USED, NO_GATE, NODE, START, Gates
from orbway.routing.search._queue import NO_KEY, Queue, front, least_key, make_queue, overflowed, pop, push, restart
from orbway.store._terrain import CHUNK, CHUNK_BITS

LANDMARKS = 32
_BUCKET_WIDTH = 256
_STALE_SHARE = 0.25
"""A landmark is measured again once this share of the chunks has been rebuilt since."""


@inline
def _lower_beyond(gates: Gates, queue: Queue, landmark: int, gate: int) -> None:
    chunk = gates.gate[gate, NODE] >> CHUNK_BITS
    exits, edges = wide(gates.chunk[chunk, START]), wide(gates.gate[gate, START])
    distance = wide(gates.distance[gate, landmark])
    for index in range(gates.chunk[chunk, EXITS]):
        target = gates.words[unsigned(exits + index)]
        through = distance + (gates.words[unsigned(edges + index)] >> gates.distance_shift)
        if through < gates.distance[unsigned(target), unsigned(landmark)]:
            gates.distance[unsigned(target), unsigned(landmark)] = through
            push(queue, target, through, through)


@kernel
def _spread(gates: Gates, queue: Queue, landmarks: Ints, sources: Ints, budget: int) -> int:
    """Lower the distances beyond `sources` until none is too high. Gives how many landmarks the budget served."""
    for done, landmark in enumerate(landmarks):
        restart(queue, _BUCKET_WIDTH)
        for source in sources:
            _lower_beyond(gates, queue, landmark, source)
        while least_key(queue) != NO_KEY:
            gate, distance = front(queue)
            pop(queue)
            if distance == gates.distance[gate, landmark]:
                budget -= 1
                if budget < 0:
                    return done
                _lower_beyond(gates, queue, landmark, gate)
    return len(landmarks)


@kernel
def _farthest_gates(gates: Gates, live: Ints, islands: Ints, others: Ints, best: Ints) -> None:
    """For each island, find the gate that is farthest from the nearest of the `others`: (gate, distance)."""
    for index, gate in enumerate(live):
        nearest = FAR
        for landmark in others:
            nearest = min(nearest, gates.distance[gate, landmark])
        if best[islands[index], 0] == NO_GATE or best[islands[index], 1] < nearest < FAR:
            best[islands[index], 0], best[islands[index], 1] = gate, nearest % FAR


class Landmarks:
    """Keeps the landmark distances of a hierarchy valid, and spends no more on that than its searches do."""

    def __init__(self, islands: Islands) -> None:
        self._islands = islands
        self.valid = np.zeros(LANDMARKS, np.bool_)
        self.search_work = 0
        """Gates expanded by searches since a landmark was last measured."""
        self._rebuilt = 0
        self._measured_at = np.full(LANDMARKS, -1, np.int64)
        self._gates_used = 0
        self._stale_after = 0.0
        self._any_stale = False
        self._queue = make_queue(1 << 16)

    @property
    def is_due(self) -> bool:
        return self._any_stale and self.search_work > self._gates_used

    def repair(self, gates: Gates, chunks: Ints) -> None:
        """Take in the new edges of `chunks`. A landmark that would take too long is dropped for now."""
        valid = np.flatnonzero(self.valid)
        self.valid[:] = False
        self._rebuilt += len(chunks)
        self._gates_used = int(gates.state[GATES_USED])
        self._stale_after = _STALE_SHARE * np.count_nonzero(gates.chunk[:, EXITS])
        if len(valid):
            sources = gates.gate_at.reshape(-1, CHUNK)[chunks]
            self._spread(gates, valid, sources[sources != NO_GATE].astype(np.int64), self._gates_used + 10_000)
        self._check_ages()

    def measure_all(self, gates: Gates) -> None:
        # The first starts anywhere, so it is placed again once the others show where the far places are.
        self._measure(gates, [*range(LANDMARKS), 0])

    def measure_one(self, gates: Gates) -> None:
        self._measure(gates, [int(np.argmin(self._ages()))])

    def _ages(self) -> Ints:
        return np.where(self.valid, self._measured_at, -(2**40))

    def _check_ages(self) -> None:
        self._any_stale = bool(self._rebuilt - self._ages().min() > self._stale_after)

    def _measure(self, gates: Gates, landmarks: list[int]) -> None:
        live = np.flatnonzero(gates.gate[: gates.state[GATES_USED], BUILT])
        found, islands = np.unique(self._islands.of(gates.gate[live, NODE]), return_inverse=True)
        for landmark in landmarks:
            self.valid[landmark] = False
            best = np.zeros((len(found), 2), np.int64)
            _farthest_gates(gates, live, islands, np.flatnonzero(self.valid), best)
            gates.distance[live, landmark] = FAR
            gates.distance[best[:, 0], landmark] = 0
            self._spread(gates, np.array([landmark]), best[:, 0].copy(), NO_KEY)
            self._measured_at[landmark] = self._rebuilt
        self.search_work = 0
        self._check_ages()

    def _spread(self, gates: Gates, landmarks: Ints, sources: Ints, budget: int) -> None:
        done = _spread(gates, self._queue, landmarks, sources, budget)
        if overflowed(self._queue):
            self._queue = make_queue(4 * len(self._queue.entry))
        else:
            self.valid[landmarks[:done]] = True
