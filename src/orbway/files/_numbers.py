"""Numbers as people and spreadsheets write them."""

import math
import re

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none"})
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{other}'’ \u00a0\u202f]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


def is_missing(field: str) -> bool:
    return field.lower() in _MISSING


def parse_number(field: str, decimal: str) -> float | None:
    if is_missing(field):
        return math.nan
    text = field.replace("\N{MINUS SIGN}", "-").removeprefix("'")
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal}]", "", text)
    if "_" in text or (decimal == "," and "." in text):
        return None
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return None
