"""Worlds for the water tests, and references that use only the public API."""

import heapq

import numpy as np

import orbway as ow
from orbway import Tile

SEVENTH = 2 / 7
CLOSED = (Tile.SOIL, Tile.ROCK, Tile.WALL, Tile.DOOR)


def everywhere(world):
    return np.ones(world.shape, bool)


def balanced(simulation):
    return simulation.water.volume == sum(simulation.water.ledger.values())


def settle(simulation, limit=40_000):
    """Step until the water rests, and return the simulation."""
    end = simulation.tick + limit
    while not simulation.water.at_rest:
        assert simulation.tick < end, "the water is still moving"
        simulation.step(8)
    assert balanced(simulation)
    return simulation


def side_view(*rows):
    """A world one cell wide, drawn from the side with its highest level first. The last row is level 0."""
    tiles = {".": Tile.AIR, "#": Tile.ROCK, "_": Tile.FLOOR, "D": Tile.DOOR, "H": Tile.LADDER, "b": Tile.BUSH}
    tiles["/"] = Tile.RAMP_E
    world = ow.World.flat(len(rows[0]), 1, levels=range(len(rows)))
    for level, row in enumerate(reversed(rows)):
        world.paint([(x, 0, level) for x in range(len(row))], [tiles[letter] for letter in row])
    return world


def random_world(random, planet, size=None):
    """Rough ground with caves, floors, doors and a hole."""
    levels = range(-2, 2)
    if planet:
        size = size or int(random.integers(3, 8))
        world = ow.World.planet(
            size * 2 / np.pi * 4, size, heights=random.uniform(0, 3, (6, size, size)), levels=levels
        )
    else:
        width, height = (size, size) if size else random.integers(5, 20, 2)
        world = ow.World.flat(width, height, heights=random.uniform(0, 3, (height, width)), levels=levels)
    for level in levels:
        solid = 0.45 if level < 0 else 0.1
        odds = [0.85 - solid, solid, 0.06, 0.03, 0.03, 0.03]
        tiles = random.choice([Tile.AIR, Tile.ROCK, Tile.FLOOR, Tile.DOOR, Tile.LADDER, Tile.BUSH], world.shape, p=odds)
        world.paint(everywhere(world), tiles, level=level)
    world.set_ground(random_cells(random, world, 1), np.nan)
    return world


def random_cells(random, world, count):
    axes = (6, *world.shape[1:]) if world.is_planet else world.shape[::-1]
    columns = [random.integers(0, length, count) for length in axes]
    return np.stack([*columns, random.choice(world.levels, count)], 1)


def side_neighbors(world):
    """For each flat index of the ground, those of the columns that share a side with it."""
    if not world.is_planet:
        height, width = world.shape
        steps = ((0, 1), (0, -1), (1, 0), (-1, 0))
        return [
            [(y + dy) * width + x + dx for dy, dx in steps if 0 <= y + dy < height and 0 <= x + dx < width]
            for y, x in np.ndindex(height, width)
        ]
    # Two cells of a cubesphere share a side when they share two corners on the cube.
    size = world.shape[1]
    centres = ow.World.planet(1.0, size).position().reshape(-1, 3)
    on_cube = np.rint(np.arctan(centres / np.abs(centres).max(axis=1, keepdims=True)) * 4 / np.pi * size)
    squared = ((on_cube[:, None] - on_cube[None]) ** 2).sum(axis=2)
    return [np.flatnonzero((row == 4) | (row == 2)).tolist() for row in squared]


def spans_of(world):
    """Every span as a dict, and the pairs of them that share an open level."""
    ground, step = world.ground().ravel(), world.level_height
    tiles = {level: world.tile(level=level).ravel() for level in world.levels}
    depths = {level: world.water_depth(level=level).ravel() for level in world.levels}
    spans, owner = [], {}
    for column in range(len(ground)):
        for level in world.levels:
            if tiles[level][column] in CLOSED:
                continue
            if (column, level - 1) not in owner or tiles[level][column] == Tile.FLOOR:
                bed = ground[column] + level * step
                spans.append({"bed": bed, "depth": depths[level][column], "surface": bed + depths[level][column]})
            owner[column, level] = len(spans) - 1
            spans[-1]["roof"] = np.inf if level == world.levels[-1] else ground[column] + (level + 1) * step
    beside = side_neighbors(world)
    pairs = {
        (index, owner[other, level])
        for (column, level), index in owner.items()
        for other in beside[column]
        if (other, level) in owner
    }
    return spans, pairs


def worst_unevenness(world):
    """The most by which any lake's free surfaces differ, or water stands above a place that it could run to."""
    spans, pairs = spans_of(world)
    full = [span["surface"] > span["roof"] - 0.003 for span in spans]
    lake, worst = list(range(len(spans))), 0.0

    def root(index):
        while lake[index] != index:
            index = lake[index]
        return index

    for a, b in pairs:
        sill = max(spans[a]["bed"], spans[b]["bed"])
        assert spans[a]["surface"] <= spans[a]["roof"] + 1e-9
        if not full[b]:
            worst = max(worst, spans[a]["surface"] - max(sill, spans[b]["surface"]))
        if all(full[index] or spans[index]["surface"] > sill + 0.02 for index in (a, b)):
            lake[root(a)] = root(b)
    surfaces = {}
    for index, span in enumerate(spans):
        if span["depth"] > 0.02 and not full[index]:
            surfaces.setdefault(root(index), []).append(span["surface"])
    return max([worst, *map(np.ptp, surfaces.values())])


def priority_flood(world, outlets):
    """The depth of the lakes that stay on a heightfield when `outlets`, flat indices, take what reaches them."""
    ground, beside = world.ground().ravel(), side_neighbors(world)
    surface = np.full(len(ground), np.inf)
    heap = sorted((ground[outlet], outlet) for outlet in outlets)
    while heap:
        height, index = heapq.heappop(heap)
        if height < surface[index]:
            surface[index] = height
            for other in beside[index]:
                heapq.heappush(heap, (max(height, ground[other]), other))
    return (surface - ground).reshape(world.shape)
