"""Features as plain arrays, from GeoJSON's dicts or from Shapely's geometries."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Floats, Ints
from orbway.base._errors import FormatError

POINT, LINE, SHELL, HOLE = range(4)
LONLAT = "longitude and latitude"
"""As a coordinate system: degrees on whichever body the world is."""
_MULTI_TYPES = 4
"""Shapely's type ids from this one on are collections."""
_POLYGON_TYPE = 3


class Shapes(NamedTuple):
    """A path is a point, a line or a ring. A polygon's holes come straight after its shell."""

    name: str
    points: Floats
    """The x and y of all paths, one path after another."""
    sizes: Ints
    kinds: Ints
    features: Ints
    """For each path, its feature's number from 0. A feature without a geometry has no path."""
    crs: str | None
    """None where nothing states it."""
    columns: Mapping[str, Sequence[Any] | Array]
    """The features' attributes."""


def shapely_module() -> Any:
    return _checks.optional_module("shapely", "geo", "Working with shapes")


def from_geometries(name: str, geometries: Array, crs: str | None, columns: Mapping[str, Array]) -> Shapes:
    shapely, parts, features = shapely_module(), geometries, np.arange(len(geometries))
    while (shapely.get_type_id(parts) >= _MULTI_TYPES).any():
        parts, owners = shapely.get_parts(parts, return_index=True)
        features = features[owners]
    is_plain = shapely.get_type_id(parts) != _POLYGON_TYPE
    rings, polygons = shapely.get_rings(parts, return_index=True)
    paths = np.concatenate([parts[is_plain], rings])
    kinds = np.concatenate(
        [shapely.get_dimensions(parts[is_plain]), np.where(np.diff(polygons, prepend=-1), SHELL, HOLE)]
    )
    features = np.concatenate([features[is_plain], features[polygons]])
    sizes = shapely.get_num_coordinates(paths).astype(np.int64)
    kept = sizes > 0
    return Shapes(name, shapely.get_coordinates(paths), sizes[kept], kinds[kept], features[kept], crs, columns)


def from_geojson(name: str, document: Any) -> Shapes:
    """Shapely isn't asked, since it refuses a line of one point, and heights that only some positions have."""
    kind = document.get("type") if isinstance(document, Mapping) else None
    if kind == "Topology" or not isinstance(kind, str):
        nature = "is TopoJSON" if kind == "Topology" else 'has no "type"'
        raise FormatError(f"{name} {nature}, but must be a GeoJSON geometry, Feature or FeatureCollection.")
    features = document.get("features") if kind == "FeatureCollection" else [document]
    if not isinstance(features, Sequence):
        raise FormatError(f'{name} is a FeatureCollection without a list of "features".')
    points: list[tuple[float, float]] = []
    paths, records = [], []
    for number, given in enumerate(features):
        try:
            feature = getattr(given, "__geo_interface__", given)
            is_feature = "geometry" in feature or feature["type"] == "Feature"
            records.append(dict((is_feature and feature.get("properties")) or {}))
            for path_kind, path in _paths(feature.get("geometry") if is_feature else feature):
                if len(path):
                    if isinstance(path[0], str):
                        raise ValueError(f"the position {_checks.shown(path[0])} is text, and not a list of numbers")
                    points += [(float(x), float(y)) for x, y, *_ in path]
                    paths.append((len(path), path_kind, number))
        except (TypeError, ValueError, KeyError, AttributeError, OverflowError, RecursionError) as error:
            fault = f"it has no {error}" if isinstance(error, KeyError) else error
            raise FormatError(f"{name}, feature {number + 1} isn't GeoJSON: {fault}.") from None
    headings = dict.fromkeys(heading for record in records for heading in record)
    columns = {str(heading): [record.get(heading) for record in records] for heading in headings}
    sizes, kinds, owners = np.array(paths, np.int64).reshape(-1, 3).T
    return Shapes(name, np.array(points).reshape(-1, 2), sizes, kinds, owners, _stated_crs(name, document), columns)


def _paths(geometry: Any) -> Iterator[tuple[int, Any]]:
    geometry = getattr(geometry, "__geo_interface__", geometry)
    if geometry is None:
        return
    kind = geometry["type"]
    if kind == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _paths(member)
        return
    single = kind.removeprefix("Multi")
    if single not in ("Point", "LineString", "LinearRing", "Polygon"):
        raise ValueError(f"{_checks.shown(kind)} is no type of geometry")
    for part in [geometry["coordinates"]] if single == kind else geometry["coordinates"]:
        if single == "Polygon":
            yield from ((HOLE if index else SHELL, ring) for index, ring in enumerate(part))
        elif len(part):
            yield (POINT, [part]) if single == "Point" else (LINE, part)


def _stated_crs(name: str, document: Mapping[str, Any]) -> str:
    """The member that GeoJSON had until 2016, and that GDAL still writes."""
    match document.get("crs"):
        case None:
            return LONLAT
        case str(text) | {"properties": {"name": str(text)}}:
            return text
        case {"properties": {"code": code}}:
            return f"EPSG:{code}"
    raise FormatError(f'{name} has a "crs" that gives no name, such as EPSG:32613. Links aren\'t followed.')
