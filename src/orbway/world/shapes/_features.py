"""The features of a layer as named places."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Ints, read_only
from orbway.base._errors import FormatError, OutOfBoundsError
from orbway.files._files import as_typed
from orbway.files._names import SYNONYMS, bare, naming_column
from orbway.files._numbers import parse_number
from orbway.files._options import Options
from orbway.files.vector._reading import read_shapes
from orbway.files.vector._shapes import POINT, Shapes
from orbway.geometry._places import LatLon, MapPoint, Point
from orbway.world._core import core_of
from orbway.world._places import Place, Places
from orbway.world._world_frame import WorldFrame
from orbway.world.shapes._cells import cells_by_feature
from orbway.world.shapes._placing import as_places, with_crs

_COORDINATES = ("x", "y", "z", "fid", "level", *SYNONYMS, *(word for words in SYNONYMS.values() for word in words))
"""Such columns are left over from the table that points were made of, and name nothing."""


class Entry(NamedTuple):
    """A place as a file lists it."""

    line: int
    name: str
    system: str | None
    """One of "geo", "map", "metres" and "cell", or None for a place that the map itself names and for an `area`."""
    coordinates: list[float]
    level: float
    counted: str = "line"
    """What `line` counts: a vector file has features."""
    area: Ints | None = None
    """The cells of a line or a polygon, without their level."""


def point_in(system: str, coordinates: Sequence[float]) -> LatLon | MapPoint | Point:
    if system == "metres":
        return Point(coordinates[0], coordinates[1], 0)
    return (LatLon if system == "geo" else MapPoint)(*coordinates)


def places_in(
    world: WorldFrame, source: Any, name_column: str | None, layer: str | None, crs: Any, encoding: str | None
) -> Places:
    """See `World.places_in`."""
    name_column = None if name_column is None else _checks.instance("name_column", name_column, str)
    shapes, places = with_crs(read_shapes(source, layer, Options(encoding=encoding)), crs), []
    addressing, levels = core_of(world).addressing, world.levels
    table = {key: list(each.tolist() if isinstance(each, np.ndarray) else each) for key, each in shapes.columns.items()}
    for entry in entries_in(world, shapes, name_column):
        subject, cells = f"{shapes.name}, feature {entry.line}: {entry.name}", entry.area
        if entry.level not in levels:
            raise OutOfBoundsError(f"{subject} is on level {entry.level:g}, and this world has levels={levels}.")
        if cells is None:
            cells = addressing.rows(subject, point_in(str(entry.system), entry.coordinates))[None, :-1]
        properties = {heading: values[entry.line - 1] for heading, values in table.items()}
        places.append(Place(entry.name, read_only(on_level(cells, int(entry.level))), properties))
    return Places(places)


def on_level(cells: Ints, level: int) -> Ints:
    return np.column_stack([cells, np.full(len(cells), level)])


def feature_names(shapes: Shapes, name_column: str | None) -> list[str]:
    """Each feature's, or nothing where it has none. Every feature must have a geometry."""
    if not len(shapes.points):
        raise FormatError(f"{shapes.name} holds no places.")
    headings, table = list(map(as_typed, shapes.columns)), [list(map(_text, each)) for each in shapes.columns.values()]
    columns = {bare(heading): column for column, heading in enumerate(headings)}
    candidates = {column: table[column] for key, column in columns.items() if key not in _COORDINATES}
    candidates.pop(columns.get("geometry", -1), None)
    naming = naming_column(shapes.name, headings, candidates, name_column)
    if len(unplaced := set(range(len(table[0]) if table else 0)) - set(shapes.features.tolist())):
        raise FormatError(
            f"{shapes.name}, feature {min(unplaced) + 1} has no point, line or polygon. Give it one, or delete it."
        )
    return [""] * (int(shapes.features.max()) + 1) if naming is None else table[naming]


def attributes_of(shapes: Shapes) -> dict[str, dict[int, str]]:
    """By heading, the text of each feature, which are counted from 1."""
    columns = {as_typed(heading): values for heading, values in shapes.columns.items()}
    return {key: dict(enumerate(map(_text, each), 1)) for key, each in columns.items() if bare(key) not in _COORDINATES}


def entries_in(world: WorldFrame, shapes: Shapes, name_column: str | None) -> list[Entry]:
    """One for each feature with a line or a polygon on the map, and one for each point of the others."""
    names = feature_names(shapes, name_column)
    levels = {bare(as_typed(heading)): values for heading, values in shapes.columns.items()}.get("level")
    is_point = ~np.isin(shapes.features, shapes.features[shapes.kinds != POINT])
    parts: defaultdict[int, list[tuple[str | None, list[float], Ints | None]]] = defaultdict(list)
    if is_point.any():
        system, points = as_places(world, shapes._replace(points=shapes.points[is_point.repeat(shapes.sizes)]))
        for feature, point in zip(shapes.features[is_point].tolist(), points.tolist(), strict=True):
            parts[feature].append((system, point, None))
    if not is_point.all():
        areas = cells_by_feature(world, shapes)
        for feature in set(shapes.features[~is_point].tolist()):
            parts[feature].append((None, [], areas.get(feature)))
    entries: list[Entry] = []
    outside: list[str] = []
    for feature, (kind, point, area) in ((key, part) for key in sorted(parts) for part in parts[key]):
        name = names[feature] or f"place {len(entries) + len(outside) + 1}"
        text = "" if levels is None else _text(levels[feature])
        if (level := parse_number(text or "0", ".")) is None or not math.isfinite(level):
            raise FormatError(
                f"{shapes.name}, feature {feature + 1}: level must be a number, not {_checks.shown(text)}."
            )
        if kind is None and area is None:
            outside.append(name)
        else:
            entries.append(Entry(feature + 1, name, kind, point, level, "feature", area))
    if outside:
        count = f"{len(outside):,} places that lie" if len(outside) > 1 else "a place that lies"
        warnings.warn(f"{shapes.name} has {count} off this map, left out: {_checks.shown(outside)}.", stacklevel=4)
    return entries


def _text(value: Any) -> str:
    """A shapefile keeps whole numbers as reals, and they are written without the point."""
    if value is None or (isinstance(value, float | np.floating) and math.isnan(value)):
        return ""
    is_whole = isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53
    return as_typed(str(int(value) if is_whole else value)).strip()
