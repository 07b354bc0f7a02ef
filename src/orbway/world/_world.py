"""The public face of a world."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from orbway._notebook import notebook_png
from orbway.base import _checks
from orbway.base._arrays import Array
from orbway.base._errors import InvalidTypeError, InvalidValueError
from orbway.base._public import public
from orbway.base._saved import State
from orbway.geometry._surface import Position, exact_vector
from orbway.world._construction import (
    DEFAULT_MEMORY_BUDGET,
    HeightFunction,
    PagedRaster,
    Recipe,
    flat_shape,
    planet_shape,
)
from orbway.world._cost import checked_costs, checked_friction
from orbway.world._places import Places
from orbway.world._voxels import VoxelFunction, Voxels, checked_volume, levels_of
from orbway.world._world_sight import WorldSight
from orbway.world._world_water import WorldWater
from orbway.world._world_ways import WorldWays


@public
class World(WorldWater, WorldWays, WorldSight):
    """Columns of cells over a ground heightfield, flat or on a cubesphere.

    Make one with `flat`, `from_costs`, `from_friction`, `from_voxels` or `planet`, whose `real` overrides `is_real`.
    Wherever a method takes `cells`, that is one cell, a list or an (n, k) array of cells, or a boolean mask shaped like
    the ground; `level` serves cells that name none. Setters take one value, or one for each cell. Getters give a scalar
    for one cell, an array for many, and the whole grid of a level for no cells.

    >>> import orbway as ow
    >>> world = ow.World.flat(3, 1)
    >>> world.paint((1, 0), ow.Tile.BUSH)
    >>> world.move_cost().tolist()
    [[10, 14, 10]]
    """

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
        gravity: float | None = None,
    ) -> Self:
        """A flat world of plain ground. `heights` is indexed [y, x]; NaN is a hole."""
        shape = flat_shape(width, height, cell_size, origin, levels, level_height)
        return cls._of(shape, heights, sea_level=sea_level, real=real, gravity=gravity)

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
        gravity: float | None = None,
    ) -> Self:
        """A flat world from costs indexed [y, x]: 10 is plain, and 0 or inf is a wall."""
        grid = checked_costs("costs", costs, cost_scale)
        if cost_scale is None and np.asarray(costs).dtype == np.bool_:
            raise InvalidTypeError(
                "costs holds True and False, and True could mean a wall or a way. Pass np.where(walkable, 10, 0)."
            )
        shape = flat_shape(*_size_of("costs", grid), cell_size, origin, levels, level_height)
        return cls._of(shape, heights, costs=grid, sea_level=sea_level, real=real, gravity=gravity)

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
        gravity: float | None = None,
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
        return cls._of(shape, heights, friction=grid, sea_level=sea_level, real=real, gravity=gravity)

    @classmethod
    def from_voxels(
        cls,
        solid: ArrayLike,
        voxel_size: float | None = None,
        *,
        radius: float | None = None,
        origin: tuple[int, int] | None = None,
        center: Position | None = None,
        levels: Sequence[int] | None = None,
        sea_level: float | None = None,
        real: bool | None = None,
        gravity: float | None = None,
    ) -> Self:
        """A world of blocks from booleans or Tiles indexed [level, y, x]. True is rock.

        With a `radius`, at which level 0 begins, it is a planet indexed [level, face, v, u]. A voxel is a cube of 1 m
        on a flat world, and as tall as the cells are wide on a planet, unless `voxel_size` says otherwise. `levels`
        numbers the array's levels, from 0 by default.
        """
        volume = checked_volume("solid", solid, radius is not None)
        size = None if voxel_size is None else _checks.positive("voxel_size", voxel_size)
        levels = levels_of("solid", volume, levels)
        if radius is None:
            if center is not None:
                raise InvalidValueError("center is for a planet. Give its radius too, or for a flat world origin.")
            size, corner = size or 1.0, (0, 0) if origin is None else origin
            shape = flat_shape(volume.shape[2], volume.shape[1], size, corner, levels, size)
        elif origin is not None:
            raise InvalidValueError("origin is for a flat world. A planet takes center.")
        else:
            shape = planet_shape(radius, volume.shape[2], levels, size)
        exact_center = exact_vector("center", (0, 0, 0) if center is None else center)
        world = cls._of(shape, Voxels(volume), sea_level=sea_level, real=real, gravity=gravity)
        world._center = exact_center
        return world

    @classmethod
    def planet(
        cls,
        radius: float,
        cells: int,
        *,
        heights: ArrayLike | HeightFunction | None = None,
        voxels: VoxelFunction | None = None,
        center: Position = (0, 0, 0),
        levels: Sequence[int] | None = None,
        level_height: float | None = None,
        sea_level: float | None = None,
        real: bool | None = None,
        gravity: float | None = None,
        memory_budget: int = DEFAULT_MEMORY_BUDGET,
    ) -> Self:
        """A cubesphere of six faces of `cells` × `cells`.

        `heights`, above `radius`, is an array indexed [face, v, u] or a function of (n, 3) unit directions.
        Without an array, a planet of over 2²⁶ columns is made piece by piece, within `memory_budget` bytes.

        In place of `heights`, `voxels(directions, heights)` gives booleans or Tiles for the middles of n voxels, from
        their (n, 3) unit directions and their n heights above `radius`. It needs `levels`, and over 2²⁷ voxels are
        made piece by piece. `level_height` is then the cells' width by default, and otherwise 2 m.
        """
        exact_center, land = exact_vector("center", center), heights if voxels is None else Voxels(voxels)
        if voxels is not None:
            _check_voxel_function(voxels, heights, levels)
        shape = planet_shape(radius, cells, levels, 2.0 if level_height is None and voxels is None else level_height)
        world = cls._of(shape, land, sea_level=sea_level, real=real, gravity=gravity, memory_budget=memory_budget)
        world._center = exact_center
        return world

    def __repr__(self) -> str:
        shape = self._store.shape
        size = f"{'planet of 6 x' if shape.is_planet else 'flat,'} {shape.width} x {shape.height} cells"
        return f"<World: {size} of {shape.cell_width:.6g} m, levels {self.levels[0]} to {self.levels[-1]}>"

    def __getstate__(self) -> tuple[State, Any]:
        from orbway.world._world_state import OUTSIDE_THE_STATE, world_state

        state, heights = world_state(self), self._core.heights
        if isinstance(heights, PagedRaster):
            return state, heights.recipe or heights
        if isinstance(heights, Voxels):
            heights = heights.given
        return state, heights if state.get("heights") in OUTSIDE_THE_STATE else None

    def __setstate__(self, pickled: tuple[State, Any]) -> None:
        state, heights = pickled
        heights = heights.open() if isinstance(heights, Recipe) else heights
        vars(self).update(vars(restore_world(state, heights)))

    def _repr_png_(self) -> bytes:
        return notebook_png(self)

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

        A line takes every cell that it touches. An area or a buffer takes those whose centres it holds, and more where
        it is thin.
        `shapes` is the path of a GeoJSON, GeoPackage, shapefile, GPX or KML file, an object with `__geo_interface__`,
        or such a dict. Those that state no coordinate system are in longitude and latitude.

        - layer: which of a file's layers to read.
        - crs: overrides the shapes' coordinate system. "metres" stands for the world's own coordinates.
        - sparse: give rows of cells in place of a mask, as a world that is too large for one needs.
        - all_touched: let an area or a buffer take every cell that it overlaps.
        """
        from orbway.world.shapes._cells import cells_in

        return cells_in(self, shapes, buffer, layer=layer, crs=crs, sparse=sparse, all_touched=all_touched)

    def places_in(
        self,
        shapes: Any,
        name_column: str | None = None,
        *,
        layer: str | None = None,
        crs: Any = None,
        encoding: str | None = None,
    ) -> Places:
        """A `Place` for each feature of `shapes`, with the cells that `cells_in` gives it, and its attributes.

        Names come from `name_column`, or else from the likeliest column, and levels from one that is headed "level".
        Each point of a MultiPoint is a place. A line or an area that is wholly off the map is left out, with a warning.
        """
        from orbway.world.shapes._features import places_in

        return places_in(self, shapes, name_column, layer, crs, encoding)

    def add_barriers(self, *barriers: Any, roads: Any = None, crs: Any = None) -> None:
        """Paint walls under shapes, and floors under `roads`. Each is as `cells_in` takes it.

        A road is a bridge where it crosses a barrier. Where it only shares a cell, it keeps to its own bank.
        """
        from orbway.world.shapes._laying import add_barriers

        add_barriers(self, barriers, roads, crs)


make_world = World._of
"""The constructor for Orbway's own readers."""


def restore_world(state: Mapping[str, Any], heights: Any = None) -> World:
    """The inverse of `world_state`. A lazy planet made from a function of the user's needs it again as `heights`."""
    from orbway.world._world_state import restored

    return restored(World, state, heights)


def _check_voxel_function(voxels: object, heights: object, levels: object) -> None:
    if not callable(voxels):
        raise InvalidTypeError(
            f"voxels must be a function of directions and heights, not {_checks.shown(voxels)}. "
            "For an array, use World.from_voxels with radius=."
        )
    if heights is not None:
        raise InvalidValueError("heights and voxels both shape the land. Let voxels compare its heights with yours.")
    if levels is None:
        raise InvalidValueError("voxels needs the levels to fill, such as levels=range(-64, 64).")


def _size_of(name: str, grid: Array) -> tuple[int, int]:
    """The width and the height."""
    if grid.ndim != 2 or grid.size == 0:
        raise InvalidValueError(f"{name} has shape {grid.shape}, but must be a grid indexed [y, x].")
    return grid.shape[1], grid.shape[0]
