import copy

import numpy as np
import pytest

import orbway as ow
from orbway import Tile
from tests.water.basins import (
    SEVENTH,
    balanced,
    everywhere,
    priority_flood,
    random_cells,
    random_world,
    settle,
    worst_unevenness,
)


def edit_at_random(random, simulation):
    world, water = simulation.world, simulation.water
    cells = random_cells(random, world, int(random.integers(1, 6)))
    match random.integers(7):
        case 0 | 1:
            world.paint(cells, random.choice(list(Tile), len(cells)))
        case 2:
            world.set_ground(cells, random.choice([0.0, 1.0, 2.5, 4.0, np.nan], len(cells)))
        case 3:
            world.set_water(cells, random.integers(0, 8, len(cells)))
        case 4:
            world.set_cost(cells, random.choice([0, 20], len(cells)))
        case 5:
            water.pour(cells, random.uniform(0, 6, len(cells)))
        case 6 if world.tile(cells[0]) == Tile.AIR:
            (water.add_source if random.random() < 0.6 else water.add_drain)(cells[0], random.uniform(0.1, 9))


def stormy(seed, planet, size=None, threads=1):
    random = np.random.default_rng(seed)
    simulation = ow.Simulation(random_world(random, planet, size), threads=threads)
    simulation.water.pour(random.random(simulation.world.shape) < 0.5, 3.0, level=1)
    return random, simulation


@pytest.mark.parametrize("planet", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_ledger_balances_on_every_tick_and_water_comes_to_rest_flat(seed, planet):
    random, simulation = stormy(seed, planet)
    water = simulation.water
    simulation.weather.runoff_rate, simulation.weather.soak_rate = 0.01, 0.004
    simulation.weather.evaporation_rate = 0.002
    simulation.weather.rain()
    for _ in range(150):
        edit_at_random(random, simulation)
        assert balanced(simulation)
        simulation.step()
        assert balanced(simulation)
    assert water.ledger["rain"] > 0 > max(water.ledger["soaked"], water.ledger["evaporated"])

    simulation.weather.clear()
    simulation.weather.soak_rate = simulation.weather.evaporation_rate = 0
    for cell in water.sources:
        water.remove_source(cell)
    for cell in water.drains:
        water.remove_drain(cell)
    volume = water.volume
    settle(simulation)
    assert water.volume == volume > 0
    assert worst_unevenness(simulation.world) < SEVENTH / 2


@pytest.mark.parametrize("seed", range(4))
def test_volume_is_the_sum_of_the_depths_that_users_see(seed):
    random, simulation = stormy(seed, planet=False)
    world = simulation.world
    for _ in range(60):
        edit_at_random(random, simulation)
        simulation.step()
    total = 0.0
    for level in world.levels:
        depths = world.water_depth(level=level)
        total += (depths if level == world.levels[-1] else np.minimum(depths, 2)).sum()
        sevenths = np.minimum(depths / SEVENTH + 1e-9, 7)
        assert (world.water_level(level=level) >= np.floor(sevenths)).all()
        assert (world.water_level(level=level) < sevenths + 0.25).all()
    assert simulation.water.volume * simulation.water.unit == pytest.approx(total, rel=1e-12)


@pytest.mark.parametrize(("planet", "size"), [(False, 150), (True, 50)])
def test_one_thread_and_several_give_the_same_state(planet, size):
    hashes = set()
    for threads in (1, 2, 3):
        random, simulation = stormy(5, planet, size, threads)
        for _ in range(30):
            edit_at_random(random, simulation)
            simulation.step()
        hashes.add(simulation.state_hash())
    assert len(hashes) == 1


@pytest.mark.parametrize("planet", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_copy_made_in_mid_flow_goes_on_alike(seed, planet):
    random, simulation = stormy(seed, planet)
    simulation.weather.runoff_rate = 0.003
    simulation.weather.rain(0.7, random_cells(random, simulation.world, 30))
    for _ in range(45):
        edit_at_random(random, simulation)
        simulation.step()
    twin = ow.Simulation._from_state(copy.deepcopy(simulation.world), simulation._state())
    before = simulation.state_hash()
    assert twin.state_hash() == before
    simulation.step(200)
    twin.step(200)
    assert twin.state_hash() == simulation.state_hash() != before


def rough_ground(seed, planet, relief):
    random = np.random.default_rng(seed)
    if planet:
        world = ow.World.planet(20.0, 4, heights=random.uniform(0, relief, (6, 4, 4)), real=False)
        return world, [(0, 1, 1)], [5]
    heights = random.uniform(0, relief, (10, 12))
    # Terraces have wide, level rims, over which the last water creeps.
    world = ow.World.flat(12, 10, heights=np.round(heights) if seed % 2 else heights)
    return world, [(0, 0), (11, 4)], [0, 4 * 12 + 11]


@pytest.mark.parametrize("relief", [3, 40])
@pytest.mark.parametrize("planet", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_flooding_and_draining_leaves_the_lakes_of_a_priority_flood(seed, planet, relief):
    world, drains, outlets = rough_ground(seed, planet, relief)
    simulation = ow.Simulation(world)
    simulation.water.pour(everywhere(world), relief + 1 - world.ground())
    for cell in drains:
        simulation.water.add_drain(cell)
    settle(simulation)
    expected = priority_flood(world, outlets)
    assert expected.max() > SEVENTH
    np.testing.assert_allclose(world.water_depth(), expected, atol=SEVENTH / 4)


@pytest.mark.parametrize("planet", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_fill_basins_gives_the_lakes_of_a_priority_flood_at_rest(seed, planet):
    world, drains, outlets = rough_ground(seed, planet, 5)
    for cell in drains:
        world.add_drain(cell)
    world.fill_basins()
    depths = world.water_depth()
    np.testing.assert_allclose(depths, priority_flood(world, outlets), atol=0.002)
    settle(ow.Simulation(world))
    assert (world.water_depth() == depths).all()


@pytest.mark.parametrize("planet", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_seas_and_basins_among_caves_are_filled_level(seed, planet):
    world = random_world(np.random.default_rng(seed), planet)
    world.fill_sea(0.5)
    world.fill_basins()
    assert world.water_depth(level=-1).any()
    assert worst_unevenness(world) < 0.005
