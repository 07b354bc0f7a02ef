"""HPA*'s query: a search from gate to gate."""

from typing import NamedTuple

import numpy as np

from orbway._arrays import Bools, Bytes, Int32s, Ints
from orbway._kernels import inline, kernel, routine, unsigned, wide
from orbway._prefetch import prefetch
from orbway.routing.graph._graph import NO_NODE, Graph
from orbway.routing.hierarchy._gates import (
    BUILT,
    EXITS,
    FAR,
    GATE_COLUMNS,
    NO_GATE,
    NODE,
    START,
    Gates,
    cross_chunk,
    exit_node,
    exit_slack,
    fence_chunk,
)
from orbway.routing.hierarchy._landmarks import LANDMARKS
from orbway.routing.hierarchy._tube import refine
from orbway.routing.search._heuristic import Heuristic, aim_at, aim_overland, estimate, no_aim
from orbway.routing.search._queue import NO_KEY, front, least_key, pop, push, restart
from orbway.routing.search._search import (
    EXPANDED,
    FENCED,
    FINISHED,
    NEEDED,
    NEEDS_PATCH,
    NO_COST,
    OPEN,
    PAUSED,
    TOUCHED,
    Search,
    add_source,
    advance,
    begin,
    clear,
    cost_of,
    trace,
)
from orbway.store._terrain import CHUNK, CHUNK_BITS, node_rank

SHORT = 128
"""A route over gates of at most this many cells is better searched exactly: a detour would weigh too much."""
# The entries of `GateSearch.state`.
_SEEN, _BEST_COST, _BEST_GATE, _SLACK, GATES_EXPANDED, PATH_LENGTH, REFINED_LENGTH, REFINED_COST = range(8)
_FIRST_FENCED, _LAST_FENCED, MOST_SLACK = 8, 9, 10


class GateSearch(NamedTuple):
    """One thread's scratch. The start of a route stands in as NO_GATE."""

    label: Ints
    """[gate] is its cost plus OPEN, or 0."""
    parent: Int32s
    """[gate] is the gate before it, and the exit taken from there."""
    seen: Int32s
    improved: Ints
    start_costs: Ints
    start_tree: Bytes
    goal_distance: Int32s
    """[landmark], or -FAR for one that isn't to be used."""
    state: Ints


def make_gate_search(gates: int, most_exits: int) -> GateSearch:
    return GateSearch(
        np.zeros(gates, np.int64),
        np.zeros((gates, 2), np.int32),
        np.zeros(gates, np.int32),
        np.zeros(most_exits, np.int64),
        np.zeros(most_exits, np.int64),
        np.zeros(CHUNK, np.uint8),
        np.zeros(LANDMARKS, np.int32),
        np.zeros(16, np.int64),
    )


@inline
def _bound(graph: Graph, gates: Gates, scratch: GateSearch, aim: Heuristic, gate: int) -> int:
    """No way from `gate` to a goal costs less."""
    if aim.straight:
        return max(0, estimate(graph, aim, wide(gates.gate[gate, NODE])) - wide(scratch.state[_SLACK]))
    most = np.int32(0)
    for landmark in range(LANDMARKS):
        most = max(most, np.int32(scratch.goal_distance[landmark] - gates.distance[unsigned(gate), landmark]))
    return wide(most) << gates.distance_shift


@routine
def _comes_first(graph: Graph, gates: Gates, gate: int, other: int) -> bool:
    """Settles ties by coordinates, so that the route doesn't depend on the landmarks or on gate numbers."""
    if gate == NO_GATE or other == NO_GATE:
        return other != NO_GATE
    layout = graph.layout
    return node_rank(layout, wide(gates.gate[gate, NODE])) < node_rank(layout, wide(gates.gate[other, NODE]))


@inline
def _relax_edges(
    graph: Graph, gates: Gates, search: Search, scratch: GateSearch, aim: Heuristic, gate: int, chunk: int, costs: Ints
) -> None:
    label, exits, improved = wide(scratch.label[gate]), wide(gates.chunk[chunk, START]), 0
    for index in range(gates.chunk[chunk, EXITS]):
        target = gates.words[unsigned(exits + index)]
        through, before = label + costs[index], scratch.label[unsigned(target)]
        scratch.improved[unsigned(improved)] = index
        improved += (through <= before) & (through < 0)
    # The bounds miss the cache, so all are asked for before any is used.
    for index in scratch.improved[:improved]:
        target = gates.words[unsigned(exits + index)]
        prefetch(gates.distance, target * LANDMARKS)
        prefetch(gates.distance, (target + 1) * LANDMARKS - 1)
        prefetch(gates.gate, target * GATE_COLUMNS)
        prefetch(scratch.parent, target * 2)
    for index in scratch.improved[:improved]:
        target = gates.words[unsigned(exits + index)]
        through, before = label + costs[unsigned(index)], scratch.label[unsigned(target)]
        if through < before:
            scratch.seen[unsigned(scratch.state[_SEEN])] = target
            scratch.state[_SEEN] += before == 0
            scratch.label[unsigned(target)] = through
            push(search.queue, target, through, through - OPEN + _bound(graph, gates, scratch, aim, target))
            prefetch(gates.words, wide(gates.gate[unsigned(target), START]))
        elif through > before or not _comes_first(graph, gates, gate, wide(scratch.parent[target, 0])):
            continue
        scratch.parent[unsigned(target), 0], scratch.parent[unsigned(target), 1] = gate, index


@routine
def _open_ends(
    graph: Graph, gates: Gates, search: Search, scratch: GateSearch, valid: Bools, start: int, goals: Ints
) -> None:
    """Cross the start's chunk, and leave the cost to the nearest goal as the labels of the goals' chunks."""
    clear(search)
    cross_chunk(graph, gates, search, start, scratch.start_costs, scratch.start_tree)
    scratch.state[_FIRST_FENCED], scratch.state[_LAST_FENCED] = NO_KEY, 0
    for goal in goals:
        fence_chunk(search, goal >> CHUNK_BITS)
        scratch.state[_FIRST_FENCED] = min(scratch.state[_FIRST_FENCED], goal & -CHUNK)
        scratch.state[_LAST_FENCED] = max(scratch.state[_LAST_FENCED], goal | (CHUNK - 1))
    begin(graph, search, no_aim(), FENCED, True)
    for goal in goals:
        add_source(graph, search, no_aim(), goal, 0)
    advance(graph, search, no_aim(), NO_NODE, NO_KEY, NO_KEY)
    for landmark in range(LANDMARKS):
        scratch.goal_distance[landmark] = FAR if valid[landmark] else -FAR
    for index in range(search.state[TOUCHED]):
        node = wide(search.touched[index])
        gate, rest = gates.gate_at[node], cost_of(search, node) >> gates.distance_shift
        if gate != NO_GATE:
            for landmark in range(LANDMARKS):
                through = gates.distance[gate, landmark] + rest
                scratch.goal_distance[landmark] = min(scratch.goal_distance[landmark], through)
    first_goal = aim_overland(graph, goals[0])
    scratch.state[_SLACK] = 0
    for goal in goals:
        scratch.state[_SLACK] = max(scratch.state[_SLACK], estimate(graph, first_goal, goal))
    for index in range(scratch.state[_SEEN]):
        scratch.label[scratch.seen[index]] = 0
    scratch.label[NO_GATE], scratch.state[_SEEN], scratch.state[GATES_EXPANDED] = OPEN, 0, 0
    scratch.state[_BEST_COST], scratch.state[_BEST_GATE] = cost_of(search, start), NO_GATE
    restart(search.queue, graph.least_step // 2)


@routine
def _unpack(graph: Graph, gates: Gates, search: Search, scratch: GateSearch, start: int) -> int:
    """Write the cells of the route found into `path`, in no set order, and give their number."""
    gate, scratch.state[MOST_SLACK] = wide(scratch.state[_BEST_GATE]), 0
    count = trace(graph, search, start if gate == NO_GATE else wide(gates.gate[gate, NODE]), 0)
    while gate != NO_GATE:
        gate, taken = wide(scratch.parent[gate, 0]), wide(scratch.parent[gate, 1])
        source = start if gate == NO_GATE else wide(gates.gate[gate, NODE])
        tree = scratch.start_tree if gate == NO_GATE else gates.tree[gate]
        node = exit_node(gates, source >> CHUNK_BITS, taken)
        scratch.state[MOST_SLACK] = max(scratch.state[MOST_SLACK], exit_slack(gates, source >> CHUNK_BITS, taken))
        while True:
            search.path[count] = node
            count += 1
            if node == source:
                break
            node += tree[node & (CHUNK - 1)] - (node & (CHUNK - 1))
    return count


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
    fresh: bool,
) -> int:
    """Find the cheapest route over gates, and leave PATH_LENGTH of its cells in `path`. Ends as `advance` does."""
    usable = 0
    for landmark in range(LANDMARKS):
        usable += valid[landmark]
    aim = aim_at(graph, NO_NODE if usable >= 4 else goals[0], False)
    queue, state = search.queue, scratch.state
    if fresh:
        _open_ends(graph, gates, search, scratch, valid, start, goals)
        _relax_edges(graph, gates, search, scratch, aim, NO_GATE, start >> CHUNK_BITS, scratch.start_costs)
    while least_key(queue) <= state[_BEST_COST]:
        gate, label = front(queue)
        if label != scratch.label[gate]:
            pop(queue)
            continue
        node = wide(gates.gate[gate, NODE])
        if search.state[EXPANDED] >= pause_at:
            return PAUSED
        if not gates.gate[gate, BUILT]:
            search.state[NEEDED] = node
            return NEEDS_PATCH
        pop(queue)
        search.state[EXPANDED] += 1
        state[GATES_EXPANDED] += 1
        # The first test only spares most gates a cache miss.
        if state[_FIRST_FENCED] <= node <= state[_LAST_FENCED] and search.label[node] != 0:
            total = label - OPEN + cost_of(search, node)
            if total < state[_BEST_COST] or (
                total == state[_BEST_COST] and _comes_first(graph, gates, gate, wide(state[_BEST_GATE]))
            ):
                state[_BEST_COST], state[_BEST_GATE] = total, gate
        _relax_edges(
            graph, gates, search, scratch, aim, gate, node >> CHUNK_BITS, gates.words[gates.gate[gate, START] :]
        )
    state[PATH_LENGTH] = 0 if state[_BEST_COST] >= NO_COST else _unpack(graph, gates, search, scratch, start)
    clear(search)
    # Refining here spares threads a turn of the GIL. A lazy world has to load the tube first.
    if state[PATH_LENGTH] > SHORT and not graph.lazy:
        state[REFINED_LENGTH], state[REFINED_COST] = refine(graph, search, state[PATH_LENGTH], start, goals)
    return FINISHED
