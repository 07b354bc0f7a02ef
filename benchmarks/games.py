"""Routes on the game maps of Moving AI, against w9-pathfinding. Each figure is a geometric mean over the maps."""

from functools import partial
from itertools import cycle
from statistics import geometric_mean

import numpy as np
from scipy import ndimage

import orbway as ow
from benchmarks import peers, terrain
from benchmarks.report import Report, mean_seconds, seconds
from benchmarks.terrain import Grid, Query

MAPS = ("den520d", "Berlin_0_256", "brc202d", "16room_000", "maze512-4-0", "Paris_0_1024")
_TIMED = 100
_EDITS = {(0, 10): "A cell walled or opened", (0, 10, 17, 8): "A cell walled, opened, made dearer or made cheaper"}


def game_map(name: str) -> tuple[Grid, list[Query], list[Query]]:
    """Its costs, an even sample of its scenarios, and others to warm up with. A generated map stands in if need be."""
    path = terrain.DATA / "movingai" / f"{name}.map"
    if path.is_file():
        costs = ow.Navigator(ow.load(path)).is_walkable().astype(np.uint8) * 10
        rows = np.loadtxt(f"{path}.scen", int, skiprows=1, usecols=(4, 5, 6, 7)).tolist()
        queries = [((x, y), (u, v)) for x, y, u, v in rows]
    else:
        costs = np.where(terrain.generated_costs(256 + 64 * MAPS.index(name)), 10, 0).astype(np.uint8)
        queries = terrain.routes(costs, 2, 2 * len(costs), 1000)
    timed = queries[:: len(queries) // _TIMED]
    return costs, timed, sorted(set(queries) - set(timed))[:: max(len(queries) // 800, 1)]


def with_mud(costs: Grid) -> Grid:
    """A tenth of the ground in patches of mud, and a road across it."""
    patches = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=costs.shape), 6)
    muddy = np.where(patches > np.quantile(patches[costs > 0], 0.9), 17, 10).astype(np.uint8)
    muddy[len(costs) // 2] = 8
    return muddy * (costs > 0)


def _route_seconds(costs: Grid, timed: list[Query], others: list[Query], algorithm: str) -> float:
    """Landmarks come with use, so the navigator has answered other routes before these are timed."""
    route = partial(ow.Navigator(ow.World.from_costs(costs)).route, algorithm=algorithm)
    for query in others:
        route(*query)
    route = route.func
    return mean_seconds(lambda start, goal: route(start, goal, algorithm).cells, timed, 5)


def _edit_seconds(costs: Grid, timed: list[Query], others: list[Query], edits: tuple[int, ...]) -> list[float]:
    """The median and the mean, as cells get each cost of `edits` in turn, for good. One that gets 10 was a wall."""
    nav, random, ends = ow.Navigator(ow.World.from_costs(costs)), np.random.default_rng(0), set(sum(timed, ()))
    for query in others:
        nav.route(*query)
    beside_ground = ndimage.binary_dilation(costs > 0) & (costs == 0)
    places, taken = [np.argwhere(mask.T) for mask in (costs > 0, beside_ground)], []
    for cost, query in zip(cycle(edits), timed * len(edits)):
        if (cell := tuple(random.choice(places[cost == 10]).tolist())) not in ends:
            editing = seconds(partial(nav.world.set_cost, cell, cost))
            taken.append(editing + seconds(lambda query=query: nav.route(*query).cells))
    return [float(np.median(taken)), float(np.mean(taken))]


def cold_seconds(costs: Grid, query: Query) -> tuple[float, float]:
    """From the array to the first route: ours, and w9-pathfinding's."""
    ours = min(seconds(lambda: ow.Navigator(ow.World.from_costs(costs)).route(*query).cells) for _ in range(3))
    return ours, min(seconds(lambda: peers.w9_astar(costs)(*query)) for _ in range(3))


def run(report: Report) -> None:
    figures, cold = [], []
    for name in MAPS:
        costs, timed, others = game_map(name)
        w9, muddy = mean_seconds(peers.w9_astar(costs), timed, 2), with_mud(costs)
        default, exact = (_route_seconds(costs, timed, others, algorithm) for algorithm in ("hpa", "astar"))
        nav = ow.Navigator(ow.World.from_costs(costs))
        assert all(nav.route(*query).cost == nav.route(*query, "astar").cost for query in timed)
        report.row(f"{name}: the default route", default * 1e6, "µs")
        in_mud = mean_seconds(peers.w9_astar(muddy), timed, 1) / _route_seconds(muddy, timed, others, "astar")
        edits = [each / report.W for kind in _EDITS for each in _edit_seconds(costs, timed, others, kind)]
        cold.append((default, *cold_seconds(costs, timed[len(timed) // 2])))
        figures.append((w9 / default, w9 / exact, in_mud, *edits))
    default, exact, in_mud, *edits = map(geometric_mean, zip(*figures, strict=True))
    warm, first, theirs = map(geometric_mean, zip(*cold, strict=True))
    report.row("The default route, as a geometric mean", warm * 1e6, "µs")
    report.row("From the array to the first route", first * 1000, "ms")
    report.row("  its speed against w9-pathfinding's", theirs / first, "×")
    report.row("The default route, which is exact, against w9-pathfinding", default, "×", at_least=270)
    report.row('"astar" against w9-pathfinding', exact, "×", at_least=270)
    report.row('"astar" with mud and a road, against w9-pathfinding', in_mud, "×", at_least=15)
    for name, median, mean in zip(_EDITS.values(), edits[::2], edits[1::2], strict=True):
        report.row(f"{name}, and the next route: median", median, "W", at_most=0.02)
        report.row("  mean", mean, "W")
