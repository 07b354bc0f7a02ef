"""The hierarchy's second level, on routes long enough to cross whole regions."""

import numpy as np
import pytest

import orbway as ow
from orbway import Tile
from orbway.routing.hierarchy import _gate_search
from tests.routing.worlds import Scene, countryside, path


@pytest.fixture(autouse=True)
def regions_on_small_maps(monkeypatch, without_jumps):
    monkeypatch.setattr(_gate_search, "REGIONS_FROM", 100)


def built(nav):
    return nav._cache._hierarchy.gates.region["built"].copy()


def test_an_edit_takes_down_only_its_own_region():
    world = ow.World.flat(320, 192)
    nav = ow.Navigator(world)
    nav._cache.update(hierarchy=True)
    world.set_cost((150, 100), 40)
    nav._cache.update(hierarchy=True)
    assert np.flatnonzero(built(nav) == 0).tolist() == [1 * 5 + 2]
    assert nav.route((0, 100), (319, 100)).cost == pytest.approx(319 + 2 * (2**0.5 - 1), rel=0.005)
    assert built(nav).all()


def test_a_first_route_builds_only_the_regions_near_it():
    nav = ow.Navigator(ow.World.flat(1024, 1024))
    assert nav.route((10, 30), (600, 30)).cost == pytest.approx(590, rel=0.005)
    assert 0 < np.count_nonzero(built(nav)) <= 30


@pytest.mark.parametrize("kind", ["flat", "planet", "two levels"])
def test_routes_across_regions_are_legal_close_to_the_best_and_free_of_history(kind):
    levels = range(2 if kind == "two levels" else 1)
    scene = Scene(ow.World.planet(100, 100) if kind == "planet" else ow.World.flat(330, 200, levels=levels))
    world, random = scene.world, scene.random
    if kind == "planet":
        world.paint(random.random(world.shape) < 0.02, Tile.WALL)
    else:
        scene.set_cost(np.arange(scene.count), 0, countryside(2, 330)[:200].ravel())
    if kind == "two levels":
        world.paint(np.ones(world.shape, bool), Tile.FLOOR, level=1)
        ladders = random.choice(scene.count, 12)
        for level in levels:
            scene.paint(ladders, level, Tile.LADDER)
    nav = ow.Navigator(world)
    cells = world.cell_at(nav.islands() == 1)
    nav._cache.update(hierarchy=True)
    for _ in range(2):
        world.add_link(*random.choice(cells, 2, replace=False), 30, both_ways=False)
        scene.set_cost(scene.scattered(0.001), 0, 60)
        reference, (start, *goals) = scene.reference(), random.choice(cells, 30)
        routes, best = nav.routes(start, goals), reference.field([start], "from")[reference.nodes(goals)]
        for route in routes:
            reference.walk(route)
        excess = np.array([route.cost for route in routes]) / best - 1
        assert -1e-6 < excess.min() <= excess.max() < 0.05
        assert excess.mean() < 0.005
        fresh = ow.Navigator(world).routes(start, goals)
        assert [path(route.cells) for route in routes] == [path(route.cells) for route in fresh]
        nearest = nav.nearest(start, goals[:3], "hpa")
        assert best[:3].min() * (1 - 1e-6) < nearest.cost < best[:3].min() * 1.05
    assert (built(nav) == 1).sum() > len(built(nav)) // 4
