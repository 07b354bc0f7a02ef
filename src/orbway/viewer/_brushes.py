"""What dragging the pointer does to the world."""

import math

import numpy as np

from orbway._arrays import Floats, Ints
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.render._sampling import locate
from orbway.simulation._simulation import Simulation
from orbway.store._chunks import ChunkStore
from orbway.store._layout import NO_COLUMN
from orbway.store._tiles import FIRST_RAMP, Tile
from orbway.world._core import core_of
from orbway.world._world import World

_TILES = {name: Tile[name.upper()] for name in ("bush", "floor", "soil", "wall", "door", "ladder")}
BRUSHES = (*_TILES, "ramp", "water", "spring", "drain", "ground")
LARGEST_BRUSH = 25

_ONE_CELL = ("door", "ladder", "ramp", "spring", "drain")
_SPRING_RATE = 0.5
"""Cubic metres a second for each square metre of a cell."""
_POURED = 0.3
"""Levels of water in one dab."""
_RAISED = 0.35
"""Cell widths, as drawn, by which one dab moves the ground at its middle."""


def _points(store: ChunkStore, columns: Ints) -> Floats:
    return cells_to_surface_points(store.shape, store.cells_of(columns))


def columns_along(store: ChunkStore, first: int, last: int) -> Ints:
    """The columns on the straight way between two, so that a quick drag leaves no gaps."""
    a, b = _points(store, np.array([first, last]))
    steps = 2 + math.ceil(4 * distance_between(store.shape, components(a), components(b)) / store.shape.cell_width)
    return np.unique(locate(store, np.linspace(a, b, steps)).columns)


def columns_near(store: ChunkStore, middles: Ints, size: int) -> tuple[Ints, Floats]:
    """The columns under a round brush `size` cells wide at each of `middles`, and its strength there, up to 1."""
    shape, columns = store.shape, middles
    for _ in range(size // 2 + size // 6):
        around = store.neighbors_of(columns)
        columns = np.union1d(columns, around[around != NO_COLUMN])
    points, distances = components(_points(store, columns)), np.full(len(columns), np.inf)
    for middle in _points(store, middles):
        distances = np.minimum(distances, distance_between(shape, points, components(middle)) / shape.cell_width)
    under = distances <= size / 2
    return columns[under], np.cos(math.pi * distances[under] / (size + 1)) ** 2


def _paint_tiles(world: World, brush: str, cells: Ints, remove: bool, facing: int) -> None:
    tiles = world.tile(cells)
    if not remove:
        # A thicket or a road painted past a building leaves it standing.
        gentle = brush in ("bush", "floor") and cells[0, -1] >= 0
        chosen = np.isin(tiles, (Tile.AIR, Tile.BUSH, Tile.FLOOR)) if gentle else np.ones(len(cells), np.bool_)
        world.paint(cells[chosen], FIRST_RAMP + facing if brush == "ramp" else _TILES[brush])
    elif brush == "ramp":
        world.paint(cells[tiles >= FIRST_RAMP], Tile.AIR)
    else:
        kinds = (Tile.WALL, Tile.ROCK) if brush == "wall" else (_TILES[brush],)
        world.paint(cells[np.isin(tiles, kinds)], Tile.AIR)


def _paint_taps(world: World, brush: str, cells: Ints, remove: bool) -> None:
    if remove:
        under = set(map(tuple, cells.tolist()))
        for cell in under.intersection(world.springs if brush == "spring" else world.drains):
            (world.remove_spring if brush == "spring" else world.remove_drain)(cell)
    elif brush == "spring":
        world.add_spring(cells[0], _SPRING_RATE * world.cell_size**2)
    else:
        world.add_drain(cells[0])


def dab(
    sim: Simulation, brush: str, node: int, previous: int | None, *, size: int, remove: bool, facing: int, lift: float
) -> None:
    """Use a brush at `node`, and on the way there from the `previous` node of the same drag."""
    world, store = sim.world, core_of(sim.world).store
    if brush in _ONE_CELL and not remove:
        if previous is not None:
            return
        size = 1
    column = node % store.columns
    way = columns_along(store, column if previous is None else previous % store.columns, column)
    columns, strengths = columns_near(store, way, size)
    cells = store.cells_of(columns + node - column)
    if brush == "ground":
        world.set_ground(cells, world.ground(cells) + strengths * (-_RAISED if remove else _RAISED) / lift)
    elif brush == "water" and remove:
        world.set_water(cells, 0)
    elif brush == "water":
        sim.water.pour(cells, _POURED * world.level_height)
    elif brush in ("spring", "drain"):
        _paint_taps(world, brush, cells, remove)
    else:
        _paint_tiles(world, brush, cells, remove, facing)
