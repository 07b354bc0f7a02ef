"""Pictures of worlds, routes, cost fields and simulations."""

import os
from collections.abc import Iterable
from functools import partial

import numpy as np
from PIL import Image

from orbway import _checks
from orbway._arrays import Floats
from orbway._errors import InvalidValueError, LimitError
from orbway.geometry._cubesphere import latlons_to_directions
from orbway.geometry._shape import cells_to_surface_points
from orbway.render import _panels
from orbway.render._files import picture_format, save_picture
from orbway.render._globe import GlobeView
from orbway.render._ground import draw_ground, needs_stand_in, whole_surface
from orbway.render._marks import Marks
from orbway.render._overlays import Overlay, cost_overlay, islands_overlay, isochrones_overlay
from orbway.render._scene import Scene, Subject, scene_of
from orbway.render._surface import Surface
from orbway.render._views import FlatView, RegionView, View, WorldMap, middle_of, window_around
from orbway.routing._navigator import Navigator
from orbway.routing._route import Route
from orbway.routing._walker import Walker
from orbway.world._addressing import Cells
from orbway.world._core import core_of
from orbway.world._world import World

_NARROWEST, _WIDEST = 16, 4096
_MOST_PIXELS = _WIDEST**2
_SHORT_ROUTE = 0.97
"""Routes whose points are all within this cosine of their middle get a close view of a planet."""
_WIDEST_REGION = 0.5
"""Likewise, a region wider than this gets the whole map."""


def _region_points(world: World, region: Cells) -> Floats:
    rows = np.atleast_2d(core_of(world).addressing.rows("region", region))
    if not len(rows):
        raise InvalidValueError(f"region is {_checks.shown(region)}, but must hold at least one cell.")
    return cells_to_surface_points(core_of(world).store.shape, rows)


def _map_view(scene: Scene, region: Floats | None, width: int | None) -> View:
    world, shape = scene.world, core_of(scene.world).store.shape
    around = scene.landmarks() if region is None else region
    if not world.is_planet:
        if world.is_lazy and region is None and len(around):
            return window_around(shape, around, width)
        corners = np.array([[0, 0], [shape.width - 1, shape.height - 1]]) if region is None else region[:, :2]
        return FlatView(corners.min(axis=0).astype(int), corners.max(axis=0).astype(int), width)
    if world.is_lazy:
        if not len(around):
            raise InvalidValueError(
                "region is None, but this planet is too large to draw whole. "
                "Give the corners of a part, as in region=[LatLon(0, 0), LatLon(0.01, 0.01)]."
            )
        return RegionView(shape, around, width)
    if region is not None or (len(around) and scene.movers is None and scene.cost_field is None):
        spread = (around @ middle_of(around)).min()
        if spread > (_SHORT_ROUTE if region is None else _WIDEST_REGION) and shape.width >= 48:
            return RegionView(shape, around, width)
    return WorldMap(shape, width)


def _globe_view(scene: Scene, surface: Surface | None, region: Floats | None, width: int | None) -> View:
    if not scene.world.is_planet or surface is None:
        reason = "too large to draw whole" if scene.world.is_planet else "flat"
        raise InvalidValueError(f"view is 'globe', but this world is {reason}. Use view='map'.")
    around = scene.landmarks() if region is None else region
    on_a_route = region is None and len(around) and scene.movers is None
    facing = middle_of(around) if region is not None or on_a_route else latlons_to_directions(20, 0)
    return GlobeView(core_of(scene.world).store, surface, facing, width)


def _overlay(scene: Scene, overlay: str | None, walker: Walker | None, level: int) -> Overlay | None:
    store = core_of(scene.world).store
    if overlay is not None:
        navigator = Navigator(scene.world, walker or Walker())
        return partial(islands_overlay if overlay == "islands" else cost_overlay, navigator, store, level)
    if scene.cost_field is not None:
        return partial(isochrones_overlay, scene.cost_field, store, level)
    return None


def _route_panels(route: Route, width: int) -> list[Image.Image]:
    if not len(route.cells):
        return [_panels.caption(width, f"No route: {route.status.name.lower().replace('_', ' ')}")]
    facts = f"{_panels.metres(route.length)} long" + f", climbing {_panels.metres(route.climb)}" * (route.climb > 0)
    costs, in_metres = (
        {"raw route": route.cost, "route": route.smooth_cost},
        not core_of(route.world).store.has_friction,
    )
    labels = {color: _panels.cost_label(cost, in_metres) for color, cost in costs.items()}
    panels = [_panels.route_key(width, labels, facts)]
    if route.length > 0 and np.ptp(route.elevations) > 0:
        panels.append(_panels.profile(width, route.distances, route.elevations))
    return panels


def plot(
    subject: Subject,
    path: str | os.PathLike[str] | None = None,
    *,
    routes: Route | Iterable[Route] = (),
    overlay: str | None = None,
    level: int = 0,
    region: Cells | None = None,
    walker: Walker | None = None,
    view: str = "map",
    width: int | None = None,
) -> Image.Image:
    """Draw a world, a route, a cost field or a simulation on shaded relief, and write it to `path` if given.

    `overlay` is "islands" or "cost", for `walker`. `region` is cells or places, such as two corners, that the
    picture closes in on; with `view="globe"`, the planet turns to face them. `width` is in pixels.

    >>> plot(World.flat(20, 10), width=200).size
    (200, 100)
    """
    scene = scene_of(subject, routes)
    world = scene.world
    _checks.choice("view", view, ("map", "globe"))
    if overlay is not None:
        _checks.choice("overlay", overlay, ("islands", "cost"))
    if walker is not None:
        _checks.instance("walker", walker, Walker)
    if overlay == "islands":
        core_of(world).store.require_whole("overlay='islands'", "overlay='cost' shows what is walkable in a region.")
    level = _checks.whole("level", level, world.levels[0], world.levels[-1])
    width = None if width is None else _checks.whole("width", width, _NARROWEST, _WIDEST)
    points = None if region is None else _region_points(world, region)
    if path is not None:
        picture_format(path)

    with core_of(world).store.lock:
        # An overlay keeps the ground's light and shade, so tints under it would falsify its scale.
        tint = _overlay(scene, overlay, walker, level)
        surface = None if world.is_lazy else whole_surface(world, level, show_costs=tint is None)
        camera = _map_view(scene, points, width) if view == "map" else _globe_view(scene, surface, points, width)
        if camera.width * camera.height > _MOST_PIXELS:
            raise LimitError(f"width {width} makes this picture {camera.height:,} pixels tall. Give less, or a region.")
        if tint and needs_stand_in(world, camera):
            kind = "planet" if world.is_planet else "map"
            need, remedy = ("a pixel", "width") if camera.pixels_per_cell < 1 else ("memory", "memory_budget")
            raise LimitError(
                f"Costs on this {kind} need {need} for each cell. Give a smaller region, or a larger {remedy}."
            )
        pictures = draw_ground(world, camera, level, tint, surface)
    marks = Marks(camera, world.is_planet)
    scene.draw(marks, level, camera.pixels_per_cell)
    marks.lay_over(pictures[0])
    if isinstance(subject, Route):
        pictures += _route_panels(subject, camera.width)
    picture = _panels.stacked(pictures)
    if path is not None:
        save_picture(path, picture)
    return picture
