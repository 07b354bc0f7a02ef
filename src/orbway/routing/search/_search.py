"""The one search over cells. It is A* or Dijkstra, forward or backward, open or confined, timed or not.

It keeps no parents. Every node that could lie on a cheapest route is expanded, and the route is then read
off the costs, taking the first step that fits. So a tie is settled by the cells' directions alone, never by
the heuristic or the order of the queue.

Nodes are expanded a batch at a time, in short loops with no branch that depends on the data. Cache misses
then overlap, and they are most of the cost.
"""

import math

import numpy as np

from orbway.base._arrays import Floats, Int32s, Ints, sparse_zeros
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import (
    EVEN,
    IRREGULAR,
    LEVEL_EDGES,
    OTHER_EDGES,
    PATTERN,
    Graph,
    is_ready,
    next_step,
    node_beside,
    step_weight,
)
from orbway.routing.graph._passage import after_step, is_timed
from orbway.routing.search._heuristic import Heuristic, estimate, heuristic_to
from orbway.routing.search._labels import SIGN, UNREACHED, UNREACHED_INSIDE, cost_in, extended, label_of
from orbway.routing.search._landmarks import Aim, landmark_bound, no_aim, prefetch_distances
from orbway.routing.search._queue import Queue, least_key, make_queue, push, restart, take_batch
from orbway.routing.search._rings import Rings, make_rings, ring_estimate
from orbway.runtime._intrinsics import bits_to_float, float_to_bits, prefetch
from orbway.runtime._kernels import brief_kernel, inline, kernel, lowest_bit, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, NO_NODE, SIDE

NO_PAUSE = 2**62
_BATCH = 128
_LEAST_BATCH = 48
"""Friction can spread keys so widely that a bucket holds one node. A large search then takes several at once."""
_LEAST_CONFINED = 6
"""So does a confined search, which has few nodes to expand twice."""
LARGE = 1 << 17
"""A search that has touched so many nodes takes batches of that full size."""

# How a search's kernel ends. It has PAUSED if it reached `pause_at`, or if it wants chunks.
FINISHED, PAUSED = range(2)
# The entries of `Search.state`.
TOUCHED, EXPANDED, RINGED, _CONFINED, _INWARD, WAITING, _SETTLED, GUIDED = range(8)


class Search(Struct):
    """One thread's scratch."""

    label: Ints
    touched: Int32s
    """The nodes whose label isn't UNREACHED."""
    path: Int32s
    batch: Int32s
    offered: Ints
    """Nodes. While they are priced, the bits from 32 up are the step's direction and its place in `batch`."""
    offer: Ints
    key: Floats
    queue: Queue
    rings: Rings
    """They take the place of the heuristic while the state is RINGED."""
    aim: Aim
    """Its landmarks sharpen either while the state is GUIDED."""
    state: Ints


def make_search(nodes: int, queue_capacity: int, is_sparse: bool) -> Search:
    zeros = sparse_zeros if is_sparse else np.zeros
    return Search(
        zeros(nodes, np.int64),
        zeros(nodes + 1, np.int32),
        zeros(nodes + CHUNK, np.int32),
        np.zeros(_BATCH, np.int32),
        np.zeros(_BATCH * DIRECTIONS + 1, np.int64),
        np.zeros(_BATCH * DIRECTIONS + 1, np.int64),
        np.zeros(_BATCH * DIRECTIONS),
        make_queue(queue_capacity, nodes // 2),
        make_rings(nodes // CHUNK),
        no_aim(),
        np.zeros(16, np.int64),
    )


@inline
def cost_of(search: Search, node: int) -> float:
    """The best cost found for `node`, or inf."""
    return cost_in(wide(search.label[unsigned(node)]))


@routine
def clear(search: Search) -> None:
    for index in range(search.state[TOUCHED]):
        search.label[unsigned(search.touched[index])] = UNREACHED
    search.state[TOUCHED] = 0


@inline
def set_label(search: Search, node: int, label: int) -> None:
    search.touched[unsigned(search.state[TOUCHED])] = node
    search.state[TOUCHED] += search.label[unsigned(node)] == UNREACHED
    search.label[unsigned(node)] = label


@inline
def admit(search: Search, node: int) -> None:
    """Let the next confined search visit `node`."""
    set_label(search, node, UNREACHED_INSIDE)


@inline
def begin(graph: Graph, search: Search, heuristic: Heuristic, confined: bool, inward: bool) -> None:
    """Start a search, which follows steps backward if `inward`, as a confined one must. `add_source` comes next."""
    search.state[_CONFINED], search.state[_INWARD] = SIGN if confined else 0, inward
    search.state[WAITING] = search.state[_SETTLED] = search.state[RINGED] = search.state[GUIDED] = 0
    # Without a heuristic, buckets no wider than a step never need a node expanded twice.
    restart(search.queue, graph.least_step / (2 if heuristic.straight else 1))


@inline
def _improves(label: int, before: int, confined: int) -> bool:
    """With the sign bits flipped by `confined`, UNREACHED is the lowest label and can't be improved on."""
    return label ^ confined < before ^ confined


@inline
def _stepped(
    graph: Graph, node: int, other: int, edge: int, back: bool, weight: float, label: int, inward: bool
) -> int:
    """What `label` becomes by the step along an edge of `node`, or `back` along it. UNREACHED if that is too late."""
    if not is_timed(graph, inward):
        return extended(label, weight)
    cost = after_step(graph, node, other, edge, back, weight, cost_in(label), inward)
    return max(label_of(cost), label + 1) if cost < math.inf else UNREACHED


@inline
def unguided_bound(graph: Graph, search: Search, heuristic: Heuristic, node: int) -> float:
    is_ringed = search.state[RINGED]
    return ring_estimate(graph, search.rings, heuristic, node) if is_ringed else estimate(graph, heuristic, node)


@inline
def bound_at(graph: Graph, search: Search, heuristic: Heuristic, node: int) -> float:
    bound = unguided_bound(graph, search, heuristic, node)
    return max(bound, landmark_bound(search.aim, node)) if search.state[GUIDED] else bound


@routine
def _offer(graph: Graph, search: Search, heuristic: Heuristic, node: int, label: int) -> None:
    if _improves(label, search.label[node], search.state[_CONFINED]):
        set_label(search, node, label)
        push(search.queue, node, label, cost_in(label) + bound_at(graph, search, heuristic, node))


@inline
def add_source(graph: Graph, search: Search, heuristic: Heuristic, node: int, cost: float) -> None:
    _offer(graph, search, heuristic, node, label_of(cost))


@routine
def _relax_other_edges(graph: Graph, search: Search, heuristic: Heuristic, node: int, inward: bool) -> None:
    edge, other, weight = next_step(graph, node, wide(DIRECTIONS - 1), inward)
    while other != NO_NODE:
        label = _stepped(graph, node, other, edge, inward, weight, search.label[node], inward)
        if label != UNREACHED:
            _offer(graph, search, heuristic, other, label)
        edge, other, weight = next_step(graph, node, edge, inward)


@inline
def _list_offers(
    graph: Graph, search: Search, index: int, inward: bool, confined: int, offers: int, regular: bool
) -> int:
    """List the neighbours on its level that may be better reached through a node of the batch. Gives the new count.

    An offer is exact on EVEN ground without friction. Elsewhere it is a lower bound, which spares about half the
    steps their pricing.
    """
    node = wide(search.batch[unsigned(index)])
    mask, reached = wide(graph.edge_mask[unsigned(node)]), bits_to_float(search.label[unsigned(node)])
    paces, pattern = 0 if mask & EVEN and len(graph.friction) == 0 else DIRECTIONS, unsigned(mask >> PATTERN)
    own_cost = float(graph.cost[unsigned(node)])
    for direction in range(DIRECTIONS):
        other = node + graph.offsets[pattern, direction] if regular else node_beside(graph, node, direction)
        weight = graph.paces[unsigned(paces + direction)] * (own_cost if inward else float(graph.cost[unsigned(other)]))
        through = float_to_bits(reached - weight)
        search.offered[unsigned(offers)] = other | (index * DIRECTIONS + direction) << 32
        search.offer[unsigned(offers)] = through
        offers += wide(_improves(through, search.label[unsigned(other)], confined)) & (mask >> direction)
    return offers


@inline
def _list_batch(graph: Graph, search: Search, count: int, inward: bool, confined: int) -> tuple[int, int, int]:
    """Gives the number of offers, and the bits that any and that all of the batch's edge masks have."""
    offers, in_any, in_all, irregular = 0, 0, EVEN, False
    for index in range(count):
        mask = wide(graph.edge_mask[unsigned(search.batch[index])])
        in_any, in_all, irregular = in_any | mask, in_all & mask, irregular | (mask >> PATTERN == IRREGULAR)
    # Each call with constants is compiled to a loop of its own, with no branch in it.
    for index in range(count):
        if irregular and graph.edge_mask[unsigned(search.batch[index])] >> PATTERN == IRREGULAR:
            offers = _list_offers(graph, search, index, inward, confined, offers, False)
        elif inward:
            offers = _list_offers(graph, search, index, True, confined, offers, True)
        else:
            offers = _list_offers(graph, search, index, False, 0, offers, True)
    return offers, in_any, in_all


@inline
def _price_offers(graph: Graph, search: Search, inward: bool, offers: int, timed: bool) -> int:
    """Gives the number of offers that are left without those by a step that is barred this way, or too late."""
    kept = 0
    for index in range(offers):
        step, other = search.offered[index] >> 32, search.offered[index] & 0xFFFFFFFF
        node = wide(search.batch[unsigned(step >> 3)])
        direction, label = step & (DIRECTIONS - 1), wide(search.label[unsigned(node)])
        weight = step_weight(graph, node, other, direction, inward)
        label = (
            _stepped(graph, node, other, direction, inward, weight, label, inward) if timed else extended(label, weight)
        )
        search.offered[unsigned(kept)], search.offer[unsigned(kept)] = other, label
        kept += (weight < math.inf) & (label != UNREACHED)
    return kept


@routine
def _price_timed_offers(graph: Graph, search: Search, inward: bool, offers: int) -> int:
    return _price_offers(graph, search, inward, offers, True)


@inline
def _accept_offers(graph: Graph, search: Search, heuristic: Heuristic, offers: int, priced: bool) -> None:
    """Give each node its best offer, and queue it."""
    touched, accepted = wide(search.state[TOUCHED]), 0
    for index in range(offers):
        node, label = search.offered[index] & 0xFFFFFFFF, search.offer[index]
        before = search.label[unsigned(node)]
        search.label[unsigned(node)] = min(before, label)
        search.touched[unsigned(touched)] = search.offered[unsigned(accepted)] = node
        search.offer[unsigned(accepted)] = label
        touched += before == UNREACHED
        accepted += label < before
    search.state[TOUCHED], best = touched, 0
    for index in range(accepted):
        node, label = search.offered[index], search.offer[index]
        search.offered[unsigned(best)], search.offer[unsigned(best)] = node, label
        best += label == search.label[unsigned(node)]
    for index in range(best if search.state[GUIDED] else 0):
        prefetch_distances(search.aim, wide(search.offered[index]))
    for index in range(best):
        node, label = wide(search.offered[index]), search.offer[index]
        prefetch(graph.edge_mask, node)
        prefetch(graph.cost, node)
        for row in (node - SIDE, node + SIDE):
            prefetch(search.label, row)
            if priced and len(graph.ground.double):
                prefetch(graph.ground.double, row)
            elif priced:
                prefetch(graph.ground.single, row)
        search.key[index] = bound_at(graph, search, heuristic, node) - bits_to_float(label)
    for index in range(best):
        push(search.queue, wide(search.offered[index]), search.offer[index], search.key[index])


@inline
def _prefetch_batch(graph: Graph, search: Search, count: int) -> None:
    """Over dear friction, nodes wait so long in the queue that what was fetched for them has left the cache."""
    for index in range(count):
        node = wide(search.batch[index])
        prefetch(graph.edge_mask, node)
        for row in (node - SIDE, node, node + SIDE):
            prefetch(search.label, row - 1)
            prefetch(search.label, row + 1)
            prefetch(graph.friction, row)
            prefetch(graph.cost, row)


@inline
def all_ready(graph: Graph, search: Search, count: int) -> bool:
    ready = True
    for index in range(0 if graph.complete else count):
        ready &= is_ready(graph, wide(search.batch[index]))
    return ready


@routine
def advance(graph: Graph, search: Search, heuristic: Heuristic, target: int, limit: float, pause_at: int) -> int:
    """Search on until `target`, or with NO_NODE every node, is settled or costs more than `limit`."""
    queue, state = search.queue, search.state
    inward, confined = state[_INWARD] != 0, wide(state[_CONFINED])
    while True:
        # A batch that had to wait for chunks goes on as it was, so that loading leaves no trace in a search.
        count, state[WAITING] = wide(state[WAITING]), 0
        if count == 0:
            key = least_key(queue)
            if key == math.inf or key > limit or (target != NO_NODE and key > cost_of(search, target)):
                return FINISHED
            if state[EXPANDED] >= pause_at:
                return PAUSED
            least = _LEAST_BATCH * min(state[TOUCHED], LARGE) // LARGE if len(graph.friction) else 0
            most = min(_BATCH, pause_at - state[EXPANDED])
            count = take_batch(queue, search.label, search.batch, _LEAST_CONFINED if confined else least, most)
            _prefetch_batch(graph, search, count if least and not confined else 0)
        if not all_ready(graph, search, count):
            state[WAITING] = count
            return PAUSED
        offers, in_any, in_all = _list_batch(graph, search, count, inward, confined)
        priced = in_all == 0 or len(graph.friction) > 0 or graph.timetable.applies
        if is_timed(graph, inward):
            offers = _price_timed_offers(graph, search, inward, offers)
        elif priced:
            offers = _price_offers(graph, search, inward, offers, False)
        _accept_offers(graph, search, heuristic, offers, priced)
        for index in range(count if in_any & OTHER_EDGES else 0):
            if graph.edge_mask[search.batch[index]] & OTHER_EDGES:
                _relax_other_edges(graph, search, heuristic, wide(search.batch[index]), inward)
        state[EXPANDED] += count


@routine
def _timed_to(graph: Graph, node: int, other: int, edge: int, weight: float, label: int, inward: bool) -> int:
    return _stepped(graph, node, other, edge, not inward, weight, label, inward)


@inline
def _stepped_to(graph: Graph, node: int, other: int, edge: int, weight: float, label: int, inward: bool) -> int:
    """What `node` gets from the `label` at the other end of one of its edges."""
    if graph.timetable.applies:
        return _timed_to(graph, node, other, edge, weight, label, inward)
    return extended(label, weight)


@routine
def best_step(graph: Graph, labels: Ints, node: int, inward: bool, after: int) -> tuple[int, int]:
    """Of the edges numbered above `after`, the one that gives `node` the lowest label: its other end, and that label.

    The end is NO_NODE if none comes from a lower label than the node has.
    """
    best, lowest = wide(NO_NODE), wide(UNREACHED)
    edge, other, weight = next_step(graph, node, after, not inward)
    while other != NO_NODE:
        before = wide(labels[other])
        label = _stepped_to(graph, node, other, edge, weight, before, inward) if before < labels[node] else UNREACHED
        if label < lowest:
            best, lowest = other, label
        edge, other, weight = next_step(graph, node, edge, not inward)
    return best, lowest


@inline
def best_other_edge(graph: Graph, labels: Ints, node: int, inward: bool) -> tuple[int, int]:
    """`best_step`, among ladders, ramps, links and drops."""
    return best_step(graph, labels, node, inward, wide(DIRECTIONS - 1))


@inline
def previous_node(graph: Graph, labels: Ints, node: int, inward: bool) -> int:
    """The node before `node` on a cheapest way from the sources, in a search that went `inward` or not.

    Where time counts down, all steps tie at a cell that closes early. The one that leaves most time is then taken.
    """
    label, edges = labels[unsigned(node)], wide(graph.edge_mask[unsigned(node)]) & LEVEL_EDGES
    best, least = wide(NO_NODE), label
    while edges:
        other = node_beside(graph, node, lowest_bit(edges))
        before, edges, direction = labels[unsigned(other)], edges & (edges - 1), lowest_bit(edges)
        if before < least:
            weight = step_weight(graph, node, other, direction, not inward)
            if _stepped_to(graph, node, other, wide(direction), weight, wide(before), inward) == label:
                best, least, edges = other, before, edges if graph.timetable.horizon else 0
    if best != NO_NODE:
        return best
    other, lowest = best_other_edge(graph, labels, node, inward)
    return other if lowest == label else wide(NO_NODE)


@routine
def trace(graph: Graph, labels: Ints, inward: bool, node: int, path: Int32s, count: int) -> int:
    """Write the way from the settled `node` to its source into `path` from `count`, and give the new count.

    It stops at a node whose chunk it wants, which is then the last in `path`.
    """
    while node != NO_NODE:
        path[count] = node
        count += 1
        node = previous_node(graph, labels, node, inward) if is_ready(graph, node) else NO_NODE
    return count


@routine
def drain(search: Search, held: int) -> int:
    """Empty the queue into `path`, after the `held` nodes of the batch, and give the number of them all."""
    waiting, count = search.path, held
    for index in range(held):
        waiting[index] = search.batch[index]
    while least_key(search.queue) < math.inf:
        count += take_batch(search.queue, search.label, waiting[count:], 0, len(waiting) - count)
    return count


@inline
def reverse(path: Int32s, count: int) -> None:
    for index in range(count // 2):
        path[index], path[unsigned(count - 1 - index)] = path[unsigned(count - 1 - index)], path[index]


@kernel
def run_search(
    graph: Graph, search: Search, sources: Ints, costs: Floats, targets: Ints, inward: bool, limit: float, pause_at: int
) -> int:
    """An open search that settles all `targets`, or everything if there are none. One target makes it A*.

    The sources start at `costs`, or at 0 if that is empty. With no sources, a paused search goes on.
    """
    heuristic = heuristic_to(graph, targets[0] if len(targets) == 1 else NO_NODE, inward)
    if len(sources):
        clear(search)
        begin(graph, search, heuristic, False, inward)
        for index, source in enumerate(sources):
            add_source(graph, search, heuristic, source, costs[index] if len(costs) else 0.0)
    while search.state[_SETTLED] < max(1, len(targets)):
        target = targets[search.state[_SETTLED]] if len(targets) else NO_NODE
        if advance(graph, search, heuristic, target, limit, pause_at) == PAUSED:
            return PAUSED
        search.state[_SETTLED] += 1
    return FINISHED


@kernel
def suspend(search: Search) -> int:
    """List in `path` the nodes that a search has yet to expand, and give their number. With its labels, that is all."""
    return drain(search, wide(search.state[WAITING]))


@kernel
def resume(graph: Graph, search: Search, waiting: Int32s, targets: Ints, inward: bool) -> None:
    """Queue what `suspend` listed, so that `run_search` can go on. It may be toward another target."""
    heuristic = heuristic_to(graph, targets[0] if len(targets) == 1 else NO_NODE, inward)
    begin(graph, search, heuristic, False, inward)
    for node in waiting:
        label = search.label[node]
        push(search.queue, wide(node), label, cost_in(label) + estimate(graph, heuristic, wide(node)))


@kernel
def descend(graph: Graph, labels: Ints, node: int, path: Int32s) -> tuple[int, float]:
    """As `trace` after a backward search, on steps that may have changed since. Also gives the way's weight now."""
    count, weight = 0, 0.0
    while node != NO_NODE:
        path[count], count = node, count + 1
        node, label = best_step(graph, labels, node, True, wide(-1)) if is_ready(graph, node) else (wide(NO_NODE), 0)
        weight += 0.0 if node == NO_NODE else cost_in(label) - cost_in(labels[node])
    return count, weight


@brief_kernel
def take_path(graph: Graph, labels: Ints, inward: bool, node: int, path: Int32s, count: int) -> int:
    return trace(graph, labels, inward, node, path, count)


@brief_kernel
def settled_below(search: Search) -> int:
    """The label under which none can improve, in a search with no heuristic."""
    return label_of(least_key(search.queue))


@brief_kernel
def wipe(search: Search) -> None:
    clear(search)
