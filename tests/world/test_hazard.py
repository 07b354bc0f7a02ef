import math
import pickle

import numpy as np
import pytest

import orbway as ow


def guideline(depth, speed):
    speed = speed if depth >= 0.05 else 0
    limits = [(0.3, 2, 0.3), (0.5, 2, 0.6), (1.2, 2, 0.6), (2, 2, 1), (4, 4, 4), (math.inf,) * 3]
    return (depth >= 0.01) * (1 + [depth <= d and speed <= v and depth * speed <= p for d, v, p in limits].index(True))


def test_still_water_is_classed_by_its_depth():
    depths = [0, 0.009, 0.01, 0.3, 0.31, 0.5, 0.51, 1.2, 1.21, 2, 2.01, 4, 4.01]
    sim = ow.Simulation(ow.World.flat(len(depths), 1))
    assert not sim.world.hazard().any()
    sim.water.pour(np.ones((1, len(depths)), bool), depths)
    assert sim.world.hazard()[0].tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6]
    assert sim.world.hazard((4, 0)) == 2


@pytest.mark.parametrize("is_planet", [False, True])
def test_running_water_is_classed_by_the_guideline(is_planet):
    random = np.random.default_rng(0)
    world = ow.World.planet(60, 20) if is_planet else ow.World.flat(50, 50, cell_size=5)
    sim = ow.Simulation(world, flow="manning", tick_seconds=2)
    sim.water.pour(random.random(world.shape) < 0.03, 30.0)
    sim.step(2)
    depths, speeds = world.water_depth().ravel(), np.linalg.norm(sim.water.velocity(), axis=-1).ravel()
    assert np.mean(world.hazard().ravel() == list(map(guideline, depths, speeds))) > 0.999
    assert len(np.unique(world.hazard())) >= 6


def torrent(real=True, rate=6):
    """A steep stream in rows 3 and 4 that is under water level 1, but runs at over 2 m/s."""
    y, x = np.mgrid[:8, :40]
    heights = 0.3 * ((y < 3) | (y > 4)) - 0.4 * x
    sim = ow.Simulation(ow.World.flat(40, 8, heights=heights, cell_size=5, real=real), flow="manning", tick_seconds=5)
    sim.water.add_source([(0, 3), (0, 4)], rate)
    sim.water.open_edges = True
    return sim


def test_a_shallow_torrent_closes_routes_and_forecasts_on_real_ground_alone():
    sim, game = torrent(), torrent(False)
    world, navigator, ends = sim.world, sim.navigator, ((20, 0), (20, 7))
    dry, forecast = navigator.route(*ends), sim.forecast(200)
    for each in sim, game:
        each.step(40)
    assert (world.water_level((20, 3)), world.hazard((20, 3))) == (0, 5)
    assert 0 < forecast.closes[3, 20] < 60
    for each in navigator, ow.Navigator(world), ow.Navigator(pickle.loads(pickle.dumps(world))):
        assert not each.is_walkable((20, 3))
    assert "hazard 5, over the limit of 2" in navigator.why_blocked((20, 3))
    assert dry.smooth_cost == pytest.approx(dry.cost)
    assert game.navigator.is_walkable((20, 3))
    assert not ow.Navigator(game.world, ow.Walker(max_hazard=4)).is_walkable((20, 3))
    for walker in ow.Walker(max_hazard=5), ow.Walker(max_wade=4):
        assert ow.Navigator(world, walker).is_walkable((20, 3))
    sim.water.remove_source([(0, 3), (0, 4)])
    sim.step(40)
    assert navigator.route(*ends).cost < 60


def test_a_mover_waits_for_a_torrent_to_pass():
    sim = torrent()
    sim.world.paint([(x, y) for x in range(6) for y in (2, 5)], ow.Tile.WALL)
    sim.step(40)
    sim.movers.send(sim.movers.spawn((20, 0)), (20, 7))
    assert not len(sim.step(20).arrived)
    sim.water.remove_source([(0, 3), (0, 4)])
    assert sim.step(80).arrived.tolist() == [0]


def test_a_restore_brings_back_the_hazard_of_its_time():
    sim = torrent()
    dry = sim.snapshot()
    sim.step(40)
    wet = sim.snapshot()
    for mark in dry, wet, dry:
        sim.restore(mark)
        assert sim.navigator.is_walkable((20, 3)) == (mark is dry)


def test_boats_ignore_it_and_a_bad_limit_is_refused():
    world = ow.World.flat(3, 1, sea_level=5, real=True)
    assert ow.Navigator(world, ow.Walker(boat=True, max_hazard=1)).route((0, 0), (2, 0))
    for limit in -1, 7, 2.5, "H2":
        with pytest.raises(ow.OrbwayError, match="max_hazard"):
            ow.Walker(max_hazard=limit)


def test_a_forecast_records_what_stepping_shows():
    sim, gauges = torrent(rate=[(0, 0), (50, 8), (100, 0)]), [(10, 3), (30, 4), (5, 0)]
    forecast, seen = sim.forecast(200, gauges=gauges), []
    for _ in range(41):
        seen.append((sim.world.water_depth(), np.linalg.norm(sim.water.velocity(), axis=-1), sim.world.hazard()))
        sim.step()
    depths, speeds, hazards = np.swapaxes(seen, 0, 1)
    assert np.array_equal(forecast.max_hazard, hazards.max(axis=0))
    assert forecast.max_speed == pytest.approx((speeds * (hazards > 0)).max(axis=0), rel=1e-5)
    assert np.array_equal(forecast.arrival, np.where(hazards.any(axis=0), 5 * (hazards > 0).argmax(axis=0), np.inf))
    assert np.array_equal(forecast.times, 5 * np.arange(41))
    assert np.array_equal(forecast.gauges, depths[:, [3, 4, 0], [10, 30, 5]])
    assert forecast.gauge_speeds.max(axis=0) == pytest.approx(forecast.max_speed[[3, 4, 0], [10, 30, 5]])
    assert sim.forecast(20).gauges.size == 0
