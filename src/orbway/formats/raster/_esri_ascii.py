"""ESRI ASCII grids. GDAL reads them too, but takes a mistyped value for 0 and stops at a byte-order mark."""

import math
import re
from itertools import dropwhile, takewhile
from pathlib import Path

import numpy as np

from orbway.base._arrays import Array, Floats
from orbway.base._checks import shown
from orbway.base._errors import FormatError
from orbway.files._files import read_text
from orbway.files._numbers import is_missing, parse_number
from orbway.files._options import Options
from orbway.formats.raster._grid import Grid, Placement
from orbway.formats.raster._labels import Label, as_labelled
from orbway.formats.raster._prj import projection_beside
from orbway.formats.tables._csv_grid import DECIMAL_REMEDY
from orbway.formats.tables._table import Row, find_decimal_mark, is_number, row_numbers, split_rows

SIGNATURE = re.compile(r"^\s*n(cols|rows)\s+\S", re.IGNORECASE | re.MULTILINE)
_DEFAULT_NODATA = -9999.0


def open_ascii(path: Path, options: Options) -> Grid:
    name, text = str(path), read_text(path, options)
    decimal = options.decimal or "."
    if options.decimal is None and "," in text:
        decimal = find_decimal_mark(name, split_rows(name, text, None), None, DECIMAL_REMEDY)
    header = {row.fields[0].lower(): row for row in takewhile(_is_header, split_rows(name, text, None))}

    def entry(*keys: str, default: float | None = None, positive: bool = False) -> float:
        row = next((header[key] for key in keys if key in header), None)
        if row is None:
            if default is None:
                raise FormatError(f"{name} has no {keys[0]} in its header.")
            return default
        value = parse_number(row.fields[1], decimal) if len(row.fields) == 2 else None
        if value is None or (default is None and not math.isfinite(value)) or (positive and value <= 0):
            given = shown(" ".join(row.fields[1:]))
            raise FormatError(f"{name}, line {row.line}: {row.fields[0]} can't be {given}.")
        return value

    width, height = (math.ceil(entry(key, positive=True)) for key in ("ncols", "nrows"))
    options.limit_bytes(name, 8 * width * height)
    step_x, step_y = (entry("cellsize", key, positive=True) for key in ("dx", "dy"))
    left = entry("xllcorner", "xllcenter") - (0 if "xllcorner" in header else step_x / 2)
    bottom = entry("yllcorner", "yllcenter") - (0 if "yllcorner" in header else step_y / 2)
    nodata = entry("nodata_value", "nodata", default=_DEFAULT_NODATA)
    rows = {row.line: row_numbers(name, row, decimal) for row in dropwhile(_is_header, split_rows(name, text, None))}
    # Line breaks carry no meaning in this format, so only the total can be wrong.
    if (count := sum(map(len, rows.values()))) != width * height:
        odd = next((f" Line {line} has {len(row):,}." for line, row in rows.items() if len(row) != width), "")
        raise FormatError(f"{name} has {count:,} values, but its header promises {width} x {height}.{odd}")
    values = np.concatenate(list(rows.values())).reshape(height, width)
    # Writers print the fill value of 32-bit floats to fewer digits in the header than in the rows.
    values[np.isclose(values, nodata, rtol=1e-5 if abs(nodata) > 1e30 else 0, atol=0)] = np.nan
    projection = projection_beside(path, options)
    placement = Placement(*(part * projection.scale for part in (left, bottom + height * step_y, step_x, step_y)))
    grid = Grid.of(name, _narrowed(values), options, placement=placement, crs=projection.crs)
    return as_labelled(grid, Label(projection=projection), options)


def _narrowed(values: Floats) -> Array:
    """As float32, where that loses nothing."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    return narrow if np.array_equal(narrow, values, equal_nan=True) else values


def _is_header(row: Row) -> bool:
    return not (is_number(row.fields[0]) or is_missing(row.fields[0])) and not row.fields[0][0].isdigit()
