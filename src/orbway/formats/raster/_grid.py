"""A file's grid of numbers, whatever its format, before it becomes a world."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from orbway.base._arrays import Array, Floats
from orbway.base._errors import FormatError, InvalidValueError
from orbway.base._messages import Argument, Message, keyword
from orbway.files._options import Options
from orbway.geometry._georeference import girth, nearest_turn

_FARTHEST = 1e12
"""No real map has coordinates beyond this, or pixels smaller than its inverse."""
_SAME_UNIT = 1e-5
"""An axis in "feet" is in the foot of its coordinate system, be that the survey's or the international one."""
_EDGE_TOLERANCE = 1e-6
"""In pixels: rounding must not let bounds that lie on a pixel's edge take in its neighbour."""


class Placement(NamedTuple):
    """The outer corner of a grid's first pixel, and a pixel's size, in map coordinates. Rows run south."""

    left: float
    top: float
    step_x: float
    step_y: float


class Warp(NamedTuple):
    """Stored pixels that are turned or unevenly spaced, and so lie under a grid's upright ones without being them."""

    stored: "Grid"
    to_stored: Callable[[Floats, Floats], tuple[Floats, Floats]]
    """From fractional upright columns and rows to stored ones."""


@dataclass(frozen=True)
class Grid:
    """Its size is known from the header, and its values are read only when asked for. It can be pickled."""

    name: str
    width: int
    height: int
    read: Callable[[slice, slice], Array]
    """Gives a new array of some rows and columns, with NaN for no data: float32 if that holds the file's type."""
    kind: str = "heights"
    """What the format holds unless the user says otherwise."""
    placement: Placement | None = None
    crs: Any = None
    """A rasterio CRS."""
    in_degrees: bool = False
    """Whether map coordinates are known to be longitude and latitude."""
    unit: float | None = None
    """The metres in one unit of the map coordinates, where that is known."""
    warp: Warp | None = None
    transform: tuple[float, ...] | None = None
    """Of the file's whole grid as it is stored, where one placed it."""
    origin: tuple[int, int] = (0, 0)
    """Where a window starts in the file's grid."""
    locate: Callable[[int, int], str] | None = None
    """Names the place in a text file of a row and a column."""

    def __post_init__(self) -> None:
        if self.placement is not None:
            left, top, step_x, step_y = self.placement
            if not (all(abs(part) < _FARTHEST for part in self.placement) and min(step_x, step_y) > 1 / _FARTHEST):
                raise FormatError(f"{self.name} can't have pixels of {step_x:g} by {step_y:g} at ({left:g}, {top:g}).")

    def __getstate__(self) -> dict[str, Any]:
        # `locate` only words messages, and may be a local function.
        return vars(self) | {"locate": None}

    @classmethod
    def of(cls, name: str, values: Array, options: Options, **details: Any) -> Self:
        """A grid of values that are at hand."""
        height, width = values.shape
        return cls(name, width, height, partial(_read_array, values, options.nodata), **details)

    @property
    def stored(self) -> "Grid":
        """The grid to read values from."""
        return self.warp.stored if self.warp else self

    def limit_bytes(self, options: Options) -> None:
        options.limit_bytes(self.name, 8 * self.width * self.height, "Read a part with " + keyword("bounds"))

    def in_memory(self, options: Options) -> Self:
        """The same grid, read once and for all."""
        if self.warp:
            return replace(self, warp=self.warp._replace(stored=self.stored.in_memory(options)))
        self.limit_bytes(options)
        return replace(self, read=partial(_read_array, self.read(slice(0, self.height), slice(0, self.width)), None))

    def flipped(self, rows: bool, columns: bool) -> Self:
        if not (rows or columns):
            return self
        return replace(self, read=partial(_read_flipped, self, rows, columns))

    def transposed(self) -> Self:
        return replace(self, width=self.height, height=self.width, read=partial(_read_transposed, self))

    def rescaled(self, scale: float, offset: float = 0.0) -> Self:
        if (scale, offset) == (1, 0):
            return self
        return replace(self, read=partial(_read_rescaled, self, scale, offset))

    def in_unit(self, unit: float) -> Self:
        """With map coordinates in a unit of so many metres. If they state no unit, that is theirs."""
        assert self.placement is not None
        factor = (self.unit or unit) / unit
        if math.isclose(factor, 1, rel_tol=_SAME_UNIT):
            return replace(self, unit=unit)
        return replace(self, unit=unit, placement=Placement(*(part * factor for part in self.placement)))

    def map_to_pixels(self, xs: Floats, ys: Floats) -> tuple[Floats, Floats]:
        """Fractional columns and rows, in which the first pixel spans 0 to 1."""
        assert self.placement is not None
        left, top, step_x, step_y = self.placement
        xs = nearest_turn(xs, left + self.width * step_x / 2, 360 if self.in_degrees else girth(self.crs))
        return (xs - left) / step_x, (top - ys) / step_y

    def pixels_to_stored(self, columns: Floats, rows: Floats) -> tuple[Floats, Floats]:
        if self.warp is None:
            return columns, rows
        with np.errstate(invalid="ignore"):
            return self.warp.to_stored(columns + self.origin[0], rows + self.origin[1])

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        assert self.placement is not None
        left, top, step_x, step_y = self.placement
        return left, top - self.height * step_y, left + self.width * step_x, top

    @property
    def period(self) -> int | None:
        """How many columns go once round the globe, if the grid does."""
        if not self.in_degrees or self.placement is None:
            return None
        columns = round(360 / self.placement.step_x)
        return columns if 0 < columns <= self.width else None

    def within(self, bounds: Sequence[float]) -> Self:
        """The pixels that `bounds` touch. Without a placement, bounds count cells."""
        west, south, east, north = bounds
        if self.placement is None:
            edges, extent = (west, south, east, north), (0.0, 0.0, float(self.width), float(self.height))
        else:
            left, top, step_x, step_y = self.placement
            extent = self.bounds
            if self.in_degrees:
                span = min(east - west if east >= west else east - west + 360, 360)
                west += 360 * round(((extent[0] + extent[2]) / 2 - west - span / 2) / 360)
                east = west + span
            edges = ((west - left) / step_x, (top - north) / step_y, (east - left) / step_x, (top - south) / step_y)
        reach = self.period or 0
        columns, rows = _pixels(edges[0], edges[2], -reach, self.width + reach), _pixels(*edges[1::2], 0, self.height)
        if not (columns and rows):
            raise InvalidValueError(
                Message(Argument("bounds", _listed(bounds), f"bounds={_listed(bounds)}"))
                + f" holds no part of {self.name}, which covers {_listed(extent)}. "
                "The order is least x, least y, greatest x, greatest y."
            )
        return self._window(rows, columns)

    def _window(self, rows: range, columns: range) -> Self:
        read = partial(_read_window, self, rows, columns)
        placement = self.placement and self.placement._replace(
            left=self.placement.left + columns.start * self.placement.step_x,
            top=self.placement.top - rows.start * self.placement.step_y,
        )
        origin = (self.origin[0] + columns.start, self.origin[1] + rows.start)
        return replace(self, width=len(columns), height=len(rows), read=read, placement=placement, origin=origin)


def with_holes(values: Array, nodata: float | None, copy: bool = True) -> Array:
    """Stored values as floats, with NaN for those that are masked or the user's `nodata`."""
    stored = np.ma.getdata(values)
    with np.errstate(over="ignore", invalid="ignore"):
        result: Array = np.array(
            stored, np.float32 if np.can_cast(stored.dtype, np.float32) else np.float64, copy=copy or None, order="C"
        )
        if nodata is not None:
            result[stored == nodata] = np.nan
    if np.ma.is_masked(values):
        result[np.ma.getmask(values)] = np.nan
    return result


def rescaled(values: Array, scale: float, offset: float) -> Array:
    """`values * scale + offset`, in place where their type loses nothing by it."""
    if (scale, offset) == (1, 0):
        return values
    if offset or abs(scale) not in (0.125, 0.25, 0.5, 1):
        values = values.astype(np.float64, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        values *= scale
        values += offset
    return values


def _read_array(values: Array, nodata: float | None, rows: slice, columns: slice) -> Array:
    return with_holes(values[rows, columns], nodata)


def _read_rescaled(grid: Grid, scale: float, offset: float, rows: slice, columns: slice) -> Array:
    return rescaled(grid.read(rows, columns), scale, offset)


def _read_transposed(grid: Grid, rows: slice, columns: slice) -> Array:
    return grid.read(columns, rows).T


def _read_flipped(grid: Grid, flip_rows: bool, flip_columns: bool, rows: slice, columns: slice) -> Array:
    if flip_rows:
        rows = slice(grid.height - rows.stop, grid.height - rows.start)
    if flip_columns:
        columns = slice(grid.width - columns.stop, grid.width - columns.start)
    return grid.read(rows, columns)[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]


def _read_window(grid: Grid, all_rows: range, all_columns: range, rows: slice, columns: slice) -> Array:
    """Part of a window that may cross the edge of a grid round the globe."""
    wanted_rows, wanted, period = all_rows[rows], all_columns[columns], grid.period or grid.width
    pieces, start = [], wanted.start
    while start < wanted.stop:
        first = start % period
        count = min(wanted.stop - start, period - first)
        pieces.append(grid.read(slice(wanted_rows.start, wanted_rows.stop), slice(first, first + count)))
        start += count
    return pieces[0] if len(pieces) == 1 else np.hstack(pieces)


def _pixels(start: float, stop: float, low: int, high: int) -> range:
    start, stop = (min(max(edge, low), high) for edge in (start, stop))
    if start >= stop:
        return range(0)
    return range(math.floor(start + _EDGE_TOLERANCE), math.ceil(stop - _EDGE_TOLERANCE))


def _listed(edges: Sequence[float]) -> str:
    return ",".join(f"{edge:.10g}" for edge in edges)
