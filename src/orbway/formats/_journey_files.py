"""A journey's outline as GeoJSON, CSV and JSON."""

from pathlib import Path
from typing import Any

import numpy as np

from orbway.files._files import write_text
from orbway.formats._json import to_json
from orbway.formats._route_files import check_route_path, course_columns, csv_of, latlons_of
from orbway.formats._route_lines import Course, line_geometry
from orbway.geometry._shape import cells_to_surface_points, running_distances
from orbway.routing.journeys._journey import Journey
from orbway.world._core import core_of
from orbway.world.shapes._placing import collection

_STRAY = 1e-4
"""The share of its length by which an outline's line on a map may leave the great circles."""


def outline_course(journey: Journey) -> Course:
    shape, cells = core_of(journey.world).store.shape, journey.outline
    return Course(cells, running_distances(shape, cells_to_surface_points(shape, cells)), journey._elevations())


def journey_record(journey: Journey) -> dict[str, Any]:
    return _totals(journey, outline_course(journey)) | {"outline": journey.outline}


def write_journey(journey: Journey, path: Path) -> None:
    check_route_path(path)
    world, course = journey.world, outline_course(journey)
    totals = _totals(journey, course)
    match path.suffix.lower():
        case ".geojson":
            stray = _STRAY * totals["length"] / world.cell_size
            geometry = line_geometry(world, course, (course.distances, course.elevations), stray)
            feature = {"type": "Feature", "properties": totals, "geometry": geometry}
            write_text(path, to_json(collection(world, [feature])) + "\n")
        case ".csv":
            write_text(path, csv_of([({}, course_columns(world, course))]))
        case _:
            record = totals | {"outline": course.cells, "distances": course.distances, "elevations": course.elevations}
            latlons = latlons_of(world, course.cells)
            write_text(path, to_json(record | ({} if latlons is None else {"latlons": latlons})) + "\n")


def _totals(journey: Journey, course: Course) -> dict[str, Any]:
    length = float(np.max(course.distances, initial=0))
    return {"status": journey.status.name, "estimate": journey.estimate, "length": length}
