import itertools

import numpy as np
import pytest

import orbway as ow
from orbway import Tile

CELL = (1, 1)


def world_with(tile=Tile.AIR, water=0, wetness=0, snow=0):
    world = ow.World.flat(3, 3)
    world.paint(CELL, tile)
    world.set_water(CELL, water)
    world.set_wetness(CELL, wetness)
    world.set_snow(CELL, snow)
    return world


def step_in_from(world, start):
    return next((edge.cost for edge in ow.Navigator(world).neighbors(start) if edge.target[:2] == CELL), None)


@pytest.mark.parametrize(
    ("conditions", "straight", "diagonal"),
    [
        ({"tile": Tile.FLOOR}, 8, 11),
        ({}, 10, 14),
        ({"tile": Tile.DOOR}, 10, 14),
        ({"tile": Tile.LADDER}, 10, 14),
        ({"wetness": 1}, 10, 14),
        ({"water": 1}, 12, 17),
        ({"water": 2}, 12, 17),
        ({"water": 3}, 17, 24),
        ({"wetness": 2}, 17, 24),
        ({"wetness": 3}, 17, 24),
        ({"snow": 1}, 12, 17),
        ({"snow": 2}, 13, 18),
        ({"snow": 3}, 17, 24),
        ({"tile": Tile.BUSH}, 14, 20),
    ],
)
def test_each_terrain_has_its_cost_straight_and_diagonally(conditions, straight, diagonal):
    world = world_with(**conditions)
    assert world.move_cost(CELL) == straight
    assert 10 * step_in_from(world, (0, 1)) == pytest.approx(straight, rel=1e-4)
    assert round(10 * step_in_from(world, (0, 0))) == diagonal


@pytest.mark.parametrize(
    "conditions",
    [*({"water": level} for level in range(4, 8)), *({"tile": tile} for tile in (Tile.SOIL, Tile.ROCK, Tile.WALL))],
)
def test_deep_water_and_solids_block(conditions):
    world = world_with(**conditions)
    assert world.move_cost(CELL) == 0
    assert step_in_from(world, (0, 1)) is None


@pytest.mark.parametrize("tile", [Tile.AIR, Tile.BUSH, Tile.FLOOR])
def test_conditions_do_not_add_up(tile):
    for water, wetness, snow in itertools.product(range(4), repeat=3):
        alone = [world_with(tile, **one) for one in ({"water": water}, {"wetness": wetness}, {"snow": snow})]
        assert world_with(tile, water, wetness, snow).move_cost(CELL) == max(one.move_cost(CELL) for one in alone)


def test_only_soil_underfoot_makes_mud():
    world = ow.World.flat(3, 1, levels=range(-1, 1))
    world.paint([(1, 0, 0), (2, 0, -1)], [Tile.FLOOR, Tile.ROCK])
    world.set_wetness(np.ones((1, 3), bool), 3)
    assert world.move_cost().tolist() == [[17, 8, 10]]


def test_a_cell_needs_support():
    world = ow.World.flat(5, 1, levels=range(2))
    world.paint([(1, 0, 0), (2, 0, 1), (3, 0, 1), (4, 0, 1)], [Tile.WALL, Tile.FLOOR, Tile.LADDER, Tile.BUSH])
    assert world.move_cost(level=1).tolist() == [[0, 10, 8, 10, 0]]


def test_set_cost_lasts_until_the_cell_is_painted_and_yields_to_dearer_conditions():
    world = world_with()
    world.set_cost(CELL, 3)
    assert world.move_cost(CELL) == 3
    world.set_snow(CELL, 1)
    assert world.move_cost(CELL) == 12
    world.set_cost(CELL, 200)
    assert world.move_cost(CELL) == 200
    world.paint(CELL, Tile.BUSH)
    assert world.move_cost(CELL) == 14


def test_zero_and_inf_make_walls_and_another_cost_takes_them_down():
    world = ow.World.from_costs([[0, np.inf, 1.26]], cost_scale=10)
    assert world.tile().tolist() == [[Tile.WALL, Tile.WALL, Tile.AIR]]
    world.set_cost((0, 0), 25)
    assert world.move_cost().tolist() == [[25, 0, 13]]


def test_a_mask_is_not_taken_for_costs_of_one():
    with pytest.raises(ow.InvalidTypeError, match=r"np\.where"):
        ow.World.from_costs([[True, False]])
