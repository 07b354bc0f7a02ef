"""Checking the arguments of a new world, and making its store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Floats
from orbway.base._errors import InvalidTypeError, InvalidValueError, LimitError
from orbway.base._messages import argument, keyword
from orbway.geometry._cubesphere import cells_to_directions
from orbway.geometry._shape import Shape, ground_shape, planet_cell_width
from orbway.store._chunks import MOST_NODES, ChunkStore
from orbway.store._layout import CHUNK, SIDE
from orbway.store._sources import Contents, FunctionSource, GridSource, Paging, Raster, Source
from orbway.world._globe import Globe
from orbway.world._voxels import MOST_LEVELS, Voxels

HeightFunction = Callable[[Floats], Any]
"""Gives n heights in metres for (n, 3) unit directions."""

LAZY_ABOVE = 2**26
"""A planet with more columns than this, and no array of heights, makes its patches on demand."""
_VOXELS_FOR_COLUMN = 2
"""One that has a function for its voxels does from so many times that number of them."""
DEFAULT_MEMORY_BUDGET = 2**30
_LEAST_MEMORY_BUDGET, _MOST_MEMORY_BUDGET = 2**24, 2**50
MOST_CELLS = 2**26
"""Along a side. With the most levels, a cell's rank still fits 64 bits."""
_FARTHEST_ORIGIN = 2**40
_LEAST_REAL_CELL = 5.0
"""Metres. Heights on finer cells are taken for a game's."""

# What a column and each of its cells take with one navigator and its hierarchy; on a planet, with a sea and weather.
_PLANET_COLUMN_BYTES, _RASTER_COLUMN_BYTES, _NODE_BYTES = 100, 20, 60
_VOXEL_BYTES = 16
"""In place of a cell's, where few can be stood in."""
_PLANET_SEARCH, _ANY_SEARCH = 2_000_000, 2**62


def _length(name: str, value: float) -> float:
    """Metres, of a size whose cube is still a float."""
    return _checks.number(name, _checks.positive(name, value), 1e-50, 1e50)


def _level_range(levels: Sequence[int] | None) -> tuple[int, int]:
    """The lowest level and the number of levels."""
    if levels is None:
        return 0, 1
    if not isinstance(levels, range | list | tuple):
        raise InvalidTypeError(
            argument("levels") + f" must be a range, such as range(-2, 4), not {_checks.shown(levels)}."
        )
    found = [_checks.whole("levels", level) for level in levels[: MOST_LEVELS + 1]]
    if 0 not in found or len(found) > MOST_LEVELS or found != list(range(found[0], found[0] + len(found))):
        raise InvalidValueError(
            argument("levels")
            + f" must be up to {MOST_LEVELS} consecutive levels that include 0, such as range(-2, 4), "
            f"not {_checks.shown(levels)}."
        )
    return found[0], len(found)


def flat_shape(
    width: int, height: int, cell_size: float, origin: Any, levels: Sequence[int] | None, level_height: float
) -> Shape:
    if _checks.numbers("origin", origin).shape != (2,):
        raise InvalidValueError(argument("origin") + f" must be (x, y), not {_checks.shown(origin)}.")
    x, y = (_checks.whole("origin", part, -_FARTHEST_ORIGIN, _FARTHEST_ORIGIN) for part in origin)
    return Shape(
        False,
        _checks.whole("width", width, 1, MOST_CELLS),
        _checks.whole("height", height, 1, MOST_CELLS),
        _length("cell_size", cell_size),
        0.0,
        x,
        y,
        *_level_range(levels),
        _length("level_height", level_height),
    )


def planet_shape(radius: float, cells: int, levels: Sequence[int] | None, level_height: float | None) -> Shape:
    """Without a `level_height`, levels are as tall as cells are wide."""
    radius, cells = _length("radius", radius), _checks.whole("cells", cells, 2, MOST_CELLS)
    level_height = planet_cell_width(radius, cells) if level_height is None else _length("level_height", level_height)
    return Shape(
        True,
        cells,
        cells,
        planet_cell_width(radius, cells),
        radius,
        0,
        0,
        *_level_range(levels),
        level_height,
    )


def checked_heights(name: str, heights: object) -> Array:
    values = _checks.reals(name, heights)
    _checks.refuse(name, values, np.isinf(values), "a height is finite, or NaN for a hole")
    return values


class Recipe(ABC):
    """What a pickle holds in place of a raster's readers. Whoever opens a raster gives it one."""

    @abstractmethod
    def open(self) -> "PagedRaster":
        """The raster, read anew."""


class PagedRaster(NamedTuple):
    """A flat map that is read as it is needed, and what has to be known of it beforehand."""

    raster: Raster
    least_cost: int | None = None
    least_friction: float = 1.0
    recipe: Recipe | None = None
    """One from a pickle of version 2 has none, and is pickled as it is."""


def is_real_ground(shape: Shape, heights: Any) -> bool:
    """Whether a world is real, unless it is told. A reader that places one on a map tells it."""
    if isinstance(heights, Globe):
        return True
    if heights is None or isinstance(heights, Voxels) or shape.cell_width < _LEAST_REAL_CELL:
        return False
    if callable(heights):
        from orbway.world.generate._planet_terrain import PlanetTerrain

        return not isinstance(heights, PlanetTerrain)
    return not isinstance(heights, PagedRaster) or heights.raster.read(slice(1), slice(1))[0] is not None


def checked_budget(memory_budget: object) -> int:
    return _checks.whole("memory_budget", memory_budget, _LEAST_MEMORY_BUDGET, _MOST_MEMORY_BUDGET)


def _patches_within(shape: Shape, budget: int, node_bytes: int = _NODE_BYTES) -> int:
    column_bytes = (_PLANET_COLUMN_BYTES if shape.is_planet else _RASTER_COLUMN_BYTES) + node_bytes * shape.levels
    return max(1, min(budget // column_bytes, MOST_NODES // shape.levels) // CHUNK)


def _all_patches(shape: Shape) -> int:
    return (6 if shape.is_planet else 1) * -(-shape.width // SIDE) * -(-shape.height // SIDE)


def fits_whole(shape: Shape, budget: int) -> bool:
    """Whether a world and one navigator take no more than so many bytes."""
    return _all_patches(shape) <= _patches_within(shape, budget)


def _function_source(shape: Shape, heights: HeightFunction) -> Source:
    def at_columns(face: Array, u: Array, v: Array) -> Contents:
        values = checked_heights("heights(directions)", heights(cells_to_directions(face, u, v, shape.width)))
        if values.shape not in ((), face.shape):
            raise InvalidValueError(
                f"heights gave shape {values.shape} for {len(face)} directions, but must give one height each."
            )
        return Contents(values)

    if not shape.is_planet:
        raise InvalidTypeError("heights is a function, which only a planet takes. Pass an array.")
    return FunctionSource(shape, at_columns)


def _array_source(shape: Shape, heights: Any, costs: Array | None, friction: Array | None) -> Source:
    ground = checked_heights("heights", np.float32(0) if heights is None else heights)
    if ground.shape not in ((), ground_shape(shape)):
        order = "[face, v, u]" if shape.is_planet else "[y, x]"
        raise InvalidValueError(
            f"heights has shape {ground.shape}, but must be {ground_shape(shape)}, indexed {order}."
        )
    if not ground.shape and costs is None and friction is None and shape.is_planet:
        return FunctionSource(shape, lambda *_: Contents(ground))
    faces = (6 if shape.is_planet else 1, shape.height, shape.width)
    grids = [None if grid is None else np.broadcast_to(grid, faces) for grid in (ground, costs, friction)]
    return GridSource(shape, lambda *window: [None if grid is None else grid[window] for grid in grids], cached=False)


def _paged_source(shape: Shape, heights: PagedRaster | Globe) -> Source:
    if isinstance(heights, Globe):
        return heights.source(shape)
    return GridSource(shape, lambda _, rows, columns: heights.raster.read(rows, columns), cached=True)


def make_store(
    shape: Shape,
    heights: Any,
    memory_budget: int = DEFAULT_MEMORY_BUDGET,
    costs: Array | None = None,
    friction: Array | None = None,
) -> ChunkStore:
    """`heights` is None, a number, an array, a function, a PagedRaster, a Globe or Voxels. The grids are checked."""
    budget = checked_budget(memory_budget)
    patches = min(_patches_within(shape, budget), _all_patches(shape))
    source: Source
    paging = None
    if isinstance(heights, PagedRaster | Globe):
        source = _paged_source(shape, heights)
        # The friction of the other levels is 1.
        least_friction = heights.least_friction if shape.levels == 1 else min(heights.least_friction, 1.0)
        # A flat one's searches are bounded by memory alone.
        paging = Paging(patches, _PLANET_SEARCH if shape.is_planet else _ANY_SEARCH, heights.least_cost, least_friction)
    elif isinstance(heights, Voxels):
        source = heights.source(shape)
        is_large = 6 * shape.width**2 * shape.levels > _VOXELS_FOR_COLUMN * LAZY_ABOVE
        if is_large and not isinstance(heights.given, np.ndarray):
            paging = Paging(min(_patches_within(shape, budget, _VOXEL_BYTES), _all_patches(shape)), _PLANET_SEARCH)
    else:
        source = (
            _function_source(shape, heights) if callable(heights) else _array_source(shape, heights, costs, friction)
        )
        if shape.is_planet and isinstance(source, FunctionSource) and 6 * shape.width**2 > LAZY_ABOVE:
            paging = Paging(patches, _PLANET_SEARCH)
    try:
        store = ChunkStore(shape, source, paging)
        # Otherwise the least friction, and with it a search's order, would change with the first patch to be loaded.
        store.make_room_for(None, paging is not None and paging.least_friction != 1)
        return store
    except MemoryError:
        size = keyword("memory_budget", budget) if paging else f"A ground of shape {ground_shape(shape)}"
        raise LimitError(size + " needs more memory than this machine has.") from None
