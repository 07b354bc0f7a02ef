"""The maps and the queries that the benchmarks share."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

import orbway as ow

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MARS_RADIUS = 3_396_190

Grid = NDArray[np.uint8]
Query = tuple[tuple[int, ...], tuple[int, ...]]


def costs(size: int) -> Grid:
    """Cell costs with 0 for a wall: the stored grid of that size if there is one, else one of the same kind."""
    path = DATA / "terrain" / f"costs{size}.npy"
    return np.load(path) if path.is_file() else generated_costs(size)


def generated_costs(size: int, seed: int = 0) -> Grid:
    """Smooth patches of five costs, 15% blobs of wall, and a few roads."""
    random = np.random.default_rng(size + seed)
    patches, blobs = (ndimage.gaussian_filter(random.normal(size=(size, size)), sigma) for sigma in (12, 4))
    grid = np.array([10, 12, 13, 14, 17], np.uint8)[np.digitize(patches, np.quantile(patches, [0.5, 0.65, 0.75, 0.85]))]
    grid[blobs > np.quantile(blobs, 0.85)] = 0
    rows, columns = random.integers(size, size=(2, max(1, size // 128)))
    grid[rows] = grid[:, columns] = 8
    return grid


def friction(size: int, decades: int) -> NDArray[np.float32]:
    """Patches some tens of cells across, with noise in every cell."""
    random = np.random.default_rng(decades)
    share = ndimage.gaussian_filter(random.standard_normal((size, size)), 8)
    share = np.clip(0.5 + share / (4 * share.std()) + random.normal(0, 0.05, share.shape), 0, 1)
    return (10 ** (decades * share)).astype(np.float32)


def mars(cells: int) -> ow.World:
    """Mars or, without its map, a generated planet of its size."""
    path = DATA / "planets" / "mars.tif"
    if path.is_file():
        return ow.load(path, cells=cells)
    return ow.World.planet(MARS_RADIUS, cells, heights=ow.PlanetTerrain(seed=0, radius=MARS_RADIUS))


def routes(grid: Grid, least: float, most: float, count: int) -> list[Query]:
    """Seeded pairs of connected (x, y) cells whose distance is within bounds."""
    random, (islands, _) = np.random.default_rng(0), ndimage.label(grid)
    queries: list[Query] = []
    while len(queries) < count:
        start = random.integers(len(grid), size=2)
        goal = random.integers(np.maximum(start - most, 0), np.minimum(start + most + 1, len(grid)))
        if least < np.hypot(*(start - goal)) <= most and 0 != islands[start[1], start[0]] == islands[goal[1], goal[0]]:
            queries.append((tuple(start.tolist()), tuple(goal.tolist())))
    return queries


def long_routes(grid: Grid, count: int = 60) -> list[Query]:
    """Their ends are more than a third of the map apart."""
    return routes(grid, len(grid) / 3, 2 * len(grid), count)


def planet_routes(nav: ow.Navigator, least_degrees: float, count: int) -> list[Query]:
    """Seeded pairs of connected cells at least an angle apart."""
    random, queries = np.random.default_rng(0), []
    while len(queries) < count:
        a, b = (direction / np.linalg.norm(direction) for direction in random.normal(size=(2, 3)))
        start, goal = (nav.world.cell_at(ow.Point(*direction))[:3] for direction in (a, b))
        if np.degrees(np.arccos(a @ b)) > least_degrees and nav.reachable(start, goal):
            queries.append((start, goal))
    return queries
