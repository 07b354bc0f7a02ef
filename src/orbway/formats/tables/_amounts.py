"""How many people each place of a file has, or has room for."""

import math
from pathlib import Path
from typing import NamedTuple

from orbway.base._checks import shown
from orbway.base._errors import FormatError
from orbway.base._messages import keyword
from orbway.files._names import bare
from orbway.files._numbers import parse_number
from orbway.files.vector._reading import is_vector_file
from orbway.formats.tables._table import Row, find_decimal_mark, is_number

Columns = dict[str, dict[int, str]]
"""By heading, the text on each line or of each feature."""
_BLANKS = ("", "-", "na", "n/a", "nan", "null", "none")


class Amount(NamedTuple):
    option: str
    """The one that names its column."""
    headings: tuple[str, ...]
    parts: tuple[str, ...]
    """Of other headings that will do, if there is just one."""
    blanks: tuple[str, ...] = ()


PEOPLE = Amount(
    "count_column",
    ("people", "population", "pop", "persons", "residents", "occupants", "inhabitants", "count"),
    ("people", "population", "persons", "resident", "occupan", "inhabitant"),
)
CAPACITY = Amount("capacity_column", ("capacity", "cap", "beds", "spaces", "places"), ("capac",), ("unlimited", "inf"))


def heading_of(amount: Amount, path: Path, columns: Columns, wanted: str | None) -> str | None:
    """That which is `wanted`, or else the usual one if the file has it."""
    if wanted is not None:
        found = [wanted] if wanted in columns else [each for each in columns if bare(each) == bare(wanted)]
        if not found:
            raise FormatError(f"{path} has no column {shown(wanted)}. It has {shown(list(columns))}.")
        return found[0]
    found = [each for each in columns if bare(each) in amount.headings]
    found = found or [each for each in numeric(columns) if any(part in bare(each) for part in amount.parts)]
    if len(found) > 1:
        raise FormatError(f"{path} has the columns {shown(found)}. Choose one with " + keyword(amount.option) + ".")
    return found[0] if found else None


def numeric(columns: Columns) -> list[str]:
    """Half are enough, so that a stray word gets an error of its own and doesn't hide its column."""
    filled = {key: [text for text in texts.values() if text.lower() not in _BLANKS] for key, texts in columns.items()}
    return [key for key, texts in filled.items() if 0 < len(texts) <= 2 * sum(map(is_number, texts))]


def amounts_in(amount: Amount, path: Path, heading: str, texts: dict[int, str]) -> dict[int, float]:
    """NaN stands for a blank."""
    counted, delimiter = ("feature", None) if is_vector_file(path) else ("line", ";")
    rows = (Row(line, [text]) for line, text in texts.items())
    decimal, found = find_decimal_mark(str(path), rows, delimiter, "Save the numbers without thousands marks."), {}
    for line, text in texts.items():
        is_blank = text.lower() in _BLANKS + amount.blanks
        value = math.nan if is_blank else parse_number(text, decimal)
        if value is None or not (is_blank or 0 <= value < math.inf):
            raise FormatError(f"{path}, {counted} {line}: {heading} must be a number from 0 up, not {shown(text)}.")
        found[line] = value
    return found
