"""A user's own table of slopes and their factors."""

import math
import re
from pathlib import Path

from orbway.base._errors import FormatError
from orbway.files._files import as_typed, read_text
from orbway.files._options import Options
from orbway.formats.tables._table import Row, find_decimal_mark, find_delimiter, is_number, row_numbers, split_rows

_FORM = "Each row holds a slope in degrees, negative downhill, and a factor on the cost of level ground."
_SLOPE = re.compile(r"slope|angle|grad|degree|percent|%|°", re.IGNORECASE)
_FACTOR = re.compile(r"factor|cost", re.IGNORECASE)
_PERCENT = re.compile(r"percent|per cent|pct|%", re.IGNORECASE)
_OTHER_MEASURE = re.compile(r"radian|\brad\b|speed|km/h|m/s", re.IGNORECASE)


def read_slope_table(path: Path) -> list[tuple[float, float]]:
    """Pairs of radians and a factor. Slopes are in degrees, or in percent if their heading says so."""
    name, text = str(path), as_typed(read_text(path, Options()))
    delimiter = find_delimiter(text)
    rows = [Row(line, [each for each in fields if each]) for line, fields in split_rows(name, text, delimiter)]
    rows = [row for row in rows if row.fields and not row.fields[0].startswith("#")]
    first = next(
        (index for index, row in enumerate(rows) if all(map(is_number, row.fields[:2])) and row.fields[1:]), None
    )
    if first is None:
        raise FormatError(f"{name} has no rows of two numbers. {_FORM}")
    headings, rows = rows[first - 1].fields if first else [], rows[first:]
    if any(map(is_number, headings)):
        raise FormatError(f"{name}, line {rows[0].line - 1} doesn't hold two numbers. {_FORM}")
    if other := _OTHER_MEASURE.search(" ".join(headings)):
        raise FormatError(f"{name} has {other[0]!r} in a heading. {_FORM}")
    is_swapped = len(headings) == 2 and bool(_FACTOR.search(headings[0]) and _SLOPE.search(headings[1]))
    is_percent = _PERCENT.search(headings[is_swapped] if len(headings) == 2 else " ".join(headings))
    decimal, pairs = find_decimal_mark(name, rows, delimiter, "Save it with two decimals."), dict[float, float]()
    for row in rows:
        where = f"{name}, line {row.line}"
        if len(row.fields) != 2:
            raise FormatError(f"{where} doesn't hold two numbers. {_FORM}")
        slope, factor = row_numbers(name, row, decimal).tolist()[:: -1 if is_swapped else 1]
        angle = math.atan(slope / 100) if is_percent else math.radians(slope)
        if not (abs(angle) <= math.pi / 2 and 0 < factor < math.inf):
            raise FormatError(
                f"{where} has {slope:g} and {factor:g}. {_FORM} To forbid slopes, give the walker a limit."
            )
        if pairs.setdefault(angle, factor) != factor:
            raise FormatError(f"{where} gives the slope {slope:g} a second factor.")
    return sorted(pairs.items())
