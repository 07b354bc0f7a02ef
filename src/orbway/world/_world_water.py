"""The part of World that reads and edits water."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._arrays import Ints
from orbway.base._errors import InvalidValueError, UnknownIdError
from orbway.base._messages import keyword
from orbway.runtime._locking import atomic
from orbway.store._tiles import AIR, FLOOR
from orbway.world._addressing import Cell, Cells
from orbway.world._cost import MAX_WATER_LEVEL
from orbway.world._world_cells import WorldCells
from orbway.world.water_state._decks import decks_between_banks
from orbway.world.water_state._queries import flow_directions
from orbway.world.water_state._spans import height_step, is_open

_DEEPEST_CANAL = 1000
_EARTHS_GRAVITY = 9.80665
_GRAVITIES = {1_737_400: 1.62, 3_389_500: 3.71}
"""Of the Moon and Mars, by their mean radii."""


class WorldWater(WorldCells):
    """Water, the sea, springs and drains. Water stays where it is put until a Simulation moves it."""

    @atomic
    def set_water(self, cells: Cells, level: ArrayLike) -> None:
        """Fill cells to a water level from 0 to 7, in sevenths of `level_height`.

        Open cells below are filled too. Solids and doors hold no water, and are passed over.
        """
        values = _checks.wholes("level", level, 0, MAX_WATER_LEVEL)
        self._water_store.set_levels(*self._addressing.edit(cells, None, "level", values))

    def water_level(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The water in cells, from 0 to 7."""
        return self._read(self._store.terrain.water_level, cells, level)

    def water_depth(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """Metres from the bottom of cells up to the surface of the water in them, which may be in a cell above."""
        chosen = self._select(cells, level)
        return chosen.result(self._water_store.depths(chosen.nodes))

    def hazard(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The class of the water in cells, from 1 to 6, by Australia's Guideline 7-3; 0 under 1 cm, which is dry.

        From 3 it is unsafe for cars, children and the elderly, and from 4 for everyone. Speeds are those of the last
        Manning's flow to run here, and count from a depth of 5 cm.
        """
        chosen = self._select(cells, level)
        return chosen.result(self._water_store.hazards(chosen.nodes).astype(np.int64))

    @property
    def gravity(self) -> float:
        """In m/s². Unless it was given, it is the Earth's, or the Moon's or Mars's on a body of their radius."""
        if self._core.gravity is not None:
            return self._core.gravity
        georeference = self._addressing.georeference
        radius = self.radius or (georeference and georeference.body_radius) or 0
        return next((pull for size, pull in _GRAVITIES.items() if abs(radius / size - 1) < 0.005), _EARTHS_GRAVITY)

    @atomic
    def add_bridge(self, cells: Cells, deck: ArrayLike | None = None) -> None:
        """Let water go under cells and walkers over them, until it overtops them.

        `deck` is a height in metres, or one for each cell. By default each bridge runs from the top of one bank to
        that of the other. The deck becomes the cells' ground, and a floor. Ground that is higher stays as it is.
        """
        given = _checks.numbers("deck", 0 if deck is None else deck)
        nodes, decks = self._addressing.edit(cells, None, "deck", given)
        _checks.refuse("deck", decks, ~(np.abs(decks) < 1e30), "it is a finite height in metres")
        store, (columns, last) = self._store, self._ground_columns(nodes, "bridge")
        if (holes := np.isnan(store.ground[columns])).any():
            raise InvalidValueError(
                f"Cell {tuple(map(int, self._cell_of(int(nodes[last][holes][0]))))} is a hole, so a bridge there has "
                "no bed. Give it ground with set_ground, or cross it with add_link."
            )
        store.surround(columns)
        # Heights that float32 holds spare the world a second array of ground.
        decks = decks_between_banks(store, columns).astype(np.float32) if deck is None else decks[last]
        self._repaint(nodes[last], np.full(len(last), FLOOR), np.zeros(len(last), np.uint8))
        self._water_store.set_decks(columns, decks.astype(np.float64))

    @atomic
    def remove_bridge(self, cells: Cells) -> None:
        """Bring cells of a bridge down to the ground under it. Raises `UnknownIdError` if none of them has one."""
        nodes = self._addressing.edit(cells, None, "cells", np.array(0))[0]
        nodes = nodes[self._ground_columns(nodes, "bridge")[1]]
        if not len(nodes := nodes[[node in self._water_store.bridges for node in nodes.tolist()]]):
            raise UnknownIdError("There is no bridge in these cells.")
        self._water_store.set_decks(nodes % self._store.columns, None)
        self._repaint(nodes, np.full(len(nodes), AIR), np.zeros(len(nodes), np.uint8))

    @property
    def bridges(self) -> dict[tuple[int, ...], float]:
        """The metres from the deck down to the ground in every cell of a bridge, in the order of their cells."""
        return self._taps(self._water_store.bridges)

    @atomic
    def add_canal(self, cells: Cells, depth: ArrayLike = 25.0) -> None:
        """Dig cells out to `depth` metres of water, through land, walls and holes. Deeper water stays as it is.

        Its surface is the sea's, or the ground's in a world without one. It is at least one level deep.
        """
        store, water = self._store, self._water_store
        depths = _checks.numbers("depth", depth)
        _checks.refuse(
            "depth",
            depths,
            ~((depths > 0) & (depths <= _DEEPEST_CANAL)),
            f"it must be over 0, and at most {_DEEPEST_CANAL:,} m",
        )
        if store.is_voxel:
            raise InvalidValueError("A canal lowers the ground, which a voxel world hasn't. Paint air, and set water.")
        nodes, depths = self._addressing.edit(cells, None, "depth", depths)
        columns, last = self._ground_columns(nodes, "canal")
        # Water is kept in whole steps, and a boat whose draft is `depth` has to float.
        nodes, depths = nodes[last], np.maximum(depths[last], self.level_height) + 2 * height_step(store.shape)
        is_shallow = water.depths(nodes) < depths - 2 * height_step(store.shape)
        nodes, columns, depths = nodes[is_shallow], columns[is_shallow], depths[is_shallow]
        ground = store.ground_of(columns)
        surface = np.nan_to_num(ground + water.depths(nodes)) if water.sea_level is None else water.sea_level
        beds = np.fmin(ground, (surface - depths).astype(np.float32))
        self._repaint(nodes, np.full(len(nodes), AIR), np.zeros(len(nodes), np.uint8))
        self.set_ground(store.cells_of(nodes), beds)
        water.pour(nodes, np.maximum(depths - water.depths(nodes), 0))

    def flow_direction(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """Unit vectors, in the axes of `position`, along which water would leave cells; zero in a pit or a lake."""
        chosen, store = self._select(cells, level), self._store
        store.surround(chosen.nodes)
        directions = np.zeros((len(chosen.nodes), 3))
        flow_directions(store.terrain, self._water_store.arrays, chosen.nodes, directions)
        return chosen.result(directions)

    @property
    def sea_level(self) -> float | None:
        """The height in metres to which the sea was last filled, or None."""
        return self._water_store.sea_level

    @atomic
    def fill_sea(self, level: float) -> None:
        """Flood all ground under the sky that lies below `level` metres, and the caves that open onto it.

        On a world that `is_real`, unless it is a whole globe, the sea is only the largest body of such ground and those
        that reach the map's edge. A level under the last one lowers the sea.
        """
        self._store.require_whole(
            f"fill_sea({_checks.shown(level)})", "Give " + keyword("sea_level") + " when you make it."
        )
        self._water_store.fill_sea("level", level, self._core.is_real)

    @atomic
    def fill_basins(self) -> None:
        """Fill every basin to the rim over which it spills toward the sea or a drain.

        With neither, water leaves over the edge of a flat world. Where the world `is_real` it always may, and into
        holes. Land that has no way out drains to its lowest point.
        """
        self._water_store.fill_basins(self._core.is_real)

    @atomic
    def add_spring(self, cell: Cell, rate: float) -> None:
        """Let `rate` cubic metres a second well up in a cell, in place of any earlier spring there."""
        rate = _checks.positive("rate", rate)
        self._water_store.set_taps(self._water_store.springs, [self._open_node(cell)], rate)

    @atomic
    def add_drain(self, cell: Cell, rate: float | None = None) -> None:
        """Take away the water that reaches a cell: all of it, or up to `rate` cubic metres a second."""
        rate = math.inf if rate is None else _checks.positive("rate", rate)
        self._water_store.set_taps(self._water_store.drains, [self._open_node(cell)], rate)

    @atomic
    def remove_spring(self, cell: Cell) -> None:
        """Stop the spring in a cell; its water stays. Raises `UnknownIdError` if there is none."""
        self._remove_tap(self._water_store.springs, "spring", cell)

    @atomic
    def remove_drain(self, cell: Cell) -> None:
        """Close the drain in a cell. Raises `UnknownIdError` if there is none."""
        self._remove_tap(self._water_store.drains, "drain", cell)

    @property
    def springs(self) -> dict[tuple[int, ...], float]:
        """The cubic metres a second of every spring, in the order of their cells."""
        return self._taps(self._water_store.springs)

    @property
    def drains(self) -> dict[tuple[int, ...], float]:
        """The most cubic metres a second of every drain, in the order of their cells; inf for one without a limit."""
        return self._taps(self._water_store.drains)

    def _ground_columns(self, nodes: Ints, work: str) -> tuple[Ints, Ints]:
        """Each once and in a lasting order, with its place among `nodes`."""
        store = self._store
        if (raised := nodes // store.columns != -store.shape.lowest_level).any():
            cell = tuple(map(int, self._cell_of(int(nodes[raised][0]))))
            raise InvalidValueError(f"Cell {cell} isn't on level 0, where a {work} is. On other levels, paint tiles.")
        last = len(nodes) - 1 - np.unique(store.lasting_numbers(nodes)[::-1], return_index=True)[1]
        return nodes[last] % store.columns, last

    def _cell_of(self, node: int) -> tuple[int, ...]:
        return self._addressing.named(self._store.cells_of(np.array(node)))

    def _open_node(self, cell: Cell, name: str = "cell") -> int:
        node = self._addressing.node(name, cell)
        if not is_open(self._store.terrain, node):
            found = self._cell_of(node)
            raise InvalidValueError(
                f"{name} {tuple(map(int, found))} is {self.tile(found).name}, which holds no water."
            )
        return node

    def _remove_tap(self, taps: dict[int, float], kind: str, cell: Cell) -> None:
        node = self._addressing.node("cell", cell)
        if node not in taps:
            raise UnknownIdError(f"There is no {kind} in cell {tuple(map(int, self._cell_of(node)))}.")
        self._water_store.set_taps(taps, [node], None)

    def _taps(self, taps: dict[int, float]) -> dict[tuple[int, ...], float]:
        return dict(sorted((self._cell_of(node), rate) for node, rate in taps.items()))
