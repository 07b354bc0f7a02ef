"""The last moment at which to leave."""

import math

from orbway.routing._navigator import Navigator
from orbway.routing._request import Closes
from orbway.routing._route import Route
from orbway.world._addressing import Cell, Cells


def latest_departure(
    navigator: Navigator, start: Cell, goals: Cells, closes: Closes, speed: float, end: float
) -> tuple[Route, float | None, Route]:
    """The way for one who leaves at once, the last whole second at which there is one, and the way then.

    That second is inf if there is still a way at `end`, and None if there is none even now.
    """

    def leaving_at(depart: float) -> Route:
        return navigator.nearest(start, goals, closes=closes, speed=speed, depart=depart)

    now = last = leaving_at(0)
    in_time, too_late = 0, math.ceil(end)
    if not now:
        return now, None, now
    if route := leaving_at(too_late):
        return now, math.inf, route
    while too_late - in_time > 1:
        if route := leaving_at(middle := (in_time + too_late) // 2):
            in_time, last = middle, route
        else:
            too_late = middle
    return now, in_time, last
