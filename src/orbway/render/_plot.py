"""Pictures of worlds, routes, cost fields and simulations."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from orbway.base import _checks
from orbway.base._arrays import Floats
from orbway.base._errors import InvalidValueError, LimitError
from orbway.geometry._cubesphere import cells_to_directions, latlons_to_directions
from orbway.geometry._shape import cells_to_surface_points
from orbway.render._bands import checked_breaks
from orbway.render._chart import Chart
from orbway.render._files import picture_format, save_picture
from orbway.render._globe import GlobeView
from orbway.render._ground import Ground, draw_ground, needs_stand_in, whole_surface
from orbway.render._marks import Marks
from orbway.render._overlays import (
    Legend,
    Overlay,
    corridor_overlay,
    cost_overlay,
    field_overlay,
    islands_overlay,
    viewshed_overlay,
)
from orbway.render._overview import coarse_planet
from orbway.render._palette import ramp_colors
from orbway.render._panels import ColorScale, page_for
from orbway.render._route_panels import journey_panels, route_panels
from orbway.render._scene import Scene, Subject, scene_of
from orbway.render._surface import Surface
from orbway.render._views import FlatView, RegionView, View, WorldMap, middle_of, window_around
from orbway.routing._field import has_penalties
from orbway.routing._navigator import Navigator
from orbway.routing._route import Route
from orbway.routing._walker import Walker
from orbway.world._addressing import Cell, Cells
from orbway.world._core import core_of
from orbway.world._places import Places
from orbway.world._world import World

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NARROWEST, _WIDEST = 16, 4096
_SAMPLES = 64
_MOST_PIXELS = _WIDEST**2
_SHORT_ROUTE, _SHORT_IN_A_REPORT = 0.97, 0.8
"""Routes whose points are all within this cosine of their middle get a close view of a planet."""
_WIDEST_REGION = 0.5
"""Likewise, a region wider than this gets the whole map."""


def _region_points(world: World, region: Cells) -> Floats:
    rows = np.atleast_2d(core_of(world).addressing.rows("region", region))
    if not len(rows):
        raise InvalidValueError(f"region is {_checks.shown(region)}, but must hold at least one cell.")
    return cells_to_surface_points(core_of(world).store.shape, rows)


def _shows_all_of_lazy_planet(scene: Scene, view: str, region: Floats | None) -> bool:
    if not (scene.world.is_lazy and scene.world.is_planet):
        return False
    around = scene.landmarks()
    return view == "globe" or bool(
        region is None and len(around) and (around @ middle_of(around)).min() <= _SHORT_ROUTE
    )


def _mapped_part(world: World) -> Floats:
    """Points all over the ground of a planet that has it in one region alone, and otherwise none."""
    cells = world.shape[-1]
    step = max(cells // _SAMPLES, 1)
    face, v, u = np.mgrid[:6, step // 2 : cells : step, step // 2 : cells : step].reshape(3, -1)
    store = core_of(world).store
    if world.is_lazy and core_of(world).addressing.georeference is None:
        return np.empty((0, 3))
    ground = store.sample(face, u, v).ground if world.is_lazy else world.ground(np.column_stack([face, u, v]))
    points = cells_to_directions(face, u, v, cells)[~np.isnan(np.zeros(len(u)) if ground is None else ground)]
    return points if len(points) and (points @ middle_of(points)).min() > _WIDEST_REGION else points[:0]


def _map_view(scene: Scene, world: World, region: Floats | None, width: int | None, report: bool) -> View:
    shape = core_of(world).store.shape
    around = scene.landmarks() if region is None else region
    if not world.is_planet:
        if world.is_lazy and region is None and len(around):
            return window_around(shape, around, width)
        corners = np.array([[0, 0], [shape.width - 1, shape.height - 1]]) if region is None else region[:, :2]
        return FlatView(corners.min(axis=0).astype(int), corners.max(axis=0).astype(int), width)
    if world.is_lazy:
        if not len(around := around if len(around) else _mapped_part(world)):
            raise InvalidValueError(
                "region is None, but this planet is too large to draw whole. "
                "Give the corners of a part, as in region=[LatLon(0, 0), LatLon(0.01, 0.01)]."
            )
        return RegionView(shape, around, width)
    if region is not None or (len(around) and scene.movers is None and scene.cost_field is None):
        spread = (around @ middle_of(around)).min()
        short = _SHORT_IN_A_REPORT if report else _SHORT_ROUTE
        if spread > (short if region is None else _WIDEST_REGION) and shape.width >= 48:
            return RegionView(shape, around, width)
    if len(part := _mapped_part(world)):
        return RegionView(shape, np.vstack([part, around]), width)
    return WorldMap(shape, width)


def _globe_view(scene: Scene, world: World, surface: Surface | None, region: Floats | None, width: int | None) -> View:
    if not world.is_planet or surface is None:
        raise InvalidValueError("view is 'globe', but this world is flat. Use view='map'.")
    around = scene.landmarks() if region is None else region
    on_a_route = region is None and len(around) and scene.movers is None
    if region is None and not on_a_route:
        around = _mapped_part(world)
    facing = middle_of(around) if len(around) else latlons_to_directions(20, 0)
    return GlobeView(core_of(world).store, surface, facing, width)


def _overlay(
    scene: Scene, overlay: str | None, walker: Walker | None, breaks: Floats | None, speed: float | None
) -> Overlay | None:
    store, field = core_of(scene.world).store, scene.cost_field
    if overlay in ("islands", "cost"):
        navigator = Navigator(scene.world, walker or Walker())
        return partial(islands_overlay if overlay == "islands" else cost_overlay, navigator, store)
    if scene.viewshed is not None:
        return partial(viewshed_overlay, scene.viewshed, store)
    if scene.corridor is not None:
        return partial(corridor_overlay, scene.corridor, store, breaks)
    if field is not None:
        return partial(field_overlay, field, store, breaks, speed, bool(overlay))
    return None


def _check_overlay(scene: Scene, overlay: str | None, level: int) -> None:
    if overlay is not None:
        _checks.choice("overlay", overlay, ("islands", "cost", "allocation"))
    if overlay == "islands":
        remedy = "overlay='cost' shows what is walkable in a region."
        core_of(scene.world).store.require_whole("overlay='islands'", remedy)
    if overlay == "allocation" and scene.cost_field is None:
        raise InvalidValueError("overlay is 'allocation', which needs a CostField as the subject.")
    if scene.corridor is not None and (overlay or scene.cost_field):
        raise InvalidValueError(
            "corridor can't be drawn with an overlay or a CostField. Draw it on a World or a Route."
        )
    if scene.viewshed is not None and (overlay or scene.cost_field or scene.corridor is not None):
        raise InvalidValueError("viewshed can't be drawn with an overlay, a corridor or a CostField.")
    if scene.world.is_voxel and scene.corridor is not None:
        raise InvalidValueError("corridor is a grid of level 0, so it can't be drawn on a voxel world.")
    if level and not scene.world.is_voxel and (overlay == "allocation" or scene.corridor is not None):
        raise InvalidValueError(f"level is {level}, but allocations and corridors are of level 0.")


def _breaks(scene: Scene, breaks: ArrayLike | None, hours: ArrayLike | None, speed: float | None) -> Floats | None:
    """Where the bands end, in the unit of the scale."""
    if hours is not None and (speed is None or scene.cost_field is None):
        raise InvalidValueError("hours needs a CostField as the subject, and speed= in metres a second.")
    if breaks is not None and scene.corridor is None and (scene.cost_field is None or speed is not None):
        raise InvalidValueError("breaks needs a corridor, or a CostField without speed. With speed, give hours=.")
    if speed is not None and scene.cost_field is not None and has_penalties(scene.cost_field):
        raise InvalidValueError(
            "speed would show this field's costs as times, but they hold the factors of avoided zones. Leave it out."
        )
    if breaks is None and hours is None:
        return None
    return (
        checked_breaks("breaks", breaks, scene.corridor is not None)
        if hours is None
        else checked_breaks("hours", hours)
    )


def chart_of(scene: Scene, world: World, camera: View, ground: Ground, level: int, report: bool) -> Chart:
    """The map with all that lies on it, and the panels that explain it."""
    marks, style = Marks(camera, world.is_planet, report), ground.style
    names = {name: camera.project(point)[0] for name, point in scene.draw(marks, level, camera.pixels_per_cell).items()}
    marks.lay_over(ground.picture)
    panels, levels = ground.legend or Legend([])
    if ground.legend is None and report and style.has_relief:
        panels = [ColorScale(ramp_colors(style.ramp, np.linspace(0, 1, 256)), "Height", None, (style.low, style.high))]
    return Chart(ground.picture, world, camera, marks, names, levels, [*panels])


def plot(
    subject: Subject,
    path: str | os.PathLike[str] | None = None,
    *,
    routes: Route | Iterable[Route] = (),
    overlay: str | None = None,
    level: int | None = None,
    region: Cells | None = None,
    walker: Walker | None = None,
    view: str = "map",
    width: int | None = None,
    report: bool = False,
    places: Mapping[str, Cell] | Places | None = None,
    corridor: ArrayLike | None = None,
    viewshed: Cells | None = None,
    breaks: ArrayLike | None = None,
    hours: ArrayLike | None = None,
    speed: float | None = None,
    ax: "Axes | None" = None,
) -> Image.Image:
    """Draw a world, a route, a journey, a cost field or a simulation on shaded relief, and write it to `path` if given.

    - path: a file ending in .png, .jpg, .webp, .gif, .tif, .bmp or .pdf.
    - routes, places: more routes to draw, and names with their cells, to mark and label.
    - overlay, walker: "islands" colours each group of cells that are joined for `walker`, and "cost" its walkable
      cells by cost times friction, on a logarithmic scale. "allocation" gives each goal of a field its own hue.
    - level: 0 by default. Where it is open air, what lies below shows dimmed. A voxel world is seen from the sky, or
      with a `level` cut open there.
    - region: cells or places, such as two corners, that the picture closes in on. A globe turns to face them. Without
      it, a planet's map closes in on a short route, or on ground that covers one region alone.
    - view: "map", or "globe" for a planet from space.
    - width: the map's, from 16 to 4,096 pixels.
    - report: adds white margins with coordinates, a scale bar and a legend.
    - viewshed: a mask of `level`, or cells, to tint as being in sight.
    - speed: in metres a second. A field's bands are then of time, and a route gets its duration.
    - breaks, hours: the costs at which a field's bands end, or with `speed` the times.
    - corridor: a grid from `Navigator.corridor`. Its `breaks` are percent over the best route's cost: by default 1, 2,
      5, 10 and 20.
    - ax: matplotlib's axes, to draw the report in. What is returned is then the map without words.

    >>> plot(World.flat(20, 10), width=200).size
    (200, 100)
    """
    scene = scene_of(subject, routes, places, corridor)
    world = scene.world
    _checks.choice("view", view, ("map", "globe"))
    if walker is not None:
        _checks.instance("walker", walker, Walker)
    if level is None:
        level = world.levels[-1] if world.is_voxel else 0
    level = _checks.whole("level", level, world.levels[0], world.levels[-1])
    if viewshed is not None:
        scene.viewshed = np.atleast_2d(core_of(world).addressing.rows("viewshed", viewshed, level))
    _check_overlay(scene, overlay, level)
    report, speed = (
        _checks.flag("report", report) or ax is not None,
        None if speed is None else _checks.positive("speed", speed),
    )
    ends = _breaks(scene, breaks, hours, speed)
    width = None if width is None else _checks.whole("width", width, _NARROWEST, _WIDEST)
    points = None if region is None else _region_points(world, region)
    if ax is not None:
        from matplotlib.axes import Axes

        _checks.instance("ax", ax, Axes)
        if path is not None:
            raise InvalidValueError("path can't be given with ax. Save the figure, as in ax.figure.savefig(path).")
    if path is not None:
        picture_format(path)

    with core_of(world).store.lock:
        # An overlay keeps the ground's light and shade, so tints under it would falsify its scale.
        tint = _overlay(scene, overlay, walker, ends, speed)
        if _shows_all_of_lazy_planet(scene, view, points):
            if tint:
                raise LimitError(
                    "Costs on this planet need a pixel for each cell. Give a small region, and view='map'."
                )
            world, level = coarse_planet(world), 0
        surface = None if world.is_lazy else whole_surface(world, level, show_costs=tint is None)
        if view == "map":
            camera = _map_view(scene, world, points, width, report)
        else:
            camera = _globe_view(scene, world, surface, points, width)
        if camera.width * camera.height > _MOST_PIXELS:
            raise LimitError(f"width {width} makes this picture {camera.height:,} pixels tall. Give less, or a region.")
        if tint and needs_stand_in(world, camera):
            kind = "planet" if world.is_planet else "map"
            need, remedy = ("a pixel", "width") if camera.pixels_per_cell < 1 else ("memory", "memory_budget")
            raise LimitError(
                f"Costs on this {kind} need {need} for each cell. Give a smaller region, or a larger {remedy}."
            )
        ground = draw_ground(world, camera, level, tint, surface, report)
    chart = chart_of(scene, world, camera, ground, level, report)
    if isinstance(subject, Route):
        chart.panels.extend(route_panels(subject, speed))
    elif scene.journey is not None:
        chart.panels.extend(journey_panels(scene.journey, speed))
    picture = chart.picture
    # A picture without words is spared the import of matplotlib.
    if report or chart.panels or chart.names:
        from orbway.render._figure import in_axes, on_page

        picture = on_page(chart, page_for(camera, report)) if ax is None else in_axes(chart, ax)
    if path is not None:
        save_picture(path, picture)
    return picture
