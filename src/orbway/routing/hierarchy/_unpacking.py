"""From the gates that a search chose to the cells between them."""

from orbway.base._arrays import CACHE_LINE
from orbway.routing.graph._graph import Graph
from orbway.routing.hierarchy._gate_search import BEST_GATE, GateSearch
from orbway.routing.hierarchy._gates import NO_GATE, Gates, block_at, toward_exit
from orbway.routing.hierarchy._regions import first_hop, next_hop, region_at
from orbway.routing.search._search import Search, trace
from orbway.runtime._intrinsics import prefetch
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_NODE


@inline
def _prefetch_tree(gates: Gates, gate: int) -> None:
    for offset in range(0, CHUNK, CACHE_LINE):
        prefetch(gates.tree, gate * CHUNK + offset)


@inline
def _list_gates(graph: Graph, gates: Gates, scratch: GateSearch, start: int) -> int:
    """List the route's gates of chunks in `scratch.chain`, in order, and give their number; -1 if they don't fit."""
    chain, chosen, gate = scratch.chain, 0, wide(scratch.state[BEST_GATE])
    while gate != NO_GATE:
        chosen += 1
        chain[len(chain) - chosen] = gate
        _prefetch_tree(gates, gate)
        gate = wide(scratch.visit[gate].parent)
    count, node = 0, start
    for index in range(len(chain) - chosen, len(chain)):
        last = wide(chain[index])
        place = last - block_at(graph, gates, node).first
        if gates.original[last] != last:
            region, row = region_at(graph.layout, node)
            block = gates.region[region]
            place = first_hop(gates, block.costs + row * block.count + last - block.first)
        while True:
            if count > index:
                return -1
            chunk = node >> CHUNK_BITS
            chain[count] = gate = block_at(graph, gates, node).first + place
            _prefetch_tree(gates, gate)
            count, node = count + 1, wide(gates.exit[gate].target)
            if gate == gates.original[last]:
                break
            place = next_hop(gates, last, chunk, place)
    return count


@routine
def unpack(graph: Graph, gates: Gates, search: Search, scratch: GateSearch, start: int) -> tuple[int, float]:
    """Write the route's cells into `path`. Gives their number, or 0 if they don't fit, and its exits' most slack."""
    listed, node, count, slack = _list_gates(graph, gates, scratch, start), start, 0, 0.0
    for gate in scratch.chain[: max(listed, 0)]:
        if count + 2 * CHUNK * (graph.layout.shape.levels if graph.stepped else 1) > len(search.path):
            return 0, slack
        while node != NO_NODE:
            search.path[unsigned(count)], node = node, toward_exit(graph, gates, wide(gate), node)
            count += 1
        node, slack = wide(gates.exit[gate].target), max(slack, gates.exit[gate].slack)
    return trace(graph, search.label, True, node, search.path, count) if listed >= 0 else 0, slack
