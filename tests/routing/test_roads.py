"""HPA* on roads one cell wide, and where it promises to be exact."""

import numpy as np
import pytest

import orbway as ow
from benchmarks.roads import CONTRASTS, FAMILIES, ends, road_map
from tests.routing.reference import TOLERANCE, Reference
from tests.routing.worlds import countryside


@pytest.mark.parametrize("contrast", CONTRASTS)
@pytest.mark.parametrize("family", FAMILIES)
def test_hpa_is_within_half_a_percent_on_thin_roads(family, contrast):
    world, roads = road_map(family, contrast, 300)
    nav = ow.Navigator(world)
    for among in (roads, np.ones_like(roads)):
        starts, goals = ends(world, among, 60)
        exact, quick = (nav.routes(starts, goals, algorithm, threads=1) for algorithm in ("astar", "hpa"))
        excess = np.array([route.cost for route in quick]) / [route.cost for route in exact] - 1
        assert excess.min() > -1e-9
        assert excess.mean() <= 0.005
        assert excess.max() <= 0.05
    # Only between ends off the roads does A* have to flood the land.
    assert sum(route.expanded for route in quick) < 0.75 * sum(route.expanded for route in exact)


@pytest.mark.parametrize("shift", [0, 1, 7])
def test_a_diagonal_road_pays_for_no_land_at_borders_and_corners(shift):
    world = ow.World.from_costs(np.where(np.eye(300, k=shift), 1, 255))
    route = ow.Navigator(world).route((shift, 0), (shift + 290, 290))
    assert route.cost == pytest.approx(29 * 2**0.5)


@pytest.mark.parametrize("family", ["curved", "planet"])
def test_routes_on_roads_do_not_depend_on_earlier_edits(family):
    world, roads = road_map(family, 20, 200)
    nav, random, (starts, goals) = ow.Navigator(world), np.random.default_rng(0), ends(world, roads, 40)
    for _ in range(6):
        nav.routes(starts, goals)
        cells = random.choice(world.cell_at(np.ones_like(roads)), 60)
        world.set_cost(cells[:40], random.choice([0, 1, 255], 40))
        world.set_ground(cells[40:], random.choice([-0.5, 0, 0.5], 20))
        kept, fresh = (each.routes(starts, goals) for each in (nav, ow.Navigator(world)))
        assert [route.cells.tolist() for route in kept] == [route.cells.tolist() for route in fresh]


def test_hpa_is_exact_between_ends_within_64_cells_however_far_round_it_goes():
    costs = countryside(1, 200)
    costs[:170, 100] = 0
    world = ow.World.from_costs(costs)
    nav, reference = ow.Navigator(world), Reference(world, base_costs=costs.ravel())
    cells = reference.cells[reference.walkable & (reference.cells[:, 1] < 60)]
    start = cells[np.argmin(np.linalg.norm(cells - (80, 10, 0), axis=1))]
    goals = cells[(np.linalg.norm(cells - start, axis=1) <= 64) & (cells[:, 0] > 100)][::30]
    routes = nav.routes(start, goals)
    assert sum(len(route.cells) > 300 for route in routes) > 20
    best = reference.field([start], "from")[reference.nodes(goals)]
    assert [route.cost for route in routes] == pytest.approx(best, rel=TOLERANCE)
