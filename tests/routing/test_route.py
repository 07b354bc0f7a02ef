"""What a Route reports, and that it stays as it was."""

import math
import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import Status, Tile
from tests.routing.worlds import ALGORITHMS, countryside, drawn, path, random_scene

ARRAYS = ["cells", "positions", "distances", "elevations", "waypoints"]


def everything(route):
    arrays = [getattr(route, name).tolist() for name in ARRAYS]
    return route.status, route.cost, route.smooth_cost, route.length, route.climb, route.sample(0.7).tolist(), arrays


def test_lengths_are_horizontal_and_climb_adds_up_the_rises():
    world = drawn("...H", "...H", heights=[[5, 6, 5.5, 5.5]], cell_size=2, level_height=3)
    route = ow.Navigator(world).route((0, 0, 0), (3, 0, 1))
    assert route.distances.tolist() == [0, 2, 4, 6, 6]
    assert route.elevations.tolist() == [5, 6, 5.5, 5.5, 8.5]
    assert (route.length, route.climb) == (6, 4)
    assert {type(number) for number in (route.cost, route.smooth_cost, route.length, route.climb)} == {float}
    assert np.array_equal(route.positions, world.position(route.cells))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_route_to_its_own_start_is_one_cell_and_free(algorithm):
    route = ow.Navigator(drawn("...")).route((1, 0), (1, 0), algorithm)
    assert route
    assert path(route.cells) == path(route.waypoints) == [(1, 0, 0)]
    assert route.cost == route.smooth_cost == route.length == 0
    assert route.sample(1).tolist() == [[1, 0, 0]]


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays_are_read_only_also_after_pickling(name):
    route = ow.Navigator(drawn("...")).route((0, 0), (2, 0))
    for array in (getattr(route, name), getattr(pickle.loads(pickle.dumps(route)), name)):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


@pytest.mark.parametrize("query_between", [False, True])
@pytest.mark.parametrize("size", [(40, 30), 9], ids=["flat", "planet"])
def test_routes_do_not_change_with_the_world(size, query_between):
    scene = random_scene(0, size, range(2), links=2)
    nav, ends = ow.Navigator(scene.world), scene.pick(scene.reference(), (2, 10))
    expected, unread = list(map(everything, nav.routes(*ends))), nav.routes(*ends)
    assert any(unread)
    everywhere = np.ones(scene.world.shape, bool)
    scene.world.set_ground(everywhere, 7)
    for level in scene.world.levels:
        scene.world.paint(everywhere, Tile.WALL, level=level)
    if query_between:
        assert not any(nav.routes(*ends))
    assert list(map(everything, unread)) == expected


def test_routes_and_navigators_survive_pickling():
    scene = random_scene(0, 9, range(2), links=2)
    nav, ends = ow.Navigator(scene.world, ow.Walker(height=2)), scene.pick(scene.reference(), (2, 10))
    copied_nav, copied_routes = pickle.loads(pickle.dumps((nav, nav.routes(*ends))))
    expected = list(map(everything, nav.routes(*ends)))
    assert list(map(everything, copied_routes)) == list(map(everything, copied_nav.routes(*ends))) == expected


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("goal", [(12, 9), (199, 199)], ids=["near", "far"])
def test_max_nodes_gives_the_same_route_or_none(goal, algorithm):
    nav = ow.Navigator(ow.World.from_costs(np.maximum(countryside(0, 200), 10)))
    unbounded = nav.route((0, 0), goal, algorithm)
    for max_nodes in (0, 5, unbounded.expanded // 2, unbounded.expanded - 1):
        route = nav.route((0, 0), goal, algorithm, max_nodes)
        assert (route.status, route.cost, len(route.cells)) == (Status.OUT_OF_BUDGET, math.inf, 0)
    for max_nodes in (unbounded.expanded, 10**30):
        assert path(nav.route((0, 0), goal, algorithm, max_nodes).cells) == path(unbounded.cells)


def test_a_diagonal_route_needs_no_more_budget_than_it_expands():
    nav = ow.Navigator(ow.World.flat(100, 100))
    assert nav.route((0, 0), (99, 99), "astar", max_nodes=nav.route((0, 0), (99, 99), "astar").expanded)
