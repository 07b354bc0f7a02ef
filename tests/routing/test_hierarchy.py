"""HPA* on routes too long to be searched exactly, and the upkeep of its chunks."""

from itertools import pairwise

import numpy as np
import pytest

import orbway as ow
from orbway import Status, Tile
from tests.routing.reference import Reference, columns_under
from tests.routing.worlds import ALGORITHMS, maze, path

pytestmark = pytest.mark.usefixtures("without_jumps")

SEARCHED_EXACTLY = 128


def everywhere(world):
    return np.ones(world.shape, bool)


def rebuilds(nav, edit):
    """How often each chunk is built because of an edit."""
    before = nav._rebuild_counts()
    edit()
    return nav._rebuild_counts() - before


@pytest.mark.parametrize("seed", range(4))
def test_hpa_finds_a_way_through_a_maze_exactly_when_there_is_one(seed):
    random = np.random.default_rng(seed)
    world = ow.World.from_costs(maze(random, 90, 70))
    nav, statuses = ow.Navigator(world), set()
    for _ in range(6):
        reference = Reference(world)
        start, *goals = random.choice(reference.cells[reference.walkable], 12)
        costs = reference.field([start], "from")[reference.nodes(goals)]
        routes = nav.routes(start, goals)
        assert [bool(route) for route in routes] == np.isfinite(costs).tolist()
        for route in filter(None, routes):
            reference.walk(route)
        statuses |= {route.status for route in routes if not 0 < len(route.cells) <= SEARCHED_EXACTLY}
        world.paint(random.choice(reference.cells, 40), Tile.WALL)
    assert statuses == {Status.FOUND, Status.UNREACHABLE}


@pytest.mark.parametrize("column", [15, 16, 20])
def test_a_long_route_climbs_a_ladder_a_ramp_and_a_link_wherever_chunks_end(column):
    world = ow.World.flat(200, 3, levels=range(4))
    for level in (1, 2, 3):
        world.paint(everywhere(world), Tile.FLOOR, level=level)
    world.paint([(176 + column, 1, 0), (176 + column, 1, 1)], Tile.LADDER)
    world.paint((column, 1, 1), Tile.RAMP_W if column % 2 == 0 else Tile.RAMP_E)
    world.paint((column, 1, 2), Tile.AIR)
    world.add_link((160 + column, 0, 2), (column, 2, 3), 7, both_ways=False)
    nav, reference = ow.Navigator(world), Reference(world)
    route = nav.route((0, 0, 0), (199, 0, 3))
    reference.walk(route)
    assert route.cost == pytest.approx(reference.cost((0, 0, 0), (199, 0, 3)), rel=0.005)
    assert nav.route((199, 0, 3), (0, 0, 0)).status is Status.UNREACHABLE


@pytest.mark.parametrize("size", [80, 81])
def test_long_routes_cross_every_seam(size):
    world = ow.World.planet(size, size)
    world.paint(np.random.default_rng(0).random(world.shape) < 0.25, Tile.WALL)
    directions = np.random.default_rng(1).normal(size=(200, 3))
    starts, antipodes = columns_under(directions, size), columns_under(-directions, size)
    world.paint(np.concatenate([starts, antipodes]), Tile.AIR)
    nav, reference, seams = ow.Navigator(world), Reference(world), set()
    routes = nav.routes(starts, antipodes)
    for route in (route for route in routes if len(route.cells) > SEARCHED_EXACTLY):
        reference.walk(route)
        seams |= {(a, b) for a, b in pairwise(route.cells[:, 0]) if a != b}
    assert len(seams) == 2 * 12


def test_a_border_wholly_in_mud_still_has_entrances():
    world = ow.World.flat(200, 16)
    world.set_wetness([(x, y) for x in range(90, 102) for y in range(16)], 3)
    nav = ow.Navigator(world)
    assert {95, 96} <= set(nav._entrances()[:, 0].tolist())
    assert nav.route((0, 4), (199, 4)).cost == pytest.approx(199 + 12 * 0.7, rel=0.005)


@pytest.mark.parametrize("row", [0, 6, 15, 16, 29])
def test_a_road_one_cell_wide_is_followed_through_mud(row):
    world = ow.World.flat(300, 40)
    world.set_wetness(everywhere(world), 3)
    world.paint([(x, row) for x in range(300)], Tile.FLOOR)
    assert path(ow.Navigator(world).route((0, row), (299, row)).cells) == [(x, row, 0) for x in range(300)]


def test_hpa_expands_far_fewer_nodes_than_astar():
    nav = ow.Navigator(ow.World.from_costs(np.random.default_rng(0).choice([8, 10, 14, 17], (400, 400))))
    exact, quick = (nav.route((0, 100), (399, 300), algorithm) for algorithm in ALGORITHMS)
    assert quick.expanded < exact.expanded / 5


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_unreachable_goal_is_refused_without_a_flood(algorithm):
    world = ow.World.flat(400, 400)
    world.paint([(x, y) for x in (9, 10, 11) for y in (9, 10, 11) if (x, y) != (10, 10)], Tile.WALL)
    for start in [(399, 399), (14, 10)]:
        route = ow.Navigator(world).route(start, (10, 10), algorithm)
        assert route.status is Status.UNREACHABLE
        assert route.expanded < 400 * 400 / 100


def test_a_chunk_is_rebuilt_only_when_a_cost_in_it_changes():
    world = ow.World.flat(64, 64)
    nav = ow.Navigator(world)
    counts = [rebuilds(nav, lambda wet=wet: world.set_wetness((24, 24), wet)).sum() for wet in (1, 2, 3, 2, 1, 0)]
    assert counts == [0, 1, 0, 0, 1, 0]


def test_a_change_that_a_walker_does_not_feel_rebuilds_nothing():
    world = ow.World.flat(64, 64)
    nav = ow.Navigator(world, ow.Walker(costs={"mud": 10}))
    assert not rebuilds(nav, lambda: world.set_wetness(everywhere(world), 3)).any()
    assert not rebuilds(nav, lambda: world.paint((24, 24), Tile.DOOR)).any()


def test_an_edit_that_is_undone_before_a_query_rebuilds_nothing():
    world = ow.World.flat(64, 64)
    nav = ow.Navigator(world)
    assert not rebuilds(nav, lambda: [world.paint((16, 16), tile) for tile in (Tile.WALL, Tile.AIR)]).any()


def test_many_edits_in_a_chunk_make_one_rebuild():
    world = ow.World.flat(64, 64)
    nav = ow.Navigator(world)
    assert rebuilds(nav, lambda: [world.set_cost((x, 24), 40 * (x % 3)) for x in range(19, 29)]).sum() == 1


def test_an_edit_on_a_border_rebuilds_both_sides():
    world = ow.World.flat(64, 64)
    nav = ow.Navigator(world)
    assert rebuilds(nav, lambda: world.paint((31, 24), Tile.WALL)).sum() == 2


def test_snow_everywhere_rebuilds_every_chunk_once():
    world = ow.World.flat(208, 48)
    nav = ow.Navigator(world)
    assert (rebuilds(nav, lambda: world.set_snow(everywhere(world), 3)) == 1).all()
    assert nav.route((0, 4), (207, 4)).cost == pytest.approx(207 * 1.7, rel=0.005)
