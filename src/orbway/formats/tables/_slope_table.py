"""A user's own table of slopes and their factors."""

import math
import re
from pathlib import Path

from orbway.base._errors import FormatError
from orbway.files._files import as_typed, read_text
from orbway.files._options import Options
from orbway.formats.tables._table import Row, filled_rows, find_decimal_mark, find_delimiter, is_number, row_numbers

_FORM = "Each row holds a slope in degrees, negative downhill, and a factor on the cost of level ground."
_SLOPE = re.compile(r"slope|angle|grad|degree|percent|%|°", re.IGNORECASE)
_FACTOR = re.compile(r"factor|cost", re.IGNORECASE)
_PERCENT = re.compile(r"percent|per cent|pct|%", re.IGNORECASE)
_OTHER_MEASURE = re.compile(r"radian|\brad\b|speed|km/h|m/s", re.IGNORECASE)


def read_slope_table(path: Path) -> list[tuple[float, float]]:
    """Pairs of radians and a factor. Slopes are in degrees, or in percent if their heading says so."""
    name, text = str(path), as_typed(read_text(path, Options()))
    delimiter = find_delimiter(text)
    heading, rows = _two_columns(name, filled_rows(name, text, delimiter))
    decimal, pairs = find_decimal_mark(name, rows, delimiter, "Save it with two decimals."), dict[float, float]()
    for row in rows:
        where = f"{name}, line {row.line}"
        if len(row.fields) != 2 or not all(map(is_number, row.fields)):
            raise FormatError(f"{where} doesn't hold two numbers. {_FORM}")
        slope, factor = row_numbers(name, row, decimal).tolist()
        angle = math.atan(slope / 100) if _PERCENT.search(heading) else math.radians(slope)
        if not (abs(angle) <= math.pi / 2 and 0 < factor < math.inf):
            raise FormatError(
                f"{where} has {slope:g} and {factor:g}. {_FORM} To forbid slopes, give the walker a limit."
            )
        if pairs.setdefault(angle, factor) != factor:
            raise FormatError(f"{where} gives the slope {slope:g} a second factor.")
    return sorted(pairs.items())


def _two_columns(name: str, rows: list[Row]) -> tuple[str, list[Row]]:
    """The heading of the slopes, and the rows as a slope and a factor. Without such headings they are in that order."""
    first = next((index for index, row in enumerate(rows) if _has_number(row)), None)
    if first is None:
        raise FormatError(f"{name} has no rows of two numbers. {_FORM}")
    headings, rows = rows[first - 1].fields if first else [], rows[first:]
    factors = [at for at, heading in enumerate(headings) if _FACTOR.search(heading)]
    slopes = [at for at, heading in enumerate(headings) if _SLOPE.search(heading) and at not in factors]
    if len(slopes) == len(factors) == 1 and len(headings) >= len(rows[0].fields):
        columns = slopes + factors
        headings = [headings[at] for at in columns]
        rows = [Row(line, [fields[at] for at in columns if at < len(fields)]) for line, fields in rows]
    if other := _OTHER_MEASURE.search(" ".join(headings)):
        raise FormatError(f"{name} has {other[0]!r} in a heading. {_FORM}")
    headings, rows = list(filter(None, headings)), [Row(line, list(filter(None, fields))) for line, fields in rows]
    return headings[0] if len(headings) == 2 else " ".join(headings), rows


def _has_number(row: Row) -> bool:
    """Among one or two fields, or two among more, since a title that is split at its spaces may hold one."""
    return sum(map(is_number, row.fields)) >= (1 if sum(map(bool, row.fields)) <= 2 else 2)
