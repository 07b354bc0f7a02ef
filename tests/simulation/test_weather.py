import numpy as np
import pytest

import orbway as ow
from orbway import Tile
from tests.water.basins import balanced, everywhere, settle, side_view


def by_level(getter, world):
    """A side view of a getter, highest level first."""
    return ["".join(map(str, getter(level=level)[0])) for level in reversed(world.levels)]


@pytest.mark.parametrize("world", [ow.World.flat(70, 70), ow.World.planet(30.0, 37)], ids=["flat", "planet"])
def test_full_rain_makes_mud_within_300_ticks_and_it_dries_again(world):
    simulation = ow.Simulation(world)
    simulation.step(64)
    assert not world.wetness().any()
    simulation.weather.rain()
    simulation.step(300)
    assert (world.move_cost() == 17).all()
    assert simulation.water.volume == 0
    simulation.weather.clear()
    simulation.step(600)
    assert (world.move_cost() == 17).all()
    simulation.weather.drying_rate = 0.5
    simulation.step(450)
    assert not world.wetness().any()


def test_full_snow_reaches_level_1_within_300_ticks_builds_to_3_and_melts_into_wetness():
    simulation = ow.Simulation(world := ow.World.flat(70, 70))
    simulation.weather.snow()
    simulation.step(300)
    assert (world.snow() == 1).all()
    simulation.step(600)
    assert (world.snow() == 3).all()
    assert not world.wetness().any()
    simulation.weather.clear()
    simulation.weather.melt_rate = 0.5
    simulation.step(420)
    assert not world.snow().any()
    assert (world.wetness() >= 2).all()


def test_half_the_intensity_takes_twice_as_long():
    ticks = []
    for intensity in (1.0, 0.5):
        simulation = ow.Simulation(ow.World.flat(1, 1))
        simulation.weather.snow(intensity)
        while simulation.world.snow((0, 0)) < 3:
            simulation.step()
        ticks.append(simulation.tick)
    assert ticks[1] == pytest.approx(2 * ticks[0], abs=64)


def test_roofs_shelter_and_snow_lies_on_the_topmost_walkable_cell():
    world = side_view("...#.", "._...", "..#.b")
    simulation = ow.Simulation(world)
    simulation.weather.snow()
    simulation.step(300)
    assert by_level(world.snow, world) == ["00000", "01100", "10001"]
    simulation.weather.rain()
    simulation.step(400)
    assert by_level(world.wetness, world) == ["00000", "00000", "30003"]


def test_rain_spares_a_road():
    world = ow.World.flat(2, 1)
    world.paint((0, 0), Tile.FLOOR)
    simulation = ow.Simulation(world)
    simulation.weather.rain()
    simulation.step(300)
    assert world.move_cost().tolist() == [[8, 17]]


def test_soil_under_water_gets_wet_and_dries_after_it_has_gone():
    world = ow.World.flat(3, 1, heights=[[0, 0, 5]])
    simulation = ow.Simulation(world)
    simulation.step(100)
    simulation.weather.snow()
    simulation.water.pour((0, 0), 0.2)
    simulation.step(300)
    assert (world.wetness().tolist(), world.snow().tolist()) == ([[3, 3, 0]], [[0, 0, 1]])
    simulation.weather.clear()
    simulation.water.add_drain((0, 0))
    settle(simulation).step(8400)
    assert world.wetness()[0, :2].tolist() == [0, 0]


def test_mud_that_is_set_by_hand_dries_too():
    simulation = ow.Simulation(world := ow.World.flat(1, 1))
    simulation.weather.drying_rate = 1
    simulation.step(100)
    world.set_wetness((0, 0), 3)
    simulation.step(250)
    assert world.wetness((0, 0)) == 0


def test_weather_over_a_region_replaces_what_was_there():
    world = ow.World.flat(40, 3)
    simulation = ow.Simulation(world)
    weather, west = simulation.weather, np.tile(np.arange(40) < 20, (3, 1))
    weather.snow(0.9)
    weather.rain(1.0, west)
    weather.clear((0, 0))
    west[0, 0] = False
    simulation.step(300)
    assert ((world.wetness() >= 2) == west).all()
    assert (weather.rainfall() == west).all()
    assert (world.snow() > 0).sum() == 60
    assert weather.snowfall([(0, 0), (19, 0), (20, 0)]).tolist() == [0, 0, 0.9]
    weather.clear()
    assert not weather.rainfall().any()
    assert not weather.snowfall().any()


@pytest.mark.parametrize("radius", [0, 3, 25, 1000])
def test_a_disc_of_rain_crosses_seams(radius):
    world = ow.World.planet(30.0, 40)
    weather = ow.Simulation(world).weather
    weather.rain(0.5, (0, 1, 38), radius=radius)
    distances = 30 * np.arccos((world.position() @ world.position((0, 1, 38)) / 900).clip(-1, 1))
    assert (weather.rainfall() == np.where(distances <= radius + 1e-5, 0.5, 0)).all()


def test_rain_runs_off_into_hollows_when_asked_to():
    world = ow.World.flat(5, 1, heights=[[3, 2, 0, 2, 3]])
    simulation = ow.Simulation(world)
    simulation.weather.runoff_rate = 0.02
    simulation.weather.rain(0.5)
    simulation.step(960)
    simulation.weather.clear()
    assert settle(simulation).world.water_depth()[0] == pytest.approx([0, 0, 0.8, 0, 0], abs=0.001)
    assert simulation.water.ledger["rain"] == simulation.water.volume


def test_standing_water_stays_unless_it_is_asked_to_soak_or_evaporate():
    world = side_view(".#.###", ".#_#.#")
    simulation = ow.Simulation(world)
    puddles = [(0, 0), (2, 0), (4, 0)]
    simulation.water.pour(puddles, 1.0)
    simulation.step(960)
    assert world.water_depth(puddles).tolist() == [1, 1, 1]
    simulation.weather.soak_rate, simulation.weather.evaporation_rate = 0.02, 0.01
    simulation.step(960)
    assert world.water_depth(puddles) == pytest.approx([0.52, 0.84, 0.68], abs=0.001)
    assert world.water_level(puddles).tolist() == [2, 3, 2]
    assert balanced(simulation)


def test_no_tick_of_rain_changes_more_than_a_small_share_of_the_chunks():
    simulation = ow.Simulation(world := ow.World.planet(100.0, 128))
    stamps, changed = world._store.terrain.stamp, []
    simulation.weather.rain()
    for _ in range(400):
        before = stamps.copy()
        simulation.step()
        changed.append(np.mean(stamps != before))
    assert 0 < max(changed) < 1 / 25
    simulation.profile.reset()
    simulation.step(64)
    assert simulation.profile["Weather"].count == 0
    assert (world.wetness(everywhere(world)) == 3).all()


def test_weather_everywhere_reaches_the_parts_of_a_lazy_planet_that_are_not_made_yet():
    world = ow.World.planet(6_371_000, 10_000_000, memory_budget=2**24)
    simulation = ow.Simulation(world)
    simulation.weather.rain()
    simulation.step(300)
    assert world.loaded_chunks == 0
    assert world.move_cost([(0, 0, 0), (5, 7_654_321, 99)]).tolist() == [17, 17]
    with pytest.raises(ow.LimitError, match="radius"):
        simulation.weather.snow(1.0, (0, 0, 0), radius=1e5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda weather: weather.rain(1.5), "intensity .* not 1.5"),
        (lambda weather: weather.snow(np.nan), "intensity"),
        (lambda weather: weather.rain(1, [(0, 0), (9, 9)]), r"region \(9, 9\) is outside"),
        (lambda weather: weather.rain(1, (0, 0), radius=-1), "radius"),
        (lambda weather: weather.clear(radius=3), "region, the cell at its middle, is missing"),
        (lambda weather: setattr(weather, "drying_rate", -1), "drying_rate .* not -1"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    simulation = ow.Simulation(ow.World.flat(3, 3))
    before = simulation.state_hash()
    with pytest.raises(ow.OrbwayError, match=message):
        call(simulation.weather)
    assert simulation.state_hash() == before


@pytest.mark.parametrize("flow", ["cellular", "manning"])
@pytest.mark.parametrize("tick_seconds", [1, 60])
def test_both_flows_take_rain_soaking_and_evaporation_at_the_rates_set(flow, tick_seconds):
    world = side_view(".#.###", ".#_#.#")
    simulation, puddles = ow.Simulation(world, flow=flow, tick_seconds=tick_seconds), [(0, 0), (2, 0), (4, 0)]
    weather = simulation.weather
    weather.runoff_rate, weather.soak_rate, weather.evaporation_rate = 1e-3, 2e-4, 1e-4
    weather.rain(0.5)
    simulation.water.pour(puddles, 1.0)
    simulation.step(120 // tick_seconds)
    assert world.water_depth(puddles) == pytest.approx([1.024, 1.048, 0.976], abs=2e-5)
    entries = [simulation.water.ledger[name] * simulation.water.unit for name in ("rain", "soaked", "evaporated")]
    assert entries == pytest.approx([0.12, -0.048, -0.024], abs=2e-5)
    assert balanced(simulation)
