"""Fields and routes at any angle, against geometry."""

import itertools
import math
import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import Status, Tile
from tests.routing.worlds import WALKERS, drawn, fence_east_of, random_scene

Y, X = np.mgrid[-90:91, -90:91].astype(float)
RADIUS, CENTRE = np.hypot(X, Y), (90, 90)
both_directions = pytest.mark.parametrize("direction", ["to", "from"])


def worst_error(costs, truth, far=RADIUS > 50):
    return np.abs(costs[far] / truth[far] - 1).max()


def tilted(gradient, azimuth, **walker):
    heights = gradient * (X * math.cos(azimuth) + Y * math.sin(azimuth))
    return ow.Navigator(ow.World.flat(181, 181, heights=heights), ow.Walker(**walker)), heights


def test_a_field_on_level_ground_is_round():
    field = ow.Navigator(ow.World.flat(181, 181, cell_size=30)).cost_field(CENTRE, any_angle=True)
    assert worst_error(field.costs, 30 * RADIUS, RADIUS > 0) < 0.005


@pytest.mark.parametrize("goal", [(0, 32, 32), (0, 0, 0), (2, 7, 9), (5, 63, 30)])
def test_a_field_on_a_planet_follows_great_circles(goal):
    world = ow.World.planet(1000, 64)
    face, v, u = np.mgrid[:6, :64, :64]
    points = world.position(np.stack([face, u, v], -1).reshape(-1, 3)).reshape(6, 64, 64, 3)
    truth = 1000 * np.arccos((points @ world.position(goal) / 1000**2).clip(-1, 1))
    costs = ow.Navigator(world).cost_field(goal, any_angle=True).costs
    assert worst_error(costs, truth, truth > 50 * 1000 * math.pi / 128) < 0.01


@both_directions
@pytest.mark.parametrize(("gradient", "azimuth"), [(0.04, 1), (0.1, 0), (0.1, 0.3), (0.2, 2.5), (0.2, math.pi / 4)])
def test_a_field_on_a_tilted_plane_follows_tobler(gradient, azimuth, direction):
    nav, heights = tilted(gradient, azimuth, slope_cost=ow.TOBLER)
    slope = heights / np.maximum(RADIUS, 1) * (1 if direction == "from" else -1)
    truth = RADIUS * np.exp(3.5 * (np.abs(slope + 0.05) - 0.05))
    assert worst_error(nav.cost_field(CENTRE, direction=direction, any_angle=True).costs, truth) < 0.015


@pytest.mark.parametrize("dearer", [1.5, 3, 20])
@pytest.mark.parametrize(("start", "goal"), [((10, 5), (150, 95)), ((140, 90), (30, 20)), ((5, 40), (90, 99))])
def test_routes_and_fields_refract_by_snells_law(dearer, start, goal):
    friction = np.ones((100, 160))
    friction[50:] = dearer
    nav, x = ow.Navigator(ow.World.from_friction(friction)), np.linspace(0, 159, 20001)
    truth = sum(np.hypot(x - a, 49.5 - b) * friction[b, a] for a, b in (start, goal)).min()
    field = nav.cost_field(goal, any_angle=True)
    for route in (nav.route(start, goal, "any_angle"), field.route(start)):
        assert truth * (1 - 1e-6) <= route.smooth_cost < truth * 1.005
        assert len(route.waypoints) <= 4
    assert field.cost_at(start) == pytest.approx(truth, rel=0.01)


def test_a_route_in_the_open_is_one_line_over_the_cells_under_it():
    route = ow.Navigator(ow.World.flat(9, 5)).route((0, 0), (4, 1), algorithm="any_angle")
    assert route.waypoints.tolist() == [[0, 0, 0], [4, 1, 0]]
    assert route.smooth_cost == pytest.approx(math.hypot(4, 1))
    assert route.cells[:, :2].tolist() == [[0, 0], [1, 0], [2, 0], [2, 1], [3, 1], [4, 1]]
    assert route.cost == route.smooth_cost == pytest.approx(route.length)


@pytest.mark.parametrize("barrier", ["wall", "diagonal", "fence"])
@pytest.mark.parametrize("cut_corners", [False, True])
def test_nothing_leaks_through_a_thin_barrier(barrier, cut_corners):
    world, (y, x) = ow.World.flat(40, 40), np.mgrid[:40, :40]
    beyond = x + y > 40 if barrier == "diagonal" else x > 20
    if barrier == "fence":
        fence_east_of(world, 20, range(40))
    else:
        # A walker that cuts corners passes between cells that touch only there.
        world.paint(x == 20 if barrier == "wall" else (x + y == 40) | (x + y == 40 - cut_corners), Tile.WALL)
    nav = ow.Navigator(world, ow.Walker(cut_corners=cut_corners))
    assert np.isinf(nav.cost_field((17, 19), any_angle=True).costs[beyond]).all()
    assert nav.route((17, 19), (30, 30), "any_angle").status is Status.UNREACHABLE


@pytest.mark.parametrize("cut_corners", [False, True])
def test_the_far_side_of_a_fence_costs_the_way_round_it(cut_corners):
    world = ow.World.flat(40, 60)
    fence_east_of(world, 20, range(50))
    nav = ow.Navigator(world, ow.Walker(cut_corners=cut_corners))
    truth = math.hypot(2.5, 44.5) + np.hypot(0.5, 49.5 - np.arange(45))
    behind = nav.cost_field((18, 5), any_angle=True).costs[:45, 21]
    assert ((truth <= behind) & (behind < truth + 2.5)).all()
    assert truth[5] <= nav.route((18, 5), (21, 5), "any_angle").smooth_cost < truth[5] + 2.5


@pytest.mark.parametrize(("seed", "name"), list(enumerate(["plain", "hiker", "wide", "sledge", "stepper", "fussy"])))
@both_directions
def test_in_a_cluttered_world_it_reaches_what_the_grid_does_by_legal_steps_for_no_more(seed, name, direction):
    world = random_scene(seed, 10 if seed % 2 else (30, 26), range(2), links=5).world
    nav = ow.Navigator(world, WALKERS[name])
    cells = np.argwhere(nav.islands() == 1)
    cells = cells[:, [0, 2, 1]] if seed % 2 else cells[:, ::-1] + world.origin
    goal = cells[len(cells) // 2]
    grid, field = (nav.cost_field(goal, direction=direction, any_angle=flag) for flag in (False, True))
    assert np.array_equal(field.cells, grid.cells)
    assert (field.cost_at(grid.cells) <= grid.cost_at(grid.cells) * (1 + 1e-12)).all()
    for cell in grid.cells[:: 1 + len(grid.cells) // 6]:
        ends = (cell, goal) if direction == "to" else (goal, cell)
        exact, direct = nav.route(*ends, "astar"), nav.route(*ends, "any_angle")
        assert direct.smooth_cost <= exact.smooth_cost * (1 + 1e-9)
        for route in (direct, field.route(cell)):
            assert np.array_equal(route.cells[[0, -1]], exact.cells[[0, -1]])
            steps = [
                min(edge.cost for edge in nav.neighbors(a) if tuple(edge.target) == tuple(b))
                for a, b in itertools.pairwise(route.cells)
            ]
            assert route.cost == route.smooth_cost
            assert np.isfinite(steps).all()


def test_a_link_is_a_new_centre_and_both_its_ends_are_waypoints():
    world = ow.World.flat(80, 40)
    world.add_link((7, 3), (60, 10), 2.0, both_ways=False)
    nav = ow.Navigator(world)
    route = nav.route((3, 0), (72, 15), "any_angle")
    assert route.waypoints[:, :2].tolist() == [[3, 0], [7, 3], [60, 10], [72, 15]]
    assert route.smooth_cost == pytest.approx(5 + 2 + 13)
    assert nav.cost_field((3, 0), direction="from", any_angle=True).cost_at((72, 15)) == pytest.approx(20)
    assert nav.cost_field((3, 0), any_angle=True).cost_at((72, 15)) == pytest.approx(math.hypot(69, 15), rel=0.005)


@pytest.mark.parametrize("azimuth", [0, 0.4])
def test_a_limit_on_climbing_forces_switchbacks(azimuth):
    nav, heights = tilted(0.3, azimuth, max_up=math.atan(0.15), slope_penalty=0)
    costs = nav.cost_field(CENTRE, direction="from", any_angle=True).costs
    assert (costs >= heights / 0.15 * (1 - 1e-6)).all()
    assert worst_error(costs, RADIUS, (RADIUS > 50) & (heights < -0.1 * RADIUS)) < 0.01


@pytest.mark.parametrize("limit", ["max_up", "max_down", "max_cross"])
def test_every_line_keeps_the_limits_of_its_heading(limit):
    nav, _ = tilted(0.3, 0.4, **{limit: math.atan(0.285 if limit == "max_cross" else 0.2)})
    fall_line = np.array([math.cos(0.4), math.sin(0.4)])
    for goal in ((120, 103), (60, 77), (77, 120)):
        for route in (nav.route(CENTRE, goal, "any_angle"), nav.cost_field(goal, 200, any_angle=True).route(CENTRE)):
            assert route
            lines = np.diff(route.waypoints[:, :2], axis=0)
            along = 0.3 * lines @ fall_line / np.hypot(*lines.T)
            slopes = {"max_up": along, "max_down": -along, "max_cross": np.sqrt((0.09 - along**2).clip(0))}[limit]
            assert slopes.max() <= math.tan(getattr(nav.walker, limit)) + 1e-6


def test_max_cost_cuts_a_field_and_changes_nothing_within():
    nav, _ = tilted(0.1, 1, slope_cost=ow.TOBLER)
    whole, cut = (nav.cost_field(CENTRE, most, any_angle=True).costs for most in (None, 61.3))
    assert np.array_equal(cut, np.where(whole <= 61.3, whole, math.inf))


def test_a_field_does_not_depend_on_what_was_built_before():
    random = np.random.default_rng(1)
    world = ow.World.from_friction(10 ** random.random((90, 90)), heights=random.random((90, 90)) / 3)
    world.set_cost((89, 89), 1)
    used = ow.Navigator(world)
    used.islands()
    fields = [nav.cost_field((20, 20), 150, any_angle=True) for nav in (ow.Navigator(world), used)]
    assert np.array_equal(fields[0].costs, fields[1].costs)


def test_a_fields_route_is_of_the_world_as_it_was_and_survives_pickling():
    world = ow.World.flat(40, 30)
    field = ow.Navigator(world).cost_field((0, 0), any_angle=True)
    held = field.route((36, 15))
    world.paint([(20, y) for y in range(30)], Tile.WALL)
    for route in (held, field.route((36, 15)), pickle.loads(pickle.dumps(field)).route((36, 15))):
        assert route.smooth_cost == pytest.approx(39)


def test_a_lazy_planet_has_bounded_fields_and_routes():
    world, start, goal = ow.World.planet(1e6, 10**6), (0, 500_000, 500_000), (0, 500_060, 500_025)
    nav, truth = ow.Navigator(world), 65 * math.pi / 2
    field = nav.cost_field(goal, 110, any_angle=True)
    assert field.cost_at(start) == pytest.approx(truth, rel=0.005)
    assert field.route(start).smooth_cost == pytest.approx(truth)
    assert nav.route(start, goal, "any_angle").smooth_cost == pytest.approx(truth)


def test_nearest_compares_goals_by_their_lines():
    nav, goals = ow.Navigator(ow.World.flat(60, 60)), [(53, 0), (48, 20)]
    assert nav.nearest((0, 0), goals).cells[-1, 0] == 53
    assert nav.nearest((0, 0), goals, "any_angle").smooth_cost == pytest.approx(52)
    assert [route.smooth_cost for route in nav.routes((0, 0), goals, "any_angle", 2)] == pytest.approx([53, 52])


def test_statuses_and_options_are_those_of_other_routes():
    nav = ow.Navigator(drawn("....#./....#."))
    assert nav.route((0, 0), (4, 0), "any_angle").status is Status.GOAL_BLOCKED
    assert nav.route((0, 0), (0, 0), "any_angle").smooth_cost == 0
    assert nav.route((0, 0), (4, 0), "any_angle", adjacent=True).waypoints.tolist() == [[0, 0, 0], [3, 0, 0]]
    short = nav.route((0, 0), (5, 1), "any_angle", partial=True)
    assert (short.status, short.smooth_cost) == (Status.PARTIAL, pytest.approx(math.hypot(3, 1)))
    assert tilted(0.1, 0)[0].route((0, 0), (90, 0), "any_angle", 9).status is Status.OUT_OF_BUDGET


def test_a_walker_without_diagonals_is_refused():
    nav = ow.Navigator(drawn(".."), ow.Walker(diagonals=False))
    with pytest.raises(ow.OrbwayError, match="diagonals=False"):
        nav.cost_field((0, 0), any_angle=True)
    with pytest.raises(ow.OrbwayError, match="diagonals=False"):
        nav.route((0, 0), (1, 0), "any_angle")
