"""Settling one chunk from the cells round it, a row of cells at a time.

Its labels are copied into a frame as plain costs. Rows are relaxed down and up, each only after one beside it has
changed, until none does. A row's steps are weighed when it is first needed.
"""

import math

import numpy as np

from orbway.base._arrays import Array, Bools, Bytes, Floats, Ints, grown
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, STEP_U, STEP_V, WEST
from orbway.routing.graph._build_state import IN_FRAME, INNER, STEP_IN_FRAME, framed
from orbway.routing.graph._graph import EVEN, OTHER_EDGES, WALKABLE, Graph, weight_at_pace, weight_on_slope
from orbway.routing.search._labels import UNREACHED, cost_in, label_of
from orbway.routing.search._search import best_other_edge
from orbway.runtime._intrinsics import float_to_bits, highest_bit
from orbway.runtime._kernels import inline, lowest_bit, routine, unsigned, wide
from orbway.runtime._rows import copy_row, lower_row
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, FRAMED, SIDE, column_of, extent_of, rim_place, step_length
from orbway.store._terrain import ground_at

ALL_ROWS = (1 << SIDE) - 1
_PLANE = IN_FRAME + 4
"""A band of rows is weighed in one loop, which runs a little past the frame."""
_STEPS = tuple(
    (int(STEP_IN_FRAME[direction]), direction * _PLANE)
    for direction in (WEST, EAST, NORTH, SOUTH, *range(SIDES, DIRECTIONS))
)
_LENGTHS = np.hypot(STEP_U, STEP_V)
_BAND = 8
"""The rows of even ground that are weighed together."""
# Work is in nanoseconds, roughly: to relax a row, and for the end of a link; to weigh a band, without friction and with
# it; and to weigh an uneven row, on a flat world and on a planet.
_ROW_WORK, OTHER_EDGE_WORK = 35, 40
_BAND_WORK, _FRICTION_WORK = 300, 720
_SLOPE_WORK, _ROUND_WORK = 1000, 2500


class Sheet(Struct):
    """One thread's frame: a chunk and the ring round it."""

    reach: Floats
    """The costs that the labels stand for."""
    node: Ints
    """Within the chunk it is filled only with `height`."""
    height: Floats
    length: Floats
    """On a planet, like `weight`: in cell widths, or 0 until the step back has been measured."""
    mask: Array
    cost: Bytes
    friction: Array
    penalty: Array
    """As the graph has them, so that steps are weighed by its rule."""
    weight: Floats
    """[direction * _PLANE + place] is that of the step by which the neighbour there leads to it, or inf."""
    lowered: Ints
    """[row] has a bit for each cell whose cost fell."""


def make_sheet(graph: Graph) -> Sheet:
    return Sheet(
        np.zeros(IN_FRAME),
        np.zeros(IN_FRAME, np.int64),
        np.zeros(IN_FRAME),
        np.zeros(DIRECTIONS * _PLANE * graph.layout.shape.is_planet),
        np.zeros(IN_FRAME, np.uint16),
        np.zeros(_PLANE, np.uint8),
        np.zeros(_PLANE if len(graph.friction) else 0, np.uint32),
        np.zeros(IN_FRAME if len(graph.penalty) else 0, np.float32),
        grown(np.zeros(0), DIRECTIONS * _PLANE),
        np.zeros(SIDE, np.int64),
    )


@inline
def _load_rim(graph: Graph, sheet: Sheet, labels: Ints, first: int, patch: int, u: int, v: int, down: int) -> None:
    column, at = wide(graph.layout.rim[unsigned(patch), unsigned(rim_place(u, v, down))]), unsigned(framed(u, v))
    # No edge leads where there is no column, so any node will do.
    node = unsigned(first - patch * CHUNK + max(column, 0))
    sheet.node[at], sheet.reach[at], sheet.cost[at] = node, cost_in(labels[node]), graph.cost[node]
    if len(sheet.friction):
        sheet.friction[at] = graph.friction[node]


@inline
def _copy_in(source: Array, first: int, frame: Array) -> None:
    for v in range(SIDE):
        copy_row(source, first + v * SIDE, frame, framed(0, v))


@routine
def load(graph: Graph, sheet: Sheet, labels: Ints, chunk: int) -> tuple[int, int]:
    """Gives the chunk's extent."""
    first, patch = chunk * CHUNK, chunk % len(graph.stage)
    across, down = extent_of(graph.layout, patch)
    _copy_in(labels, first, sheet.reach)
    _copy_in(graph.edge_mask, first, sheet.mask)
    _copy_in(graph.cost, first, sheet.cost)
    if len(sheet.friction):
        _copy_in(graph.friction, first, sheet.friction)
    for at in range(INNER[0], INNER[1]):
        sheet.reach[at] = cost_in(float_to_bits(sheet.reach[at]))
    for v in range(down):
        _load_rim(graph, sheet, labels, first, patch, -1, v, down)
        _load_rim(graph, sheet, labels, first, patch, across, v, down)
    for u in range(-1, across + 1):
        _load_rim(graph, sheet, labels, first, patch, u, -1, down)
        _load_rim(graph, sheet, labels, first, patch, u, down, down)
    for v in range(SIDE):
        sheet.lowered[v] = 0
    return across, down


@routine
def load_slopes(graph: Graph, sheet: Sheet, first: int, across: int, down: int) -> None:
    """Add what uneven steps are weighed by."""
    for v in range(down):
        for u in range(across):
            sheet.node[unsigned(framed(u, v))] = first + v * SIDE + u
    for at in range(IN_FRAME):
        sheet.height[at] = ground_at(graph.ground, column_of(graph.layout, sheet.node[at]))
    for at in range(len(sheet.penalty)):
        sheet.penalty[at] = graph.penalty[unsigned(sheet.node[at])]
    for at in range(len(sheet.length)):
        sheet.length[at] = 0.0


@inline
def _weigh_band(sheet: Sheet, start: int, direction: int, pace: float, behind: int, ahead: int) -> None:
    for at in range(start, start + _BAND * FRAMED):
        weight = weight_at_pace(sheet, pace, at + behind, at + ahead)
        least = 0.0 if sheet.mask[unsigned(at)] & (1 << direction) else math.inf
        sheet.weight[unsigned(direction * _PLANE + at)] = weight if weight > least else least


@routine
def _weigh_even(graph: Graph, sheet: Sheet, start: int, inward: bool) -> None:
    """Weigh the steps into the band of rows from the place `start`."""
    for direction in range(DIRECTIONS):
        behind, ahead = (0, STEP_IN_FRAME[direction]) if inward else (STEP_IN_FRAME[direction], 0)
        # Each call is compiled to a loop with no branch in it, which takes many cells at once.
        if len(sheet.friction):
            _weigh_band(sheet, start, direction, graph.paces[direction], behind, ahead)
        else:
            _weigh_band(sheet, start, direction, graph.paces[direction], behind, ahead)


@inline
def _length_of(graph: Graph, sheet: Sheet, at: int, direction: int) -> float:
    layout, there = graph.layout, at + STEP_IN_FRAME[unsigned(direction)]
    length = sheet.length[unsigned(direction * _PLANE + at)]
    if length == 0:
        low, high = column_of(layout, sheet.node[unsigned(at)]), column_of(layout, sheet.node[unsigned(there)])
        length = sheet.length[unsigned((direction ^ 2) * _PLANE + there)] = step_length(layout, low, high, direction)
    return float(length)


@routine
def _weigh_uneven(graph: Graph, sheet: Sheet, start: int, inward: bool) -> None:
    """Weigh the steps into the row from the place `start`."""
    for direction in range(DIRECTIONS):
        offset, bit = STEP_IN_FRAME[direction], np.uint16(1 << direction)
        behind, ahead = (0, offset) if inward else (offset, 0)
        for at in range(start, start + SIDE):
            weight = math.inf
            if sheet.mask[unsigned(at)] & bit:
                length = _length_of(graph, sheet, at, direction) if len(sheet.length) else _LENGTHS[direction]
                rise = sheet.height[unsigned(at + ahead)] - sheet.height[unsigned(at + behind)]
                weight = weight_on_slope(graph, sheet, length, rise, at + behind, at + ahead)
            sheet.weight[unsigned(direction * _PLANE + at)] = weight


@inline
def _weigh(graph: Graph, sheet: Sheet, v: int, inward: bool, uneven: bool) -> tuple[int, int]:
    """Weigh the steps into a row. Gives a bit for each row that now has its weights, and the work."""
    if uneven:
        _weigh_uneven(graph, sheet, framed(0, v), inward)
        return 1 << v, _ROUND_WORK if len(sheet.length) else _SLOPE_WORK
    _weigh_even(graph, sheet, framed(0, v & -_BAND), inward)
    return ((1 << _BAND) - 1) << (v & -_BAND), _FRICTION_WORK if len(sheet.friction) else _BAND_WORK


@inline
def flags_of(sheet: Sheet) -> int:
    """OTHER_EDGES if any cell has those, and EVEN if any with a step isn't."""
    flags = np.uint16(0)
    for at in range(INNER[0], INNER[1]):
        mask = sheet.mask[at]
        flags = np.uint16(flags | ((mask ^ EVEN) if mask & WALKABLE else 0))
    return wide(flags) & (EVEN | OTHER_EDGES)


@routine
def take_other_edges(graph: Graph, sheet: Sheet, labels: Ints, first: int, rows: int, inward: bool) -> tuple[int, int]:
    """Lower the cells of some rows by ladders, ramps, links and drops. Gives the rows to relax, and the work."""
    to_relax, work = rows, 0
    for place in range(CHUNK):
        u, v = place % SIDE, place // SIDE
        if (rows >> v) & 1 and sheet.mask[framed(u, v)] & OTHER_EDGES:
            cost, work = cost_in(best_other_edge(graph, labels, first + place, inward)[1]), work + OTHER_EDGE_WORK
            if cost < sheet.reach[framed(u, v)]:
                sheet.reach[framed(u, v)], to_relax = cost, to_relax | (7 << v) >> 1
                sheet.lowered[v] |= 1 << u
    return to_relax, work


@routine
def relax(
    graph: Graph, sheet: Sheet, across: int, down: int, rows: int, inward: bool, uneven: bool, limit: float
) -> int:
    """Relax some rows, and all that they affect. Gives the work."""
    inside, weighed, work = (1 << down) - 1, 0, 0
    rows &= inside
    top, bottom = framed(0, lowest_bit(rows | 1 << (SIDE - 1))), framed(0, highest_bit(rows | 1))
    above = min(sheet.reach[top - FRAMED - 1], sheet.reach[top - FRAMED + across])
    downward = above <= min(sheet.reach[bottom + FRAMED - 1], sheet.reach[bottom + FRAMED + across])
    while rows:
        ahead = rows
        while ahead:
            v = lowest_bit(ahead) if downward else highest_bit(ahead)
            if not (weighed >> v) & 1:
                done, more = _weigh(graph, sheet, v, inward, uneven)
                weighed, work = weighed | done, work + more
            lowered = lower_row(sheet.reach, framed(0, v), sheet.weight, _STEPS, limit)
            sheet.lowered[unsigned(v)] |= lowered
            rows = (rows & ~(1 << v) | ((5 << v) >> 1 if lowered else 0)) & inside
            ahead, work = rows & (-2 << v if downward else (1 << v) - 1), work + _ROW_WORK
        downward = not downward
    return work


@inline
def exceeds(sheet: Sheet, ceiling: float) -> bool:
    """Whether any finite cost does."""
    count = 0
    for at in range(IN_FRAME):
        count += (sheet.reach[at] > ceiling) & (sheet.reach[at] < math.inf)
    return count > 0


@routine
def store(sheet: Sheet, labels: Ints, first: int, across: int) -> int:
    """Write back the rows that were lowered. Gives the number of cells that had no label before."""
    new = 0
    for v in range(SIDE):
        for u in range(across if sheet.lowered[v] else 0):
            node, cost = unsigned(first + v * SIDE + u), sheet.reach[unsigned(framed(u, v))]
            new += (labels[node] == UNREACHED) & (cost < math.inf)
            labels[node] = label_of(cost) if cost < math.inf else UNREACHED
    return new


@routine
def shut_out(sheet: Sheet, shut: Bools, first: int, across: int, down: int, cut_corners: bool) -> None:
    """Take away the steps that the tables would lack if nobody could stand in the `shut` nodes."""
    for v in range(-1, down + 1):
        for u in range(-1, across + 1):
            at, inside = framed(u, v), 0 <= u < across and 0 <= v < down
            if not shut[unsigned(first + v * SIDE + u if inside else sheet.node[at])]:
                continue
            sheet.mask[at] = 0
            for direction in range(DIRECTIONS):
                if 0 <= u - STEP_U[direction] < across and 0 <= v - STEP_V[direction] < down:
                    lost = 1 << direction
                    if direction < SIDES and not cut_corners:
                        lost |= 1 << (SIDES + direction) | 1 << (SIDES + (direction - 1) % SIDES)
                    sheet.mask[at - STEP_IN_FRAME[direction]] &= ~lost
