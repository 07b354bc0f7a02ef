"""What passes between the page and the server.

The page sends commands: JSON objects with a "do" and that command's fields. The server answers each in turn, in
JSON text, and sends binary frames: the length of a JSON header, the header, then the arrays that it lists. A value
takes four bytes, or eight in an array of the kind "d": float32 can't tell one metre from the next on an Earth.
The page asks for each frame with {"do": "next"}, so a slow tab is simply sent fewer. Of a lazy or a voxel world, it is
sent the sheets that its latest "watch" lists.
"""

import json
import struct
import unicodedata
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Floats, Ints
from orbway.base._errors import InvalidValueError, LimitError
from orbway.files._files import as_typed
from orbway.formats._json import to_json
from orbway.viewer._brushes import BRUSHES, LARGEST_BRUSH
from orbway.viewer._crowd import BUILDS, MOST_MOVERS
from orbway.viewer._overlays import OVERLAYS
from orbway.viewer._pyramid import MOST_WATCHED
from orbway.viewer._trip import ALGORITHMS
from orbway.viewer._viewshed import EYE_HEIGHTS
from orbway.water._water import FLOWS

LONGEST_COMMAND = 2**14
_FARTHEST = 1e9
_LONGEST_NAME = 60
_UNSEEN, _UNWRITTEN = {"Zs", "Cf", "Mn"}, {"Cc", "Cs", "Zl", "Zp"}
"""Unicode's categories: spaces, joiners and accents; and controls, halves of a pair and breaks."""

Check = Callable[[str, Any], Any]


def _ray(name: str, value: object) -> tuple[Floats, Floats]:
    """An origin and a unit direction."""
    ray = _checks.numbers(name, value)
    if ray.shape != (2, 3) or not (np.abs(ray) < _FARTHEST).all() or np.linalg.norm(ray[1]) < 1e-9:
        raise InvalidValueError(f"{name} must be an origin and a direction, not {_checks.shown(value)}.")
    return ray[0], ray[1] / np.linalg.norm(ray[1])


def _vector(name: str, value: object) -> list[float]:
    vector = _checks.numbers(name, value)
    if vector.shape != (3,) or not (np.abs(vector) < _FARTHEST).all():
        raise InvalidValueError(f"{name} must be three numbers, not {_checks.shown(value)}.")
    return list(vector.tolist())


def _new_name(name: str, value: object) -> str:
    text = as_typed(_checks.instance(name, value, str)).strip()
    kinds = {unicodedata.category(character) for character in text}
    if kinds <= _UNSEEN:
        raise InvalidValueError("A name needs a letter, a digit or a sign.")
    if kinds & _UNWRITTEN or len(text) > _LONGEST_NAME:
        raise InvalidValueError(f"A name is one line of up to {_LONGEST_NAME} characters, without tabs.")
    return text


def _sheets(name: str, value: object) -> Ints:
    """Rows of a face, u, v, stride and checksum."""
    rows = _checks.numbers(name, value)
    is_whole = (rows >= 0) & (rows <= 2**32) & (rows == np.floor(rows))
    if rows.shape[1:] != (5,) or len(rows) > MOST_WATCHED or not is_whole.all():
        raise InvalidValueError(f"{name} must be up to {MOST_WATCHED} rows of five whole numbers from 0.")
    return rows.astype(np.int64)


def _one_of(allowed: Collection[str]) -> Check:
    return partial(_checks.choice, allowed=allowed)


_POINTER: dict[str, Check] = {"ray": _ray, "level": _checks.whole}
_NAME: dict[str, Check] = {"name": partial(_checks.instance, kind=str)}
_FIELDS: dict[str, dict[str, Check]] = {
    "next": {},
    "watch": {"sheets": _sheets, "level": _checks.whole},
    "hover": _POINTER | {"in_air": _checks.flag},
    "paint": _POINTER
    | {
        "brush": _one_of(BRUSHES),
        "size": partial(_checks.whole, low=1, high=LARGEST_BRUSH),
        "facing": partial(_checks.whole, low=0, high=3),
        "remove": _checks.flag,
        "dragging": _checks.flag,
    },
    "choose_end": _POINTER,
    "clear_route": {},
    "algorithm": {"name": _one_of(ALGORITHMS)},
    "spawn": _POINTER,
    "despawn": _POINTER,
    "send": _POINTER,
    "walk": {},
    "follow": _POINTER,
    "follow_again": {"id": partial(_checks.whole, low=0)},
    "unfollow": {},
    "take_body": _POINTER,
    "steer": {"heading": _vector},
    "add_shelter": _POINTER,
    "remove_shelter": _POINTER,
    "evacuate": {},
    "scatter": {"count": partial(_checks.whole, low=0, high=MOST_MOVERS)},
    "clear_movers": {},
    "build": {"name": _one_of(BUILDS)},
    "weather": {"kind": _one_of(("clear", "rain", "snow")), "intensity": partial(_checks.number, low=0, high=1)},
    "flow": {"name": _one_of(FLOWS)},
    "pause": {"paused": _checks.flag},
    "step": {},
    "speed": {"speed": _checks.number},
    "overlay": {"name": _one_of(OVERLAYS)},
    "reach": _POINTER,
    "sight": _POINTER,
    "eye": {"height": partial(_checks.number, low=0, high=EYE_HEIGHTS[-1])},
    "aim": _POINTER,
    "name_place": _POINTER | {"name": _new_name},
    "remove_place": _NAME,
    "walker": _NAME,
    "zone": _NAME,
    "look": {
        "focus": _vector,
        "north": _vector,
        "distance": _checks.positive,
        "tilt": _checks.number,
        "level": _checks.whole,
    },
    "undo": {},
    "redo": {},
    "save": {},
    "save_over": {},
    "save_copy": {},
}


def parse_command(message: str | bytes) -> tuple[str, dict[str, Any]]:
    """A command's name and its checked fields."""
    if len(message) > LONGEST_COMMAND:
        raise LimitError(f"A command is at most {LONGEST_COMMAND:,} characters long, not {len(message):,}.")
    try:
        given = json.loads(message) if isinstance(message, str) else None
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise InvalidValueError(f"A command must be the text of a JSON object, not {_checks.shown(message)}.")
    name = _checks.choice("do", given.pop("do", None), _FIELDS)
    return name, checked_fields(name, given)


def checked_fields(name: str, given: dict[str, Any]) -> dict[str, Any]:
    if given.keys() != _FIELDS[name].keys():
        raise InvalidValueError(f"{name} takes the fields {list(_FIELDS[name])}, not {_checks.shown(list(given))}.")
    return {field: check(field, given[field]) for field, check in _FIELDS[name].items()}


def binary_frame(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> bytes:
    kinds = {name: "d" if array.dtype == np.float64 else array.dtype.kind for name, array in arrays.items()}
    text = to_json({**header, "arrays": [(name, kinds[name], array.size) for name, array in arrays.items()]}).encode()
    text += b" " * (-len(text) % 4)
    bodies = [arrays[name].astype("<f8" if kind == "d" else f"<{kind}4", copy=False) for name, kind in kinds.items()]
    return b"".join([struct.pack("<I", len(text)), text, *(body.tobytes() for body in bodies)])
