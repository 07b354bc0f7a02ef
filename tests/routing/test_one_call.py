"""The thin path of `route`, and batches: they give what the general path gives."""

import numpy as np
import pytest

import orbway as ow
from orbway import Status, Tile
from tests.routing.worlds import ALGORITHMS, countryside, path, random_scene


def answer(route):
    return route.status, route.cost, path(route.cells), route.elevations.tolist(), path(route.waypoints)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("size", [(200, 40), 60], ids=["flat", "planet"])
def test_tuples_lists_and_batches_give_the_same_routes(size, algorithm):
    scene = random_scene(1, size, range(2), links=3)
    nav = ow.Navigator(scene.world)
    for _ in range(2):
        starts, goals = scene.pick(scene.reference(), (2, 80))
        expected = [answer(nav.route(list(a), list(b), algorithm)) for a, b in zip(starts, goals, strict=True)]
        nav._cache.update(hierarchy=True)
        assert [answer(nav.route(a, b, algorithm)) for a, b in zip(path(starts), path(goals), strict=True)] == expected
        assert list(map(answer, nav.routes(starts, goals, algorithm, threads=2))) == expected
        assert {Status.FOUND, Status.UNREACHABLE} <= {status for status, *_ in expected}
        scene.edit()


def test_a_warm_query_from_tuples_makes_no_general_query(monkeypatch):
    nav = ow.Navigator(ow.World.from_costs(np.maximum(countryside(0, 256), 10)))
    nav._cache.update(hierarchy=True)
    pairs = [((3, 4), (6, 5)), ((np.int64(3), 4, 0), (40, 50)), ((0, 0), (255, 200))]
    expected = [nav.route(list(a), list(b)).cost for a, b in pairs]
    monkeypatch.setattr(nav._cache, "query", None)
    assert [nav.route(a, b).cost for a, b in pairs] == expected


def test_the_thin_path_sees_an_edit_at_once():
    world = ow.World.flat(8, 1)
    nav = ow.Navigator(world)
    assert [nav.route((0, 0), (7, 0)).cost for _ in range(2)] == [7, 7]
    world.paint((4, 0), Tile.WALL)
    assert nav.route((0, 0), (7, 0)).status is Status.UNREACHABLE


@pytest.mark.parametrize("cell", [(8, 0), (-1, 0), (0, 0, 1), (0.5, 0), (True, False), (0,), (0, 0, 0, 0), ([0], 0)])
def test_the_thin_path_lets_no_bad_cell_through(cell):
    nav = ow.Navigator(ow.World.flat(8, 1))
    assert nav.route((0, 0), (7, 0))
    with pytest.raises(ow.OrbwayError):
        nav.route(cell, (7, 0))


def test_a_batch_keeps_to_max_nodes_for_each_route_and_holds_routes_of_any_length():
    nav = ow.Navigator(ow.World.flat(20_000, 1), ow.Walker(diagonals=False))
    goals = [(3, 0), (19_999, 0), (5, 0), (19_998, 0)]
    assert [len(route.cells) for route in nav.routes((0, 0), goals, "astar", 1)] == [4, 20_000, 6, 19_999]
    bounded = nav.routes((0, 0), goals, "astar", 1, max_nodes=15_000)
    assert [route.status for route in bounded] == [Status.FOUND, Status.OUT_OF_BUDGET] * 2
