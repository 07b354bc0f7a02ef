"""Grids of costs or heights in CSV files."""

import re
import warnings
from pathlib import Path

import numpy as np

from orbway.base._errors import FormatError
from orbway.base._messages import keyword
from orbway.formats._files import read_text
from orbway.formats._options import Options
from orbway.formats.raster._grid import Grid
from orbway.formats.tables._table import (
    Row,
    find_decimal_mark,
    find_delimiter,
    is_missing,
    is_number,
    row_numbers,
    split_rows,
)

DECIMAL_REMEDY = (
    "Say which is the decimal mark, with " + keyword("decimal", ".") + " or " + keyword("decimal", ",") + "."
)
_POINT_LIST_HEADINGS = ({"x", "y"}, {"lat", "lon"}, {"latitude", "longitude"})
_LEAST_COUNTED_COLUMNS = 3


def open_csv(path: Path, options: Options, holds_costs: bool) -> Grid:
    name, text = str(path), read_text(path, options)
    delimiter = find_delimiter(text, options.decimal)
    if delimiter is not None:
        options.limit_cells(name, text.count(delimiter))
    rows, first_column = _body(name, list(split_rows(name, text, delimiter)))
    decimal = options.decimal or find_decimal_mark(name, rows, delimiter, DECIMAL_REMEDY)
    width = len(rows[0].fields)
    values = []
    for row in rows:
        values.append(row_numbers(name, row, decimal, first_column))
        if len(row.fields) != width:
            raise FormatError(
                f"{name}, line {row.line} has {len(row.fields)} values, but line {rows[0].line} has {width}."
            )
        if holds_costs and "" in row.fields:
            raise FormatError(
                f"{name}, line {row.line}, column {row.fields.index('') + first_column} is empty, which could mean "
                "a wall or plain ground. Write 0 for a wall and 10 for plain ground."
            )
    if len(rows) > 1 and width >= _LEAST_COUNTED_COLUMNS and _counts_up(rows[0].fields, (0,)):
        doubt = f"{name}, line {rows[0].line} counts up from 0, as a row of column numbers does"
        if holds_costs:
            raise FormatError(f"{doubt}. Delete it, or if these are costs, write the wall as inf.")
        warnings.warn(f"{doubt}. It is read as heights.", stacklevel=2)
    lines = [row.line for row in rows]

    def locate(row: int, column: int) -> str:
        return f"line {lines[row]}, column {column + first_column}"

    return Grid.of(name, np.array(values), options, kind="costs", locate=locate)


def _body(name: str, rows: list[Row]) -> tuple[list[Row], int]:
    """The grid without its titles, headings and margins, and the file's column in which it starts."""
    while rows and not any(rows[-1].fields):
        rows.pop()
    first = next((index for index, row in enumerate(rows) if not _is_title(row)), None)
    if first is None:
        raise FormatError(f"{name} holds no rows of numbers.")
    heading = [field.lower() for field in rows[first - 1].fields] if first else []
    if any(names <= set(heading) for names in _POINT_LIST_HEADINGS):
        raise FormatError(f"{name}, line {rows[first - 1].line} heads a list of points, but a map is a grid of cells.")
    rows = rows[first:]
    if len(rows) > 1 and not rows[0].fields[0] and _counts_up(rows[0].fields[1:]) and _is_row_labels(rows[1:], True):
        rows, start = rows[1:], 1
    else:
        start = int(_is_row_labels(rows, heading[:1] == [""]))
    stop = max(_filled(row.fields).stop for row in rows)
    start = max(start, min((_filled(row.fields).start for row in rows if any(row.fields)), default=0))
    if start >= stop:
        raise FormatError(f"{name} holds no rows of numbers.")
    return [Row(row.line, row.fields[start:stop]) for row in rows], start + 1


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
