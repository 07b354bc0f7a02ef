"""Routes on planets, and how time and memory grow with the map. Memory is read from Linux's /proc."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

import orbway as ow
from benchmarks import peers, terrain
from benchmarks.hierarchy import excess, route_seconds
from benchmarks.memory import in_new_process, resident_bytes
from benchmarks.report import Report, mean_seconds, seconds
from orbway.routing.graph._graph import has_edge, level_step, weight_to_metres
from orbway.runtime._kernels import kernel
from orbway.world._core import core_of


@kernel
def _list_steps(graph: Any, steps: np.ndarray) -> int:
    """As rows of tail, head and metres."""
    count = 0
    for tail in range(len(graph.cost)):
        for direction in range(8):
            if has_edge(graph, tail, direction):
                head, weight = level_step(graph, tail, direction, False)
                steps[count, 0], steps[count, 1] = tail, head
                steps[count, 2] = weight_to_metres(graph.layout.shape, weight)
                count += 1
    return count


def _planet_graph(nav: ow.Navigator) -> tuple[csr_array, Callable[[Any], int]]:
    """The navigator's own steps, for SciPy. The tests check them against an independent graph."""
    cache = nav._cache
    cache.update(complete=True)
    steps = np.empty((8 * cache.store.nodes, 3))
    tails, heads, weights = steps[: _list_steps(cache.tables.graph, steps)].T
    matrix = csr_array((weights, (tails.astype(np.int32), heads.astype(np.int32))), shape=(cache.store.nodes,) * 2)
    return matrix, lambda cell: core_of(nav.world).addressing.select("cell", cell).nodes.item(0)


def _mars_bytes_per_cell() -> float:
    ow.Navigator(terrain.mars(64)).route(ow.LatLon(0, 0), ow.LatLon(0, 170), "astar")
    before, nav = resident_bytes(), ow.Navigator(terrain.mars(512))
    for query in terrain.planet_routes(nav, 0, 40):
        nav.route(*query, "astar")
    return (resident_bytes() - before) / (6 * 512**2)


def _growth(size: int) -> tuple[float, float, float, float]:
    """Seconds to the first answer, of HPA* and of A*, and bytes."""
    ow.Navigator(ow.World.flat(200, 200)).route((0, 0), (199, 199))
    costs = terrain.generated_costs(size)
    queries, before, built = terrain.long_routes(costs, 20), resident_bytes(), []

    def first_answer() -> None:
        built.append(ow.Navigator(ow.World.from_costs(costs)))
        built[0].route(*queries[0])

    first, hpa = seconds(first_answer), route_seconds(built[0], queries)
    return first, hpa, mean_seconds(lambda *query: built[0].route(*query, "astar"), queries), resident_bytes() - before


def _earth(algorithm: str, kilometres: float) -> tuple[float, float, str]:
    """Seconds, peak bytes and status of a route across a cube corner of an Earth of one-metre cells."""
    hills = ow.PlanetTerrain(seed=0, radius=6_371_000)
    ow.Navigator(ow.World.planet(6_371_000, 10_000_000, heights=hills)).route((0, 9, 9), (0, 9, 200), algorithm)
    nav, found = ow.Navigator(ow.World.planet(6_371_000, 10_000_000, heights=hills)), []
    corner, half = math.degrees(math.atan(math.sqrt(0.5))), math.degrees(kilometres * 500 / 6_371_000)
    start, goal = (nav.snap(ow.LatLon(corner + offset, 45)) for offset in (-half, half))
    taken = seconds(lambda: found.append(nav.route(start, goal, algorithm)))
    return taken, resident_bytes("VmHWM"), found[0].status.name


def run(report: Report) -> None:
    nav = ow.Navigator(terrain.mars(512))
    queries = terrain.planet_routes(nav, 0, 40)
    scipy = peers.scipy_dijkstra(*_planet_graph(nav))
    assert math.isclose(nav.route(*queries[0], "astar").cost, scipy(*queries[0]), rel_tol=1e-9)
    ours = mean_seconds(lambda *query: nav.route(*query, "astar").cells, queries)
    report.row("A* on Mars at 512 cells, random pairs", ours * 1000, "ms")
    report.row("A* on Mars against SciPy's Dijkstra", mean_seconds(scipy, queries, 1) / ours, "×", at_least=15)
    report.row("Mars, searched: memory for each cell", in_new_process(_mars_bytes_per_cell), "bytes", at_most=200)

    nav = ow.Navigator(ow.generate_planet(seed=0, cells=512))
    queries = terrain.planet_routes(nav, 60, 60)
    hpa, exact = route_seconds(nav, queries), mean_seconds(lambda *query: nav.route(*query, "astar").cells, queries)
    report.row("HPA* on a generated planet of 512 cells, over 60°", hpa * 1000, "ms")
    report.row("HPA* there against our A*", exact / hpa, "×", at_least=20)
    report.row("Mean excess there", excess(nav, queries).mean(), "%", at_most=1)

    small, large = (in_new_process(_growth, size) for size in (512, 1619))
    for name, few, many in zip(("first answer", "HPA* route", "A* route", "memory"), small, large, strict=True):
        report.row(f"Ten times the cells (512² to 1619²): {name}", many / few, "×")
    report.row("A flat map with its hierarchy: memory for each cell", large[3] / 1619**2, "bytes")

    for algorithm in ("astar", "hpa"):
        for kilometres in (1, 100):
            taken, peak, status = in_new_process(_earth, algorithm, kilometres)
            report.row(f"Earth of 1 m cells, {kilometres} km by {algorithm}: {status}", taken, "s")
            report.row("  peak memory of the process", peak / 1e9, "GB", at_most=2)
