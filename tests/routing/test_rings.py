"""A* beside cheap cells and links: it stays exact, and those far away don't slow it."""

import numpy as np
import pytest

import orbway as ow
from tests.routing.worlds import Scene, blobs


def land():
    return ow.World.from_costs(np.where(blobs(np.random.default_rng(0), (400, 400), 8) > 0, 100, 120))


@pytest.mark.parametrize("cheap", ["cell", "friction", "link"])
def test_something_cheap_far_away_does_not_slow_a_search(cheap):
    world, ends = land(), ((20, 30), (110, 70))
    before = ow.Navigator(world).route(*ends, "astar")
    if cheap == "cell":
        world.set_cost((390, 390), 1)
    elif cheap == "friction":
        world.set_friction((390, 390), 1e-3)
    else:
        world.add_link((390, 390), (112, 70), 0.1)
    after = ow.Navigator(world).route(*ends, "astar")
    assert after.cost == pytest.approx(before.cost)
    assert after.expanded < 1.3 * before.expanded


@pytest.mark.parametrize("seed", range(6))
def test_routes_stay_exact_as_cheap_ground_and_links_come_and_go(seed):
    scene = Scene(ow.World.planet(40, 40) if seed % 2 else ow.World.flat(150, 70), seed)
    world, random, walker = scene.world, scene.random, ow.Walker(diagonals=seed != 2)
    cells, nav = scene.cells(np.arange(scene.count), 0), ow.Navigator(world, walker)
    scene.set_cost(np.arange(scene.count), 0, random.integers(150, 200, scene.count))
    for turn in range(4):
        road = nav.route(*random.choice(cells, 2), "astar").cells[:40]
        if turn == 2:
            world.set_friction(road, 0.01)
        else:
            scene.set_cost([scene.grid.numbers[tuple(cell[:-1])] for cell in road], 0, random.choice([1, 20]))
        for _ in range(turn):
            world.add_link(*random.choice(cells, 2, replace=False), random.uniform(0.1, 60), both_ways=turn == 3)
        reference = scene.reference(walker)
        start, *goals = random.choice(cells, 25)
        costs = reference.field([start], "from")[reference.nodes(goals)]
        assert [route.cost for route in nav.routes(start, goals, "astar")] == pytest.approx(costs, rel=1e-4)
        assert nav.nearest(start, goals[:3]).cost == pytest.approx(costs[:3].min(), rel=1e-4)
