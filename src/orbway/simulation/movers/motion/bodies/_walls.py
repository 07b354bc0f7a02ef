"""What a body can't go through: the sides and corners of its cell that its walker can't pass."""

import math

from orbway.geometry._cubesphere import AXES, NORMAL, U_AXIS, Vector
from orbway.geometry._shape import SIDES, STEP_U, STEP_V
from orbway.routing.graph._graph import (
    LEVEL_EDGES,
    Graph,
    can_step,
    goes_both_ways,
    has_edge,
    is_ready,
    mask_at,
    node_beside,
)
from orbway.routing.lines._line import make_line, trace_line
from orbway.runtime._kernels import inline, routine, wide
from orbway.simulation.movers._crowd import YIELDING
from orbway.simulation.movers.motion._swerving import HERE, direction_of, may_step, step_to
from orbway.simulation.movers.motion._vectors import along_ground, centre_of, dot, metres_per_unit, norm, plus, scaled
from orbway.simulation.movers.motion.bodies._scene import Scene
from orbway.store._layout import CHUNK_BITS, NO_NODE, Layout, column_of, neighbor_of, point_in, tick_of
from orbway.world._cost import BLOCKED

_PLAY, _TAPER = 0.99, 0.7
"""A body as wide as a passage needs a little play to enter it, and more on a small planet, whose cells taper."""
_HAIR = 1e-6
"""In half cells: how far a body's middle stays from a border that it may touch."""


@routine
def sight_of(graph: Graph, node: int, start: Vector, cell: int, end: Vector, dearest: float) -> tuple[float, float]:
    """The share of a line that can be walked without entering a dearer cell, and its cost; inf unless that is all.

    Unless `cell` is NO_NODE, `end` is in that or on its border. A line that ends over or under it is of no use at all.
    """
    line = make_line(graph.layout, start, end)
    trace = trace_line(graph, node, line, wide(NO_NODE), math.inf, dearest, graph.no_profile)
    if trace.whole and cell != NO_NODE and trace.last != cell and not may_step(graph, trace.last, cell):
        return 0.0, math.inf
    return trace.share, trace.cost if trace.whole else math.inf


@inline
def sightline(graph: Graph, node: int, start: Vector, end: Vector, dearest: float) -> float:
    """That share, for a line that may end on any level."""
    return sight_of(graph, node, start, wide(NO_NODE), end, dearest)[0]


@routine
def cell_reached(graph: Graph, node: int, point: Vector) -> int:
    """The node at a point close to `node`, or NO_NODE if no legal step leads there."""
    for _ in range(3):
        direction = direction_of(graph, node, point)
        if direction == HERE:
            return node
        if direction >= SIDES and not can_step(graph, node, direction, False):
            side = direction - SIDES
            direction = side if can_step(graph, node, side, False) else (side + 1) % SIDES
        node = step_to(graph, node, direction)
        if node == NO_NODE:
            break
    return NO_NODE


@inline
def _border(layout: Layout, column: int, side: int) -> Vector:
    """A vector whose dot product with a point is how far that lies beyond one side of a column."""
    axis, sign = 1 - (side & 1), STEP_U[side] + STEP_V[side]
    tick = tick_of(layout, column, axis, sign)
    if not layout.shape.is_planet:
        return float(STEP_U[side]), float(STEP_V[side]), -sign * tick
    face = layout.corner[column >> CHUNK_BITS, 0]
    along = AXES[face, U_AXIS + axis, 0], AXES[face, U_AXIS + axis, 1], AXES[face, U_AXIS + axis, 2]
    normal = AXES[face, NORMAL, 0], AXES[face, NORMAL, 1], AXES[face, NORMAL, 2]
    return scaled(plus(along, normal, -tick), sign / math.sqrt(1 + tick * tick))


@inline
def _beside(graph: Graph, node: int, direction: int) -> int:
    if has_edge(graph, node, direction):
        return node_beside(graph, node, direction)
    column = column_of(graph.layout, node)
    other = neighbor_of(graph.layout, column, direction)
    return node - column + other if other >= 0 else NO_NODE


@inline
def _is_mere_slope(graph: Graph, node: int, direction: int) -> bool:
    """Whether a step that isn't legal may be barred only by its heading, with no wall there to keep clear of."""
    other = _beside(graph, node, direction)
    return bool(graph.limits.by_heading and other != NO_NODE and graph.cost[other] != BLOCKED)


@inline
def _juts(graph: Graph, node: int, side: int) -> bool:
    """Whether a wall ends at the corner between two open sides."""
    if has_edge(graph, node, SIDES + side) and not graph.lone_diagonals:
        return False
    opposite = _beside(graph, node, SIDES + side)
    if opposite == NO_NODE or _is_mere_slope(graph, node, SIDES + side):
        return False
    first, second = node_beside(graph, node, side), node_beside(graph, node, (side + 1) % SIDES)
    return not (may_step(graph, first, opposite) and may_step(graph, second, opposite))


@inline
def in_the_open(graph: Graph, node: int) -> bool:
    return bool(mask_at(graph, node) & LEVEL_EDGES == LEVEL_EDGES and not graph.lone_diagonals)


@inline
def add_limit(scene: Scene, count: int, normal: Vector, ahead: Vector, right: Vector, gap: float) -> int:
    scene.limits[count, 0], scene.limits[count, 1], scene.limits[count, 2] = dot(normal, ahead), dot(normal, right), gap
    return count + 1


@routine
def list_walls(
    graph: Graph, scene: Scene, row: int, node: int, point: Vector, ahead: Vector, right: Vector, brushes: bool
) -> int:
    """Fill `scene.limits` for a step toward `ahead`, and give their number. A negative one is an overlap.

    A body that `brushes` the walls keeps half as far from them.
    """
    layout, column, agent = graph.layout, column_of(graph.layout, node), scene.agents[row]
    centre, passed, closed, count, narrowest = centre_of(layout, node), 0, 0, wide(0), math.inf
    for side in range(SIDES if graph.lone_diagonals and not agent.stance >= YIELDING else 0):
        # A walker that cuts corners has to squeeze past the two cells at one that it heads straight for.
        corner = plus(point_in(layout, column, STEP_U[SIDES + side], STEP_V[SIDES + side]), point, -1.0)
        corner = along_ground(layout.shape, corner, point)
        if can_step(graph, node, SIDES + side, False) and dot(corner, ahead) > 0.9999 * norm(corner):
            passed |= 1 << side | 1 << (side + 1) % SIDES
    play = _PLAY - _TAPER / layout.shape.width * layout.shape.is_planet
    radius = agent.radius / metres_per_unit(layout.shape)
    if brushes:
        play /= 2
    for side in range(SIDES):
        border = _border(layout, column, side)
        half = -dot(border, centre)
        # The cells that a wide walker needs round it give some of the room.
        clearance = max(min(radius - 2 * half * agent.margin, play * half), _HAIR * half)
        narrowest = min(narrowest, clearance)
        if not (goes_both_ways(graph, node, side) if agent.stance >= YIELDING else can_step(graph, node, side, False)):
            closed |= 1 << side
            if not (passed >> side) & 1:
                clearance = _HAIR * half if _is_mere_slope(graph, node, side) else clearance
                count = add_limit(scene, count, border, ahead, right, -dot(border, point) - clearance)
    for side in range(SIDES):
        if not (closed | passed) & (1 << side | 1 << (side + 1) % SIDES) and _juts(graph, node, side):
            corner = plus(point_in(layout, column, STEP_U[SIDES + side], STEP_V[SIDES + side]), point, -1.0)
            apart = norm(corner)
            if apart > 0:
                count = add_limit(scene, count, scaled(corner, 1 / apart), ahead, right, apart - narrowest)
    return count


@routine
def is_ready_round(graph: Graph, node: int) -> bool:
    """As `is_ready`, for a cell and all that a step may lead to."""
    ready = is_ready(graph, node)
    for direction in range(2 * SIDES if ready else 0):
        other = _beside(graph, node, direction)
        ready &= other == NO_NODE or is_ready(graph, wide(other))
    return ready
