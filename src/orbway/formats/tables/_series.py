"""Tables of a value in time: hyetographs, hydrographs and tides coming in, and gauges going out."""

import csv
import io
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Floats
from orbway.base._checks import shown
from orbway.base._errors import FormatError
from orbway.files._files import as_typed, read_text
from orbway.files._numbers import parse_number
from orbway.files._options import Options
from orbway.formats.tables._places import kept_as_text
from orbway.formats.tables._table import Row, find_decimal_mark, find_delimiter, is_number, split_rows
from orbway.formats.tables._times import TIME_WORDS, Times, has_word, read_times

_HOUR, _INCH, _FOOT = 3600, 25.4, 0.3048
_AT_ONCE = 1e-4
"""The seconds over which a rate steps from one value to the next."""
_PER_SECOND, _PER_MINUTE, _PER_HOUR, _PER_DAY = (
    rf"[ ._·]?(?:/|per|p|an?)?[ _]?(?:{words})" for words in ("s|sec|second", "min|minute", "h|hr|hour", "d|day")
)
_TOTALS = r"cum\w*|accum\w*|running"
_SCALED = r"[(\[] ?(?:x ?)?(?:0[.,]0*1|1/10+|10+|10\^\d) ?[^\W\d]"
_ANY_UNIT = r"[(\[/]|(?<![a-z])(?:[cm]?m|ft|ml|mgd|gpm|gal|gallons|acre|cfs)(?![a-z])"
_MISSING = r"-99+(?:[.,](?:9+|0+))?|9999+(?:[.,](?:9+|0+))?|999[.,]9+|-3276[78]"
"""Marks for a reading that wasn't taken."""
_FEW_RISES = 2


class Quantity(NamedTuple):
    words: str
    """Those by which its column is known among others."""
    units: Mapping[str, float]
    """The factor for each unit that a heading may state. The first that matches counts."""
    usual: str
    """The units to name in a message."""
    low: float
    high: float


RAIN = Quantity(
    r"rain\w*|precip\w*|intensity",
    {
        f"{length}{per}": factor / hours
        for length, factor in (("mm", 1), ("cm", 10), ("in(?:ch|ches)?(?![a-z])", _INCH))
        for per, hours in ((_PER_HOUR, 1), (_PER_MINUTE, 1 / 60), (_PER_DAY, 24), (_PER_SECOND, 1 / _HOUR))
    },
    "'rain (mm/h)' for a rate, or 'rain (mm)' for what fell since the row above",
    0,
    10_000,
)
"""In millimetres an hour."""
_RAIN_DEPTHS = {"mm|millimet(?:re|er)s": 1, "cm": 10, r"inch(?:es)?|in(?=\W*$)": _INCH}
FLOW = Quantity(
    r"q|\w*flows?|discharge",
    {
        rf"m\^?3{_PER_SECOND}|cumecs?|cms|cubic met(?:re|er)s per second": 1,
        rf"ft\^?3{_PER_SECOND}|cfs|cusecs?|cubic feet per second": _FOOT**3,
        rf"(?:l|lit(?:re|er)s){_PER_SECOND}": 1e-3,
        rf"m\^?3{_PER_HOUR}": 1 / _HOUR,
        rf"m\^?3{_PER_DAY}": 1 / 86400,
        f"ml{_PER_DAY}": 1000 / 86400,
        "kcfs": 1000 * _FOOT**3,
    },
    "m3/s, l/s, cfs or ML/d",
    0,
    1e9,
)
"""In cubic metres a second."""
LEVEL = Quantity(
    r"stage|\w*levels?|tides?|height|elevation|surge",
    {
        r"m(?!\^?3)|met(?:re|er)s|m(?:ahd|aod|od|asl)": 1,
        "cm": 0.01,
        "mm": 0.001,
        r"ft(?!\^?3)|feet": _FOOT,
    },
    "m, cm, mm or ft",
    -1e5,
    1e5,
)
"""In metres."""


class Series(NamedTuple):
    name: str
    seconds: Floats
    values: Floats
    first_date: datetime | None = None
    """What the seconds count from, if the file has dates."""

    def pairs(self, start: datetime | None) -> Floats:
        """(seconds since `start`, value)"""
        late = (self.first_date - start).total_seconds() if self.first_date and start else 0.0
        return np.column_stack([self.seconds + late, self.values])


def in_steps(ends: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """Knots for rates that are steady between `ends`, of which there is one more, and 0 outside them."""
    return np.add.outer(ends, (-_AT_ONCE, 0)).ravel(), np.concatenate([[0], rates.repeat(2), [0]])


def read_series(path: Path, options: Options, quantity: Quantity, column: str | None = None) -> Series:
    """`column` is the heading of the values, where a table has several."""
    name, text = str(path), _without_comments(as_typed(read_text(path, options)))
    delimiter = find_delimiter(text)
    head, rows = _head_and_rows(name, [row for row in split_rows(name, text, delimiter) if any(row.fields)])
    span = _span_columns(head) if quantity is RAIN else []
    when = span[1:] or _time_columns(name, head, rows[0])
    index = _value_column(name, head, rows, span or when, quantity, column)
    timed = [at for at in when if not re.fullmatch(r"\d+\.\d\d?\.\d+", rows[0].fields[at])]
    numbers = (Row(row.line, [row.fields[at] for at in (*timed, index)]) for row in rows)
    decimal = find_decimal_mark(name, numbers, delimiter, "Save it with four decimals, or without thousands marks.")
    headings, *fields = (" ".join(row.fields[at] for at in when).strip() for row in (head, *rows))
    lines = [row.line for row in rows]
    if span:
        lines, fields = [lines[0], *lines], [_first_start(name, rows, *span), *fields]
    times = read_times(name, headings, lines, fields, decimal)
    values = np.array([_value(name, row, index, decimal) for row in rows])
    _refuse_marks(name, rows, index, values)
    heading = head.fields[index].replace("³", "3").replace("⁻¹", "-1")
    factor, is_fallen = _unit(f"{name}, line {head.line}", heading, quantity)
    values, ends = values * factor, times.seconds
    if is_fallen:
        values = _increments(f"{name}, line {head.line}", heading, times, values, bool(span))
        ends = ends if span else _ends(name, rows, times, bool(values[0]))
        values = values * _HOUR / np.diff(ends)
    if len(wrong := np.flatnonzero((values < quantity.low) | (values > quantity.high))):
        row, what = rows[wrong[0]], "low" if values[wrong[0]] < quantity.low else "high"
        raise FormatError(f"{name}, line {row.line}: {row.fields[index]} is too {what} to be true. Mend or delete it.")
    seconds, values = in_steps(ends, values) if is_fallen or span else (times.seconds, values)
    return Series(name, seconds, values, times.first_date)


def _without_comments(text: str) -> str:
    """NumPy writes its headings as a comment, and a spreadsheet's errors begin like one."""
    text = re.sub(r"\A((?:#.*\n)*)#(?=.*\n-?\d)", r"\1", text)
    return re.sub(r"(?m)^#(?![A-Z/0]+[!?]|N/A).*", "", text)


def _factor(units: Mapping[str, float], heading: str) -> float | None:
    return next((factor for words, factor in units.items() if has_word(words, heading)), None)


def _unit(where: str, heading: str, quantity: Quantity) -> tuple[float, bool]:
    """Its factor, and whether it is a depth of rain."""
    is_rate = _factor(RAIN.units, heading) is not None or "/" in heading or has_word("intensity|rate", heading)
    is_fallen = quantity is RAIN and not is_rate
    factor = _factor(_RAIN_DEPTHS if is_fallen else quantity.units, heading)
    is_unknown = factor is None and (quantity is RAIN or re.search(_ANY_UNIT, heading, re.IGNORECASE))
    if is_unknown or re.search(_SCALED, re.sub(r"(?i)\d+[ -]?(?:min|h|y)", "", heading)):
        subject = f"the heading {shown(heading)}" if heading else "its column of values"
        raise FormatError(f"{where}: {subject} states no known unit. Give {quantity.usual}.")
    return factor or 1, is_fallen


def _refuse_marks(name: str, rows: Sequence[Row], column: int, values: Floats) -> None:
    """A number such as -999 is a true reading only among others of its size."""
    is_mark = np.array([re.fullmatch(_MISSING, row.fields[column]) is not None for row in rows])
    is_far = np.abs(values) > 2 * np.abs(values[~is_mark]).max(initial=0)
    if len(wrong := np.flatnonzero(is_mark & is_far)) and not is_mark.all():
        row = rows[wrong[0]]
        raise FormatError(f"{name}, line {row.line}: {row.fields[column]} marks a missing value. Delete the row.")


def _increments(where: str, heading: str, times: Times, depths: Floats, has_spans: bool) -> Floats:
    """The rain that fell up to each row. A gauge's sum began before its record, and a design storm's at time 0."""
    if has_word(_TOTALS, heading):
        is_from_nothing = has_spans or (times.first_date is None and times.seconds[0] > 0)
        return np.diff(depths, prepend=0 if is_from_nothing else depths[0])
    if (np.diff(depths) >= 0).all() and np.count_nonzero(np.diff(depths)) > _FEW_RISES:
        raise FormatError(
            f"{where}: {shown(heading)} never falls, so it may be a running sum. If it is, head it 'cumulative', "
            "and if not, end it with a row of 0."
        )
    return depths


def _ends(name: str, rows: Sequence[Row], times: Times, begins_wet: bool) -> Floats:
    """Of the spans in which depths of rain fell. The first span is as long as the second."""
    seconds, is_dated = times.seconds, times.first_date is not None
    if begins_wet and (len(seconds) < 2 if is_dated else seconds[0] <= 0):
        raise FormatError(
            f"{name}, line {rows[0].line} has rain that fell before the first time. A depth counts since the row "
            "above, so give each span's end, or begin with a row of 0."
        )
    first = seconds[1] - seconds[0] if len(seconds) > 1 else math.inf
    if not is_dated and seconds[0] > 0:
        first = min(first, seconds[0])
    return np.append(seconds[0] - (first if begins_wet else 1), seconds)


def _span_columns(head: Row) -> list[int]:
    """Those of the times at which each row begins and ends, if there are both."""
    found = [
        [at for at, heading in enumerate(head.fields) if has_word(words, heading)]
        for words in ("^from|start|begin", "^to|end")
    ]
    return found[0] + found[1] if len(found[0]) == len(found[1]) == 1 and found[0] != found[1] else []


def _first_start(name: str, rows: Sequence[Row], start: int, end: int) -> str:
    for above, row in itertools.pairwise(rows):
        if row.fields[start] != above.fields[end]:
            raise FormatError(f"{name}, line {row.line} doesn't begin where the row above ends. Fill any gap with 0.")
    return rows[0].fields[start]


def _is_datum(field: str) -> bool:
    return re.match(r"[-+−'.,]?\d|[a-z]{3,9}\.?,? .*\d{4}", field, re.IGNORECASE) is not None


def _head_and_rows(name: str, rows: list[Row]) -> tuple[Row, list[Row]]:
    """The headings, with any row of units under them, and the rows of data. All are of one length."""
    if not rows:
        raise FormatError(f"{name} is empty. It needs a heading such as 'hours,flow', and a row for each time.")
    heads, timed, first = list[int](), list[int](), len(rows)
    for at, row in enumerate(rows):
        data = sum(map(_is_datum, row.fields))
        is_under_head = at - 1 in timed and len(row.fields) > 1
        if not data and (sum(map(bool, row.fields)) > 1 or is_under_head):
            is_timed = any(has_word(TIME_WORDS, field) for field in row.fields)
            heads += [at] * (is_timed or first == len(rows))
            timed += [at] * is_timed
        elif data > 1 and (timed or _is_datum(row.fields[0])):
            first = at if timed else min(first, at)
            break
        elif data > 1:
            # A title may hold numbers too, so the search for headings goes on.
            first = min(first, at)
    if not heads and first == len(rows):
        raise FormatError(f"{name}, line {rows[0].line} has {shown(rows[0].fields)}, but needs a time and a value.")
    if heads:
        top = (timed or heads)[-1]
        top -= top - 1 in timed and len(rows[top - 1].fields) == len(rows[top].fields)
        first = heads[-1] + 1
        parts = [row.fields for row in rows[top:first]]
        width = max(map(len, parts))
        fields = [" ".join(part[at] for part in parts if at < len(part)).strip() for at in range(width)]
        head = Row(rows[top].line, fields)
    else:
        # Without headings, a row that begins like data is data, even if it is faulty.
        first = next(at for at, row in enumerate(rows) if at == first or _is_datum(row.fields[0]))
        head = Row(rows[first].line, [""] * len(rows[first].fields))
    if first == len(rows):
        raise FormatError(f"{name} has no rows under its headings on line {head.line}.")
    width = len(head.fields)
    for row in rows[first:]:
        if any(row.fields[width:]):
            raise FormatError(f"{name}, line {row.line} has more fields than there are columns, which are {width}.")
    return head, [Row(row.line, (row.fields + [""] * width)[:width]) for row in rows[first:]]


def _time_columns(name: str, head: Row, first: Row) -> list[int]:
    """One, or that of the dates and that of the times of day."""
    bare = [re.sub(r"[(\[/].*|[ _]per.*|mm.*", "", heading) for heading in head.fields]
    timed = [at for at, heading in enumerate(bare) if has_word(TIME_WORDS, heading)]
    # A heading such as "flow m3 s" has a unit of time too.
    likely = [at for at in timed if _begins_as_time(bare[at]) or not is_number(first.fields[at])]
    start = (likely or timed or [at for at, field in enumerate(first.fields) if field or head.fields[at]])[0]
    if {"month", "day"} <= {heading.casefold() for heading in bare} and is_number(first.fields[start]):
        raise FormatError(f"{name}, line {head.line} has its dates in pieces. Join them, as 2024-03-01 14:30.")
    pair = range(start, min(start + 2, len(bare)))
    clocks = [at for at in pair if re.match(r"\d\d?:\d\d", first.fields[at])]
    dates = [
        at for at in pair if re.fullmatch(r"\d{8}|\d\d?[A-Za-z]{3}\d{4}|\w+[-/. ]+\w+[-/., ]+\d+", first.fields[at])
    ]
    return dates + clocks if dates and clocks else [start]


def _begins_as_time(heading: str) -> bool:
    return has_word(TIME_WORDS, re.split(r"[\W_]", heading)[0])


def _value_column(
    name: str, head: Row, rows: list[Row], when: list[int], quantity: Quantity, wanted: str | None
) -> int:
    others = {at: heading for at, heading in enumerate(head.fields) if at not in when}
    listed = ", ".join(shown(heading) for heading in others.values() if heading) or "no other heading"
    if wanted is not None:
        key = as_typed(wanted).casefold()
        for form in (str.casefold, lambda heading: re.sub(r"\s*[(\[].*", "", heading).casefold()):
            if len(found := [at for at, heading in others.items() if form(heading) == key]) == 1:
                return found[0]
        raise FormatError(f"{name}, line {head.line} has no one column {shown(wanted)}. It has {listed}.")
    named = [at for at, heading in others.items() if has_word(quantity.words, heading)]
    numeric = [at for at in others if any(is_number(row.fields[at].removeprefix("'")) for row in rows)]
    headed = [at for at in numeric if others[at] and not _begins_as_time(others[at])]
    found = [at for at in numeric if at in named] or named or headed or numeric or list(others)[:1]
    if len(found) != 1:
        raise FormatError(
            f"{name}, line {head.line} has {len(found)} columns that could be the values: {listed}. "
            f"Keep one, or choose it by its heading, as '{name}#HEADING'."
            if found
            else f"{name}, line {head.line} has times, but no column of values."
        )
    return found[0]


def _value(name: str, row: Row, column: int, decimal: str) -> float:
    value = parse_number(field := row.fields[column], decimal)
    if value is None or not math.isfinite(value):
        fault = f"{shown(field)} isn't a number" if field else "the value is missing"
        raise FormatError(f"{name}, line {row.line}: {fault}. Give one, or delete the row.")
    return value


def gauges_csv(names: Sequence[str], seconds: Floats, start: datetime | None, **columns: Floats) -> str:
    """A row for each gauge and time. `columns` are indexed [time, gauge]."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["gauge", "seconds", *["date"] * (start is not None), *columns])
    times = [[f"{at:.12g}", *([start + timedelta(seconds=at)] if start else [])] for at in seconds.tolist()]
    for gauge, name in enumerate(map(kept_as_text, names)):
        readings = np.column_stack([column[:, gauge] for column in columns.values()]).round(4).tolist()
        writer.writerows([name, *time, *reading] for time, reading in zip(times, readings, strict=True))
    return text.getvalue()
