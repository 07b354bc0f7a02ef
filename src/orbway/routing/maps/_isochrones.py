"""Isochrones as GeoJSON polygons."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Floats, Ints
from orbway.base._errors import InvalidValueError, LimitError
from orbway.base._messages import argument
from orbway.files.vector._shapes import shapely_module
from orbway.geometry._cubesphere import (
    cells_to_directions,
    directions_to_fractions,
    directions_to_latlons,
    latlons_to_directions,
)
from orbway.geometry._faces import Face
from orbway.routing.maps._contours import areas_within, half_cell_values, mended
from orbway.world._world import World
from orbway.world.shapes._placing import body_under, cells_to_coordinates, collection

_MOST_LEVELS = 1000
_LARGEST_WINDOW = 2**28
_PIXELS = 2
"""Of longitude and latitude, to a planet's cell at the equator. With fewer, the narrowest cells could be missed."""


def grid_isochrones(world: World, costs: Floats, corner: tuple[int, int], levels: Floats) -> dict[str, Any]:
    """`CostField.isochrones` for any grid of costs, such as a corridor's, whose first cell is `corner`."""
    if world.is_planet:
        areas = _on_planet(costs, levels)
    else:
        areas = [_on_map(world, area, corner) for area in _on_grid(costs, levels)]
    features = [
        {"type": "Feature", "properties": {"cost": level}, "geometry": _as_geojson(area)}
        for level, area in zip(levels.tolist(), areas, strict=True)
    ]
    return collection(world, features)


def checked_levels(levels: ArrayLike) -> Floats:
    checked = np.atleast_1d(_checks.numbers("levels", levels))
    if checked.ndim != 1 or not 0 < len(checked) <= _MOST_LEVELS:
        raise InvalidValueError(
            argument("levels") + f" must be a list of 1 to {_MOST_LEVELS:,} costs, not {_checks.shown(levels)}."
        )
    _checks.refuse("levels", checked, ~np.isfinite(checked), "a level must be finite")
    return checked


def window_round(cells: Ints, costs: Floats) -> tuple[Floats, tuple[int, int]]:
    """The least grid that holds the costs of some cells of a flat world, and its first cell."""
    if not len(cells):
        return np.full((1, 1), math.inf), (0, 0)
    (left, top, _), (width, height, _) = cells.min(axis=0).tolist(), (np.ptp(cells, axis=0) + 1).tolist()
    if width * height > _LARGEST_WINDOW:
        raise LimitError(
            f"This field spans {width:,} x {height:,} cells, and isochrones may span {_LARGEST_WINDOW:,}. "
            "Make a field for each group of goals."
        )
    grid = np.full((height, width), math.inf)
    grid[cells[:, 1] - top, cells[:, 0] - left] = costs
    return grid, (left, top)


def _on_grid(costs: Floats, levels: Floats) -> list[Any]:
    def read(rows: range, columns: range) -> Floats:
        top, left = max(rows.start, 0), max(columns.start, 0)
        part = costs[top : rows.stop, left : columns.stop]
        margins = (
            (top - rows.start, rows.stop - top - len(part)),
            (left - columns.start, columns.stop - left - part.shape[1]),
        )
        return np.pad(part, margins, constant_values=math.inf)

    return areas_within(read, range(costs.shape[0]), range(costs.shape[1]), levels)


def _on_planet(costs: Floats, levels: Floats) -> list[Any]:
    """They are drawn on pixels of longitude and latitude, which end at the antimeridian and the poles."""
    cells, shapely = costs.shape[1], shapely_module()
    height, ring = 2 * cells * _PIXELS, range(-1, cells + 1)
    step = 180 / height
    halves = np.stack([half_cell_values(costs[Face(face, cells).true_cells(ring, ring)]) for face in range(6)])
    face, v, u = np.nonzero(costs <= levels.max())
    lats = directions_to_latlons(cells_to_directions(face, u, v, cells))[:, 0]
    top, bottom = (int((90 - lat) / step) for lat in (lats.max(initial=-90), lats.min(initial=90)))
    rows = range(max(top - 2 * _PIXELS, 0), min(bottom + 2 * _PIXELS + 1, height))
    areas = areas_within(partial(_pixels, halves, step), rows, range(2 * height), levels)

    def to_degrees(points: Floats) -> Floats:
        return np.asarray((points + 0.5) / height * (180, -180) + (-180, 90))

    # Programs that measure areas take an edge for a great circle, which a long one along a parallel isn't.
    return [shapely.transform(shapely.segmentize(area, 0.5 / step), to_degrees) for area in areas]


def _pixels(halves: Floats, step: float, rows: range, columns: range) -> Floats:
    """Interpolated within the quarter of a cell that holds each pixel's centre."""
    cells = halves.shape[1] // 2
    lats, lons = 90 - (np.array(rows)[:, None] + 0.5) * step, (np.array(columns) + 0.5) * step - 180
    face, *fractions = directions_to_fractions(latlons_to_directions(lats, lons), cells)
    (u, across), (v, down) = (np.divmod((2 * part + 1).clip(1e-9, 2 * cells - 1e-9), 1) for part in fractions)
    u, v = u.astype(np.intp), v.astype(np.intp)
    with np.errstate(invalid="ignore"):
        upper, lower = (halves[face, row, u] * (1 - across) + halves[face, row, u + 1] * across for row in (v, v + 1))
        values = upper * (1 - down) + lower * down
    return np.where(np.isnan(values), math.inf, values)


def _on_map(world: World, area: Any, corner: tuple[int, int]) -> Any:
    shapely = shapely_module()
    if area.is_empty:
        return area
    placed = shapely.transform(shapely.segmentize(area, 1), lambda xy: cells_to_coordinates(world, xy + corner))
    lons = shapely.get_coordinates(placed)[:, 0]
    if body_under(world) is None or np.ptp(lons) < 180:
        return placed
    parts = []
    for polygon in shapely.get_parts(placed):
        shell, *holes = (_within_ring(shapely.get_coordinates(ring)) for ring in shapely.get_rings(polygon))
        parts.append(shell - shapely.union_all(holes))
    return shapely.union_all(parts)


def _within_ring(ring: Floats) -> Any:
    """What a ring of longitudes and latitudes encloses, which may be a pole, cut at the antimeridian."""
    shapely, jumps = shapely_module(), np.rint(np.diff(ring[:, 0], prepend=ring[0, 0]) / 360)
    ring = ring - np.outer(jumps.cumsum(), (360, 0))
    turns = range(round(ring[:, 0].min() / 360), round(ring[:, 0].max() / 360) + 1)
    if winding := -jumps.sum():
        # Drawn for several laps, it runs right across the map, and is closed well outside it.
        ring = np.concatenate([np.add(ring[:-1], (360 * winding * lap, 0)) for lap in range(-2, 3)])
        pole = math.copysign(90, ring[:, 1].mean())
        ring, turns = np.vstack([ring, (ring[-1, 0], pole), (ring[0, 0], pole)]), range(1)
    globe = shapely.box(-180, -90, 180, 90)
    return shapely.union_all([mended(shapely.Polygon(ring - (360 * turn, 0))) & globe for turn in turns])


def _as_geojson(area: Any) -> dict[str, Any]:
    """Always a MultiPolygon, so that a GIS makes one layer of all levels. Shells run counterclockwise."""
    shapely = shapely_module()
    parts = shapely.get_parts(shapely.orient_polygons(mended(area)))
    polygons = [shapely.get_rings(part) for part in parts[shapely.area(parts) > 0]]
    rings = [[shapely.get_coordinates(ring).tolist() for ring in polygon] for polygon in polygons]
    return {"type": "MultiPolygon", "coordinates": rings}
