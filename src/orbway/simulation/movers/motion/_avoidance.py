"""Local avoidance: each walking mover chooses how to drift from its rail, and how much to slow down.

It steps aside from those in its way, passes oncoming movers on a set side so that lanes form, and holds back
behind one that goes its own way. It never quite stops, and pushes on the harder the longer it has queued, so
nobody is blocked for good.
"""

import math
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Int32s, Ints
from orbway.geometry._cubesphere import Vector
from orbway.geometry._shape import DIRECTIONS
from orbway.routing.graph._graph import Graph
from orbway.runtime._intrinsics import prefetch
from orbway.runtime._kernels import inline, kernel, unsigned, wide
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
from orbway.store._layout import NO_NODE, SIDE, Layout, column_of, prefetch_ticks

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
_IN_FLIGHT = 4
"""The movers whose neighbours are listed at one time, so that those can be fetched ahead. A power of two."""
_COUNT, _CELLS = _MOST_SEEN + 1, _MOST_SEEN + 2
"""In a mover's list, the rows of its neighbours are followed by their number, and by the first in each cell."""


class Chains(NamedTuple):
    """The movers in each cell."""

    heads: Ints
    """[node] is the first one's row, under the number of the listing that wrote it, so that none need clearing."""
    next: Int32s
    """[row], or -1."""
    listing: int


def avoidance_scratch(rows: int) -> tuple[Ints, Ints]:
    return np.empty(rows, np.int64), np.empty((_IN_FLIGHT, _CELLS + DIRECTIONS + 2), np.int64)


@kernel
def list_by_cell(crowd: Crowd, count: int, any_removed: bool, chains: Chains) -> None:
    for row in range(count):
        prefetch(crowd.bodies, row + 48)
        prefetch(chains.heads, wide(crowd.bodies[unsigned(min(row + 16, count - 1))].node))
        if not any_removed or crowd.orders[row].kind != REMOVED:
            node = unsigned(crowd.bodies[row].node)
            chains.next[row] = _first_in_cell(chains, node)
            chains.heads[node] = chains.listing << _ROW_BITS | row


@inline
def _first_in_cell(chains: Chains, node: int) -> int:
    head = wide(chains.heads[unsigned(node)])
    return (head & _ROW_MASK) | -wide(head >> _ROW_BITS != chains.listing)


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
    if crowd.bodies[other].frozen:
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
    return _widths_to(graph.layout, crowd.bodies[row], goal) < _GATHERING and goal == crowd.orders[other].goal


@inline
def _list_near(graph: Graph, crowd: Crowd, chains: Chains, row: int, near: Ints, at: int) -> None:
    """List in `near[at]` the others in a mover's cell and round it. How many a cell has can't be predicted, so no
    branch asks."""
    here, end = wide(crowd.bodies[row].node), _CELLS
    for direction in range(-1, DIRECTIONS):
        node = here if direction < 0 else step_to(graph, here, direction)
        near[at, unsigned(end)] = first = -1 if node == NO_NODE else _first_in_cell(chains, node)
        end += first >= 0
    cell, other, seen, most = _CELLS, wide(near[at, _CELLS]), 0, _MOST_IN_CELL
    while cell < end and seen < _MOST_SEEN:
        prefetch(crowd.bodies, other)
        near[at, unsigned(seen)] = other
        seen += other != row
        other = wide(chains.next[unsigned(other)])
        moves_on = wide((other < 0) | (seen == most))
        cell += moves_on
        other += moves_on * (near[at, unsigned(cell)] - other)
        most += moves_on * (seen + _MOST_IN_CELL - most)
    near[at, _COUNT] = seen


@inline
def _look_round(
    graph: Graph, crowd: Crowd, row: int, near: Ints, at: int, aside: Vector, per_spacing: float
) -> tuple[float, float]:
    """The sum of the pushes on a mover, and the least throttle."""
    push, throttle = 0.0, 1.0
    for index in range(near[at, _COUNT]):
        other = near[at, index] & _ROW_MASK
        its_push, its_throttle = _react(crowd, row, other, aside, per_spacing)
        push += its_push
        if its_throttle < throttle and not _gathers_with(graph, crowd, row, other):
            throttle = its_throttle
    return push, throttle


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
def _turn_of(turns: Ints, count: int, index: int) -> int:
    return wide(turns[unsigned(min(index, count - 1))]) & _ROW_MASK


@inline
def _fetch_ahead(graph: Graph, crowd: Crowd, chains: Chains, turns: Ints, count: int, index: int) -> None:
    """In a large crowd nearly every read would wait for memory. Each stage asks for what the next one reads."""
    prefetch(crowd.bodies, _turn_of(turns, count, index + 8))
    row = _turn_of(turns, count, index + 4)
    node, leg = wide(crowd.bodies[row].node), crowd.legs[row]
    prefetch(graph.edge_mask, node)
    prefetch(crowd.orders, row)
    prefetch(crowd.orders, row + 1)  # A record straddles two lines of the cache.
    for line in range(-1, 2):
        prefetch(chains.heads, node + line * SIDE - 1)
        prefetch(chains.heads, node + line * SIDE + 1)
    for field, index_in_it in ((leg.last_point, -2), (leg.offset, -2), (leg.drift, 3), (leg.start, 4)):
        prefetch(field, index_in_it)
    row = _turn_of(turns, count, index)
    prefetch(crowd.waypoints, crowd.legs[row].next + 1)
    prefetch_ticks(graph.layout, column_of(graph.layout, wide(crowd.orders[row].goal)))


@inline
def _avoids(crowd: Crowd, row: int, kind: int) -> bool:
    return bool(crowd.orders[row].kind == kind and crowd.legs[row].mode == WALKING and not crowd.legs[row].solid)


@kernel
def avoid(
    graph: Graph,
    crowd: Crowd,
    ids: Ints,
    chains: Chains,
    spacing: float,
    kind: int,
    tick: int,
    pace: tuple[int, float],
    first: int,
    scratch: tuple[Ints, Ints],
) -> int:
    """Steer one kind's movers whose turn it is, in as many rows from `first` as `avoidance_scratch` has room for.

    `pace` is the ticks between turns, a power of two, and the ticks in a second. Gives the pairs looked at.
    """
    (turns, near), shape, pairs, count = scratch, graph.layout.shape, 0, 0
    for row in range(first, first + len(turns)):
        turns[unsigned(count)] = row
        count += (ids[unsigned(row)] + tick) & (pace[0] - 1) == 0
    for ahead in range(count + _IN_FLIGHT - 1 if count else 0):
        _fetch_ahead(graph, crowd, chains, turns, count, ahead)
        if spacing > 0 and ahead < count and _avoids(crowd, _turn_of(turns, count, ahead), kind):
            _list_near(graph, crowd, chains, _turn_of(turns, count, ahead), near, ahead & (_IN_FLIGHT - 1))
        index = ahead - (_IN_FLIGHT - 1)
        row, at = _turn_of(turns, count, max(index, 0)), index & (_IN_FLIGHT - 1)
        if index >= 0 and _avoids(crowd, row, kind):
            body, push, throttle = crowd.bodies[row], 0.0, 1.0
            aside = right_of(shape, vector(body.heading), vector(body.point))
            if spacing > 0:
                push, throttle = _look_round(graph, crowd, row, near, at, aside, metres_per_unit(shape) / spacing)
                pairs += near[at, _COUNT]
            _steer(graph, crowd, row, aside, push, throttle, pace)
    return pairs
