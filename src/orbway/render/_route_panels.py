"""What goes under the picture of a route."""

import numpy as np
from PIL import Image

from orbway.render import _panels
from orbway.render._labels import cost_label, duration_label, metres
from orbway.render._panels import Page
from orbway.render._stops import stops_of
from orbway.routing._route import Route, is_any_angle
from orbway.world._core import core_of

_LEVEL_METRES, _LEVEL_CELLS = 0.05, 0.01
"""Heights that differ by less than both are level. A sea's surface is a bed plus a depth, and each is rounded."""


def route_panels(route: Route, page: Page, speed: float | None) -> list[Image.Image]:
    if not len(route.cells):
        text = f"No route: {route.status.name.lower().replace('_', ' ')}"
        return [
            _panels.caption(page, text + ". A cross marks what isn't reached." * bool(stops_of(route).missed.any()))
        ]
    in_metres = not core_of(route.world).store.has_friction
    costs = {"raw route": ("Cost", route.cost), "route": ("Smoothed", route.smooth_cost)}
    length, distances = route.length, route.distances
    if is_any_angle(route):
        # Its cells zigzag under its lines, so their distances are shrunk to the lines' length.
        costs, length = {"route": ("Cost", route.smooth_cost)}, route.smooth_length
        distances = distances * (length / (route.length or 1))
    strokes = {
        color: f"{name} {cost_label(cost, in_metres)}" + (f", {duration_label(cost / speed)}" if speed else "")
        for color, (name, cost) in costs.items()
    }
    is_level = np.ptp(route.elevations) < min(_LEVEL_METRES, _LEVEL_CELLS * route.world.cell_size)
    facts = f"{metres(length)} long"
    if route.climb > 0 and not is_level and not is_any_angle(route):
        facts += f", climbing {metres(route.climb)}"
    panels = [_panels.route_key(page, strokes, facts)]
    if length > 0 and not is_level:
        stops = np.cumsum([len(leg.cells) - 1 for leg in route.legs[:-1]], dtype=np.intp)
        panels.append(_panels.profile(page, distances, route.elevations, distances[stops]))
    return panels
