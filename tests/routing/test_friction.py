"""Real-valued friction in steps, fields, matrices and lines."""

import math
import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import Status
from tests.routing.reference import TOLERANCE, Reference
from tests.routing.worlds import ALGORITHMS, Scene, blobs, drawn, path, random_scene


def decades(seed, shape, low, high, size=0):
    """Friction from 10 ** low to 10 ** high, in features of `size` cells or else cell by cell."""
    random = np.random.default_rng(seed)
    noise = blobs(random, shape, size) if size else random.random(shape)
    return 10 ** np.interp(noise, (noise.min(), noise.max()), (low, high))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_step_pays_the_mean_friction_of_its_two_cells(algorithm):
    nav = ow.Navigator(ow.World.from_friction([[1, 1.25, 1000]], cell_size=30))
    for ends in ([(0, 0), (2, 0)], [(2, 0), (0, 0)]):
        route = nav.route(*ends, algorithm)
        assert [route.cost, route.smooth_cost] == pytest.approx([30 * (1.125 + 500.625)] * 2)
    assert nav.cost_field((0, 0)).costs[0] == pytest.approx([0, 33.75, 15052.5])


def test_friction_multiplies_the_cost_of_the_cell_entered_and_the_slope_factor():
    world = ow.World.from_friction([[2, 5]], heights=[[0, math.tan(math.pi / 8)]])
    world.paint((1, 0), ow.Tile.BUSH)
    assert ow.Navigator(world).cost_matrix([(0, 0), (1, 0)]).ravel() == pytest.approx(
        [0, 3.5 * 1.4 * 1.5, 3.5 * 1.5, 0]
    )


def test_ladders_and_ramps_pay_friction_and_links_do_not():
    world = drawn("H....", "H>...", ".._._")
    world.add_link((2, 0, 2), (4, 0, 2), 7)
    cells = [(0, 0, 0), (0, 0, 1), (1, 0, 1), (2, 0, 2), (4, 0, 2)]
    world.set_friction(cells, [1, 3, 5, 9, 100])
    assert ow.Navigator(world).route(cells[0], cells[-1]).cost == pytest.approx(2 + 4 + 7 * math.sqrt(2) * 0.8 + 7)


@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_nobody_walks_on_nan_or_inf_or_cuts_its_corner(value):
    nav = ow.Navigator(ow.World.from_friction([[1, value], [1, 1]]))
    assert nav.route((0, 0), (1, 1)).cost == pytest.approx(2)
    assert nav.route((0, 0), (1, 0)).status is Status.GOAL_BLOCKED
    assert "friction" in nav.why_blocked((1, 0))
    nav.world.set_friction((1, 0), 1)
    assert nav.route((0, 0), (1, 1)).cost == pytest.approx(math.sqrt(2))


def test_a_boat_ignores_the_friction_under_it():
    world = drawn("~~~~")
    world.set_friction([(1, 0), (2, 0)], [50, math.nan])
    assert ow.Navigator(world, ow.Walker(boat=True)).route((0, 0), (3, 0)).cost == pytest.approx(3)


@pytest.mark.parametrize("size", [0, 12], ids=["speckled", "smooth"])
@pytest.mark.parametrize(("low", "high"), [(0, 0.3), (0, 6), (-3, 3)])
@pytest.mark.parametrize("diagonals", [True, False])
def test_fields_equal_those_of_scikit_image(diagonals, low, high, size):
    graph = pytest.importorskip("skimage.graph")
    friction, goals = decades(0, (130, 150), low, high, size), np.array([(3, 120), (77, 40)])
    expected, _ = graph.MCP_Geometric(friction, fully_connected=diagonals).find_costs(goals[:, ::-1])
    field = ow.Navigator(ow.World.from_friction(friction), ow.Walker(diagonals=diagonals)).cost_field(goals)
    np.testing.assert_allclose(field.costs, expected, rtol=2e-4)


@pytest.mark.parametrize("size", [(120, 70), 20], ids=["flat", "planet"])
def test_fields_and_matrices_over_six_decades_agree_with_the_reference(size):
    scene = random_scene(2, size, range(2), links=2)
    for level in scene.world.levels:
        everywhere = np.ones(scene.world.shape, bool)
        scene.world.set_friction(everywhere, decades(level, everywhere.shape, -2, 4, 5), level=level)
    nav, reference = ow.Navigator(scene.world), scene.reference()
    places = scene.pick(reference, 6)
    for direction in ("to", "from"):
        field = nav.cost_field(places[:2], direction=direction)
        np.testing.assert_allclose(field.cost_at(reference.cells), reference.field(places[:2], direction), TOLERANCE)
        reference.walk(field.route(field.cells[-1]))
    expected = [reference.field([place], "from")[reference.nodes(places)] for place in places]
    np.testing.assert_allclose(nav.cost_matrix(places), expected, rtol=TOLERANCE)


@pytest.mark.parametrize("size", [0, 6], ids=["speckled", "smooth"])
@pytest.mark.parametrize(("low", "high"), [(-20, -19), (19, 20), (-6, 6), (-20, 20)])
def test_searches_stay_exact_at_the_limits_of_friction(low, high, size):
    world = ow.World.from_friction(decades(1, (40, 150), low, high, size))
    nav, reference, start = ow.Navigator(world), Reference(world), (2, 20)
    expected = reference.field([start], "from")
    np.testing.assert_allclose(nav.cost_field(start).cost_at(reference.cells), expected, rtol=TOLERANCE)
    bound = np.median(expected) * 1.001
    bounded = nav.cost_field(start, bound).cost_at(reference.cells)
    np.testing.assert_allclose(bounded, np.where(expected <= bound, expected, math.inf), rtol=TOLERANCE)
    for goal in [(5, 22), (149, 0), (140, 39), reference.cell(expected.argmax())]:
        exact, quick = (nav.route(start, goal, algorithm) for algorithm in ALGORITHMS)
        assert exact.cost == pytest.approx(expected[reference.node(goal)], rel=TOLERANCE, abs=0)
        for route in (exact, quick):
            assert path(route.cells[[0, -1], :2]) == [start, goal[:2]]
            reference.walk(route)
            assert 0 < route.smooth_cost <= 1.1 * route.cost


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_road_cheaper_than_all_earlier_friction_is_taken_at_once(algorithm):
    world = ow.World.flat(200, 60)
    nav = ow.Navigator(world)
    assert nav.route((0, 0), (199, 0), algorithm).smooth_cost == pytest.approx(199)
    road = [(x, 55) for x in range(200)]
    for friction in (0.3, 0.001, 5):
        world.set_friction(road, friction)
        best = Reference(world).cost((0, 0), (199, 0))
        assert nav.route((0, 0), (199, 0), algorithm).cost == pytest.approx(best, rel=0.02)


@pytest.mark.parametrize(("high", "size"), [(0.5, 0), (0.5, 16), (2, 0), (2, 16), (6, 0), (6, 16)])
def test_hpa_is_nearly_the_cheapest_over_friction(high, size):
    nav = ow.Navigator(ow.World.from_friction(decades(3, (200, 200), 0, high, size)))
    starts, goals = np.random.default_rng(0).integers(0, 200, (2, 60, 2))
    exact, quick = (np.array([route.cost for route in nav.routes(starts, goals, name, 1)]) for name in ALGORITHMS)
    excess = quick / exact - 1
    assert excess.min() > -1e-6
    assert excess.mean() <= 0.005
    assert excess.max() <= 0.05


def test_a_line_pays_each_cells_friction_for_its_length_there():
    # Friction depends on x alone, so a line has the same share of its length in each whole column.
    columns = 1 + 0.002 * np.arange(31)
    route = ow.Navigator(ow.World.from_friction(np.tile(columns, (12, 1)), cell_size=2)).route((0, 0), (30, 11))
    assert len(route.waypoints) == 2
    assert route.smooth_cost == pytest.approx(2 * math.hypot(30, 11) * np.trapezoid(columns) / 30, rel=1e-6)


@pytest.mark.parametrize("size", [(60, 45), 17], ids=["flat", "planet"])
@pytest.mark.parametrize("high", [0.05, 0.5, 6])
def test_smoothed_costs_are_line_integrals_within_the_allowance(size, high):
    world = ow.World.planet(10, size) if isinstance(size, int) else ow.World.flat(*size)
    world.set_friction(np.ones(world.shape, bool), decades(4, world.shape, 0, high, 10))
    scene, reference = Scene(world), Reference(world)
    for route in ow.Navigator(world).routes(*scene.pick(reference, (2, 5))):
        assert route.smooth_cost == pytest.approx(reference.leg_costs(route.waypoints, route).sum(), rel=TOLERANCE)
        assert route.smooth_cost <= min(1.1 * route.cost, route.cost + len(route.waypoints) * world.cell_size)


def test_a_line_does_not_clip_the_friction_that_the_route_went_round():
    friction = np.ones((5, 9))
    friction[1:4, 3:6] = 1.7
    world = ow.World.from_friction(friction)
    route = ow.Navigator(world).route((0, 2), (8, 2))
    assert (world.friction(np.rint(route.sample(0.01)[:, :2]).astype(int)) == 1).mean() > 0.995
    assert route.smooth_cost < route.cost


def test_one_nearly_free_cell_does_not_slow_the_searches_round_it():
    friction = np.random.default_rng(0).uniform(1, 100, (200, 200))
    friction[0, 0] = 1e-20
    route = ow.Navigator(ow.World.from_friction(friction)).route((100, 100), (120, 110), "astar")
    assert route
    assert route.expanded < 5000


@pytest.mark.parametrize("any_angle", [False, True])
@pytest.mark.parametrize("friction", [0.2, 5])
def test_a_field_and_its_copy_keep_their_routes_when_the_friction_goes(friction, any_angle):
    world, road = ow.World.flat(40, 40), [(x, 5) for x in range(40)]
    world.set_friction(road, friction)
    field = ow.Navigator(world).cost_field((2, 2), any_angle=any_angle)
    cost = field.route((30, 9)).cost
    world.set_friction(road, 1)
    assert field.route((30, 9)).cost == pickle.loads(pickle.dumps(field)).route((30, 9)).cost == cost
