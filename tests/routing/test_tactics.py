"""Raycasts, cells that are blocked for one query, and even widths."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import orbway as ow
from orbway import Status
from tests.routing.reference import TOLERANCE
from tests.routing.test_against_reference import check_through_edits
from tests.routing.worlds import ALGORITHMS, drawn, path, random_scene


def test_a_ray_stops_before_what_is_in_its_way():
    world = drawn("..m..#..", "........")
    nav = ow.Navigator(world)
    assert nav.raycast((0, 0), (4, 0)) == (True, (4, 0, 0), pytest.approx(4.7))
    assert nav.raycast((0, 0), (7, 0)) == nav.raycast((0, 0), (5, 0)) == (False, (4, 0, 0), pytest.approx(4.7))
    assert nav.raycast((1, 0), (1, 0)) == (True, (1, 0, 0), 0)
    assert nav.raycast((5, 0), (7, 0)) == (False, None, math.inf)
    assert nav.raycast((0, 0), (0, 0, 1)) == (False, (0, 0, 0), 0)
    assert nav.raycast((0, 0), (1, 0, 1)) == (False, (1, 0, 0), 1)
    assert nav.raycast((0, 0), (4, 0), blocked=(2, 0)) == (False, (1, 0, 0), 1)
    world.add_fence((0, 0), (1, 0))
    assert not nav.raycast((0, 0), (4, 0))


@pytest.mark.parametrize("size", [(40, 40), 12], ids=["flat", "planet"])
def test_rays_agree_with_the_reference(size):
    scene, walker = random_scene(2, size, relief=0, clutter=0.02), ow.Walker(avoid={"fire": 3})
    scene.world.add_zone("fire", scene.cells(scene.patches(0.3), 0))
    nav, reference, clear = ow.Navigator(scene.world, walker), scene.reference(walker), []
    for a, b in scene.random.choice(np.flatnonzero(reference.walkable), (60, 2), replace=False):
        if scene.world.is_planet and scene.grid.distance(a, b) > 3 * scene.world.radius:
            continue
        nodes, lengths = scene.grid.crossed(a, b)
        reached = 1 + np.argmin(np.append(reference.steps[nodes[:-1], nodes[1:]] > 0, False))
        ray = nav.raycast(reference.cell(a), reference.cell(b))
        if scene.world.is_planet and not ray and {*ray.cell[1:3]} <= {0, size - 1}:
            # No step leads straight over the corner of the cube, where the reference takes either side.
            continue
        assert (ray.clear, ray.cell) == (reached == len(nodes), reference.cell(nodes[reached - 1]))
        if ray:
            assert ray.cost == pytest.approx(lengths @ reference.cell_costs[nodes] / 10, rel=TOLERANCE)
        clear.append(ray.clear)
    assert 3 < sum(clear) < len(clear) - 3


def test_rays_in_a_lazy_world_and_those_that_are_refused():
    nav = ow.Navigator(ow.World.planet(6_371_000, 10_000_000, memory_budget=1 << 25))
    ray = nav.raycast((0, 5_000_000, 5_000_000), (0, 5_000_300, 5_000_000))
    assert ray == (True, (0, 5_000_300, 5_000_000, 0), pytest.approx(300 * nav.world.cell_size))
    with pytest.raises(ow.LimitError, match="memory_budget"):
        nav.raycast(ow.LatLon(0, 0), ow.LatLon(0, 10))
    with pytest.raises(ow.InvalidValueError, match="opposite"):
        nav.raycast(ow.LatLon(0, 0), ow.LatLon(0, 180))


@pytest.mark.parametrize("size", [(220, 24), 17], ids=["flat", "planet"])
def test_blocked_cells_give_the_route_that_walls_would(size):
    scene = random_scene(6, size, clutter=0.02, links=2)
    nav, reference, found = ow.Navigator(scene.world), scene.reference(), 0
    for algorithm in [*ALGORITHMS, "any_angle"] * 3:
        start, goal = scene.pick(reference, 2)
        before = nav.route(start, goal, algorithm)
        blocked = np.concatenate([scene.pick(reference, 40), before.cells[3:-3:7]])
        route, walled = nav.route(start, goal, algorithm, blocked=blocked), pickle.loads(pickle.dumps(scene.world))
        walled.add_zone("wall", blocked)
        expected = ow.Navigator(walled, ow.Walker(avoid={"wall": None})).route(start, goal, algorithm)
        assert path(nav.route(start, goal, algorithm).cells) == path(before.cells)
        nav.route(start, goal, blocked=[goal])
        scene.edit()
        assert (route.status, path(route.waypoints)) == (expected.status, path(expected.waypoints))
        assert path(route.cells) == path(expected.cells)
        found += bool(route)
    assert found > 3


def test_blocked_goes_with_the_other_options_and_edits_nothing():
    world = ow.World.flat(7, 1)
    nav, version = ow.Navigator(world), world._store.version
    assert nav.route((0, 0), (6, 0), blocked=(3, 0)).status is Status.UNREACHABLE
    assert nav.route((0, 0), (6, 0), blocked=(0, 0)).status is Status.START_BLOCKED
    assert nav.route((0, 0), (6, 0), blocked=(3, 0), partial=True).cost == 2
    assert nav.route((0, 0), (6, 0), blocked=(6, 0), adjacent=True).cost == 5
    assert nav.route((0, 0), (6, 0), blocked=[]).cost == 6
    assert nav.nearest((2, 0), [(0, 0), (6, 0)], blocked=np.arange(7)[None] == 1).cost == 4
    assert [bool(route) for route in nav.routes((0, 0), [(2, 0), (6, 0)], blocked=(3, 0))] == [True, False]
    assert world._store.version == version
    with pytest.raises(ow.OutOfBoundsError, match="blocked"):
        nav.route((0, 0), (6, 0), blocked=(7, 0))


def test_threads_dont_see_each_others_blocked_cells():
    nav = ow.Navigator(ow.World.flat(40, 1))
    with ThreadPoolExecutor(3) as pool:
        costs = pool.map(lambda x: nav.route((0, 0), (39, 0), partial=True, blocked=(x, 0)).cost, range(1, 40))
    assert list(costs) == list(range(39))


def test_cells_are_blocked_in_a_lazy_world():
    nav, ends = ow.Navigator(ow.World.planet(1e6, 10**6, memory_budget=1 << 25)), ((0, 500, 500), (0, 520, 500))
    straight = nav.route(*ends)
    for u in (505, 515):
        route = nav.route(*ends, blocked=[(0, u, v) for v in range(495, 506)])
        assert abs(route.cells[route.cells[:, 1] == u, 2] - 500).min() > 5
    assert nav.route(*ends).cost == straight.cost


@pytest.mark.parametrize("width", [2, 4, 6])
def test_an_even_square_reaches_farther_toward_high_x_and_y(width):
    world = ow.World.flat(20, 20)
    world.paint((10, 10), ow.Tile.WALL)
    nav, near, far = ow.Navigator(world, ow.Walker(width=width)), width // 2 - 1, width // 2
    expected = np.zeros(world.shape, bool)
    expected[near : 20 - far, near : 20 - far] = True
    expected[10 - far : 11 + near, 10 - far : 11 + near] = False
    assert np.array_equal(nav.is_walkable(), expected)
    assert nav.why_blocked((9, 9)) == f"a wall, too close for a walker {width} cells wide"
    assert nav.route((near, 10), (10, 10), adjacent=True).cells[-1, 0] == 9 - far
    assert nav.route((19 - far, 10), (10, 10), adjacent=True).cells[-1, 0] == 11 + near


@pytest.mark.parametrize("size", [(35, 33), 17], ids=["flat", "planet"])
def test_an_even_width_agrees_with_the_reference(size):
    scene, walker = random_scene(8, size, relief=0.1, clutter=0.005), ow.Walker(width=4)
    check_through_edits(scene, walker)
    nav, reference = ow.Navigator(scene.world, walker), scene.reference(walker)
    for start, goal in scene.pick(reference, 20).reshape(10, 2, -1):
        best = reference.field([start], "from")[reference.nodes(reference.beside(goal))].min(initial=math.inf)
        assert nav.route(start, goal, "astar", adjacent=True).cost == pytest.approx(best, rel=TOLERANCE)


def test_a_goal_is_not_touched_across_a_fence():
    world = drawn("...../..#../.....")
    world.add_fence([(1, y) for y in range(2)], [(2, y) for y in range(2)])
    assert path(ow.Navigator(world).route((0, 1), (2, 1), adjacent=True).cells)[-1] == (2, 2, 0)


def test_why_blocked_names_a_fence_under_a_wide_walker():
    world = ow.World.flat(7, 7)
    world.add_fence((3, 3), (4, 3))
    assert ow.Navigator(world, ow.Walker(width=3)).why_blocked((3, 3)).startswith("a fence")
