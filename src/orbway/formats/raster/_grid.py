"""A file's grid of numbers, whatever its format, before it becomes a world."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from orbway._arrays import Array, Floats
from orbway._errors import FormatError, InvalidValueError
from orbway.formats._options import Options

_FARTHEST = 1e12
"""No real map has coordinates beyond this, or pixels smaller than its inverse."""
_EDGE_TOLERANCE = 1e-6
"""In pixels: rounding must not let bounds that lie on a pixel's edge take in its neighbour."""


class Placement(NamedTuple):
    """The outer corner of a grid's first pixel, and a pixel's size, in map coordinates. Rows run south."""

    left: float
    top: float
    step_x: float
    step_y: float


@dataclass(frozen=True)
class Grid:
    """Its size is known from the header, and its values are read only when asked for."""

    name: str
    width: int
    height: int
    read: Callable[[slice, slice], Floats]
    """Gives a new array of some rows and columns, with NaN where there is no data."""
    kind: str = "heights"
    """What the format holds unless the user says otherwise."""
    placement: Placement | None = None
    crs: Any = None
    """A rasterio CRS."""
    in_degrees: bool = False
    """Whether map coordinates are known to be longitude and latitude."""
    origin: tuple[int, int] = (0, 0)
    """Where a window starts in the file's grid."""
    locate: Callable[[int, int], str] | None = None
    """Names the place in a text file of a row and a column."""

    def __post_init__(self) -> None:
        if self.placement is not None:
            left, top, step_x, step_y = self.placement
            if not (all(abs(part) < _FARTHEST for part in self.placement) and min(step_x, step_y) > 1 / _FARTHEST):
                raise FormatError(f"{self.name} can't have pixels of {step_x:g} by {step_y:g} at ({left:g}, {top:g}).")

    @classmethod
    def of(cls, name: str, values: Array, options: Options, **details: Any) -> Self:
        """A grid of values that are at hand."""
        height, width = values.shape
        return cls(name, width, height, lambda rows, columns: with_holes(values[rows, columns], options), **details)

    def values(self, options: Options) -> Floats:
        options.limit_bytes(self.name, 8 * self.width * self.height, "Read a part with bounds=")
        return self.read(slice(0, self.height), slice(0, self.width))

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
                f"bounds={_listed(bounds)} holds no part of {self.name}, which covers {_listed(extent)}. "
                "The order is least x, least y, greatest x, greatest y."
            )
        return self._window(rows, columns)

    def _window(self, rows: range, columns: range) -> Self:
        def read(part_rows: slice, part_columns: slice) -> Floats:
            wanted_rows, wanted = rows[part_rows], columns[part_columns]
            pieces, start = [], wanted.start
            while start < wanted.stop:
                first = start % (self.period or self.width)
                count = min(wanted.stop - start, (self.period or self.width) - first)
                pieces.append(self.read(slice(wanted_rows.start, wanted_rows.stop), slice(first, first + count)))
                start += count
            return np.hstack(pieces)

        placement = self.placement and self.placement._replace(
            left=self.placement.left + columns.start * self.placement.step_x,
            top=self.placement.top - rows.start * self.placement.step_y,
        )
        origin = (self.origin[0] + columns.start, self.origin[1] + rows.start)
        return replace(self, width=len(columns), height=len(rows), read=read, placement=placement, origin=origin)


def with_holes(values: Array, options: Options) -> Floats:
    """A copy of stored values as floats, with NaN for those that are masked or the user's `nodata`."""
    stored = np.ma.getdata(values)
    with np.errstate(over="ignore", invalid="ignore"):
        result: Floats = np.array(stored, np.float64)
        if options.nodata is not None:
            result[stored == options.nodata] = np.nan
    if np.ma.is_masked(values):
        result[np.ma.getmask(values)] = np.nan
    return result


def _pixels(start: float, stop: float, low: int, high: int) -> range:
    start, stop = (min(max(edge, low), high) for edge in (start, stop))
    if start >= stop:
        return range(0)
    return range(math.floor(start + _EDGE_TOLERANCE), math.ceil(stop - _EDGE_TOLERANCE))


def _listed(edges: Sequence[float]) -> str:
    return ",".join(f"{edge:.10g}" for edge in edges)
