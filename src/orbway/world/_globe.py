"""Rasters of longitude and latitude, as the source of a planet."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import Array, Floats, Ints
from orbway.base._saved import State
from orbway.geometry._cubesphere import cells_to_directions, directions_to_latlons
from orbway.geometry._faces import Face
from orbway.geometry._shape import Shape
from orbway.geometry.resampling._sheets import (
    FINEST,
    FINEST_AT_SEA,
    Sheet,
    View,
    place_of,
    resample_sheets,
    tiles,
    with_halo,
)
from orbway.store._sources import Contents, FunctionSource, GridSource, Source
from orbway.store._tiles import PLAIN_COST
from orbway.world._cost import BLOCKED, MAX_CELL_COST, checked_friction

_DTYPES = {"ground": (np.float32, np.float64), "costs": (np.uint8,), "friction": (np.float32,)}
GLOBE_KEYS = {f"globe.{layer}{part}" for layer in _DTYPES for part in ("", ".placement")} | {"globe.sea_level"}
_NOTHING = {"ground": math.nan, "costs": BLOCKED, "friction": math.nan}


@dataclass(frozen=True, eq=False)
class Pixels:
    """Values indexed [row, column], with the outer corner of the first and the size of each, in degrees."""

    values: Array
    left: float
    top: float
    step_x: float
    step_y: float

    def nearest(self, lats: Floats, lons: Floats, outside: float) -> Array:
        xs, ys = self._places(lats, lons)
        (height, width), columns, rows = self.values.shape, np.floor(xs).astype(np.int64), np.floor(ys).astype(np.int64)
        inside = (ys >= -1) & (ys <= height + 1) if self._wraps else (rows >= 0) & (rows < height) & (columns < width)
        return np.where(inside, self.values[rows.clip(0, height - 1), columns % width], outside).astype(
            self.values.dtype
        )

    def blended(self, lats: Floats, lons: Floats) -> Floats:
        """Bilinear, among the pixels that have data. It is NaN where the nearest has none."""
        (xs, ys), nearest = self._places(lats, lons), self.nearest(lats, lons, math.nan).astype(np.float64)
        (height, width), total, weights = self.values.shape, np.zeros(len(xs)), np.zeros(len(xs))
        for rows, down in _between_centres(ys):
            for columns, across in _between_centres(xs):
                values = self.values[
                    rows.clip(0, height - 1), columns % width if self._wraps else columns.clip(0, width - 1)
                ]
                weight = np.where(np.isnan(values), 0, down * across)
                total, weights = total + np.where(weight, weight * (values - nearest), 0), weights + weight
        heights = nearest + total / np.maximum(weights, math.ulp(0))
        return self.met_at_poles(lats, heights)

    def met_at_poles(self, lats: Floats, heights: Floats) -> Floats:
        """Otherwise the last row's heights would meet there in a fan of cliffs."""
        for pole, last_centre, mean in self._poles:
            heights += np.clip((lats - last_centre) / (pole - last_centre), 0, 1) * (mean - heights)
        return heights

    def spans(self, cells: int) -> tuple[float, float]:
        """The columns and the rows that a cell spans at the equator."""
        return 90 / cells / self.step_x, 90 / cells / self.step_y

    def view(self, cells: int, lats: Floats, lons: Floats) -> View:
        (xs, ys), (height, width) = self._places(lats, lons), self.values.shape
        if self._wraps:
            # A pixel's grace at the poles serves rasters whose stated edge is a little off.
            ys = np.where(
                (np.abs(lats) >= 90 - self.step_y) & (ys >= -1) & (ys <= height + 1), ys.clip(0, height - 0.5), ys
            )
        else:
            # Places off the raster lie before it or after it, whichever is nearer.
            xs[xs > (width + 360 / self.step_x) / 2] -= 360 / self.step_x
        return View.of(xs, ys, self.spans(cells), (height, width), width * self._wraps)

    def reaches(self, face: Face, rows: range, columns: range) -> bool:
        """False only if none of these cells is on the raster."""
        (lat,), (lon,) = (part[0] for part in face.latlons(*(at[len(at) // 2 :][:1] for at in (rows, columns))))
        radius = 90 / face.cells * (len(rows) + len(columns) + 2) / 2
        high, wide = self.step_y * self.values.shape[0] / 2, self.step_x * self.values.shape[1] / 2
        aside = radius / max(math.cos(math.radians(min(abs(lat) + radius, 90))), 1e-9)
        off = abs((lon - self.left - wide + 180) % 360 - 180)
        return bool(abs(lat - self.top + high) <= high + radius + self.step_y and off <= wide + aside)

    def numbers(self, view: View) -> Array:
        """The pixels in view in one row, as floats with NaN for barriers."""
        values = self.values[view.window].ravel()
        return np.where(values == BLOCKED, np.float32(np.nan), values) if values.dtype == np.uint8 else values

    @property
    def has_barriers(self) -> bool:
        return bool(self.values.min() == BLOCKED if self.values.dtype == np.uint8 else np.isnan(self.values.min()))

    @property
    def _wraps(self) -> bool:
        return bool(round(360 / self.step_x) == self.values.shape[1])

    @cached_property
    def _poles(self) -> list[tuple[float, float, float]]:
        """For each that the pixels surround: its latitude, that of the nearest row's centres, and that row's mean."""
        first, last = self.top - self.step_y / 2, self.top - self.step_y * (len(self.values) - 0.5)
        rows = (90.0, first, self.values[0]), (-90.0, last, self.values[-1])
        return [
            (pole, centre, float(np.nanmean(row, dtype=np.float64)))
            for pole, centre, row in rows
            if self._wraps and 0 < 90 - centre * pole / 90 <= 1.5 * self.step_y and not np.isnan(row).all()
        ]

    def _places(self, lats: Floats, lons: Floats) -> tuple[Floats, Floats]:
        step_x = 360 / self.values.shape[1] if self._wraps else self.step_x
        return (lons - self.left) % 360 / step_x, (self.top - lats) / self.step_y


def _between_centres(places: Floats) -> list[tuple[Ints, Floats]]:
    """The pixels on either side of places along one axis, each with its weight."""
    before = np.floor(places - 0.5).astype(np.int64)
    share = places - 0.5 - before
    return [(before, 1 - share), (before + 1, share)]


@dataclass(frozen=True, eq=False)
class Globe:
    ground: Pixels | None = None
    costs: Pixels | None = None
    friction: Pixels | None = None
    sea_level: float | None = None
    """That of the coasts to keep, or NaN. With None, as in older saves, a cell has only what is at its centre."""

    def __call__(self, directions: Floats) -> Array | None:
        """The heights, as from any planet's function."""
        return self.contents(directions).ground

    def source(self, shape: Shape) -> Source:
        cells = shape.width
        centres = FunctionSource(shape, lambda face, u, v: self.contents(cells_to_directions(face, u, v, cells)))
        finest = FINEST if self.sea_level is None or math.isnan(self.sea_level) else FINEST_AT_SEA
        if self.sea_level is None or all(
            max(pixels.spans(cells)) <= finest and not pixels.has_barriers for pixels in self.layers.values()
        ):
            return centres

        def window(face: int, rows: slice, columns: slice) -> Contents:
            return self.window(Face(face, cells), range(cells)[rows], range(cells)[columns])

        return _Surveyed(GridSource(shape, window, cached=True), centres)

    @property
    def layers(self) -> dict[str, Pixels]:
        return {name: pixels for name in _DTYPES if (pixels := getattr(self, name))}

    def window(self, face: Face, rows: range, columns: range) -> Contents:
        """Some cells of a face, indexed [v, u], with what is thinner than a cell kept."""
        layers, shape = self.layers, (len(rows), len(columns))
        found = {name: np.full(shape, _NOTHING[name], pixels.values.dtype) for name, pixels in layers.items()}
        if not any(pixels.reaches(face, rows, columns) for pixels in layers.values()):
            return Contents(**found)
        sea_level = None if self.sea_level is None or math.isnan(self.sea_level) else self.sea_level
        for down, across, views in tiles(partial(self.views, face), rows, columns):
            sheets = [
                Sheet(view, pixels.numbers(view), name == "ground", sea_level=sea_level)
                for (name, pixels), view in zip(layers.items(), views, strict=True)
            ]
            picks = resample_sheets(sheets, face.inside(with_halo(down), with_halo(across)))
            for name, (values, _) in zip(layers, picks, strict=True):
                if name == "ground" and max(layers[name].spans(face.cells)) <= FINEST:
                    values = layers[name].met_at_poles(face.latlons(down, across)[0], values)
                elif name == "costs":
                    values = np.rint(np.nan_to_num(values, nan=BLOCKED)).clip(max=MAX_CELL_COST)
                found[name][place_of(down, rows), place_of(across, columns)] = values
        return Contents(**found)

    def sea_bed(self, shape: Shape) -> Pixels | None:
        """The ground with its walls, over which water passes only if there is a level above them."""
        ground, costs = self.ground, self.costs
        if not (ground and costs and costs.has_barriers) or self.sea_level is None or math.isnan(self.sea_level):
            return ground
        values, rise = ground.values.copy(), shape.level_height if shape.lowest_level + shape.levels > 1 else math.inf
        lons = ground.left + ground.step_x * (np.arange(values.shape[1]) + 0.5)
        for index, row in enumerate(values):
            lats = np.full(len(lons), ground.top - ground.step_y * (index + 0.5))
            row[costs.nearest(lats, lons, BLOCKED) == BLOCKED] += rise
        return replace(ground, values=values)

    def views(self, face: Face, rows: range, columns: range) -> list[View]:
        lats, lons = face.latlons(rows, columns)
        return [pixels.view(face.cells, lats, lons) for pixels in self.layers.values()]

    def contents(self, directions: Floats) -> Contents:
        """Heights are interpolated, and costs and friction are those of the pixel."""
        lats, lons = directions_to_latlons(directions).T
        return Contents(
            self.ground.blended(lats, lons) if self.ground else np.zeros(len(directions)),
            self.costs.nearest(lats, lons, BLOCKED) if self.costs else None,
            self.friction.nearest(lats, lons, math.nan) if self.friction else None,
        )

    @property
    def least_cost(self) -> int | None:
        """Of those that are neither a wall nor plain ground."""
        held = np.setdiff1d(self.costs.values if self.costs else [], (BLOCKED, PLAIN_COST))
        if not len(held):
            return None
        return int(held[0]) if self.sea_level is None else least_resampled(int(held[0]))

    @property
    def least_friction(self) -> float:
        least = float(np.fmin.reduce(self.friction.values, None, initial=math.inf)) if self.friction else math.inf
        return least if least < math.inf else 1.0


class _Surveyed:
    """Cells in full, but for samples far apart, which make do with the centres."""

    def __init__(self, cells: Source, centres: Source) -> None:
        self.read, self.sample = cells.read, centres.sample


def least_resampled(least_cost: int) -> int:
    """A dear strip that is spread over a cell of plain ground may leave it barely dearer."""
    return min(least_cost, PLAIN_COST + 1)


def globe_state(globe: Globe) -> State:
    state: State = {} if globe.sea_level is None else {"globe.sea_level": np.array([globe.sea_level], np.float64)}
    for name in _DTYPES:
        if pixels := getattr(globe, name):
            placement = [pixels.left, pixels.top, pixels.step_x, pixels.step_y]
            state |= {f"globe.{name}": pixels.values.copy(), f"globe.{name}.placement": np.array(placement, np.float64)}
    return state


def saved_globe(state: Mapping[str, Any]) -> Globe:
    layers = {}
    for name, dtypes in _DTYPES.items():
        if (key := f"globe.{name}") in state:
            dtype = next((dtype for dtype in dtypes if getattr(state[key], "dtype", None) == dtype), dtypes[0])
            values = _saved.array(state, key, dtype, (None, None), -1e300, 1e300)
            _checks.whole(f"the size of {key}", values.size, 1)
            left, top, *steps = _saved.array(state, f"{key}.placement", np.float64, (4,)).tolist()
            corner = (_checks.number(f"{key}.placement", part, -1e6, 1e6) for part in (left, top))
            steps = [_checks.number(f"{key}.placement", step, 1e-12, 360) for step in steps]
            layers[name] = Pixels(checked_friction(key, values) if name == "friction" else values, *corner, *steps)
    key = "globe.sea_level"
    sea_level = _saved.array(state, key, np.float64, (1,), -1e300, 1e300).item() if key in state else None
    return Globe(**layers, sea_level=sea_level)
