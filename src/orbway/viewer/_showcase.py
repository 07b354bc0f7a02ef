"""What the sandbox sets going on the demo planet, so that there is something to watch at once."""

import numpy as np

from orbway.geometry._shape import cells_to_surface_points
from orbway.viewer._islands import Islands
from orbway.viewer._sandbox import Sandbox
from orbway.world._core import core_of

_MOVERS = 400
_CANDIDATES = 48
_APART = 1.25
"""Radians between the route's ends: far, yet both in view."""


def start_showcase(sandbox: Sandbox) -> None:
    """Let a crowd roam, and show a route that has much to go round."""
    store = core_of(sandbox.sim.world).store
    if not Islands(sandbox.walkers.navigator).count:
        return
    sandbox.crowd.scatter(min(_MOVERS, store.columns // 100))
    nodes = sandbox.crowd.mainland()
    cells = store.cells_of(nodes)
    points = cells_to_surface_points(store.shape, cells)
    goals = np.argmin(np.abs(points[:_CANDIDATES] @ points.T - np.cos(_APART)), axis=1)
    routes = sandbox.walkers.navigator.routes(cells[:_CANDIDATES], cells[goals])
    in_view = 1.5 * _APART * store.shape.radius
    best = int(np.argmax([route.climb * (route.length < in_view) for route in routes]))
    sandbox.trip.set_ends([int(nodes[best]), int(nodes[goals[best]])])
