"""Following a straight line, or a great circle, from cell to cell, and pricing it.

A line is the points a + t · (b − a) for t from 0 to 1. Seen from a face, cell borders are straight and so is
a great circle, so flat worlds and planets share this code.
"""

import math
from typing import NamedTuple

from orbway.base._arrays import Floats
from orbway.geometry._cubesphere import NORMAL, U_AXIS, V_AXIS, Vector, along_axis
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, SOUTH, WEST, distance_between
from orbway.routing.graph._graph import (
    EVEN,
    Graph,
    can_step,
    dearness,
    elevation_of,
    is_driven,
    is_ready,
    levels_up,
    mask_at,
    node_beside,
    penalty_at,
)
from orbway.routing.graph._limits import may_climb, may_traverse
from orbway.routing.graph._passage import is_in_time, slowed
from orbway.routing.graph._slope_factor import slope_factor
from orbway.routing.graph._timetable import time_after
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.store._layout import (
    CHUNK_BITS,
    NO_NODE,
    Layout,
    column_indices,
    column_of,
    column_point,
    neighbor_of,
    tick_of,
)
from orbway.store._terrain import Ground, friction_at, ground_at
from orbway.store._tiles import PLAIN_COST
from orbway.world._slope import bearing, horn_gradient, rise_and_run

_CORNER_TOLERANCE = 1e-6
"""A line that passes within this many cell widths of a corner goes through it."""
_LONGEST_ANGLE = 3.1
"""Between opposite points there is no one great circle."""
_END = 1 - 1e-9
BARRED = -1.0


class Line(NamedTuple):
    a: Vector
    b: Vector
    length: float
    """In metres."""
    sine: float
    cosine: float
    """Of the angle that it spans on a planet."""
    begins: float
    """The metres of cost before it on a way that keeps a timetable, and otherwise -inf."""


@inline
def make_line(layout: Layout, a: Vector, b: Vector, begins: float = -math.inf) -> Line:
    length = distance_between(layout.shape, a, b)
    if layout.shape.is_planet:
        angle = length / layout.shape.radius
        return Line(a, b, length, math.sin(angle), math.cos(angle), begins)
    return Line(a, b, length, 0.0, 1.0, begins)


@inline
def line_between(layout: Layout, start: int, end: int, begins: float = -math.inf) -> Line:
    """From the centre of one node to that of another."""
    a, b = column_point(layout, column_of(layout, start)), column_point(layout, column_of(layout, end))
    return make_line(layout, a, b, begins)


@inline
def distance_along(layout: Layout, line: Line, t: float) -> float:
    """Metres from the start of the line to `t`."""
    if layout.shape.is_planet:
        return layout.shape.radius * math.atan2(t * line.sine, 1 - t + t * line.cosine)
    return t * line.length


@inline
def _seen_from_face(layout: Layout, column: int, line: Line) -> tuple[Vector, Vector]:
    """The line's start and its run, each along the u axis, the v axis and the normal of the column's face."""
    a, run = line.a, (line.b[0] - line.a[0], line.b[1] - line.a[1], line.b[2] - line.a[2])
    if not layout.shape.is_planet:
        return a, run
    face = layout.corner[column >> CHUNK_BITS, 0]
    return (
        (along_axis(face, U_AXIS, a), along_axis(face, V_AXIS, a), along_axis(face, NORMAL, a)),
        (along_axis(face, U_AXIS, run), along_axis(face, V_AXIS, run), along_axis(face, NORMAL, run)),
    )


@inline
def _borders(layout: Layout, column: int, axis: int) -> tuple[float, float]:
    return tick_of(layout, column, axis, -1), tick_of(layout, column, axis, 1)


@inline
def _leave_between(low: float, high: float, start: float, run: float, depth: float, dive: float) -> tuple[float, bool]:
    """When a line leaves the strip between two borders, and whether by the high one."""
    toward_high, toward_low = run - high * dive, run - low * dive
    by_high = (high * depth - start) / toward_high if toward_high > 0 else math.inf
    by_low = (low * depth - start) / toward_low if toward_low < 0 else math.inf
    return min(by_high, by_low), by_high < by_low


@inline
def _diagonal_between(side_u: int, side_v: int) -> int:
    return SIDES + (side_v if (side_v + 1) % SIDES == side_u else side_u)


@inline
def leave_cell(layout: Layout, column: int, line: Line) -> tuple[float, int]:
    """The t at which a line leaves a column, and the direction in which it does."""
    start, run = _seen_from_face(layout, column, line)
    low, high = _borders(layout, column, 0)
    across, east = _leave_between(low, high, start[0], run[0], start[2], run[2])
    low, high = _borders(layout, column, 1)
    down, south = _leave_between(low, high, start[1], run[1], start[2], run[2])
    side_u, side_v = EAST if east else WEST, SOUTH if south else NORTH
    if abs(across - down) * line.length < _CORNER_TOLERANCE * layout.shape.cell_width:
        return across, _diagonal_between(side_u, side_v)
    return (across, side_u) if across < down else (down, side_v)


@inline
def _rise(layout: Layout, ground: Ground, column: int, edges: int, direction: int) -> float:
    """The rise of a step, or 0 for one that isn't among `edges`: a cliff beside the way counts for nothing."""
    if not (edges >> direction) & 1:
        return 0.0
    return ground_at(ground, neighbor_of(layout, column, direction)) - ground_at(ground, column)


@inline
def _in_steps(edges: int, across: float, down: float) -> tuple[int, float, int, float]:
    """A move of so many cells from a centre, as two of the directions that `edges` has and how far it goes in each."""
    side_u, side_v = EAST if across > 0 else WEST, SOUTH if down > 0 else NORTH
    across, down, diagonal = abs(across), abs(down), _diagonal_between(side_u, side_v)
    if (edges >> diagonal) & 1:
        return side_u if across > down else side_v, abs(across - down), diagonal, min(across, down)
    return side_u, across, side_v, down


@routine
def rise_toward(layout: Layout, ground: Ground, column: int, edges: int, across: float, down: float) -> float:
    """The ground between cells: its rise over a move of so many cells from a column's centre.

    It is a fan of triangles from there to the neighbours that the bits of `edges` lead to.
    """
    first, one, second, other = _in_steps(edges, across, down)
    return one * _rise(layout, ground, column, edges, first) + other * _rise(layout, ground, column, edges, second)


@routine
def _rise_of_levels(graph: Graph, node: int, across: float, down: float) -> float:
    """What the steps to other levels add to that."""
    first, one, second, other = _in_steps(mask_at(graph, node), across, down)
    return (one * levels_up(graph, node, first) + other * levels_up(graph, node, second)) * graph.level_rise


@routine
def _open_ground(graph: Graph, node: int) -> int:
    """A bit for each direction with no cliff. A slope that is barred to its own heading is still under a line."""
    limits, column, edges = graph.limits, column_of(graph.layout, node), 0
    for direction in range(DIRECTIONS):
        rise, run = rise_and_run(graph.layout, graph.ground, column, direction)
        edges |= (abs(rise) <= max(limits.steepest * run, limits.max_step)) << direction
    return edges


@inline
def _cells_for_metre(layout: Layout, column: int, line: Line) -> tuple[float, float]:
    """How far a metre of a line goes along u and v at a column."""
    start, run = _seen_from_face(layout, column, line)
    low_u, high_u = _borders(layout, column, 0)
    low_v, high_v = _borders(layout, column, 1)
    scale = 1 / line.length
    if layout.shape.is_planet:
        scale = (1 + ((low_u + high_u) ** 2 + (low_v + high_v) ** 2) / 4) / (line.sine * layout.shape.radius)
    across = (run[0] * start[2] - start[0] * run[2]) / (high_u - low_u) * scale
    down = (run[1] * start[2] - start[1] * run[2]) / (high_v - low_v) * scale
    return across, down


@routine
def _slope_factor_in_cell(graph: Graph, node: int, line: Line, ahead: float) -> float:
    """The slope factor of a line within a cell, when the share `ahead` of it there lies past the centre.

    Along a step it equals the step's own factor, and on a tilted plane that of the line's true slope.
    """
    layout, edges = graph.layout, mask_at(graph, node)
    column = column_of(layout, node)
    if graph.limits.by_heading:
        edges = _open_ground(graph, node)
    across, down = _cells_for_metre(layout, column, line)
    factor = 0.0
    for sense, share in ((1.0, ahead), (-1.0, 1 - ahead)):
        if share > 0:
            rise = rise_toward(layout, graph.ground, column, edges, sense * across, sense * down)
            if graph.stepped:
                rise += _rise_of_levels(graph, node, sense * across, sense * down)
            factor += share * slope_factor(graph.slopes, sense * rise)
    return factor


@routine
def _keeps_limits(graph: Graph, node: int, line: Line, is_first: bool, is_last: bool) -> bool:
    """Whether a line is within `max_up`, `max_down` and `max_cross` in a cell. Steps that are don't show that."""
    layout, limits, column = graph.layout, graph.limits, column_of(graph.layout, node)
    across, down = _cells_for_metre(layout, column, line)
    edges, run = _open_ground(graph, node), 1 / max(abs(across), abs(down))
    for sense, applies in ((1.0, not is_last), (-1.0, not is_first)):
        rise = sense * rise_toward(layout, graph.ground, column, edges, sense * run * across, sense * run * down)
        if applies and not may_climb(limits, rise, run):
            return False
    if limits.across == math.inf:
        return True
    gradient = horn_gradient(layout, graph.ground, column, limits.max_step)
    return may_traverse(limits, gradient, bearing(layout, column, line.a, line.b))


@inline
def step_along(graph: Graph, node: int, line: Line, is_first: bool, end: int) -> tuple[float, int]:
    """The one rule for where a line may go: the t at which it leaves a READY cell, and the node that comes next.

    That is the cell itself where the line ends, which is in `end` or, if that is NO_NODE, at its last point. It is
    NO_NODE where the step isn't legal, and then t is BARRED if the line is too steep for this cell already.
    """
    leave, direction = (1.0, 0) if node == end else leave_cell(graph.layout, column_of(graph.layout, node), line)
    is_last = node == end or (end == NO_NODE and leave >= _END)
    # A mover has to be able to get about in its own cell.
    if graph.limits.by_heading and not ((is_first and is_last) or _keeps_limits(graph, node, line, is_first, is_last)):
        return BARRED, wide(NO_NODE)
    if is_last:
        return 1.0, node
    legal = leave <= 1 and can_step(graph, node, direction, False)
    return min(leave, 1.0), node_beside(graph, node, direction) if legal else wide(NO_NODE)


@inline
def _slope_factor_of(graph: Graph, node: int, line: Line, is_first: bool, is_last: bool) -> float:
    if graph.edge_mask[unsigned(node)] & EVEN or is_driven(graph.slopes, graph.friction, node, node):
        return slope_factor(graph.slopes, 0.0)
    return _slope_factor_in_cell(graph, node, line, 0.0 if is_last else 1.0 if is_first else 0.5)


class Crossing(NamedTuple):
    """The part of a line that lies in one cell."""

    leave: float
    """The t at which it ends."""
    direction: int
    """In which the line goes on."""
    reached: float
    """Metres from the line's start to there."""
    slope_factor: float


@inline
def cross_cell(graph: Graph, node: int, line: Line, is_first: bool, is_last: bool) -> Crossing:
    """A line of some length pays each cell's cost and friction for its metres there, times this slope factor."""
    layout, leave, direction, reached = graph.layout, 1.0, 0, line.length
    if not is_last:
        leave, direction = leave_cell(layout, column_of(layout, node), line)
        reached = distance_along(layout, line, min(leave, 1.0))
    return Crossing(leave, direction, reached, _slope_factor_of(graph, node, line, is_first, is_last))


class Trace(NamedTuple):
    """How far a line got."""

    cost: float
    """In metres: of the whole line or, if that isn't `whole`, up to the middle of its part in `last`."""
    last: int
    """The last node that it reached."""
    between: int
    """The cells between its ends."""
    share: float
    """The t up to which it is legal."""
    whole: bool


@inline
def is_too_long(layout: Layout, line: Line) -> bool:
    return layout.shape.is_planet and line.length > _LONGEST_ANGLE * layout.shape.radius


@routine
def _slowed_inside(graph: Graph, node: int, before: float, metres: float) -> float:
    return slowed(graph, node, node, time_after(graph.timetable, before), metres, graph.timetable.speed)


@inline
def trace_line(graph: Graph, node: int, line: Line, end: int, most: float, dearest: float, profile: Floats) -> Trace:
    """Follow a line from a point in `node` to one in `end`, or with NO_NODE wherever it ends.

    It stops short where `step_along` does, and if it enters a cell dearer than `dearest`, costs more than `most`, is
    too late, or wants a chunk. The cells between are written to `profile` as (distance, elevation) while they fit.
    """
    cost, travelled, between, last, to_last, share = 0.0, 0.0, -1, node, 0.0, 0.0
    while line.length > 0:
        leave, following = step_along(graph, node, line, between < 0, end) if is_ready(graph, node) else (BARRED, node)
        if leave == BARRED:
            return Trace(to_last, last, 0, share, False)
        reached = line.length if following == node else distance_along(graph.layout, line, leave)
        factor = _slope_factor_of(graph, node, line, between < 0, following == node)
        factor *= friction_at(graph.friction, node) * penalty_at(graph, node)
        inside = (reached - travelled) * factor * wide(graph.cost[unsigned(node)]) / PLAIN_COST
        if line.begins > -math.inf:
            inside = _slowed_inside(graph, node, line.begins + cost, inside)
        to_last, cost = 0.0 if between < 0 else cost + (inside / 2 if leave < 1 else inside), cost + inside
        # As on a step, a cell is held until the next has been crossed.
        if line.begins > -math.inf and not is_in_time(graph, last, node, line.begins + cost):
            return Trace(to_last, node, 0, share, False)
        last, share = node, leave
        if following == node:
            break
        if 0 <= between < len(profile):
            profile[between, 0], profile[between, 1] = (travelled + reached) / 2, elevation_of(graph, node)
        if following == NO_NODE or not cost <= most or dearness(graph, following) > dearest:
            return Trace(to_last, last, 0, share, False)
        node, travelled, between = following, reached, between + 1
    return Trace(cost, last, max(between, 0), 1.0, cost <= most and ((end == NO_NODE) | (end == node)))


@routine
def price_line(
    graph: Graph, node: int, point: Vector, end: int, most: float, dearest: float, profile: Floats
) -> tuple[float, int]:
    """The cost in metres of the line from `point` in `node` to the centre of `end`, and the cells between.

    The cost is inf where `trace_line` stops short.
    """
    layout = graph.layout
    line = make_line(layout, point, column_point(layout, column_of(layout, end)))
    if is_too_long(layout, line):
        return math.inf, 0
    trace = trace_line(graph, node, line, end, most, dearest, profile)
    return (trace.cost, trace.between) if trace.whole else (math.inf, 0)


@inline
def _price_on_even_ground(graph: Graph, node: int, end: int, most: float, dearest: float) -> tuple[float, int]:
    """As `price_between`, or BARRED if the line meets a cell that isn't EVEN.

    Between the centres of a flat world, a line crosses borders at whole numbers of `1 / ticks` of its length.
    """
    layout = graph.layout
    _, u, v = column_indices(layout, column_of(layout, node))
    _, end_u, end_v = column_indices(layout, column_of(layout, end))
    across, down = abs(end_u - u), abs(end_v - v)
    side_u, side_v = EAST if end_u > u else WEST, SOUTH if end_v > v else NORTH
    diagonal, half_u, half_v = _diagonal_between(side_u, side_v), max(down, 1), max(across, 1)
    ticks, now, total, between = 2 * half_u * half_v, 0, 0.0, -1
    next_u, next_v = half_u if across else ticks, half_v if down else ticks
    metres = math.sqrt(across * across + down * down) * layout.shape.cell_width
    scale = metres * slope_factor(graph.slopes, 0.0) / (PLAIN_COST * ticks)
    while is_ready(graph, node):
        mask, leave = wide(graph.edge_mask[unsigned(node)]), min(next_u, next_v)
        if not mask & EVEN:
            return BARRED, 0
        if dearest < math.inf and between >= 0 and dearness(graph, node) > dearest:
            break
        total += (min(leave, ticks) - now) * wide(graph.cost[unsigned(node)]) * friction_at(graph.friction, node)
        if total * scale > most:
            break
        if leave >= ticks:
            return total * scale if node == end else math.inf, max(between, 0)
        by_u, by_v = wide(next_u == leave), wide(next_v == leave)
        direction = (diagonal << 6 | side_u << 3 | side_v) >> 3 * (by_u << by_v) & (DIRECTIONS - 1)
        if not (mask >> direction) & 1:
            break
        node, now, between = node_beside(graph, node, direction), leave, between + 1
        next_u, next_v = next_u + (2 * half_u & -by_u), next_v + (2 * half_v & -by_v)
    return math.inf, 0


@routine
def price_between(graph: Graph, start: int, end: int, most: float, dearest: float) -> tuple[float, int]:
    """`price_line` from the centre of `start`. On even ground it is several times quicker."""
    if graph.edge_mask[unsigned(start)] & EVEN:
        cost, between = _price_on_even_ground(graph, start, end, most, dearest)
        if cost != BARRED:
            return cost, between
    point = column_point(graph.layout, column_of(graph.layout, start))
    return price_line(graph, start, point, end, most, dearest, graph.no_profile)
