"""Worlds for the routing tests: drawn by hand, or at random from a seed."""

import math
from contextlib import contextmanager
from unittest import mock

import numpy as np
from scipy import ndimage

import orbway as ow
from orbway import Tile
from orbway.world._construction import PagedRaster, flat_shape
from orbway.world._world import make_world
from tests.routing.reference import HIGH_SIDES, MISSING, Grid, Reference, columns_under

ALGORITHMS = ["astar", "hpa"]

WALKERS = {
    "plain": ow.Walker(),
    "square": ow.Walker(diagonals=False),
    "timid": ow.Walker(max_slope=0.35, slope_penalty=6),
    "climber": ow.Walker(max_slope=math.pi / 2, slope_penalty=0),
    "fussy": ow.Walker(costs={"mud": 10, "bush": None, "snow": 40, "snow2": 11, "floor": 3, "door": None}),
    "dry": ow.Walker(max_wade=0, costs={"ground": 25, "ladder": 60, "ramp": 2}),
    "swimmer": ow.Walker(max_wade=7),
    "wide": ow.Walker(width=3),
    "tall": ow.Walker(height=2),
    "stepper": ow.Walker(max_slope=0.2, max_step=0.75),
    "rover": ow.Walker(slope_rule="steepest", max_slope=0.6),
    "hiker": ow.Walker(slope_cost=ow.TOBLER),
    "sledge": ow.Walker(slope_cost=[(-0.3, 0.2), (0, 1), (0.2, 5)]),
    "boat": ow.Walker(boat=True),
    "cutter": ow.Walker(cut_corners=True),
    "surveyor": ow.Walker(slope_rule="horn", max_slope=0.5, max_step=0.05),
    "cart": ow.Walker(max_up=0.2, max_down=0.5),
    "tractor": ow.Walker(max_cross=0.3),
    "crawler": ow.Walker(cut_corners=True, max_up=0.45, max_down=0.25, max_cross=0.5, max_step=0.02),
    "ship": ow.Walker(draft=1.0),
    "pair": ow.Walker(width=2),
    "jumper": ow.Walker(max_drop=4.5),
}

_COSTS = {"#": 0, "X": 90, "r": 2}
_TILES = {"b": Tile.BUSH, "_": Tile.FLOOR, "D": Tile.DOOR, "H": Tile.LADDER}
_TILES |= {"^": Tile.RAMP_N, ">": Tile.RAMP_E, "v": Tile.RAMP_S, "<": Tile.RAMP_W}


def drawn(*levels, **options):
    """A flat world from a drawing of each level, from 0 up, with rows split by "/".

    . air   # wall   b bush   m mud   X costs 90   r costs 2   ~ deep water   _ floor   D door   H ladder
    ^ > v < ramps that point to their high side
    """
    marks = np.array([[list(row) for row in level.split("/")] for level in levels])
    world = ow.World.flat(marks.shape[2], marks.shape[1], levels=range(len(levels)), **options)
    for (level, y, x), mark in np.ndenumerate(marks):
        if mark in _COSTS:
            world.set_cost((x, y, level), _COSTS[mark])
        elif mark in _TILES:
            world.paint((x, y, level), _TILES[mark])
        elif mark == "m":
            world.set_wetness((x, y, level), 2)
        elif mark == "~":
            world.set_water((x, y, level), 5)
        else:
            assert mark == "."
    return world


def fence_east_of(world, x, ys):
    world.add_fence([(x, y) for y in ys], [(x + 1, y) for y in ys])


def path(cells):
    return [tuple(cell) for cell in cells.tolist()]


def blobs(random, shape, size):
    """Smooth noise of deviation 1, with features about `size` cells across."""
    noise = ndimage.gaussian_filter(random.normal(size=shape), size / 2)
    return (noise - noise.mean()) / (noise.std() or 1)


def maze(random, width, height):
    """Costs of a maze with corridors one cell wide, and a few loops."""
    costs, trail = np.zeros((height | 1, width | 1), int), [(0, 0)]
    costs[0, 0] = 10
    while trail:
        x, y = trail[-1]
        ways = [(x + dx, y + dy) for dx, dy in ((2, 0), (-2, 0), (0, 2), (0, -2))]
        ways = [(u, v) for u, v in ways if 0 <= u < costs.shape[1] and 0 <= v < costs.shape[0] and not costs[v, u]]
        if ways:
            u, v = ways[random.integers(len(ways))]
            costs[v, u] = costs[(y + v) // 2, (x + u) // 2] = 10
            trail.append((u, v))
        else:
            trail.pop()
    return np.where(random.random(costs.shape) < 0.01, 10, costs)


def countryside(seed, size):
    """Costs of open land with bushes, mud, rocks and a grid of roads."""
    random = np.random.default_rng(seed)
    costs = np.full((size, size), 10)
    costs[blobs(random, costs.shape, 10) > 0.7] = 14
    costs[blobs(random, costs.shape, 20) > 0.9] = 17
    costs[blobs(random, costs.shape, 8) > 1.1] = 0
    costs[random.choice(size, size // 64)] = costs[:, random.choice(size, size // 64)] = 8
    return costs


class Scene:
    """A world that is edited at random, with a record of the base costs that the world doesn't give back.

    Searches take another path in a world with friction, so only about half of those with fences get any.
    """

    def __init__(self, world, seed=0, has_fences=True):
        self.world, self.grid, self.random = world, Grid(world), np.random.default_rng(seed)
        self.count = len(self.grid.columns)
        self.base_costs = np.zeros((len(world.levels), self.count), int)
        self.has_fences = has_fences
        self.has_friction = has_fences and np.random.default_rng([seed, self.base_costs.size]).random() < 0.5

    def reference(self, walker=None):
        return Reference(self.world, walker, self.base_costs, self.grid)

    def cells(self, columns, level):
        return np.c_[self.grid.columns[columns], np.full(len(columns), level)]

    def paint(self, columns, level, tile):
        self.world.paint(self.cells(columns, level), tile)
        self.base_costs[self.world.levels.index(level), columns] = 0

    def set_cost(self, columns, level, cost):
        self.world.set_cost(self.cells(columns, level), cost)
        self.base_costs[self.world.levels.index(level), columns] = cost

    def set_friction(self, columns, level):
        """One value or many, from a quarter to four, with now and then one that can't be walked on."""
        values = 4 ** self.random.uniform(-1, 1, self.random.choice([1, len(columns)]))
        blocked = self.random.random(len(columns)) < 0.03
        values = np.where(blocked, self.random.choice([np.nan, np.inf], len(columns)), values)
        self.world.set_friction(self.cells(columns, level), values)

    def fence(self, columns, level):
        """Fence one side of each column: the same for all, or any."""
        beside = self.grid.sides[self.random.integers(4, size=self.random.choice([1, len(columns)])), columns]
        self.world.add_fence(*(self.cells(ends[beside != MISSING], level) for ends in (columns, beside)))

    def scattered(self, share):
        return np.flatnonzero(self.random.random(self.count) < share)

    def patches(self, share, size=6):
        noise = blobs(self.random, self.world.shape, size).ravel()
        return np.flatnonzero(noise > np.quantile(noise, 1 - share))

    def furnish(self, clutter):
        """Put some of everything on every level. `clutter` is the share of cells under scattered walls."""
        world, random = self.world, self.random
        for level in world.levels:
            if level:
                self.paint(self.patches(0.7, 10), level, Tile.FLOOR if level > 0 else Tile.AIR)
            for tile, share in ((Tile.BUSH, 0.08), (Tile.FLOOR, 0.08), (Tile.ROCK, clutter)):
                self.paint(self.patches(share), level, tile)
            for tile, share in ((Tile.WALL, clutter), (Tile.DOOR, clutter / 4)):
                self.paint(self.scattered(share), level, tile)
            columns = self.patches(0.1)
            self.set_cost(columns, level, random.integers(random.choice([1, 8]), 60, len(columns)))
            for setter in (world.set_wetness, world.set_snow):
                columns = self.patches(0.15)
                setter(self.cells(columns, level), random.integers(0, 4, len(columns)))
        for level in world.levels[:-1]:
            ladders, ramps = self.scattered(0.01), self.scattered(0.02)
            # The other ramps stay under whatever is there.
            self.paint(ramps[::2], level + 1, Tile.AIR)
            self.paint(ladders, level, Tile.LADDER)
            self.paint(ladders, level + 1, Tile.LADDER)
            self.paint(ramps, level, random.choice(list(HIGH_SIDES), len(ramps)))
        columns = self.patches(0.1)
        world.set_water(self.cells(columns, world.levels[0]), random.integers(1, 6, len(columns)))
        for level in world.levels if self.has_fences else ():
            self.fence(self.scattered(clutter), level)
            if self.has_friction:
                self.set_friction(self.patches(0.3), level)
        return self

    def flood(self):
        self.world.set_water(self.cells(self.patches(0.8), 0), 6)

    def link(self):
        """Add a link, which may be far cheaper or dearer than walking."""
        a, b = self.random.choice(self.count, 2, replace=False)
        cost = self.grid.distance(a, b) * self.random.choice([0.02, 0.5, 1.1, 4])
        ends = (self.cells([column], self.random.choice(self.world.levels))[0] for column in (a, b))
        self.world.add_link(*ends, cost, both_ways=bool(self.random.integers(2)))

    def edit(self, near=None):
        """Make one edit of any kind, round the cell `near` or anywhere."""
        world, random = self.world, self.random
        columns, level = random.integers(self.count, size=1), int(random.choice(world.levels))
        if near is not None:
            columns, level = np.array([self.grid.numbers[tuple(near[:-1])]]), int(near[-1])
        for _ in range(random.choice([0, 0, 1, 2, 9])):
            columns = np.setdiff1d(np.append(columns, self.grid.around[:, columns]), [MISSING])
        cells = self.cells(columns, level)
        match random.integers(13 if self.has_fences else 10):
            case 0:
                self.paint(columns, level, random.choice([Tile.AIR, Tile.FLOOR]))
            case 1:
                self.paint(columns, level, random.integers(len(Tile), size=len(columns)))
            case 2:
                self.set_cost(columns[:30], level, 0)
            case 3:
                self.set_cost(columns, level, random.choice([1, 5, 30, 255]))
            case 4:
                world.set_wetness(cells, random.integers(4))
            case 5:
                world.set_snow(cells, random.integers(4))
            case 6:
                world.set_water(cells, random.integers(8))
            case 7:
                rise = random.choice([-2, -0.4, 0.4, 2, np.nan]) * world.cell_size
                world.set_ground(cells, np.nan_to_num(world.ground(cells)) + rise)
            case 8 if world.links:
                world.remove_link(world.links[random.integers(len(world.links))])
            case 9 if self.has_friction:
                self.set_friction(columns, level)
            case 10 if fences := world.fences:
                world.remove_fence(*random.choice(fences, 5).swapaxes(0, 1))
            case 9 | 10 | 11 if self.has_fences:
                self.fence(columns[:30], level)
            case _:
                self.link()

    def pick(self, reference, count):
        """Cells at random, nearly all of them walkable."""
        weights = np.where(reference.walkable, 1, 0.02)
        return reference.cells[self.random.choice(len(weights), count, p=weights / weights.sum())]


class _Heights:
    """A lazy world's source, which reads an array."""

    def __init__(self, heights):
        self._heights, self.shape = heights, heights.shape

    def __call__(self, directions):
        face, u, v = columns_under(directions, self.shape[-1]).T
        return self._heights[face, v, u]

    def read(self, rows, columns):
        return self._heights[rows, columns], None, None


def forget_land(world):
    """Have a lazy world drop all that it can."""
    if world.is_lazy:
        world._store.begin_use()
        world._store.drop_oldest(most=10**9)


@contextmanager
def lazy_planets():
    """A planet that is small enough for the reference would be held whole."""
    with mock.patch("orbway.world._construction.LAZY_ABOVE", 0):
        yield


def caves(seed, ground, levels):
    """Booleans indexed [level, *ground]: hills with cliffs and overhangs, over winding caves."""
    random = np.random.default_rng([seed, 2])
    shape, heights = (levels, *ground), np.arange(levels).reshape(-1, *[1] * len(ground))
    across = [0] * (len(ground) - 2) + [4, 4]
    hollows, crags = (ndimage.gaussian_filter(random.normal(size=shape), [tall, *across]) for tall in (1.2, 2))
    top = levels * (0.65 + 0.1 * blobs(random, ground, 14)) + crags / crags.std()
    return (heights < top) & (hollows < 0.7 * hollows.std())


def voxel_scene(seed, size, levels=12, lazy=False):
    """Caves on a flat world of `size` (width, height), or on a planet of `size` cells."""
    if not isinstance(size, int):
        return Scene(ow.World.from_voxels(caves(seed, size[::-1], levels), [1, 0.5, 3][seed % 3]), seed)
    solid, radius = caves(seed, (6, size, size), levels), 2 * size / math.pi
    if not lazy:
        return Scene(ow.World.from_voxels(solid, radius=radius), seed)

    def voxels(directions, heights):
        face, u, v = columns_under(directions, size).T
        return solid[heights.astype(int), face, v, u]

    with lazy_planets():
        return Scene(ow.World.planet(radius, size, levels=range(levels), voxels=voxels), seed)


def random_scene(seed, size, levels=range(1), relief=0.5, clutter=0.05, links=0, has_fences=True, lazy=False):
    """A furnished flat world of `size` (width, height), or a planet of `size` cells."""
    random = np.random.default_rng([seed, 1])
    is_planet, cell_size = isinstance(size, int), random.choice([1, 1, 0.3, 2.5, 1000])
    shape = (6, size, size) if is_planet else size[::-1]
    heights = relief * cell_size * (blobs(random, shape, 6) + 3 * (blobs(random, shape, 8) > 1.5))
    heights[random.random(shape) < clutter / 5] = np.nan
    if is_planet:
        with lazy_planets():
            ground = _Heights(heights) if lazy else heights
            world = ow.World.planet(cell_size * 2 * size / math.pi, size, heights=ground, levels=levels, real=False)
    else:
        origin = tuple(random.integers(-40, 40, 2).tolist())
        ground = PagedRaster(_Heights(heights)) if lazy else heights
        world = make_world(flat_shape(*size, cell_size, origin, levels, 2.0), ground, real=False)
    assert world.is_lazy == lazy
    scene = Scene(world, seed, has_fences).furnish(clutter)
    for _ in range(links):
        scene.link()
    return scene
