"""Local avoidance: each walking mover chooses how to drift from its rail, and how much to slow down.

It steps aside from those in its way, passes oncoming movers on a set side so that lanes form, and holds back
behind one that goes its own way. It never quite stops, and pushes on the harder the longer it has queued, so
nobody is blocked for good.
"""

import math

from orbway._arrays import Ints
from orbway._kernels import inline, kernel, wide
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS
from orbway.routing._graph import NO_NODE, Graph
from orbway.simulation._crowd import REMOVED, WALKING, Crowd
from orbway.simulation._legs import ends_in_place
from orbway.simulation._swerving import WIDEST_OFFSET, step_to
from orbway.simulation._vectors import centre_of, dot, metres_per_unit, norm, plus, put, scaled, vector

_TURN_EVERY = 6
"""Ticks between a mover's looks round."""
_MOST_IN_CELL, _MOST_SEEN = 6, 24
"""Looking at no more than these keeps a heap of movers from costing their square."""
_SIGHT = 2.0
"""In spacings."""
_SIDE_BIAS = 0.5
"""An oncoming mover is passed on the set side unless it is this many spacings over on that side."""
_CREEP, _SHOVE = 0.03, 0.5
"""The least throttle of a mover that has just joined a queue, and of one that has run out of patience."""
_CLOSEST = 0.8
"""In spacings: a mover in a queue comes no closer to the one ahead."""
_PUSH_IN_QUEUE = 0.3
"""A full push would squeeze a queue into a heap against the walls of a doorway."""
_PATIENCE = 150
"""In turns."""
_MOST_DRIFT, _PUSH, _PULL = 0.7, 2.5, 0.25
"""Shares of a mover's speed."""
_OFFSET_AT_REST = 0.25
"""In cell widths: so far from a cell's centre is still inside it."""
_ROW_BITS = 32


@kernel
def list_by_cell(crowd: Crowd, count: int, heads: Ints, listing: int) -> None:
    """Chain the movers of each cell from `heads`. An entry holds the number of its listing, so none need clearing."""
    for row in range(count):
        if crowd.orders[row].kind != REMOVED:
            body = crowd.bodies[row]
            body.next_in_cell = _first_in_cell(heads, listing, wide(body.node))
            heads[body.node] = listing << _ROW_BITS | row


@inline
def _first_in_cell(heads: Ints, listing: int, node: int) -> int:
    head = wide(heads[node])
    return head & ((1 << _ROW_BITS) - 1) if head >> _ROW_BITS == listing else -1


@inline
def _sideways(heading: Vector, up: Vector) -> Vector:
    return (
        heading[1] * up[2] - heading[2] * up[1],
        heading[2] * up[0] - heading[0] * up[2],
        heading[0] * up[1] - heading[1] * up[0],
    )


@inline
def _react(crowd: Crowd, row: int, other: int, aside: Vector, per_spacing: float) -> tuple[float, float]:
    """The push toward `aside`, and the throttle, that one other mover calls for."""
    body, heading = crowd.bodies[row], vector(crowd.bodies[other].heading)
    apart = scaled(plus(vector(crowd.bodies[other].spot), vector(body.spot), -1.0), per_spacing)
    ahead, beside = dot(apart, vector(body.heading)), dot(apart, aside)
    if abs(beside) >= 1 or not -0.5 < ahead < _SIGHT:
        return 0.0, 1.0
    alike = dot(heading, vector(body.heading))
    push = (1 - abs(beside)) * (1 - abs(ahead) / _SIGHT)
    if alike < -0.5:
        return push if beside < _SIDE_BIAS else -push, 1.0
    if beside > 1e-3 or (beside > -1e-3 and crowd.orders[row].id & 1):
        push = -push
    # Of two whose ways meet, the one that has the other further ahead gives way.
    lead = ahead + dot(apart, heading)
    if dot(heading, heading) == 0 or ahead < 0 or not (lead > 1e-6 or (lead > -1e-6 and row < other)):
        return push, 1.0
    return push * _PUSH_IN_QUEUE, 2 * (math.sqrt(ahead * ahead + beside * beside) - _CLOSEST)


@inline
def _look_round(
    graph: Graph, crowd: Crowd, heads: Ints, listing: int, row: int, aside: Vector, per_spacing: float
) -> tuple[float, float, int]:
    """The sum of the pushes on a mover, the least throttle, and the number of others that it saw."""
    here, push, throttle, seen = wide(crowd.bodies[row].node), 0.0, 1.0, 0
    for direction in range(-1, DIRECTIONS):
        node = here if direction < 0 else step_to(graph, here, direction)
        other = -1 if node == NO_NODE else _first_in_cell(heads, listing, node)
        most = min(seen + _MOST_IN_CELL, _MOST_SEEN)
        while other >= 0 and seen < most:
            if other != row:
                its_push, its_throttle = _react(crowd, row, other, aside, per_spacing)
                push, throttle, seen = push + its_push, min(throttle, its_throttle), seen + 1
            other = wide(crowd.bodies[other].next_in_cell)
    return push, throttle, seen


@inline
def _steer(graph: Graph, crowd: Crowd, row: int, aside: Vector, push: float, throttle: float) -> None:
    shape, body, leg = graph.layout.shape, crowd.bodies[row], crowd.legs[row]
    width, offset = shape.cell_width / metres_per_unit(shape), vector(leg.offset)
    size, room = norm(offset) / width, WIDEST_OFFSET
    if size > _OFFSET_AT_REST and ends_in_place(crowd, leg):
        waypoint = centre_of(graph.layout, wide(crowd.waypoints[leg.next].node))
        room = _OFFSET_AT_REST + norm(plus(waypoint, vector(body.spot), -1.0)) / (4 * width)
    leg.settling = size > 0 and (push == 0 or size > room * 1.01)
    if leg.settling:
        drift = scaled(offset, -(_PULL if push == 0 else _MOST_DRIFT) / (size * width))
    else:
        drift = plus(scaled(aside, _PUSH * push), offset, -_PULL / (WIDEST_OFFSET * width))
        drift = scaled(drift, _MOST_DRIFT / max(norm(drift), _MOST_DRIFT))
    # Drifting uses up speed.
    forward = dot(drift, vector(body.heading))
    spare = math.sqrt(1 - dot(drift, drift) + forward * forward) - forward
    put(leg.drift, drift)
    leg.impatience = min(max(leg.impatience + (1 if throttle < _SHOVE else -1), 0), _PATIENCE)
    least = _CREEP + (_SHOVE - _CREEP) * (leg.impatience / _PATIENCE) ** 3
    leg.throttle, leg.swerving = min(max(throttle, least), spare), size > 0 or push != 0


@kernel
def avoid(
    graph: Graph, crowd: Crowd, heads: Ints, listing: int, spacing: float, kind: int, tick: int, first: int, end: int
) -> int:
    """Steer those of one kind's movers, in a range of rows, whose turn it is. Gives the pairs looked at."""
    shape, pairs = graph.layout.shape, 0
    for row in range(first, end):
        order = crowd.orders[row]
        if order.kind == kind and (order.id + tick) % _TURN_EVERY == 0 and crowd.legs[row].mode == WALKING:
            body, push, throttle = crowd.bodies[row], 0.0, 1.0
            # A flat world's y runs south, so that turning its up over keeps movers to their right there too.
            aside = _sideways(vector(body.heading), vector(body.spot) if shape.is_planet else (0.0, 0.0, -1.0))
            if spacing > 0:
                per_spacing = metres_per_unit(shape) / spacing
                push, throttle, seen = _look_round(graph, crowd, heads, listing, row, aside, per_spacing)
                pairs += seen
            _steer(graph, crowd, row, aside, push, throttle)
    return pairs
