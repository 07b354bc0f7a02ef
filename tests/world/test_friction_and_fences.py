"""Setting and reading friction and fences, and refusing what can't be either."""

import math
import pickle

import numpy as np
import pytest

import orbway as ow

BAD_FRICTION = [
    (0, "nodata="),
    (-9999, "nodata="),
    (-math.inf, "above 0"),
    (1e-21, "from 1e-20"),
    (1e-60, "from 1e-20"),
    (1e21, "to 1e\\+20"),
    (1e300, "to 1e\\+20"),
    ("mud", "friction"),
    (1j, "friction"),
]


def test_friction_is_one_until_it_is_set_and_then_reads_as_float32():
    world = ow.World.flat(3, 1, levels=range(-1, 2), origin=(5, 7))
    assert world.friction().tolist() == [[1, 1, 1]]
    world.set_friction([(5, 7), (7, 7)], [3.7, math.inf], level=1)
    assert world.friction(level=1).tolist() == [[float(np.float32(3.7)), 1, math.inf]]
    assert world.friction((5, 7)) == 1


def test_from_friction_copies_a_grid_indexed_by_y_and_x_and_rescales_nothing():
    grid = np.array([[1, 1.25, 1000], [0.001, np.nan, 2]], np.float32)
    world, expected = ow.World.from_friction(grid), grid.copy()
    grid[:] = 5
    np.testing.assert_array_equal(world.friction(), expected)
    assert world.friction((2, 0)) == 1000
    assert world.move_cost().tolist() == [[10, 10, 10], [10, 0, 10]]


@pytest.mark.parametrize("cost_scale", [None, 0.25])
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_masked_friction_cannot_be_walked_on_and_cost_scale_multiplies_the_rest(dtype, cost_scale):
    grid = np.ma.masked_equal(np.array([[6, -9999]], dtype), -9999)
    world = ow.World.from_friction(grid, cost_scale=cost_scale)
    np.testing.assert_array_equal(world.friction(), [[6 * (cost_scale or 1), np.nan]])


@pytest.mark.parametrize(("value", "message"), BAD_FRICTION)
def test_bad_friction_is_refused_and_changes_nothing(value, message):
    with pytest.raises(ow.OrbwayError, match=message):
        ow.World.from_friction([[2, value]])
    world = ow.World.from_friction([[2, 3]])
    with pytest.raises(ow.OrbwayError, match=message):
        world.set_friction([(0, 0), (1, 0)], [7, value])
    assert world.friction().tolist() == [[2, 3]]


@pytest.mark.parametrize("grid", [[1, 2], [[]], 3.0, [[[1]]], None, np.ones((2, 2), bool), [[True, True]]], ids=repr)
@pytest.mark.parametrize("cost_scale", [None, 2])
def test_friction_that_is_no_grid_of_numbers_is_refused(grid, cost_scale):
    with pytest.raises(ow.OrbwayError, match="friction"):
        ow.World.from_friction(grid, cost_scale=cost_scale)


@pytest.mark.parametrize("cost", [1.25, 1000])
def test_the_refusal_of_a_fractional_or_large_cost_names_friction(cost):
    with pytest.raises(ow.InvalidValueError, match="friction"):
        ow.World.from_costs([[1, cost]])
    with pytest.raises(ow.InvalidValueError, match="friction"):
        ow.World.flat(2, 1).set_cost((0, 0), cost)


def test_each_fence_is_listed_once_with_its_lesser_cell_first():
    world = ow.World.flat(20, 3, origin=(-15, 0))
    world.add_fence([(1, 0), (0, 0), (0, 0), (-3, 2)], [(0, 0), (1, 0), (0, 1), (-3, 1)])
    assert world.fences == [((-3, 1, 0), (-3, 2, 0)), ((0, 0, 0), (0, 1, 0)), ((0, 0, 0), (1, 0, 0))]
    world.remove_fence(*world.fences[1])
    assert world.fences == [((-3, 1, 0), (-3, 2, 0)), ((0, 0, 0), (1, 0, 0))]


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ((0, 0), (0, 0), "share a side"),
        ((0, 0), (1, 1), "share a side"),
        ((0, 0), (2, 0), "share a side"),
        ((0, 0, 0), (0, 0, 1), "one level"),
        ((0, 0, 0), (1, 0, 1), "one level"),
        ((3, 0), (4, 0), "outside"),
        ([(0, 1), (0, 0)], [(1, 1), (3, 3)], "share a side"),
        ([(0, 1), (0, 0)], [(1, 1)], "pair up"),
        (None, (0, 0), "a "),
    ],
)
def test_a_fence_that_fits_nowhere_is_refused_and_changes_nothing(a, b, message):
    world = ow.World.flat(4, 4, levels=range(2))
    world.add_fence((2, 2), (2, 3))
    for edit in (world.add_fence, world.remove_fence):
        with pytest.raises(ow.OrbwayError, match=message):
            edit(a, b)
    assert world.fences == [((2, 2, 0), (2, 3, 0))]


def test_removing_a_fence_that_is_not_there_removes_none():
    world = ow.World.flat(4, 1)
    world.add_fence((0, 0), (1, 0))
    with pytest.raises(ow.UnknownIdError, match=r"no fence between a \(1, 0, 0\) and b \(2, 0, 0\)"):
        world.remove_fence([(0, 0), (1, 0)], [(1, 0), (2, 0)])
    assert len(world.fences) == 1


def test_an_empty_list_of_fences_changes_nothing():
    world = ow.World.flat(4, 1)
    world.add_fence([], [])
    world.remove_fence([], [])
    assert world.fences == []


def test_water_passes_a_fence():
    fenced, plain = ow.World.flat(6, 1), ow.World.flat(6, 1)
    fenced.add_fence((2, 0), (3, 0))
    for world in (fenced, plain):
        world.set_water([(0, 0), (1, 0), (2, 0)], 7)
        ow.Simulation(world).step(300)
    assert fenced.water_level().tolist() == plain.water_level().tolist()
    assert fenced.water_level((3, 0)) > 0


@pytest.mark.parametrize("cells", [17, 10_000_000], ids=["whole", "lazy"])
def test_friction_and_a_fence_at_a_seam_outlive_a_copy(cells):
    world, a, b = ow.World.planet(cells, cells), (0, 0, 5, 0), (4, cells - 1, 5, 0)
    world.add_fence(a, b)
    world.set_friction(a, 0.125)
    copy = pickle.loads(pickle.dumps(world))
    assert (copy.fences, copy.friction([a, b]).tolist()) == ([(a, b)], [0.125, 1])
    assert ow.Navigator(copy).route(a, b).cost == ow.Navigator(world).route(a, b).cost > 2 * world.cell_size
