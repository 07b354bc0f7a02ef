import numpy as np
import pytest

import orbway as ow
from orbway import Tile
from tests.water.basins import SEVENTH, balanced, everywhere, side_view


@pytest.mark.parametrize("level_height", [2.0, 0.3])
def test_set_water_reads_back_on_every_cell_of_a_planet(level_height):
    random = np.random.default_rng(0)
    world = ow.World.planet(9.0, 19, heights=random.normal(0, 50, (6, 19, 19)), level_height=level_height)
    for _ in range(2):
        levels = random.integers(0, 8, world.shape)
        world.set_water(everywhere(world), levels)
        assert (world.water_level() == levels).all()
        np.testing.assert_allclose(world.water_depth(), levels * level_height / 7)


def test_set_water_fills_the_open_cells_below_and_passes_over_solids():
    world = side_view("..#D", "._..")
    world.set_water([(x, 0, 1) for x in range(4)], 3)
    assert world.water_level(level=1).tolist() == [[3, 3, 0, 0]]
    assert world.water_level(level=0).tolist() == [[7, 7, 0, 0]]
    world.set_water([(0, 0, 0), (1, 0, 1), (2, 0, 1)], [7, 0, 0])
    assert world.water_depth()[0] == pytest.approx([2 + 3 * SEVENTH, 2, 0, 0])


def test_a_dry_world_has_no_water_arrays():
    world = ow.World.flat(20, 20)
    world.paint((1, 1), Tile.WALL)
    world.set_ground((2, 2), 1.0)
    world.set_water((3, 3), 0)
    ow.Simulation(world).step(40)
    assert not world.water_depth().any()
    assert "pool" not in vars(world._water_store)


def test_sea_level_floods_all_three_kinds_of_world_and_is_at_rest():
    heights = [[-300, -0.5, 0.9, 2, np.nan]]
    planet = np.zeros((6, 5, 5))
    planet[0, 0] = heights[0]
    for world in (
        ow.World.flat(5, 1, heights=heights, sea_level=1),
        ow.World.from_costs([[10] * 5], heights=heights, sea_level=1),
        ow.World.planet(1000.0, 5, heights=planet, sea_level=1),
    ):
        assert world.sea_level == 1
        assert world.water_depth().ravel()[:5] == pytest.approx([301, 1.5, 0.1, 0, 0], abs=0.002)
        assert world.water_level().ravel()[:5].tolist() == [7, 5, 0, 0, 0]
        assert world.wetness().ravel()[:5].tolist() == [3, 3, 3, 0, 0]
        assert ow.Simulation(world).water.at_rest
        assert balanced(ow.Simulation(world))


def test_the_sea_enters_caves_that_open_onto_it_and_can_be_lowered():
    world = side_view(".####", "..#.#")
    world.fill_sea(3.0)
    assert world.water_depth().tolist() == [[3, 2, 0, 0, 0]]
    world.fill_sea(0.5)
    assert world.water_depth().tolist() == [[0.5, 0.5, 0, 0, 0]]
    assert balanced(ow.Simulation(world))


def test_basins_spill_toward_the_sea_or_else_over_the_edge():
    heights = np.full((3, 7), 9.0)
    heights[1] = [-2, 3, 1, 4, 2, 2, 2.5]
    coast, inland = ow.World.flat(7, 3, heights=heights, sea_level=0), ow.World.flat(7, 3, heights=heights)
    coast.fill_basins()
    inland.fill_basins()
    assert coast.water_depth()[1].tolist() == [2, 0, 2, 0, 2, 2, 1.5]
    assert inland.water_depth()[1].tolist() == [0, 0, 2, 0, 0.5, 0.5, 0]


def test_a_planet_without_a_sea_drains_to_its_lowest_point():
    heights = np.full((6, 3, 3), 5.0)
    heights[0, 1, 1], heights[1, 1, 1] = 0, 1
    world = ow.World.planet(9.0, 3, heights=heights)
    world.fill_basins()
    assert (world.water_depth((0, 1, 1)), world.water_depth((1, 1, 1)), world.water_depth().sum()) == (0, 4, 4)


@pytest.mark.parametrize(
    "build",
    [
        lambda world, cells: world.paint(cells, Tile.WALL),
        lambda world, cells: world.paint(cells, Tile.DOOR),
        lambda world, cells: world.set_cost(cells, 0),
        lambda world, cells: world.set_ground(cells, 1.5),
        lambda world, cells: world.set_ground(cells, np.nan),
    ],
)
@pytest.mark.parametrize("block", [np.s_[3:4, 3:4], np.s_[:5, :5]])
def test_building_in_water_pushes_it_aside(build, block):
    world = ow.World.flat(7, 7, sea_level=1.0)
    cells = np.zeros(world.shape, bool)
    cells[block] = True
    build(world, cells)
    assert not world.water_depth(cells).any()
    assert not world.water_level(cells).any()
    assert world.water_depth().sum() == pytest.approx(49)


def test_water_pushed_aside_on_a_shore_stays_in_its_lake():
    world = ow.World.flat(4, 1, heights=[[0, 0, 2, -9]])
    world.set_water([(0, 0), (1, 0)], 3)
    world.paint((1, 0), Tile.ROCK)
    assert world.water_level().tolist() == [[6, 0, 0, 0]]


def test_water_pushed_out_of_a_full_cave_rises_up_its_shaft():
    world = side_view("###.", "....")
    world.fill_sea(2.0)
    world.paint((0, 0), Tile.ROCK)
    assert world.water_depth().tolist() == [[0, 2, 2, 4]]


def test_water_with_nowhere_to_go_is_entered_in_the_ledger():
    simulation = ow.Simulation(world := ow.World.flat(1, 1))
    simulation.water.pour((0, 0), 1.0)
    world.paint((0, 0), Tile.ROCK)
    assert simulation.water.volume == 0
    assert simulation.water.ledger["edits"] == -simulation.water.ledger["poured"] < 0


def test_a_floor_splits_water_and_taking_it_away_lets_the_water_fall():
    world = side_view(".", ".")
    world.fill_sea(3.0)
    world.paint((0, 0, 1), Tile.FLOOR)
    world.set_water((0, 0, 0), 0)
    assert world.water_depth([(0, 0, 0), (0, 0, 1)]).tolist() == [0, 1]
    world.paint((0, 0, 1), Tile.AIR)
    assert world.water_depth([(0, 0, 0), (0, 0, 1)]).tolist() == [1, 0]


def test_flow_direction_runs_down_the_slope_and_is_zero_in_a_pit_and_a_lake():
    y, x = np.mgrid[:5, :5]
    slope = ow.World.flat(5, 5, heights=-0.6 * x - 0.8 * y, cell_size=2.0, levels=range(2))
    assert slope.flow_direction((2, 2)) == pytest.approx(np.array([0.6, 0.8, -0.5]) / np.sqrt(1.25), abs=0.002)
    assert slope.flow_direction((2, 2, 1)).tolist() == [0, 0, -1]
    assert not slope.flow_direction((4, 4)).any()
    slope.fill_sea(1.0)
    assert slope.flow_direction().shape == (5, 5, 3)
    assert not slope.flow_direction().any()


def test_flow_direction_leaves_a_crest_and_does_not_enter_a_wall():
    world = ow.World.flat(3, 1, heights=[[0, 1, 0]])
    assert np.abs(world.flow_direction((1, 0))) == pytest.approx([0.5**0.5, 0, 0.5**0.5])
    world.paint([(0, 0), (2, 0)], Tile.WALL)
    assert not world.flow_direction().any()


def test_springs_and_drains_are_the_worlds_and_the_simulation_shares_them():
    world = ow.World.planet(9.0, 4)
    world.add_spring((5, 0, 0), 2.0)
    water = ow.Simulation(world).water
    water.add_source((1, 2, 3), 1.0)
    water.add_source((1, 2, 3), 0.5)
    water.add_drain((0, 0, 0))
    assert list(world.springs.items()) == [((1, 2, 3, 0), 0.5), ((5, 0, 0, 0), 2.0)] == list(water.sources.items())
    assert world.drains == water.drains == {(0, 0, 0, 0): np.inf}
    water.remove_source((5, 0, 0))
    world.remove_drain((0, 0, 0))
    assert (len(world.springs), water.drains) == (1, {})
