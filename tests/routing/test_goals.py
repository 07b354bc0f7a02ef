"""Goals other than one reachable cell: partial routes, adjacent ends and the nearest of many."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway import Status
from tests.routing.reference import TOLERANCE, Reference
from tests.routing.worlds import ALGORITHMS, drawn, path, random_scene

pytestmark = pytest.mark.parametrize("algorithm", ALGORITHMS)
on_random_worlds = pytest.mark.parametrize(
    ("size", "diagonals"), [((300, 20), True), ((33, 40), False), (17, True), (3, False)], ids=str
)


def scenes(size, diagonals):
    """A navigator and its reference, before and after some edits."""
    scene, walker = random_scene(2, size, range(2), clutter=0.1, links=2), ow.Walker(diagonals=diagonals)
    nav = ow.Navigator(scene.world, walker)
    for _ in range(2):
        reference = scene.reference(walker)
        start = scene.random.choice(scene.world.cell_at(nav.islands() == 1))
        yield nav, reference, start, scene.random.choice(reference.cells, 12)
        for _ in range(6):
            scene.edit()


def check_cheapest(route, reference, start, ends, costs, algorithm):
    best = costs[reference.nodes(ends)].min(initial=math.inf)
    if best == math.inf:
        assert len(route.cells) == 0
        return
    reference.walk(route)
    assert tuple(route.cells[0]) == tuple(start)
    assert tuple(route.cells[-1]) in path(ends)
    assert route.cost == pytest.approx(best, rel=TOLERANCE if algorithm == "astar" else 0.1)


@on_random_worlds
def test_partial_routes_end_at_the_cheapest_of_the_closest_cells(size, diagonals, algorithm):
    for nav, reference, start, goals in scenes(size, diagonals):
        costs = reference.field([start], "from")
        reached = np.flatnonzero(costs < math.inf)
        for goal in goals:
            across = reference.grid.distance(reached % reference.count, reference.node(goal) % reference.count)
            apart = np.hypot(across, (reference.cells[reached, -1] - goal[-1]) * nav.world.level_height)
            closest = reference.cells[reached[apart <= apart.min() * (1 + 1e-9)]]
            route = nav.route(start, goal, algorithm, partial=True)
            assert route.status is (Status.PARTIAL if apart.min() else Status.FOUND)
            check_cheapest(route, reference, start, closest, costs, algorithm)


@on_random_worlds
def test_adjacent_routes_end_at_the_cheapest_cell_beside_the_goal(size, diagonals, algorithm):
    for nav, reference, start, goals in scenes(size, diagonals):
        costs = reference.field([start], "from")
        for goal in goals:
            route = nav.route(start, goal, algorithm, adjacent=True)
            check_cheapest(route, reference, start, reference.beside(goal), costs, algorithm)


@on_random_worlds
def test_nearest_goes_to_the_cheapest_of_many_goals(size, diagonals, algorithm):
    for nav, reference, start, cells in scenes(size, diagonals):
        costs = reference.field([start], "from")
        far = reference.cells[np.argsort(np.where(costs < math.inf, costs, -1))[-400::80]]
        for goals in (cells, cells[:2], far):
            check_cheapest(nav.nearest(start, goals, algorithm), reference, start, goals, costs, algorithm)
            beside = np.concatenate([reference.beside(goal) for goal in goals])
            route = nav.nearest(start, goals, algorithm, adjacent=True)
            check_cheapest(route, reference, start, beside, costs, algorithm)


def test_nearest_means_cheapest_and_passes_over_blocked_goals(algorithm):
    nav = ow.Navigator(drawn(".X....#"))
    assert path(nav.nearest((2, 0), [(0, 0), (6, 0), (5, 0)], algorithm).cells)[-1] == (5, 0, 0)
    assert nav.nearest((2, 0), [(6, 0)], algorithm).status is Status.GOAL_BLOCKED
    assert nav.nearest((2, 0), [], algorithm).status is Status.UNREACHABLE


def test_a_route_beside_a_solid_goal_is_found(algorithm):
    nav = ow.Navigator(drawn("...#/..##"))
    route = nav.route((0, 0), (3, 0), algorithm, adjacent=True)
    assert (route.status, route.cost) == (Status.FOUND, pytest.approx(2))
    assert path(nav.route((2, 0), (3, 0), algorithm, adjacent=True).cells) == [(2, 0, 0)]


def test_a_partial_route_may_stay_at_its_start_but_not_in_a_wall(algorithm):
    nav = ow.Navigator(drawn("..#."))
    route = nav.route((1, 0), (3, 0), algorithm, partial=True)
    assert (route.status, path(route.cells), route.cost) == (Status.PARTIAL, [(1, 0, 0)], 0)
    assert nav.route((2, 0), (3, 0), algorithm, partial=True).status is Status.START_BLOCKED


@pytest.mark.parametrize("width", [3, 7])
def test_a_wide_walker_stops_where_its_square_touches_a_wall(width, algorithm):
    world = ow.World.flat(20, 9)
    world.paint((15, 4), ow.Tile.WALL)
    route = ow.Navigator(world, ow.Walker(width=width)).route((4, 4), (15, 4), algorithm, adjacent=True)
    assert path(route.cells)[-1] == (14 - width // 2, 4, 0)


@pytest.mark.parametrize("diagonals", [True, False])
@pytest.mark.parametrize("planet", [False, True])
def test_a_wide_walker_goes_to_the_cheapest_cell_where_it_touches_a_goal(planet, diagonals, algorithm):
    world = ow.World.planet(17, 17) if planet else ow.World.flat(40, 35)
    random, walker = np.random.default_rng(0), ow.Walker(width=5, diagonals=diagonals)
    walls = random.random(world.shape) < 0.005
    world.paint(walls, ow.Tile.WALL)
    nav, reference = ow.Navigator(world, walker), Reference(world, walker)
    for start in random.choice(reference.cells[reference.walkable], 10):
        costs = reference.field([start], "from")
        goals = np.concatenate([random.choice(world.cell_at(walls), 2), random.choice(reference.cells, 2)])
        best = [costs[reference.nodes(reference.beside(goal))].min() for goal in goals]
        assert [route.cost for route in nav.routes(start, goals, algorithm, adjacent=True)] == pytest.approx(
            best, rel=TOLERANCE
        )
        assert nav.nearest(start, goals, algorithm, adjacent=True).cost == pytest.approx(min(best), rel=TOLERANCE)
