"""Landmarks: distances from a few far gates, which bound the cost between any two gates from below.

The bound needs only that no edge is cheaper than the difference of the distances at its ends. That stays
true when costs rise. When one falls, lowering the distances beyond it makes it true again. Landmarks change
how fast a route is found and never which, so they can be measured, repaired or dropped on any schedule.
"""

import math

import numpy as np

from orbway.base._arrays import Ints
from orbway.routing.graph._graph import Graph
from orbway.routing.graph._islands import Islands
from orbway.routing.hierarchy._blocks import unit_of
from orbway.routing.hierarchy._gates import FAR, NO_GATE, Gates, block_at, blocks_in, first_cost, list_feeders
from orbway.routing.search._landmarks import SHADE
from orbway.routing.search._queue import Queue, enlarged, front, least_key, make_queue, overflowed, pop, push, restart
from orbway.runtime._intrinsics import float_to_bits
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide

LANDMARKS = 32
_STALE_SHARE = 0.25
"""A landmark is measured again once this share of the chunks has been rebuilt since."""
_BUCKET_STEPS = 4


@routine
def _lower_beyond(graph: Graph, gates: Gates, queue: Queue, landmark: int, gate: int) -> None:
    node = wide(gates.exit[gate].target)
    block = block_at(graph, gates, node)
    costs, distance = first_cost(graph, gates, block, node), gates.distance[gate, landmark]
    for index in range(block.count):
        # Shading takes off more than a very cheap edge adds, and a cycle of those would lower distances for ever.
        through = max(distance, (distance + gates.costs[unsigned(costs + index)]) * SHADE)
        if through < gates.distance[unsigned(block.first + index), unsigned(landmark)]:
            gates.distance[unsigned(block.first + index), unsigned(landmark)] = through
            push(queue, block.first + index, float_to_bits(np.float64(through)), np.float64(through))


@kernel
def _spread(graph: Graph, gates: Gates, queue: Queue, landmarks: Ints, sources: Ints, width: float, budget: int) -> int:
    """Lower the distances beyond `sources` until none is too high. Gives how many landmarks the budget served."""
    for done, landmark in enumerate(landmarks):
        restart(queue, width)
        for source in sources:
            _lower_beyond(graph, gates, queue, landmark, source)
        while least_key(queue) != math.inf:
            gate, distance = front(queue)
            pop(queue)
            if distance == float_to_bits(np.float64(gates.distance[gate, landmark])):
                budget -= 1
                if budget < 0:
                    return done
                _lower_beyond(graph, gates, queue, landmark, gate)
    return len(landmarks)


@inline
def _forget_distances(gates: Gates, chunk: int) -> None:
    block = gates.block[chunk]
    for gate in range(block.first, block.first + block.count):
        for landmark in range(LANDMARKS):
            gates.distance[gate, landmark] = FAR


@kernel
def _list_entering(graph: Graph, gates: Gates, chunks: Ints, feeders: Ints, entering: Ints) -> int:
    """Forget the distances of the gates of `chunks`, and list the gates that lead into them, while there is room."""
    count = 0
    for chunk in chunks:
        for number in blocks_in(graph, chunk):
            _forget_distances(gates, number)
        for feeder in feeders[: list_feeders(graph, chunk, feeders)]:
            for number in blocks_in(graph, feeder):
                block = gates.block[number]
                for gate in range(block.first, block.first + block.count):
                    entering[min(count, len(entering) - 1)] = gate
                    count += unit_of(graph, wide(gates.exit[gate].target)) == chunk
    return count


@kernel
def _place(
    gates: Gates, live: Ints, islands: Ints, others: Ints, landmark: int, best: Ints, farthest: np.ndarray
) -> None:
    """On each island, start a landmark at the gate that is farthest from the nearest of the `others`."""
    for index, gate in enumerate(live):
        nearest, island = FAR, islands[index]
        for other in others:
            nearest = min(nearest, gates.distance[gate, other])
        if best[island] == NO_GATE or farthest[island] < nearest < FAR:
            best[island], farthest[island] = gate, nearest if nearest < FAR else 0
        gates.distance[gate, landmark] = FAR
    for gate in best:
        gates.distance[gate, landmark] = 0


class Landmarks:
    """Keeps the landmark distances of a complete hierarchy valid."""

    def __init__(self, islands: Islands) -> None:
        self._islands = islands
        self.valid = np.zeros(LANDMARKS, np.bool_)
        self.missing = LANDMARKS + 1
        """How many are yet to be placed. The first starts anywhere, so it is placed again once the others are."""
        self.any_stale = False
        self._rebuilt = 0
        self._measured_at = np.zeros(LANDMARKS, np.int64)
        self._queue: Queue | None = None

    def drop(self) -> None:
        self.valid[:], self.missing = False, LANDMARKS + 1

    def repair(self, graph: Graph, gates: Gates, chunks: Ints, feeders: Ints, budget: int) -> None:
        """Take in the new gates of `chunks`. A landmark that would take over `budget` expansions is dropped for now."""
        valid, entering = np.flatnonzero(self.valid), np.empty(64 * len(chunks), np.int64)
        self.valid[:] = False
        self._rebuilt += len(chunks) * len(blocks_in(graph, 0))
        while (count := _list_entering(graph, gates, chunks, feeders, entering)) >= len(entering):
            entering = np.empty(count + 1, np.int64)
        self._spread(graph, gates, valid, entering[:count], budget)
        self._check_ages(gates)

    def measure(self, graph: Graph, gates: Gates, count: int) -> None:
        """Place so many: those that are missing or dropped, or else the oldest."""
        counts = gates.block["count"].astype(np.int64)
        live = np.repeat(gates.block["first"] - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        targets = gates.exit["target"][live].astype(np.int64)
        found, islands = np.unique(self._islands.of(targets), return_inverse=True)
        for _ in range(count):
            landmark = int(np.argmin(np.where(self.valid, self._measured_at, -1)))
            self.valid[landmark], best = False, np.zeros(len(found), np.int64)
            _place(gates, live, islands, np.flatnonzero(self.valid), landmark, best, np.zeros(len(found), np.float32))
            self._spread(graph, gates, np.array([landmark]), best, 2**62)
            self._measured_at[landmark], self.missing = self._rebuilt, max(self.missing - 1, 0)
        self._check_ages(gates)

    def _check_ages(self, gates: Gates) -> None:
        stale = self._rebuilt - self._measured_at.min() > _STALE_SHARE * len(gates.block)
        self.any_stale = bool(stale or not self.valid.all())

    def _spread(self, graph: Graph, gates: Gates, landmarks: Ints, sources: Ints, budget: int) -> None:
        queue = self._queue = self._queue or make_queue(1 << 16)
        done = _spread(graph, gates, queue, landmarks, sources, _BUCKET_STEPS * graph.least_step, budget)
        if overflowed(queue):
            self._queue = enlarged(queue)
        else:
            self.valid[landmarks[:done]] = True
