"""Routes as GeoJSON, CSV and JSON."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from orbway.base._arrays import Array, Floats, Ints
from orbway.base._errors import InvalidValueError
from orbway.files._files import write_text
from orbway.formats._geojson import DEGREE_DECIMALS, METRE_DECIMALS
from orbway.formats._json import to_json
from orbway.formats._route_lines import Course, climb_of, course_of, ground_profile, line_geometry
from orbway.formats.tables._places import kept_as_text
from orbway.geometry._georeference import described
from orbway.routing._route import Route, is_any_angle
from orbway.world._core import core_of
from orbway.world._world import World
from orbway.world.shapes._placing import body_under, collection

_SUFFIXES = (".geojson", ".csv", ".json")
_SLOPE_DECIMALS = 3
Labelled = list[tuple[dict[str, Any], Route, bool]]
"""Each route after what tells it from the others, and whether it is saved smooth."""


def check_route_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InvalidValueError(f"A route is saved as {', '.join(_SUFFIXES)}, and {path} is none of these.")


def write_routes(routes: Route | Mapping[int | str, Route], path: Path, smooth: bool | None) -> None:
    """One route, or many by their numbers or names. Unless `smooth` says, only any-angle ones are smooth."""
    check_route_path(path)
    pairs = [({"route": key}, each) for key, each in routes.items()] if isinstance(routes, Mapping) else [({}, routes)]
    labelled = [(label, route, is_any_angle(route) if smooth is None else smooth) for label, route in pairs]
    match path.suffix.lower():
        case ".geojson":
            write_text(path, to_json(geojson_of(labelled)) + "\n")
        case ".csv":
            write_text(path, _csv(labelled))
        case _:
            records = [label | _whole_record(route) for label, route in pairs]
            write_text(path, to_json(records if isinstance(routes, Mapping) else records[0]) + "\n")


def route_record(route: Route, smooth: bool) -> dict[str, Any]:
    record = _totals(route) | {"expanded": route.expanded, "cells": route.cells}
    return record | ({"smooth_cost": route.smooth_cost, "waypoints": route.waypoints} if smooth else {})


def _whole_record(route: Route) -> dict[str, Any]:
    along = {"distances": route.distances, "elevations": route.elevations, "positions": route.positions}
    if (latlons := latlons_of(route.world, route.cells)) is not None:
        along["latlons"] = latlons
    return route_record(route, smooth=True) | along


def _totals(route: Route) -> dict[str, Any]:
    return {"status": route.status.name, "cost": route.cost, "length": route.length, "climb": route.climb}


def latlons_of(world: World, cells: Ints) -> Floats | None:
    if body_under(world) is None:
        return None
    return np.round(world.latlon(cells), DEGREE_DECIMALS) if len(cells) else np.empty((0, 2))


def _csv(labelled: Labelled) -> str:
    return csv_of([(label, course_columns(route.world, course_of(route, smooth))) for label, route, smooth in labelled])


def csv_of(tables: list[tuple[dict[str, Any], dict[str, Array]]]) -> str:
    """From the label and the columns of each line."""
    headings = _shared([[*label, *columns] for label, columns in tables]) if tables else ["route"]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(headings)
    for label, columns in tables:
        keys = [kept_as_text(key) if isinstance(key, str) else key for key in label.values()]
        writer.writerows([*keys, *row] for row in zip(*(column.tolist() for column in columns.values()), strict=True))
    return text.getvalue()


def course_columns(world: World, course: Course) -> dict[str, Array]:
    names = ("face", "u", "v", "level") if world.is_planet else ("x", "y", "level")
    columns, georeference = dict(zip(names, course.cells.T, strict=True)), core_of(world).addressing.georeference
    latlons, map_points = latlons_of(world, course.cells), None
    if georeference and not world.is_planet:
        map_points = georeference.cells_to_map_points(course.cells)
    elif georeference and georeference.source_crs and not described(georeference.source_crs).is_geographic:
        map_points = georeference.latlons_to_map_points(np.asarray(latlons))
    for pair, points in ((("lat", "lon"), latlons), (("map_x", "map_y"), map_points)):
        if points is not None:
            columns |= zip(pair, np.round(points, DEGREE_DECIMALS).T, strict=True)
    return columns | {
        "distance": np.round(course.distances, METRE_DECIMALS),
        "elevation": np.round(course.elevations, METRE_DECIMALS),
        "slope": np.round(course.slopes, _SLOPE_DECIMALS) + 0.0,
    }


def geojson_of(labelled: Labelled) -> dict[str, Any]:
    empty = _shared([collection(route.world, []) for _, route, _ in labelled] or [{"type": "FeatureCollection"}])
    return dict(empty, features=[_feature(*each) for each in labelled])


def _feature(label: dict[str, Any], route: Route, smooth: bool) -> dict[str, Any]:
    course, totals, profile = course_of(route, smooth), _totals(route), None
    if smooth and len(course.cells):
        profile = ground_profile(route, course)
        climb = climb_of(route.world, profile[1])
        totals |= {"cost": route.smooth_cost, "length": float(course.distances[-1]), "climb": climb}
    return {"type": "Feature", "properties": label | totals, "geometry": line_geometry(route.world, course, profile)}


def _shared(forms: list[Any]) -> Any:
    """The one form, such as the headings or the coordinate system, that all the routes of a file have."""
    if any(form != forms[0] for form in forms):
        raise InvalidValueError("These routes are on worlds with different kinds of coordinates. Save them apart.")
    return forms[0]
