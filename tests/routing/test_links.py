"""Bridges, lifts and portals."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway import Status, Tile
from tests.routing.reference import TOLERANCE
from tests.routing.worlds import ALGORITHMS, Scene, drawn

pytestmark = pytest.mark.parametrize("algorithm", ALGORITHMS)


def test_a_link_joins_islands_until_it_is_removed(algorithm):
    world = drawn("..#..")
    nav = ow.Navigator(world)
    assert not nav.route((0, 0), (4, 0), algorithm)
    link = world.add_link((1, 0), (3, 0), 5)
    assert nav.route((0, 0), (4, 0), algorithm).cost == nav.route((4, 0), (0, 0), algorithm).cost == pytest.approx(7)
    assert nav.islands().tolist() == [[1, 1, 0, 1, 1]]
    world.remove_link(link)
    assert nav.route((0, 0), (4, 0), algorithm).status is Status.UNREACHABLE


def test_one_way_links_chain_and_do_not_lead_back(algorithm):
    world = drawn("...#..#.")
    world.add_link((2, 0), (4, 0), 1, both_ways=False)
    world.add_link((5, 0), (7, 0), 1, both_ways=False)
    nav = ow.Navigator(world)
    assert nav.route((0, 0), (7, 0), algorithm).cost == pytest.approx(5)
    assert nav.route((7, 0), (0, 0), algorithm).status is Status.UNREACHABLE
    assert nav.islands().tolist() == [[1, 1, 1, 0, 2, 2, 0, 3]]


def test_a_link_works_only_while_both_ends_are_walkable(algorithm):
    world = ow.World.flat(400, 3)
    world.add_link((10, 0), (200, 0), 1)
    nav, costs = ow.Navigator(world), []
    for tile in (Tile.AIR, Tile.WALL, Tile.AIR):
        world.paint((200, 0), tile)
        costs.append(nav.route((0, 0), (399, 0), algorithm).cost)
    assert costs == pytest.approx([210, 399, 210], rel=0.01)


def test_a_new_cost_replaces_that_of_a_link(algorithm):
    world = ow.World.flat(400, 1)
    nav = ow.Navigator(world)
    for cost in (50, 1e6, 1e-6, 120):
        world.add_link((10, 0), (200, 0), cost)
        assert nav.route((0, 0), (399, 0), algorithm).cost == pytest.approx(209 + min(cost, 190))


def test_a_chain_of_the_dearest_links_adds_up(algorithm):
    world = ow.World.from_costs(np.tile([10, 0], (1, 200)))
    for x in range(0, 398, 2):
        world.add_link((x, 0), (x + 2, 0), 1e8)
    assert ow.Navigator(world).route((0, 0), (398, 0), algorithm).cost == pytest.approx(199e8)


def test_hundreds_of_links_from_one_cell_are_all_found(algorithm):
    world = ow.World.flat(300, 30)
    for x in range(1, 300):
        world.add_link((0, 0), (x, 29), 0.5 + x / 1000)
    routes = ow.Navigator(world).routes((140, 0), [(x, 29) for x in range(280, 300)], algorithm)
    down_and_back_to_the_hub = 29 + 0.64
    expected = [down_and_back_to_the_hub + 0.5 + x / 1000 for x in range(280, 300)]
    assert [route.cost for route in routes] == pytest.approx(expected)


@pytest.mark.parametrize("is_planet", [False, True])
def test_routes_among_many_links_agree_with_the_reference(is_planet, algorithm):
    scene = Scene(ow.World.planet(40, 40) if is_planet else ow.World.flat(900, 10))
    nav = ow.Navigator(scene.world)
    for _ in range(3):
        for _ in range(4):
            scene.link()
        reference = scene.reference()
        start, *goals = scene.pick(reference, 15)
        costs = reference.field([start], "from")[reference.nodes(goals)]
        assert (costs < math.inf).all()
        for route, best in zip(nav.routes(start, goals, algorithm), costs, strict=True):
            reference.walk(route)
            assert route.cost == pytest.approx(best, rel=TOLERANCE if algorithm == "astar" else 0.05)
