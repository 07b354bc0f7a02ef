"""On real ground, water and weather are right with nothing set."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import orbway as ow
from tests.water.basins import balanced

BUDGET = 2**24
Y, X = np.indices((470, 480))
COAST = np.where(X < 100, -3, 1 + 0.05 * (X - 100)).astype(np.float32)
"""A sea, and land that rises from it. Behind a dike along x = 100 lies a polder."""
COAST[200:220, 101:121] = -2
POLDER, DIKE, SEA = (110, 210), (100, 210), (50, 210)


def cubic_metres(sim, entry):
    return sim.water.ledger[entry] * sim.water.unit


@pytest.fixture
def load(tmp_path):
    def load(heights, lazy, **options):
        np.save(tmp_path / "heights.npy", heights)
        options |= {"kind": "heights", "cell_size": 10, "memory_budget": BUDGET if lazy else None}
        world = ow.load(tmp_path / "heights.npy", **options)
        assert world.is_lazy == lazy
        return world

    return load


def settings_of(sim):
    return sim.flow, sim.water.open_edges, sim.weather.runoff_rate * 3.6e6, sim.rescue


def test_a_simulation_takes_its_defaults_from_its_world_and_a_save_keeps_what_was_set():
    game, real = ow.World.flat(4, 4), ow.World.flat(4, 4, real=True)
    assert settings_of(ow.Simulation(game)) == ("cellular", False, 0, True)
    assert settings_of(ow.Simulation(game, flow="manning")) == ("manning", False, 0, True)
    assert settings_of(ow.Simulation(real)) == ("manning", True, pytest.approx(50), False)
    assert settings_of(ow.Simulation(real, flow="cellular")) == ("cellular", False, pytest.approx(50), False)
    sim = ow.Simulation(real, rescue=True)
    sim.water.open_edges, sim.weather.runoff_rate = False, 0
    assert settings_of(pickle.loads(pickle.dumps(sim))) == ("manning", False, 0, True)


def test_water_runs_down_a_real_slope_at_its_true_speed():
    world = ow.World.flat(500, 15, heights=np.tile(-0.06 * np.arange(500), (15, 1)), cell_size=30)
    sim = ow.Simulation(world)
    for y in range(15):
        sim.water.add_source((0, y), 15)
    sim.step(7200)
    assert 30 * np.count_nonzero(world.water_depth()[7] > 0.01) == pytest.approx(210, abs=30)
    assert 900 * world.water_depth()[7].sum() == pytest.approx(15 * 120, rel=0.03)


def test_a_source_on_an_open_edge_runs_inland_for_as_long_as_it_is_there():
    heights = np.pad([-0.02 * np.arange(20)], [(1, 1), (0, 0)], constant_values=5)
    sim = ow.Simulation(ow.World.flat(20, 3, heights=heights, cell_size=10), tick_seconds=1)
    sim.water.pour((5, 1), 0.1)
    sim.step()
    sim.water.add_source((0, 1), 10)
    sim.step(20)
    assert sim.water.ledger["edges"] == 0
    sim.water.remove_source((0, 1))
    sim.step()
    assert sim.water.ledger["edges"] < 0


def test_rain_leaves_fifty_millimetres_an_hour_and_nobody_is_carried_out_of_it():
    bowl = np.pad([[0.0]], 4, "linear_ramp", end_values=4)
    sim = ow.Simulation(ow.World.flat(9, 9, heights=bowl, cell_size=10), tick_seconds=60)
    sim.movers.spawn((4, 4))
    sim.weather.rain()
    events = sim.step(120)
    assert cubic_metres(sim, "rain") == pytest.approx(0.1 * 90**2, rel=1e-3)
    assert (events.stuck.tolist(), events.displaced.tolist(), sim.movers.cells.tolist()) == ([0], [], [[4, 4, 0]])


def test_a_forecast_of_a_still_sea_under_a_clear_sky_ends_early():
    sim, counts = ow.Simulation(ow.World.flat(4, 1, heights=[[-1, 1, 2, 3]], cell_size=10, sea_level=0)), []
    sim.forecast(60, progress=counts.append)
    assert sum(counts) == 3600
    assert len(counts) < 200


@pytest.mark.parametrize("lazy", [False, True])
def test_a_polder_is_dry_unless_it_is_a_games(load, lazy, tmp_path):
    world = load(COAST, lazy, sea_level=0)
    ow.save(world, tmp_path / "coast.orbway")
    for each in world, ow.load(tmp_path / "coast.orbway"), pickle.loads(pickle.dumps(world)):
        assert each.water_depth([SEA, DIKE, POLDER]).tolist() == [3, 0, 0]
        assert ow.Navigator(each).route(POLDER, (300, 210))
    assert ow.World.flat(480, 470, heights=COAST, cell_size=10, sea_level=0, real=False).water_depth(POLDER) == 2


def test_fill_sea_stops_at_a_dike_of_earth_or_of_walls_and_passes_through_a_culvert():
    heights = np.pad([[-2.0, -2]], 1, constant_values=1)
    heights = np.hstack([np.full((3, 2), -3), heights])
    world = ow.World.flat(6, 3, heights=heights, cell_size=10, levels=range(-1, 1))
    world.fill_sea(0.5)
    assert world.water_depth()[1] == pytest.approx([3.5, 3.5, 0, 0, 0, 0])
    world.fill_sea(-1)
    assert world.water_depth()[1] == pytest.approx([2, 2, 0, 0, 0, 0])
    world.paint([(x, 1, -1) for x in (1, 2, 3)], ow.Tile.AIR)
    world.fill_sea(0)
    assert world.water_depth((4, 1)) == 2

    walled = ow.World.flat(9, 9, heights=np.full((9, 9), -1), cell_size=10)
    walled.paint(np.pad(np.pad([[False]], 1, constant_values=True), 3), ow.Tile.WALL)
    walled.fill_sea(0)
    assert walled.water_depth([(0, 0), (4, 4)]).tolist() == [1, 0]


def test_fill_basins_fills_a_polder_to_its_dike(load):
    world = load(COAST[190:230, 90:130], False, sea_level=0)
    world.fill_basins()
    assert world.water_depth([(0, 20), (20, 20)]).tolist() == [3, 3]


@pytest.mark.parametrize("seed", range(4))
def test_the_sea_is_the_largest_body_and_those_that_reach_the_edge(load, seed):
    random, shape = np.random.default_rng(seed), (52, 4200) if seed % 2 else (470, 480)
    heights = np.sign(ndimage.gaussian_filter(random.normal(size=shape), 1 + seed) + 0.02)
    heights[ndimage.gaussian_filter(random.normal(size=shape), 2) > 0.17] = np.nan
    costs = np.where(random.random(shape) < 0.05, 0, 10)
    if seed == 2:
        heights[[0, -1]] = heights[:, [0, -1]] = 1
    holes, _ = ndimage.label(np.pad(np.isnan(heights), 1, constant_values=True))
    bodies, _ = ndimage.label((heights < 0) & (costs > 0))
    outer = bodies[ndimage.binary_dilation(holes == holes[0, 0])[1:-1, 1:-1]]
    sea = np.isin(bodies, [*outer[outer > 0], 1 + np.bincount(bodies.ravel())[1:].argmax()])
    assert 0 < sea.sum() < np.count_nonzero(bodies)
    assert np.array_equal(load(heights, False, costs=costs, sea_level=0).water_depth() > 0, sea)
    lazy, cells = load(heights, True, costs=costs, sea_level=0), np.argwhere(np.ones(shape, bool).T)
    found = np.concatenate([lazy.water_depth(part) for part in np.array_split(cells, 8)])
    assert np.array_equal(found.reshape(shape[::-1]).T > 0, sea)


def test_a_breach_floods_a_lazy_polder_as_fast_as_a_whole_one(load):
    def depths(lazy):
        sim = ow.Simulation(load(COAST, lazy, sea_level=0), tick_seconds=30)
        sim.world.set_ground(DIKE, -1)
        sim.step(10)
        early = sim.world.water_depth([(x, y) for x in range(101, 121) for y in range(200, 220)]).mean()
        assert balanced(sim)
        return early

    assert 0.05 < depths(True) == pytest.approx(depths(False), rel=0.1)


@pytest.mark.parametrize("flow", ["cellular", "manning"])
def test_rain_gathers_in_a_lazy_polder(load, flow):
    sim = ow.Simulation(load(COAST, True, sea_level=0), flow=flow, tick_seconds=60)
    sim.weather.rain(1, [(x, y) for x in range(101, 121) for y in range(200, 220)])
    sim.step(60)
    assert sim.world.water_depth(POLDER) == pytest.approx(0.05, abs=0.003)


def shore(directions):
    return np.clip(6e6 * directions[:, 1] / 100, -20, 20)


def lazy_coast():
    """Cells of 9.4 m. The land rises 1% from a shore along the equator."""
    world = ow.World.planet(6e6, 10**6, heights=shore, sea_level=0, memory_budget=2**25)
    return world, [world.cell_at(ow.LatLon(np.degrees(metres / 6e6), 0)) for metres in (100, -100)]


def test_a_river_runs_into_an_endless_sea_which_keeps_its_level_and_stays_asleep():
    def run(wanders):
        world, (land, sea) = lazy_coast()
        sim, depth = ow.Simulation(world, tick_seconds=20), world.water_depth(sea)
        sim.weather.evaporation_rate = 1e-8
        sim.water.add_source(land, 5)
        for tick in range(60):
            if wanders and tick == 30:
                sim = pickle.loads(pickle.dumps(sim))
            sim.step()
            if wanders:
                sim.world.ground([(2, 16 * index, 16 * tick) for index in range(100)])
        before = cubic_metres(sim, "sea")
        sim.step(10)
        assert (before - cubic_metres(sim, "sea")) / 200 == pytest.approx(5, rel=0.05)
        assert (sim.world.water_depth(sea), balanced(sim)) == (depth, True)
        assert sim.world._core.store.pinned.sum() < 60
        return sim.state_hash()

    assert run(False) == run(True)


def test_a_dammed_bay_of_an_endless_sea_can_be_pumped_dry():
    world, (_, (face, u, v, _)) = lazy_coast()
    world.set_ground([(face, u + du, v + dv) for du in (-1, 0, 1) for dv in (-1, 0, 1) if du or dv], 2)
    sim = ow.Simulation(world, tick_seconds=10)
    sim.water.add_pump((face, u, v), (face, u + 3, v), 1)
    sim.step(30)
    assert world.water_depth((face, u, v)) < 0.001
    assert balanced(sim)


@pytest.mark.parametrize("flow", ["cellular", "manning"])
@pytest.mark.parametrize("is_planet", [False, True])
def test_rain_everywhere_that_could_not_run_off_is_refused_in_either_order(load, flow, is_planet):
    world, (cell, _) = lazy_coast() if is_planet else (load(COAST, True), (POLDER, SEA))
    sim = ow.Simulation(world, flow=flow, tick_seconds=10)
    weather, before = sim.weather, sim.state_hash()
    with pytest.raises(ow.InvalidValueError, match=r"50 mm an hour.* region.* bounds=.* runoff_rate at 0"):
        weather.rain()
    assert sim.state_hash() == before
    weather.rain(0)
    weather.snow()
    sim.step(2)
    assert world.snow(cell) == 3
    weather.runoff_rate = 0
    weather.rain()
    sim.step(2)
    assert world.wetness(cell) == 3
    with pytest.raises(ow.InvalidValueError, match="36 mm an hour"):
        weather.runoff_rate = 1e-5
    assert (weather.runoff_rate, sim.water.ledger["rain"]) == (0, 0)


def test_a_save_with_rain_everywhere_on_lazy_real_ground_goes_on_with_runoff_in_its_regions(load):
    sim = ow.Simulation(load(COAST, True), tick_seconds=60)
    sim.weather.rain(1, POLDER)
    sim = ow.Simulation._from_state(sim.world, sim._state() | {"weather.rain": 0.5})
    sim.weather.soak_rate = 0
    sim.step(60)
    assert (sim.weather.rainfall(SEA), cubic_metres(sim, "rain")) == (0.5, pytest.approx(5, rel=0.001))
