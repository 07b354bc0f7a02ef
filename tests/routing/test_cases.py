"""Faults that other pathfinders have shipped, each on the smallest map that shows it."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway import Status
from tests.routing.reference import Reference
from tests.routing.worlds import ALGORITHMS, drawn, path

pytestmark = pytest.mark.parametrize("algorithm", ALGORITHMS)


def test_route_goes_straight_through_a_bush_that_is_cheaper_than_a_detour(algorithm):
    route = ow.Navigator(drawn("..b../.....")).route((0, 0), (4, 0), algorithm)
    assert route.cost == pytest.approx(4.4)
    assert path(route.cells) == [(x, 0, 0) for x in range(5)]


def test_route_takes_a_cheaper_road_as_soon_as_it_appears(algorithm):
    world = drawn("......./.......")
    nav = ow.Navigator(world)
    assert nav.route((0, 0), (6, 0), algorithm).cost == pytest.approx(6)
    world.set_cost([(x, 1) for x in range(7)], 2)
    assert nav.route((0, 0), (6, 0), algorithm).cost == pytest.approx(2.2828, abs=1e-4)


def test_corners_are_not_cut_smoothed_or_not(algorithm):
    route = ow.Navigator(drawn("../#.")).route((0, 0), (1, 1), algorithm)
    assert (route.cost, route.smooth_cost) == pytest.approx((2, 2))
    assert path(route.waypoints) == [(0, 0, 0), (1, 0, 0), (1, 1, 0)]


def test_no_route_squeezes_between_two_corners(algorithm):
    assert ow.Navigator(drawn(".#/#.")).route((0, 0), (1, 1), algorithm).status is Status.UNREACHABLE


def test_route_over_open_ground_does_not_wander(algorithm):
    route = ow.Navigator(ow.World.flat(7, 5)).route((0, 2), (6, 2), algorithm)
    assert route.cost == pytest.approx(6)
    assert path(route.waypoints) == [(0, 2, 0), (6, 2, 0)]


def test_stepping_into_mud_costs_more_than_stepping_out(algorithm):
    nav = ow.Navigator(drawn(".m"))
    assert nav.route((0, 0), (1, 0), algorithm).cost == pytest.approx(1.7)
    assert nav.route((1, 0), (0, 0), algorithm).cost == pytest.approx(1.0)


def test_an_end_in_a_wall_is_a_status_and_one_off_the_map_is_an_error(algorithm):
    nav = ow.Navigator(drawn("#.."))
    assert nav.route((0, 0), (2, 0), algorithm).status is Status.START_BLOCKED
    assert nav.route((2, 0), (0, 0), algorithm).status is Status.GOAL_BLOCKED
    with pytest.raises(ow.OutOfBoundsError, match=r"start \(-1, 0\)"):
        nav.route((-1, 0), (2, 0), algorithm)


def test_a_failed_search_leaves_no_trail(algorithm):
    world = ow.World.flat(40, 40)
    world.paint([(20, y) for y in range(40)], ow.Tile.WALL)
    route = ow.Navigator(world).route((0, 0), (39, 39), algorithm)
    assert route.status is Status.UNREACHABLE
    assert not route
    assert route.cells.shape == route.waypoints.shape == route.positions.shape == route.sample(1).shape == (0, 3)
    assert route.cost == route.smooth_cost == math.inf
    assert route.length == route.climb == len(route.distances) == len(route.elevations) == 0


@pytest.mark.parametrize(("start", "goal"), [((0, 170), (0, -170)), ((80, 0), (80, 180))])
def test_routes_cross_the_date_line_and_the_pole(algorithm, start, goal):
    nav = ow.Navigator(ow.World.planet(6_371_000, 128))
    assert nav.route(ow.LatLon(*start), ow.LatLon(*goal), algorithm).cost == pytest.approx(2_267_000, abs=1000)


def test_neither_route_nor_line_enters_dear_ground(algorithm):
    world = drawn(".XXX./.....")
    route = ow.Navigator(world).route((0, 0), (4, 0), algorithm)
    assert route.cost == pytest.approx(4.8284, abs=1e-4)
    grid = Reference(world).grid
    for a, b in zip(route.waypoints, route.waypoints[1:], strict=False):
        columns, _ = grid.crossed(grid.numbers[tuple(a[:2])], grid.numbers[tuple(b[:2])])
        assert (world.move_cost(grid.columns[columns]) == 10).all()
    assert route.smooth_cost == pytest.approx(route.cost)


def test_partial_route_ends_before_a_solid_goal(algorithm):
    route = ow.Navigator(drawn("...#")).route((0, 0), (3, 0), algorithm, partial=True)
    assert route.status is Status.PARTIAL
    assert not route
    assert path(route.cells) == [(0, 0, 0), (1, 0, 0), (2, 0, 0)]


def test_a_cheap_link_that_first_leads_away_is_taken(algorithm):
    world = ow.World.flat(10, 1)
    world.add_link((0, 0), (9, 0), 0.5)
    route = ow.Navigator(world).route((2, 0), (8, 0), algorithm)
    assert route.cost == pytest.approx(3.5)
    assert route.cells[:, 0].tolist() == [2, 1, 0, 9, 8]


def test_route_does_not_depend_on_when_the_hierarchy_was_rebuilt(algorithm):
    watched, unwatched = ow.World.flat(300, 40), ow.World.flat(300, 40)
    eager, late = ow.Navigator(watched), ow.Navigator(unwatched)
    ends, random = ((0, 3), (299, 36), algorithm), np.random.default_rng(0)
    late.route(*ends)
    for _ in range(30):
        cells, cost = random.permutation(eager.route(*ends).cells[1:-1])[:5], random.choice([0, 8, 17])
        watched.set_cost(cells, cost)
        unwatched.set_cost(cells, cost)
    expected = ow.Navigator(watched).route(*ends)
    assert expected
    assert path(eager.route(*ends).cells) == path(late.route(*ends).cells) == path(expected.cells)
