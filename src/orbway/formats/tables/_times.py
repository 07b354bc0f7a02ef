"""A column of times: numbers in a unit, spans such as 1:30, or dates."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Floats
from orbway.base._checks import shown
from orbway.base._errors import FormatError
from orbway.files._numbers import parse_number

_UNITS = {"s|secs?|seconds?": 1, "mins?|minutes?": 60, "h|hrs?|hours?": 3600, "d|days?": 86400}
TIME_WORDS = "|".join(["t|times?|timestamp|dates?|datetime|elapsed", *_UNITS])
_SPAN = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?")
_QUANTITY = re.compile(r"([-+−']?[\d.,'’ \u202f]+(?:e[-+]?\d+)?) ?([a-z]*)", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"(?<![\d:.])(\d\d?)([-/.]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?![\d:])")
_MIDNIGHT = re.compile(r"(?<=[ T])24(?=:00(?::00)?(?![\d:]))")
_UNSTATED = datetime(2001, 1, 1), datetime(2002, 3, 3)
_ISO = "as 2024-03-01 14:30"


class Times(NamedTuple):
    seconds: Floats
    first_date: datetime | None = None
    """What they count from, if they are dates."""


class _Column(NamedTuple):
    name: str
    heading: str
    lines: Sequence[int]
    fields: Sequence[str]

    def fault(self, index: int, text: str) -> FormatError:
        return FormatError(f"{self.name}, line {self.lines[index]}: {shown(self.fields[index])} {text}")


def has_word(words: str, heading: str) -> bool:
    return re.search(rf"(?<![^\W\d_])(?:{words})(?![^\W\d_])", heading, re.IGNORECASE) is not None


def read_times(name: str, heading: str, lines: Sequence[int], fields: Sequence[str], decimal: str) -> Times:
    """They must rise. The first says of which kind all are."""
    column = _Column(name, heading, lines, [field.removeprefix("'") for field in fields])
    if _SPAN.fullmatch(column.fields[0]):
        times = Times(np.array([_span(column, index) for index in range(len(fields))]))
    elif _quantity(column.fields[0], decimal) and not _is_dated(column):
        times = Times(np.array([_elapsed(column, index, decimal) for index in range(len(fields))]))
    else:
        dates = _dates(column)
        times = Times(np.array([(date - dates[0]).total_seconds() for date in dates]), dates[0])
    if len(early := np.flatnonzero(np.diff(times.seconds) <= 0)):
        before = int(early[0])
        raise column.fault(
            before + 1, f"is no later than {shown(fields[before])} on line {lines[before]}. Times must rise."
        )
    return times


def _is_dated(column: _Column) -> bool:
    return has_word("dates?|datetime|y{4}m+d+", column.heading)


def _units_in(text: str) -> list[int]:
    return [seconds for words, seconds in _UNITS.items() if has_word(words, text)]


def _quantity(field: str, decimal: str) -> tuple[float, list[int]] | None:
    """A number, and the unit after it if it has one."""
    if not (match := _QUANTITY.fullmatch(field)) or (number := parse_number(match[1].strip(), decimal)) is None:
        return None
    units = _units_in(match[2])
    return (number, units) if np.isfinite(number) and (units or not match[2]) else None


def _elapsed(column: _Column, index: int, decimal: str) -> float:
    if (quantity := _quantity(column.fields[index], decimal)) is None:
        raise column.fault(index, "isn't a time like those above it.")
    if len(units := quantity[1] or _units_in(column.heading)) != 1:
        raise column.fault(
            index, "could be seconds or hours. Head its column seconds, minutes, hours or days, or give dates."
        )
    return quantity[0] * units[0]


def _span(column: _Column, index: int) -> float:
    if (match := _SPAN.fullmatch(column.fields[index])) is None:
        raise column.fault(index, "isn't a time like those above it.")
    seconds = 3600 * int(match[1]) + 60 * int(match[2]) + float((match[3] or "0").replace(",", "."))
    is_in_minutes = has_word("m+:s+|mins?|minutes?", column.heading) and not has_word("h+|hrs?|hours?", column.heading)
    return seconds / 60 if is_in_minutes and not match[3] else seconds


def _dates(column: _Column) -> list[datetime]:
    is_day_first, dates, zones = _is_day_first(column), list[datetime](), set[str]()
    for index, field in enumerate(column.fields):
        if (date := _date(field, is_day_first, zones)) is None:
            raise column.fault(
                index, f"isn't a whole date, {_ISO}" + ("." if index or _is_dated(column) else ", nor a number.")
            )
        if len(zones) > 1 or (dates and (date.tzinfo is None) != (dates[0].tzinfo is None)):
            raise column.fault(index, "is in another time zone than those above it. Give each its offset, as +02:00.")
        dates.append(date)
    return dates


def _is_day_first(column: _Column) -> bool:
    """By the heading, or by any day over 12."""
    if stated := re.search(r"\b(?:(dd?)[-/.]mm?|mm?[-/.]dd?)[-/.]yy", column.heading, re.IGNORECASE):
        return bool(stated[1])
    found = [(index, match) for index, field in enumerate(column.fields) if (match := _DAY_AND_MONTH.search(field))]
    for _, match in found:
        if max(int(match[1]), int(match[3])) > 12:
            return int(match[1]) > 12
    for index, match in found:
        # No country that writes dates with points puts the month first.
        if match[2] != "." and int(match[1]) != int(match[3]):
            raise column.fault(
                index,
                f"could have its day or its month first. Write it {_ISO}, or head its column 'date (dd/mm/yyyy)'.",
            )
    return True


def _date(field: str, is_day_first: bool, zones: set[str]) -> datetime | None:
    """`zones` gains the name of a time zone that states no offset."""
    from dateutil.parser import parse

    def offset_of(name: str | None, offset: int | None) -> int | None:
        zones.update([name] if name and offset is None else [])
        return offset

    text, midnights = _MIDNIGHT.subn("00", field)
    try:
        return datetime.fromisoformat(text) + timedelta(midnights)
    except (ValueError, OverflowError):
        parts = _DAY_AND_MONTH.search(text)
    try:
        order = {"dayfirst": bool(parts) and is_day_first, "tzinfos": offset_of}
        date, other = (parse(text, default=default, **order) for default in _UNSTATED)
        # The parser swaps a day and a month that don't fit, and makes up what is missing.
        is_as_written = not parts or date.day == int(parts[1 if is_day_first else 3])
        return date + timedelta(midnights) if date == other and is_as_written else None
    except (ValueError, OverflowError):
        return None
