"""Routes over a cubesphere: its faces, seams and corners."""

import math
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest

import orbway as ow
from orbway import CubeFace, NavNode
from tests.routing.reference import TOLERANCE, Reference, columns_under
from tests.routing.worlds import ALGORITHMS, blobs, path


def one_face(heights=None):
    """A planet of 10 × 10 cells a face, about 5 m wide, of which only POS_Z can be walked."""
    ground = np.full((6, 10, 10), np.nan)
    ground[CubeFace.POS_Z] = 0 if heights is None else heights
    return ow.World.planet(100 / math.pi, 10, heights=ground)


def node(u, v):
    return NavNode(CubeFace.POS_Z, u, v)


@pytest.mark.parametrize(("diagonals", "most_nodes"), [(True, 18), (False, 19)])
def test_path_found_on_flat_surface(diagonals, most_nodes):
    found = ow.find_path(node(0, 0), node(9, 9), ow.Navigator(one_face(), ow.Walker(diagonals=diagonals)))
    assert len(found) <= most_nodes
    assert (found[0], found[-1]) == (node(0, 0), node(9, 9))
    assert all(isinstance(step, NavNode) for step in found)


def test_path_goes_around_obstacles():
    world = one_face()
    world.paint([node(5, v) for v in range(9)], ow.Tile.WALL)
    found = ow.find_path(node(0, 5), node(9, 5), ow.Navigator(world))
    assert [step for step in found if step.u == 5] == [node(5, 9)]
    world.paint(node(5, 9), ow.Tile.WALL)
    assert ow.find_path(node(0, 5), node(9, 5), ow.Navigator(world)) is None


def test_path_crosses_cube_face_boundaries():
    nav = ow.Navigator(ow.World.planet(100, 10))
    found = ow.find_path(NavNode(CubeFace.POS_X, 2, 5), node(7, 5), nav)
    assert {step.face for step in found} == {CubeFace.POS_X, CubeFace.POS_Z}
    assert all(b in [edge.target for edge in nav.neighbors(a)] for a, b in pairwise(found))


def test_steep_slope_is_avoided():
    heights = np.zeros((10, 10))
    heights[:8, 4:7] = [10, 20, 10]
    found = ow.find_path(node(0, 4), node(9, 4), ow.Navigator(one_face(heights)))
    assert found[-1] == node(9, 4)
    assert all(heights[step.v, step.u] == 0 for step in found)


def test_distance_metric_is_surface_distance():
    radius = 6_371_000
    here, antipode = (radius, 0, 0), (-radius, 0, 0)
    surface = ow.great_circle_distance(here, antipode, (0, 0, 0), radius)
    assert surface == pytest.approx(math.pi * radius)
    assert math.dist(here, antipode) == 2 * radius < surface


@pytest.mark.parametrize("size", [2, 3, 17])
def test_only_the_24_cells_at_cube_corners_have_seven_neighbors(size):
    world = ow.World.planet(50, size)
    nav, reference = ow.Navigator(world), Reference(world)
    neighbors = {cell: dict(nav.neighbors(cell)) for cell in path(reference.cells)}
    assert Counter(map(len, neighbors.values())) == Counter({7: 24, 8: 6 * size**2 - 24})
    for cell, edges in neighbors.items():
        assert edges == pytest.approx(reference.neighbors(cell), rel=TOLERANCE)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("size", [17, 33])
def test_routes_over_all_twelve_seams_and_eight_corners_are_the_cheapest(size, algorithm):
    random = np.random.default_rng(size)
    world = ow.World.planet(size, size, heights=0.25 * blobs(random, (6, size, size), 6))
    world.paint(random.random(world.shape) < 0.3, ow.Tile.BUSH)
    nav, reference = ow.Navigator(world), Reference(world)
    seams = set()
    for place in product([-1, 0, 1], repeat=3):
        # Pushing the middle of a seam or a corner along each of its axes gives a cell on each of its faces.
        pushes = 0.4 * np.diag(place)[np.nonzero(place)]
        cells = columns_under(place + pushes, size) if len(pushes) > 1 else []
        for start, goal in product(cells, repeat=2):
            route = nav.route(start, goal, algorithm)
            reference.walk(route)
            assert route.cost == pytest.approx(reference.cost(start, goal), rel=TOLERANCE)
            seams |= {(a, b) for a, b in pairwise(route.cells[:, 0]) if a != b}
    assert len(seams) == 2 * 12


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_planet_far_from_the_origin_gives_the_same_route(algorithm):
    heights = blobs(np.random.default_rng(0), (6, 20, 20), 6)
    near, far = (
        ow.Navigator(ow.World.planet(100, 20, heights=heights, center=center)).route(
            ow.Point(100, 3, 3), ow.Point(-3, 3, -100), algorithm
        )
        for center in [(0, 0, 0), (10**30, -(10**30), 10**30 + 1)]
    )
    assert near
    assert (path(far.cells), far.cost, far.smooth_cost) == (path(near.cells), near.cost, near.smooth_cost)
    assert np.array_equal(far.positions, near.positions)
