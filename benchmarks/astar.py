"""Exact routes on flat maps."""

import math
from functools import partial

import numpy as np

import orbway as ow
from benchmarks import peers, terrain
from benchmarks.games import cold_seconds
from benchmarks.report import Report, mean_seconds, side_by_side


def _short_routes(report: Report) -> None:
    costs = terrain.costs(512)
    nav, w9 = ow.Navigator(ow.World.from_costs(costs)), peers.w9_astar(costs)
    for least, most in ((2, 4), (8, 16), (24, 48)):
        queries, name = terrain.routes(costs, least - 0.1, most, 500), f"Routes of {least} to {most} cells"
        ours, theirs = side_by_side([lambda start, goal: nav.route(start, goal).cells, w9], queries, 20)
        report.row(name, ours * 1e6, "µs")
        if most == 4:
            report.row(f"{name}: time against w9-pathfinding's", ours / theirs, "×", at_most=1.5)
            batch, theirs = side_by_side(
                [
                    lambda _, ends: [route.cells for route in nav.routes(*ends, threads=1)],
                    lambda pairs, _: [w9(*pair) for pair in pairs],
                ],
                [(queries, np.array(queries).swapaxes(0, 1))],
                20,
            )
            report.row(f"{name} through `routes`: time against w9-pathfinding's", batch / theirs, "×", at_most=1)
        else:
            report.row(f"{name} against w9-pathfinding", theirs / ours, "×", at_least=4)


def _cheap_far_away(report: Report) -> None:
    costs = terrain.costs(1024)
    queries, worlds = terrain.routes(costs[:256, :256], 50, 150, 60), [ow.World.from_costs(costs) for _ in range(3)]
    near, far = (tuple(cell) for cell in np.argwhere(costs.T)[[0, -1]].tolist())
    worlds[1].set_cost(far, 1)
    worlds[2].add_link(far, near, 1, both_ways=False)
    searches = [partial(ow.Navigator(world).route, algorithm="astar") for world in worlds]
    plain, cell, link = side_by_side(searches, queries, 5)
    report.row("A* with a cell of cost 1 far away, against without", cell / plain, "×")
    report.row("A* with a link from far away, against without", link / plain, "×")


def run(report: Report) -> None:
    _short_routes(report)
    _cheap_far_away(report)
    for size in (512, 1024):
        costs = terrain.costs(size)
        queries, nav = terrain.long_routes(costs), ow.Navigator(ow.World.from_costs(costs))
        scipy = peers.scipy_dijkstra(peers.grid_graph(costs), lambda cell, size=size: cell[1] * size + cell[0])
        for start, goal in queries[:5]:
            assert math.isclose(nav.route(start, goal, "astar").cost, scipy(start, goal), rel_tol=1e-9)
        exact = partial(nav.route, algorithm="astar")
        ours, w9 = side_by_side([lambda *query, exact=exact: exact(*query).cells, peers.w9_astar(costs)], queries)
        report.row(f"A* at {size}², long routes", ours * 1000, "ms")
        report.row(f"A* at {size}² against w9-pathfinding", w9 / ours, "×", at_least=5 if size == 1024 else 2.5)
        first, theirs = cold_seconds(costs, queries[0])
        report.row(f"From an array of {size}² to the first long route", first * 1000, "ms")
        report.row("  its speed against w9-pathfinding's", theirs / first, "×")
        report.row(f"A* at {size}² against tcod", mean_seconds(peers.tcod_astar(costs), queries, 1) / ours, "×")
        report.row(f"A* at {size}² against SciPy's Dijkstra", mean_seconds(scipy, queries, 1) / ours, "×")
    small, large = (
        mean_seconds(ow.Navigator(ow.World.flat(size, size)).route, [((9, 9), (12, 9))] * 1000) for size in (32, 2048)
    )
    report.row("Three steps at 32²", small * 1e6, "µs")
    report.row("Three steps at 2048² against 32²", large / small, "×", at_most=1.5)
