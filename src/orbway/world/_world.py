"""The public face of a world."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from orbway import _checks
from orbway._arrays import Array, Ints
from orbway._errors import InvalidTypeError, InvalidValueError
from orbway.geometry._cubesphere import directions_to_latlons
from orbway.geometry._places import LatLon
from orbway.geometry._shape import cells_to_spots, ground_shape, spots_to_positions
from orbway.geometry._surface import Position, exact_vector
from orbway.world._addressing import Addressing, Cell, Cells, Selection
from orbway.world._construction import (
    DEFAULT_MEMORY_BUDGET,
    HeightFunction,
    checked_heights,
    flat_shape,
    make_store,
    planet_shape,
)
from orbway.world._cost import (
    BLOCKED,
    MAX_SNOW,
    MAX_WATER_LEVEL,
    MAX_WETNESS,
    cell_costs,
    checked_costs,
    default_costs,
)
from orbway.world._links import Link, Links
from orbway.world._slope import ground_slopes
from orbway.world._store import ChunkStore
from orbway.world._terrain import CHUNK_BITS
from orbway.world._tiles import AIR, ROCK, WALL, Tile


class World:
    """Columns of cells over a ground heightfield, flat or on a cubesphere.

    Make one with `flat`, `from_costs` or `planet`. Wherever a method takes `cells`, that is one cell, a list
    or an (n, k) array of cells, or a boolean mask shaped like the ground; `level` serves cells that name
    none. Setters take one value, or one for each cell. Getters give a scalar for one cell, an array for
    many, and the whole grid of a level for no cells.

    >>> world = World.flat(3, 1)
    >>> world.paint((1, 0), Tile.BUSH)
    >>> world.move_cost().tolist()
    [[10, 14, 10]]
    """

    def __init__(self, store: ChunkStore) -> None:
        if not isinstance(store, ChunkStore):
            raise InvalidTypeError("Make a World with World.flat, World.from_costs or World.planet.")
        self._store = store
        self._addressing = Addressing(store)
        self._links = Links(store)
        self._center: tuple[Any, Any, Any] = (0, 0, 0)
        self._heights: Any = None
        """What a lazy world makes its ground from."""

    @classmethod
    def flat(
        cls,
        width: int,
        height: int,
        *,
        heights: ArrayLike | None = None,
        cell_size: float = 1.0,
        origin: tuple[int, int] = (0, 0),
        levels: Sequence[int] | None = None,
        level_height: float = 2.0,
        sea_level: float | None = None,
    ) -> Self:
        """A flat world of plain ground. `heights` is indexed [y, x]; NaN is a hole."""
        return cls(make_store(flat_shape(width, height, cell_size, origin, levels, level_height), heights))

    @classmethod
    def from_costs(
        cls,
        costs: ArrayLike,
        *,
        heights: ArrayLike | None = None,
        cell_size: float = 1.0,
        cost_scale: float | None = None,
        origin: tuple[int, int] = (0, 0),
        levels: Sequence[int] | None = None,
        level_height: float = 2.0,
        sea_level: float | None = None,
    ) -> Self:
        """A flat world from costs indexed [y, x]: 10 is plain, and 0 or inf is a wall."""
        grid = checked_costs("costs", costs, cost_scale)
        if grid.ndim != 2 or grid.size == 0:
            raise InvalidValueError(f"costs has shape {grid.shape}, but must be a grid indexed [y, x].")
        shape = flat_shape(grid.shape[1], grid.shape[0], cell_size, origin, levels, level_height)
        store = make_store(shape, heights)
        ground_level = slice(store.first_node(0), store.first_node(1))
        store.terrain.base_cost[ground_level] = store.from_grid(grid)
        store.terrain.tile[ground_level] = store.from_grid(np.where(grid == BLOCKED, WALL, AIR), AIR)
        return cls(store)

    @classmethod
    def planet(
        cls,
        radius: float,
        cells: int,
        *,
        heights: ArrayLike | HeightFunction | None = None,
        center: Position = (0, 0, 0),
        levels: Sequence[int] | None = None,
        level_height: float = 2.0,
        sea_level: float | None = None,
        memory_budget: int = DEFAULT_MEMORY_BUDGET,
    ) -> Self:
        """A cubesphere of six faces of `cells` × `cells`.

        `heights`, above `radius`, is an array indexed [face, v, u] or a function of (n, 3) unit directions.
        Without an array, a planet of over 2²⁶ columns is made piece by piece, within `memory_budget` bytes.
        """
        exact_center = exact_vector("center", center)
        world = cls(make_store(planet_shape(radius, cells, levels, level_height), heights, memory_budget))
        world._center = exact_center
        world._heights = heights if world.is_lazy else None
        return world

    def __repr__(self) -> str:
        shape = self._store.shape
        size = f"{'planet of 6 x' if shape.is_planet else 'flat,'} {shape.width} x {shape.height} cells"
        return f"<World: {size} of {shape.cell_width:.6g} m, levels {self.levels[0]} to {self.levels[-1]}>"

    @property
    def is_planet(self) -> bool:
        return self._store.shape.is_planet

    @property
    def is_lazy(self) -> bool:
        """Whether the world is too large to hold, and makes its chunks on demand."""
        return self._store.lazy

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the ground: (height, width), or (6, cells, cells)."""
        return ground_shape(self._store.shape)

    @property
    def cell_size(self) -> float:
        """A cell's width in metres; on a planet, at the centre of a face."""
        return self._store.shape.cell_width

    @property
    def radius(self) -> float | None:
        return self._store.shape.radius if self.is_planet else None

    @property
    def center(self) -> tuple[Any, Any, Any] | None:
        return self._center if self.is_planet else None

    @property
    def origin(self) -> tuple[int, int]:
        return self._store.shape.origin_x, self._store.shape.origin_y

    @property
    def levels(self) -> range:
        shape = self._store.shape
        return range(shape.lowest_level, shape.lowest_level + shape.levels)

    @property
    def level_height(self) -> float:
        return self._store.shape.level_height

    @property
    def places(self) -> dict[str, tuple[int, ...]]:
        """The named cells that came with the map. A name serves wherever a cell does."""
        return dict(self._addressing.places)

    @property
    def loaded_chunks(self) -> int:
        """How many chunks of 16 × 16 cells of one level are in memory."""
        return len(self._store.loaded_patches()) * self._store.shape.levels

    def paint(self, cells: Cells, tile: Tile | ArrayLike, *, level: int | None = None) -> None:
        """Put a tile in cells, which also undoes `set_cost`."""
        nodes, tiles = self._edit(cells, level, "tile", _checks.wholes("tile", tile, 0, len(Tile) - 1))
        self._repaint(nodes, tiles, np.zeros_like(tiles))

    def set_cost(
        self, cells: Cells, cost: ArrayLike, *, level: int | None = None, cost_scale: float | None = None
    ) -> None:
        """Give cells a base cost from 1 to 255. 0 or inf builds a wall, and any other cost takes one down."""
        nodes, costs = self._edit(cells, level, "cost", checked_costs("cost", cost, cost_scale))
        tiles = self._store.terrain.tile[nodes]
        self._repaint(nodes, np.where(costs == BLOCKED, WALL, np.where(tiles == WALL, AIR, tiles)), costs)

    def set_ground(self, cells: Cells, metres: ArrayLike) -> None:
        """Move the ground of the cells' columns, with all their levels. NaN makes a hole."""
        nodes, heights = self._edit(cells, None, "metres", checked_heights("metres", metres))
        store = self._store
        columns = nodes % store.columns
        before = store.terrain.ground[columns]
        store.terrain.ground[columns] = heights
        moved = columns[(before != heights) & ~(np.isnan(before) & np.isnan(heights))]
        if len(moved):
            store.stamp_ground(moved >> CHUNK_BITS)
            store.stamp(moved + store.first_node(0))

    def set_water(self, cells: Cells, level: ArrayLike) -> None:
        """Fill cells to a water level from 0 to 7, in sevenths of `level_height`."""
        values = _checks.wholes("level", level, 0, MAX_WATER_LEVEL)
        self._store.write(self._store.terrain.water_level, *self._edit(cells, None, "level", values))

    def set_wetness(self, cells: Cells, wetness: ArrayLike, *, level: int | None = None) -> None:
        """Set the wetness, from 0 to 3, of the soil under cells. From 2 it is mud."""
        values = _checks.wholes("wetness", wetness, 0, MAX_WETNESS)
        self._store.write(self._store.terrain.wetness, *self._edit(cells, level, "wetness", values))

    def set_snow(self, cells: Cells, snow: ArrayLike, *, level: int | None = None) -> None:
        """Set the snow in cells, from 0 to 3."""
        values = _checks.wholes("snow", snow, 0, MAX_SNOW)
        self._store.write(self._store.terrain.snow, *self._edit(cells, level, "snow", values))

    def tile(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The tiles in cells. A hole reads as rock."""
        chosen, store = self._select(cells, level), self._store
        holes = np.isnan(store.terrain.ground[chosen.nodes % store.columns])
        tiles = chosen.result(np.where(holes, ROCK, store.terrain.tile[chosen.nodes]))
        return tiles if chosen.shape else Tile(tiles)

    def move_cost(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """What cells cost, with 10 for plain ground; 0 in a solid, in deep water and in mid-air."""
        chosen = self._select(cells, level)
        costs = np.empty(len(chosen.nodes), np.int64)
        cell_costs(self._store.terrain, default_costs(), chosen.nodes, costs)
        return chosen.result(costs)

    def ground(self, cells: Cells | None = None) -> Any:
        """The height of level 0 in the cells' columns, in metres; NaN in a hole."""
        chosen = self._select(cells, None)
        return chosen.result(self._store.terrain.ground[chosen.nodes % self._store.columns])

    def slope(self, cells: Cells | None = None) -> Any:
        """The angle between the ground's normal and up, in radians; NaN in a hole."""
        chosen, store = self._select(cells, None), self._store
        columns = chosen.nodes % store.columns
        if store.lazy:
            store.load_around(np.unique(columns >> CHUNK_BITS))
        slopes = np.empty(len(columns))
        ground_slopes(store.layout, store.terrain.ground, columns, slopes)
        return chosen.result(slopes)

    def water_level(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The water in cells, from 0 to 7."""
        return self._read(self._store.terrain.water_level, cells, level)

    def wetness(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        return self._read(self._store.terrain.wetness, cells, level)

    def snow(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        return self._read(self._store.terrain.snow, cells, level)

    def cell_at(self, place: Cells, *, level: int | None = None) -> Any:
        """The cell at a LatLon, Point, MapPoint or name, or an (n, k) array of cells for many."""
        chosen = self._addressing.select("place", place, level)
        rows = self._store.cells_of(chosen.nodes)
        return rows if chosen.shape else self._addressing.named(rows[0])

    def position(self, cells: Cells | None = None, *, level: int | None = None) -> Any:
        """The centres of cells at foot height: three metres each, from `center` on a planet."""
        chosen, store = self._select(cells, level), self._store
        spots = cells_to_spots(store.shape, store.cells_of(chosen.nodes))
        return chosen.result(spots_to_positions(store.shape, spots, store.elevations_of(chosen.nodes)))

    def latlon(self, cells: Cells | None = None) -> Any:
        """The centres of cells in degrees: a LatLon for one, else (lat, lon) on the last axis."""
        chosen, georeference = self._select(cells, None), self._addressing.georeference
        rows = self._store.cells_of(chosen.nodes)
        if self.is_planet:
            latlons = directions_to_latlons(cells_to_spots(self._store.shape, rows))
        elif georeference is not None:
            latlons = georeference.cells_to_latlons(rows)
        else:
            raise InvalidValueError("This flat world has no coordinate system, so no latitude and longitude.")
        return chosen.result(latlons) if chosen.shape else LatLon(*latlons[0].tolist())

    def add_link(self, a: Cell, b: Cell, cost: float, both_ways: bool = True) -> Link:
        """Join two cells by a step that costs `cost` metres of plain ground, in place of any earlier link.

        It can be used while both cells are walkable.
        """
        both_ways = _checks.flag("both_ways", both_ways)
        ends = self._link_ends(a, b)
        self._links.add(*ends, cost, both_ways)
        return self._link(*ends, both_ways)

    def remove_link(self, a: Cell | Link, b: Cell | None = None, both_ways: bool = True) -> None:
        """Remove the link between two cells, or one that `add_link` returned."""
        if isinstance(a, Link):
            a, b, _, both_ways = a
        if b is None:
            raise InvalidTypeError("b is missing: remove_link takes two cells, or a Link.")
        self._links.remove(*self._link_ends(a, b), _checks.flag("both_ways", both_ways))

    @property
    def links(self) -> list[Link]:
        """Every link, in the order of their cells."""
        costs = self._links.costs
        found = [self._link(a, b, costs.get((b, a)) == cost) for (a, b), cost in costs.items()]
        return sorted(link for link in found if not link.both_ways or link.a < link.b)

    def _link_ends(self, a: Cell, b: Cell) -> tuple[int, int]:
        self._addressing.node("a", a)
        self._addressing.node("b", b)
        # Selecting them together keeps a lazy world from dropping one end to load the other.
        first, second = self._select([a, b], None).nodes.tolist()
        return first, second

    def _link(self, a: int, b: int, both_ways: bool) -> Link:
        first, second = map(self._addressing.named, self._store.cells_of(np.array([a, b])))
        return Link(first, second, self._links.costs[a, b], both_ways)

    def _select(self, cells: Cells | None, level: int | None) -> Selection:
        return self._addressing.select("cells", cells, level)

    def _read(self, array: Array, cells: Cells | None, level: int | None) -> Any:
        chosen = self._select(cells, level)
        return chosen.result(array[chosen.nodes].astype(np.int64))

    def _edit(self, cells: Cells, level: int | None, name: str, values: Array) -> tuple[Ints, Array]:
        """The nodes that a setter changes, and the value for each."""
        if cells is None:
            raise InvalidTypeError("cells is None. To set every cell, pass np.ones(world.shape, bool).")
        chosen = self._select(cells, level)
        return chosen.nodes, chosen.spread(name, values)

    def _repaint(self, nodes: Ints, tiles: Array, base_costs: Array) -> None:
        self._store.write(self._store.terrain.tile, nodes, tiles)
        self._store.write(self._store.terrain.base_cost, nodes, base_costs)
