"""The steps that one kind of walker can take, and their weights. Searches know nothing else of the world.

A cell has a cost byte and a mask of its edges. A step's weight is worked out when it is needed, from those and from
the world's own ground and friction. Weights are floats that hold whole numbers, or 32 significant bits, so that their
sums are exact and equal routes tie.

The mask is the same from both ends of a step: a bit says that it is legal at least one way. The other weighs inf.
Drops and links, which may lead one way, are listed apart at their starts and at their ends.

In a `stepped` graph the edge in a direction may lead to another level, so only `node_beside` knows where it ends.

Chunks are made ready on demand. A kernel that meets one which isn't puts it in `wanted`, and returns.
"""

import functools
import math
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Bytes, Floats, Ints
from orbway.geometry._shape import DIRECTIONS, SIDES, STEP_U, STEP_V, Shape
from orbway.routing.graph._limits import Limits, may_climb
from orbway.routing.graph._seats import seat_of
from orbway.routing.graph._slope_factor import SlopeFactors, slope_factor
from orbway.routing.graph._timetable import Timetable
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.runtime._worklist import Worklist, enlist
from orbway.store._layout import (
    CHUNK,
    NO_NODE,
    SIDE,
    SIDE_BITS,
    Layout,
    column_of,
    level_index_of,
    neighbor_of,
    patch_key,
    patch_of,
    place_in_patch,
    step_length,
)
from orbway.store._links import INWARD, NO_LINK, OUTWARD, LinkLists
from orbway.store._terrain import Ground, friction_at, ground_at
from orbway.store._tiles import PLAIN_COST

UNIT = 2_744_210
"""The weight of one cell width of level ground whose cost is 1. Times √2 it is a whole number to thirteen digits, so
level routes carry no rounding error."""

# The numbers of a cell's edges. The first eight are the directions.
LADDER_UP = DIRECTIONS
LADDER_DOWN = LADDER_UP + 1
RAMP_UP = LADDER_DOWN + 1
RAMP_DOWN = RAMP_UP + SIDES
LINK = RAMP_DOWN + SIDES
"""A link's number is this plus its row."""
FIRST_DROP = 1 << 32
"""A drop's number is this, plus SIDES times the levels that it falls, plus the side on which its other end lies."""
DROP = LINK + 1
"""The bit that stands for all of a cell's drops, as that of LINK does for its links."""
FIRST_FORK = 2 * FIRST_DROP
"""A fork is a further step in a direction. Its number is this, plus DIRECTIONS times its rank, plus the direction."""
FORK = DROP + 1

# The bits of `edge_mask`.
LEVEL_EDGES = (1 << DIRECTIONS) - 1
OTHER_EDGES = 1 << DIRECTIONS
"""It has a ladder, a ramp, a link or a drop, in or out, for which see `other_edges`; or a step to another level."""
EVEN = OTHER_EDGES << 1
"""Flat and level all round, with no penalty."""
WALKABLE = EVEN << 1
"""Tells a walkable cell with no steps from a blocked one."""
PATTERN = WALKABLE.bit_length()
"""From this bit up is the cell's row of `Graph.offsets`. It is IRREGULAR at edges and seams, between the chunks of
a paged world, and with a step to another level."""
IRREGULAR = 0

# How far a patch has come. Each stage needs the one before it in the patches round it.
UNBUILT, MEASURED, PRICED, READY = range(4)

_SPLITTER = 2.0**21 + 1


class Graph(Struct):
    layout: Layout
    ground: Ground
    friction: Array
    """The world's own arrays. A boat's ground is all zeros, and it has no friction."""
    penalty: Array
    """[node] is the factor that zones put on entering it, or 0 for none. It is empty for a walker that has none."""
    links: LinkLists
    slopes: SlopeFactors
    limits: Limits
    timetable: Timetable
    """One request's, in tables that are lent to it."""
    paces: Floats
    """[direction] is the weight of a step from an EVEN cell into one of cost 1. After those come lower bounds for
    any step."""
    offsets: Ints
    """[pattern, direction] is what to add to a node to get its neighbour."""
    cost: Bytes
    """[node], or BLOCKED where this walker can't stand."""
    edge_mask: Array
    other_edges: Array
    """[node] has a bit for each edge from LADDER_UP on."""
    drops: Bytes
    """[node, levels fallen] has a bit for each side to which a drop leads, and then for each from which one comes."""
    seating: Ints
    seats: Array
    """Those of `_seats.py`. Both are empty unless it is `stepped`."""
    forks: Bytes
    """[node, rank] has a bit for each direction in which a fork rises by `shift_at(rank)` levels."""
    stage: Bytes
    """[patch]"""
    last_used: Ints
    """The store's, for a search to mark the patches that must stay."""
    wanted: Worklist
    """Patches that a kernel needs READY."""
    no_profile: Floats
    """An empty one, for a line that is only to be priced."""
    complete: bool
    """Every patch of the world is READY."""
    diagonals: bool
    lone_diagonals: bool
    """A diagonal may be legal when no way round it is."""
    stepped: bool
    climb: int
    """Whether steps lead to other levels, and by how many at most."""
    level_rise: float
    """The metres that such a step rises for each level. For a boat it is 0."""
    least_step: float
    """No step across one cell width weighs less."""


@functools.lru_cache(32)
def make_offsets(shape: Shape) -> Ints:
    """The patterns of a chunk's corners, sides and inside, where chunks are numbered row by row."""
    v, u = (place.reshape(-1, 1) + SIDE for place in np.meshgrid(*[[0, 1, SIDE - 1]] * 2, indexing="ij"))
    here, there = (
        patch_key(shape, 0, a, b) * CHUNK + place_in_patch(a, b) for a, b in ((u, v), (u + STEP_U, v + STEP_V))
    )
    return np.concatenate([np.zeros((1, DIRECTIONS), np.int64), there - here])


def without_penalties(graph: Graph) -> Graph:
    """The same steps, weighed by the time that they take."""
    return graph.replaced(penalty=graph.penalty[:0]) if len(graph.penalty) else graph


def most_jumps(graph: Graph) -> int:
    """The drops and forks that lead out of one chunk, or into it."""
    return CHUNK * (SIDES * int(graph.drops.shape[1]) + DIRECTIONS * int(graph.forks.shape[1]))


@inline
def shift_at(rank: int) -> int:
    """The levels that a step rises, in the order 0, 1, -1, 2, -2."""
    return (rank + 1) >> 1 if rank & 1 else -(rank >> 1)


@inline
def pattern_at(column: int) -> int:
    """The row of `offsets` for a column's place in its patch."""
    u, v = column & (SIDE - 1), (column >> SIDE_BITS) & (SIDE - 1)
    return 1 + (u > 0) + (u == SIDE - 1) + 3 * ((v > 0) + (v == SIDE - 1))


@inline
def has_links(graph: Graph) -> bool:
    found = False
    for link in graph.links.rows:
        found |= link.cost < math.inf
    return found


@inline
def is_ready(graph: Graph, node: int) -> bool:
    """Whether a node's edges are known. If not, they are wanted, and the kernel has to be called again."""
    if graph.complete:
        return True
    patch, clock = patch_of(graph.layout, node), graph.last_used[len(graph.stage)]
    if graph.last_used[unsigned(patch)] != clock:
        graph.last_used[unsigned(patch)] = clock
    if graph.stage[unsigned(patch)] == READY:
        return True
    enlist(graph.wanted, patch)
    return False


@inline
def weight_to_metres(shape: Shape, weight: Any) -> Any:
    return weight / (PLAIN_COST * UNIT) * shape.cell_width


@inline
def trimmed(weight: float) -> float:
    """Rounded to 32 significant bits."""
    scaled = weight * _SPLITTER
    return scaled - (scaled - weight)


@inline
def metres_to_weight(shape: Shape, metres: float) -> float:
    return trimmed(metres / shape.cell_width * (PLAIN_COST * UNIT))


@inline
def pace_of(slopes: SlopeFactors, length: float, gradient: float) -> float:
    """The weight of a step of `length` cell widths into a cell of cost 1."""
    return float(np.rint(length * UNIT * slope_factor(slopes, gradient)))


@inline
def step_friction(friction: Array, start: int, end: int) -> float:
    return 0.5 * (friction_at(friction, start) + friction_at(friction, end))


@inline
def is_driven(slopes: SlopeFactors, friction: Array, start: int, end: int) -> bool:
    """Whether a step is priced as if it were level."""
    if slopes.driven_below == 0:
        return False
    return max(friction_at(friction, start), friction_at(friction, end)) < slopes.driven_below


@inline
def penalty_at(graph: Graph, node: int) -> float:
    """What entering a cell costs a plan, for each metre that it costs in time."""
    return max(np.float64(graph.penalty[unsigned(node)]), 1.0) if len(graph.penalty) else 1.0


@inline
def _with_penalty(graph: Graph, pace: float, end: int) -> float:
    return float(np.rint(pace * penalty_at(graph, end))) if len(graph.penalty) else pace


@inline
def weight_at_pace(cells: Any, pace: float, start: int, end: int) -> float:
    """`cells` is a Graph, or a copy of part of its `cost`, `friction` and `penalty`."""
    weight = pace * wide(cells.cost[unsigned(end)])
    if len(cells.friction):
        return trimmed(weight * step_friction(cells.friction, start, end))
    return weight


@inline
def weight_on_slope(graph: Graph, cells: Any, length: float, rise: float, start: int, end: int) -> float:
    """That of a step of `length` cell widths between two of the `cells`; inf if it is too steep this way."""
    run = length * graph.layout.shape.cell_width
    if graph.limits.one_way and not may_climb(graph.limits, rise, run):
        return math.inf
    gradient = 0.0 if is_driven(graph.slopes, cells.friction, start, end) else rise / run
    return weight_at_pace(cells, _with_penalty(cells, pace_of(graph.slopes, length, gradient), end), start, end)


@inline
def _rise_between(graph: Graph, start: int, end: int, low: int, high: int) -> float:
    rise, apart = ground_at(graph.ground, high) - ground_at(graph.ground, low), (end - high) - (start - low)
    return rise + np.rint(apart / graph.layout.columns) * graph.level_rise if graph.stepped else rise


@inline
def rise_of(graph: Graph, start: int, end: int) -> float:
    """The metres that the step between two nodes rises."""
    return _rise_between(graph, start, end, column_of(graph.layout, start), column_of(graph.layout, end))


@inline
def step_weight(graph: Graph, node: int, other: int, direction: int, inward: bool) -> float:
    """The weight of the step along an edge of `node` or, if `inward`, of the step back. inf if that way is barred."""
    start, end = (other, node) if inward else (node, other)
    if graph.edge_mask[unsigned(node)] & EVEN:
        return weight_at_pace(graph, graph.paces[unsigned(direction)], start, end)
    low, high = column_of(graph.layout, start), column_of(graph.layout, end)
    rise = _rise_between(graph, start, end, low, high)
    return weight_on_slope(graph, graph, step_length(graph.layout, low, high, direction), rise, start, end)


@inline
def seated_step_weight(graph: Graph, seat: Any, node: int, column: int, other: int, way: int, inward: bool) -> float:
    """`step_weight`, for one who has a node's seat and its column at hand."""
    levels = wide(seat.levels[unsigned(way)])
    beside = column + other - node - levels * graph.layout.columns
    rise = ground_at(graph.ground, beside) - ground_at(graph.ground, column) + levels * graph.level_rise
    start, end, rise = (other, node, -rise) if inward else (node, other, rise)
    return weight_on_slope(graph, graph, step_length(graph.layout, column, beside, way), rise, start, end)


@routine
def _beside_on_level(layout: Layout, node: int, direction: int) -> int:
    column = column_of(layout, node)
    return node - column + max(neighbor_of(layout, column, direction), 0)


@inline
def seat_beside(graph: Graph, seat: Any, node: int, direction: int) -> int:
    """`node_beside`, for one who has the node's seat at hand."""
    above = node + wide(seat.levels[unsigned(direction)]) * graph.layout.columns
    if seat.pattern == IRREGULAR:
        return _beside_on_level(graph.layout, above, direction)
    return above + wide(graph.offsets[unsigned(seat.pattern), unsigned(direction)])


@routine
def _irregular_beside(graph: Graph, node: int, direction: int) -> int:
    if graph.stepped:
        return seat_beside(graph, graph.seats[unsigned(seat_of(graph.seating, node))], node, direction)
    return _beside_on_level(graph.layout, node, direction)


@inline
def mask_at(graph: Graph, node: int) -> int:
    """A cell's edge mask."""
    if graph.stepped:
        return wide(graph.seats[unsigned(seat_of(graph.seating, node))].mask)
    return wide(graph.edge_mask[unsigned(node)])


@inline
def levels_up(graph: Graph, node: int, direction: int) -> int:
    """The levels that the edge in a direction rises, or 0 if there is none."""
    return wide(graph.seats[unsigned(seat_of(graph.seating, node))].levels[direction]) if graph.stepped else 0


@inline
def node_beside(graph: Graph, node: int, direction: int) -> int:
    """Where the edge in a direction leads, or else the neighbour on the same level. With none, it is some node."""
    pattern = graph.edge_mask[unsigned(node)] >> PATTERN
    if pattern != IRREGULAR:
        return node + wide(graph.offsets[unsigned(pattern), unsigned(direction)])
    return _irregular_beside(graph, node, direction)


@inline
def has_edge(graph: Graph, node: int, direction: int) -> bool:
    return bool((mask_at(graph, node) >> direction) & 1)


@routine
def level_step(graph: Graph, node: int, direction: int, inward: bool) -> tuple[int, float]:
    """The neighbour along an edge, and the weight of the step to it or, if `inward`, from it."""
    other = node_beside(graph, node, direction)
    return other, step_weight(graph, node, other, direction, inward)


@inline
def can_step(graph: Graph, node: int, direction: int, inward: bool) -> bool:
    """Whether the step in a direction or, if `inward`, the step back is legal."""
    if not has_edge(graph, node, direction):
        return False
    return not graph.limits.one_way or level_step(graph, node, direction, inward)[1] < math.inf


@inline
def goes_both_ways(graph: Graph, node: int, direction: int) -> bool:
    return can_step(graph, node, direction, False) and can_step(graph, node, direction, True)


@inline
def other_edges_at(graph: Graph, node: int) -> int:
    return wide(graph.other_edges[node]) << DIRECTIONS if mask_at(graph, node) & OTHER_EDGES else 0


@inline
def all_edges(graph: Graph, node: int) -> int:
    """A bit for each legal step from a cell, by its number."""
    edges = mask_at(graph, node) & LEVEL_EDGES
    for direction in range(DIRECTIONS if graph.limits.one_way else 0):
        edges &= ~((not can_step(graph, node, direction, False)) << direction)
    return edges | other_edges_at(graph, node)


@inline
def is_link(edge: int) -> bool:
    return LINK <= edge < FIRST_DROP


@inline
def is_drop(edge: int) -> bool:
    return FIRST_DROP <= edge < FIRST_FORK


@routine
def _climb_weight(graph: Graph, node: int, other: int, length: float, inward: bool) -> float:
    """That of a ladder, a ramp or a drop of `length` cell widths, which pays no slope factor."""
    start, end = (other, node) if inward else (node, other)
    return weight_at_pace(graph, _with_penalty(graph, np.rint(length * UNIT), end), start, end)


@routine
def _next_drop(graph: Graph, node: int, first: int, inward: bool) -> tuple[int, int, float]:
    layout = graph.layout
    for number in range(first - FIRST_DROP, SIDES * graph.drops.shape[1]):
        levels, side = number // SIDES, number % SIDES
        if (wide(graph.drops[node, levels]) >> (side + SIDES * inward)) & 1:
            beside = _beside_on_level(layout, node, side)
            other = beside + (levels if inward else -levels) * layout.columns
            length = step_length(layout, column_of(layout, node), column_of(layout, beside), side)
            return FIRST_DROP + number, other, _climb_weight(graph, node, other, length, inward)
    return first, wide(NO_NODE), 0.0


@routine
def _next_fork(graph: Graph, node: int, first: int, inward: bool) -> tuple[int, int, float]:
    for number in range(first - FIRST_FORK, DIRECTIONS * graph.forks.shape[1]):
        rank, direction = number // DIRECTIONS, number % DIRECTIONS
        if (wide(graph.forks[node, rank]) >> direction) & 1:
            other = _beside_on_level(graph.layout, node, direction) + shift_at(rank) * graph.layout.columns
            return FIRST_FORK + number, other, step_weight(graph, node, other, direction, inward)
    return first, wide(NO_NODE), 0.0


@routine
def next_step(graph: Graph, node: int, after: int, inward: bool) -> tuple[int, int, float]:
    """The step that follows the one numbered `after`, or -1: its number, the node at its other end, and its weight.

    The node is NO_NODE after the last.
    """
    mask, edge = mask_at(graph, node), after + 1
    while edge < DIRECTIONS:
        if (mask >> edge) & 1:
            other, weight = level_step(graph, node, edge, inward)
            if weight < math.inf:
                return edge, other, weight
        edge += 1
    edges = other_edges_at(graph, node)
    if edges == 0:
        return edge, wide(NO_NODE), 0.0
    while edge < LINK and not (edges >> edge) & 1:
        edge += 1
    if edge < LINK:
        upward = edge == LADDER_UP or RAMP_UP <= edge < RAMP_DOWN
        other = node if edge < RAMP_UP else _beside_on_level(graph.layout, node, (edge - RAMP_UP) % SIDES)
        other += graph.layout.columns if upward else -graph.layout.columns
        return edge, other, _climb_weight(graph, node, other, 1.0 if edge < RAMP_UP else math.sqrt(2), inward)
    if (edges >> LINK) & 1 and after < FIRST_DROP:
        links, side = graph.links, INWARD if inward else OUTWARD
        row = wide(links.first[side, node] if after < LINK else links.rows[after - LINK].following[side])
        while row != NO_LINK:
            link = links.rows[row]
            if graph.cost[link.node[1 - side]]:
                metres = link.cost * penalty_at(graph, wide(link.node[1]))
                return LINK + row, wide(link.node[1 - side]), metres_to_weight(graph.layout.shape, metres)
            row = wide(link.following[side])
    if (edges >> DROP) & 1 and after < FIRST_FORK:
        edge, other, weight = _next_drop(graph, node, max(after + 1, FIRST_DROP), inward)
        if other != NO_NODE:
            return edge, other, weight
    if (edges >> FORK) & 1:
        return _next_fork(graph, node, max(after + 1, FIRST_FORK), inward)
    return edge, NO_NODE, 0.0


@routine
def cheapest_step(graph: Graph, node: int, target: int) -> tuple[int, float]:
    """The number and the weight of the cheapest step from `node` to `target`; -1 and inf if there is none."""
    best_edge, best_weight = -1, math.inf
    for direction in range(DIRECTIONS):
        if has_edge(graph, node, direction) and node_beside(graph, node, direction) == target:
            best_weight = level_step(graph, node, direction, False)[1]
            best_edge = direction if best_weight < math.inf else -1
    edge, other, weight = next_step(graph, node, wide(DIRECTIONS - 1), False)
    while other != NO_NODE:
        if other == target and weight < best_weight:
            best_edge, best_weight = edge, weight
        edge, other, weight = next_step(graph, node, edge, False)
    return best_edge, best_weight


@inline
def dearness(graph: Graph, node: int) -> float:
    """A cell's cost times its friction and its penalty, as a float32 holds it."""
    factor = friction_at(graph.friction, node) * penalty_at(graph, node)
    return np.float64(np.float32(wide(graph.cost[unsigned(node)]) * factor))


@inline
def elevation_of(graph: Graph, node: int) -> float:
    shape = graph.layout.shape
    level = level_index_of(graph.layout, node) + shape.lowest_level
    return ground_at(graph.ground, column_of(graph.layout, node)) + level * shape.level_height
