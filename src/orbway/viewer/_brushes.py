"""What dragging the pointer does to the world."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orbway.base._arrays import Array, Floats, Ints
from orbway.base._errors import InvalidValueError
from orbway.geometry._cubesphere import components
from orbway.geometry._shape import cells_to_surface_points, distance_between
from orbway.render._sampling import locate
from orbway.simulation._simulation import Simulation
from orbway.store._chunks import ChunkStore
from orbway.store._layout import NO_COLUMN
from orbway.store._tiles import FIRST_RAMP, Tile
from orbway.viewer._pace import pace_of
from orbway.viewer._strokes import Heights, Layer, Piles, Stroke, Taps, UndoHistory, Waters, Zone
from orbway.viewer._walkers import FIRST_ZONE
from orbway.world._core import core_of
from orbway.world._floors import floors_under
from orbway.world.water_state._spans import is_open

_TILES = {name: Tile[name.upper()] for name in ("bush", "floor", "soil", "rock", "wall", "door", "ladder")}
BRUSHES = (*_TILES, "ramp", "water", "spring", "drain", "ground", "dig", "zone")
LARGEST_BRUSH = 25

_TAPS = ("spring", "drain")
_ONE_CELL = ("door", "ladder", "ramp", *_TAPS)
_OF_BLOCKS = ("soil", "rock", "wall", "dig")
_SOLIDS = (Tile.SOIL, Tile.ROCK, Tile.WALL)
_REMOVED: dict[str, Sequence[int]] = {name: [tile] for name, tile in _TILES.items()}
_REMOVED |= {"wall": (Tile.WALL, Tile.ROCK), "ramp": range(FIRST_RAMP, len(Tile))}
_CLOSED = {"wall": "a wall", "door": "a door", "air": "a hole in the map"}
_SPRING_RATE = 0.5
"""Cubic metres in a second, as it is shown, for each square metre of a cell."""
_POURED = 0.3
"""Levels of water in one dab."""
_RAISED = 0.35
"""Cell widths, as drawn, by which one dab moves the ground at its middle."""


def takes_a_voxel(brush: str, remove: bool) -> bool:
    """Whether a brush works on one level of a voxel world, where the others follow its surface."""
    return brush in _OF_BLOCKS or (brush in ("door", "ladder", "ramp") and not remove)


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
    store.surround(middles)
    for _ in range(size // 2 + size // 6):
        around = store.neighbors_of(columns)
        columns = np.union1d(columns, around[around != NO_COLUMN])
    points, distances = components(_points(store, columns)), np.full(len(columns), np.inf)
    for middle in _points(store, middles):
        distances = np.minimum(distances, distance_between(shape, points, components(middle)) / shape.cell_width)
    under = distances <= size / 2
    return columns[under], np.cos(math.pi * distances[under] / (size + 1)) ** 2


@dataclass
class Drag:
    stroke: Stroke
    last: int | None = None
    """The node of its latest dab."""
    behind: "Drag | None" = None
    """The track of an eraser's ray on the floor, behind the tall tiles that it meets first."""


class Painter:
    """Uses the brushes, and keeps their history."""

    def __init__(self, sim: Simulation, lift: float) -> None:
        self._sim, self._world, self._store, self._lift = sim, sim.world, core_of(sim.world).store, lift
        self.piles, self.history = Piles(sim.world), UndoHistory()
        self.zone = FIRST_ZONE

    def nodes_held(self) -> list[Ints]:
        """Those of strokes that can be undone or redone and whose patches a lazy world doesn't keep by itself."""
        return [stroke.nodes for stroke in self.history.done + self.history.undone if stroke.brush == "zone"]

    def begin(self, brush: str) -> Drag:
        world = self._world
        layers: dict[str, Layer] = {kind: Taps(world, kind) for kind in _TAPS}
        layers |= {"ground": Heights(world), "zone": Zone(world, self.zone)}
        return Drag(Stroke(brush, layers.get(brush, self.piles), Waters(world)))

    def dab(self, drag: Drag, node: int | None, level: int, *, size: int, remove: bool, facing: int) -> bool:
        """Use a brush at `node`, and on the way there from its last dab. Tells whether anything changed.

        `level` is the highest that is shown.
        """
        store, stroke, previous, drag.last = self._store, drag.stroke, drag.last, node
        is_single = stroke.brush in _ONE_CELL and not remove
        if node is None or (is_single and previous is not None):
            return False
        column = node % store.columns
        way = columns_along(store, column if previous is None else previous % store.columns, column)
        columns, strengths = columns_near(store, way, 1 if is_single else size)
        nodes = columns + node - column
        if store.is_voxel and not takes_a_voxel(stroke.brush, remove):
            nodes = floors_under(store, columns, level)
        if store.is_voxel and not (stroke.brush == "dig" or (stroke.brush in _OF_BLOCKS and remove) or is_single):
            is_free = ~np.isin(store.terrain.tile[nodes], _SOLIDS)
            nodes, strengths = nodes[is_free], strengths[is_free]
        if not len(nodes):
            return False
        if stroke.brush == "water":
            changed = self._use_water(nodes, remove)
        else:
            changed = stroke.write(nodes, self._painted(stroke, nodes, strengths, remove, facing))
        if changed:
            self.history.enter(stroke)
        return changed

    def erase_behind(self, drag: Drag, node: int | None, level: int, size: int) -> bool:
        """A wall is painted where the ray meets the floor, and then stands in that ray's way. So that the same drag
        takes it all away, the floor's `node` is erased too if it holds the same. One click of one cell takes only one.
        """
        stroke, is_click = drag.stroke, drag.behind is None
        behind = drag.behind = drag.behind or Drag(stroke)
        if node is not None:
            tile = stroke.tiles_before(np.array([node]), self._store.terrain.tile[[node]])[0]
            node = node if tile in _REMOVED.get(stroke.brush, ()) else None
        if is_click and size == 1:
            behind.last = node
            return False
        return self.dab(behind, node, level, size=size, remove=True, facing=0)

    def _use_water(self, nodes: Ints, remove: bool) -> bool:
        cells, before = self._store.cells_of(nodes), self._sim.water.volume
        if remove:
            self._world.set_water(cells, 0)
        else:
            self._sim.water.pour(cells, _POURED * self._world.level_height)
        return self._sim.water.volume != before

    def _painted(self, stroke: Stroke, nodes: Ints, strengths: Floats, remove: bool, facing: int) -> Array:
        """What the stroke's layer is to hold at `nodes`."""
        brush, held = stroke.brush, stroke.layer.read(nodes)
        if brush == "ground":
            return np.asarray(held + strengths * (-_RAISED if remove else _RAISED) / self._lift)
        if brush == "zone" or (brush in _TAPS and remove):
            return np.full(len(nodes), not remove, held.dtype)
        if brush in _TAPS:
            if not is_open(self._store.terrain, int(nodes[0])):
                tile = Tile(self._store.terrain.tile[nodes[0]]).name.lower()
                closed = _CLOSED.get(tile, tile)
                raise InvalidValueError(f"A {brush} can't go in {closed}, where no water can be. Click open ground.")
            rate = _SPRING_RATE * self._world.cell_size**2 / pace_of(self._sim)
            return np.full(len(nodes), rate if brush == "spring" else math.inf)
        if brush == "dig":
            return np.zeros_like(held)
        tiles = Piles.tiles(held)
        if remove:
            # One stroke takes off one tile, and not also that which it uncovers.
            return np.where(
                np.isin(tiles, _REMOVED[brush]) & ~np.isin(nodes, stroke.nodes), Piles.uncovered(held), held
            )
        covered = Piles.covered_by(held, FIRST_RAMP + facing if brush == "ramp" else _TILES[brush])
        # A thicket or a road painted past a building leaves it standing.
        is_gentle = brush in ("bush", "floor") and nodes[0] >= self._store.first_node(0)
        return np.where(np.isin(tiles, (Tile.AIR, Tile.BUSH, Tile.FLOOR)), covered, held) if is_gentle else covered
