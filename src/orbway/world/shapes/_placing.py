"""From the coordinate system of some shapes to that of a world, and back."""

import json
import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Floats
from orbway.base._errors import FormatError, InvalidValueError, OrbwayError
from orbway.base._messages import Argument, Message
from orbway.files._network import require_local_crs
from orbway.files.vector._shapes import LONLAT, Shapes
from orbway.geometry._crs import EARTH, PLAIN_METRES, PLANE_WKT, Body, body_of
from orbway.geometry._georeference import described, project
from orbway.world._core import core_of
from orbway.world._world_frame import WorldFrame

_SAME_BODY = 0.02
"""The share by which two figures of one body may differ in radius."""
_PAST_POLE = 90.001
"""Rounding leaves some published outlines a little beyond a pole."""


class Conversion(NamedTuple):
    """It leads to longitude and latitude on a planet, to `world.crs` on a map, and otherwise to metres."""

    stages: tuple[tuple[str, str], ...] = ()
    in_degrees: bool = False
    degree: float = math.inf
    """About a degree of arc, in the shapes' unit."""

    def forward(self, points: Floats) -> Floats:
        for source, target in self.stages:
            points = project(source, target, points[:, 0], points[:, 1])
        return points

    def backward(self, points: Floats) -> Floats:
        for source, target in reversed(self.stages):
            points = project(target, source, points[:, 0], points[:, 1])
        return points


def body_under(world: WorldFrame) -> Body | None:
    """What the world's longitudes and latitudes lie on, if it has any."""
    if world.radius is not None:
        return Body(world.radius, world.radius)
    georeference = core_of(world).addressing.georeference
    return body_of(georeference.geographic_crs) if georeference else None


def plane_to_cells(world: WorldFrame, points: Floats) -> Floats:
    """Fractional (x, y) of points in `world.crs`, or without a map of positions in metres."""
    georeference = core_of(world).addressing.georeference
    return georeference.grid_to_cells(points) if georeference else points / world.cell_size


def cells_to_plane(world: WorldFrame, xy: Floats) -> Floats:
    georeference = core_of(world).addressing.georeference
    return georeference.cells_to_grid(xy) if georeference else xy * world.cell_size


def collection(world: WorldFrame, features: list[dict[str, Any]]) -> dict[str, Any]:
    """A GeoJSON FeatureCollection. It states any coordinate system but Earth's degrees, which is the usual."""
    body = body_under(world)
    crs = PLANE_WKT if body is None else None if body.is_earth else body.wkt()
    stated = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    return {"type": "FeatureCollection", **stated, "features": features}


def cells_to_coordinates(world: WorldFrame, xy: Floats) -> Floats:
    """A flat world's fractional cells as longitude and latitude, or without those in its own coordinates."""
    georeference = core_of(world).addressing.georeference
    if georeference is None:
        return cells_to_plane(world, xy)
    return (
        georeference.cells_to_latlons(xy)[:, ::-1]
        if georeference.geographic_crs
        else georeference.cells_to_map_points(xy)
    )


def with_crs(shapes: Shapes, crs: Any) -> Shapes:
    """In the coordinate system that the user gives, if any."""
    return shapes if crs is None else shapes._replace(crs=f"EPSG:{crs}" if str(crs).isdecimal() else str(crs))


def conversion_to(world: WorldFrame, shapes: Shapes) -> Conversion:
    body, georeference = body_under(world), core_of(world).addressing.georeference
    if shapes.crs is None and body is not None:
        raise FormatError(
            f"{shapes.name} doesn't state its coordinate system, as a shapefile does in its .prj file. "
            "Restore that, or give " + _crs_keyword("EPSG:4326") + " or whichever is right."
        )
    is_plain = shapes.crs is None or shapes.crs.lower() in (PLAIN_METRES, "meters")
    system = None if is_plain or shapes.crs == LONLAT else _system(shapes)
    if is_plain or (system is not None and system.is_engineering):
        if georeference and georeference.source_crs and georeference.crs:
            return conversion_to(world, shapes._replace(crs=georeference.source_crs))
        if world.is_planet:
            raise InvalidValueError(f"{shapes.name} is in metres on a plane, which have no place on a planet.")
        return Conversion()
    if body is None:
        raise InvalidValueError(
            f"{shapes.name} is in {LONLAT if system is None else system.name}, but this world has no coordinate "
            "system. If the coordinates are the world's own, give " + _crs_keyword(PLAIN_METRES) + "."
        )
    own = body if system is None else _body_for(shapes, system, body)
    source = _lonlat(own) if system is None else _longitude_first(system) or str(shapes.crs)
    target = georeference.crs if georeference and georeference.crs and not world.is_planet else _lonlat(body)
    # PROJ knows how Earth's datums differ. Between two figures of another body, degrees stay as they are.
    stages = [(source, target)] if own.is_earth and body.is_earth else [(source, _lonlat(own)), (_lonlat(body), target)]
    unit, is_angle = described(source).axis_info[0].unit_conversion_factor, described(source).is_geographic
    degree = math.radians(1 if is_angle else own.radius) / unit
    if in_degrees := is_angle and math.isclose(degree, 1):
        _check_degrees(shapes)
    return Conversion(tuple(pair for pair in stages if described(pair[0]) != described(pair[1])), in_degrees, degree)


def as_places(world: WorldFrame, shapes: Shapes) -> tuple[str, Floats]:
    """The points of a file of places, after their system: "geo", which has latitude first, "map" or "metres"."""
    points, georeference = conversion_to(world, shapes).forward(shapes.points), core_of(world).addressing.georeference
    if world.is_planet:
        return "geo", points[:, ::-1]
    if georeference is None:
        return "metres", points
    if georeference.source_crs:
        points = project(georeference.crs, georeference.source_crs, points[:, 0], points[:, 1])
    return "map", points


def _lonlat(body: Body) -> str:
    return "EPSG:4326" if body.is_earth else body.wkt()


def _longitude_first(system: Any) -> str | None:
    """A system whose longitudes grow westward, with those first. PROJ does that only for eastward ones."""
    if [axis.direction for axis in system.axis_info[:2]] != ["north", "west"] or not system.is_geographic:
        return None
    parts = {key: value for key, value in system.to_json_dict().items() if key != "id"}
    axes = parts["coordinate_system"]["axis"]
    axes[:2] = axes[1::-1]
    return json.dumps(parts)


def _crs_keyword(value: str | None = None) -> Message:
    """It has a name of its own, since the command's --crs is the raster's."""
    return Message(Argument("shapes_crs", value, f'crs="{value}"' if value else "crs="))


def _system(shapes: Shapes) -> Any:
    try:
        require_local_crs(shapes.name, str(shapes.crs))
        system = described(shapes.crs)
    except OrbwayError:
        system = None
    if system is None or not (system.is_geographic or system.is_projected or system.is_engineering):
        raise FormatError(
            f"{shapes.name} is said to be in {_checks.shown(shapes.crs)}, which is no known coordinate system of a "
            "map. Give one such as " + _crs_keyword("EPSG:4326") + "."
        )
    return system


def _body_for(shapes: Shapes, system: Any, body: Body) -> Body:
    """The body of the shapes' coordinate system, if they can be put on the world's."""
    own = body_of(shapes.crs) or EARTH
    if not math.isclose(own.radius, body.radius, rel_tol=_SAME_BODY):
        fault = (
            f"{shapes.name} is in {system.name}, on {'Earth' if own.is_earth else 'a body'} with a radius of "
            f"{own.radius / 1000:,.6g} km, but this world's radius is {body.radius / 1000:,.6g} km. "
        )
        # Many programs label any degrees as Earth's.
        if not (own.is_earth and system.is_geographic):
            raise InvalidValueError(fault + "If that label is wrong, give " + _crs_keyword() + ".")
        warnings.warn(fault + "Its degrees are taken as they are.", stacklevel=2)
    return own


def _check_degrees(shapes: Shapes) -> None:
    reach = np.abs(shapes.points)
    if (outside := (reach > (720, _PAST_POLE)).any(axis=1)).any():
        x, y = shapes.points[np.argmax(outside)]
        fault = f"{shapes.name} is read as longitude and latitude, but holds ({x:.10g}, {y:.10g}). "
        if (reach <= (_PAST_POLE, 360)).all():
            raise FormatError(fault + "Its axes seem to be swapped: longitude comes first.")
        raise FormatError(fault + "If it is projected, name its coordinate system with " + _crs_keyword() + ".")
