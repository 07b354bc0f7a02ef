"""What all GeoJSON that Orbway writes has in common."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from orbway.base._errors import InvalidTypeError, InvalidValueError
from orbway.files._files import write_text
from orbway.formats._json import to_json

DEGREE_DECIMALS, METRE_DECIMALS = 8, 3
"""Both are about a millimetre on Earth."""


def check_geojson_path(path: Path) -> None:
    if path.suffix.lower() not in (".geojson", ".json"):
        raise InvalidValueError(f"GeoJSON is saved as .geojson or .json, and {path} is neither.")


def write_geojson(document: Mapping[str, Any], path: Path) -> None:
    check_geojson_path(path)
    try:
        text = to_json(document)
    except TypeError as error:
        raise InvalidTypeError(f"This dict can't be saved as GeoJSON: {error}.") from None
    write_text(path, text + "\n")
