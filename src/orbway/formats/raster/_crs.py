"""Settling a raster's coordinate system."""

from dataclasses import replace
from typing import Any

from orbway.base._errors import FormatError, InapplicableOptionError
from orbway.base._messages import keyword
from orbway.files._options import Options
from orbway.formats.raster._grid import Grid
from orbway.formats.raster._units import map_unit
from orbway.geometry._crs import PLAIN_METRES, horizontal, parse_crs
from orbway.geometry._crs import Body as Body  # Released pickles name it here.

_FINEST_METRES = 0.1
"""Without a coordinate system, pixels smaller than this are taken for degrees."""


def given_crs(options: Options) -> Any:
    """The coordinate system that the user gave, unless that is none or a plain grid's."""
    return None if options.crs is None or options.crs.lower() in (PLAIN_METRES, "meters") else parse_crs(options.crs)


def with_coordinates_settled(grid: Grid, options: Options) -> Grid:
    """`grid` with the user's `crs`, or else with a decision on whether bare coordinates are degrees."""
    if options.crs is not None:
        if grid.placement is None:
            raise InapplicableOptionError("crs", f"{grid.name}, which has no map coordinates")
        grid = replace(grid, crs=given_crs(options), in_degrees=False)
        if not grid.crs:
            return replace(grid, unit=1.0)
    placement = grid.placement
    if placement is None:
        return grid
    if grid.crs:
        grid = replace(grid, crs=horizontal(grid.crs), in_degrees=grid.crs.is_geographic)
        if grid.in_degrees and not _fits_globe(grid):
            raise FormatError(
                f"{grid.name} is said to be in degrees, but reaches past a pole. Correct it with "
                + keyword("crs")
                + "."
            )
        return grid if grid.in_degrees else grid.in_unit(map_unit(grid.crs))
    if grid.in_degrees or grid.unit or not _fits_globe(grid):
        return grid
    west, south, _, north = grid.bounds
    in_degrees, step = replace(grid, in_degrees=True), max(placement[2:])
    if options.radius is not None or (in_degrees.period and south < -45 and north > 45):
        return in_degrees
    if step >= 1 or (abs(west) <= step and min(abs(south), abs(north)) <= step):
        return grid
    if step < _FINEST_METRES:
        return in_degrees
    raise FormatError(
        f"{grid.name} has no coordinate system, and its pixels of {step:g} could be degrees or metres. "
        "Give " + keyword("crs", "EPSG:4326") + " or " + keyword("crs", PLAIN_METRES) + "."
    )


def _fits_globe(grid: Grid) -> bool:
    assert grid.placement is not None
    west, south, east, north = grid.bounds
    slack = max(grid.placement[2:])
    return max(-south, north) <= 90 + slack and max(-west, east) <= 720 and east - west <= 360 + 2 * slack
