"""The public face of a world."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from orbway import _layers_above
from orbway._notebook import notebook_png
from orbway.base import _checks
from orbway.base._arrays import Array, Ints
from orbway.base._errors import InvalidTypeError, InvalidValueError
from orbway.base._public import public
from orbway.base._saved import State
from orbway.geometry._shape import Shape, ground_shape
from orbway.geometry._surface import Position, exact_vector
from orbway.runtime._locking import atomic
from orbway.store._chunks import ChunkStore
from orbway.store._links import Link
from orbway.store._zones import Masks, cells_to_masks
from orbway.world import _between
from orbway.world._addressing import Cell, Cells
from orbway.world._construction import (
    DEFAULT_MEMORY_BUDGET,
    HeightFunction,
    PagedRaster,
    flat_shape,
    is_real_ground,
    make_store,
    planet_shape,
)
from orbway.world._cost import checked_costs, checked_friction
from orbway.world._world_water import WorldWater
from orbway.world._zones import ZoneCells, checked_zone_name, remove_zone


@public
class World(WorldWater):
    """Columns of cells over a ground heightfield, flat or on a cubesphere.

    Make one with `flat`, `from_costs`, `from_friction` or `planet`, whose `real` overrides `is_real`. Wherever a method
    takes `cells`, that is one cell, a list or an (n, k) array of cells, or a boolean mask shaped like the ground;
    `level` serves cells that name none. Setters take one value, or one for each cell. Getters give a scalar for one
    cell, an array for many, and the whole grid of a level for no cells.

    >>> import orbway as ow
    >>> world = ow.World.flat(3, 1)
    >>> world.paint((1, 0), ow.Tile.BUSH)
    >>> world.move_cost().tolist()
    [[10, 14, 10]]
    """

    def __init__(self, store: ChunkStore) -> None:
        if not isinstance(store, ChunkStore):
            raise InvalidTypeError(
                "Make a World with World.flat, World.from_costs, World.from_friction or World.planet."
            )
        super().__init__(store)
        self._center: tuple[Any, Any, Any] = (0, 0, 0)
        self._memory_budget = DEFAULT_MEMORY_BUDGET

    @classmethod
    def _of(
        cls,
        shape: Shape,
        heights: Any,
        *,
        costs: Array | None = None,
        friction: Array | None = None,
        sea_level: float | None = None,
        real: bool | None = None,
        memory_budget: int = DEFAULT_MEMORY_BUDGET,
    ) -> Self:
        """Any world, from the arguments of `make_store`."""
        world = cls(make_store(shape, heights, memory_budget, costs, friction))
        world._core.page_from(heights if world.is_lazy else None)
        world._memory_budget = int(memory_budget)
        world._core.is_real = is_real_ground(shape, heights) if real is None else _checks.flag("real", real)
        world._core.fill_first_sea(sea_level)
        return world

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
        real: bool | None = None,
    ) -> Self:
        """A flat world of plain ground. `heights` is indexed [y, x]; NaN is a hole."""
        shape = flat_shape(width, height, cell_size, origin, levels, level_height)
        return cls._of(shape, heights, sea_level=sea_level, real=real)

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
        real: bool | None = None,
    ) -> Self:
        """A flat world from costs indexed [y, x]: 10 is plain, and 0 or inf is a wall."""
        grid = checked_costs("costs", costs, cost_scale)
        if cost_scale is None and np.asarray(costs).dtype == np.bool_:
            raise InvalidTypeError(
                "costs holds True and False, and True could mean a wall or a way. Pass np.where(walkable, 10, 0)."
            )
        shape = flat_shape(*_size_of("costs", grid), cell_size, origin, levels, level_height)
        return cls._of(shape, heights, costs=grid, sea_level=sea_level, real=real)

    @classmethod
    def from_friction(
        cls,
        friction: ArrayLike,
        heights: ArrayLike | None = None,
        cell_size: float = 1.0,
        *,
        cost_scale: float | None = None,
        origin: tuple[int, int] = (0, 0),
        levels: Sequence[int] | None = None,
        level_height: float = 2.0,
        sea_level: float | None = None,
        real: bool | None = None,
    ) -> Self:
        """A flat world from real-valued friction indexed [y, x]: 1.0 is plain, and NaN or inf can't be walked on.

        A step's cost is multiplied by the mean friction of its two cells. `cost_scale` multiplies the friction.
        """
        given = _checks.reals("friction", friction)
        if np.asarray(friction).dtype == np.bool_:
            raise InvalidTypeError("friction holds True and False. Pass np.where(walkable, 1.0, np.nan).")
        if cost_scale is not None:
            given = given * np.float64(_checks.positive("cost_scale", cost_scale))
        grid = checked_friction("friction", given)
        shape = flat_shape(*_size_of("friction", grid), cell_size, origin, levels, level_height)
        return cls._of(shape, heights, friction=grid, sea_level=sea_level, real=real)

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
        real: bool | None = None,
        memory_budget: int = DEFAULT_MEMORY_BUDGET,
    ) -> Self:
        """A cubesphere of six faces of `cells` × `cells`.

        `heights`, above `radius`, is an array indexed [face, v, u] or a function of (n, 3) unit directions.
        Without an array, a planet of over 2²⁶ columns is made piece by piece, within `memory_budget` bytes.
        """
        exact_center = exact_vector("center", center)
        shape = planet_shape(radius, cells, levels, level_height)
        world = cls._of(shape, heights, sea_level=sea_level, real=real, memory_budget=memory_budget)
        world._center = exact_center
        return world

    def __repr__(self) -> str:
        shape = self._store.shape
        size = f"{'planet of 6 x' if shape.is_planet else 'flat,'} {shape.width} x {shape.height} cells"
        return f"<World: {size} of {shape.cell_width:.6g} m, levels {self.levels[0]} to {self.levels[-1]}>"

    def __getstate__(self) -> tuple[State, Any]:
        from orbway.world._state import OUTSIDE_THE_STATE, world_state

        state, heights = world_state(self), self._core.heights
        if isinstance(heights, PagedRaster):
            return state, _layers_above.raster_to_recipe(heights)
        return state, heights if state.get("heights") in OUTSIDE_THE_STATE else None

    def __setstate__(self, pickled: tuple[State, Any]) -> None:
        from orbway.world._state import restore_world

        state, heights = pickled
        heights = _layers_above.raster_from_recipe(heights) if isinstance(heights, dict) else heights
        vars(self).update(vars(restore_world(state, heights)))

    def _repr_png_(self) -> bytes:
        return notebook_png(self)

    @property
    def is_planet(self) -> bool:
        """Whether it is a cubesphere, whose cells are (face, u, v, level), and not flat, with (x, y, level)."""
        return self._store.shape.is_planet

    @property
    def is_lazy(self) -> bool:
        """Whether the world is too large to hold, and makes its chunks on demand."""
        return not self._store.is_whole

    @property
    def is_real(self) -> bool:
        """Whether walkers, water and weather take the defaults of a real landscape, and not those of a game.

        A world is real if its file places it on a map, or if it is given `heights` with cells of 5 m or more.
        Generated worlds, Tiled maps and text maps aren't.
        """
        return self._core.is_real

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
        """A planet's radius in metres, from which its heights count; None on a flat world."""
        return self._store.shape.radius if self.is_planet else None

    @property
    def center(self) -> tuple[Any, Any, Any] | None:
        """Where a planet's centre is, exactly as given. Positions are offsets from it. None on a flat world."""
        return self._center if self.is_planet else None

    @property
    def origin(self) -> tuple[int, int]:
        """The (x, y) of the cell at [0, 0] of a flat world's grids. On a planet it is (0, 0)."""
        return self._store.shape.origin_x, self._store.shape.origin_y

    @property
    def levels(self) -> range:
        """The levels that exist. 0 stands on the ground, higher ones are built and lower ones are dug."""
        shape = self._store.shape
        return range(shape.lowest_level, shape.lowest_level + shape.levels)

    @property
    def level_height(self) -> float:
        """The metres from one level's floor to the next one's. Levels follow the ground."""
        return self._store.shape.level_height

    @property
    def places(self) -> dict[str, tuple[int, ...]]:
        """The named cells that came with the map. A name serves wherever a cell does."""
        return dict(self._addressing.places)

    @property
    def crs(self) -> Any:
        """The coordinate system of the cells' grid as rasterio's CRS. None on a planet, or if the map states none."""
        georeference = None if self.is_planet else self._addressing.georeference
        return georeference and georeference.rasterio_crs()

    @property
    def transform(self) -> Any:
        """rasterio's Affine from the corners of cells to `crs`. None on a planet, or without a map."""
        georeference = None if self.is_planet else self._addressing.georeference
        return georeference and georeference.affine()

    def cells_in(
        self,
        shapes: Any,
        buffer: float = 0.0,
        *,
        layer: str | None = None,
        crs: Any = None,
        sparse: bool = False,
        all_touched: bool = False,
    ) -> Array:
        """A mask of the cells under shapes that are `buffer` metres wider. As walls they never leak.

        A line takes every cell that it touches. An area takes those whose centres it holds, and more where it is thin.
        `shapes` is the path of a GeoJSON, GeoPackage, shapefile, GPX or KML file, an object with `__geo_interface__`,
        or such a dict. Those that state no coordinate system are in longitude and latitude.

        - layer: which of a file's layers to read.
        - crs: overrides the shapes' coordinate system. "metres" stands for the world's own coordinates.
        - sparse: give rows of cells in place of a mask, as a world that is too large for one needs.
        - all_touched: let an area take every cell that it overlaps.
        """
        return _layers_above.cells_in(
            self, shapes, buffer, layer=layer, crs=crs, sparse=sparse, all_touched=all_touched
        )

    def add_barriers(self, *barriers: Any, roads: Any = None, crs: Any = None) -> None:
        """Paint walls under shapes, and floors under `roads`. Each is as `cells_in` takes it.

        A road is a bridge where it crosses a barrier. Where it only shares a cell, fences keep it to its own bank.
        """
        _layers_above.add_barriers(self, barriers, roads, crs)

    @property
    def loaded_chunks(self) -> int:
        """How many chunks of 16 × 16 cells of one level are in memory."""
        return len(self._store.loaded_patches()) * self._store.shape.levels

    @atomic
    def add_link(self, a: Cell, b: Cell, cost: float, both_ways: bool = True) -> Link:
        """Join two cells by a step that costs `cost` metres of plain ground, in place of any earlier link.

        It can be used while both cells are walkable.
        """
        both_ways = _checks.flag("both_ways", both_ways)
        ends = self._link_ends(a, b)
        _between.add_link(self._store, *ends, cost, both_ways)
        return self._link(*ends, both_ways)

    @atomic
    def remove_link(self, a: Cell | Link, b: Cell | None = None, both_ways: bool = True) -> None:
        """Remove the link between two cells, or one that `add_link` returned."""
        if isinstance(a, Link):
            a, b, _, both_ways = a
        if b is None:
            raise InvalidTypeError("b is missing: remove_link takes two cells, or a Link.")
        _between.remove_link(self._store, *self._link_ends(a, b), _checks.flag("both_ways", both_ways))

    @property
    def links(self) -> list[Link]:
        """Every link, in the order of their cells."""
        costs = self._store.links.costs
        found = [self._link(a, b, costs.get((b, a)) == cost) for (a, b), cost in costs.items()]
        return sorted(link for link in found if not link.both_ways or link.a < link.b)

    @atomic
    def add_fence(self, a: Cells, b: Cells) -> None:
        """Stop walkers between two cells that share a side, or between each of many pairs. Water passes."""
        _between.set_fences(self._store, *self._fence_ends(a, b), True)

    @atomic
    def remove_fence(self, a: Cells, b: Cells) -> None:
        """Take down the fence between two cells, or between each of many pairs."""
        _between.set_fences(self._store, *self._fence_ends(a, b), False)

    @property
    def fences(self) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        """The two cells at every fence, the lesser first, in the order of their cells."""
        named = self._addressing.named
        pairs = [(named(a), named(b)) for a, b in self._store.cells_of(_between.fenced_pairs(self._store))]
        return sorted({(min(pair), max(pair)) for pair in pairs})

    @atomic
    def add_zone(self, name: str, cells: Cells, *, level: int | None = None) -> None:
        """Add cells to the zone of this name, which walkers may `avoid`. A cell may be in many zones."""
        self._store.write_zone(checked_zone_name("name", name), self._zone_masks(cells, level), True)

    @atomic
    def remove_zone(self, name: str, cells: Cells | None = None, *, level: int | None = None) -> None:
        """Take cells out of a zone, or with none remove it all. A zone goes with its last cell."""
        if cells is None and level is not None:
            raise InvalidValueError("level is given without cells. To clear a level, pass np.ones(world.shape, bool).")
        remove_zone(self._store, name, None if cells is None else self._zone_masks(cells, level))

    @property
    def zones(self) -> Mapping[str, list[tuple[int, ...]]]:
        """The cells of each zone, by its name. Both are in order."""
        with self._store.lock:
            return ZoneCells(self._store)

    def _zone_masks(self, cells: Cells, level: int | None) -> Masks:
        return cells_to_masks(self._store.shape, np.atleast_2d(self._addressing.rows("cells", cells, level)))

    def _fence_ends(self, a: Cells, b: Cells) -> tuple[Ints, Ints]:
        firsts, seconds = (np.atleast_2d(self._addressing.rows(name, cells)) for name, cells in (("a", a), ("b", b)))
        if len(firsts) != len(seconds):
            raise InvalidValueError(f"a has {len(firsts)} cells and b has {len(seconds)}, but they must pair up.")
        nodes = self._select(np.concatenate([firsts, seconds]), None).nodes
        return nodes[: len(firsts)], nodes[len(firsts) :]

    def _link_ends(self, a: Cell, b: Cell) -> tuple[int, int]:
        self._addressing.node("a", a)
        self._addressing.node("b", b)
        # Selecting them together keeps a lazy world from dropping one end to load the other.
        first, second = self._select([a, b], None).nodes.tolist()
        return first, second

    def _link(self, a: int, b: int, both_ways: bool) -> Link:
        first, second = map(self._addressing.named, self._store.cells_of(np.array([a, b])))
        return Link(first, second, self._store.links.costs[a, b], both_ways)


make_world = World._of
"""The constructor for Orbway's own readers."""


def _size_of(name: str, grid: Array) -> tuple[int, int]:
    """The width and the height."""
    if grid.ndim != 2 or grid.size == 0:
        raise InvalidValueError(f"{name} has shape {grid.shape}, but must be a grid indexed [y, x].")
    return grid.shape[1], grid.shape[0]
