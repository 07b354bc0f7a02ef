"""Smoothing a route that keeps a timetable, so that its lines are in time too."""

import math

import numpy as np

from orbway.base._arrays import NO_INTS, Floats, Int32s, Ints
from orbway.routing._cache import GraphCache
from orbway.routing._ends import closing_times
from orbway.routing.graph._graph import Graph, cheapest_step, is_link, weight_to_metres
from orbway.routing.graph._passage import slowed, step_closes
from orbway.routing.graph._timetable import closing_time, time_after
from orbway.routing.lines._line import line_between, trace_line
from orbway.routing.lines._smoothing import may_skip, smooth
from orbway.runtime._kernels import kernel, wide

_ROUNDING = 1e-9


@kernel
def _after_shortcut(graph: Graph, path: Int32s, original: Floats, first: int, last: int, before: float) -> float:
    """The metres of cost at the end of a shortcut that starts at `before`, or inf if it isn't legal or is too late."""
    if not may_skip(graph, path, original, first, last):
        return math.inf
    start, end = wide(path[first]), wide(path[last])
    trace = trace_line(
        graph, start, line_between(graph.layout, start, end, before), end, math.inf, math.inf, graph.no_profile
    )
    return before + trace.cost if trace.whole else math.inf


@kernel
def _time_steps(graph: Graph, path: Int32s, metres: Floats) -> None:
    for index in range(1, len(path)):
        start, end, before = wide(path[index - 1]), wide(path[index]), metres[index - 1]
        edge, weight = cheapest_step(graph, start, end)
        step, seconds = weight_to_metres(graph.layout.shape, weight), time_after(graph.timetable, before)
        metres[index] = before + (
            step if is_link(edge) else slowed(graph, start, end, seconds, step, graph.timetable.speed)
        )


@kernel
def _least_spare(graph: Graph, path: Int32s, metres: Floats) -> float:
    timetable = graph.timetable
    spare = closing_time(graph.layout, timetable, wide(path[0])) - timetable.depart
    if len(timetable.course) and closing_time(graph.layout, timetable, wide(path[-1])) < math.inf:
        return -math.inf
    for index in range(1, len(path)):
        start, end = wide(path[index - 1]), wide(path[index])
        closes = step_closes(graph, start, end, cheapest_step(graph, start, end)[0])
        spare = min(spare, closes - time_after(timetable, metres[index]))
    return float(spare)


def spare_seconds(cache: GraphCache, path: Int32s) -> float:
    """Within a query: by how much a path is in time where that is least. It is 0 or less if it is late."""
    return _least_spare(cache.tables.graph, path, arrivals(cache, path, 0.0))


def arrivals(cache: GraphCache, path: Int32s, before: float) -> Floats:
    """Within a query: the metres of cost at each cell of a path that starts at `before`, as a timed search has them."""
    metres = np.full(len(path), float(before))
    _time_steps(cache.tables.graph, path, metres)
    return metres


def corners_in_time(cache: GraphCache, path: Int32s, before: float, goes_on: bool) -> tuple[Ints, float]:
    """Within a query: the usual waypoints, with each line halved until it is in time and leaves time for the rest.

    `before` is the cost at the start. Where the way `goes_on`, the lines may take no longer than the steps. Nor may
    they under a forecast, where a delay may grow. Also gives their cost.
    """
    timetable, ahead = cache.tables.graph.timetable, smooth(cache, path).waypoints[:0:-1].tolist()
    original = before + smooth(cache, path, corners=np.arange(len(path))).costs
    if len(timetable.course):
        stepped, spare = arrivals(cache, path, before), np.zeros(len(path))
    else:
        stepped, closing = original, (closing_times(cache, path) - timetable.depart) * timetable.speed
        spare = closing - np.append(original[1:], original[-1])
    spare[-1] = 0 if goes_on else spare[-1]
    latest = stepped * (1 + _ROUNDING) + np.minimum.accumulate(spare[::-1])[::-1].clip(min=0)
    corners, metres = [0], before
    while ahead:
        first, last = corners[-1], ahead[-1]
        after = metres + stepped[last] - stepped[first]
        if last > first + 1:
            after = _shortcut(cache, path, original, first, last, float(metres))
            if after == math.inf or after > latest[last]:
                ahead.append((first + last) // 2)
                continue
        corners.append(ahead.pop())
        metres = after
    return np.array(corners) if len(path) > 2 else NO_INTS, float(metres - before)


def _shortcut(cache: GraphCache, path: Int32s, original: Floats, first: int, last: int, before: float) -> float:
    return cache.until_supplied(lambda graph: _after_shortcut(graph, path, original, first, last, before))
