"""The paths of a network, as GeoJSON lines or as a CSV table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from orbway.base._errors import InvalidValueError
from orbway.formats._geojson import write_geojson
from orbway.formats._route_files import geojson_of
from orbway.formats.tables._places import kept_as_key, write_csv
from orbway.routing._route import Route, is_any_angle


def check_network_path(path: Path) -> None:
    if path.suffix.lower() not in (".geojson", ".csv"):
        raise InvalidValueError(f"A network's paths are saved as .geojson or .csv, and {path} is neither.")


def write_network(records: Sequence[Mapping[str, Any]], routes: Sequence[Route], path: Path) -> None:
    """There is a record for each route, and at least one."""
    if path.suffix.lower() == ".geojson":
        labelled = [(dict(record), route, is_any_angle(route)) for record, route in zip(records, routes, strict=True)]
        return write_geojson(geojson_of(labelled), path)
    rows = ([kept_as_key(each) if isinstance(each, str) else each for each in row.values()] for row in records)
    write_csv(path, [records[0], *rows])
