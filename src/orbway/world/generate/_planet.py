"""A whole planet from a seed: terrain, then rivers and lakes, then roads and bushes."""

import math
from collections.abc import Sequence

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Bools, Floats, Ints
from orbway.geometry._shape import DIRECTIONS, EAST, NORTH, SIDES, cells_to_surface_points
from orbway.store._layout import NO_COLUMN
from orbway.store._tiles import Tile
from orbway.world._construction import LAZY_ABOVE, planet_shape
from orbway.world._voxels import Voxels
from orbway.world._world import World, make_world
from orbway.world.generate._noise import fractal_at
from orbway.world.generate._planet_terrain import PlanetTerrain, relief_of
from orbway.world.generate._spread import Spread, cheap_ways, connected_parts, largest_part, spill_heights
from orbway.world.generate._voxel_planet import VoxelPlanet, usual_levels

_TOWNS, _SPRINGS, _LAKES = 36, 9, 9
_SPRING_RATE = 0.6
"""Cubic metres a second for each square metre of a cell."""
_STEEPEST_ROAD = 0.7
"""Rise over run. With this on both axes, the ground's normal is still within π/4 of up."""
_SMALLEST_WITH_RIVERS = 24


class _Landscape:
    """A planet under construction, as one value for each column of its store."""

    def __init__(self, world: World, seed: int, sea_level: float | None) -> None:
        store = world._store
        self.random = np.random.default_rng([seed, 1])
        self.cells, self.cell_width = store.shape.width, store.shape.cell_width
        self.radius, self.relief = store.shape.radius, relief_of(store.shape.radius)
        self.ground = store.ground.astype(np.float64)
        self.neighbor = store.neighbors_of(np.arange(store.columns))
        self.directions = cells_to_surface_points(store.shape, store.cells_of(np.arange(store.columns)))
        self.sea_level = -math.inf if sea_level is None else sea_level
        self.sea = self.ground < self.sea_level
        self.lakes = np.zeros_like(self.sea)
        self.rivers = np.zeros_like(self.sea)

    @property
    def dry(self) -> Bools:
        return np.asarray(~(self.sea | self.lakes | self.rivers | np.isnan(self.ground)))

    def noise(self, frequency: float, octaves: int) -> Floats:
        return fractal_at(self.random, self.directions, frequency, octaves)

    def beside(self, values: Array, direction: int) -> Array:
        """Each column's neighbour's value, or its own where it has none."""
        others = self.neighbor[:, direction]
        return np.where(others == NO_COLUMN, values, values[others])

    def steepness(self) -> Floats:
        """The steepest rise over run to any neighbour."""
        steepest = np.zeros(len(self.ground))
        for direction in range(DIRECTIONS):
            others = self.beside(np.arange(len(steepest)), direction)
            chords = self.directions.take(others, axis=0) - self.directions
            run = self.radius * np.sqrt(np.einsum("ni,ni->n", chords, chords)) + 1e-12
            steepest = np.maximum(steepest, np.abs(self.ground[others] - self.ground) / run)
        return steepest

    def scatter(self, allowed: Bools, count: int) -> Ints:
        """Up to `count` allowed columns, each as far as can be from those before it."""
        columns = np.flatnonzero(allowed)
        columns = self.random.choice(columns, min(len(columns), 6 * count), replace=False)
        chosen, nearness = [], np.full(len(columns), -1.0)
        for _ in range(min(count, len(columns))):
            chosen.append(columns[np.argmin(nearness)])
            nearness = np.maximum(nearness, self.directions[columns] @ self.directions[chosen[-1]])
        return np.array(chosen, np.int64)


def _settle_basins(land: _Landscape) -> None:
    """Keep the largest basins as lakes and silt up the rest, which would pepper the land with puddles."""
    spill = spill_heights(land.neighbor, land.ground, np.flatnonzero(land.sea))
    depth = np.nan_to_num(spill - land.ground)
    basins = connected_parts(land.neighbor, depth > 0)
    volumes = np.bincount(basins, depth)
    kept = np.argsort(-volumes, kind="stable")[:_LAKES]
    land.lakes = np.isin(basins, kept[volumes[kept] > 0])
    # A deeper bed makes a lake something to go round.
    land.ground = np.where(land.lakes, land.ground - np.minimum(4 * depth, 0.14 * land.relief), land.ground + depth)


def _cut_bed(land: _Landscape, way: Ints, groove: float) -> None:
    """A bed that only falls, under banks that are higher all along it and gentle enough to wade out by."""
    columns = np.concatenate([way, land.neighbor[way, NORTH], land.neighbor[way, EAST]])
    lowest_bank = land.ground[land.neighbor[land.neighbor[way, :SIDES], :SIDES]].min(axis=(1, 2))
    floor = np.maximum(np.minimum.accumulate(lowest_bank), land.ground[way].min() - groove / 2)
    heights = np.tile(floor - groove * np.linspace(0.6, 0.9, len(way)), 3)
    land.rivers[columns] = True
    for _ in range(4):
        np.minimum.at(land.ground, columns, heights)
        columns, heights = land.neighbor[columns, :SIDES].ravel(), np.repeat(heights + 0.5 * groove, SIDES)


def _carve_rivers(land: _Landscape) -> Ints:
    """Cut a shallow bed from each of a few springs in the hills to the sea or a lake. Returns the springs."""
    above_sea = np.maximum(land.ground - land.sea_level, 0) / land.relief
    weights = (0.03 + above_sea) ** 2 * np.exp(2.4 * land.noise(18, 2))
    ways = cheap_ways(land.neighbor, weights, np.flatnonzero(land.sea | land.lakes))
    groove = min(0.05 * land.relief, 0.8 * land.cell_width)
    courses = []
    for spring in land.scatter(land.dry & (above_sea > 0.15) & (above_sea < 0.45), 40 * _SPRINGS):
        way = ways.way_back(spring)
        cut = land.ground[way] - np.minimum.accumulate(land.ground[way])
        if cut.max() < groove and (np.diff(land.ground[way]) > -groove).all():
            courses.append(way)
    springs: list[int] = []
    for way in sorted(courses, key=len, reverse=True):
        apart = (land.directions[springs] @ land.directions[way[0]] < math.cos(0.5)).all()
        if len(springs) < _SPRINGS and apart and len(way) > 3:
            springs.append(int(way[0]))
            _cut_bed(land, way, groove)
    land.rivers &= ~(land.sea | land.lakes)
    return np.array(springs, np.int64)


def _meetings(land: _Landscape, ways: Spread) -> list[tuple[int, int]]:
    """For each two towns whose lands touch, the two columns where their cheapest road crosses; cheapest first."""
    here = np.repeat(np.flatnonzero(ways.source != NO_COLUMN), SIDES)
    there = land.neighbor[here, np.arange(len(here)) % SIDES]
    crossing = ways.source[here] < ways.source[there]
    here, there = here[crossing], there[crossing]
    order = np.argsort(ways.cost[here] + ways.cost[there], kind="stable")
    here, there = here[order], there[order]
    firsts = np.sort(np.unique(ways.source[here] * len(ways.source) + ways.source[there], return_index=True)[1])
    return list(zip(here[firsts].tolist(), there[firsts].tolist(), strict=True))


def _lay_roads(land: _Landscape, steepness: Floats) -> Bools:
    """Join towns on the mainland by the cheapest tree of roads, and close its long loops."""
    gentle = largest_part(land.neighbor, (land.dry | land.rivers) & (steepness < _STEEPEST_ROAD))
    shore = land.ground < land.sea_level + 0.03 * land.relief
    weights = (1 + 6 * steepness**2 + 12 * land.rivers + 2 * shore) * np.exp(1.3 * land.noise(13, 2))
    towns = land.scatter(gentle & land.dry & ~shore & (steepness < 0.3), min(_TOWNS, land.cells // 4))
    ways = cheap_ways(land.neighbor, np.where(gentle, weights, np.inf), towns)
    index_of = {town: index for index, town in enumerate(towns.tolist())}
    by_road = np.where(np.eye(len(towns)), 0, np.inf)
    roads = np.zeros_like(gentle)
    for here, there in _meetings(land, ways):
        a, b, cost = index_of[ways.source[here]], index_of[ways.source[there]], ways.cost[here] + ways.cost[there]
        if by_road[a, b] > 3.5 * cost:
            roads[ways.way_back(here)] = roads[ways.way_back(there)] = True
            through = by_road[:, a, None] + cost + by_road[b]
            by_road = np.minimum(by_road, np.minimum(through, through.T))
    squares = np.isin(np.arange(len(roads)), towns) & roads
    for side in 2 * list(range(SIDES)) if land.cells >= 128 else ():
        squares |= land.beside(squares, side)
    wide_roads = roads | land.beside(roads, NORTH) | land.beside(roads, EAST) | squares
    # Where a seam turns the grid, widening can miss the corner that joins the two ends of a diagonal.
    steps, directions = np.nonzero(land.neighbor[roads] == ways.parent[roads, None])
    wide_roads[land.neighbor[roads][steps, directions % SIDES]] = True
    return largest_part(land.neighbor, wide_roads & gentle)


def _grow_bushes(land: _Landscape, steepness: Floats) -> Bools:
    """Thickets with ragged edges, on gentle ground between the beaches and the mountains."""
    height = (land.ground - max(land.sea_level, 0)) / land.relief
    lushness = land.noise(4.5, 4) + land.random.normal(0, 0.07, len(height)) - 1.6 * np.maximum(height - 0.3, 0)
    return np.asarray(land.dry & (lushness > 0.2) & (height > 0.035) & (steepness < 0.8))


def generate_planet(
    seed: int = 0,
    cells: int = 256,
    *,
    radius: float | None = None,
    levels: Sequence[int] | None = None,
    sea_level: float | None = 0.0,
    voxels: bool = False,
) -> World:
    """A planet of continents, mountains, cliffs, bushes, roads, seas, lakes and a few springs.

    Cells are 1 m wide unless `radius` is given. `sea_level=None` leaves out all water. A planet of over
    2²⁶ columns is made on demand, and has terrain and sea alone.

    With `voxels` it is of blocks: soil and rock with caves, bushes and seas. Its `levels` suit its size by default, and
    over 2²⁷ voxels are made on demand.

    >>> generate_planet(seed=1, cells=16).shape
    (6, 16, 16)
    """
    cells = _checks.whole("cells", cells, 2)
    sea_level = None if sea_level is None else _checks.number("sea_level", sea_level)
    terrain = PlanetTerrain(seed, 2 * cells / math.pi if radius is None else radius)
    if _checks.flag("voxels", voxels):
        shape = planet_shape(terrain.radius, cells, usual_levels(cells) if levels is None else levels, None)
        return make_world(shape, Voxels(VoxelPlanet(terrain.seed)), sea_level=sea_level)
    if 6 * cells**2 > LAZY_ABOVE:
        return World.planet(terrain.radius, cells, heights=terrain, levels=levels, sea_level=sea_level)

    bare = World.planet(terrain.radius, cells, heights=terrain)
    land, grid = _Landscape(bare, terrain.seed, sea_level), bare._store.to_grid
    springs = np.empty(0, np.int64)
    if land.sea.any():
        _settle_basins(land)
        if cells >= _SMALLEST_WITH_RIVERS:
            springs = _carve_rivers(land)
    world = World.planet(
        terrain.radius, cells, heights=grid(land.ground), levels=levels, sea_level=sea_level, real=False
    )
    if land.lakes.any():
        world.fill_basins()
    land.lakes = bare._store.from_grid(world.water_level() > 0) & ~land.sea & ~land.rivers
    steepness = land.steepness()
    world.paint(grid(_grow_bushes(land, steepness)), Tile.BUSH)
    world.paint(grid(_lay_roads(land, steepness)), Tile.FLOOR)
    world.set_water(grid(land.rivers) & (world.water_level() == 0), 1)
    for spring in bare._store.cells_of(springs):
        world.add_spring(spring, _SPRING_RATE * land.cell_width**2)
    return world
