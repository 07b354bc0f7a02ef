"""HPA*'s query: a search from gate to gate."""

import math

import numpy as np

from orbway._arrays import Array, Bools, Floats, Int32s, Ints
from orbway._intrinsics import bits_to_float, float_to_bits, prefetch
from orbway._kernels import inline, kernel, routine, unsigned, wide
from orbway._structs import Struct
from orbway.routing.graph._graph import Graph, level_step
from orbway.routing.hierarchy._gates import (
    AT_EXIT,
    FAR,
    NO_GATE,
    Gates,
    first_cost,
    is_built,
    list_feeders,
    toward_exit,
)
from orbway.routing.hierarchy._landmarks import LANDMARKS, SHADE
from orbway.routing.hierarchy._tube import refine
from orbway.routing.search._heuristic import Heuristic, estimate, heuristic_to, no_heuristic, overland_to
from orbway.routing.search._labels import UNREACHED, cost_in, label_of
from orbway.routing.search._queue import front, least_key, pop, push, restart
from orbway.routing.search._search import (
    EXPANDED,
    FINISHED,
    NO_PAUSE,
    PAUSED,
    Search,
    add_source,
    admit,
    advance,
    begin,
    clear,
    cost_of,
    trace,
)
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_NODE, node_rank

SHORT = 128
"""A route over gates of at most this many cells is better searched exactly: a detour would weigh too much."""
_LEAST_SLACKS = 5
"""So is one that costs less than this many times the slack of one of its exits."""
_LEAST_LANDMARKS = 4
_FLOAT32_MARGIN = 1 - 1e-4
"""Edges are float32 sums, which may fall this far below what the heuristic counts on."""

# How far a search has come. It ends with NO_WAY, with REFINED cells in `path`, or with a route that is TOO_SHORT.
NEW, _SEARCHING, _REFINING, NO_WAY, TOO_SHORT, REFINED = range(6)
# The entries of `GateSearch.state`, and then those of `GateSearch.costs`.
STAGE, GATES_EXPANDED, PATH_LENGTH, _SEEN, _BEST_GATE, _FIRST_CONFINED, _LAST_CONFINED = range(7)
BEST_COST, _GOALS_APART, _MOST_SLACK = range(3)


class GateSearch(Struct):
    """One thread's scratch. The start of a route stands in as NO_GATE."""

    label: Ints
    parent: Int32s
    """[gate] is the gate before it."""
    seen: Int32s
    spare: Ints
    """Room for the exits or the feeders of a chunk."""
    start_costs: Array
    goal_distance: Array
    """[landmark], or -FAR for one that isn't to be used."""
    state: Ints
    costs: Floats


def make_gate_search() -> GateSearch:
    """It has to be grown to fit a hierarchy."""
    return GateSearch(
        np.zeros(0, np.int64),
        np.zeros(0, np.int32),
        np.zeros(0, np.int32),
        np.zeros(0, np.int64),
        np.zeros(0, np.float32),
        np.zeros(LANDMARKS, np.float32),
        np.zeros(16, np.int64),
        np.zeros(8),
    )


@inline
def _bound(graph: Graph, gates: Gates, scratch: GateSearch, heuristic: Heuristic, gate: int) -> float:
    """No way from `gate` to a goal costs less."""
    if heuristic.straight:
        overland = estimate(graph, heuristic, wide(gates.exit[unsigned(gate)].target))
        return float(max(0.0, overland * _FLOAT32_MARGIN - scratch.costs[_GOALS_APART]))
    # The bits of positive floats compare as they do, and the greatest of integers is found in vectors.
    most = np.int32(0)
    for landmark in range(LANDMARKS):
        apart = np.float32(scratch.goal_distance[landmark] - gates.distance[unsigned(gate), landmark])
        most = max(most, apart.view(np.int32))
    return np.float64(np.int32(most).view(np.float32) * SHADE)


@routine
def _comes_first(graph: Graph, gates: Gates, gate: int, other: int) -> bool:
    """Settles ties by coordinates, so that the route doesn't depend on the landmarks or on gate numbers."""
    if gate == NO_GATE or other == NO_GATE:
        return other != NO_GATE
    rank, other_rank = (
        node_rank(graph.layout, wide(gates.exit[gate].source)),
        node_rank(graph.layout, wide(gates.exit[other].source)),
    )
    return rank < other_rank or (rank == other_rank and gate < other)


@inline
def _relax_edges(
    graph: Graph,
    gates: Gates,
    search: Search,
    scratch: GateSearch,
    heuristic: Heuristic,
    gate: int,
    chunk: int,
    costs: Array,
) -> None:
    label, block, improved = wide(scratch.label[gate]), gates.block[unsigned(chunk)], 0
    first, reached = wide(block.first), bits_to_float(label)
    for index in range(block.count):
        scratch.spare[unsigned(improved)] = index
        better = float_to_bits(reached - costs[index]) <= scratch.label[unsigned(first + index)]
        improved += better & (costs[index] < math.inf)
    # The bounds miss the cache, so all are asked for before any is used.
    for index in scratch.spare[:improved]:
        prefetch(gates.distance, (first + index) * LANDMARKS)
        prefetch(gates.distance, (first + index + 1) * LANDMARKS - 1)
        prefetch(gates.exit, first + index)
    for index in scratch.spare[:improved]:
        target = first + index
        through, before = (
            max(float_to_bits(reached - costs[unsigned(index)]), label + 1),
            scratch.label[unsigned(target)],
        )
        if through < before:
            scratch.seen[unsigned(scratch.state[_SEEN])] = target
            scratch.state[_SEEN] += before == UNREACHED
            scratch.label[unsigned(target)] = through
            push(
                search.queue, target, through, _bound(graph, gates, scratch, heuristic, target) - bits_to_float(through)
            )
            node = wide(gates.exit[unsigned(target)].target)
            prefetch(gates.row, node)
            prefetch(gates.block, node >> CHUNK_BITS)
        elif through > before or not _comes_first(graph, gates, gate, wide(scratch.parent[unsigned(target)])):
            continue
        scratch.parent[unsigned(target)] = gate
    for index in scratch.spare[:improved]:
        row = first_cost(gates, wide(gates.exit[unsigned(first + index)].target))
        prefetch(gates.costs, row)
        prefetch(gates.costs, row + block.count - 1)


@inline
def _cross_from_start(graph: Graph, gates: Gates, scratch: GateSearch, start: int) -> None:
    block = gates.block[start >> CHUNK_BITS]
    for index in range(block.count):
        gate, node, cost = block.first + index, start, 0.0
        direction = wide(gates.tree[gate, node & (CHUNK - 1)])
        while direction < AT_EXIT:
            cost += level_step(graph, node, direction, False)[1]
            node = toward_exit(gates, gate, node)
            direction = wide(gates.tree[gate, node & (CHUNK - 1)])
        scratch.start_costs[index] = cost + gates.exit[gate].weight if direction == AT_EXIT else math.inf


@inline
def _bound_goals(graph: Graph, gates: Gates, search: Search, scratch: GateSearch, chunk: int) -> None:
    """Lower the goals' distances from the landmarks to those by the gates that lead into one of their chunks."""
    for feeder in scratch.spare[: list_feeders(graph, chunk, scratch.spare)]:
        block = gates.block[feeder]
        for gate in range(block.first, block.first + block.count):
            if gates.exit[gate].target >> CHUNK_BITS == chunk:
                rest = np.float32(cost_of(search, wide(gates.exit[gate].target)))
                for landmark in range(LANDMARKS):
                    through = (gates.distance[gate, landmark] + rest) * SHADE
                    scratch.goal_distance[landmark] = min(scratch.goal_distance[landmark], through)


@routine
def _open_ends(
    graph: Graph, gates: Gates, search: Search, scratch: GateSearch, valid: Bools, guided: bool, start: int, goals: Ints
) -> None:
    """Cross the start's chunk, and leave the cost to the nearest goal as the labels of the goals' chunks."""
    state, first_goal = scratch.state, overland_to(graph, goals[0])
    clear(search)
    _cross_from_start(graph, gates, scratch, start)
    state[_FIRST_CONFINED], state[_LAST_CONFINED], scratch.costs[_GOALS_APART], chunks = len(graph.cost), 0, 0, 0
    for goal in goals:
        first = goal & -CHUNK
        state[_FIRST_CONFINED], state[_LAST_CONFINED] = (
            min(state[_FIRST_CONFINED], first),
            max(state[_LAST_CONFINED], first + CHUNK),
        )
        scratch.costs[_GOALS_APART] = max(scratch.costs[_GOALS_APART], estimate(graph, first_goal, goal))
        if search.label[first] == UNREACHED:
            chunks += 1
            for node in range(first, first + CHUNK):
                admit(search, node)
    begin(graph, search, no_heuristic(), True, True)
    for goal in goals:
        add_source(graph, search, no_heuristic(), goal, 0.0)
    advance(graph, search, no_heuristic(), wide(NO_NODE), math.inf, wide(NO_PAUSE))
    for landmark in range(LANDMARKS):
        scratch.goal_distance[landmark] = FAR if valid[landmark] else -FAR
    for index in range(chunks if guided else 0):
        _bound_goals(graph, gates, search, scratch, wide(search.touched[index * CHUNK]) >> CHUNK_BITS)
    for index in range(state[_SEEN]):
        scratch.label[scratch.seen[index]] = UNREACHED
    scratch.label[NO_GATE], state[_SEEN], state[GATES_EXPANDED] = label_of(0.0), 0, 0
    scratch.costs[BEST_COST], state[_BEST_GATE] = cost_of(search, start), NO_GATE
    restart(search.queue, graph.least_step / 2)


@inline
def _unpack(graph: Graph, gates: Gates, search: Search, scratch: GateSearch, start: int) -> int:
    """Write the cells of the route found into `path`, in no set order, and give their number."""
    gate, scratch.costs[_MOST_SLACK] = wide(scratch.state[_BEST_GATE]), 0
    count = trace(
        graph, search.label, True, start if gate == NO_GATE else wide(gates.exit[gate].target), search.path, wide(0)
    )
    while gate != NO_GATE:
        before = wide(scratch.parent[gate])
        node = start if before == NO_GATE else wide(gates.exit[before].target)
        scratch.costs[_MOST_SLACK] = max(scratch.costs[_MOST_SLACK], gates.exit[gate].slack)
        while node != NO_NODE and count < len(search.path):
            search.path[count], node = node, toward_exit(gates, gate, node)
            count += 1
        gate = before
    return count


@inline
def _advance(
    graph: Graph, gates: Gates, search: Search, scratch: GateSearch, heuristic: Heuristic, pause_at: int
) -> int:
    queue, state = search.queue, scratch.state
    while True:
        key = least_key(queue)
        if key == math.inf or key > scratch.costs[BEST_COST]:
            return FINISHED
        gate, label = front(queue)
        if label != scratch.label[unsigned(gate)]:
            pop(queue)
            continue
        node = wide(gates.exit[unsigned(gate)].target)
        if search.state[EXPANDED] >= pause_at or not is_built(graph, gates, node):
            return PAUSED
        pop(queue)
        search.state[EXPANDED] += 1
        state[GATES_EXPANDED] += 1
        # The first test only spares most gates a cache miss.
        if state[_FIRST_CONFINED] <= node < state[_LAST_CONFINED] and cost_of(search, node) < math.inf:
            total, best = cost_in(label) + cost_of(search, node), scratch.costs[BEST_COST]
            if total < best or (total == best and _comes_first(graph, gates, gate, wide(state[_BEST_GATE]))):
                scratch.costs[BEST_COST], state[_BEST_GATE] = total, gate
        costs = gates.costs[first_cost(gates, node) :]
        _relax_edges(graph, gates, search, scratch, heuristic, gate, node >> CHUNK_BITS, costs)


@kernel
def search_gates(
    graph: Graph,
    gates: Gates,
    search: Search,
    scratch: GateSearch,
    valid: Bools,
    start: int,
    goals: Ints,
    pause_at: int,
) -> int:
    """Find the cheapest route over gates, and refine it. The STAGE starts as NEW, and says how it ended."""
    state, usable = scratch.state, 0
    for landmark in range(LANDMARKS):
        usable += valid[landmark]
    guided = usable >= _LEAST_LANDMARKS
    heuristic = heuristic_to(graph, NO_NODE if guided else goals[0], False)
    if state[STAGE] == NEW:
        if not is_built(graph, gates, start):
            return PAUSED
        _open_ends(graph, gates, search, scratch, valid, guided, start, goals)
        _relax_edges(graph, gates, search, scratch, heuristic, NO_GATE, start >> CHUNK_BITS, scratch.start_costs)
        state[STAGE] = _SEARCHING
    if state[STAGE] == _SEARCHING:
        if _advance(graph, gates, search, scratch, heuristic, pause_at) == PAUSED:
            return PAUSED
        state[PATH_LENGTH] = _unpack(graph, gates, search, scratch, start) if scratch.costs[BEST_COST] < math.inf else 0
        state[STAGE] = _REFINING if state[PATH_LENGTH] > SHORT else TOO_SHORT if state[PATH_LENGTH] else NO_WAY
        clear(search)
    if state[STAGE] == _REFINING:
        count, cost = refine(graph, search, wide(state[PATH_LENGTH]), start, goals)
        if count == 0:
            return PAUSED
        state[PATH_LENGTH], scratch.costs[BEST_COST] = count, cost
        state[STAGE] = TOO_SHORT if cost < _LEAST_SLACKS * scratch.costs[_MOST_SLACK] else REFINED
    return FINISHED
