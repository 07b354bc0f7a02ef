"""Rasters of longitude and latitude, as the source of a paged planet whose cells are finer than their pixels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import Array, Floats, Ints
from orbway.base._saved import State
from orbway.geometry._cubesphere import cells_to_directions, directions_to_latlons
from orbway.geometry._shape import Shape
from orbway.store._sources import Contents, FunctionSource, Source
from orbway.store._tiles import PLAIN_COST
from orbway.world._cost import BLOCKED, checked_friction

_DTYPES = {"ground": (np.float32, np.float64), "costs": (np.uint8,), "friction": (np.float32,)}
GLOBE_KEYS = {f"globe.{layer}{part}" for layer in _DTYPES for part in ("", ".placement")}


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
        # A pixel's grace at the poles serves rasters whose stated edge is a little off.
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
        for pole, last_centre, mean in self._poles:
            # Otherwise the last row's heights would meet at the pole in a fan of cliffs.
            heights += np.clip((lats - last_centre) / (pole - last_centre), 0, 1) * (mean - heights)
        return heights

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
    """Heights are interpolated, and costs and friction are those of the pixel that a cell's centre is in."""

    ground: Pixels | None = None
    costs: Pixels | None = None
    friction: Pixels | None = None

    def __call__(self, directions: Floats) -> Array | None:
        """The heights, as from any planet's function."""
        return self.contents(directions).ground

    def source(self, shape: Shape) -> Source:
        return FunctionSource(shape, lambda face, u, v: self.contents(cells_to_directions(face, u, v, shape.width)))

    def contents(self, directions: Floats) -> Contents:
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
        return int(held[0]) if len(held) else None

    @property
    def least_friction(self) -> float:
        least = float(np.fmin.reduce(self.friction.values, None, initial=math.inf)) if self.friction else math.inf
        return least if least < math.inf else 1.0


def globe_state(globe: Globe) -> State:
    state: State = {}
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
    return Globe(**layers)
