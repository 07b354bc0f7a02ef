"""The part of World that holds its core, and says what kind of world it is."""

from typing import Any, Self

from orbway.base import _checks
from orbway.base._arrays import Array
from orbway.base._errors import InvalidTypeError
from orbway.geometry._shape import Shape, ground_shape
from orbway.store._chunks import ChunkStore
from orbway.world._construction import (
    DEFAULT_MEMORY_BUDGET,
    is_real_ground,
    make_store,
)
from orbway.world._core import Core, checked_gravity


class WorldFrame:
    """Size, levels and place on the map."""

    def __init__(self, store: ChunkStore) -> None:
        if not isinstance(store, ChunkStore):
            raise InvalidTypeError("Make a World with World.flat, from_costs, from_friction, from_voxels or planet.")
        core = self._core = Core(store)
        self._store, self._addressing = store, core.addressing
        self._water_store, self._climate = core.water, core.climate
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
        gravity: float | None = None,
        memory_budget: int = DEFAULT_MEMORY_BUDGET,
    ) -> Self:
        """Any world, from the arguments of `make_store`."""
        world = cls(make_store(shape, heights, memory_budget, costs, friction))
        world._core.page_from(heights if world.is_lazy else None)
        world._memory_budget = int(memory_budget)
        world._core.is_real = is_real_ground(shape, heights) if real is None else _checks.flag("real", real)
        world._core.gravity = checked_gravity(gravity)
        world._core.fill_first_sea(sea_level)
        return world

    @property
    def is_planet(self) -> bool:
        """Whether it is a cubesphere, whose cells are (face, u, v, level), and not flat, with (x, y, level)."""
        return self._store.shape.is_planet

    @property
    def is_lazy(self) -> bool:
        """Whether the world is too large to hold, and makes its chunks on demand."""
        return not self._store.is_whole

    @property
    def is_voxel(self) -> bool:
        """Whether it was made of voxels, so that walkers step one level up or down unless `max_step` says otherwise."""
        return self._store.is_voxel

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

    @property
    def loaded_chunks(self) -> int:
        """How many chunks of 16 × 16 cells of one level are in memory."""
        return len(self._store.loaded_patches()) * self._store.shape.levels
