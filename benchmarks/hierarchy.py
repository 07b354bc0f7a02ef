"""HPA* on flat maps: speed, excess over the optimum, and the cost of staying current."""

import numpy as np

import orbway as ow
from benchmarks import peers, roads, terrain
from benchmarks.report import Report, mean_seconds, seconds, side_by_side
from benchmarks.terrain import Grid, Query


def excess(nav: ow.Navigator, queries: list[Query]) -> np.ndarray:
    """Per cent over the optimum."""
    return np.array([100 * (nav.route(*query).cost / nav.route(*query, "astar").cost - 1) for query in queries])


def route_seconds(nav: ow.Navigator, queries: list[Query]) -> float:
    return mean_seconds(lambda start, goal: nav.route(start, goal).cells, queries, passes=10)


def _race(costs: Grid) -> tuple[ow.Navigator, list[Query], list[Query], float, float]:
    """A navigator, timed routes and others, and its seconds and w9's. Landmarks come with use, so others come first."""
    queries, nav = terrain.long_routes(costs, 300), ow.Navigator(ow.World.from_costs(costs))
    queries, others = queries[: 60 if len(costs) <= 1024 else 20], queries[60:]
    for query in others:
        nav.route(*query)
    ours = route_seconds(nav, queries)
    w9 = mean_seconds(peers.w9_astar(costs), queries, 3 if len(costs) <= 1024 else 1)
    return nav, queries, others, min(ours, route_seconds(nav, queries)), w9


def _new_seeds(report: Report) -> None:
    races = [_race(terrain.generated_costs(1024, seed))[3:] for seed in (101, 102, 103)]
    speeds = [w9 / ours for ours, w9 in races]
    report.row("HPA* on three generated grids of 1024² against w9-pathfinding: best", max(speeds), "×")
    report.row("The worst of those", min(speeds), "×", at_least=200)


def _long_routes(report: Report, size: int, target: int, checked: int) -> None:
    nav, queries, others, ours, w9 = _race(terrain.costs(size))
    report.row(f"HPA* at {size}², long routes", ours * 1000, "ms")
    report.row(f"HPA* at {size}² against w9-pathfinding", w9 / ours, "×", at_least=target)
    over = excess(nav, others[:checked])
    report.row(f"Mean excess at {size}²", over.mean(), "%", at_most=0.25)
    report.row(f"Worst excess at {size}²", over.max(), "%", at_most=3)
    smoothing = mean_seconds(lambda start, goal: nav.route(start, goal).waypoints, queries) - ours
    report.row(f"Smoothing a long route at {size}²", smoothing * 1000, "ms")


def _edit(world: ow.World, costs: Grid, random: np.random.Generator, kind: str, ends: set) -> float:
    """Change one cell that no query starts or ends in, and give the time that it took."""
    while True:
        x, y = random.integers(len(costs), size=2).tolist()
        if (costs[y, x] == 0) == (kind == "opened") and (x, y) not in ends:
            costs[y, x] = {"dearer": 40, "cheaper": 8, "walled": 0, "opened": 10}[kind]
            return seconds(lambda x=x, y=y: world.set_cost((x, y), costs[y, x]))


def _edits(report: Report, costs: Grid, queries: list[Query]) -> None:
    costs, random = costs.copy(), np.random.default_rng(0)
    world, ends = ow.World.from_costs(costs), {end for query in queries for end in query}
    nav = ow.Navigator(world)
    nav.route(*queries[0])
    times: dict[str, list[float]] = {"dearer": [], "cheaper": [], "walled": [], "opened": []}
    # A machine's pace can change within a run, so W is taken again among these.
    w9, yardsticks = peers.w9_astar(costs), []
    for index in range(250):
        if index % 50 == 25:
            yardsticks.append(mean_seconds(w9, queries, 1))
        for kind, taken in times.items():
            editing = _edit(world, costs, random, kind, ends)
            taken.append(editing + seconds(lambda index=index: nav.route(*queries[index % len(queries)]).cells))
    for kind, taken in times.items():
        report.row(
            f"One cell {kind} and the next long route, median",
            np.median(taken) / np.median(yardsticks),
            "W",
            at_most=0.06,
        )
    edited, fresh = side_by_side([nav.route, ow.Navigator(ow.World.from_costs(costs)).route], queries, 10)
    report.row("Queries after 1,000 edits against a fresh build", edited / fresh, "×", at_most=1.5)


def _unreachable(report: Report, costs: Grid, queries: list[Query]) -> None:
    cut = costs.copy()
    cut[:, len(cut) // 2] = 0
    across = [(a, b) for a, b in queries if (a[0] - len(cut) // 2) * (b[0] - len(cut) // 2) < 0]
    whole, halved = ow.Navigator(ow.World.from_costs(costs)), ow.Navigator(ow.World.from_costs(cut))
    assert all(halved.route(*query).status is ow.Status.UNREACHABLE for query in across)
    ratio = route_seconds(halved, across) / route_seconds(whole, across)
    report.row("An unreachable goal against a reachable one", ratio, "×", at_most=1)


def _threads(report: Report, nav: ow.Navigator, costs: Grid) -> None:
    starts, goals = map(np.array, zip(*terrain.long_routes(costs, 2000), strict=True))
    one, two = (mean_seconds(nav.routes, [(starts, goals, "hpa", threads)], passes=5) for threads in (1, 2))
    report.row("Two threads against one", one / two, "×", at_least=1.7)


def _contraction_hierarchy(report: Report, costs: Grid, queries: list[Query]) -> None:
    graph, built = peers.grid_graph(costs), []
    report.row("routingkit-cch: set-up", seconds(lambda: built.append(peers.ContractionHierarchy(graph, 512))), "s")
    report.row("routingkit-cch: long routes", mean_seconds(built[0].router(), queries) * 1000, "ms")
    updates = [seconds(built[0].update_of(start)) for start, _ in queries]
    report.row("routingkit-cch: one cell dearer, median", np.median(updates) * 1000, "ms")


def _roads(report: Report) -> None:
    for family in roads.FAMILIES:
        over, work = [], np.zeros(2)
        for contrast in roads.CONTRASTS:
            world, mask = roads.road_map(family, contrast)
            nav = ow.Navigator(world)
            for among in (mask, np.ones_like(mask)):
                both = [nav.routes(*roads.ends(world, among, 200), algorithm) for algorithm in ("hpa", "astar")]
                over.append([100 * (quick.cost / exact.cost - 1) for quick, exact in zip(*both, strict=True)])
                work += [sum(route.expanded for route in routes) for routes in both]
        report.row(f"Thin roads, {family}: mean excess of the worst map", np.mean(over, 1).max(), "%", at_most=0.5)
        report.row(f"Thin roads, {family}: worst excess", np.max(over), "%", at_most=5)
        report.row(f"Thin roads, {family}: expansions against A*'s", 100 * work[0] / work[1], "%")


def run(report: Report) -> None:
    _long_routes(report, 1024, 150, 200)
    _new_seeds(report)
    _long_routes(report, 4096, 400, 40)
    costs = terrain.costs(512)
    queries, nav = terrain.long_routes(costs), ow.Navigator(ow.World.from_costs(costs))
    report.row("HPA* at 512², long routes", route_seconds(nav, queries) * 1000, "ms")
    for name, sample in (("long", terrain.long_routes(costs, 500)), ("short", terrain.routes(costs, 1.9, 48, 500))):
        over = excess(nav, sample)
        report.row(f"Mean excess at 512², {name} routes", over.mean(), "%", at_most=0.5)
        report.row(f"Worst excess at 512², {name} routes", over.max(), "%", at_most=5)
    first = mean_seconds(lambda *query: ow.Navigator(ow.World.from_costs(costs)).route(*query), queries[:1])
    report.row("From a cost array to the first answer", first / report.W, "W", at_most=10)
    _roads(report)
    _edits(report, costs, queries)
    _unreachable(report, costs, queries)
    _threads(report, nav, costs)
    _contraction_hierarchy(report, costs, queries)
