"""The pictures that a notebook shows for a world and for a route."""

import io

from orbway.geometry._places import LatLon
from orbway.render._plot import plot
from orbway.routing._route import Route
from orbway.world._world import World

_WIDTH = 800


def _png(subject: World | Route, world: World, has_landmarks: bool) -> bytes:
    # A lazy planet can't be shown whole, so a sample of its ground stands for it.
    region = LatLon(0, 0) if world.is_lazy and world.is_planet and not has_landmarks else None
    down, across = world.shape[-2:]
    buffer = io.BytesIO()
    plot(subject, region=region, width=max(16, min(_WIDTH, _WIDTH * across // down))).save(buffer, "PNG")
    return buffer.getvalue()


def world_png(world: World) -> bytes:
    return _png(world, world, False)


def route_png(route: Route) -> bytes:
    return _png(route, route.world, len(route.cells) > 0)
