import math

import numpy as np
import pytest

import orbway as ow


def filling_valley(flow="manning", tick_seconds=10, **options):
    y, x = np.mgrid[:20, :24]
    world = ow.World.flat(24, 20, heights=0.25 * np.abs(y - 10) + 0.02 * x, cell_size=5, real=False, **options)
    world.paint((3, 3), ow.Tile.WALL)
    sim = ow.Simulation(world, flow=flow, tick_seconds=tick_seconds)
    sim.water.add_source((20, 10), 250 / tick_seconds)
    return sim


@pytest.mark.parametrize(("flow", "tick_seconds"), [("manning", 10), ("cellular", 1 / 60)])
@pytest.mark.parametrize("walker", [None, ow.Walker(max_wade=0, width=3)])
def test_a_forecast_is_what_then_happens(flow, tick_seconds, walker):
    sim = filling_valley(flow, tick_seconds)
    sim.weather.runoff_rate = 1e-5
    sim.weather.rain(region=(5, 5), radius=20)
    sim.step(3)
    before, ticks = sim.state_hash(), []
    forecast = sim.forecast(40 * tick_seconds, walker, progress=ticks.append)
    assert (sim.state_hash(), sum(ticks)) == (before, 40)
    navigator, closes, deepest = ow.Navigator(sim.world, walker), np.full((20, 24), math.inf), np.zeros((20, 24))
    for tick in range(41):
        closes[np.isinf(closes) & ~navigator.is_walkable()] = tick * tick_seconds
        deepest = np.maximum(deepest, sim.world.water_depth())
        sim.step()
    assert np.array_equal(forecast.closes, closes)
    assert np.array_equal(forecast.max_depth, deepest)
    assert closes[3, 3] == 0
    assert len(np.unique(closes)) > 4


def test_a_cell_that_opens_again_keeps_its_closing_time_and_its_peak():
    sim = ow.Simulation(ow.World.flat(40, 1, heights=[-0.1 * np.arange(40)]), flow="manning", tick_seconds=0.1)
    sim.water.add_drain((39, 0))
    sim.water.pour([(x, 0) for x in range(2, 10)], 3.0)
    forecast = sim.forecast(60, ow.Walker(max_wade=0))
    sim.step(600)
    assert 0 < forecast.closes[0, 20] < 5
    assert forecast.max_depth[0, 20] > 0.3 > 0.01 > sim.world.water_depth((20, 0))


def test_every_level_has_its_times():
    sim = filling_valley(levels=range(-1, 2))
    sim.world.paint((2, 10, 1), ow.Tile.FLOOR)
    forecast = sim.forecast(400)
    assert np.array_equal(forecast.closes_by_level[1], forecast.closes)
    assert forecast.closes_by_level[:, 10, 2].tolist() == [0, forecast.closes[10, 2], math.inf]
    assert 0 < forecast.closes[10, 2] <= 400


def test_snow_closes_cells_too():
    sim = ow.Simulation(ow.World.flat(4, 4), tick_seconds=1)
    sim.weather.snow_rate = 0.01
    sim.weather.snow()
    assert sim.forecast(500, ow.Walker(costs={"snow": None})).closes == pytest.approx(np.full((4, 4), 100), abs=1)


def test_a_world_in_which_nothing_happens_is_forecast_at_once():
    forecast = ow.Simulation(ow.World.flat(8, 8)).forecast(86400)
    assert forecast.seconds == pytest.approx(86400)
    assert np.isinf(forecast.closes).all()
    assert not forecast.max_depth.any()


def test_bad_forecasts_are_refused():
    sim = ow.Simulation(ow.World.flat(8, 8))
    for arguments, message in ([-1], "seconds"), ([math.inf], "seconds"), ([1e9], "tick_seconds"), ([1, 2], "walker"):
        with pytest.raises(ow.OrbwayError, match=message):
            sim.forecast(*arguments)
    with pytest.raises(ValueError, match="whole world"):
        ow.Simulation(ow.World.planet(6e6, 10**7)).forecast(1)
