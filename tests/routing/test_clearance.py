"""Ladders, ramps and rises that only `max_step` permits need the walker's room all the way."""

import math

import numpy as np
import pytest

import orbway as ow
from orbway import Status, Tile
from tests.routing.reference import TOLERANCE
from tests.routing.worlds import Scene, drawn


def statuses(nav, a, b):
    return {nav.route(a, b).status, nav.route(b, a).status}


@pytest.mark.parametrize("ceiling", [Tile.ROCK, Tile.FLOOR])
@pytest.mark.parametrize("height", [1, 2, 3])
def test_a_ramp_is_closed_by_a_ceiling_and_opens_again_without_it(height, ceiling):
    world = drawn(".>#", *["..."] * 4)
    nav = ow.Navigator(world, ow.Walker(height=height))
    for level, tile, status in [
        (height + 1, ceiling, Status.FOUND),
        (height, ceiling, Status.UNREACHABLE),
        (height, Tile.AIR, Status.FOUND),
    ]:
        world.paint([(0, 0, level), (1, 0, level)], tile)
        assert statuses(nav, (0, 0), (2, 0, 1)) == {status}


@pytest.mark.parametrize(("shaft", "status"), [("HHH", Status.FOUND), ("_H_", Status.UNREACHABLE)])
def test_a_wide_walker_needs_a_shaft_as_wide_as_itself(shaft, status):
    world = drawn("HHH/HHH/HHH", f"HHH/{shaft}/HHH")
    assert statuses(ow.Navigator(world, ow.Walker(width=3)), (1, 1, 0), (1, 1, 1)) == {status}
    assert statuses(ow.Navigator(world), (1, 1, 0), (1, 1, 1)) == {Status.FOUND}


@pytest.mark.parametrize(("rise", "levels"), [(1.5, 1), (2, 1), (2.1, 2), (6, 3)])
def test_a_step_up_needs_its_rise_free_over_its_lower_end_alone(rise, levels):
    world = ow.World.flat(2, 1, heights=[[0, rise]], levels=range(5))
    nav = ow.Navigator(world, ow.Walker(max_step=6))
    world.paint([(0, 0, levels + 1), (1, 0, 1)], Tile.FLOOR)
    assert statuses(nav, (0, 0), (1, 0)) == {Status.FOUND}
    world.paint((0, 0, levels), Tile.FLOOR)
    assert statuses(nav, (0, 0), (1, 0)) == {Status.UNREACHABLE}


@pytest.mark.parametrize("max_step", [0, 1])
def test_a_roofed_slope_stays_walkable(max_step):
    world = drawn("....", "____", heights=[[0, 0.9, 1.8, 2.7]])
    assert statuses(ow.Navigator(world, ow.Walker(max_step=max_step)), (0, 0), (3, 0)) == {Status.FOUND}


@pytest.mark.parametrize("planet", [False, True])
@pytest.mark.parametrize(("width", "height"), [(1, 1), (1, 2), (3, 1)])
def test_steps_on_blocky_ground_follow_ceilings_as_they_come_and_go(planet, width, height):
    random, options = np.random.default_rng(width + height), {"levels": range(6), "level_height": 1}
    heights = random.choice([0, 0, 0, 0.5, 1, 1.5, 2.5], (6, 17, 17) if planet else (34, 34))
    if planet:
        world = ow.World.planet(34 / math.pi, 17, heights=heights, **options)
    else:
        world = ow.World.flat(34, 34, heights=heights, **options)
    scene, walker = Scene(world), ow.Walker(max_slope=0.6, max_step=2.5, width=width, height=height)
    nav = ow.Navigator(world, walker)
    for level in (0, 1):
        columns = scene.scattered(0.6 if level else 0.1)
        scene.paint(columns, level, random.integers(Tile.LADDER, len(Tile), len(columns)))
    for level, tile in [(4, Tile.FLOOR), (3, Tile.ROCK), (2, Tile.FLOOR), (1, Tile.FLOOR), (3, Tile.AIR)]:
        scene.paint(scene.scattered(0.5 if tile == Tile.AIR else 0.15 / width**2), level, tile)
        reference = scene.reference(walker)
        goals = scene.pick(reference, 30)
        costs = nav.cost_field(goals).cost_at(reference.cells)
        np.testing.assert_allclose(costs, reference.field(goals), rtol=TOLERANCE)
