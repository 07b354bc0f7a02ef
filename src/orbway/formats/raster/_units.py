"""Units of length, in metres."""

import re
from typing import Any

from orbway.geometry._georeference import described

_METRES_IN = {
    r"us.?(survey.?)?f(ee|oo)?t|f(ee|oo)?t.?us|survey.?f(ee|oo)t": 1200 / 3937,
    r"f(ee|oo)?t|international.f(ee|oo)t": 0.3048,
    r"m|met(er|re)s?|gpm|m\.? ?a\.?m?\.?s\.?l\.?": 1.0,
    r"km|kilomet(er|re)s?": 1000.0,
    r"dm|decimet(er|re)s?": 0.1,
    r"cm|centimet(er|re)s?": 0.01,
    r"mm|millimet(er|re)s?": 0.001,
    r"inch(es)?": 0.0254,
    r"yd|yards?": 0.9144,
    r"fath(oms?)?": 1.8288,
    r"mi|miles?": 1609.344,
}


def metres_in(unit: str) -> float | None:
    """The metres in a unit as files name it, such as "ft" or "meters above sea level"."""
    words = unit.strip().lower()
    return next(
        (size for name, size in _METRES_IN.items() if re.fullmatch(rf"({name})([ _]\(?[a-z]{{2}}.*)?", words)), None
    )


def map_unit(crs: Any) -> float:
    """The metres in one unit of a projection's x and y."""
    return float(described(crs).axis_info[0].unit_conversion_factor)
