"""The cheapest way from a cell to any point between two of its neighbours: a semi-Lagrangian update.

A cell, a neighbour at its side and one at the next corner make a triangle, across which cost, ground and friction are
interpolated. Both steps must be legal, so nothing leaks through a wall or a fence. A cell's eight triangles are
numbered clockwise from north.
"""

import math
from typing import NamedTuple

from orbway.base._arrays import Ints
from orbway.geometry._shape import DIRECTIONS, SIDES
from orbway.routing.graph._graph import UNIT, Graph, is_driven, penalty_at, rise_of, step_friction
from orbway.routing.graph._limits import may_climb, may_traverse
from orbway.routing.graph._slope_factor import slope_factor
from orbway.runtime._intrinsics import bits_to_float
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.store._layout import column_of, column_point, step_length
from orbway.world._slope import bearing, horn_gradient


@inline
def side_of(triangle: int) -> int:
    return ((triangle + 1) >> 1) & (SIDES - 1)


@inline
def diagonal_of(triangle: int) -> int:
    return SIDES + (triangle >> 1)


@inline
def triangle_from(direction: int) -> int:
    """The one that lies clockwise of a direction. The one before it lies on the other hand."""
    return 2 * (direction & (SIDES - 1)) + (direction >= SIDES)


@inline
def triangle_past(triangle: int, diagonal: bool) -> int:
    """The next one, beyond the diagonal step of `triangle` or beyond its other."""
    return triangle ^ 1 if diagonal else (((triangle + 1) ^ 1) - 1) & (DIRECTIONS - 1)


class Apex(NamedTuple):
    """The cell at which the triangles meet."""

    node: int
    mask: int
    label: int
    offsets: Ints
    """[direction] is what to add to `node` to get its neighbour, even at a seam."""


@inline
def beside(apex: Apex, direction: int) -> int:
    return apex.node + wide(apex.offsets[unsigned(direction)])


@inline
def label_beside(labels: Ints, apex: Apex, direction: int) -> int:
    """UNREACHED, which is 0, where there is no edge."""
    return wide(labels[unsigned(beside(apex, direction))]) & -((apex.mask >> direction) & 1)


class _Ray(NamedTuple):
    """From a cell to a point on the far side of a triangle."""

    share: float
    """Of the way from the neighbour at the side to that at the corner."""
    cost: float
    """The field's at the point."""
    length: float
    rise: float
    """Both in cell widths, and in the direction of travel."""
    dearness: float
    total: float
    """The cell's cost by this ray."""


@inline
def _priced(graph: Graph, share: float, cost: float, length: float, rise: float, dearness: float, even: bool) -> _Ray:
    pace = graph.paces[0] if even else UNIT * slope_factor(graph.slopes, rise / length)
    if not even and graph.limits.by_heading:
        metres = graph.layout.shape.cell_width
        pace = pace if may_climb(graph.limits, rise * metres, length * metres) else math.inf
    return _Ray(share, cost, length, rise, dearness, cost + length * pace * dearness)


@inline
def _step(graph: Graph, labels: Ints, apex: Apex, direction: int, diagonal: bool, inward: bool, even: bool) -> _Ray:
    """The ray to a neighbour. It costs inf unless that is joined to the cell, and cheaper."""
    layout, label = graph.layout, label_beside(labels, apex, direction)
    other = beside(apex, direction)
    if label >= apex.label:
        return _Ray(1.0 * diagonal, math.inf, math.sqrt(2) if diagonal else 1.0, 0.0, 0.0, math.inf)
    start, end = (apex.node, other) if inward else (other, apex.node)
    length, rise = math.sqrt(2) if diagonal else 1.0, 0.0
    if not even:
        low, high = column_of(layout, start), column_of(layout, end)
        length = step_length(layout, low, high, SIDES if diagonal else 0)
        rise = rise_of(graph, start, end) * (1 / layout.shape.cell_width)
        # Limits by heading need the true rise. The steps themselves are still priced as driven.
        if is_driven(graph.slopes, graph.friction, start, end) and not graph.limits.by_heading:
            rise = 0.0
    dearness = graph.cost[unsigned(end)] * step_friction(graph.friction, start, end)
    dearness *= 1.0 if even else penalty_at(graph, end)
    return _priced(graph, 1.0 * diagonal, -bits_to_float(label), length, rise, dearness, even)


@inline
def _between(graph: Graph, a: _Ray, b: _Ray, apart: float, share: float, even: bool) -> _Ray:
    """The ray at `share` of the way from `a` to `b`, whose ends are √`apart` apart."""
    rest = 1 - share
    return _priced(
        graph,
        rest * a.share + share * b.share,
        rest * a.cost + share * b.cost,
        math.sqrt(rest * a.length**2 + share * b.length**2 - rest * share * apart),
        rest * a.rise + share * b.rise,
        rest * a.dearness + share * b.dearness,
        even,
    )


@inline
def _least_between(graph: Graph, a: _Ray, b: _Ray, apart: float, even: bool) -> tuple[float, float]:
    """The least total from `a` to `b`, and its share. Snell's law finds it, at the mean weight of the two."""
    fall = b.length - a.length - (b.total - a.total) * (a.length + b.length) / (a.total - a.cost + b.total - b.cost)
    foot = (a.length**2 - b.length**2 + apart) / 2
    share = (foot + fall * math.sqrt((a.length**2 * apart - foot**2) / (apart - fall**2))) / apart
    least, best = (b.total, b.share) if b.total < a.total else (a.total, a.share)
    if 0 < share < 1:
        ray = _between(graph, a, b, apart, share, even)
        return (ray.total, ray.share) if ray.total < least else (least, best)
    return least, best


@routine
def _least_at_crease(graph: Graph, a: _Ray, b: _Ray, apart: float, share: float) -> tuple[float, float]:
    crease = _between(graph, a, b, apart, share, False)
    before = _least_between(graph, a, crease, apart * share**2, False)
    after = _least_between(graph, crease, b, apart * (1 - share) ** 2, False)
    return after if after[0] < before[0] else before


@routine
def _may_traverse(graph: Graph, apex: Apex, triangle: int, share: float) -> bool:
    """Whether a ray is within `max_cross`, which the steps on both hands of it may be when it isn't."""
    layout, column = graph.layout, column_of(graph.layout, apex.node)
    a = column_point(layout, column_of(layout, beside(apex, side_of(triangle))))
    b = column_point(layout, column_of(layout, beside(apex, diagonal_of(triangle))))
    point = a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])
    heading = bearing(layout, column, column_point(layout, column), point)
    return may_traverse(graph.limits, horn_gradient(layout, graph.ground, column, graph.limits.max_step), heading)


@inline
def cross_triangle(
    graph: Graph, labels: Ints, apex: Apex, triangle: int, best_gradient: float, inward: bool, even: bool
) -> tuple[float, float, bool]:
    """A cell's least cost across a triangle, the share of that ray, and whether the triangle is creased.

    It is where a ray has the `best_gradient`, at which the slope factor turns sharply from falling to rising.
    """
    layout, side, diagonal, apart = graph.layout, side_of(triangle), diagonal_of(triangle), 1.0
    a = _step(graph, labels, apex, side, False, inward, even)
    b = _step(graph, labels, apex, diagonal, True, inward, even)
    if even:
        least, share = _least_between(graph, a, b, apart, True)
        return least, share, False
    by_step = (b.total, 1.0, False) if b.total < a.total else (a.total, 0.0, False)
    if a.total + b.total == math.inf:
        return by_step
    if layout.shape.is_planet:
        first, second = beside(apex, side), beside(apex, diagonal)
        apart = step_length(layout, column_of(layout, first), column_of(layout, second), 0) ** 2
    over_a, over_b = a.rise - best_gradient * a.length, b.rise - best_gradient * b.length
    creased = over_a * over_b < 0
    if creased:
        least, share = _least_at_crease(graph, a, b, apart, over_a / (over_a - over_b))
    else:
        least, share = _least_between(graph, a, b, apart, False)
    if graph.limits.across < math.inf and not _may_traverse(graph, apex, triangle, share):
        return by_step
    return least, share, creased
