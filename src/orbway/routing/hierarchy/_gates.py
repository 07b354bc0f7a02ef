"""The abstract graph of HPA*, and the kernel that builds it a block at a time.

A gate stands for having just taken one exit of a block. It has an edge to the gate of each exit of the block that it
leads into: across that block and over the border. Folding the border step in halves the nodes that a search
expands, and the two sides of a border needn't agree on anything. A block's gates have consecutive numbers, from 1.

The ways across a block are found backward from all its exits at once, one exit in each lane of a vector, by sweeping
to and fro over its cells. That takes about as long as one search from one cell.
"""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Int32s, Ints
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, WEST
from orbway.routing.graph._graph import (
    OTHER_EDGES,
    WALKABLE,
    Graph,
    is_ready,
    mask_at,
    next_step,
    node_beside,
    other_edges_at,
)
from orbway.routing.graph._seats import seat_of
from orbway.routing.hierarchy._blocks import (
    PIECES,
    Cells,
    block_of,
    most_cells,
    place_of,
    sort_into_pieces,
    take_chunk,
    take_piece,
    unit_of,
)
from orbway.routing.hierarchy._exits import Border, list_exits
from orbway.runtime._intrinsics import LANES, lower_lanes
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.runtime._worklist import Worklist, enlist
from orbway.store._layout import CHUNK, CHUNK_BITS, NO_NODE, STEP_IN_PATCH, extent_of, is_on_rim, patch_of

NO_GATE = 0
FAR = np.float32(2.0**126)
"""The distance from a landmark that hasn't reached a gate."""
AT_EXIT, NO_WAY = DIRECTIONS, DIRECTIONS + 1
"""In `Gates.tree`, beside the directions."""

BLOCK = np.dtype(
    [
        ("first", np.int32),  # Its first gate.
        ("count", np.int32),
        ("room", np.int32),
        ("built", np.int16),
        ("number", np.int16),  # That of its first gate among the gates of its region's chunks.
        ("costs", np.int64),  # Where its rows start in `Gates.costs`.
        ("costs_room", np.int64),
    ],
    align=True,
)
BUILT = 1
GATES_USED, COSTS_USED, MOST_EXITS, MOST_COSTS = range(4)
"""In `Gates.state`. The last two are the most that any one block has asked for."""


class Gates(Struct):
    block: Array
    """Those of `_blocks.py`."""
    members: Array
    """[seat], in a stepped graph. It then has neither `row` nor `tree`."""
    region: Array
    """The blocks of `_regions.py`. It is empty in a paged world, and in a stepped graph."""
    exit: Array
    """[gate]"""
    original: Int32s
    """[gate] is itself or, for a region's gate, the chunk's gate that takes the same exit."""
    row: Bytes
    """[node] is its row of its chunk's costs, if it can be entered from outside."""
    costs: Array
    """A row is the cost from one cell through each exit of its chunk, or inf."""
    tree: Bytes
    """[gate, place in the exit's chunk] is the direction of the next step toward the exit. A region's gate has the
    next gate there."""
    distance: Array
    """[gate, landmark]"""
    valid: Bools
    """[landmark] is set while its distances can be used."""
    wanted: Worklist
    """Units that a kernel needs built and, numbered after the blocks, regions."""
    state: Ints


class Sweep(Struct):
    """Scratch, indexed [1 + place, lane]. The first row stands for all that is outside the block."""

    cost: Array
    step: Int32s
    entries: Ints
    """The places of the cells that have rows."""


def make_sweep(graph: Graph) -> Sweep:
    shape = 1 + most_cells(graph), LANES
    return Sweep(np.zeros(shape, np.float32), np.zeros(shape, np.int32), np.zeros(shape[0], np.int64))


@inline
def is_built(graph: Graph, gates: Gates, node: int) -> bool:
    """Whether the gates of a node's block are known. If not, they are wanted."""
    if is_ready(graph, node) and gates.block[unsigned(unit_of(graph, node))].built:
        return True
    enlist(gates.wanted, unit_of(graph, node))
    return False


@inline
def block_at(graph: Graph, gates: Gates, node: int) -> Any:
    return gates.block[unsigned(block_of(graph, gates.members, node))]


@inline
def first_cost(graph: Graph, gates: Gates, block: Any, node: int) -> int:
    """Where the row of a node that an exit leads to starts in `costs`."""
    row = wide(gates.members[seat_of(graph.seating, node)].row) if graph.stepped else wide(gates.row[unsigned(node)])
    return wide(block.costs + row * block.count)


@inline
def _way_index(block: Any, gate: int, place: int) -> int:
    """Pieces differ in size, so their trees are bytes that run back from the end of their room in `costs`."""
    return wide(4 * (block.costs + block.costs_room) - 1 - (place * block.count + gate - block.first))


@inline
def way_to_exit(graph: Graph, gates: Gates, gate: int, node: int) -> int:
    """The direction of the next step through a block toward a gate's exit, AT_EXIT or NO_WAY."""
    if not graph.stepped:
        return wide(gates.tree[unsigned(gate), unsigned(node & (CHUNK - 1))])
    index = _way_index(block_at(graph, gates, node), gate, place_of(graph, gates.members, node))
    return wide(gates.costs.view(np.uint8)[index])


@inline
def toward_exit(graph: Graph, gates: Gates, gate: int, node: int) -> int:
    """The node that that step leads to, or NO_NODE at the exit."""
    direction = way_to_exit(graph, gates, gate, node)
    if direction >= AT_EXIT:
        return NO_NODE
    return node_beside(graph, node, direction) if graph.stepped else node + wide(STEP_IN_PATCH[direction])


@inline
def blocks_in(graph: Graph, unit: int) -> range:
    patches = len(graph.stage)
    return range(unit, unit + (PIECES if graph.stepped else 1) * patches, patches)


@routine
def list_feeders(graph: Graph, unit: int, feeders: Ints) -> int:
    """List the units that may have exits into one, perhaps more than once, and give their number."""
    patch, count = unit % len(graph.stage), 0
    for other in graph.layout.around[patch]:
        feeders[count] = unit - patch + other
        count += other >= 0
    if graph.stepped:
        feeders[count], count = unit, count + 1
        for link in graph.links.rows:
            feeders[count] = patch_of(graph.layout, wide(link.node[0]))
            count += link.cost < math.inf and patch_of(graph.layout, wide(link.node[1])) == patch
        return count
    for node in range(unit * CHUNK, (unit + 1) * CHUNK):
        edge, other = wide(DIRECTIONS - 1), node if mask_at(graph, node) & OTHER_EDGES else NO_NODE
        while other != NO_NODE:
            edge, other, _ = next_step(graph, node, edge, True)
            feeders[count] = other >> CHUNK_BITS
            count += other != NO_NODE and (count == 0 or feeders[count] != feeders[count - 1])
    return count


@inline
def _offer(cells: Cells, place: int, direction: int) -> tuple[int, float, int]:
    there = 1 + wide(cells.beside[unsigned(place), direction])
    return there, cells.weight[unsigned(place), direction], wide(direction)


@inline
def _sweep_to_exits(graph: Graph, gates: Gates, border: Border, sweep: Sweep, size: int, exits: Array) -> None:
    """Find the ways from every cell to up to LANES exits."""
    for at in range(1 + size):
        for lane in range(LANES):
            sweep.cost[at, lane], sweep.step[at, lane] = math.inf, NO_WAY
    for lane in range(len(exits)):
        at = 1 + place_of(graph, gates.members, wide(exits[lane].source))
        sweep.cost[at, lane], sweep.step[at, lane] = exits[lane].weight, AT_EXIT
    turns, lowered = 0, True
    # A sweep leaves no step toward the cells behind it to be taken, so one that changes nothing ends the work.
    while lowered or turns < 2:
        lowered = False
        ahead, beside = (SOUTH, EAST) if turns & 1 else (NORTH, WEST)
        for index in range(size):
            place = size - 1 - index if turns & 1 else index
            offers = (
                _offer(border.cells, place, ahead),
                _offer(border.cells, place, SIDES + ahead),
                _offer(border.cells, place, SIDES + beside),
                _offer(border.cells, place, beside),
            )
            lowered |= lower_lanes(sweep.cost, sweep.step, 1 + place, offers)
        turns += 1


@inline
def _number_entries(graph: Graph, gates: Gates, nodes: Int32s, patch: int, entries: Ints) -> int:
    """Give a row to each cell of a block that an exit may lead to, and list their places."""
    across, down = extent_of(graph.layout, patch)
    count = 0
    for place in range(len(nodes)):
        node = wide(nodes[place])
        if other_edges_at(graph, node) or (mask_at(graph, node) & WALKABLE and is_on_rim(node, across, down)):
            if graph.stepped:
                gates.members[seat_of(graph.seating, node)].row = count
            else:
                gates.row[node] = count
            entries[count], count = place, count + 1
    return count


@inline
def make_room(gates: Gates, block: Any, count: int, rows: int) -> bool:
    """Give a block room for its gates and its rows, and call it built; or tell that `gates` has to grow."""
    # Rooms grow by half, so the blocks left behind stay a bounded waste.
    room = max(count, block.room * 3 // 2) if count > block.room else 0
    costs_room = max(rows * count, block.costs_room * 3 // 2) if rows * count > block.costs_room else 0
    gates.state[MOST_COSTS] = max(gates.state[MOST_COSTS], costs_room)
    # A search reads costs a vector at a time.
    if gates.state[GATES_USED] + room > len(gates.exit) or gates.state[COSTS_USED] + costs_room + LANES > len(
        gates.costs
    ):
        return False
    if room:
        block.first, block.room = gates.state[GATES_USED], room
    if costs_room:
        block.costs, block.costs_room = gates.state[COSTS_USED], costs_room
    gates.state[GATES_USED] += room
    gates.state[COSTS_USED] += costs_room
    block.count, block.built = count, BUILT
    return True


@routine
def _build_block(graph: Graph, gates: Gates, number: int, size: int, border: Border, sweep: Sweep) -> bool:
    """From the first `size` of `Border.cells`. Tells whether there was room."""
    block, entries, ways = gates.block[number], sweep.entries, gates.costs.view(np.uint8)
    rows = _number_entries(graph, gates, border.cells.node[:size], number % len(graph.stage), entries)
    count = list_exits(graph, border, size) if rows else 0
    gates.state[MOST_EXITS] = max(gates.state[MOST_EXITS], count)
    if not make_room(gates, block, count, rows + ((size + 3) // 4 if graph.stepped else 0)):
        return False
    for first in range(0, count, LANES):
        exits = border.exits[first : min(first + LANES, count)]
        _sweep_to_exits(graph, gates, border, sweep, size, exits)
        for lane in range(len(exits)):
            gate = block.first + first + lane
            gates.exit[gate], gates.original[gate] = exits[lane], gate
            for place in range(size if graph.stepped else 0):
                ways[unsigned(_way_index(block, gate, place))] = sweep.step[unsigned(1 + place), lane]
            for place in range(0 if graph.stepped else CHUNK):
                gates.tree[unsigned(gate), place] = sweep.step[unsigned(1 + place), lane]
            for row in range(rows):
                cost = sweep.cost[unsigned(1 + entries[row]), lane]
                gates.costs[unsigned(block.costs + row * count + first + lane)] = cost
    return True


@kernel
def build_gates(graph: Graph, gates: Gates, units: Ints, border: Border, sweep: Sweep) -> int:
    """Build units, whose patches and those round them are READY. Gives how many there was room for."""
    for done, unit in enumerate(units):
        in_patch = sort_into_pieces(graph, gates.members, border.cells, unit) if graph.stepped else 0
        for piece, number in enumerate(blocks_in(graph, unit)):
            if graph.stepped:
                size = take_piece(graph, gates.members, border.cells, in_patch, piece)
            else:
                size = take_chunk(graph, border.cells, unit)
            if not _build_block(graph, gates, number, size, border, sweep):
                return done
    return len(units)
