"""The columns that have weather of their own."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from orbway.base import _checks, _saved
from orbway.base._arrays import Floats, Ints, distinct, read_only
from orbway.base._errors import InvalidTypeError, LimitError
from orbway.base._messages import argument
from orbway.base._saved import State
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.store._layout import CHUNK, CHUNK_BITS
from orbway.world._core import core_of
from orbway.world._world import World
from orbway.world._world_state import patch_corners, patches_at


class Regions:
    """The intensities of rain and snow in those patches where some column differs from the rest of the world."""

    def __init__(self, world: World) -> None:
        self._world, self._store = world, core_of(world).store
        self.row = np.full(self._store.patches, -1, np.int64)
        """[patch] is its row of `intensities`, or -1."""
        self.intensities = np.empty((0, 2, CHUNK))
        """[row, 0 for rain or 1 for snow, place], with NaN for a column outside every region."""
        self._state: State | None = None

    @property
    def count(self) -> int:
        return len(self.intensities)

    @property
    def most_rain(self) -> float:
        return float(np.fmax.reduce(self.intensities[:, 0], None, initial=0))

    def clear(self) -> None:
        self.row[:] = -1
        self.intensities, self._state = self.intensities[:0].copy(), None

    def columns_of(self, region: Any, radius: float | None) -> Ints:
        if region is None:
            raise InvalidTypeError(
                f"radius is {_checks.shown(radius)}, but region, the cell at its middle, is missing."
            )
        if radius is None:
            return core_of(self._world).addressing.select("region", region).nodes % self._store.columns
        return self._disc(region, _checks.number("radius", radius, 0))

    def set(self, columns: Ints, rain: float, snow: float) -> None:
        patches = distinct(columns >> CHUNK_BITS)
        self._add_rows(patches[self.row[patches] < 0])
        self._state = None
        self.intensities[self.row[columns >> CHUNK_BITS], :, columns % CHUNK] = rain, snow

    def at(self, columns: Ints, kind: int, elsewhere: float) -> Floats:
        values, rows = np.full(len(columns), np.nan), self.row[columns >> CHUNK_BITS]
        values[rows >= 0] = self.intensities[rows[rows >= 0], kind, columns[rows >= 0] % CHUNK]
        return np.where(np.isnan(values), elsewhere, values)

    def state(self) -> State:
        if self._state is None:
            patches = self._store.loaded_patches()
            patches = patches[self.row[patches] >= 0]
            corners, intensities = patch_corners(self._store, patches), self.intensities[self.row[patches]]
            self._state = {"patches": read_only(corners), "intensities": read_only(intensities)}
        return self._state

    def restore(self, state: Mapping[str, Any]) -> None:
        patches = patches_at(self._store, state, "patches")
        intensities = _saved.array(state, "intensities", np.float64, (len(patches), 2, CHUNK), 0, 1)
        self.clear()
        self._add_rows(patches)
        self.intensities[:] = np.where(np.isnan(intensities).any(axis=1, keepdims=True), np.nan, intensities)

    def _add_rows(self, patches: Ints) -> None:
        if not len(patches):
            return
        self.row[patches] = self.count + np.arange(len(patches))
        self.intensities = np.concatenate([self.intensities, np.full((len(patches), 2, CHUNK), np.nan)])
        self._store.pinned[patches] = True

    def _disc(self, middle: Any, radius: float) -> Ints:
        """The columns whose centres are within `radius` metres of a cell's, found ring by ring of patches."""
        store, shape = self._store, self._store.shape
        if not store.is_whole and math.pi * (radius / shape.cell_width) ** 2 > store.columns:
            raise LimitError(
                f"radius is {radius:g}, which covers more columns than this world's "
                + argument("memory_budget")
                + " holds. "
                "Use a smaller one, or set the weather everywhere."
            )
        column = core_of(self._world).addressing.node("region", middle) % store.columns
        centre = components(cells_to_surface_points(shape, store.cells_of(np.array(column))))
        ring, seen, found = np.array([column >> CHUNK_BITS]), {column >> CHUNK_BITS}, []
        while len(ring):
            columns = (ring[:, None] * CHUNK + np.arange(CHUNK)).ravel()
            cells = store.cells_of(columns)
            distances = distance_between(shape, centre, components(cells_to_surface_points(shape, cells)))
            inside = (cells[:, -3] < shape.origin_x + shape.width) & (cells[:, -2] < shape.origin_y + shape.height)
            found.append(columns[inside & (distances <= radius)])
            ring = np.array(sorted(set(store.load_around(distinct(found[-1] >> CHUNK_BITS)).tolist()) - seen), np.int64)
            seen.update(ring.tolist())
        return np.concatenate(found)
