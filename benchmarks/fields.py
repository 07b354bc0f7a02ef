"""Cost fields and matrices, and the first answers on a small map."""

import importlib.util
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.sparse.csgraph import dijkstra
from skimage.graph import MCP_Geometric

import orbway as ow
from benchmarks import peers, terrain
from benchmarks.report import Report, mean_seconds, side_by_side


def _friction(report: Report, decades: int) -> None:
    random, friction = np.random.default_rng(0), terrain.friction(1024, decades)
    goals = [(tuple(cell),) for cell in random.integers(0, 1024, (5, 2)).tolist()]
    nav, skimage = ow.Navigator(ow.World.from_friction(friction)), MCP_Geometric(friction.astype(float))

    def skimage_field(goal: tuple[int, ...]) -> np.ndarray:
        return skimage.find_costs([goal[::-1]])[0]

    np.testing.assert_allclose(nav.cost_field(*goals[0]).costs, skimage_field(*goals[0]), rtol=2e-4)
    ours = mean_seconds(lambda goal: nav.cost_field(goal, threads=1).costs, goals)
    name = f"A field of friction from 1 to {10**decades:,} against MCP_Geometric"
    report.row(name, mean_seconds(skimage_field, goals) / ours, "×", at_least=4)


def _any_angle(report: Report) -> None:
    hills = gaussian_filter(np.random.default_rng(0).standard_normal((1024, 1024)), 8)
    hills /= hills.std()
    friction, goals = 10 ** np.clip(0.5 + hills / 4, 0, 1), [((500, 400),), ((90, 870),)]
    grounds = {
        "level ground": (ow.Navigator(ow.World.flat(1024, 1024)), np.ones_like(friction)),
        "friction from 1 to 10": (ow.Navigator(ow.World.from_friction(friction)), 1 / friction),
        "hills, with Tobler": (
            ow.Navigator(ow.World.flat(1024, 1024, heights=2 * hills), ow.Walker(slope_cost=ow.TOBLER)),
            None,
        ),
    }
    has_peer = importlib.util.find_spec("skfmm") is not None
    if not has_peer:
        print("  scikit-fmm is absent, so the comparison with it is skipped")
    for name, (nav, speed) in grounds.items():
        ours = _field_seconds(nav, goals, True)
        report.row(
            f"An any-angle field on {name}, against the grid's",
            ours / _field_seconds(nav, goals, False),
            "×",
            at_most=2,
        )
        if has_peer and speed is not None:
            np.testing.assert_allclose(
                nav.cost_field(*goals[0], any_angle=True).costs, _marched(*goals[0], speed), rtol=0.03, atol=10
            )
            theirs = mean_seconds(_marched, [(goal, speed) for (goal,) in goals])
            report.row("  its speed against scikit-fmm's travel_time", theirs / ours, "×", at_least=2)


def _field_seconds(nav: ow.Navigator, goals: list[tuple[tuple[int, int]]], any_angle: bool) -> float:
    return mean_seconds(lambda goal: nav.cost_field(goal, any_angle=any_angle, threads=1).costs, goals)


def _marched(goal: tuple[int, int], speed: np.ndarray) -> np.ndarray:
    import skfmm

    front = np.ones_like(speed)
    front[goal[::-1]] = 0
    return skfmm.travel_time(front, speed)


def _from_the_array(report: Report) -> None:
    friction = terrain.friction(2048, 1)

    def field(threads: int) -> Callable[..., object]:
        return lambda goal: ow.Navigator(ow.World.from_friction(friction)).cost_field(goal, threads=threads).costs

    calls = field(1), field(2), partial(peers.dijkstra3d_field, friction)
    alone, shared, theirs = side_by_side(calls, [((700, 900),)])
    report.row("A field over 2048² friction from the array, on two threads", shared * 1000, "ms")
    report.row("  against dijkstra3d", theirs / shared, "×", at_least=2)
    report.row("  on one thread", theirs / alone, "×")


def _matrix(report: Report) -> None:
    costs = terrain.costs(1024)
    nav, places = ow.Navigator(ow.World.from_costs(costs)), [start for start, _ in terrain.long_routes(costs)]
    row = mean_seconds(partial(nav.cost_matrix, threads=1), [(places,)], 2) / len(places)
    report.row("A row of a 60 × 60 matrix at 1024², on one thread", row / report.W, "W", at_most=1.5)


def _small_map(report: Report) -> None:
    random, costs = np.random.default_rng(0), np.maximum(terrain.costs(512)[:50, :80], 10)
    costs[random.random(costs.shape) < 0.15] = 0
    nav = ow.Navigator(ow.World.from_costs(costs))
    open_cells, turns = np.argwhere(nav.islands() == 1)[:, ::-1], []
    for start in random.choice(open_cells, 200):
        near = open_cells[np.isin(np.abs(open_cells - start).max(axis=1), range(1, 7))]
        turns.append((tuple(start.tolist()), list(map(tuple, random.choice(near, 10, replace=False).tolist()))))
    calls = (lambda start, units: nav.cost_field(start, 6, blocked=units).cells), peers.tcod_range(costs, 6)
    ours, theirs = side_by_side(calls, turns)
    report.row("A move range round ten units at 80 × 50", ours * 1e6, "µs")
    report.row("  against tcod's time", ours / theirs, "×", at_most=2)
    pairs = [(a, b) for (a, _), (b, _) in zip(turns[:20], turns[20:], strict=False)]
    first = mean_seconds(lambda *ends: ow.Navigator(ow.World.from_costs(costs)).route(*ends).cells, pairs)
    report.row("From an array of 80 × 50 to its first route", first / report.W, "W", at_most=0.1)


def run(report: Report) -> None:
    costs = terrain.costs(1024)
    goals = [(goal,) for _, goal in terrain.long_routes(costs, 5)]
    nav, inward = ow.Navigator(ow.World.from_costs(costs)), peers.grid_graph(costs).T.tocsr()
    skimage = MCP_Geometric(np.where(costs == 0, np.inf, costs / 10))

    def scipy_field(goal: tuple[int, ...]) -> np.ndarray:
        return dijkstra(inward, indices=goal[1] * len(costs) + goal[0]).reshape(costs.shape)

    np.testing.assert_allclose(nav.cost_field(*goals[0]).costs, scipy_field(*goals[0]), rtol=1e-9)
    ours = mean_seconds(lambda goal: nav.cost_field(goal, threads=1).costs, goals)
    report.row("A whole field at 1024²", ours * 1000, "ms")
    report.row("The field against SciPy's Dijkstra", mean_seconds(scipy_field, goals) / ours, "×", at_least=3)
    theirs = mean_seconds(lambda goal: skimage.find_costs([goal[::-1]]), goals)
    report.row("The field against scikit-image's MCP_Geometric", theirs / ours, "×", at_least=3)
    for decades in (1, 3, 6):
        _friction(report, decades)
    _from_the_array(report)
    _matrix(report)
    _small_map(report)
    _any_angle(report)
