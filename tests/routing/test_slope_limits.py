"""max_up, max_down and max_cross: limits that depend on the heading, and steps that go one way."""

import math
import pickle

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import orbway as ow
from orbway import MoverState, Status, Walker
from tests.routing.reference import TOLERANCE, Reference
from tests.routing.test_lazy_planet import across_seam, earth, local_reference, seam_region
from tests.routing.worlds import ALGORITHMS, WALKERS, blobs, path
from tests.simulation.crowds import all_arrived, cell, finish, journey

CART = Walker(max_up=math.radians(10))
LIMITED = ["cart", "tractor", "crawler"]


def plane(degrees, toward=0.0, size=24):
    """It rises toward a bearing, in degrees from +x."""
    y, x = np.mgrid[:size, :size]
    along = x * math.cos(math.radians(toward)) + y * math.sin(math.radians(toward))
    return ow.World.flat(size, size, heights=along * math.tan(math.radians(degrees)))


def terrace(rise=0.5):
    """From x = 20 the ground is higher, by a step that a cart can only go down."""
    return ow.World.flat(40, 6, heights=np.tile(rise * (np.arange(40) >= 20), (6, 1)))


def hills(seed, shape, relief):
    random = np.random.default_rng(seed)
    heights = relief * blobs(random, shape, 12)
    if len(shape) == 3:
        return ow.World.planet(2 * shape[1] / math.pi, shape[1], heights=heights), random
    return ow.World.flat(*shape[::-1], heights=heights), random


def moves(world, walker, x, y):
    return {(edge.target[0] - x, edge.target[1] - y) for edge in ow.Navigator(world, walker).neighbors((x, y))}


def test_a_walker_zigzags_up_what_it_cannot_climb_straight():
    nav = ow.Navigator(plane(13), CART)
    assert (np.abs(np.diff(nav.route((2, 10), (12, 10)).cells[:, :2], axis=0)) == 1).all()
    assert set(nav.route((12, 10), (2, 10)).cells[:, 1].tolist()) == {10}


def test_limits_are_inclusive_and_max_step_is_exempt():
    assert (1, 0) in moves(plane(10), CART, 5, 5)
    assert (1, 0) not in moves(plane(10.001), CART, 5, 5)
    assert ow.Navigator(terrace(), Walker(max_up=0, max_cross=0, max_step=0.5)).reachable((0, 0), (39, 5))


def test_max_cross_keeps_a_walker_near_the_fall_line_also_on_the_edge_of_the_map():
    assert moves(plane(20), Walker(max_cross=0), 5, 5) == {(1, 0), (-1, 0)}
    assert moves(plane(20), Walker(max_cross=math.radians(15)), 0, 5) == {(1, -1), (1, 0), (1, 1)}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_query_knows_that_a_step_goes_one_way(algorithm):
    nav, low, high = ow.Navigator(terrace(), CART), (0, 2), (39, 2)
    assert nav.route(high, low, algorithm)
    assert nav.route(low, high, algorithm).status is Status.UNREACHABLE
    assert (nav.reachable(high, low), nav.reachable(low, high)) == (True, False)
    assert path(nav.route(low, high, algorithm, partial=True).cells)[-1] == (19, 2, 0)
    assert path(nav.nearest((19, 2), [(21, 2), low], algorithm).cells)[-1] == (*low, 0)
    assert np.isfinite(nav.cost_matrix([low, high])).tolist() == [[True, False], [True, True]]
    assert np.isfinite(nav.cost_field(high).costs).sum() == 120
    assert np.isfinite(nav.cost_field(high, direction="from").costs).all()
    assert set(nav.islands()[2, [0, 39]].tolist()) == {1, 2}


@pytest.mark.parametrize("toward", [0, 20, 45, 110])
@pytest.mark.parametrize("limit", ["max_up", "max_down", "max_cross"])
def test_no_shortcut_on_a_plane_is_steeper_than_the_limit(limit, toward):
    nav, shortcuts = ow.Navigator(plane(13, toward), Walker(**{limit: math.radians(10)})), 0
    for route in filter(None, nav.routes(*np.random.default_rng(0).integers(24, size=(2, 60, 2)))):
        x, y = np.diff(route.waypoints[:, :2], axis=0).T
        turn = np.arctan2(y, x) - math.radians(toward)
        share = {"max_up": np.cos(turn), "max_down": -np.cos(turn), "max_cross": np.abs(np.sin(turn))}[limit]
        assert (share * math.tan(math.radians(13)) <= math.tan(math.radians(10)) + 1e-6).all()
        shortcuts += np.count_nonzero(x * y * (np.abs(x) - np.abs(y)))
    assert shortcuts or limit == "max_cross"


@pytest.mark.parametrize("shape", [(40, 330), (6, 49, 49)], ids=["flat", "planet"])
@pytest.mark.parametrize("kind", LIMITED)
def test_long_routes_over_hills_agree_with_the_reference(kind, shape):
    world, random = hills(0, shape, 2.5)
    nav, reference, found = ow.Navigator(world, WALKERS[kind]), Reference(world, WALKERS[kind]), 0
    both_ways = (reference.edges * reference.edges.T) > 0
    groups = connected_components(both_ways)[1][reference.walkable]
    islands = nav.islands().ravel()[reference.walkable]
    assert islands.max() == len(np.unique(groups)) == len(np.unique(np.c_[islands, groups], axis=0))
    for start in random.choice(reference.cells[reference.walkable], 6):
        costs = reference.field([start], "from")
        farthest = np.argsort(np.where(costs < math.inf, costs, -1))[[-1, -30]]
        for node in [*farthest, *random.choice(np.flatnonzero(reference.walkable), 5)]:
            route = nav.route(start, reference.cells[node])
            assert bool(route) == nav.reachable(start, reference.cells[node]) == (costs[node] < math.inf)
            if route:
                assert route.cost <= 1.05 * costs[node]
                reference.walk(route)
                found += len(route.cells) > 64
    assert found


@pytest.mark.parametrize("kind", LIMITED)
def test_shortcuts_over_hills_take_only_legal_steps(kind):
    world, random = hills(1, (40, 40), 2)
    nav, reference = ow.Navigator(world, WALKERS[kind]), Reference(world, WALKERS[kind])
    routes = list(filter(None, nav.routes(*random.integers(40, size=(2, 15, 2)))))
    assert sum(len(route.waypoints) for route in routes) < 0.7 * sum(len(route.cells) for route in routes)
    for route in routes:
        reference.leg_costs(route.waypoints, route)


def test_a_lazy_planet_has_the_same_limits():
    walker = Walker(cut_corners=True, slope_rule="horn", max_slope=0.5, max_up=0.2, max_cross=0.35)
    world, (start, _) = earth(), across_seam(4)
    reference = local_reference(world, seam_region(30), walker)
    field = ow.Navigator(world, walker).cost_field(start, 20, direction="from")
    expected = reference.field([start], "from")
    assert np.count_nonzero(expected <= 20) > 100
    np.testing.assert_allclose(field.cost_at(reference.cells), np.where(expected <= 20, expected, math.inf), TOLERANCE)


def test_a_mover_is_stuck_below_a_one_way_step_until_it_is_levelled():
    sim = journey(terrace(), (15, 2), (25, 2), speed=10, walker=CART)
    sim.step(30)
    assert sim.movers.states[0] == MoverState.STUCK
    sim.world.set_ground(np.ones(sim.world.shape, bool), 0)
    sim.step(200)
    assert all_arrived(sim)


def test_a_mover_stops_when_a_step_ahead_comes_to_go_one_way():
    sim = journey(terrace(0), (15, 2), (25, 2), speed=10, walker=CART)
    sim.step(3)
    sim.world.set_ground(np.ones(sim.world.shape, bool), terrace().ground())
    sim.step(90)
    assert sim.movers.states[0] == MoverState.STUCK
    assert cell(sim)[0] < 20


def test_a_crowd_takes_only_legal_steps_and_goes_on_alike_after_a_save(tmp_path):
    world, random = hills(2, (30, 30), 2)
    reference = Reference(world, WALKERS["crawler"])
    goal = reference.cells[np.argmax(ow.Navigator(world, reference.walker).islands().ravel() == 1)]
    starts = random.choice(reference.cells[reference.field([goal]) < math.inf], 30)
    sim = journey(world, starts, goal, speed=6, walker=reference.walker)
    sim.step(20)
    ow.save(sim, tmp_path / "crowd.orbway")
    copies = ow.load(tmp_path / "crowd.orbway"), pickle.loads(pickle.dumps(sim))
    trail = finish(sim)
    assert all_arrived(sim)
    assert all(np.array_equal(finish(copy), trail) for copy in copies)
    nodes = reference.nodes(trail.reshape(-1, 3)).reshape(len(trail), -1)
    moved = nodes[1:] != nodes[:-1]
    assert reference.edges[nodes[:-1][moved], nodes[1:][moved]].all()


@pytest.mark.parametrize("limit", ["max_up", "max_down", "max_cross"])
def test_a_limit_in_degrees_is_refused_with_the_remedy(limit):
    with pytest.raises(ow.OrbwayError, match=rf"{limit} is 20, but slopes are radians"):
        Walker(**{limit: 20})
