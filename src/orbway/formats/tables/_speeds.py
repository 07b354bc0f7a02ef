"""Tables of speeds in km/h by class, as those of a travel scenario."""

import math
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from orbway.base._checks import shown
from orbway.base._errors import FormatError
from orbway.files._files import as_typed, read_text
from orbway.files._numbers import parse_number
from orbway.files._options import Options
from orbway.formats.tables._table import DELIMITERS, Row, filled_rows, find_decimal_mark, find_delimiter, is_number

FASTEST = 1000
_HEADINGS = {
    "class": r"(land|road)?(cover)?(class|code|value|type)(id|code)?|(land)?cover|highway|fclass|id",
    "speed": r"(travel|max)?speed(in)?(kmh|kph|kmph|kmhr)?|kmh|kph",
    "mode": r"(travel|transport)?mode",
}
_MODES = {"walk|foot|hik": False, "motor|driv|car|vehic|bus|truck|bi[ck]|cycl|boat": True}
_BARRIERS = ("wall", "barrier", "none")

Class = float | str


class Speed(NamedTuple):
    kmh: float
    """0 where there is no way."""
    is_driven: bool | None = None
    """None where no mode is stated."""


def class_key(given: object) -> Class:
    """A class is the same as 11, "11" and 11.0, and in any letter case. An empty one is "none"."""
    text = as_typed(str(given)).strip()
    if text in ("", "nan"):
        return "none"
    return float(text) if re.fullmatch(r"-?\d+(\.\d*)?", text) else text.casefold()


def shown_class(key: Class) -> str:
    return repr(key) if isinstance(key, str) else f"{key:.12g}"


def read_speeds(path: Path, encoding: str | None) -> dict[Class, Speed]:
    """Columns are found by their headings. A file without any has the class first and the speed second."""
    text = read_text(path, Options(encoding=encoding))
    likely = find_delimiter(text)
    for delimiter in dict.fromkeys([likely, *DELIMITERS]):
        rows = filled_rows(str(path), text, delimiter)
        for index, row in enumerate(rows):
            if {"class", "speed"} <= (columns := _columns(row)).keys():
                return _speeds(path, rows[index + 1 :], columns, delimiter)
    rows = filled_rows(str(path), text, likely)
    if not rows or len(rows[0].fields) != 2 or not (is_number(speed := rows[0].fields[1]) or speed in _BARRIERS):
        begins = f"It begins with {shown(rows[0].fields)}" if rows else "It is empty"
        raise FormatError(f"{path} needs the headings class and speed, in km/h, and may have mode. {begins}.")
    return _speeds(path, rows, {"class": 0, "speed": 1}, likely)


def _columns(row: Row) -> dict[str, int]:
    words = [re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", field).casefold()) for field in row.fields]
    found = {key: [at for at, word in enumerate(words) if re.fullmatch(form, word)] for key, form in _HEADINGS.items()}
    # A column of ids may only number the rows.
    return {key: min(places, key=lambda at: words[at] == "id") for key, places in found.items() if places}


def _speeds(path: Path, rows: list[Row], columns: dict[str, int], delimiter: str | None) -> dict[Class, Speed]:
    def field(row: Row, key: str) -> str:
        return row.fields[columns[key]] if columns.get(key, math.inf) < len(row.fields) else ""

    figures = [Row(row.line, [field(row, "speed")]) for row in rows]
    decimal, speeds = find_decimal_mark(str(path), figures, delimiter, "Write fewer decimals."), dict[Class, Speed]()
    for row in rows:
        where, (name, text, mode) = f"{path}, line {row.line}", (field(row, key) for key in _HEADINGS)
        kmh = 0.0 if text.lower() in _BARRIERS else parse_number(text, decimal)
        if not name or kmh is None or not 0 <= kmh <= FASTEST:
            raise FormatError(
                f"{where} needs a class and a speed from 0 to {FASTEST} km/h, but is {shown(row.fields)}."
            )
        is_driven = next((each for words, each in _MODES.items() if re.search(words, mode.casefold())), None)
        if mode and kmh and is_driven is None:
            raise FormatError(f"{where}: the mode is walking, bicycling or motorized, not {shown(mode)}.")
        key = class_key(name.replace(",", ".") if is_number(name) and decimal == "," else name)
        if speeds.setdefault(key, Speed(kmh, is_driven)) != (kmh, is_driven):
            raise FormatError(f"{where} gives the class {shown_class(key)} a second speed or mode.")
    if not speeds:
        raise FormatError(f"{path} has headings and no speeds.")
    return speeds
