"""The steps that one kind of walker can take, as tables. Searches know nothing else of the world.

A step costs its pace times the cost of the cell that it enters. The pace holds the length and the slope
factor, so it changes only with the ground; rain and snow change one byte a cell.

Every step but a link is legal both ways or neither.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from orbway._arrays import Bools, Bytes, Floats, Int32s, Ints
from orbway._kernels import inline, routine, unsigned, wide
from orbway.geometry._shape import DIRECTIONS, SIDES, STEP_U, STEP_V, Shape
from orbway.store._patches import patch_key, place_in_patch
from orbway.store._terrain import CHUNK, SIDE, SIDE_BITS, Layout, column_of

# The bits of `ways`. The lowest eight are the directions on the cell's own level.
LADDER_UP = DIRECTIONS
LADDER_DOWN = LADDER_UP + 1
RAMP_UP = LADDER_DOWN + 1
RAMP_DOWN = RAMP_UP + SIDES
LINK = RAMP_DOWN + SIDES

SIDE_WAYS = (1 << SIDES) - 1
LEVEL_WAYS = (1 << DIRECTIONS) - 1
OTHER_WAYS = (1 << (LINK + 1)) - 1 - LEVEL_WAYS
EVEN = 1 << (LINK + 1)
"""Flat and level all round, so the paces are those of row 0, and the column's own row takes no memory."""
STEEP = EVEN << 1
"""Only in a column's ways: nobody stands here."""
WALKABLE = STEEP << 1
"""Tells a walkable cell with no steps from a blocked one."""
PATTERN = WALKABLE.bit_length()
"""From this bit up is the cell's row of `Graph.offsets`, which stays in the cache where the neighbour table
doesn't. It is IRREGULAR at edges and seams, and between the chunks of a lazy world."""
IRREGULAR, INNER = 0, 5

NO_NODE = -1


class Graph(NamedTuple):
    layout: Layout
    ground: Floats
    """[column], as it was when the tables were last brought up to date."""
    pace_out: Int32s
    """[pace_row, direction] for the step out to a neighbour."""
    pace_in: Int32s
    """The same for the step in from it. It is the same array unless uphill differs from downhill."""
    offsets: Ints
    """[pattern, direction] is what to add to a node to get its neighbour."""
    cost: Bytes
    """[node], or BLOCKED where this walker can't stand."""
    ways: NDArray[np.uint32]
    links_out: Ints
    """Rows of (node, target, cost), sorted by node and then by the target's coordinates."""
    links_in: Ints
    """The same for (node, source, cost)."""
    ready: Bools
    """[patch] is set when enough round it is loaded for its tables to be final. Read on lazy worlds only."""
    missed: Bools
    """[patch] is set by a line that stopped there because it wasn't ready."""
    lazy: bool
    diagonals: bool
    unit: int
    ramp_pace: int
    least_step: int
    """No step across one cell width costs less."""


def make_offsets(shape: Shape) -> Ints:
    """The patterns of a chunk's corners, sides and inside, where chunks are numbered row by row."""
    v, u = (place.reshape(-1, 1) + SIDE for place in np.meshgrid(*[[0, 1, SIDE - 1]] * 2, indexing="ij"))
    here, there = (
        patch_key(shape, 0, a, b) * CHUNK + place_in_patch(a, b) for a, b in ((u, v), (u + STEP_U, v + STEP_V))
    )
    return np.concatenate([np.zeros((1, DIRECTIONS), np.int64), there - here])


@inline
def pattern_at(column: int) -> int:
    """The row of `offsets` for a column's place in its patch."""
    u, v = column & (SIDE - 1), (column >> SIDE_BITS) & (SIDE - 1)
    return 1 + (u > 0) + (u == SIDE - 1) + 3 * ((v > 0) + (v == SIDE - 1))


@inline
def pace_row(ways: int, column: int) -> int:
    return 0 if ways & EVEN else column + 1


@inline
def node_beside(graph: Graph, node: int, direction: int) -> int:
    """The neighbour on the same level, which must exist."""
    pattern = graph.ways[unsigned(node)] >> PATTERN
    if pattern != IRREGULAR:
        return node + wide(graph.offsets[unsigned(pattern), unsigned(direction)])
    column = column_of(graph.layout, node)
    return node - column + wide(graph.layout.neighbor[column, direction])


@inline
def level_step(graph: Graph, node: int, direction: int, inward: bool) -> tuple[int, int]:
    """The neighbour in a legal direction, and the cost of the step to it or, if `inward`, from it."""
    other = node_beside(graph, node, direction)
    row = pace_row(wide(graph.ways[node]), column_of(graph.layout, node))
    if inward:
        return other, wide(graph.pace_in[row, direction]) * wide(graph.cost[node])
    return other, wide(graph.pace_out[row, direction]) * wide(graph.cost[other])


@inline
def first_link(links: Ints, node: int) -> int:
    low, high = 0, len(links)
    while low < high:
        middle = (low + high) >> 1
        if links[middle, 0] < node:
            low = middle + 1
        else:
            high = middle
    return low


@routine
def next_step(graph: Graph, node: int, way: int, inward: bool) -> tuple[int, int, int]:
    """The first step numbered `way` or more: its number, the node at its other end, and its cost.

    Steps are numbered as the bits of `ways`, and links from LINK on. The node is NO_NODE after the last.
    """
    ways = wide(graph.ways[node])
    while way < LINK and not (ways >> way) & 1:
        way += 1
    if way < DIRECTIONS:
        other, cost = level_step(graph, node, way, inward)
        return way, other, cost
    if way < LINK:
        upward = way == LADDER_UP or RAMP_UP <= way < RAMP_DOWN
        other = node if way < RAMP_UP else node_beside(graph, node, (way - RAMP_UP) % SIDES)
        other += graph.layout.columns if upward else -graph.layout.columns
        pace = graph.unit if way < RAMP_UP else graph.ramp_pace
        return way, other, pace * wide(graph.cost[node if inward else other])
    if (ways >> LINK) & 1:
        links = graph.links_in if inward else graph.links_out
        row = first_link(links, node) + way - LINK
        if row < len(links) and links[row, 0] == node:
            return way, wide(links[row, 1]), wide(links[row, 2])
    return way, NO_NODE, 0


@routine
def cheapest_step(graph: Graph, node: int, target: int) -> tuple[int, int]:
    """The number and the cost of the cheapest step from `node` to `target`; -1 for both if there is none."""
    best_way, best_cost = -1, -1
    way, other, cost = next_step(graph, node, 0, False)
    while other != NO_NODE:
        if other == target and (best_way < 0 or cost < best_cost):
            best_way, best_cost = way, cost
        way, other, cost = next_step(graph, node, way + 1, False)
    return best_way, best_cost
