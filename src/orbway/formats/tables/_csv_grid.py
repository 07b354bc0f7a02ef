"""Grids of costs or heights in CSV files."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from orbway.base._errors import FormatError
from orbway.base._messages import keyword
from orbway.files._files import read_text
from orbway.files._numbers import is_missing
from orbway.files._options import Options
from orbway.formats.raster._grid import Grid
from orbway.formats.raster._labels import Label, as_labelled
from orbway.formats.raster._points import from_points
from orbway.formats.raster._prj import projection_beside
from orbway.formats.raster._units import metres_in
from orbway.formats.tables._table import Row, find_decimal_mark, find_delimiter, is_number, row_numbers, split_rows

DECIMAL_REMEDY = (
    "Say which is the decimal mark, with " + keyword("decimal", ".") + " or " + keyword("decimal", ",") + "."
)
_AXES = (r"x|east(ing)?|long?(itude)?|lng", r"y|north(ing)?|lat(itude)?")
_VALUES = r"z|elev(ation)?|height|alt(itude)?|depth|value|cost|friction"
"""The headings of a list of points."""
_LEAST_COUNTED_COLUMNS = 3


def open_csv(path: Path, options: Options, holds_costs: bool) -> Grid:
    name, text = str(path), read_text(path, options)
    delimiter = find_delimiter(text, options.decimal)
    if delimiter is not None:
        options.limit_cells(name, text.count(delimiter))
    rows, first_column, heading = _body(name, list(split_rows(name, text, delimiter)))
    decimal = options.decimal or find_decimal_mark(name, rows, delimiter, DECIMAL_REMEDY)
    if heading:
        return _headed_points(path, rows, heading, decimal, options)
    values, width = [], len(rows[0].fields)
    for row in rows:
        values.append(row_numbers(name, row, decimal, first_column))
        if len(row.fields) != width:
            raise FormatError(
                f"{name}, line {row.line} has {len(row.fields)} values, but line {rows[0].line} has {width}."
            )
    table, lines = np.array(values), [row.line for row in rows]
    if points := from_points(name, table, options):
        return _with_projection(path, points, {}, options)
    for row in rows:
        if holds_costs and "" in row.fields:
            raise FormatError(
                f"{name}, line {row.line}, column {row.fields.index('') + first_column} is empty, which could mean "
                "a wall or plain ground. Write 0 for a wall and 10 for plain ground."
            )
    is_counted = len(rows) > 1 and width >= _LEAST_COUNTED_COLUMNS and _counts_up(rows[0].fields, (0,))
    # On an even slope, the next row rises likewise.
    if is_counted and (holds_costs or np.abs(table[1] - table[0] - table[1, 0]).max() > 0):
        own = "costs, write the wall as inf" if holds_costs else "heights, write the 0 as 0.0"
        raise FormatError(
            f"{name}, line {rows[0].line} counts up from 0, as a row of column numbers does. "
            f"Delete it, or if these are {own}."
        )

    def locate(row: int, column: int) -> str:
        return f"line {lines[row]}, column {column + first_column}"

    return as_labelled(Grid.of(name, table, options, kind="costs", locate=locate), Label(), options)


def _column(heading: list[str], names: str) -> int | None:
    """A heading may go on to give a unit, as in "x (m)"."""
    pattern = rf"[#/ ]*({names})([ _]*[(\[].*|_(m|ft|deg))?"
    return next((index for index, field in enumerate(heading) if re.fullmatch(pattern, field)), None)


def _headed_points(path: Path, rows: list[Row], heading: list[str], decimal: str, options: Options) -> Grid:
    name, (x, y) = str(path), (_column(heading, names) or 0 for names in _AXES)
    others = [index for index, field in enumerate(heading) if field and index not in (x, y)]
    z = others[0] if len(others) == 1 else _column(heading, _VALUES)
    if z is None or not all(len(row.fields) > max(x, y, z) and not _is_word(row.fields[z]) for row in rows):
        raise FormatError(
            f"{name}, line {rows[0].line - 1} heads a list of points, but a map is a grid of cells. "
            "If the points fill a grid, give each a number in a column named z."
        )
    table = [row_numbers(name, Row(row.line, [row.fields[at] for at in (x, y, z)]), decimal) for row in rows]
    grid = from_points(name, np.array(table), options, is_headed=True)
    assert grid is not None
    kind = {"cost": "costs", "friction": "friction"}.get(heading[z], "heights")
    grid = replace(grid, kind=kind, in_degrees=heading[x].lstrip("#/ ").startswith("l"))
    unit = re.search(r"[(\[_](\w+)[)\]]?$", heading[z])
    return _with_projection(
        path, grid, {"name": heading[z], "units": unit[1] if unit and metres_in(unit[1]) else ""}, options
    )


def _with_projection(path: Path, grid: Grid, attributes: dict[str, str], options: Options) -> Grid:
    projection = projection_beside(path, options)
    return as_labelled(replace(grid, crs=projection.crs), Label(attributes, projection=projection), options)


def _body(name: str, rows: list[Row]) -> tuple[list[Row], int, list[str]]:
    """The grid without its titles, headings and margins, the file's column in which it starts, and the headings
    of a list of points.
    """
    while rows and not any(rows[-1].fields):
        rows.pop()
    first = next((index for index, row in enumerate(rows) if not _is_title(row)), None)
    if first is None:
        raise FormatError(f"{name} holds no rows of numbers.")
    heading = [field.lower() for field in rows[first - 1].fields] if first else []
    rows = rows[first:]
    if all(_column(heading, names) is not None for names in _AXES):
        # A comment's mark heads no column.
        return rows, 1, heading[heading[0] == "#" and len(heading) > len(rows[0].fields) :]
    if len(rows) > 1 and not rows[0].fields[0] and _counts_up(rows[0].fields[1:]) and _is_row_labels(rows[1:], True):
        rows, start = rows[1:], 1
    else:
        start = int(_is_row_labels(rows, heading[:1] == [""]))
    stop = max(_filled(row.fields).stop for row in rows)
    start = max(start, min((_filled(row.fields).start for row in rows if any(row.fields)), default=0))
    if start >= stop:
        raise FormatError(f"{name} holds no rows of numbers.")
    return [Row(row.line, row.fields[start:stop]) for row in rows], start + 1, []


def _filled(fields: list[str]) -> range:
    """From the first field that isn't empty to the last."""
    start = next((index for index, field in enumerate(fields) if field), 0)
    return range(start, next((index + 1 for index in reversed(range(len(fields))) if fields[index]), 0))


def _is_word(field: str) -> bool:
    return not (is_number(field) or is_missing(field)) and re.search(r"[^\W\d]", field) is not None


def _is_title(row: Row) -> bool:
    """Whether a row above the grid is words. A row of one symbol, such as a wall of X, is a faulty part of the grid."""
    filled = [field for field in row.fields if field]
    if not filled:
        return True
    words = [field for field in filled if not (is_number(field) or is_missing(field))]
    if len(words) > 1 and len(set(words)) == 1:
        return False
    return _is_word(filled[0]) and 2 * (len(filled) - len(words)) < len(row.fields)


def _is_row_labels(rows: list[Row], under_empty_corner: bool) -> bool:
    labels = [row.fields[0] for row in rows]
    if under_empty_corner and _counts_up(labels):
        return True
    return len(set(labels)) == len(labels) > 1 and all(map(_is_word, labels))


def _counts_up(fields: list[str], firsts: tuple[int, ...] = (0, 1)) -> bool:
    return any(all(field == str(number) for number, field in enumerate(fields, first)) for first in firsts)
