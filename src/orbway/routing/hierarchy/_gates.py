"""The abstract graph of HPA*, and the kernels that rebuild it chunk by chunk.

A gate is a cell that some exit leads to. It has an edge for each exit of its own chunk: across the chunk and
over the border, to the gate on the far side. Folding the border step in halves the nodes that a search
expands, and the two sides of a border needn't agree on anything. A gate keeps its number for as long as an
exit leads to it, so a rebuild leaves other chunks alone. Numbers start at 1.
"""

from typing import NamedTuple

from orbway._arrays import Bools, Bytes, Int32s, Ints
from orbway._kernels import inline, kernel, routine, wide
from orbway.routing.graph._graph import NO_NODE, Graph
from orbway.routing.hierarchy._exits import COST, FROM, SLACK, TO, Border, list_exits
from orbway.routing.search._heuristic import no_aim
from orbway.routing.search._queue import NO_KEY
from orbway.routing.search._search import (
    FENCED,
    NO_COST,
    Search,
    add_source,
    advance,
    begin,
    clear,
    cost_of,
    fence_in,
    previous_node,
)
from orbway.store._terrain import CHUNK, CHUNK_BITS

NO_GATE = 0
FAR = 2**30
"""The distance from a landmark that hasn't reached a gate."""

# The columns of `Gates.gate` and `Gates.chunk`. Both start with a block of `Gates.words`.
START, ROOM = 0, 1
EXITS = 2
"""A chunk's block is this many target gates, then as many exit cells, step costs and slacks."""
NODE, USERS, BUILT = 2, 3, 4
"""A gate's block is the cost of each of its edges, or NO_COST. A free gate's NODE is the next free gate."""
GATE_COLUMNS = 5
# The entries of `Gates.state`.
GATES_USED, WORDS_USED, FIRST_FREE = range(3)


class Gates(NamedTuple):
    gate_at: Int32s
    """[node]"""
    gate: Int32s
    chunk: Int32s
    words: Ints
    tree: Bytes
    """[gate, place in its chunk] is the place before it on the way from the gate to an exit."""
    distance: Int32s
    """[gate, landmark], in units of `1 << distance_shift`."""
    distance_shift: int
    unbuilt: Bools
    """[chunk] is set when a gate in it has no edges yet."""
    state: Ints


@inline
def _reserve(gates: Gates, table: Int32s, row: int, words: int) -> int:
    """A block of at least `words`. Rooms grow by half, so the blocks left behind stay a bounded waste."""
    if table[row, ROOM] < words:
        table[row, START], table[row, ROOM] = gates.state[WORDS_USED], max(words, table[row, ROOM] * 3 // 2)
        gates.state[WORDS_USED] += table[row, ROOM]
    return wide(table[row, START])


@inline
def _acquire(gates: Gates, node: int) -> int:
    gate = wide(gates.gate_at[node])
    if gate == NO_GATE:
        gate = wide(gates.state[FIRST_FREE])
        if gate == NO_GATE:
            gate = wide(gates.state[GATES_USED])
            gates.state[GATES_USED] += 1
        else:
            gates.state[FIRST_FREE] = gates.gate[gate, NODE]
        gates.gate_at[node], gates.gate[gate, NODE] = gate, node
        gates.unbuilt[node >> CHUNK_BITS] = True
        for landmark in range(gates.distance.shape[1]):
            gates.distance[gate, landmark] = FAR
    gates.gate[gate, USERS] += 1
    return gate


@inline
def _release(gates: Gates, gate: int) -> None:
    gates.gate[gate, USERS] -= 1
    if gates.gate[gate, USERS] == 0:
        gates.gate_at[gates.gate[gate, NODE]], gates.gate[gate, BUILT] = NO_GATE, 0
        gates.gate[gate, NODE], gates.state[FIRST_FREE] = gates.state[FIRST_FREE], gate


@kernel
def choose_exits(graph: Graph, gates: Gates, chunks: Ints, border: Border, exits: Ints) -> int:
    """Give chunks new exits, which voids their gates' edges. Gives how many there was room for."""
    for done, chunk in enumerate(chunks):
        count = list_exits(graph, chunk, True, border, exits)
        if gates.state[GATES_USED] + count > len(gates.gate) or gates.state[WORDS_USED] + 6 * count > len(gates.words):
            return done
        # New gates are taken before old ones are let go, so that those that stay keep their numbers.
        for index in range(count):
            exits[index, TO] = _acquire(gates, exits[index, TO])
        for index in range(gates.chunk[chunk, EXITS]):
            _release(gates, gates.words[gates.chunk[chunk, START] + index])
        start = _reserve(gates, gates.chunk, chunk, 4 * count)
        gates.chunk[chunk, EXITS] = count
        for index in range(count):
            gates.words[start + index] = exits[index, TO]
            gates.words[start + count + index] = exits[index, FROM]
            gates.words[start + 2 * count + index] = exits[index, COST]
            gates.words[start + 3 * count + index] = exits[index, SLACK]
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            if gates.gate_at[node] != NO_GATE:
                gates.gate[gates.gate_at[node], BUILT], gates.unbuilt[chunk] = 0, True
    return len(chunks)


@inline
def exit_node(gates: Gates, chunk: int, index: int) -> int:
    return wide(gates.words[gates.chunk[chunk, START] + gates.chunk[chunk, EXITS] + index])


@inline
def exit_slack(gates: Gates, chunk: int, index: int) -> int:
    return wide(gates.words[gates.chunk[chunk, START] + 3 * gates.chunk[chunk, EXITS] + index])


@routine
def fence_chunk(search: Search, chunk: int) -> None:
    if search.label[chunk * CHUNK] == 0:
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            fence_in(search, node)


@routine
def cross_chunk(graph: Graph, gates: Gates, search: Search, source: int, costs: Ints, tree: Bytes) -> None:
    """Find the cost from `source` through each exit of its chunk, and the tree of the ways there."""
    chunk = source >> CHUNK_BITS
    fence_chunk(search, chunk)
    begin(graph, search, no_aim(), FENCED, False)
    add_source(graph, search, no_aim(), source, 0)
    advance(graph, search, no_aim(), NO_NODE, NO_KEY, NO_KEY)
    for place in range(CHUNK):
        tree[place] = place
    count = wide(gates.chunk[chunk, EXITS])
    for index in range(count):
        node = exit_node(gates, chunk, index)
        costs[index] = cost_of(search, node)
        if costs[index] != NO_COST:
            costs[index] += gates.words[gates.chunk[chunk, START] + 2 * count + index]
            while node != source and tree[node & (CHUNK - 1)] == node & (CHUNK - 1):
                before = previous_node(graph, search.label, node, False)
                tree[node & (CHUNK - 1)] = before & (CHUNK - 1)
                node = before
    clear(search)


@kernel
def build_edges(graph: Graph, gates: Gates, search: Search, chunks: Ints) -> int:
    """Give the gates of chunks the edges that they lack. Gives how many chunks there was room for."""
    clear(search)
    for done, chunk in enumerate(chunks):
        count = wide(gates.chunk[chunk, EXITS])
        for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
            gate = wide(gates.gate_at[node])
            if gate != NO_GATE and not gates.gate[gate, BUILT]:
                if gates.state[WORDS_USED] + 2 * count > len(gates.words):
                    return done
                start = _reserve(gates, gates.gate, gate, count)
                cross_chunk(graph, gates, search, node, gates.words[start : start + count], gates.tree[gate])
                gates.gate[gate, BUILT] = 1
        gates.unbuilt[chunk] = False
    return len(chunks)
