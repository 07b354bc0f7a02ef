"""Any-angle routes: their speed, and their cost against the routes that are read off whole fields."""

from statistics import geometric_mean

import numpy as np

import orbway as ow
from benchmarks import games, peers, terrain
from benchmarks.report import Report, mean_seconds, side_by_side
from benchmarks.terrain import Query

_PRICED = 40


def _excess(nav: ow.Navigator, queries: list[Query]) -> float:
    """The mean, in percent."""
    shares = []
    for start, goal in queries[:: max(len(queries) // _PRICED, 1)]:
        exact = nav.route(start, goal, "astar")
        field = nav.cost_field(goal, 1.001 * exact.cost, any_angle=True)
        shares.append(nav.route(start, goal, "any_angle").cost / field.route(start).cost if exact.cost else 1.0)
    return float(100 * (np.mean(shares) - 1))


def _game_maps(report: Report) -> None:
    speeds, excesses = [], []
    for name in games.MAPS:
        costs, timed, others = games.game_map(name)
        nav = ow.Navigator(ow.World.from_costs(costs))
        for query in others:
            nav.route(*query, "any_angle")
        ours = mean_seconds(lambda start, goal, nav=nav: nav.route(start, goal, "any_angle").cells, timed, 5)
        report.row(f"{name}: an any-angle route", ours * 1e6, "µs")
        speeds.append(mean_seconds(peers.w9_astar(costs), timed, 2) / ours)
        excesses.append(_excess(nav, timed))
    report.row("Any-angle routes on game maps against w9-pathfinding", geometric_mean(speeds), "×", at_least=20)
    report.row("Their mean excess over a field's", float(np.mean(excesses)), "%", at_most=0.3)


def _cost_grid(report: Report, size: int) -> None:
    """Landmarks come with use, so the quickest of several passes counts."""
    costs = terrain.costs(size)
    nav, queries = ow.Navigator(ow.World.from_costs(costs)), terrain.long_routes(costs)
    calls = [lambda start, goal, way=way: nav.route(start, goal, way).cells for way in ("any_angle", "astar")]
    ours, exact = side_by_side(calls, queries, 5)
    report.row(f"An any-angle route on the {size}² cost grid", ours * 1000, "ms")
    report.row('Its time against that of "astar"', ours / exact, "×", at_most=2)
    report.row("Its mean excess over a field's", _excess(nav, queries), "%", at_most=0.3)


def run(report: Report) -> None:
    _game_maps(report)
    for size in (512, 1024):
        _cost_grid(report, size)
