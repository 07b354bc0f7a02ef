"""Routes over a planet of voxels, and journeys across one that is made on demand."""

import math
from itertools import pairwise

import numpy as np
import pytest

import orbway as ow
from orbway import CubeFace, NavNode, Tile

GROUND = 2


def one_face(tops=GROUND, voxel_size=None):
    """A planet of 10 × 10 columns a face. All faces but POS_Z are solid to the highest level."""
    heights = np.full((6, 10, 10), 16)
    heights[CubeFace.POS_Z] = tops
    return ow.World.from_voxels(np.arange(16).reshape(-1, 1, 1, 1) < heights, voxel_size, radius=20.4)


def node(u, v, level=GROUND):
    return NavNode(CubeFace.POS_Z, u, v, level)


def test_a_level_face_is_crossed_from_corner_to_corner():
    found = ow.find_path(node(0, 0), node(9, 9), ow.Navigator(one_face()))
    assert len(found) <= 18
    assert (found[0], found[-1]) == (node(0, 0), node(9, 9))


def test_a_wall_of_two_blocks_is_passed_by_its_gap():
    tops = np.full((10, 10), GROUND)
    tops[:9, 5] += 2
    found = ow.find_path(node(0, 5), node(9, 5), ow.Navigator(one_face(tops)))
    assert [step for step in found if step.u == 5] == [node(5, 9)]


def test_a_route_steps_up_over_a_seam():
    tops = np.full((6, 10, 10), GROUND)
    tops[CubeFace.POS_Z] += 1
    nav = ow.Navigator(ow.World.from_voxels(np.arange(6).reshape(-1, 1, 1, 1) < tops, radius=20.4))
    found = ow.find_path(NavNode(CubeFace.POS_X, 2, 5, GROUND), node(7, 5, GROUND + 1), nav)
    assert {(step.face, step[3]) for step in found} == {(CubeFace.POS_X, GROUND), (CubeFace.POS_Z, GROUND + 1)}
    assert all(b in [edge.target for edge in nav.neighbors(a)] for a, b in pairwise(found))


def test_a_ridge_of_two_blocks_to_a_cell_is_walked_round():
    tops = np.full((10, 10), GROUND)
    tops[:8, 3:8] += [2, 4, 6, 4, 2]
    found = ow.find_path(node(0, 4), node(9, 4), ow.Navigator(one_face(tops)))
    assert found[-1] == node(9, 4)
    assert all(tops[step.v, step.u] == GROUND for step in found)


def test_the_way_to_the_antipode_is_half_a_circumference():
    radius = 6_371_000
    world = ow.World.from_voxels(np.arange(3).reshape(-1, 1, 1, 1) < np.ones((6, 31, 31)), 1, radius=radius)
    ends = [world.floor_under(ow.LatLon(0, longitude)) for longitude in (0, 180)]
    a, b = world.position(ends)
    assert np.linalg.norm(a - b) == pytest.approx(2 * radius)
    assert ow.great_circle_distance(a, b, (0, 0, 0), radius) == pytest.approx(math.pi * radius)
    assert ow.Navigator(world).route(*ends).length == pytest.approx(math.pi * radius, rel=0.01)


def test_a_route_from_pole_to_pole_of_a_ball_of_blocks_keeps_out_of_them():
    ball = np.linalg.norm(np.indices((48, 48, 48)) - 23.5, axis=0) < 20.4

    def from_ball(directions, heights):
        return ball[*np.floor(directions * (20.4 + heights)[:, None] + 24).astype(int).T]

    world = ow.World.planet(20.4, 32, levels=range(-3, 3), voxels=from_ball)
    route = ow.Navigator(world).route(*(world.floor_under(ow.LatLon(latitude, 0)) for latitude in (90, -90)))
    assert route.length == pytest.approx(math.pi * 20.4, rel=0.15)
    assert (world.tile(route.cells) == Tile.AIR).all()


def check_journey(nav, start, goal):
    journey, here, cost = nav.journey(start, goal), start, 0.0
    for leg in journey.legs():
        assert tuple(leg.cells[0]) == tuple(here)
        assert all(tuple(b) in [edge.target for edge in nav.neighbors(a)] for a, b in pairwise(leg.cells[:6]))
        here, cost = leg.cells[-1], cost + leg.cost
    assert journey
    assert tuple(here) == tuple(goal)
    return cost


def test_a_journey_leads_from_a_cave_over_a_lazy_planets_seam_to_the_top_of_a_hill():
    def land(directions, heights):
        x, y, z = 4000 * directions.T
        is_tunnel = (np.abs(y) < 2) & (np.abs(heights - 1) < 1)
        return (heights < 4 + 5 * np.sin(x / 23) * np.cos(z / 31 + y / 17)) & ~is_tunnel

    world = ow.World.planet(4000, 6284, levels=range(-4, 12), voxels=land)
    nav = ow.Navigator(world)
    cave = world.floor_under([ow.LatLon(0, longitude) for longitude in np.arange(40, 42, 0.05)], level=1)
    start = cave[world.floor_under(cave)[:, 3] > 4][0]
    goal = world.floor_under(ow.LatLon(5, 52))
    assert world.is_lazy
    assert start[0] != goal[0]
    assert check_journey(nav, start, goal) < 1.15 * nav.route(start, goal).cost
