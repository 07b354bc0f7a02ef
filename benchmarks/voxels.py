"""Routes, digging, memory and colonists in 512 × 512 × 128 voxels with caves."""

import itertools
import math
from statistics import median

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

import orbway as ow
from benchmarks._hauling import haul
from benchmarks.memory import in_new_process, resident_bytes
from benchmarks.report import Report, mean_seconds, seconds

SHAPE = 128, 512, 512
_ROUTES = 100


def _noise(random: np.random.Generator, shape: tuple[int, ...], *spacings: int) -> np.ndarray:
    """Random values on a coarse grid, with straight lines between them."""
    values = random.standard_normal([size // step + 2 for size, step in zip(shape, spacings, strict=True)], np.float32)
    for axis, (size, step) in enumerate(zip(shape, spacings, strict=True)):
        index, rest = np.divmod(np.arange(size), step)
        share = (rest / step).astype(np.float32).reshape(-1, *[1] * (len(shape) - 1 - axis))
        values = values.take(index, axis) * (1 - share) + values.take(index + 1, axis) * share
    return values


def caves(shape: tuple[int, int, int] = SHAPE) -> np.ndarray:
    """Hills, over caves at every depth that take about an eighth of the rock."""
    random, ground = np.random.default_rng(0), shape[1:]
    top = shape[0] * (0.55 + 0.08 * _noise(random, ground, 96, 96) + 0.025 * _noise(random, ground, 20, 20))
    return (np.arange(shape[0])[:, None, None] < top) & (_noise(random, shape, 8, 24, 24) < 0.65)


def steps_of(solid: np.ndarray) -> tuple[np.ndarray, csr_array]:
    """The walkable cells as (x, y, level), and the default walker's steps between them."""
    closed = np.pad(solid, 2, constant_values=True)
    closed[-2:, 2:-2, 2:-2] = False
    walkable = np.pad(~solid & closed[1:-3, 2:-2, 2:-2], 2).ravel()
    nodes, row, level = np.flatnonzero(walkable), closed.shape[2], closed[0].size
    closed = closed.ravel()

    def joins(a: np.ndarray, way: int, rise: int) -> np.ndarray:
        b = a + way + rise * level
        return walkable[a] & walkable[b] & ((rise == 0) | ~closed[np.minimum(a, b) + level])

    parts = []
    for across, down, rise in itertools.product((-1, 0, 1), (-row, 0, row), (-1, 0, 1)):
        a = nodes[joins(nodes, across + down, rise)] if across or down else nodes[:0]
        for first, second in ((across, down), (down, across)) if across and down else ():
            ups = [up for up in (-1, 0, 1) if abs(rise - up) < 2]
            a = a[np.any([joins(a, first, up) & joins(a + first + up * level, second, rise - up) for up in ups], 0)]
        length = math.hypot(across, down / row)
        cost = length * (1 + math.atan2(abs(rise), length) / (math.pi / 4))
        parts.append((np.full(len(a), cost), *np.searchsorted(nodes, [a, a + across + down + rise * level])))
    costs, starts, ends = map(np.concatenate, zip(*parts, strict=True))
    cells = np.stack([nodes % row, nodes % level // row, nodes // level], 1) - 2
    return cells, csr_array((costs, (starts, ends)), shape=(len(nodes),) * 2)


def main_island(steps: csr_array) -> np.ndarray:
    islands = connected_components(steps)[1]
    return np.flatnonzero(islands == np.bincount(islands).argmax())


def long_pairs(cells: np.ndarray, steps: csr_array) -> np.ndarray:
    """Rows of `cells` on the largest island, above ground or below, that are over half the map apart."""
    pairs = np.random.default_rng(1).choice(main_island(steps), (20 * _ROUTES, 2))
    return pairs[np.linalg.norm(cells[pairs[:, 0], :2] - cells[pairs[:, 1], :2], axis=1) > SHAPE[2] / 2][:_ROUTES]


def _bytes_for_voxel(solid: np.ndarray, pairs: list) -> float:
    small = ow.Navigator(ow.World.from_voxels(np.zeros((2, 8, 300), bool)))
    small._cache.update(hierarchy=True)
    small.route((0, 0), (299, 7))
    before = resident_bytes()
    nav = ow.Navigator(ow.World.from_voxels(solid))
    for pair in pairs:
        nav.route(*pair)
    return (resident_bytes() - before) / solid.size


def run(report: Report) -> None:
    solid = caves()
    cells, steps = steps_of(solid)
    rows = long_pairs(cells, steps)
    pairs = [tuple(map(tuple, pair)) for pair in cells[rows].tolist()]
    report.row("Walkable cells for each column", len(cells) / solid[0].size)
    taken = in_new_process(_bytes_for_voxel, solid, pairs)
    report.row("The world and a navigator after long routes, for each voxel", taken, "bytes", at_most=3)
    report.row("Making the world", seconds(lambda: ow.World.from_voxels(solid)) * 1000, "ms")
    nav = ow.Navigator(world := ow.World.from_voxels(solid))
    report.row("Its first long route", seconds(lambda: nav.route(*pairs[0])) * 1000, "ms")
    quick = mean_seconds(nav.route, pairs, 5)
    theirs = mean_seconds(lambda start, _: dijkstra(steps, indices=start), rows[:5], 1)
    report.row("A long route", quick * 1000, "ms")
    report.row("  against SciPy's Dijkstra over the same steps", theirs / quick, "×", at_least=50)
    report.row("  by A*", mean_seconds(lambda *ends: nav.route(*ends, "astar"), pairs[:20], 2) * 1000, "ms")
    excess = [100 * (nav.route(*pair).cost / nav.route(*pair, "astar").cost - 1) for pair in pairs]
    report.row("  HPA*'s mean excess", float(np.mean(excess)), "%", at_most=1)
    report.row("  and its worst", max(excess), "%", at_most=5)

    def dig(cell: tuple[int, ...], pair: tuple) -> None:
        world.paint(cell, ow.Tile.AIR)
        nav.route(*pair)

    on_way = [nav.route(*pair).cells[100] - (0, 0, 1) for pair in pairs]
    digs = [(tuple(cell.tolist()), pair) for cell, pair in zip(on_way, pairs, strict=True) if cell[2] >= 0]
    taken = median(seconds(lambda each=each: dig(*each)) for each in digs)
    report.row("A voxel dug on a long route, and that route again", taken / report.W, "W", at_most=0.1)
    _report_hauling(report, solid, cells[main_island(steps)])


def _report_hauling(report: Report, solid: np.ndarray, places: np.ndarray) -> None:
    found = haul(ow.World.from_voxels(solid), places, colonists=200, seconds=300)
    report.row(f"Loads of 200 colonists in five minutes, with {found.edits:,} edits", found.loads)
    report.row("  water let in", found.flooded, "m³")
    report.row("  times that one was inside a solid", found.in_solids, at_most=0)
    report.row("  those with a way that didn't arrive", found.left_behind, at_most=0)
    report.row("  the median tick", float(np.median(found.tick_seconds)) * 1000, "ms")
    report.row("  the 99th percentile", float(np.quantile(found.tick_seconds, 0.99)) * 1000, "ms")
