"""The part of World that reads and edits water."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from orbway.base import _checks
from orbway.base._errors import InvalidValueError, UnknownIdError
from orbway.base._messages import keyword
from orbway.runtime._locking import atomic
from orbway.world._addressing import Cell, Cells
from orbway.world._cost import MAX_WATER_LEVEL
from orbway.world._world_cells import WorldCells
from orbway.world.water_state._queries import flow_directions
from orbway.world.water_state._spans import is_open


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
        self._water_store.set_tap(self._water_store.springs, self._open_node(cell), rate)

    @atomic
    def add_drain(self, cell: Cell, rate: float | None = None) -> None:
        """Take away the water that reaches a cell: all of it, or up to `rate` cubic metres a second."""
        rate = math.inf if rate is None else _checks.positive("rate", rate)
        self._water_store.set_tap(self._water_store.drains, self._open_node(cell), rate)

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
        self._water_store.set_tap(taps, node, None)

    def _taps(self, taps: dict[int, float]) -> dict[tuple[int, ...], float]:
        return dict(sorted((self._cell_of(node), rate) for node, rate in taps.items()))
