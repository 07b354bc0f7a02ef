"""Units of length, in metres."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

from orbway.base._messages import keyword
from orbway.formats._options import Options
from orbway.geometry._georeference import described

_METRES_IN = {
    r"us.?(survey.?)?f(ee|oo)?t|f(ee|oo)?t.?us|survey.?f(ee|oo)t": 1200 / 3937,
    r"f(ee|oo)?t|international.f(ee|oo)t": 0.3048,
    r"m|met(er|re)s?|gpm|masl": 1.0,
    r"km|kilomet(er|re)s?": 1000.0,
    r"dm|decimet(er|re)s?": 0.1,
    r"cm|centimet(er|re)s?": 0.01,
    r"mm|millimet(er|re)s?": 0.001,
    r"inch(es)?": 0.0254,
    r"yd|yards?": 0.9144,
    r"fath(oms?)?": 1.8288,
    r"mi|miles?": 1609.344,
}
_NO_UNIT = ("", "1", "-", "none", "unknown", "unspecified")


def metres_in(unit: str) -> float | None:
    """The metres in a unit as files name it, such as "ft" or "meters above sea level"."""
    words = unit.strip().lower()
    return next(
        (size for name, size in _METRES_IN.items() if re.fullmatch(rf"({name})([ _]\(?[a-z]{{2}}.*)?", words)), None
    )


def map_unit(crs: Any) -> float:
    """The metres in one unit of a projection's x and y."""
    return float(described(crs).axis_info[0].unit_conversion_factor)


def height_unit(
    name: str, options: Options, systems: Sequence[Any], stated: str | float | None, is_depth: bool = False
) -> float:
    """The metres upward for each unit that a raster stores: negative for depths, and 1 where the user says otherwise.

    The unit `stated` for the values comes before that of the first of the coordinate `systems` to have a vertical axis.
    """
    if options.height_scale is not None or options.kind_or("heights") != "heights":
        return 1.0
    systems = [described(crs) for crs in systems if crs]
    vertical = next((axis for crs in systems for axis in crs.axis_info if axis.direction in ("up", "down")), None)
    unit = metres_in(stated) if isinstance(stated, str) else stated
    if unit is None and vertical is not None:
        unit = vertical.unit_conversion_factor
    if unit is None and isinstance(stated, str) and stated.strip().lower() not in _NO_UNIT:
        warnings.warn(
            f"{name} has its values in {stated!r}, which is no known unit of length, so they are read as metres. "
            "Give " + keyword("height_scale") + " to say how many metres each is.",
            stacklevel=2,
        )
    elif unit is None and systems and re.search("f(oo|ee)t", systems[0].axis_info[0].unit_name, re.IGNORECASE):
        warnings.warn(
            f"{name} is laid out in feet and gives its heights no unit, so they are read as metres. "
            "If they are feet, give " + keyword("height_scale", 0.3048) + ".",
            stacklevel=2,
        )
    is_depth = is_depth or (vertical is not None and vertical.direction == "down")
    return (unit or 1.0) * (-1 if is_depth else 1)
