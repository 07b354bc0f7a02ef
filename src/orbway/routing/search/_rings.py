"""A lower bound that a cheap cell or link lowers only where it lies.

Every way to a target crosses each ring round it, at no less than the cheapest ground in that ring. So the bound is a
function of the distance alone, and straight between the rings' borders. A link lowers it at the distance of its start
to what it leads to.
"""

import math

import numpy as np

from orbway.base._arrays import Bools, Floats, Int32s
from orbway.routing.graph._floors import Floors, floors_of
from orbway.routing.graph._graph import Graph, has_links, metres_to_weight
from orbway.routing.search._heuristic import Heuristic, estimate, overland_to, widths_from
from orbway.runtime._kernels import inline, routine, unsigned, wide
from orbway.runtime._structs import Struct
from orbway.store._layout import CHUNK, SIDE, extent_of, patch_of

_RINGS, _FINE_ROUNDS = 64, 4
_PATCH_REACH = 18
"""In cell widths. A step that starts or ends in a patch lies this near its middle."""
_WORTH_RINGS = 1.3
"""Rings are laid when the ground at both ends is so many times dearer than the cheapest in the world."""
_SURVEYED, _WITH_LINKS = 1.25, 4.0
"""How far the ground is looked at, and how far rings reach past links, in distances from the start to the target."""
_PER_WIDTH, _CEILING = _RINGS + 2, _RINGS + 3


class Rings(Struct):
    """Scratch."""

    bound: Floats
    """At the inner border of each ring, of which the last has no end. Then the rings to a cell width, and a ceiling."""
    cost: Floats
    friction: Floats
    """[ring] is the least in it. The first then becomes the least weight of crossing it."""
    lowered: Floats
    """What `bound` becomes by the links."""
    patches: Int32s
    listed: Bools


def make_rings(patches: int) -> Rings:
    return Rings(
        np.zeros(_CEILING + 1),
        np.zeros(_RINGS),
        np.zeros(_RINGS),
        np.zeros(_CEILING + 1),
        np.zeros(patches, np.int32),
        np.zeros(patches, np.bool_),
    )


@inline
def _place(graph: Graph, rings: Rings, heuristic: Heuristic, node: int) -> float:
    return float(widths_from(graph, heuristic, node) * rings.bound[_PER_WIDTH])


@inline
def ring_estimate(graph: Graph, rings: Rings, heuristic: Heuristic, node: int) -> float:
    place = _place(graph, rings, heuristic, node)
    ring = min(int(place), _RINGS)
    inner, outer = rings.bound[unsigned(ring)], rings.bound[unsigned(ring + 1)]
    return float(min(inner + (outer - inner) * (place - ring), rings.bound[_CEILING]))


@inline
def _survey(graph: Graph, floors: Floors, rings: Rings, heuristic: Heuristic, target: int, surveyed: int) -> None:
    """Find the least cost and friction in the first `surveyed` rings."""
    layout, reach = graph.layout, _PATCH_REACH * rings.bound[_PER_WIDTH]
    for ring in range(surveyed):
        rings.cost[ring] = rings.friction[ring] = math.inf
    rings.patches[0], index, count = patch_of(layout, target), 0, 1
    rings.listed[rings.patches[0]] = True
    while index < count:
        patch, index = wide(rings.patches[index]), index + 1
        across, down = extent_of(layout, patch)
        middle = _place(graph, rings, heuristic, patch * CHUNK + down // 2 * SIDE + across // 2)
        if middle - reach >= surveyed:
            continue
        cost, friction = floors_of(graph, floors, patch)
        for ring in range(max(int(middle - reach), 0), min(int(middle + reach) + 1, surveyed)):
            rings.cost[ring], rings.friction[ring] = min(rings.cost[ring], cost), min(rings.friction[ring], friction)
        for other in layout.around[patch]:
            if other >= 0 and not rings.listed[other]:
                rings.patches[count], rings.listed[other] = other, True
                count += 1
    for patch in rings.patches[:count]:
        rings.listed[patch] = False


@inline
def _lower_for_links(graph: Graph, rings: Rings, heuristic: Heuristic, inward: bool, roughly: bool) -> bool:
    """Tells whether any link undercut the bound. Only `roughly`, by whole rings, is that sure to come to an end.

    The links' order must leave no trace, since it differs after a load and a mover's search has a limit on its work.
    """
    bound, lowered, any_lowered = rings.bound, rings.lowered, False
    for ring in range(len(bound)):
        lowered[ring] = bound[ring]
    for link in graph.links.rows:
        if link.cost < math.inf:
            near, far = wide(link.node[wide(inward)]), wide(link.node[1 - wide(inward)])
            weight = metres_to_weight(graph.layout.shape, link.cost)
            through = weight + ring_estimate(graph, rings, heuristic, far)
            if through < ring_estimate(graph, rings, heuristic, near):
                start = min(int(_place(graph, rings, heuristic, near)), _RINGS)
                end = min(int(_place(graph, rings, heuristic, far)), _RINGS)
                through = weight + min(bound[end], bound[min(end + 1, _RINGS)]) if roughly else through
                outer = start + 1 if start < _RINGS else _CEILING
                any_lowered |= through < max(bound[start], bound[outer])
                lowered[start], lowered[outer] = min(lowered[start], through), min(lowered[outer], through)
    for ring in range(len(bound)):
        bound[ring] = lowered[ring]
    return any_lowered


@routine
def lay_rings(
    graph: Graph, floors: Floors, rings: Rings, plain: Heuristic, start: int, target: int, inward: bool
) -> float:
    """Lay rings if they promise more than the `plain` heuristic. Gives a typical weight of a cell width, or else 0."""
    undercut = plain.ceiling < math.inf and plain.ceiling < estimate(graph, overland_to(graph, target), start)
    typical = math.inf if len(floors.cost) else 0.0
    for node in (start, target):
        if len(floors.cost):
            cost, friction = floors_of(graph, floors, patch_of(graph.layout, node))
            typical = min(typical, cost * friction * floors.pace)
    dear = _WORTH_RINGS * graph.least_step < typical < math.inf
    if not (dear or undercut):
        return 0.0
    bound, reach = rings.bound, _WITH_LINKS if has_links(graph) else _SURVEYED
    width = (widths_from(graph, plain, start) + 4) * reach / _RINGS
    bound[0], bound[_PER_WIDTH], bound[_CEILING] = 0, 1 / width, math.inf
    surveyed = int(_RINGS * _SURVEYED / reach) if dear else 0
    if dear:
        _survey(graph, floors, rings, plain, target, surveyed)
    for ring in range(_RINGS):
        least = rings.cost[ring] * rings.friction[ring] * floors.pace if ring < surveyed else 0.0
        rings.cost[ring] = width * (max(least, graph.least_step) if least < math.inf else graph.least_step)
        if graph.layout.shape.is_planet:
            # Rings are laid by the chord, and the arc grows faster.
            half_chord = min(ring * width / graph.layout.shape.width * (math.pi / 4), 0.99)
            rings.cost[ring] /= math.sqrt(1 - half_chord**2)
        bound[ring + 1] = bound[ring] + rings.cost[ring]
    rounds = 0
    while True:
        rounds += 1
        bound[_RINGS + 1] = bound[_RINGS] + width * graph.least_step
        if not _lower_for_links(graph, rings, plain, inward, rounds > _FINE_ROUNDS):
            return max(typical, graph.least_step) if dear else graph.least_step
        for ring in range(_RINGS):
            bound[ring + 1] = min(bound[ring + 1], bound[ring] + rings.cost[ring])
        for ring in range(_RINGS - 1, -1, -1):
            bound[ring] = min(bound[ring], bound[ring + 1] + rings.cost[ring])
