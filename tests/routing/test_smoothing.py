"""Smoothed routes, against a line pricer that finds cell borders by bisection."""

import math
from itertools import pairwise

import numpy as np
import pytest

import orbway as ow
from orbway import Tile
from tests.routing.reference import TOLERANCE, Reference, angle, centres, columns_under
from tests.routing.worlds import ALGORITHMS, drawn, path, random_scene


def some_routes(scene, walker, count):
    nav, reference = ow.Navigator(scene.world, walker), scene.reference(walker)
    routes = [route for route in nav.routes(*scene.pick(reference, (2, 5 * count))) if len(route.cells) > 5]
    assert len(routes) >= count
    return reference, routes[:count]


@pytest.mark.parametrize("diagonals", [True, False])
@pytest.mark.parametrize("size", [(45, 33), 3, 17], ids=str)
def test_every_shortcut_is_legal_rightly_priced_and_within_the_allowance(size, diagonals):
    scene = random_scene(1, size, range(2), clutter=0.02, links=2)
    reference, routes = some_routes(scene, ow.Walker(slope_penalty=0, diagonals=diagonals), 3)
    for route in routes:
        cells = path(route.cells)
        kept = [cells.index(waypoint) for waypoint in path(route.waypoints)]
        assert (kept[0], kept[-1]) == (0, len(cells) - 1)
        steps, legs = reference.leg_costs(route.cells, route), reference.leg_costs(route.waypoints, route)
        assert route.smooth_cost == pytest.approx(legs.sum(), rel=TOLERANCE)
        for (first, last), leg in zip(pairwise(kept), legs, strict=True):
            replaced = steps[first:last].sum()
            assert leg <= (replaced + min(0.1 * replaced, scene.world.cell_size)) * (1 + TOLERANCE)
            if last > first + 1:
                dearest = reference.cell_costs[reference.nodes(cells[first : last + 1])].max()
                assert reference.cell_costs[reference.line(cells[first], cells[last])[0]].max() <= dearest


@pytest.mark.parametrize("walker", [ow.Walker(), ow.Walker(slope_cost=ow.TOBLER)], ids=["penalty", "tobler"])
@pytest.mark.parametrize("goal", [(29, 20), (0, 7), (9, 0), (20, 29)])
def test_a_line_on_a_tilted_plane_pays_for_its_own_slope(goal, walker):
    y, x = np.indices((30, 30))
    world = ow.World.flat(30, 30, heights=0.3 * x - 0.2 * y)
    route = ow.Navigator(world, walker).route((14, 14), goal)
    legs = np.diff(world.position(route.waypoints), axis=0)
    runs = np.hypot(legs[:, 0], legs[:, 1])
    slopes = np.arctan2(legs[:, 2], runs)
    factors = np.interp(slopes, *np.transpose(ow.TOBLER)) if walker.slope_cost else 1 + abs(slopes) / (math.pi / 4)
    assert len(route.waypoints) <= 3
    assert route.smooth_cost == pytest.approx(runs @ factors, rel=TOLERANCE)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_smoothed_route_on_a_smooth_planet_is_the_great_circle(algorithm):
    world, random = ow.World.planet(6_371_000, 128), np.random.default_rng(0)
    starts, goals = (columns_under(directions, 128) for directions in random.normal(size=(2, 40, 3)))
    routes = ow.Navigator(world).routes(starts, goals, algorithm)
    circles = world.radius * angle(centres(starts, 128), centres(goals, 128))
    assert [route.smooth_cost for route in routes] == pytest.approx(circles, rel=0.005)


def test_a_route_to_the_antipode_is_smoothed_and_sampled_in_parts():
    world = ow.World.planet(100, 33)
    route = ow.Navigator(world).route((0, 16, 16), (1, 16, 16))
    assert route.smooth_cost == pytest.approx(100 * math.pi, rel=0.005)
    assert np.linalg.norm(np.diff(route.sample(1), axis=0), axis=1).max() < 1.001


def test_a_line_does_not_clip_the_mud_that_the_route_went_round():
    world = drawn("........./...mmm.../...mmm.../...mmm.../.........")
    route, reference = ow.Navigator(world).route((0, 2), (8, 2)), Reference(world)
    for a, b in pairwise(route.waypoints):
        assert (reference.cell_costs[reference.line(a, b)[0]] == 10).all()
    assert route.smooth_cost < route.cost


def test_a_line_does_not_cross_a_cliff():
    world = drawn("...../...../.....", heights=[[0, 0, 0, 0, 0], [2, 2, 2, 2, 1], [2, 2, 2, 2, 2]])
    route = ow.Navigator(world).route((0, 0), (0, 2))
    assert route.waypoints[:, 0].max() == 4
    assert Reference(world).leg_costs(route.waypoints, route).sum() > 8


def test_both_ends_of_a_ladder_a_ramp_and_a_link_stay_waypoints():
    world = drawn("...H........", "...H___>....", "........__._")
    world.add_link((9, 0, 2), (11, 0, 2), 1)
    route = ow.Navigator(world).route((0, 0, 0), (11, 0, 2))
    assert path(route.waypoints) == [(0, 0, 0), (3, 0, 0), (3, 0, 1), (7, 0, 1), (8, 0, 2), (9, 0, 2), (11, 0, 2)]


def test_samples_are_evenly_spaced_on_the_ground_along_the_line():
    y, x = np.indices((20, 40))
    world = ow.World.flat(40, 20, heights=0.2 * x + 0.1 * y, cell_size=2, origin=(-5, 7))
    route = ow.Navigator(world).route((-5, 7), (34, 20))
    samples = route.sample(0.75)
    assert samples[[0, -1]] == pytest.approx(route.positions[[0, -1]])
    strides = np.linalg.norm(np.diff(samples[:, :2], axis=0), axis=1)
    assert strides[:-1] == pytest.approx(0.75)
    assert 0 < strides[-1] <= 0.75
    assert samples[:, 2] == pytest.approx(0.2 * (samples[:, 0] / 2 + 5) + 0.1 * (samples[:, 1] / 2 - 7), abs=0.15)


def test_samples_follow_a_hill_that_a_line_runs_over():
    heights = 3 * np.sin(np.linspace(0, math.pi, 21))
    samples = ow.Navigator(ow.World.flat(21, 1, heights=[heights])).route((0, 0), (20, 0)).sample(1)
    assert samples[:, 2] == pytest.approx(heights)


def test_samples_on_a_planet_stay_on_its_surface_and_out_of_walls():
    world = ow.World.planet(50, 24, heights=np.full((6, 24, 24), 2.0))
    world.paint(np.random.default_rng(0).random(world.shape) < 0.1, Tile.WALL)
    nav = ow.Navigator(world)
    samples = nav.route(nav.snap((0, 3, 4)), nav.snap((1, 15, 9))).sample(0.37)
    assert np.linalg.norm(samples, axis=1) == pytest.approx(52)
    assert nav.is_walkable(columns_under(samples, 24)).all()


def test_samples_along_a_link_to_the_antipode_go_round_the_planet():
    world = ow.World.planet(100, 33)
    world.add_link((0, 16, 16), (1, 16, 16), 1)
    route = ow.Navigator(world).route((0, 16, 16), (1, 16, 16))
    samples = route.sample(10)
    assert samples[[0, -1]] == pytest.approx(route.positions, abs=1e-6)
    assert 100 * angle(samples[:-2] / 100, samples[1:-1] / 100) == pytest.approx(10)
