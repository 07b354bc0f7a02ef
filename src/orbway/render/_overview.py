"""Small worlds that stand in for more of a lazy world than can be loaded. Of its edits they show walls and floors."""

import numpy as np

from orbway.base._arrays import Array, Ints
from orbway.geometry._cubesphere import directions_to_cells
from orbway.geometry._shape import cells_to_surface_points
from orbway.render._views import FlatView, View
from orbway.store._layout import CHUNK
from orbway.store._sources import TILE, Raster
from orbway.store._tiles import PLAIN_COST, Tile
from orbway.world._construction import planet_shape
from orbway.world._core import core_of
from orbway.world._floors import open_ground
from orbway.world._world import World, make_world

_BUILT = (Tile.FLOOR, Tile.WALL)
"""Where a sample stands for both, the wall shows."""
_COARSE_CELLS = 256
_MOST_WINDOWS = 8192
"""A view that covers more of a raster's squares than this is sampled coarsely, which bounds the reading."""


def stand_in(world: World, view: View) -> tuple[World, FlatView]:
    """The stand-in, and a view of all of it that has the size of `view`."""
    flat = _sampled_map(world, view) if isinstance(view, FlatView) else _sampled_planet(world, view)
    window = FlatView(np.zeros(2, int), np.array(flat.shape[::-1]) - 1, view.width)
    window.height = view.height
    cells, tiles = _built_cells(world)
    places = view.project(cells_to_surface_points(core_of(world).store.shape, cells)) / (view.width, view.height)
    shown = ((places >= 0) & (places < 1)).all(axis=1)
    _mark(flat, (places[shown] * flat.shape[::-1]).astype(np.int64), tiles[shown])
    return flat, window


def coarse_planet(world: World, cells: int = _COARSE_CELLS) -> World:
    """A lazy planet with few enough cells to be held whole."""
    store = core_of(world).store
    cells, shape = min(cells, store.shape.width), store.shape
    face, v, u = np.indices((6, cells, cells)).reshape(3, -1)
    middles = _spaced(0, shape.width - 1, shape.width / cells)
    ground, costs, friction = (
        None if part is None else part.reshape(6, cells, cells) for part in store.sample(face, middles[u], middles[v])
    )
    coarse = planet_shape(shape.radius, cells, None, shape.level_height)
    small = make_world(coarse, ground, costs=costs, friction=friction, sea_level=world.sea_level, real=False)
    _drain_inland(small, world, face, middles[u], middles[v])
    built, tiles = _built_cells(world)
    _mark(small, np.column_stack([built[:, 0], built[:, 1:3] * cells // shape.width]), tiles)
    return small


def _drain_inland(small: World, world: World, face: Ints | int, u: Ints, v: Ints) -> None:
    """Each column of `small` stands for one of `world`, and its sea is a game's: on all low ground."""
    if len((water := core_of(world).water).inland):
        depths = water.untouched_depths(u.ravel(), v.ravel(), small.ground().ravel(), face)
        small.set_water(is_dry := (depths == 0).reshape(small.shape), 0)
        small.set_wetness(is_dry, 0)


def _built_cells(world: World) -> tuple[Ints, Array]:
    """The walls and floors on the ground of the patches that have been edited, and which each is."""
    store = core_of(world).store
    with store.lock:
        nodes = open_ground(store, (np.flatnonzero(store.pinned)[:, None] * CHUNK + np.arange(CHUNK)).ravel())
        nodes = nodes[np.isin(store.terrain.tile[nodes], _BUILT)]
        return store.cells_of(nodes), store.terrain.tile[nodes]


def _mark(small: World, cells: Ints, tiles: Array) -> None:
    for tile in _BUILT:
        small.paint(cells[tiles == tile], tile)


def _sampled_planet(world: World, view: View) -> World:
    shown, points = view.points()
    heights = np.full(shown.shape, np.nan)
    source = core_of(world).heights
    indices = np.zeros((3, shown.size), np.int64)
    indices[:, shown.ravel()] = columns = directions_to_cells(points, world.shape[1])
    if world.is_voxel:
        heights[shown] = core_of(world).store.sample(*columns).ground
    else:
        heights[shown] = source(points) if callable(source) else source or 0.0
    cell_size = world.cell_size / view.pixels_per_cell
    flat = World.flat(
        view.width, view.height, heights=heights, cell_size=cell_size, sea_level=world.sea_level, real=False
    )
    _drain_inland(flat, world, *indices)
    return flat


def _sampled_map(world: World, view: FlatView) -> World:
    step = max(1 / view.pixels_per_cell, 1)
    while True:
        columns, rows = (_spaced(first, last, step) for first, last in zip(view.first, view.last, strict=True))
        if len(_by_square(rows)) * len(_by_square(columns)) <= _MOST_WINDOWS:
            break
        step *= 1.1
    ground, costs, friction = _read_at(core_of(world).heights.raster, rows, columns)
    flat = World.from_costs(
        costs, heights=ground, cell_size=world.cell_size * step, sea_level=world.sea_level, real=False
    )
    _drain_inland(flat, world, 0, *np.meshgrid(columns, rows))
    if (rough := friction != 1).any():
        flat.set_friction(rough, friction[rough])
    return flat


def _spaced(first: int, last: int, step: float) -> Ints:
    """The middles of equal parts, about `step` long, of the cells from `first` to `last`."""
    length = last - first + 1
    count = max(round(length / step), 1)
    return first + ((np.arange(count) + 0.5) * length / count).astype(np.int64)


def _by_square(indices: Ints) -> list[Ints]:
    """Places in the rising `indices`, grouped by the raster's square."""
    return np.split(np.arange(len(indices)), np.flatnonzero(np.diff(indices // TILE)) + 1)


def _read_at(raster: Raster, rows: Ints, columns: Ints) -> list[Array]:
    """The ground, costs and friction where the rows and columns cross."""
    grids = [np.full((len(rows), len(columns)), plain) for plain in (0.0, np.uint8(PLAIN_COST), np.float32(1))]
    groups = _by_square(columns)
    for down in _by_square(rows):
        for across in groups:
            y, x = rows[down], columns[across]
            parts = raster.read(slice(int(y[0]), int(y[-1]) + 1), slice(int(x[0]), int(x[-1]) + 1))
            for grid, part in zip(grids, parts, strict=True):
                if part is not None:
                    grid[np.ix_(down, across)] = part[np.ix_(y - y[0], x - x[0])]
    return grids
