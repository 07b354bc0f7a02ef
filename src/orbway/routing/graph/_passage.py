"""A step under a timetable: by when it must end, and what it weighs at the time.

Under a forecast a step also holds the cells beside a diagonal, and its first half weighs no less than it does in the
cell that it leaves, which is what a mover spends. A cost that rises meanwhile holds for the rest of its half.
"""

import math

import numpy as np

from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.routing.graph._graph import Graph, has_edge, is_link, node_beside, weight_to_metres
from orbway.routing.graph._timetable import RISES, closing_time, time_after
from orbway.runtime._kernels import inline, routine, unsigned, wide

_MARGIN = 1e-3
"""Seconds by which a backward search is early, so that a forward one from its times is in time despite rounding."""


@inline
def _cost_at(graph: Graph, node: int, seconds: float, backward: bool) -> tuple[float, float]:
    """A cell's cost, and until when that holds."""
    course, cost, since = graph.timetable.course[unsigned(node)], graph.cost[unsigned(node)], -math.inf
    for index in range(RISES):
        rises = np.float64(course.rises[index])
        if seconds < rises or (backward and seconds == rises):
            return float(cost), since if backward else rises
        cost, since = max(cost, course.costs[index]), rises
    return float(cost), since if backward else math.inf


@routine
def _slowed_by_rises(graph: Graph, start: int, end: int, seconds: float, weight: float, rate: float) -> float:
    spent, backward = 0.0, rate < 0
    for node in (wide(end if backward else start), wide(start if backward else end)):
        rest = weight / 2
        while True:
            own, until = _cost_at(graph, node, seconds, backward)
            entered, other = _cost_at(graph, end, seconds, backward)
            factor = max(own, entered) / graph.cost[unsigned(end)]
            until = max(until, other) if backward else min(until, other)
            room = (until - seconds) * rate
            if not rest * factor > room:
                break
            rest, spent, seconds = rest - room / factor, spent + room, until
        spent, seconds = spent + rest * factor, seconds + rest * factor / rate
    return float(spent)


@inline
def slowed(graph: Graph, start: int, end: int, seconds: float, weight: float, rate: float) -> float:
    """What a way of some present `weight` weighs from a time on. A second spends `rate`, which is < 0 backward."""
    course = graph.timetable.course
    if len(course) == 0:
        return weight
    if min(course[unsigned(start)].rises[0], course[unsigned(end)].rises[0]) < math.inf:
        return _slowed_by_rises(graph, start, end, seconds, weight, rate)
    left, entered = float(graph.cost[unsigned(start)]), float(graph.cost[unsigned(end)])
    return weight * ((left + entered) / 2 / entered) if left > entered else weight


@inline
def step_closes(graph: Graph, node: int, other: int, edge: int) -> float:
    """When the step along an edge of `node` closes, either way."""
    layout, timetable = graph.layout, graph.timetable
    closes = min(closing_time(layout, timetable, node), closing_time(layout, timetable, other))
    if len(timetable.course) and SIDES <= edge < DIRECTIONS:
        for side in (edge - SIDES, (edge + 1) % SIDES):
            beside = unsigned(node_beside(graph, node, side))
            closes = min(closes, timetable.course[beside].closes if graph.cost[beside] else math.inf)
    return closes


@routine
def is_in_time(graph: Graph, node: int, other: int, metres: float) -> bool:
    """Whether the way between two cells that touch is still open when a way has cost so much."""
    edge = -1
    for diagonal in range(SIDES, DIRECTIONS if len(graph.timetable.course) else 0):
        edge = diagonal if has_edge(graph, node, diagonal) and node_beside(graph, node, diagonal) == other else edge
    return bool(time_after(graph.timetable, metres) < step_closes(graph, node, other, wide(edge)))


@inline
def is_timed(graph: Graph, backward: bool) -> bool:
    """Whether a search keeps the timetable."""
    return graph.timetable.horizon > 0 if backward else graph.timetable.applies


@inline
def after_step(
    graph: Graph, node: int, other: int, edge: int, inward: bool, weight: float, before: float, backward: bool
) -> float:
    """A timed search's cost after a step, from `before`; inf if that is too late. The rest is as for `step_weight`."""
    timetable, shape, closes = graph.timetable, graph.layout.shape, step_closes(graph, node, other, edge)
    start, end = (other, node) if inward else (node, other)
    pace = weight_to_metres(shape, 1.0) / timetable.speed
    rate = timetable.speed / weight_to_metres(shape, 1.0)
    if backward:
        before = max(before, (timetable.horizon - closes + _MARGIN) * rate)
    seconds = timetable.horizon - before * pace if backward else timetable.depart + before * pace
    after = before + (
        weight if is_link(edge) else slowed(graph, start, end, seconds, weight, -rate if backward else rate)
    )
    if backward:
        return after if after <= timetable.horizon * rate else math.inf
    return after if time_after(timetable, weight_to_metres(shape, after)) < closes else math.inf
