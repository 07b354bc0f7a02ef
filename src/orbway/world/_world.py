"""The public face of a world."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from orbway import _checks
from orbway._arrays import Bytes
from orbway._errors import InvalidTypeError, InvalidValueError
from orbway.geometry._shape import ground_shape
from orbway.geometry._surface import Position, exact_vector
from orbway.store._chunks import ChunkStore
from orbway.store._links import Link, Links
from orbway.store._tiles import AIR, WALL
from orbway.world._addressing import Cell
from orbway.world._construction import (
    DEFAULT_MEMORY_BUDGET,
    HeightFunction,
    flat_shape,
    make_store,
    planet_shape,
)
from orbway.world._cost import (
    BLOCKED,
    PLAIN_COST,
    checked_costs,
)
from orbway.world._world_water import WorldWater


class World(WorldWater):
    """Columns of cells over a ground heightfield, flat or on a cubesphere.

    Make one with `flat`, `from_costs` or `planet`. Wherever a method takes `cells`, that is one cell, a list
    or an (n, k) array of cells, or a boolean mask shaped like the ground; `level` serves cells that name
    none. Setters take one value, or one for each cell. Getters give a scalar for one cell, an array for
    many, and the whole grid of a level for no cells.

    >>> import orbway as ow
    >>> world = ow.World.flat(3, 1)
    >>> world.paint((1, 0), ow.Tile.BUSH)
    >>> world.move_cost().tolist()
    [[10, 14, 10]]
    """

    def __init__(self, store: ChunkStore) -> None:
        if not isinstance(store, ChunkStore):
            raise InvalidTypeError("Make a World with World.flat, World.from_costs or World.planet.")
        super().__init__(store)
        self._links = Links(store)
        self._center: tuple[Any, Any, Any] = (0, 0, 0)
        self._heights: Any = None
        """What a lazy world makes its ground from."""
        self._memory_budget = DEFAULT_MEMORY_BUDGET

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
        shape = flat_shape(width, height, cell_size, origin, levels, level_height)
        return cls(make_store(shape, heights))._with_sea(sea_level)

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
        if cost_scale is None and np.asarray(costs).dtype == np.bool_:
            raise InvalidTypeError(
                "costs holds True and False, and True could mean a wall or a way. Pass np.where(walkable, 10, 0)."
            )
        if grid.ndim != 2 or grid.size == 0:
            raise InvalidValueError(f"costs has shape {grid.shape}, but must be a grid indexed [y, x].")
        shape = flat_shape(grid.shape[1], grid.shape[0], cell_size, origin, levels, level_height)
        return cls(make_store(shape, heights))._with_costs(grid)._with_sea(sea_level)

    def _with_costs(self, grid: Bytes) -> Self:
        """Lay checked costs, shaped like the ground, on level 0 of a new world that has no water yet.

        A 10 is plain ground with no base cost of its own, so that a walker's cost for "ground" applies.
        """
        store = self._store
        ground_level = slice(store.first_node(0), store.first_node(1))
        store.terrain.base_cost[ground_level] = store.from_grid(np.where(grid == PLAIN_COST, 0, grid))
        store.terrain.tile[ground_level] = store.from_grid(np.where(grid == BLOCKED, WALL, AIR), AIR)
        return self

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
        world._center, world._memory_budget = exact_center, int(memory_budget)
        world._heights = heights if world.is_lazy else None
        return world._with_sea(sea_level)

    def __repr__(self) -> str:
        shape = self._store.shape
        size = f"{'planet of 6 x' if shape.is_planet else 'flat,'} {shape.width} x {shape.height} cells"
        return f"<World: {size} of {shape.cell_width:.6g} m, levels {self.levels[0]} to {self.levels[-1]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        from orbway.world._state import restore_world, world_state

        return restore_world, (world_state(self), self._heights)

    def _repr_png_(self) -> bytes:
        from orbway.render._notebook import world_png

        return world_png(self)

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
