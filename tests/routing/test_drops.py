"""Jumping down, off cliffs and floors."""

import numpy as np
import pytest

import orbway as ow
from orbway import Status, Tile
from tests.routing.test_against_reference import check_through_edits
from tests.routing.worlds import ALGORITHMS, drawn, path, random_scene

JUMPER = ow.Walker(max_drop=3)


def cliff(length, height, **options):
    return ow.World.flat(length, 5, heights=np.tile(np.arange(length) < length // 2, (5, 1)) * height, **options)


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, "any_angle"])
@pytest.mark.parametrize("length", [8, 32, 300])
def test_a_cliff_is_jumped_down_and_never_up(length, algorithm):
    nav, top, foot = ow.Navigator(cliff(length, 3.0), JUMPER), (0, 2), (length - 1, 2)
    route = nav.route(top, foot, algorithm)
    assert route.cost == pytest.approx(length - 1, rel=0.01) == route.smooth_cost
    assert {length // 2 - 1, length // 2} <= set(route.waypoints[:, 0].tolist())
    assert nav.route(foot, top, algorithm).status is Status.UNREACHABLE
    assert (nav.reachable(top, foot), nav.reachable(foot, top), nav.islands().max()) == (True, False, 2)
    assert nav.route(foot, top, algorithm, partial=True).cells[-1, 0] == length // 2
    assert not ow.Navigator(cliff(length, 3.01), JUMPER).route(top, foot, algorithm)


def test_a_walker_lands_on_the_first_floor_within_its_drop():
    world = drawn("...", "...", "_..")
    short, long = ow.Navigator(world, JUMPER), ow.Navigator(world, ow.Walker(max_drop=4))
    assert short.neighbors((0, 0, 2)) == []
    assert long.neighbors((0, 0, 2)) == [((1, 0, 0), 1)]
    world.paint((1, 0, 1), Tile.FLOOR)
    assert short.neighbors((0, 0, 2)) == long.neighbors((0, 0, 2)) == [((1, 0, 1), 0.8)]
    assert path(short.route((0, 0, 2), (2, 0, 0)).cells) == [(0, 0, 2), (1, 0, 1), (2, 0, 0)]


@pytest.mark.parametrize(
    "close",
    [
        lambda world: world.add_fence((0, 0, 1), (1, 0, 1)),
        lambda world: world.paint((1, 0, 1), Tile.WALL),
        lambda world: world.set_water((1, 0, 0), 5),
    ],
    ids=["railing", "wall", "deep water"],
)
def test_what_stops_a_drop(close):
    world = drawn("#.", "..")
    nav = ow.Navigator(world, JUMPER)
    assert nav.route((0, 0, 1), (1, 0, 0))
    close(world)
    assert nav.neighbors((0, 0, 1)) == []


@pytest.mark.parametrize(
    "options", [{"height": 2}, {"width": 3}, {"max_down": 0.2, "max_step": 0.1}, {"max_drop": 1e9}], ids=str
)
def test_drops_agree_with_the_reference_under_other_limits(options):
    scene = random_scene(11, (70, 20), range(-1, 3), relief=1.0, clutter=0.02, links=2)
    check_through_edits(scene, ow.Walker(**{"max_drop": 2.5 * max(scene.world.cell_size, 2)} | options))


@pytest.mark.parametrize("value", [-1, np.nan, "high"])
def test_a_bad_drop_is_refused(value):
    with pytest.raises(ow.OrbwayError, match="max_drop"):
        ow.Walker(max_drop=value)


def test_drops_are_found_alike_in_a_lazy_world_by_both_searches():
    def terraces(directions):
        return -2.0 * np.floor(directions[:, 0] * 1e6 / 30)

    world = ow.World.planet(1e6, 1_570_796, heights=terraces, memory_budget=1 << 26)
    nav, top, foot = ow.Navigator(world, JUMPER), (4, 785_400, 785_400), (4, 785_600, 785_400)
    for algorithm in ALGORITHMS:
        route = nav.route(top, foot, algorithm)
        assert route.cost == pytest.approx(200, rel=0.01)
        assert (np.diff(route.elevations) == -2).sum() == 6
    assert not nav.route(foot, top, max_nodes=2000)
