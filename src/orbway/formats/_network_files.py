"""The paths of a network, as GeoJSON lines or as a CSV table."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from orbway.base._errors import InvalidValueError
from orbway.files._files import write_text
from orbway.formats._geojson import write_geojson
from orbway.formats._route_files import geojson_of
from orbway.formats.tables._places import kept_as_text
from orbway.routing._route import Route, is_any_angle


def check_network_path(path: Path) -> None:
    if path.suffix.lower() not in (".geojson", ".csv"):
        raise InvalidValueError(f"A network's paths are saved as .geojson or .csv, and {path} is neither.")


def write_network(records: Sequence[Mapping[str, Any]], routes: Sequence[Route], path: Path) -> None:
    """There is a record for each route, and at least one."""
    if path.suffix.lower() == ".geojson":
        labelled = [(dict(record), route, is_any_angle(route)) for record, route in zip(records, routes, strict=True)]
        return write_geojson(geojson_of(labelled), path)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(records[0])
    writer.writerows(
        [kept_as_text(each) if isinstance(each, str) else each for each in row.values()] for row in records
    )
    # Without the byte-order mark, Excel misreads accented names.
    write_text(path, text.getvalue(), "utf-8" if text.getvalue().isascii() else "utf-8-sig")
