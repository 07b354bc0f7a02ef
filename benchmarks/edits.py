"""What an edit costs, as the world, its links and the routes that are held grow."""

from statistics import median

import numpy as np

import orbway as ow
from benchmarks import terrain
from benchmarks.report import Report, seconds


def _wall_seconds(size: int, links: int = 0, held: int = 0) -> float:
    """A wall of nine cells, and whether the far ends of the map are still joined. The map repeats one of 512²."""
    tile, random = terrain.generated_costs(512), np.random.default_rng(0)
    costs = np.tile(tile, (size // 512,) * 2)
    world = ow.World.from_costs(costs)
    nav, (start, goal) = ow.Navigator(world), terrain.long_routes(costs, 1)[0]
    far = np.argwhere(tile[256:] > 0)[:, ::-1] + (0, 256)
    for ends in random.choice(far, (links, 2)):
        world.add_link(*map(tuple, ends.tolist()), cost=1000)
    routes = [nav.route(*map(tuple, ends.tolist()), "astar", 2000) for ends in _short_ways(far, random, held)]
    nav.reachable(start, goal)

    def wall(x: int, y: int) -> None:
        world.paint([(x + along, y) for along in range(9)], ow.Tile.WALL)
        nav.reachable(start, goal)

    taken = median(seconds(lambda x=x, y=y: wall(x, y)) for x, y in random.integers(20, 220, (200, 2)).tolist())
    del routes
    return taken


def _short_ways(cells: np.ndarray, random: np.random.Generator, count: int) -> np.ndarray:
    first = random.integers(0, len(cells) - 10, count)
    return np.stack([cells[first], cells[first + 10]], axis=1)


def run(report: Report) -> None:
    _wall_seconds(512, 1, 1)
    plain = _wall_seconds(512)
    report.row("A wall and `reachable` at 512²", plain * 1e6, "µs")
    report.row("  at 4096², against that", _wall_seconds(4096) / plain, "×", at_most=2)
    report.row("  with 3,000 distant links", _wall_seconds(512, links=3000) / plain, "×", at_most=2)
    report.row("  with 3,000 held routes", _wall_seconds(512, held=3000) / plain, "×", at_most=2)
