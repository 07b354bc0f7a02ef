"""Fences between cells, which no step or line may cross."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway import Status
from tests.routing.reference import TOLERANCE, Grid, Reference
from tests.routing.worlds import ALGORITHMS, Scene, drawn, fence_east_of, path


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("x", [100, 111], ids=["in a chunk", "between chunks"])
def test_a_fence_parts_a_map_until_a_piece_of_it_is_removed(x, algorithm):
    world, ends = ow.World.flat(220, 40), [(0, 0), (219, 0)]
    nav = ow.Navigator(world)
    assert nav.route(*ends, algorithm).smooth_cost == pytest.approx(219)
    fence_east_of(world, x, range(40))
    assert nav.is_walkable().all()
    for start, goal in (ends, ends[::-1]):
        assert nav.route(start, goal, algorithm).status is Status.UNREACHABLE
        assert not nav.reachable(start, goal)
    assert path(nav.route(*ends, algorithm, partial=True).cells[-1:]) == [(x, 0, 0)]
    world.remove_fence((x + 1, 37), (x, 37))
    route, reference = nav.route(*ends, algorithm), Reference(world)
    reference.walk(route)
    assert route.cost == pytest.approx(reference.cost(*ends), rel=0.01)
    assert nav.reachable(*ends)


@pytest.mark.parametrize("fence", [((0, 0), (1, 0)), ((0, 0), (0, 1)), ((1, 1), (1, 0)), ((1, 1), (0, 1))])
@pytest.mark.parametrize("origin", [(0, 0), (-15, -15)], ids=["in a chunk", "where four meet"])
def test_no_diagonal_passes_the_end_of_a_fence(origin, fence):
    world = ow.World.flat(20, 20, origin=origin)
    world.add_fence(*fence)
    nav = ow.Navigator(world)
    for a, b in [((0, 0), (1, 1)), ((1, 1), (0, 0)), ((0, 1), (1, 0)), ((1, 0), (0, 1))]:
        route = nav.route(a, b)
        assert [route.cost, route.smooth_cost] == pytest.approx([2, 2])


@pytest.mark.parametrize("size", [(50, 40), 3, 17], ids=str)
def test_no_smoothed_line_crosses_a_fence(size):
    scene = Scene(ow.World.planet(10, size) if isinstance(size, int) else ow.World.flat(*size))
    scene.fence(scene.scattered(0.1), 0)
    reference = scene.reference()
    routes = ow.Navigator(scene.world).routes(*scene.pick(reference, (2, 10)))
    assert any(len(route.waypoints) < len(route.cells) for route in routes)
    for route in filter(None, routes):
        assert route.smooth_cost == pytest.approx(reference.leg_costs(route.waypoints, route).sum(), rel=TOLERANCE)


@pytest.mark.parametrize("size", [2, 16, 17])
def test_fences_along_every_seam_part_the_faces_of_a_planet(size):
    world = ow.World.planet(100, size)
    grid, nav = Grid(world), ow.Navigator(world)
    sides, columns = np.nonzero(grid.columns[grid.sides, 0] != grid.columns[:, 0])
    a, b = grid.columns[columns], grid.columns[grid.sides[sides, columns]]
    assert nav.islands().max() == 1
    world.add_fence(a, b)
    assert len(world.fences) == 12 * size
    assert sorted(np.unique(face).tolist() for face in nav.islands()) == [[number] for number in range(1, 7)]
    for gate in range(0, len(a), size + 1):
        world.remove_fence(a[gate], b[gate])
        costs = nav.cost_field(a[gate]).cost_at(grid.columns)
        np.testing.assert_allclose(costs, Reference(world, grid=grid).field([a[gate]]), rtol=TOLERANCE)
        assert np.isfinite(costs).sum() == 2 * size**2
        world.add_fence(b[gate], a[gate])


@pytest.mark.parametrize(("gap", "passes"), [(2, False), (3, True)])
def test_a_wide_walker_needs_a_gap_as_wide_as_itself(gap, passes):
    world = ow.World.flat(32, 12)
    fence_east_of(world, 15, [y for y in range(12) if not 4 <= y < 4 + gap])
    nav = ow.Navigator(world, ow.Walker(width=3))
    assert nav.reachable((2, 2), (29, 9)) is passes
    assert nav.is_walkable([(x, 9) for x in range(14, 18)]).tolist() == [True, False, False, True]


def test_a_fence_holds_on_its_own_level_alone():
    world = drawn("H.H", "H_H")
    world.add_fence((0, 0), (1, 0))
    assert path(ow.Navigator(world).route((0, 0), (2, 0)).cells[:, ::2]) == [(0, 0), (0, 1), (1, 1), (2, 1), (2, 0)]


@pytest.mark.parametrize("level", [0, 1])
def test_a_fence_at_the_head_of_a_ramp_closes_it(level):
    world = drawn(".>#", "...")
    nav, ends = ow.Navigator(world), [(0, 0, 0), (2, 0, 1)]
    assert nav.reachable(*ends)
    world.add_fence((1, 0, level), (2, 0, level))
    assert nav.cost_matrix(ends).tolist() == [[0, math.inf], [math.inf, 0]]


def test_a_link_leads_over_a_fence():
    world = ow.World.flat(4, 1)
    world.add_fence((1, 0), (2, 0))
    world.add_link((1, 0), (2, 0), 5)
    route = ow.Navigator(world).route((0, 0), (3, 0))
    assert [route.cost, route.smooth_cost] == pytest.approx([7, 7])
