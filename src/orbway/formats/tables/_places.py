"""Files of named places, which are CSV or shapes, and CSV files of the costs between them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from orbway.base._arrays import Bools, Floats
from orbway.base._checks import shown
from orbway.base._errors import FormatError
from orbway.base._messages import keyword
from orbway.files._files import as_typed, read_text, write_text
from orbway.files._names import SYNONYMS, bare, naming_column
from orbway.files._numbers import parse_number
from orbway.files._options import Options
from orbway.files.vector._reading import is_vector_file, read_shapes
from orbway.formats.tables._table import DELIMITERS, Row, find_decimal_mark, find_delimiter, is_number, split_rows
from orbway.world._core import core_of
from orbway.world.shapes._features import Entry, attributes_of, entries_in
from orbway.world.shapes._placing import body_under, with_crs

if TYPE_CHECKING:
    from orbway.world._world import World

_HEMISPHERES = {"lat": "NS", "lon": "EW"}
_TOTALS = ("total", "totals", "grand total", "sum")
_FORMS = "name, lat and lon; name, x and y; name, map_x and map_y; or name, face, u and v"
_MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_NOT_LEFT_AS_TEXT = re.compile(
    rf"""[=+\-@\t\r].*                                 # a formula
      | [$€£(.]?\d[-+\d\s.,/:%e)]*(?:[ap]m)?           # a number, a date or a time
      | (?:\d+[-\s/]?)?(?:{_MONTHS})[-\s/]?\d[\d\s,/-]* | \d+[-\s/]?(?:{_MONTHS})
      | true | false""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


class _Layout(NamedTuple):
    delimiter: str
    heading: Row | None
    columns: dict[str, int]
    system: str | None
    axes: Sequence[str]
    rows: list[Row]


def places_for(
    world: "World", path: Path, options: Options, name_column: str | None = None, crs: str | None = None
) -> list[Entry]:
    """The places in a CSV file, or in a vector file, with `crs` for shapes that couldn't be placed without it."""
    if is_vector_file(path):
        shapes = read_shapes(path, options=options)
        needs_crs = shapes.crs is None or body_under(world) is None
        return entries_in(world, with_crs(shapes, crs if needs_crs else None), name_column)
    places = read_places(path, options, world.is_planet, name_column)
    if world.is_planet and places[0].system == "geo" and _are_metres(world, places):
        return [place._replace(system="map", coordinates=place.coordinates[::-1]) for place in places]
    if places[0].system == "cell" and (system := _system_of_xy(world, path, places)) != "cell":
        order = -1 if system == "geo" else 1
        return [place._replace(system=system, coordinates=place.coordinates[::order]) for place in places]
    return places


def columns_in(world: "World", path: Path, options: Options, name_column: str | None) -> dict[str, dict[int, str]]:
    """What else a file of places holds: by heading, the text on each line or of each feature."""
    if is_vector_file(path):
        return attributes_of(read_shapes(path, options=options))
    layout = _layout(path, as_typed(read_text(path, options)), world.is_planet, name_column)
    if layout.heading is None:
        return {}
    spare = (column for key, column in layout.columns.items() if key not in (*layout.axes, "level"))
    return {
        layout.heading.fields[at]: {row.line: "".join(row.fields[at : at + 1]) for row in layout.rows} for at in spare
    }


def _are_metres(world: "World", places: list[Entry]) -> bool:
    """Whether what stands for degrees on a planet can only be the coordinates of the file that it was read from."""
    has_map = core_of(world).addressing.georeference is not None
    return has_map and all(max(map(abs, place.coordinates)) > 720 for place in places)


def _system_of_xy(world: "World", path: Path, places: list[Entry]) -> str:
    """On a map, x and y that aren't cells are its own coordinates or degrees, whichever puts the places on it."""
    if world.is_planet or (georeference := core_of(world).addressing.georeference) is None:
        return "cell"
    points = np.array([place.coordinates for place in places])

    def on_map(cells: Floats) -> Bools:
        return np.asarray(((cells >= -0.5) & (cells < np.subtract(world.shape[::-1], 0.5))).all(axis=1))

    if (points == np.rint(points)).all() and on_map(points).any():
        return "cell"
    cells = {"map": georeference.map_points_to_cells(points)}
    if georeference.geographic_crs and (np.abs(points) <= (360, 90)).all():
        cells["geo"] = georeference.latlons_to_cells(points[:, ::-1])
    fitting = [system for system in cells if on_map(cells[system]).any()]
    if len(fitting) > 1 and not np.allclose(cells["map"], cells["geo"], rtol=0, atol=0.5):
        raise FormatError(
            f"{path}: x and y could be degrees or the map's own coordinates. Head them lon and lat, or map_x and map_y."
        )
    return fitting[0] if fitting else "cell"


def read_places(path: Path, options: Options, on_planet: bool, name_column: str | None = None) -> list[Entry]:
    layout = _layout(path, as_typed(read_text(path, options)), on_planet, name_column)
    delimiter, headings, columns, system, axes, rows = layout
    if headings is not None:
        columns = columns | _name_column(path, headings, layout, name_column)
    elif name_column is not None:
        raise FormatError(f"{path} has no row of headings, so " + keyword("name_column") + " can't choose among them.")
    if not rows:
        raise FormatError(f"{path} holds no places.")

    def field(row: Row, heading: str) -> str:
        return row.fields[columns[heading]] if columns.get(heading, math.inf) < len(row.fields) else ""

    for label in (field(rows[-1], "name"), rows[-1].fields[0]):
        if len(rows) > 2 and label.lower().rstrip(":") in _TOTALS:
            raise FormatError(
                f"{path}, line {rows[-1].line}: {label!r} looks like a row of totals. Delete or rename it."
            )
    decimal = None
    if system != "geo":
        numbers = (Row(row.line, [field(row, axis) for axis in axes]) for row in rows)
        decimal = find_decimal_mark(str(path), numbers, delimiter, "Save the numbers without thousands marks.")
    places = []
    for index, row in enumerate(rows, 1):
        if any(row.fields[max(layout.columns.values()) + 1 :]):
            raise FormatError(
                f"{path}, line {row.line} has more fields than there are columns. "
                f"Put quotes round a name or a number that holds {delimiter!r}."
            )
        coordinates = [_number(path, row, axis, field(row, axis), decimal) for axis in axes]
        level = _number(path, row, "level", field(row, "level") or "0", decimal)
        places.append(Entry(row.line, field(row, "name") or f"place {index}", system, coordinates, level))
    return places


def _layout(path: Path, text: str, on_planet: bool, name_column: str | None) -> _Layout:
    """The delimiter is the one that gives the columns of a place, whichever others the names and notes hold."""
    systems = [("geo", ("lat", "lon")), ("cell", ("face", "u", "v")), ("map", ("mapx", "mapy")), ("geo", ("y", "x"))]
    if not on_planet:
        systems = [("geo", ("lat", "lon")), ("map", ("mapx", "mapy")), ("cell", ("x", "y"))]
    found = ""
    for delimiter in dict.fromkeys((find_delimiter(text) or ",") + DELIMITERS):
        rows = [row for row in split_rows(str(path), text, delimiter) if any(row.fields)]
        for index, row in enumerate(rows):
            columns = _columns(path, row)
            for system, axes in systems:
                if set(axes) <= columns.keys():
                    return _Layout(delimiter, row, columns, system, axes, rows[index + 1 :])
        if not rows:
            break
        first, *others = rows[0].fields
        if first.lower() in ("name", (name_column or "name").lower()) and not any(any(row.fields[1:]) for row in rows):
            return _Layout(delimiter, rows[0], {"name": 0}, None, (), rows[1:])
        if len(others) == 2 and all(map(is_number, others)):
            system, axes = systems[0 if on_planet else -1]
            return _Layout(delimiter, None, {"name": 0, axes[0]: 1, axes[1]: 2}, system, axes, rows)
        found = found or f" Line {rows[0].line} has {shown(rows[0].fields)}."
    raise FormatError(f"{path} needs a row of headings: {_FORMS}.{found}")


def _columns(path: Path, row: Row) -> dict[str, int]:
    """Every column by its bare heading."""
    headings = list(map(bare, row.fields))
    for heading, synonyms in SYNONYMS.items():
        if heading not in headings and (found := next((word for word in synonyms if word in headings), None)):
            headings = [heading if other == found else other for other in headings]
    columns: dict[str, int] = {}
    for column, heading in enumerate(headings):
        if heading in columns and heading in (*SYNONYMS, "x", "y"):
            raise FormatError(f"{path}, line {row.line} has two columns headed {row.fields[column]!r}.")
        if heading:
            columns[heading if heading not in columns else f"{heading} {column}"] = column
    return columns


def _name_column(path: Path, row: Row, layout: _Layout, wanted: str | None) -> dict[str, int]:
    """The column that names the places, under the key "name", if there is one."""
    spare = (column for key, column in layout.columns.items() if key not in (*layout.axes, "level"))
    texts = {column: [text for each in layout.rows for text in each.fields[column : column + 1]] for column in spare}
    column = naming_column(str(path), row.fields, texts, wanted)
    return {} if column is None else {"name": column}


def _number(path: Path, row: Row, heading: str, field: str, decimal: str | None) -> float:
    """Degrees never reach a thousand, so for them either mark is a decimal one."""
    text, sign, letters = field, 1, _HEMISPHERES.get(heading, "")
    if text and text[-1].upper() in letters and text[0] not in "-\N{MINUS SIGN}":
        text, sign = text[:-1], 1 if text[-1].upper() == letters[0] else -1
    value = parse_number(text.rstrip("° "), decimal or ("," if "," in text else "."))
    if value is None or not math.isfinite(value):
        raise FormatError(f"{path}, line {row.line}: {heading} must be a number, not {shown(field)}.")
    return sign * value


def matrix_csv(origins: Sequence[str], destinations: Sequence[str], costs: Floats) -> str:
    """A row for each origin, with inf where there is no way."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["from", *map(kept_as_text, destinations)])
    writer.writerows([kept_as_text(name), *row] for name, row in zip(origins, costs.tolist(), strict=True))
    return text.getvalue()


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    # Without the byte-order mark, Excel misreads accented names.
    write_text(path, text.getvalue(), "utf-8" if text.getvalue().isascii() else "utf-8-sig")


def kept_as_text(name: str) -> str:
    """An apostrophe stops a spreadsheet from running a name as a formula or turning it into a number or date."""
    return f"'{name}" if _NOT_LEFT_AS_TEXT.fullmatch(name) else name


def kept_as_key(name: str) -> str:
    """The same for a table that is joined to its features by name. A plain whole number comes back as it went."""
    return name if re.fullmatch(r"0|[1-9][0-9]{0,10}", name) else kept_as_text(name)
