"""The abstract graph of HPA*, and the kernel that builds it a chunk at a time.

A gate stands for having just taken one exit of a chunk. It has an edge to the gate of each exit of the chunk that it
leads into: across that chunk and over the border. Folding the border step in halves the nodes that a search
expands, and the two sides of a border needn't agree on anything. A chunk's gates have consecutive numbers, from 1.

The ways across a chunk are found backward from all its exits at once, one exit in each lane of a vector, by sweeping
to and fro over its cells. That takes about as long as one search from one cell.
"""

import math
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Int32s, Ints
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, WEST
from orbway.routing.graph._build_state import STEP_IN_FRAME, framed_place
from orbway.routing.graph._graph import OTHER_EDGES, WALKABLE, Graph, is_ready, next_step
from orbway.routing.hierarchy._exits import Border, list_exits
from orbway.runtime._intrinsics import LANES, lower_lanes
from orbway.runtime._kernels import inline, kernel, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.runtime._worklist import Worklist, enlist
from orbway.store._layout import CHUNK, CHUNK_BITS, FRAMED, NO_NODE, STEP_IN_PATCH, extent_of, is_on_rim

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
GATES_USED, COSTS_USED = range(2)


class Gates(Struct):
    block: Array
    """[chunk]"""
    region: Array
    """The blocks of `_regions.py`. It is empty in a paged world."""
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
    """Chunks that a kernel needs built and, numbered after them, regions."""
    state: Ints


class Sweep(Struct):
    """Scratch, indexed [place in the frame, lane]."""

    cost: Array
    step: Int32s


def make_sweep() -> Sweep:
    return Sweep(np.zeros((FRAMED * FRAMED, LANES), np.float32), np.zeros((FRAMED * FRAMED, LANES), np.int32))


@inline
def is_built(graph: Graph, gates: Gates, node: int) -> bool:
    """Whether the gates of a node's chunk are known. If not, they are wanted."""
    if is_ready(graph, node) and gates.block[unsigned(node >> CHUNK_BITS)].built:
        return True
    enlist(gates.wanted, node >> CHUNK_BITS)
    return False


@inline
def first_cost(gates: Gates, node: int) -> int:
    """Where the row of a node that an exit leads to starts in `costs`."""
    block = gates.block[unsigned(node >> CHUNK_BITS)]
    return wide(block.costs + wide(gates.row[unsigned(node)]) * block.count)


@inline
def toward_exit(gates: Gates, gate: int, node: int) -> int:
    """The next node on the way through a chunk to a gate's exit, or NO_NODE at the exit."""
    direction = gates.tree[unsigned(gate), unsigned(node & (CHUNK - 1))]
    return node + wide(STEP_IN_PATCH[direction]) if direction < AT_EXIT else NO_NODE


@routine
def list_feeders(graph: Graph, chunk: int, feeders: Ints) -> int:
    """List the chunks that may have exits into one, perhaps more than once, and give their number."""
    patch, count = chunk % len(graph.stage), 0
    for other in graph.layout.around[patch]:
        feeders[count] = chunk - patch + other
        count += other >= 0
    for node in range(chunk * CHUNK, (chunk + 1) * CHUNK):
        edge, other = wide(DIRECTIONS - 1), node if graph.edge_mask[node] & OTHER_EDGES else NO_NODE
        while other != NO_NODE:
            edge, other, _ = next_step(graph, node, edge, True)
            feeders[count] = other >> CHUNK_BITS
            count += other != NO_NODE and (count == 0 or feeders[count] != feeders[count - 1])
    return count


@inline
def _offer(border: Border, place: int, direction: int) -> tuple[int, float, int]:
    there = framed_place(place) + wide(STEP_IN_FRAME[direction])
    return there, border.weight[unsigned(place), direction], wide(direction)


@inline
def _sweep_to_exits(border: Border, sweep: Sweep, first: int, lanes: int) -> None:
    """Find the ways from every cell to the listed exits from `first` on."""
    for at in range(len(sweep.cost)):
        for lane in range(LANES):
            sweep.cost[at, lane], sweep.step[at, lane] = math.inf, NO_WAY
    for lane in range(lanes):
        at = framed_place(border.exits[first + lane].source & (CHUNK - 1))
        sweep.cost[at, lane], sweep.step[at, lane] = border.exits[first + lane].weight, AT_EXIT
    turns, lowered = 0, True
    # A sweep leaves no step toward the cells behind it to be taken, so one that changes nothing ends the work.
    while lowered or turns < 2:
        lowered = False
        ahead, beside = (SOUTH, EAST) if turns & 1 else (NORTH, WEST)
        for index in range(CHUNK):
            place = CHUNK - 1 - index if turns & 1 else index
            offers = (
                _offer(border, place, ahead),
                _offer(border, place, SIDES + ahead),
                _offer(border, place, SIDES + beside),
                _offer(border, place, beside),
            )
            lowered |= lower_lanes(sweep.cost, sweep.step, framed_place(place), offers)
        turns += 1


@inline
def _number_entries(graph: Graph, gates: Gates, chunk: int, entries: Ints) -> int:
    """Give a row to each cell of a chunk that an exit may lead to, and list their places."""
    across, down = extent_of(graph.layout, chunk % len(graph.stage))
    count = 0
    for place in range(CHUNK):
        mask = graph.edge_mask[chunk * CHUNK + place]
        if mask & OTHER_EDGES or (mask & WALKABLE and is_on_rim(place, across, down)):
            gates.row[chunk * CHUNK + place], entries[count] = count, place
            count += 1
    return count


@inline
def make_room(gates: Gates, block: Any, count: int, rows: int) -> bool:
    """Give a block room for its gates and its rows, and call it built; or tell that `gates` has to grow."""
    # Rooms grow by half, so the blocks left behind stay a bounded waste.
    room = max(count, block.room * 3 // 2) if count > block.room else 0
    costs_room = max(rows * count, block.costs_room * 3 // 2) if rows * count > block.costs_room else 0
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


@kernel
def build_gates(graph: Graph, gates: Gates, chunks: Ints, border: Border, sweep: Sweep, entries: Ints) -> int:
    """Build chunks, whose patches and those round them are READY. Gives how many there was room for."""
    for done, chunk in enumerate(chunks):
        block, rows = gates.block[chunk], _number_entries(graph, gates, chunk, entries)
        count = list_exits(graph, chunk, border) if rows else 0
        if not make_room(gates, block, count, rows):
            return done
        for first in range(0, count, LANES):
            lanes = min(LANES, count - first)
            _sweep_to_exits(border, sweep, first, lanes)
            for lane in range(lanes):
                gate = unsigned(block.first + first + lane)
                gates.exit[gate], gates.original[gate] = border.exits[first + lane], gate
                for place in range(CHUNK):
                    gates.tree[gate, place] = sweep.step[unsigned(framed_place(place)), lane]
                for row in range(rows):
                    cost = sweep.cost[unsigned(framed_place(entries[row])), lane]
                    gates.costs[unsigned(block.costs + row * count + first + lane)] = cost
    return len(chunks)
