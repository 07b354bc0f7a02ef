"""HPA*'s search from gate to gate.

Like the search over cells it expands a batch at a time, so that the cache misses of costs and landmarks overlap.
"""

import math

import numpy as np

from orbway.base._arrays import Array, Bools, Floats, Int32s, Ints, grown
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import Graph, has_edge, level_step, node_beside
from orbway.routing.hierarchy._blocks import stays_in_patch, unit_of
from orbway.routing.hierarchy._gates import (
    AT_EXIT,
    BUILT,
    FAR,
    NO_GATE,
    Gates,
    block_at,
    blocks_in,
    first_cost,
    is_built,
    list_feeders,
    way_to_exit,
)
from orbway.routing.hierarchy._landmarks import LANDMARKS
from orbway.routing.hierarchy._regions import NO_ROW, region_at
from orbway.routing.search._heuristic import Heuristic, estimate, heuristic_to, no_heuristic, overland_to
from orbway.routing.search._labels import UNREACHED, cost_in, label_of
from orbway.routing.search._landmarks import SHADE
from orbway.routing.search._queue import least_key, push, restart, take_batch
from orbway.routing.search._search import (
    EXPANDED,
    FINISHED,
    NO_PAUSE,
    PAUSED,
    TOUCHED,
    Search,
    add_source,
    admit,
    advance,
    begin,
    clear,
    cost_of,
)
from orbway.runtime._intrinsics import LANES, bits_to_float, float_to_bits, lanes_that_match, prefetch
from orbway.runtime._kernels import inline, lowest_bit, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.runtime._worklist import enlist
from orbway.store._layout import CHUNK, NO_NODE, node_rank

_BATCH, _BUCKET_STEPS = 32, 4
_LEAST_LANDMARKS = 4
_FLOAT32_MARGIN = 1 - 1e-4
"""Edges are float32 sums, which may fall this far below what the heuristic counts on."""
REGIONS_FROM = 384
"""In cell widths. Between nearer ends, regions save less than it takes to rebuild one after an edit."""
_GATES_FOR_SHORTCUT = 4
"""A step across a region spares about so many across chunks."""
_IMPROVED_ROOM = 1024
_MANY_EDGES, _LEAST_LEAD = 24, 1 / 32
_CHUNK_REACH = 34
"""No way across a chunk and over its border brings the goal so many cell widths closer."""

# The entries of `GateSearch.state`, and then those of `GateSearch.costs`.
WORK, BEST_GATE, _SEEN, _BOUNDED, _WAITING, _SEARCHES, _SHORTCUTS, _GUIDED, _FIRST_CONFINED, _LAST_CONFINED = range(10)
BEST_COST, _GOALS_APART, _FIRST_KEY, _KEY, _SHORTCUTS_FROM = range(5)

VISIT = np.dtype([("rank", np.int64), ("bound", np.float32), ("parent", np.int32)], align=True)
"""What a search knows of a gate, beside its label: its exit's `node_rank` once it is expanded, a lower bound on the
way from it to a goal, and the gate before it."""


class GateSearch(Struct):
    """One thread's scratch. The start of a route stands in as NO_GATE."""

    label: Ints
    visit: Array
    seen: Int32s
    chain: Int32s
    """Room for the gates of a route."""
    holds_goal: Ints
    """[region] is the number of the last search that had a goal in it."""
    edges: Ints
    """[place in the batch] is the first gate that its edges lead to, their number, where their costs start, and
    whether they cross a mere chunk."""
    improved: Ints
    improved_to: Ints
    """Gates and their labels, until they are queued. The first also serves as room for the feeders of a chunk."""
    start_costs: Array
    goal_distance: Array
    """[landmark], or -FAR for one that isn't to be used."""
    state: Ints
    """[WORK] counts the gates that searches would have expanded without regions."""
    costs: Floats


def make_gate_search() -> GateSearch:
    """It has to be `fitted` to a hierarchy."""
    return GateSearch(
        label=np.zeros(0, np.int64),
        visit=np.zeros(0, VISIT),
        seen=np.zeros(0, np.int32),
        chain=np.zeros(0, np.int32),
        holds_goal=np.zeros(0, np.int64),
        edges=np.zeros((_BATCH, 4), np.int64),
        improved=np.zeros(0, np.int64),
        improved_to=np.zeros(0, np.int64),
        start_costs=np.zeros(0, np.float32),
        goal_distance=np.zeros(LANDMARKS, np.float32),
        state=np.zeros(16, np.int64),
        costs=np.where(np.arange(8) == _SHORTCUTS_FROM, REGIONS_FROM, 0.0),
    )


def fitted(scratch: GateSearch, gates: Gates, most_exits: int) -> GateSearch:
    """It keeps its contents as it grows with the hierarchy."""
    by_gate, by_exit = len(gates.exit) + LANES, most_exits + _IMPROVED_ROOM
    if len(scratch.label) >= by_gate and len(scratch.improved) >= by_exit:
        return scratch
    sizes = dict.fromkeys(("label", "visit", "seen", "chain"), by_gate) | {"holds_goal": len(gates.region)}
    sizes |= dict.fromkeys(("improved", "improved_to", "start_costs"), by_exit)
    return scratch.replaced(**{name: grown(getattr(scratch, name), size) for name, size in sizes.items()})


@inline
def _overland(graph: Graph, scratch: GateSearch, heuristic: Heuristic, node: int) -> float:
    return float(max(0.0, estimate(graph, heuristic, node) * _FLOAT32_MARGIN - scratch.costs[_GOALS_APART]))


@inline
def _bound(graph: Graph, gates: Gates, scratch: GateSearch, heuristic: Heuristic, gate: int) -> float:
    """No way from `gate` to a goal costs less."""
    if heuristic.straight:
        return _overland(graph, scratch, heuristic, wide(gates.exit[unsigned(gate)].target))
    # The bits of positive floats compare as they do, and the greatest of integers is found in vectors.
    most, row = np.int32(0), unsigned(gates.original[unsigned(gate)])
    for landmark in range(LANDMARKS):
        apart = np.float32(scratch.goal_distance[landmark] - gates.distance[row, landmark])
        most = max(most, apart.view(np.int32))
    return np.float64(np.int32(most).view(np.float32) * SHADE)


@inline
def _comes_first(gates: Gates, scratch: GateSearch, gate: int, other: int) -> bool:
    """Settles ties by coordinates, so that the route doesn't depend on the landmarks or on when chunks were built."""
    rank, other_rank = scratch.visit[unsigned(gate)].rank, scratch.visit[unsigned(other)].rank
    if rank != other_rank:
        return bool(rank < other_rank)
    original, other_original = gates.original[gate], gates.original[other]
    return bool(original < other_original or (original == other_original and original == gate))


@routine
def _relax_edges(
    gates: Gates, scratch: GateSearch, gate: int, first: int, costs: Array, limit: float, improved: int
) -> tuple[int, int]:
    """Offer the gates from `first` the way through one, by edges under `limit`.

    Gives the new number of those that are `improved`, and 0 unless a dearer edge is left that matters.
    """
    label, seen = wide(scratch.label[unsigned(gate)]), wide(scratch.state[_SEEN])
    reached, left = bits_to_float(label), 0
    for lane in range(0, len(costs), LANES):
        matches, cheap = lanes_that_match(reached, costs, lane, scratch.label, first + lane, limit)
        matches &= (1 << min(len(costs) - lane, LANES)) - 1
        matches, left = matches & cheap, left | matches & ~cheap
        while matches:
            index = lane + lowest_bit(matches)
            matches &= matches - 1
            target = unsigned(first + index)
            through, before = max(float_to_bits(reached - costs[unsigned(index)]), label + 1), scratch.label[target]
            if through < before:
                scratch.seen[unsigned(seen)] = scratch.improved[unsigned(improved)] = target
                scratch.label[target] = scratch.improved_to[unsigned(improved)] = through
                scratch.visit[target].parent = gate
                seen, improved = seen + (before == UNREACHED), improved + 1
            elif through == before and _comes_first(gates, scratch, gate, wide(scratch.visit[target].parent)):
                scratch.visit[target].parent = gate
    for index in range(scratch.state[_SEEN], seen):
        row = wide(gates.original[unsigned(scratch.seen[unsigned(index)])]) * LANDMARKS
        prefetch(gates.distance, row)
        prefetch(gates.distance, row + LANDMARKS // 2)
    scratch.state[_SEEN] = seen
    return improved, left


@routine
def _queue_improved(
    graph: Graph, gates: Gates, search: Search, scratch: GateSearch, heuristic: Heuristic, improved: int
) -> None:
    for gate in scratch.seen[scratch.state[_BOUNDED] : scratch.state[_SEEN]]:
        prefetch(gates.exit, wide(gate))
        scratch.visit[unsigned(gate)].bound = _bound(graph, gates, scratch, heuristic, wide(gate))
    scratch.state[_BOUNDED], best = scratch.state[_SEEN], 0
    for index in range(improved):
        gate, label = scratch.improved[unsigned(index)], scratch.improved_to[unsigned(index)]
        scratch.improved[unsigned(best)] = gate
        best += label == scratch.label[unsigned(gate)]
    for gate in scratch.improved[:best]:
        label = wide(scratch.label[unsigned(gate)])
        push(search.queue, gate, label, scratch.visit[unsigned(gate)].bound - bits_to_float(label))


@inline
def _cross_from_start(graph: Graph, gates: Gates, scratch: GateSearch, start: int) -> None:
    block = block_at(graph, gates, start)
    for index in range(block.count):
        prefetch(gates.tree, (block.first + index) * CHUNK + (start & (CHUNK - 1)))
    for index in range(block.count):
        gate, node, cost = block.first + index, start, 0.0
        direction = way_to_exit(graph, gates, gate, node)
        while direction < AT_EXIT:
            node, weight = level_step(graph, node, direction, False)
            cost, direction = cost + weight, way_to_exit(graph, gates, gate, node)
        scratch.start_costs[index] = cost + gates.exit[gate].weight if direction == AT_EXIT else math.inf


@inline
def _bound_goals(graph: Graph, gates: Gates, search: Search, scratch: GateSearch, chunk: int) -> None:
    """Lower the goals' distances from the landmarks to those by the gates that lead into one of their chunks."""
    for feeder in scratch.improved[: list_feeders(graph, chunk, scratch.improved)]:
        for number in blocks_in(graph, feeder):
            block = gates.block[number]
            for gate in range(block.first, block.first + block.count):
                if unit_of(graph, wide(gates.exit[gate].target)) == chunk:
                    rest = np.float32(cost_of(search, wide(gates.exit[gate].target)))
                    for landmark in range(LANDMARKS):
                        through = (gates.distance[gate, landmark] + rest) * SHADE
                        scratch.goal_distance[landmark] = min(scratch.goal_distance[landmark], through)


@inline
def _admit_block(graph: Graph, search: Search, goal: int) -> None:
    """Admit the cells that may lead to a goal within its block."""
    done, first = wide(search.state[TOUCHED]), goal & -CHUNK
    for node in range(goal, goal + 1) if graph.stepped else range(first, first + CHUNK):
        admit(search, node)
    while graph.stepped and done < search.state[TOUCHED]:
        node, done = wide(search.touched[done]), done + 1
        for direction in range(DIRECTIONS):
            other = node_beside(graph, node, direction) if has_edge(graph, node, direction) else node
            if search.label[other] == UNREACHED and stays_in_patch(graph, node, other):
                admit(search, other)


@inline
def _heuristic(graph: Graph, scratch: GateSearch, goals: Ints) -> Heuristic:
    return heuristic_to(graph, NO_NODE if scratch.state[_GUIDED] else wide(goals[0]), False)


@inline
def _open_goals(graph: Graph, gates: Gates, search: Search, scratch: GateSearch, valid: Bools, goals: Ints) -> None:
    """Leave the cost to the nearest goal as the labels of the goals' chunks."""
    state, first_goal = scratch.state, overland_to(graph, wide(goals[0]))
    state[_FIRST_CONFINED], state[_LAST_CONFINED], scratch.costs[_GOALS_APART] = len(graph.cost), 0, 0
    for goal in goals:
        scratch.costs[_GOALS_APART] = max(scratch.costs[_GOALS_APART], estimate(graph, first_goal, goal))
        if state[_SHORTCUTS]:
            scratch.holds_goal[region_at(graph.layout, goal)[0]] = state[_SEARCHES]
        if search.label[goal] == UNREACHED and (graph.cost[goal] or not graph.stepped):
            _admit_block(graph, search, goal)
    admitted = search.touched[: search.state[TOUCHED]]
    for node in admitted:
        state[_FIRST_CONFINED] = min(state[_FIRST_CONFINED], node)
        state[_LAST_CONFINED] = max(state[_LAST_CONFINED], node + 1)
    begin(graph, search, no_heuristic(), True, True)
    for goal in goals:
        add_source(graph, search, no_heuristic(), goal, 0.0)
    advance(graph, search, no_heuristic(), wide(NO_NODE), math.inf, wide(NO_PAUSE))
    usable = 0
    for landmark in range(LANDMARKS):
        scratch.goal_distance[landmark] = FAR if valid[landmark] else -FAR
        usable += valid[landmark]
    state[_GUIDED] = usable >= _LEAST_LANDMARKS
    unit = -1
    for index in range(0, len(admitted) if state[_GUIDED] else 0, 1 if graph.stepped else CHUNK):
        if unit != unit_of(graph, wide(admitted[index])):
            unit = unit_of(graph, wide(admitted[index]))
            _bound_goals(graph, gates, search, scratch, unit)


@routine
def begin_gates(
    graph: Graph, gates: Gates, search: Search, scratch: GateSearch, start: int, goals: Ints, widths: float
) -> None:
    """Start a search from a cell whose chunk is built. The nearest goal is so many cell `widths` away."""
    state, block = scratch.state, block_at(graph, gates, start)
    for index in range(state[_SEEN]):
        scratch.label[scratch.seen[index]] = UNREACHED
    state[_SEEN] = state[_BOUNDED] = state[_WAITING] = 0
    state[_SEARCHES] += 1
    state[_SHORTCUTS] = widths > scratch.costs[_SHORTCUTS_FROM] and len(gates.region) > 0
    clear(search)
    _cross_from_start(graph, gates, scratch, start)
    _open_goals(graph, gates, search, scratch, gates.valid, goals)
    scratch.label[NO_GATE], scratch.visit[NO_GATE].rank = label_of(0.0), -1
    scratch.costs[BEST_COST], state[BEST_GATE], scratch.costs[_FIRST_KEY] = cost_of(search, start), NO_GATE, math.inf
    restart(search.queue, graph.least_step * _BUCKET_STEPS)
    costs = scratch.start_costs[: block.count]
    improved = _relax_edges(gates, scratch, wide(NO_GATE), wide(block.first), costs, math.inf, wide(0))[0]
    _queue_improved(graph, gates, search, scratch, _heuristic(graph, scratch, goals), improved)


@inline
def _find_edges(graph: Graph, gates: Gates, scratch: GateSearch, index: int, node: int) -> int:
    """Note the edges from the cell that a gate leads to. Gives their worth as WORK, or 0 if they are wanted."""
    edges, work = scratch.edges[unsigned(index)], 1
    region, row = region_at(graph.layout, node) if scratch.state[_SHORTCUTS] else (0, NO_ROW)
    if row != NO_ROW and scratch.holds_goal[unsigned(region)] != scratch.state[_SEARCHES]:
        block = gates.region[unsigned(region)]
        if not block.built:
            enlist(gates.wanted, len(gates.block) + region)
            return 0
        if block.built == BUILT:
            edges[0], edges[1], edges[2] = block.first, block.count, block.costs + row * block.count
            work = _GATES_FOR_SHORTCUT
    if work == 1:
        if not is_built(graph, gates, node):
            return 0
        block = block_at(graph, gates, node)
        edges[0], edges[1], edges[2] = block.first, block.count, first_cost(graph, gates, block, node)
    edges[3] = work == 1
    for offset in range(0, edges[1] + LANES - 1, LANES):
        prefetch(gates.costs, edges[2] + min(offset, edges[1] - 1))
    return work


@inline
def _arrive(gates: Gates, search: Search, scratch: GateSearch, gate: int) -> None:
    state, node = scratch.state, wide(gates.exit[unsigned(gate)].target)
    # The first test only spares most gates a cache miss.
    if state[_FIRST_CONFINED] <= node < state[_LAST_CONFINED] and cost_of(search, node) < math.inf:
        total, best = cost_in(wide(scratch.label[gate])) + cost_of(search, node), scratch.costs[BEST_COST]
        if total < best or (total == best and _comes_first(gates, scratch, gate, wide(state[BEST_GATE]))):
            scratch.costs[BEST_COST], state[BEST_GATE] = total, gate


@routine
def _defer_dear_edges(graph: Graph, scratch: GateSearch, goal: int, gate: int, node: int) -> tuple[float, float]:
    """A key well ahead of the search, and a cost from which no edge of a gate matters until then.

    Beside a road, most gates of a chunk lie in dear land, and a route along the road never needs them.
    """
    # Over many decades of friction, a few of the least steps are lost in a key's rounding.
    lead = max(_CHUNK_REACH * graph.least_step, _LEAST_LEAD * scratch.costs[_KEY])
    key = 2 * scratch.costs[_KEY] - scratch.costs[_FIRST_KEY] + lead
    rest = _overland(graph, scratch, overland_to(graph, goal), node) - _CHUNK_REACH * graph.least_step
    return key, (key - cost_in(wide(scratch.label[gate])) - max(rest, 0.0)) / _FLOAT32_MARGIN


@routine
def advance_gates(graph: Graph, gates: Gates, search: Search, scratch: GateSearch, goals: Ints, pause_at: int) -> int:
    """Search on until BEST_GATE is the last of the cheapest route, whose weight is BEST_COST."""
    state, heuristic = scratch.state, _heuristic(graph, scratch, goals)
    while True:
        count, state[_WAITING] = wide(state[_WAITING]), 0
        if count == 0:
            key = least_key(search.queue)
            if key == math.inf or key > scratch.costs[BEST_COST]:
                return FINISHED
            if search.state[EXPANDED] >= pause_at:
                return PAUSED
            scratch.costs[_KEY], scratch.costs[_FIRST_KEY] = key, min(key, scratch.costs[_FIRST_KEY])
            most = min(_BATCH, pause_at - search.state[EXPANDED])
            count = take_batch(search.queue, scratch.label, search.batch, wide(0), most)
        work, ready = 0, True
        for index in range(count):
            taken = gates.exit[unsigned(search.batch[unsigned(index)])]
            worth = _find_edges(graph, gates, scratch, index, wide(taken.target))
            work, ready = work + worth, ready & (worth > 0)
            scratch.visit[unsigned(search.batch[unsigned(index)])].rank = node_rank(graph.layout, wide(taken.source))
        if not ready:
            state[_WAITING] = count
            return PAUSED
        improved = wide(0)
        for index in range(count):
            gate, edges = wide(search.batch[unsigned(index)]), scratch.edges[unsigned(index)]
            _arrive(gates, search, scratch, gate)
            later = limit = math.inf
            if edges[1] >= _MANY_EDGES and edges[3] and graph.links.first.size == 0:
                later, limit = _defer_dear_edges(graph, scratch, wide(goals[0]), gate, wide(gates.exit[gate].target))
            costs = gates.costs[edges[2] : edges[2] + edges[1]]
            improved, left = _relax_edges(gates, scratch, gate, edges[0], costs, limit, improved)
            if left:
                push(search.queue, gate, wide(scratch.label[gate]), later)
            if improved >= _IMPROVED_ROOM or index == count - 1:
                _queue_improved(graph, gates, search, scratch, heuristic, improved)
                improved = wide(0)
        search.state[EXPANDED] += count
        state[WORK] += work
