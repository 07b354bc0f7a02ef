"""Rows and numbers as spreadsheets save them, in any country's settings."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from orbway.base._arrays import Floats
from orbway.base._checks import shown
from orbway.base._errors import FormatError
from orbway.files._numbers import parse_number

DELIMITERS = "\t;|,"
"""The comma comes last: beside another delimiter it is a decimal mark."""
_SAMPLE_LINES = 200
_NUMBER_LIKE = re.compile(r"[-+−]?(?:[.,]?\d[\d.,'’\u00a0\u202f]*(?:e[-+]?\d+)?|inf(?:inity)?)", re.IGNORECASE)
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
"""A thousand and more in one country, and a little over one in another."""
_COMMENT = re.compile(r"sep=|#(?!N/A|[A-Z/0]+[!?]|#+$)", re.IGNORECASE)
"""A spreadsheet's errors, such as #DIV/0!, are none."""


class Row(NamedTuple):
    line: int
    fields: list[str]


def find_delimiter(text: str, decimal: str | None = None) -> str | None:
    """What splits most lines, or None for white space."""
    if stated := re.match(r'"?sep=([^\n"])"?\n', text, re.IGNORECASE):
        return stated[1]
    lines = [line.strip(" ") for line in re.sub(r'"[^"]*"', "_", text[: 2**20]).split("\n") if line.strip()]
    lines = lines[:_SAMPLE_LINES]
    for delimiter in DELIMITERS:
        if delimiter == decimal and '"' not in text:
            break
        if 2 * sum(delimiter in line for line in lines) > len(lines) - (len(lines) > 1):
            return delimiter
    return None


def split_rows(name: str, text: str, delimiter: str | None) -> Iterator[Row]:
    """The lines that aren't blank, with their fields trimmed."""
    if delimiter is None:
        for number, line in enumerate(io.StringIO(text), 1):
            if fields := line.split():
                yield Row(number, [field.strip('"') for field in fields] if '"' in line else fields)
        return
    reader, number = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != " "), 1
    try:
        for fields in reader:
            if len(fields) > 1 or "".join(fields).strip():
                yield Row(number, [field.strip() for field in fields])
            number = reader.line_num + 1
    except csv.Error as error:
        raise FormatError(f"{name}, line {number} can't be read as CSV: {error}.") from None


def filled_rows(name: str, text: str, delimiter: str | None) -> list[Row]:
    """Those that hold something, and aren't comments."""
    return [row for row in split_rows(name, text, delimiter) if any(row.fields) and not _COMMENT.match(row.fields[0])]


def is_number(field: str) -> bool:
    return _NUMBER_LIKE.fullmatch(field) is not None


def find_decimal_mark(name: str, rows: Iterable[Row], delimiter: str | None, remedy: str) -> str:
    """The mark that the first unmistakable number uses. A file with none but doubtful ones is refused."""
    doubtful = None
    for row in rows:
        joined = "".join(row.fields)
        if "." not in joined and "," not in joined:
            continue
        for field in row.fields:
            marks = re.findall("[.,]", field)
            if not marks or not is_number(field):
                continue
            if not _EITHER_WAY.fullmatch(field):
                is_grouping = len(marks) > 1 and len(set(marks)) == 1
                return ".,".replace(marks[-1], "") if is_grouping else str(marks[-1])
            # Only countries with a decimal comma put points in thousands, and their files use semicolons.
            if doubtful is None and (marks == [","] or delimiter == ";"):
                doubtful = f"{name}, line {row.line}: {field} could have a decimal mark or a thousands mark. " + remedy
    if doubtful is not None:
        raise FormatError(doubtful)
    return "."


def row_numbers(name: str, row: Row, decimal: str, first_column: int = 1) -> Floats:
    """A row's values, with NaN for an empty field or a word such as NA."""
    joined = "".join(row.fields)
    if "_" not in joined and (decimal == "." or "." not in joined):
        try:
            return np.array(row.fields, np.float64)
        except ValueError:
            pass
    values = np.empty(len(row.fields))
    for index, field in enumerate(row.fields):
        value = parse_number(field, decimal)
        if value is None:
            hint = f" with {decimal!r} as the decimal mark" if is_number(field) else ""
            where = f"{name}, line {row.line}, column {index + first_column}"
            raise FormatError(f"{where}: {shown(field)} isn't a number{hint}.")
        values[index] = value
    return values
