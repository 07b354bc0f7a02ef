"""Barriers and roads on a world. A road bridges a barrier where it crosses it, and not where they share a cell."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from orbway.base._arrays import Bools, Floats, Ints
from orbway.files.vector._reading import read_shapes
from orbway.files.vector._shapes import SHELL, Shapes, shapely_module
from orbway.geometry._cubesphere import cells_to_directions
from orbway.store._tiles import PLAIN_COST, Tile
from orbway.world._core import core_of
from orbway.world._world_ways import WorldWays
from orbway.world.shapes._banks import THROUGH, Banks, Edges, by_face
from orbway.world.shapes._cells import as_cells, indices_in
from orbway.world.shapes._leaks import indices_of, plugs
from orbway.world.shapes._placing import with_crs
from orbway.world.shapes._sets import among, merged

_AROUND = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
_IN_CELL = 0.71
"""No point of a cell is farther from its centre, and no cell of a planet is narrower."""
_APPROACH = 1.6
"""Cells from a crossing within which a road is joined up, whichever bank it is on."""


class Layer(NamedTuple):
    """Shapes with their cells in the flattened ground, and for each cell a cost and a friction, if any is given."""

    shapes: Shapes
    buffer: float
    cells: Ints
    costs: Floats | None = None
    friction: Floats | None = None

    @property
    def is_plain(self) -> bool:
        return self.costs is None and self.friction is None

    def part(self, chosen: Bools | Ints) -> "Layer":
        costs, friction = (None if each is None else each[chosen] for each in (self.costs, self.friction))
        return self._replace(cells=self.cells[chosen], costs=costs, friction=friction)


class Laid(NamedTuple):
    """Counts of the roads' cells."""

    bridges: int
    causeways: int
    """Over the map's own barriers, of which cells don't tell whether a road crosses them."""
    impassable: int


class _Meetings(NamedTuple):
    """A row for each cell that holds a road and a barrier, with a column for each of `_AROUND`."""

    cells: Ints
    is_bridge: Bools
    around: Ints
    is_parted: Bools
    """Whether a barrier that no road crosses there lies between the road and that neighbour."""


def add_barriers(world: WorldWays, barriers: Sequence[Any], roads: Any, crs: Any) -> None:
    """See `World.add_barriers`."""

    def layer(source: Any) -> Layer:
        shapes = with_crs(read_shapes(source), crs)
        return Layer(shapes, 0.0, indices_in(world, shapes)[0])

    lay(world, list(map(layer, barriers)), [] if roads is None else [layer(roads)])


def lay(world: WorldWays, barriers: Sequence[Layer], roads: Sequence[Layer], lets_water_pass: bool = False) -> Laid:
    """Barriers that can't be crossed are walls or, where water is to pass, friction that nobody can walk on."""
    banks, paved, walls = Banks(world, [layer.shapes for layer in barriers]), _union(roads), _walls(world, barriers)
    barred = merged(walls, _union(barriers))
    cells, is_bridge, around, is_parted = _meetings(world, banks, roads, paved[among(paved, barred)], paved)
    is_barrier = among(around, barred) & ~among(around, paved)
    is_parted &= ~is_barrier
    # A barrier that may be crossed can't be a fence, so there the road moves over to its own bank.
    yields = is_parted.any(axis=1) & ~among(cells, walls)
    verges = np.where(yields[:, None] & ~is_parted & ~among(around, merged(barred, paved)), around, -1)[:, ::2]
    verges[verges >= 0] = np.where(_is_impassable(world, verges[verges >= 0]), -1, verges[verges >= 0])
    # A bridge that ends within its cell may have walls between it and a bank, where the river runs aslant.
    is_wall = (among(around, walls) & is_barrier)[:, ::2]
    is_short = is_bridge & (among(around[:, ::2], paved).sum(axis=1) < 2)
    is_short &= (is_wall[:, :2] | is_wall[:, 2:]).all(axis=1)
    verges = np.where(is_short[:, None] & is_wall, around[:, ::2], verges)
    paved = paved[~among(paved, cells[yields])]
    was_closed = _is_impassable(world, paved)
    # Water passes fences, so a wall that makes way for a road moves over to its far side.
    far = merged(around[:, ::2][(is_parted & ~yields[:, None])[:, ::2]])
    ways = merged(paved, verges[verges >= 0], around[:, ::2][~is_parted[:, ::2]])
    moved = _with_room(world, far[~among(far, ways)], barred)

    closing = as_cells(world, merged(moved, walls[~among(walls, paved)]))
    if not lets_water_pass:
        world.paint(closing, Tile.WALL)
    elif len(closing):
        world.set_friction(closing, np.inf)
    for layer in barriers:
        _make_dear(world, layer.part(~among(layer.cells, paved)))
    for layer in roads:
        row, side = np.nonzero((verges >= 0) & among(cells, layer.cells)[:, None])
        if lets_water_pass and len(opened := verges[row, side][among(verges[row, side], walls)]):
            world.set_friction(as_cells(world, opened), 1.0)
        _pave(world, layer.part(layer.cells.searchsorted(cells[row]))._replace(cells=verges[row, side]))
        _pave(world, layer.part(among(layer.cells, paved)))
    # A fence against a wall stops the diagonal past its end.
    is_fenced = is_parted | (among(around, walls) & is_barrier & (np.roll(is_parted, 1, 1) | np.roll(is_parted, -1, 1)))
    row, side = np.nonzero((is_fenced & ~yields[:, None])[:, ::2])
    if len(row):
        world.add_fence(as_cells(world, cells[row]), as_cells(world, around[row, 2 * side]))
    closed = _is_impassable(world, paved)
    causeways = paved[was_closed & ~closed & ~among(paved, barred)]
    _fence_causeways(world, roads, causeways, paved)
    if len(walls):
        kept = Banks(world, [layer.shapes for layer in barriers if layer.is_plain])
        kept.shared, kept.on_roads = banks.shared[~yields], banks.on_roads[~yields]
        if isinstance(earlier := core_of(world).addressing.barriers, Banks):
            kept.take_in(earlier)
        core_of(world).addressing.barriers = kept
    return Laid(int(among(paved[~closed], cells[is_bridge]).sum()), len(causeways), int(closed.sum()))


def _union(layers: Iterable[Layer]) -> Ints:
    return merged(*(layer.cells for layer in layers))


def _walls(world: WorldWays, barriers: Sequence[Layer]) -> Ints:
    """With the cells that join the areas of one layer to the shapes of another."""
    layers = [layer for layer in barriers if layer.is_plain]
    cells = _union(layers)
    if len(layers) < 2 or not any((layer.shapes.kinds >= SHELL).any() for layer in layers):
        return cells
    edges = Edges(world, [layer.shapes for layer in layers]).on_faces
    return merged(cells, plugs(world.shape, edges, lambda others: among(others, cells))[1])


def _meetings(world: WorldWays, banks: Banks, roads: Sequence[Layer], cells: Ints, paved: Ints) -> _Meetings:
    faces, centres = _on_faces(world, cells)
    on_roads, to_road = centres.astype(float), np.full(len(cells), np.inf)
    to_bridge = to_road.copy()
    for layer in roads:
        edges, width = Edges(world, [layer.shapes]), layer.buffer / world.cell_size
        for face, rows in by_face(np.where(among(cells, layer.cells), faces, -1)):
            if face < 0 or not len((tree := edges.tree(face)).geometries):
                continue
            shapely = shapely_module()
            points, rivers = shapely.points(centres[rows]), banks.edges.tree(face)
            nearest = shapely.shortest_line(points, tree.geometries[tree.nearest(points)])
            gaps = shapely.length(nearest)
            is_nearer = gaps < to_road[rows]
            on_roads[rows[is_nearer]] = shapely.get_coordinates(nearest)[1::2][is_nearer]
            to_road[rows[is_nearer]] = gaps[is_nearer]
            road, river = rivers.query(tree.geometries, "intersects")
            if len(road):
                bridges = shapely.STRtree(shapely.intersection(tree.geometries[road], rivers.geometries[river]))
                away = shapely.distance(points, bridges.geometries[bridges.nearest(points)])
                to_bridge[rows] = np.minimum(to_bridge[rows], away - width)
            # A cell so far from the road's edges is inside a paved area, with whatever passes through it.
            to_bridge[rows[gaps > _IN_CELL + width / _IN_CELL]] = 0
    banks.shared = cells
    banks.on_roads = _points(world, faces, on_roads)
    around = _around(world, cells)
    row, side = np.nonzero(around >= 0)
    others, is_bridge, is_parted = around[row, side], to_bridge < _IN_CELL, np.zeros(around.shape, bool)
    is_joined = is_bridge[row] | among(others, cells[is_bridge])
    is_joined |= (to_bridge[row] < _APPROACH) & among(others, paved)
    is_joined |= among(others, cells[to_bridge < _APPROACH])
    crossings = banks.edges.crossings(faces[row], banks.on_roads[row], banks.points_of(others))
    is_parted[row, side] = ~is_joined & (crossings >= THROUGH)
    return _Meetings(cells, is_bridge, around, is_parted)


def _with_room(world: WorldWays, cells: Ints, barred: Ints) -> Ints:
    """Those of `cells` in which walls close no way, since the open cells round each stay joined."""
    around, is_walled = _around(world, cells), np.zeros(len(cells), bool)
    was_open = (around >= 0) & ~among(around, barred)
    others = around[was_open]
    was_open[was_open] = ~(_is_impassable(world, others) | np.isnan(world.ground(as_cells(world, others))))
    # Cells that take their turn together don't touch, so no two count on each other.
    turns = _on_faces(world, cells)[1] % 2 @ (1, 2)
    for turn in range(4):
        is_open = was_open & ~among(around, cells[is_walled])
        is_walled |= (turns == turn) & ((is_open & ~np.roll(is_open, 1, 1)).sum(axis=1) <= 1)
    return cells[is_walled]


def _fence_causeways(world: WorldWays, roads: Sequence[Layer], cells: Ints, paved: Ints) -> None:
    """A road over `cells`, which were the map's own barriers, leads only where it goes. A paved area has no sides."""
    cells = cells[among(cells, _union(layer for layer in roads if (layer.shapes.kinds < SHELL).any()))]
    sides = _around(world, cells)[:, ::2]
    ways = among(sides, paved).sum(axis=1)
    is_fenced = (sides >= 0) & ~among(sides, paved) & (ways > 0)[:, None]
    # A barrier's cells are those whose centres it holds, so a bridge that ends on the bank has passed the last of them.
    ends, edges = np.flatnonzero(ways == 1), Edges(world, [layer.shapes for layer in roads])
    faces, centres = _on_faces(world, cells[ends])
    for axis, half in enumerate(np.array([(0, 1.5), (1.5, 0)])):
        passes = edges.crossings(faces, _points(world, faces, centres - half), _points(world, faces, centres + half))
        is_fenced[ends[passes > 0], axis::2] = False
    row, side = np.nonzero(is_fenced)
    if len(row):
        world.add_fence(as_cells(world, cells[row]), as_cells(world, sides[row, side]))


def _on_faces(world: WorldWays, cells: Ints) -> tuple[Ints, Ints]:
    faces, v, u = np.unravel_index(cells, (6, *world.shape[-2:]))
    return faces, np.column_stack([u, v])


def _around(world: WorldWays, cells: Ints) -> Ints:
    faces, centres = _on_faces(world, cells)
    return np.column_stack([indices_of(world.shape, faces, centres + step) for step in _AROUND])


def _points(world: WorldWays, faces: Ints, places: Floats) -> Floats:
    """Fractional cells as `Edges` takes them."""
    return cells_to_directions(faces, places[:, 0], places[:, 1], world.shape[-1]) if world.is_planet else places


def _is_impassable(world: WorldWays, indices: Ints) -> Bools:
    """By a wall or by friction, which is how land cover gives its rivers."""
    cells = as_cells(world, indices)
    return np.asarray((world.tile(cells) == Tile.WALL) | ~np.isfinite(world.friction(cells)))


def _pave(world: WorldWays, road: Layer) -> None:
    cells = as_cells(world, road.cells)
    world.paint(cells, Tile.FLOOR)
    if road.friction is not None:
        world.set_friction(cells, road.friction)
    # A friction is the whole of a road's effect, so the floor's own low cost doesn't come on top of it.
    if not road.is_plain:
        world.set_cost(cells, PLAIN_COST if road.costs is None else road.costs)


def _make_dear(world: WorldWays, barrier: Layer) -> None:
    """A barrier never makes a cell easier than it was."""
    cells, costs, friction = as_cells(world, barrier.cells), barrier.costs, barrier.friction
    if costs is not None:
        dearer = (costs > (now := world.move_cost(cells))) & (now > 0)
        world.set_cost(cells[dearer], costs[dearer])
    if friction is not None:
        dearer = friction > world.friction(cells)
        world.set_friction(cells[dearer], friction[dearer])
