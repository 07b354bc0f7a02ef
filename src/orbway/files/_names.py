"""Which column of a table or a layer names its places."""

import re
from collections.abc import Mapping, Sequence

from orbway.base._checks import shown
from orbway.base._errors import FormatError
from orbway.base._messages import keyword
from orbway.files._files import as_typed
from orbway.files._numbers import parse_number

SYNONYMS = {
    "lat": ("latitude",),
    "lon": ("longitude", "long", "lng"),
    "mapx": ("easting",),
    "mapy": ("northing",),
}
"""Other words for the heading of a coordinate, the best first."""
_NAME_HEADINGS = ("name", "placename", "place", "label", "site", "city", "town", "location", "title")
_HOLDS_NAME = re.compile(r"(?<![a-z])name|names?(?![a-z])", re.IGNORECASE)
"""At either end of a word, which leaves out "Tournament" and the "Unnamed: 0" of pandas."""
_HOLDS_ID = re.compile(r"(?:^|[\W_])(?i:id)$|[a-z]I[Dd]$")


def bare(heading: str) -> str:
    """Without case, spaces and units in brackets."""
    return re.sub(r"\(.*|\[.*|[\W_]", "", heading.lower())


def _is_number(text: str) -> bool:
    return any(parse_number(text, mark) is not None for mark in ".,")


def naming_column(
    file: str, headings: Sequence[str], candidates: Mapping[int, Sequence[str]], wanted: str | None
) -> int | None:
    """The one that is `wanted`, or else the best of the `candidates`, which come with their texts."""
    if wanted is not None:
        for form in (str.strip, str.casefold, bare):
            if (key := form(as_typed(wanted))) in (keys := list(map(form, headings))):
                return keys.index(key)
        listed = ", ".join(map(shown, filter(None, headings)))
        remedy = keyword("name_column") + f" takes one of {listed}." if listed else "It has none."
        raise FormatError(f"{file} has no column {shown(wanted)}. " + remedy)
    spare = {column: bare(headings[column]) for column in candidates}
    known = [column for word in _NAME_HEADINGS for column in spare if spare[column] == word]
    if known and spare[known[0]] == "name":
        return known[0]
    named = [*known, *(column for column in spare if _HOLDS_NAME.search(headings[column]))]
    filled = {column: list(filter(None, texts)) for column, texts in candidates.items()}
    values = {column: set(texts) for column, texts in filled.items()}
    words = [column for column in spare if not all(map(_is_number, values[column]))]
    ids = [column for column in spare if _HOLDS_ID.search(headings[column])]
    # A column whose values mostly repeat holds the places' regions or kinds.
    tiers = named, [column for column in spare if spare[column] == "id"], words, ids, list(spare)
    best = [max(tier, key=lambda column: len(values[column])) for tier in tiers if tier]
    telling = [column for column in best if 2 * len(values[column]) > len(filled[column])]
    return (telling or best)[0] if best else None
