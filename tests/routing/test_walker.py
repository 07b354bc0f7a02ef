"""The walking rules and the kinds of walker, each on a small map."""

import math
import pickle

import numpy as np
import pytest

import orbway as ow
from orbway import Status, Tile, Walker
from tests.routing.worlds import WALKERS, drawn, path


def cost(world, start, goal, **settings):
    return ow.Navigator(world, Walker(**settings)).route(start, goal).cost


def strip(*heights):
    return ow.World.flat(len(heights), 1, heights=[heights])


@pytest.mark.parametrize(
    ("tile", "conditions", "expected"),
    [
        (Tile.FLOOR, {}, 8),
        (Tile.AIR, {}, 10),
        (Tile.DOOR, {}, 10),
        (Tile.LADDER, {}, 10),
        (Tile.BUSH, {}, 14),
        *((Tile.AIR, {"water": level}, cost) for level, cost in {1: 12, 2: 12, 3: 17, 4: math.inf}.items()),
        *((Tile.AIR, {"wetness": level}, cost) for level, cost in {1: 10, 2: 17, 3: 17}.items()),
        *((Tile.AIR, {"snow": level}, cost) for level, cost in {1: 12, 2: 13, 3: 17}.items()),
        (Tile.FLOOR, {"wetness": 3}, 8),
        (Tile.BUSH, {"snow": 2, "water": 1}, 14),
        (Tile.BUSH, {"snow": 3, "water": 3, "wetness": 3}, 17),
    ],
)
def test_a_step_pays_for_the_dearest_thing_in_the_cell_that_it_enters(tile, conditions, expected):
    world = drawn("../..")
    world.paint((1, 1), tile)
    for name, level in conditions.items():
        getattr(world, f"set_{name}")((1, 1), level)
    assert cost(world, (0, 1), (1, 1)) == pytest.approx(expected / 10)
    assert cost(world, (0, 0), (1, 1)) == pytest.approx(math.sqrt(2) * expected / 10)


def test_a_step_of_45_degrees_costs_double_and_a_steeper_one_is_refused():
    assert cost(strip(0, 1, 2), (0, 0), (2, 0)) == pytest.approx(4)
    assert cost(strip(0, 1, 2), (2, 0), (0, 0), slope_penalty=3) == pytest.approx(8)
    assert cost(strip(0, 1.001), (0, 0), (1, 0)) == math.inf


def test_the_foot_and_the_rim_of_a_cliff_are_walkable_and_its_face_is_not():
    assert ow.Navigator(strip(0, 0, 5, 10, 10)).is_walkable().tolist() == [[True, True, False, True, True]]


def test_a_rover_keeps_off_a_knife_edge():
    world = ow.World.flat(4, 3, heights=[[0] * 4, [5] * 4, [0] * 4])
    assert cost(world, (0, 1), (3, 1)) == pytest.approx(3)
    assert cost(world, (0, 1), (3, 1), slope_rule="steepest") == math.inf


def test_max_step_climbs_blocks_and_still_pays_for_the_slope():
    assert cost(strip(0, 2, 4), (0, 0), (2, 0)) == math.inf
    assert cost(strip(0, 2, 4), (0, 0), (2, 0), max_step=2) == pytest.approx(2 + 2 * math.atan(2) / (math.pi / 4))


def test_max_step_climbs_blocks_of_exactly_its_height_despite_rounding():
    assert cost(strip(*1.1 * np.arange(20)), (0, 0), (19, 0), max_step=1.1, slope_penalty=0) == pytest.approx(19)


@pytest.mark.parametrize("rise", [-0.5, -0.05, 0, 0.3])
def test_tobler_follows_the_hiking_function(rise):
    expected = math.exp(-3.5 * 0.05) / math.exp(-3.5 * abs(rise + 0.05))
    assert cost(strip(0, rise), (0, 0), (1, 0), slope_cost=ow.TOBLER) == pytest.approx(expected, rel=1e-3)


def test_a_ladder_needs_a_ladder_above_it():
    assert cost(drawn(".H.", "_H_"), (0, 0, 0), (2, 0, 1)) == pytest.approx(1 + 1 + 0.8)
    assert cost(drawn(".H.", "___"), (0, 0, 0), (2, 0, 1)) == math.inf


def test_a_ramp_leads_up_its_high_side_and_is_entered_along_its_axis():
    world = drawn(".>#/...", ".../...")
    route = ow.Navigator(world).route((1, 1, 0), (2, 0, 1))
    assert path(route.cells) == [(1, 1, 0), (0, 1, 0), (0, 0, 0), (1, 0, 0), (2, 0, 1)]
    assert route.cost == cost(world, (2, 0, 1), (1, 1, 0)) == pytest.approx(3 + math.sqrt(2))


def test_costs_override_and_forbid_terrain_for_one_walker_alone():
    world = drawn(".mb.")
    assert cost(world, (0, 0), (3, 0), costs={"mud": 10}) == pytest.approx(3.4)
    assert cost(world, (0, 0), (3, 0), costs={"bush": None}) == math.inf
    assert cost(world, (0, 0), (3, 0)) == pytest.approx(4.1)


def test_deep_water_is_waded_only_within_max_wade():
    assert cost(drawn(".~."), (0, 0), (2, 0), max_wade=4) == math.inf
    assert cost(drawn(".~."), (0, 0), (2, 0), max_wade=5) == pytest.approx(2.7)


def test_a_wide_walker_needs_a_wide_gap():
    narrow, wide = ".../.../.../#../.../.../...", ".../.../.../.../.../.../..."
    assert cost(drawn(narrow), (1, 1), (1, 5), width=3) == math.inf
    assert cost(drawn(wide), (1, 1), (1, 5), width=3) == pytest.approx(4)


@pytest.mark.parametrize("roof", ["._.", ".#."])
def test_a_tall_walker_does_not_fit_under_a_roof(roof):
    world = drawn("...", "...", roof)
    assert cost(world, (0, 0), (2, 0), height=2) == pytest.approx(2)
    assert cost(world, (0, 0), (2, 0), height=3) == math.inf


def test_a_boat_keeps_to_deep_water():
    nav = ow.Navigator(drawn("~.~/~~~"), Walker(boat=True))
    assert path(nav.route((0, 0), (2, 0)).cells) == [(0, 0, 0), (0, 1, 0), (1, 1, 0), (2, 1, 0), (2, 0, 0)]
    assert nav.route((0, 0), (1, 0)).status is Status.GOAL_BLOCKED


@pytest.mark.parametrize(("costs", "expected"), [({}, 4), ({"water": 3}, 1.2)])
def test_a_boat_floats_over_whatever_is_on_the_bottom(costs, expected):
    world = drawn(".bXm_", heights=[[-3, -20, -3, -9, -3]])
    world.fill_sea(0)
    route = ow.Navigator(world, Walker(boat=True, costs=costs)).route((0, 0), (4, 0))
    assert route.cost == pytest.approx(expected)
    assert route.elevations == pytest.approx(0, abs=0.01)


def test_set_cost_opens_a_wall():
    world = drawn(".#.")
    world.set_cost((1, 0), 30)
    assert cost(world, (0, 0), (2, 0)) == pytest.approx(4)


@pytest.mark.parametrize("walker", WALKERS.values(), ids=WALKERS)
def test_a_walker_survives_pickling(walker):
    copy = pickle.loads(pickle.dumps(walker))
    assert (copy, hash(copy)) == (walker, hash(walker))


def test_a_walker_keeps_its_own_copy_of_the_costs():
    costs = {"mud": 10}
    walker = Walker(costs=costs)
    costs["mud"] = 99
    assert walker.costs == {"mud": 10}


def test_a_ten_in_a_cost_grid_is_plain_ground_but_a_cost_that_was_set_is_not():
    world = ow.World.from_costs([[10] * 10])
    nav = ow.Navigator(world, ow.Walker(costs={"ground": 30}))
    assert nav.route((0, 0), (9, 0)).cost == pytest.approx(27)
    world.set_cost((5, 0), 10)
    assert nav.route((0, 0), (9, 0)).cost == pytest.approx(25)
