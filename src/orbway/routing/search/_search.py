"""The one search over cells. It is A* or Dijkstra, forward or backward, open or fenced in.

It keeps no parents. Every node that could lie on a cheapest route is expanded, and the route is then read
off the costs, taking the first way that fits. So a tie is settled by the cells' directions alone, never by
the heuristic or the order of the queue.

Nodes are expanded a bucket at a time, in short loops with no branch that depends on the data. Cache misses
then overlap, and they are most of the cost.
"""

from typing import NamedTuple

import numpy as np

from orbway._arrays import Int32s, Ints
from orbway._kernels import brief_kernel, inline, kernel, lowest_bit, routine, unsigned, wide
from orbway._prefetch import prefetch
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import (
    IRREGULAR,
    LEVEL_WAYS,
    NO_NODE,
    OTHER_WAYS,
    PATTERN,
    Graph,
    level_step,
    next_step,
    pace_row,
)
from orbway.routing.search._heuristic import Heuristic, aim_at, estimate
from orbway.routing.search._queue import NO_KEY, Queue, least_key, make_queue, push, restart, take_current
from orbway.store._terrain import CHUNK, CHUNK_BITS, SIDE, column_of

# A node's label is its cost plus a base, and a clean label is 0. Above the base OPEN, that 0 is too high to
# be a cost, so every node is free to visit. Above FENCED it is too low to improve on, so only the nodes that
# were given the label UNSEEN_INSIDE are.
OPEN = -(2**61)
FENCED = 2**61
UNSEEN_INSIDE = 2**62
NO_COST = 2**61
_BATCH = 128

# How `advance` ends.
FINISHED, PAUSED, NEEDS_PATCH = range(3)
# The entries of `Search.state`.
TOUCHED, EXPANDED, BASE, NEEDED, _INWARD = range(5)


class Search(NamedTuple):
    """One thread's scratch. Labels are all 0 between searches."""

    label: Ints
    touched: Int32s
    """The nodes whose label isn't 0."""
    path: Int32s
    batch: Int32s
    offered: Int32s
    offer: Ints
    queue: Queue
    state: Ints


def make_search(nodes: int, queue_capacity: int) -> Search:
    return Search(
        np.zeros(nodes, np.int64),
        np.zeros(nodes + 1, np.int32),
        np.zeros(nodes + CHUNK, np.int32),
        np.zeros(_BATCH, np.int32),
        np.zeros(_BATCH * DIRECTIONS + 1, np.int32),
        np.zeros(_BATCH * DIRECTIONS + 1, np.int64),
        make_queue(queue_capacity),
        np.zeros(16, np.int64),
    )


@inline
def cost_of(search: Search, node: int) -> int:
    """The best cost found for `node`, or NO_COST."""
    label = wide(search.label[unsigned(node)])
    return NO_COST if label == 0 else label - wide(search.state[BASE])


@routine
def clear(search: Search) -> None:
    for index in range(search.state[TOUCHED]):
        search.label[unsigned(search.touched[index])] = 0
    search.state[TOUCHED] = 0


@inline
def fence_in(search: Search, node: int) -> None:
    """Let the next fenced search visit `node`."""
    count = unsigned(search.state[TOUCHED])
    search.touched[count] = node
    search.state[TOUCHED] += search.label[unsigned(node)] == 0
    search.label[unsigned(node)] = UNSEEN_INSIDE


@inline
def _relabel(graph: Graph, search: Search, aim: Heuristic, node: int, label: int) -> None:
    search.touched[unsigned(search.state[TOUCHED])] = node
    search.state[TOUCHED] += search.label[unsigned(node)] == 0
    search.label[unsigned(node)] = label
    push(search.queue, node, label, label - search.state[BASE] + estimate(graph, aim, node))


@inline
def begin(graph: Graph, search: Search, aim: Heuristic, base: int, inward: bool) -> None:
    """Start a search, which follows steps backward if `inward`. `add_source` comes next."""
    search.state[BASE], search.state[_INWARD] = base, inward
    # Without a heuristic, buckets no wider than a step never need a node expanded twice.
    restart(search.queue, graph.least_step // (2 if aim.straight else 1))


@routine
def add_source(graph: Graph, search: Search, aim: Heuristic, node: int, cost: int) -> None:
    if search.state[BASE] + cost < search.label[node]:
        _relabel(graph, search, aim, node, wide(search.state[BASE]) + cost)


@routine
def _relax_other_ways(graph: Graph, search: Search, aim: Heuristic, node: int, inward: bool) -> None:
    way, other, cost = next_step(graph, node, DIRECTIONS, inward)
    while other != NO_NODE:
        if search.label[node] + cost < search.label[other]:
            _relabel(graph, search, aim, other, search.label[node] + cost)
        way, other, cost = next_step(graph, node, way + 1, inward)


@inline
def _offer_steps(graph: Graph, search: Search, node: int, inward: bool, offers: int) -> int:
    """List the neighbours on its level that are better reached through `node`. Gives the new number of offers."""
    ways, label = wide(graph.ways[unsigned(node)]), search.label[unsigned(node)]
    column = column_of(graph.layout, node)
    paces = graph.pace_in if inward else graph.pace_out
    row = unsigned(pace_row(ways, column))
    for direction in range(DIRECTIONS):
        other = node + graph.offsets[unsigned(ways >> PATTERN), direction]
        if ways >> PATTERN == IRREGULAR:
            other = node - column + max(wide(graph.layout.neighbor[unsigned(column), direction]), 0)
        through = label + wide(paces[row, direction]) * wide(graph.cost[unsigned(node if inward else other)])
        search.offered[unsigned(offers)], search.offer[unsigned(offers)] = other, through
        offers += wide(through < search.label[unsigned(other)]) & (ways >> direction)
    return offers


@inline
def _accept_offers(graph: Graph, search: Search, aim: Heuristic, offers: int) -> None:
    """Give each node its best offer, and queue it."""
    touched, accepted, base = wide(search.state[TOUCHED]), 0, wide(search.state[BASE])
    for index in range(offers):
        node, label = search.offered[index], search.offer[index]
        before = search.label[unsigned(node)]
        search.label[unsigned(node)] = min(before, label)
        search.touched[unsigned(touched)] = search.offered[unsigned(accepted)] = node
        search.offer[unsigned(accepted)] = label
        touched += before == 0
        accepted += label < before
    search.state[TOUCHED], best = touched, 0
    for index in range(accepted):
        node, label = search.offered[index], search.offer[index]
        search.offered[unsigned(best)], search.offer[unsigned(best)] = node, label
        best += label == search.label[unsigned(node)]
    for index in range(best):
        node, label = wide(search.offered[index]), search.offer[index]
        prefetch(graph.ways, node)
        prefetch(graph.cost, node)
        prefetch(search.label, node - SIDE)
        prefetch(search.label, node + SIDE)
        if graph.layout.shape.is_planet:
            prefetch(graph.pace_out, (node + 1) * DIRECTIONS)
        push(search.queue, node, label, label - base + estimate(graph, aim, node))


@routine
def _all_ready(graph: Graph, search: Search, count: int, key: int) -> bool:
    """Whether the tables of a batch are final. If not, it goes back in the queue."""
    for node in search.batch[:count]:
        if not graph.ready[column_of(graph.layout, wide(node)) >> CHUNK_BITS]:
            search.state[NEEDED] = node
            for waiting in search.batch[:count]:
                push(search.queue, wide(waiting), search.label[waiting], key)
            return False
    return True


@routine
def advance(graph: Graph, search: Search, aim: Heuristic, target: int, limit: int, pause_at: int) -> int:
    """Search on until `target`, or with NO_NODE every node, is settled or costs more than `limit`.

    It can be called again after it pauses, when EXPANDED reaches `pause_at`, or when it needs the patch of
    the node NEEDED.
    """
    queue, inward = search.queue, search.state[_INWARD] != 0
    while True:
        key = least_key(queue)
        if key == NO_KEY or key > limit or (target != NO_NODE and key > cost_of(search, target)):
            return FINISHED
        if search.state[EXPANDED] >= pause_at:
            return PAUSED
        count = take_current(queue, search.label, search.batch, min(_BATCH, pause_at - search.state[EXPANDED]))
        if graph.lazy and not _all_ready(graph, search, count, key):
            return NEEDS_PATCH
        offers = others = 0
        for index in range(count):
            node = wide(search.batch[index])
            offers = _offer_steps(graph, search, node, inward, offers)
            others |= wide(graph.ways[unsigned(node)])
        _accept_offers(graph, search, aim, offers)
        for index in range(count if others & OTHER_WAYS else 0):
            if graph.ways[search.batch[index]] & OTHER_WAYS:
                _relax_other_ways(graph, search, aim, wide(search.batch[index]), inward)
        search.state[EXPANDED] += count


@inline
def previous_node(graph: Graph, labels: Ints, node: int, inward: bool) -> int:
    """The node before `node` on a cheapest way from the sources, in a search that went `inward` or not."""
    label, ways = labels[unsigned(node)], wide(graph.ways[unsigned(node)]) & LEVEL_WAYS
    while ways:
        other, cost = level_step(graph, node, lowest_bit(ways), not inward)
        if labels[unsigned(other)] + cost == label:
            return other
        ways &= ways - 1
    way, other, cost = next_step(graph, node, DIRECTIONS, not inward)
    while other != NO_NODE and labels[other] + cost != label:
        way, other, cost = next_step(graph, node, way + 1, not inward)
    return other


@routine
def trace(graph: Graph, search: Search, node: int, start: int) -> int:
    """Write the way from the settled `node` to its source into `path` from `start`. Gives the index after."""
    inward = search.state[_INWARD] != 0
    while node != NO_NODE:
        search.path[start] = node
        start += 1
        at_source = search.label[node] == search.state[BASE]
        node = NO_NODE if at_source else previous_node(graph, search.label, node, inward)
    return start


@kernel
def run_search(
    graph: Graph,
    search: Search,
    sources: Ints,
    initial: Ints,
    targets: Ints,
    inward: bool,
    limit: int,
    pause_at: int,
    fresh: bool,
) -> int:
    """An open search that settles all `targets`, or everything if there are none. One target makes it A*.

    `initial` is empty, or the cost that each source starts with, which isn't negative.
    """
    aim = aim_at(graph, targets[0] if len(targets) == 1 else NO_NODE, inward)
    if fresh:
        clear(search)
        begin(graph, search, aim, OPEN, inward)
        for index, source in enumerate(sources):
            add_source(graph, search, aim, source, initial[index] if len(initial) else 0)
    for index in range(max(1, len(targets))):
        outcome = advance(graph, search, aim, targets[index] if len(targets) else NO_NODE, limit, pause_at)
        if outcome != FINISHED:
            return outcome
    return FINISHED


@brief_kernel
def take_path(graph: Graph, search: Search, node: int) -> int:
    """Trace from `node` into `path`, and give the number of nodes."""
    return trace(graph, search, node, 0)


@brief_kernel
def wipe(search: Search) -> None:
    clear(search)
