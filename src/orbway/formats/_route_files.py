"""Routes as GeoJSON, CSV and JSON."""

import csv
import io
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from orbway._arrays import Floats
from orbway._errors import InvalidValueError
from orbway.formats._files import write_text
from orbway.formats._json import to_json
from orbway.formats.raster._crs import PLANE_WKT, Body, body_of, parse_crs
from orbway.world._core import core_of
from orbway.world._world import World

if TYPE_CHECKING:
    from orbway.routing._route import Route

_SUFFIXES = (".geojson", ".csv", ".json")
_DEGREE_DECIMALS, _METRE_DECIMALS = 8, 3
"""Both are about a millimetre on Earth."""


def check_route_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InvalidValueError(f"A route is saved as {', '.join(_SUFFIXES)}, and {path} is none of these.")


def write_route(route: "Route", path: Path) -> None:
    check_route_path(path)
    match path.suffix.lower():
        case ".geojson":
            write_text(path, to_json(_geojson(route)) + "\n")
        case ".csv":
            write_text(path, _csv(route))
        case _:
            along = {"distances": route.distances, "elevations": route.elevations, "positions": route.positions}
            if (latlons := _latlons(route)) is not None:
                along["latlons"] = latlons
            write_text(path, to_json(route_record(route, smooth=True) | along) + "\n")


def route_record(route: "Route", smooth: bool) -> dict[str, Any]:
    record = _totals(route) | {"expanded": route.expanded, "cells": route.cells}
    return record | ({"smooth_cost": route.smooth_cost, "waypoints": route.waypoints} if smooth else {})


def _totals(route: "Route") -> dict[str, Any]:
    return {"status": route.status.name, "cost": route.cost, "length": route.length, "climb": route.climb}


def _latlons(route: "Route") -> Floats | None:
    world, georeference = route.world, core_of(route.world).addressing.georeference
    if not (world.is_planet or (georeference and georeference.geographic_crs)):
        return None
    return np.round(world.latlon(route.cells), _DEGREE_DECIMALS) if len(route.cells) else np.empty((0, 2))


def _map_points(route: "Route") -> Floats | None:
    georeference = core_of(route.world).addressing.georeference
    return None if georeference is None else georeference.cells_to_map_points(route.cells)


def _csv(route: "Route") -> str:
    names = ("face", "u", "v", "level") if route.world.is_planet else ("x", "y", "level")
    columns = dict(zip(names, route.cells.T, strict=True))
    for pair, points in ((("lat", "lon"), _latlons(route)), (("map_x", "map_y"), _map_points(route))):
        if points is not None:
            columns |= zip(pair, np.round(points, _DEGREE_DECIMALS).T, strict=True)
    columns["distance"] = np.round(route.distances, _METRE_DECIMALS)
    columns["elevation"] = np.round(route.elevations, _METRE_DECIMALS)
    text = io.StringIO()
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    csv.writer(text, lineterminator="\n").writerows([list(columns), *rows])
    return text.getvalue()


def _geojson(route: "Route") -> dict[str, Any]:
    heights, latlons = np.round(route.elevations, _METRE_DECIMALS), _latlons(route)
    if latlons is not None:
        lines = _split_at_antimeridian(np.column_stack([latlons[:, ::-1], heights]).tolist())
    else:
        points = _map_points(route)
        lines = [np.column_stack([route.positions[:, :2] if points is None else points, heights]).tolist()]
    geometry: dict[str, Any] | None = None
    if len(lines) > 1:
        geometry = {"type": "MultiLineString", "coordinates": lines}
    elif lines[0]:
        # A line needs two positions, also for a route that goes nowhere.
        geometry = {"type": "LineString", "coordinates": lines[0] * 2 if len(lines[0]) == 1 else lines[0]}
    collection: dict[str, Any] = {"type": "FeatureCollection"}
    if crs := _foreign_crs(route.world):
        collection["crs"] = {"type": "name", "properties": {"name": crs}}
    return collection | {"features": [{"type": "Feature", "properties": _totals(route), "geometry": geometry}]}


def _foreign_crs(world: World) -> str | None:
    """The coordinate system to state, since readers take GeoJSON without one to be on Earth."""
    georeference = core_of(world).addressing.georeference
    if world.radius is not None:
        body = Body(world.radius, world.radius)
    elif georeference and georeference.geographic_crs and (found := body_of(parse_crs(georeference.geographic_crs))):
        body = found
    else:
        return PLANE_WKT
    return None if body.is_earth else body.wkt()


def _split_at_antimeridian(points: list[list[float]]) -> list[list[list[float]]]:
    """[lon, lat, height] points as lines that each end on 180 degrees where the route crosses it."""
    lines = [points[:1]]
    for before, after in pairwise(points):
        if abs(after[0] - before[0]) > 180:
            edge = 180.0 if before[0] > 0 else -180.0
            span = after[0] + 2 * edge - before[0]
            share = (edge - before[0]) / span if span else 0.0
            crossing = [
                round(a + share * (b - a), _DEGREE_DECIMALS) for a, b in zip(before[1:], after[1:], strict=True)
            ]
            lines[-1].append([edge, *crossing])
            lines.append([[-edge, *crossing]])
        lines[-1].append(after)
    return lines
