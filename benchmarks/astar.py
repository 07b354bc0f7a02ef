"""Exact routes on flat maps."""

import math

import orbway as ow
from benchmarks import peers, terrain
from benchmarks.report import Report, mean_seconds


def run(report: Report) -> None:
    for size in (512, 1024):
        costs = terrain.costs(size)
        queries, nav = terrain.long_routes(costs), ow.Navigator(ow.World.from_costs(costs))
        scipy = peers.scipy_dijkstra(peers.grid_graph(costs), lambda cell, size=size: cell[1] * size + cell[0])
        for start, goal in queries[:5]:
            assert math.isclose(nav.route(start, goal, "astar").cost, scipy(start, goal), rel_tol=1e-9)
        ours = mean_seconds(lambda start, goal, nav=nav: nav.route(start, goal, "astar").cells, queries)
        w9 = mean_seconds(peers.w9_astar(costs), queries)
        report.row(f"A* at {size}², long routes", ours * 1000, "ms")
        report.row(f"A* at {size}² against w9-pathfinding", w9 / ours, "×", at_least=2.5)
        if size == 1024:
            report.row("A* at 1024² against w9-pathfinding (goal)", w9 / ours, "×", at_least=5)
        report.row(f"A* at {size}² against tcod", mean_seconds(peers.tcod_astar(costs), queries, 1) / ours, "×")
        report.row(f"A* at {size}² against SciPy's Dijkstra", mean_seconds(scipy, queries, 1) / ours, "×")
    small, large = (
        mean_seconds(ow.Navigator(ow.World.flat(size, size)).route, [((9, 9), (12, 9))] * 1000) for size in (32, 2048)
    )
    report.row("Three steps at 32²", small * 1e6, "µs")
    report.row("Three steps at 2048² against 32²", large / small, "×", at_most=1.5)
