"""Routes through stops."""

import math
from collections.abc import Callable

import numpy as np

from orbway.base._arrays import read_only
from orbway.routing._cache import GraphCache, Located
from orbway.routing._query import Found, head_of
from orbway.routing._route import Route
from orbway.routing.smoothing._smoothing import Smoothed


class _RouteVia(Route):
    """Legs put end to end. Each is smoothed alone, so the stops stay waypoints."""

    def __init__(self, legs: list[Route]) -> None:
        failed = [leg for leg in legs if not len(leg.cells)]
        worst = next(iter(failed or [leg for leg in legs if not leg] or legs))
        cost = math.fsum(leg.cost for leg in legs)
        self._legs, self._world, self._unsmoothed = tuple(legs), worst.world, None
        self._found = Found(worst.status, cost=cost, expanded=sum(leg.expanded for leg in legs))
        self._record = head_of(self._found)
        self._parts = failed[:1] or legs
        self._cells = read_only(_end_to_end([leg.cells for leg in self._parts]))
        self._elevations = read_only(_end_to_end([leg.elevations for leg in self._parts]))
        lifts = [leg._lift for leg in self._parts if leg._lift is not None]
        self._lift = _end_to_end(lifts) if lifts else None

    @property
    def legs(self) -> tuple[Route, ...]:
        return self._legs

    def _smoothing(self) -> Smoothed:
        parts = [self._parts[0]._smoothing()]
        for leg in self._parts[1:]:
            ends = [column[-1] for column in parts[-1][:-1]]
            parts.append(Smoothed(*map(np.add, leg._smoothing(), [*ends, (parts[-1].distances[-1], 0)])))
        return Smoothed(*(_end_to_end(list(columns)) for columns in zip(*parts, strict=True)))


def _end_to_end(parts: list[np.ndarray]) -> np.ndarray:
    """Each part after the first begins with the row that the one before ends with."""
    return np.concatenate([parts[0], *(part[1:] for part in parts[1:])])


def route_via(cache: GraphCache, stops: Located, find: Callable[[Located, Located], Route]) -> Route:
    """The route from the first of `stops` through the others. A leg that ends short is followed from there."""
    legs, start = [], stops[:1]
    for index in range(1, len(stops)):
        legs.append(leg := find(start, stops[index : index + 1]))
        start = cache.locate_all("via", leg.cells[-1:]) if len(leg.cells) else stops[index : index + 1]
    return _RouteVia(legs)
