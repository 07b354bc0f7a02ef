"""What a source says of its stored values, and from those to metres upward.

The unit is the band's own, `Zunits` in an ArcInfo .prj file, or that of a vertical coordinate system. Depths are told
by a vertical axis that points down, `positive = "down"`, a CF standard name, or a name such as "depth" over positive
values.
"""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from orbway.base._errors import FormatError
from orbway.base._messages import keyword
from orbway.files._options import Options
from orbway.formats.raster._crs import given_crs
from orbway.formats.raster._grid import Grid
from orbway.formats.raster._missing import without_invalid, without_usual_fills
from orbway.formats.raster._prj import Projection
from orbway.formats.raster._units import metres_in
from orbway.geometry._crs import body_of
from orbway.geometry._georeference import described

_NO_UNIT = ("", "1", "-", "none", "unknown", "unspecified")
_DEPTHS = r"depth(_below_\w+)?|sea_floor_depth(_\w+)?"
"""CF's standard names for heights that count downward."""
_DEPTH, _BATHYMETRY, _HEIGHT = r"(?<![a-z])depth", "bathy", "elev|height|topo|alti|relief"
"""In a variable's name."""
_SAMPLED_ROWS = 17
_FOOT = 0.3048


class Label(NamedTuple):
    attributes: Mapping[str, str] = {}
    """As the CF conventions name them, in lower case, and the variable's own `name`."""
    crs: Any = None
    projection: Projection = Projection()
    axis_unit: str = ""
    may_be_stale: bool = False
    """Whether the values may have been converted since the attributes were written."""
    applied_offset: float = 0.0
    """One that the values have had already."""
    is_picture: bool = False
    """Every grey of a picture is a height."""

    def numbers(self, key: str) -> list[float]:
        """GDAL lists several as {1,2}, and NumPy as [1 2]."""
        found = re.findall(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?", self.attributes.get(key, ""), re.IGNORECASE)
        return [float(number) for number in found]

    def number(self, key: str, default: float) -> float:
        return next(iter(self.numbers(key)), default)


def as_labelled(grid: Grid, label: Label, options: Options) -> Grid:
    """`grid`, which reads stored values, with its missing data dropped and its values unpacked. Heights are metres."""
    ends = ends if len(ends := label.numbers("valid_range")) == 2 else [-math.inf, math.inf]
    valid = label.number("valid_min", ends[0]), label.number("valid_max", ends[1])
    grid = without_invalid(grid, label.numbers("missing_value"), *valid)
    scale, offset, unit = label.number("scale_factor", 1.0), label.number("add_offset", 0.0), 1.0
    if options.kind_or(grid.kind) == "heights":
        grid = grid if label.is_picture else without_usual_fills(grid)
        if options.height_scale is None:
            systems = [described(crs) for crs in (given_crs(options), label.crs, label.projection.crs) if crs]
            up = next((axis for crs in systems for axis in crs.axis_info if axis.direction in ("up", "down")), None)
            unit = _unit(grid.name, label, up, systems[0].axis_info[0].unit_name if systems else label.axis_unit)
            unit *= _sense(grid.rescaled(scale, offset), label, up)
    scale, offset = scale * unit, offset * unit
    # Lunar archives store distances from the centre, by an offset of one radius.
    whole = offset + label.applied_offset * unit
    if whole and (body := body_of(label.crs)) and math.isclose(whole, body.radius, rel_tol=0.01):
        offset -= body.radius
    return grid.rescaled(scale, offset)


def _unit(name: str, label: Label, up: Any, horizontal: str) -> float:
    """The metres in each value. The unit stated for them comes before that of a vertical axis, `up`."""
    stated = label.attributes.get("units") or label.projection.height_unit or ""
    unit = metres_in(stated) if isinstance(stated, str) else stated
    unit = unit or (up and up.unit_conversion_factor)
    if not unit and str(stated).lower() not in _NO_UNIT:
        raise FormatError(
            f"{name} has its values in {stated!r}, which is no known unit of length. Say how many metres each is with "
            + keyword("height_scale")
            + ", or what they are with "
            + keyword("kind")
            + "."
        )
    if not unit and re.search("f(oo|ee)?t", horizontal, re.IGNORECASE):
        raise FormatError(
            f"{name} is laid out in feet and gives its heights no unit. "
            "Give " + keyword("height_scale", _FOOT) + " for feet, or " + keyword("height_scale", 1) + " for metres."
        )
    if label.may_be_stale and unit and unit != 1:
        raise FormatError(
            f"{name} is labelled in {stated or up.unit_name}, but xarray keeps that label through arithmetic. Give "
            + keyword("height_scale", unit)
            + " if that is still its unit, or "
            + keyword("height_scale", 1)
            + " for metres, either of them negative for depths."
        )
    return float(unit or 1.0)


def _sense(grid: Grid, label: Label, up: Any) -> int:
    """-1 for depths. Where only a name says so, or a label that may be stale, the values must bear it out."""
    attributes = label.attributes
    is_standard = re.fullmatch(_DEPTHS, attributes.get("standard_name", ""))
    stated = "down" if up and up.direction == "down" else attributes.get("positive", "down" if is_standard else "")
    names = " ".join(attributes.get(key, "") for key in ("name", "long_name", "standard_name")).lower()
    if stated.lower() == "down":
        if not label.may_be_stale:
            return -1
    elif stated or up or re.search(_HEIGHT, names) or not re.search(f"{_DEPTH}|{_BATHYMETRY}", names):
        return 1
    rows = np.unique(np.linspace(0, grid.height - 1, _SAMPLED_ROWS).astype(int)).tolist()
    sample = np.concatenate([grid.read(slice(row, row + 1), slice(0, grid.width)) for row in rows])
    has_positive, has_negative = (sample > 0).any(), (sample < 0).any()
    # Bathymetry counts either way. Sea and land together are heights by custom, but a lake's bed is positive in both.
    is_depth = stated or re.search(_DEPTH, names)
    if has_negative and not (has_positive and is_depth):
        return 1
    if is_depth and not has_negative:
        return -1
    raise FormatError(
        f"{grid.name} may hold depths, but its values don't show which way they count. Give "
        + keyword("height_scale", -1)
        + " for metres downward, or "
        + keyword("height_scale", 1)
        + " for upward."
    )
