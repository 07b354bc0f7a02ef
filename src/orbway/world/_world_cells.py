"""The part of World that reads and edits cells."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Array, Ints, distinct
from orbway.base._errors import InvalidValueError
from orbway.geometry._cubesphere import directions_to_latlons
from orbway.geometry._places import LatLon
from orbway.geometry._shape import cells_to_surface_points, surface_points_to_positions
from orbway.runtime._locking import atomic
from orbway.store._layout import CHUNK_BITS
from orbway.store._tiles import AIR, ROCK, WALL, Tile
from orbway.world._addressing import Cells, Selection
from orbway.world._construction import checked_heights
from orbway.world._cost import (
    BLOCKED,
    MAX_CELL_COST,
    MAX_SNOW,
    MAX_WETNESS,
    STANDARD_COSTS,
    cell_costs,
    checked_costs,
    checked_friction,
)
from orbway.world._floors import floors_under
from orbway.world._slope import SLOPE_RULES, ground_slopes, usual_slope_rule
from orbway.world._world_frame import WorldFrame

_TILE_UNDER_COST = np.array([[AIR if tile == WALL else tile for tile in Tile]] * (MAX_CELL_COST + 1), np.uint8)
"""[the cost that a cell is given, its tile]"""
_TILE_UNDER_COST[BLOCKED] = WALL


class WorldCells(WorldFrame):
    """Tiles, costs, friction, ground, wetness and snow, and where cells lie."""

    @atomic
    def paint(self, cells: Cells, tile: Tile | ArrayLike, *, level: int | None = None) -> None:
        """Put a tile in cells, which also undoes `set_cost`."""
        nodes, tiles = self._addressing.edit(cells, level, "tile", _checks.wholes("tile", tile, 0, len(Tile) - 1))
        self._repaint(nodes, tiles, np.zeros(len(nodes), np.uint8))

    @atomic
    def set_cost(
        self, cells: Cells, cost: ArrayLike, *, level: int | None = None, cost_scale: float | None = None
    ) -> None:
        """Give cells a base cost from 1 to 255. 0 or inf builds a wall, and any other cost takes one down."""
        nodes, costs = self._addressing.edit(cells, level, "cost", checked_costs("cost", cost, cost_scale))
        self._repaint(nodes, _TILE_UNDER_COST[costs, self._store.terrain.tile[nodes]], costs)

    @atomic
    def set_ground(self, cells: Cells, metres: ArrayLike) -> None:
        """Move the ground of the cells' columns, with all their levels. NaN makes a hole."""
        nodes, heights = self._addressing.edit(cells, None, "metres", checked_heights("metres", metres))
        store = self._store
        columns = nodes % store.columns
        before, heights = store.ground_of(columns), heights.astype(np.float64)
        moved = (before != heights) & ~(np.isnan(before) & np.isnan(heights))
        moved = moved if moved.all() else np.isin(columns, columns[moved])
        if moved.any():
            with self._water_store.making_way(columns, heights) if self._water_store.used else nullcontext():
                store.write_ground(columns[moved], heights[moved])

    @atomic
    def set_friction(self, cells: Cells, friction: ArrayLike, *, level: int | None = None) -> None:
        """Give cells a real factor on the cost of every step. 1.0 is none, and NaN or inf can't be walked on."""
        nodes, values = self._addressing.edit(cells, level, "friction", checked_friction("friction", friction))
        if not np.array_equal(self._store.friction_of(nodes), values, equal_nan=True):
            self._store.write_friction(nodes, values)

    @atomic
    def set_wetness(self, cells: Cells, wetness: ArrayLike, *, level: int | None = None) -> None:
        """Set the wetness, from 0 to 3, of the soil under cells. From 2 it is mud."""
        values = _checks.wholes("wetness", wetness, 0, MAX_WETNESS)
        self._set_condition("wetness", *self._addressing.edit(cells, level, "wetness", values))

    @atomic
    def set_snow(self, cells: Cells, snow: ArrayLike, *, level: int | None = None) -> None:
        """Set the snow in cells, from 0 to 3."""
        values = _checks.wholes("snow", snow, 0, MAX_SNOW)
        self._set_condition("snow", *self._addressing.edit(cells, level, "snow", values))

    def tile(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The tiles in cells. A hole reads as rock."""
        chosen, store = self._select(cells, level), self._store
        holes = np.isnan(store.ground_of(chosen.nodes))
        tiles = chosen.result(np.where(holes, ROCK, store.terrain.tile[chosen.nodes]))
        return tiles if chosen.shape else Tile(tiles)

    def move_cost(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """What cells cost, with 10 for plain ground; 0 in a solid, deep water, mid-air or impassable friction."""
        chosen = self._select(cells, level)
        costs = np.empty(len(chosen.nodes), np.int64)
        cell_costs(self._store.terrain, STANDARD_COSTS, chosen.nodes, costs)
        return chosen.result(costs)

    def friction(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The friction of cells, as a float32 holds it; 1.0 where none was set."""
        chosen = self._select(cells, level)
        return chosen.result(self._store.friction_of(chosen.nodes))

    def ground(self, cells: Cells | None = None) -> Any:
        """The height of level 0 in the cells' columns, in metres; NaN in a hole."""
        chosen = self._select(cells, None)
        return chosen.result(self._store.ground_of(chosen.nodes))

    def slope(self, cells: Cells | None = None, *, rule: str | None = "gentlest") -> Any:
        """The angle between the ground's normal and up, in radians; NaN in a hole. `rule` is as a Walker's."""
        rule = usual_slope_rule(self._core.is_real) if rule is None else rule
        number = SLOPE_RULES.index(_checks.choice("rule", rule, SLOPE_RULES))
        chosen, store = self._select(cells, None), self._store
        columns = chosen.nodes % store.columns
        store.surround(columns)
        slopes = np.empty(len(columns))
        ground_slopes(store.layout, store.terrain.ground, columns, number, slopes)
        return chosen.result(slopes)

    def wetness(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The wetness of the soil under cells, from 0 to 3. From 2 it is mud."""
        return self._read(self._store.terrain.wetness, cells, level)

    def snow(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The snow in cells, from 0 to 3. It raises a cell's cost to at least 12, 13 or 17."""
        return self._read(self._store.terrain.snow, cells, level)

    def cell_at(self, place: Cells, *, level: int | None = None) -> Any:
        """The cell at a LatLon, Point, MapPoint or name, or an (n, k) array of cells for many."""
        rows = self._cell_rows("place", place, level)
        return rows.reshape(-1, rows.shape[-1]) if rows.ndim > 1 else self._addressing.named(rows)

    def floor_under(self, place: Cells, *, level: int | None = None) -> Any:
        """As `cell_at`, but the cell in which something lands that is dropped there from `level`, or from the sky.

        A cell's own level isn't looked at. Where the column is solid on `level`, that cell is given.
        """
        rows, store = self._addressing.rows("place", place), self._store
        top = None if level is None else self._addressing.checked_level(level)
        with store.lock:
            columns = self._select(rows.reshape(-1, rows.shape[-1]), None).nodes % store.columns
            floors = store.cells_of(floors_under(store, columns, top))
        return floors if rows.ndim > 1 else self._addressing.named(floors[0])

    def position(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The centres of cells at foot height: three metres each, from `center` on a planet."""
        chosen, store = self._select(cells, level), self._store
        points = cells_to_surface_points(store.shape, store.cells_of(chosen.nodes))
        return chosen.result(surface_points_to_positions(store.shape, points, store.elevations_of(chosen.nodes)))

    def latlon(self, cells: Cells | None = None) -> Any:
        """The centres of cells in degrees: a LatLon for one, else (lat, lon) on the last axis."""
        chosen, georeference = self._cell_rows("cells", cells, None), self._addressing.georeference
        rows = chosen.reshape(-1, chosen.shape[-1])
        if self._store.shape.is_planet:
            latlons = directions_to_latlons(cells_to_surface_points(self._store.shape, rows))
        elif georeference is not None:
            latlons = georeference.cells_to_latlons(rows)
        else:
            raise InvalidValueError("This flat world has no coordinate system, so no latitude and longitude.")
        return latlons.reshape(*chosen.shape[:-1], 2) if chosen.ndim > 1 else LatLon(*latlons[0].tolist())

    def _select(self, cells: Cells | None, level: int | None) -> Selection:
        return self._addressing.select("cells", cells, level)

    def _cell_rows(self, name: str, cells: Cells | None, level: int | None) -> Ints:
        """Checked cells with their coordinates on the last axis. A lazy world loads nothing for them."""
        if cells is not None:
            return self._addressing.rows(name, cells, level)
        chosen = self._addressing.select(name, None, level)
        return self._store.cells_of(chosen.nodes.reshape(chosen.shape))

    def _read(self, array: Array, cells: Cells | None, level: int | None) -> Any:
        chosen = self._select(cells, level)
        return chosen.result(array[chosen.nodes].astype(np.int64))

    def _repaint(self, nodes: Ints, tiles: Array, base_costs: Array) -> None:
        store, water_store = self._store, self._water_store
        columns = water_store.reshaped_columns(nodes, tiles)
        with water_store.making_way(columns, store.ground_of(columns)) if len(columns) else nullcontext():
            store.write_tiles(nodes, tiles, base_costs)

    def _set_condition(self, name: str, nodes: Ints, levels: Array) -> None:
        store = self._store
        store.write(name, nodes, levels)
        if self._climate.used:
            progress = getattr(self._climate.progress, name)
            patches = distinct(nodes[progress[nodes] != 0] % store.columns >> CHUNK_BITS)
            store.pinned[patches], progress[nodes] = True, 0
            self._climate.changed.post(patches)
