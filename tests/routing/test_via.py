"""Routes through stops."""

import math
import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import Status
from tests.routing.worlds import drawn


@pytest.mark.parametrize("algorithm", ["hpa", "astar", "any_angle"])
def test_a_route_passes_its_stops_in_order_and_keeps_them_when_smoothed(algorithm):
    nav, stops = ow.Navigator(ow.World.flat(20, 9)), [(0, 0), (12, 5), (8, 2), (16, 8)]
    route = nav.route(stops[0], stops[-1], algorithm, via=stops[1:-1])
    assert route.waypoints[:, :2].tolist() == [list(stop) for stop in stops]
    assert route.smooth_cost == pytest.approx(13 + 5 + 10)
    assert route.cost == pytest.approx(sum(leg.cost for leg in route.legs))
    assert [tuple(leg.cells[-1, :2]) for leg in route.legs] == stops[1:]
    assert np.abs(np.diff(route.cells, axis=0)).max(axis=1).tolist() == [1] * (len(route.cells) - 1)
    assert route.sample(1)[[13, 18, 28], :2] == pytest.approx(np.array(stops[1:]))
    again = pickle.loads(pickle.dumps(route))
    assert (again.waypoints == route.waypoints).all()
    assert len(again.legs) == 3


def test_without_stops_a_route_is_its_own_leg():
    nav = ow.Navigator(drawn("..."))
    route = nav.route((0, 0), (2, 0))
    assert route.legs == (route,)
    assert [leg.cost for leg in nav.route((0, 0), (2, 0), via=[]).legs] == [2]
    assert [leg.cost for leg in nav.route((0, 0), (2, 0), via=[(0, 0), (1, 0), (1, 0)]).legs] == [0, 1, 0, 1]


def test_the_legs_tell_which_stop_is_out_of_reach():
    route = ow.Navigator(drawn("...#.")).route((0, 0), (0, 0), via=[(2, 0), (4, 0), (1, 0)])
    assert [leg.status for leg in route.legs] == [Status.FOUND, Status.UNREACHABLE, Status.UNREACHABLE, Status.FOUND]
    assert (route.status, route.cost, route.smooth_cost) == (Status.UNREACHABLE, math.inf, math.inf)
    assert len(route.cells) == len(route.waypoints) == len(route.sample(1)) == 0


@pytest.mark.parametrize(("option", "status"), [("partial", Status.PARTIAL), ("adjacent", Status.FOUND)])
def test_a_leg_that_ends_short_is_followed_from_there(option, status):
    route = ow.Navigator(drawn("#...#")).route((2, 0), (0, 0), via=(4, 0), **{option: True})
    assert (route.status, route.cells[:, 0].tolist()) == (status, [2, 3, 2, 1])


def test_a_boat_keeps_to_the_surface_through_its_stops():
    route = ow.Navigator(drawn("~~~~"), ow.Walker(boat=True)).route((0, 0), (1, 0), via=[(3, 0)])
    assert route.sample(0.5)[:, 2] == pytest.approx([route.legs[0].elevations[0]] * 11)


def test_stops_work_on_a_lazy_planet():
    route = ow.Navigator(ow.World.planet(1e6, 10**6)).route((0, 99, 99), (0, 120, 99), via=[(0, 110, 120)])
    assert route.waypoints[:, 1:3].tolist() == [[99, 99], [110, 120], [120, 99]]


def test_a_stop_off_the_map_is_named():
    with pytest.raises(ow.OrbwayError, match="via"):
        ow.Navigator(drawn("..")).route((0, 0), (1, 0), via=[(5, 5)])
