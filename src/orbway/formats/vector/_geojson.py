"""What all GeoJSON that Orbway writes has in common."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orbway.base._arrays import Floats
from orbway.base._errors import InvalidTypeError, InvalidValueError
from orbway.formats._files import write_text
from orbway.formats._json import to_json
from orbway.formats.raster._crs import PLANE_WKT
from orbway.formats.vector._placing import body_under, cells_to_plane
from orbway.world._core import core_of
from orbway.world._world import World

DEGREE_DECIMALS, METRE_DECIMALS = 8, 3
"""Both are about a millimetre on Earth."""


def collection(world: World, features: list[dict[str, Any]]) -> dict[str, Any]:
    """It states any coordinate system but Earth's degrees, which readers take for granted."""
    body = body_under(world)
    crs = PLANE_WKT if body is None else None if body.is_earth else body.wkt()
    stated = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    return {"type": "FeatureCollection", **stated, "features": features}


def cells_to_coordinates(world: World, xy: Floats) -> Floats:
    """A flat world's fractional cells as longitude and latitude, or without those in its own coordinates."""
    georeference = core_of(world).addressing.georeference
    if georeference is None:
        return cells_to_plane(world, xy)
    return (
        georeference.cells_to_latlons(xy)[:, ::-1]
        if georeference.geographic_crs
        else georeference.cells_to_map_points(xy)
    )


def check_geojson_path(path: Path) -> None:
    if path.suffix.lower() not in (".geojson", ".json"):
        raise InvalidValueError(f"GeoJSON is saved as .geojson or .json, and {path} is neither.")


def write_geojson(document: Mapping[str, Any], path: Path) -> None:
    check_geojson_path(path)
    try:
        text = to_json(document)
    except TypeError as error:
        raise InvalidTypeError(f"This dict can't be saved as GeoJSON: {error}.") from None
    write_text(path, text + "\n")
