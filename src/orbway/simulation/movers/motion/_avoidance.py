"""Local avoidance: each walking mover chooses how to drift from its rail, and how much to slow down.

It steps aside from those in its way, passes oncoming movers on a set side so that lanes form, and holds back
behind one that goes its own way. It never quite stops, and pushes on the harder the longer it has queued, so
nobody is blocked for good.
"""

import math

from orbway.base._arrays import Ints
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import Graph
from orbway.runtime._intrinsics import prefetch
from orbway.runtime._kernels import inline, kernel, wide
from orbway.simulation.movers._crowd import REMOVED, WALKING, Crowd, Record
from orbway.simulation.movers.motion._legs import ends_in_place
from orbway.simulation.movers.motion._swerving import WIDEST_OFFSET, step_to
from orbway.simulation.movers.motion._vectors import (
    cell_length,
    centre_of,
    dot,
    metres_per_unit,
    norm,
    plus,
    put,
    right_of,
    scaled,
    vector,
)
from orbway.store._layout import NO_NODE, SIDE, Layout

TURN_EVERY = 8
"""Ticks between a mover's looks round, in a game."""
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
_PATIENCE = 20
"""The cell widths that a mover could have walked while it queued, at which its patience runs out."""
_GATHERING = 6
"""In cell widths."""
_MOST_DRIFT, _PUSH, _PULL = 0.7, 2.5, 0.25
"""Shares of a mover's speed."""
_OFFSET_AT_REST = 0.25
"""In cell widths: so far from a cell's centre is still inside it."""
_ROW_BITS = 32
_ROW_MASK = (1 << _ROW_BITS) - 1


@kernel
def list_by_cell(crowd: Crowd, count: int, heads: Ints, listing: int) -> None:
    """Chain the movers of each cell from `heads`. An entry holds the number of its listing, so none need clearing."""
    for row in range(count):
        prefetch(heads, wide(crowd.bodies[min(row + 16, count - 1)].node))
        if crowd.orders[row].kind != REMOVED:
            body = crowd.bodies[row]
            body.next_in_cell = _first_in_cell(heads, listing, wide(body.node))
            heads[body.node] = listing << _ROW_BITS | row


@inline
def _first_in_cell(heads: Ints, listing: int, node: int) -> int:
    head = wide(heads[node])
    return head & _ROW_MASK if head >> _ROW_BITS == listing else -1


@inline
def _widths_to(layout: Layout, body: Record, node: int) -> float:
    apart = norm(plus(centre_of(layout, node), vector(body.point), -1.0))
    return apart * metres_per_unit(layout.shape) / layout.shape.cell_width


@inline
def _react(crowd: Crowd, row: int, other: int, aside: Vector, per_spacing: float) -> tuple[float, float]:
    """The push toward `aside`, and the throttle, that one other mover calls for."""
    body, heading = crowd.bodies[row], vector(crowd.bodies[other].heading)
    apart = scaled(plus(vector(crowd.bodies[other].point), vector(body.point), -1.0), per_spacing)
    ahead, beside = dot(apart, vector(body.heading)), dot(apart, aside)
    if abs(beside) >= 1 or not -0.5 < ahead < _SIGHT:
        return 0.0, 1.0
    if crowd.legs[other].speed == 0:
        heading = scaled(heading, 0.0)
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
def _gathers_with(graph: Graph, crowd: Crowd, row: int, other: int) -> bool:
    """Whether two movers are close to a goal that they share. Queueing for it would gain no room there."""
    goal = wide(crowd.orders[row].goal)
    return goal == crowd.orders[other].goal and _widths_to(graph.layout, crowd.bodies[row], goal) < _GATHERING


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
                push, seen = push + its_push, seen + 1
                if its_throttle < throttle and not _gathers_with(graph, crowd, row, other):
                    throttle = its_throttle
            other = wide(crowd.bodies[other].next_in_cell)
    return push, throttle, seen


@inline
def _steer(
    graph: Graph, crowd: Crowd, row: int, aside: Vector, push: float, throttle: float, pace: tuple[int, float]
) -> None:
    shape, body, leg = graph.layout.shape, crowd.bodies[row], crowd.legs[row]
    width, offset = cell_length(shape), vector(leg.offset)
    size, room = norm(offset) / width, WIDEST_OFFSET
    if size > _OFFSET_AT_REST and ends_in_place(crowd, leg):
        room = _OFFSET_AT_REST + _widths_to(graph.layout, body, wide(crowd.waypoints[leg.next].node)) / 4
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
    every, ticks_per_second = pace
    waited = leg.speed * every / (ticks_per_second * shape.cell_width * _PATIENCE)
    leg.impatience = min(max(leg.impatience + (waited if throttle < _SHOVE else -waited), 0.0), 1.0)
    least = _CREEP + (_SHOVE - _CREEP) * leg.impatience**3
    leg.throttle, leg.swerving = min(max(throttle, least), spare), size > 0 or push != 0


@inline
def _first_near(heads: Ints, listing: int, node: int, place: int) -> int:
    """The first mover in one of the nine cells round a node. Across a chunk's border the cell is a wrong guess."""
    return _first_in_cell(heads, listing, min(max(node + (place // 3 - 1) * SIDE + place % 3 - 1, 0), len(heads) - 1))


@inline
def _fetch_body(crowd: Crowd, row: int) -> None:
    """A record straddles two lines of the cache."""
    prefetch(crowd.bodies, row)
    prefetch(crowd.bodies, row + 1)


@inline
def _fetch_ahead(graph: Graph, crowd: Crowd, heads: Ints, listing: int, turns: Ints, index: int) -> None:
    """In a large crowd nearly every read would wait for memory. Each stage asks for what the next one reads."""
    last = len(turns) - 1
    _fetch_body(crowd, turns[min(index + 8, last)])
    row = turns[min(index + 6, last)]
    node, leg = wide(crowd.bodies[row].node), crowd.legs[row]
    prefetch(graph.edge_mask, node)
    prefetch(crowd.orders, row)
    for line in range(-1, 2):
        prefetch(heads, node + line * SIDE - 1)
        prefetch(heads, node + line * SIDE + 1)
    for field in (leg.entry, leg.last_point, leg.offset, leg.drift, leg.start):
        prefetch(field, 2)
    node = wide(crowd.bodies[turns[min(index + 4, last)]].node)
    for place in range(9):
        _fetch_body(crowd, _first_near(heads, listing, node, place))
    row = turns[min(index + 2, last)]
    prefetch(crowd.waypoints, crowd.legs[row].next + 1)
    for place in range(9):
        other = max(_first_near(heads, listing, wide(crowd.bodies[row].node), place), 0)
        _fetch_body(crowd, wide(crowd.bodies[other].next_in_cell))
        prefetch(crowd.legs[other].last_point, 0)  # Its speed lies beside that.


@kernel
def avoid(
    graph: Graph,
    crowd: Crowd,
    heads: Ints,
    listing: int,
    spacing: float,
    kind: int,
    tick: int,
    pace: tuple[int, float],
    first: int,
    turns: Ints,
) -> int:
    """Steer one kind's movers whose turn it is, in as many rows from `first` as the scratch `turns` has room for.

    `pace` is the ticks between turns, a power of two, and the ticks in a second. Gives the pairs looked at.
    """
    shape, pairs, count = graph.layout.shape, 0, 0
    for row in range(first, first + len(turns)):
        turns[count] = row
        count += (crowd.orders[row].kind == kind) & ((crowd.orders[row].id + tick) & (pace[0] - 1) == 0)
    for index in range(count):
        _fetch_ahead(graph, crowd, heads, listing, turns[:count], index)
        row = turns[index]
        if crowd.legs[row].mode == WALKING and not crowd.legs[row].solid:
            body, push, throttle = crowd.bodies[row], 0.0, 1.0
            aside = right_of(shape, vector(body.heading), vector(body.point))
            if spacing > 0:
                per_spacing = metres_per_unit(shape) / spacing
                push, throttle, seen = _look_round(graph, crowd, heads, listing, row, aside, per_spacing)
                pairs += seen
            _steer(graph, crowd, row, aside, push, throttle, pace)
    return pairs
