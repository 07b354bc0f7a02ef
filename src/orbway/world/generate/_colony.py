"""A flat settlement from a seed: streets, buildings of several storeys, parks, ponds and the wild round them."""

import numpy as np

from orbway.base import _checks
from orbway.base._arrays import Array, Bools, Floats
from orbway.store._tiles import Tile
from orbway.world._world import World
from orbway.world.generate._noise import fractal_at
from orbway.world.generate._spread import largest_part

_STOREYS = 3
_BLOCK, _STREET = 26, 3
_SMALLEST_SIZE, _LARGEST_SIZE = 16, 4096
_POND_DEPTH = 1.8


def _build_house(random: np.random.Generator, plot: Array, storeys: int) -> None:
    """Fill `plot`, a [level, y, x] view of at least 7 × 7 tiles, with a house and its roof terrace.

    The ladder and the ramps keep to the first and last row of rooms, and doors to the middle, so none
    blocks another.
    """
    if random.random() < 0.5:
        plot, rising = plot.swapaxes(1, 2), (Tile.RAMP_S, Tile.RAMP_N)
    else:
        rising = (Tile.RAMP_E, Tile.RAMP_W)
    depth, width = plot.shape[1:]
    middle = depth // 2
    plot[:storeys] = Tile.WALL
    plot[:storeys, 1:-1, 1:-1] = plot[storeys] = Tile.FLOOR
    for partition in range(7, width - 4, 6):
        plot[:storeys, 1:-1, partition] = Tile.WALL
        # A door is no footing for another, so each stands over the wall of the storey below.
        levels = np.arange(storeys)
        plot[levels, middle + levels % 2, partition] = Tile.DOOR
    plot[0, middle, [0, -1] if width > 10 else random.choice([0, -1])] = Tile.DOOR
    has_ramps = random.random() < 0.6
    if not has_ramps or width > 10:
        plot[: storeys + 1, 1, -2] = Tile.LADDER
    for level in range(storeys if has_ramps else 0):
        # Flights alternate between two rows, so that each has open air above it.
        plot[level, -2 if level % 2 == 0 else 1, 3] = rising[level % 2]
        plot[level + 1, -2 if level % 2 == 0 else 1, 3] = Tile.AIR


def _build_block(random: np.random.Generator, block: Array, tallest: int) -> None:
    """Split a block into plots, with an alley round each, and build on most of them."""
    depth, width = block.shape[1:]
    if max(depth, width) >= 18 and random.random() < 0.92:
        axis = 1 if depth > width else 2
        for part in np.split(block, [random.integers(9, block.shape[axis] - 8)], axis):
            _build_block(random, part, tallest)
    elif random.random() < 0.88 or tallest == _STOREYS:
        top, left = (1 + random.integers(min(3, side - 8)) for side in (depth, width))
        block[0] = Tile.AIR
        _build_house(random, block[:, top:-1, left:-1], int(random.integers(max(1, tallest - 1), tallest + 1)))


def _build_town(random: np.random.Generator, tiles: Array, wildness: Floats) -> Bools:
    """Lay streets and blocks where `wildness` is low. Returns the cells that the town takes."""
    size = tiles.shape[1]
    count = max(1, (size - _STREET) // _BLOCK)
    lines = np.linspace(1, size - _STREET - 1, count + 1).astype(int)
    lines[1:-1] += random.integers(-4, 5, count - 1)
    middles = (lines[:-1] + lines[1:]) // 2
    ranks = wildness[np.ix_(middles, middles)]
    town = np.zeros((size, size), np.bool_)
    # Two highways cross in the middle and run to the map's edges.
    highway = slice(lines[count // 2], lines[count // 2] + _STREET)
    town[highway] = town[:, highway] = True
    tiles[0, town] = Tile.FLOOR
    for row, column in np.argwhere(ranks <= np.quantile(ranks, 0.5)):
        ys, xs = (slice(lines[index], lines[index + 1] + _STREET) for index in (row, column))
        inner = tiles[:, ys, xs][:, _STREET:-_STREET, _STREET:-_STREET]
        if size < 2 * _SMALLEST_SIZE:
            inner = tiles[:, ys, xs][:, 1:-1, 1:-1]
        garden = np.where(random.random(inner.shape[1:]) < 0.2, Tile.BUSH, Tile.AIR)
        town[ys, xs], tiles[0, ys, xs], inner[0] = True, Tile.FLOOR, garden
        downtown = ranks[row, column] <= np.quantile(ranks, 0.15)
        _build_block(random, inner, _STOREYS if downtown else int(random.integers(1, _STOREYS)))
    return town


def _distance_from(mask: Bools, limit: int) -> Floats:
    """Steps from each cell to the nearest of `mask`, up to `limit`."""
    distance = np.zeros(mask.shape)
    for _ in range(limit):
        distance += ~mask
        padded = np.pad(mask, 1)
        mask = mask | padded[2:, 1:-1] | padded[:-2, 1:-1] | padded[1:-1, 2:] | padded[1:-1, :-2]
    return distance


def generate_colony(seed: int = 0, size: int = 256) -> World:
    """A flat world of `size` × `size` cells with a town in it, on levels 0 to 3.

    Its buildings have doors, rooms, up to three storeys and a roof terrace, joined by ladders and ramps.
    Every floor can be reached from the streets.

    >>> generate_colony(seed=1, size=32).levels
    range(0, 4)
    """
    random = np.random.default_rng(_checks.whole("seed", seed, 0))
    size = _checks.whole("size", size, _SMALLEST_SIZE, _LARGEST_SIZE)
    y, x = np.indices((size, size))
    points = np.stack([x.ravel(), y.ravel(), np.zeros(x.size)], 1, dtype=np.float64)

    def noise(wavelength: float, octaves: int) -> Floats:
        return fractal_at(random, points, 1 / wavelength, octaves).reshape(size, size)

    tiles = np.zeros((_STOREYS + 1, size, size), np.uint8)
    town = _build_town(random, tiles, np.hypot(x - size / 2, y - size / 2) / size + 0.16 * noise(70, 2))
    remoteness = _distance_from(town, 14) / 14
    swell = noise(46, 4) * remoteness * remoteness * (3 - 2 * remoteness)
    heights = np.maximum(np.where(swell > 0, 3.5 * swell, 7 * np.minimum(swell + 0.12, 0)), -_POND_DEPTH - 0.4)
    tiles[0, ~town & (heights >= 0) & (noise(22, 3) + random.normal(0, 0.1, x.shape) > 0.22)] = Tile.BUSH
    tiles[0, (swell + 0.3 * noise(7, 2) > 0.62) & ~town] = Tile.ROCK

    world = World.flat(size, size, heights=heights, levels=range(_STOREYS + 1), sea_level=-0.4)
    for level, layer in enumerate(tiles):
        world.paint(layer != Tile.AIR, layer, level=level)
    # Rock fills the hollows that outcrops close off.
    store = world._store
    unbuilt = (tiles[0] != Tile.ROCK) & (tiles[0] != Tile.WALL)
    outside = store.to_grid(largest_part(store.neighbors_of(np.arange(store.columns)), store.from_grid(unbuilt)))
    world.paint(unbuilt & ~outside, Tile.ROCK)
    return world
