"""Weather, springs and movers keep to real time, whatever the length of a tick."""

import pickle

import numpy as np
import pytest

import orbway as ow

LENGTHS = [1 / 240, 1 / 60, 0.1, 2.0]


@pytest.mark.parametrize("tick_seconds", LENGTHS)
def test_a_walk_takes_the_same_time(tick_seconds):
    sim = ow.Simulation(ow.World.flat(16, 1), tick_seconds=tick_seconds)
    sim.movers.send(sim.movers.spawn((0, 0), speed=1.5), (12, 0))
    while not len(sim.step().arrived):
        assert sim.tick * tick_seconds < 9
    assert sim.tick * tick_seconds == pytest.approx(8, abs=tick_seconds * 1.01)


@pytest.mark.parametrize("tick_seconds", LENGTHS)
def test_springs_and_rain_give_the_same_water(tick_seconds):
    sim = ow.Simulation(ow.World.flat(40, 20), tick_seconds=tick_seconds)
    sim.water.add_source((3, 3), 0.25)
    sim.weather.runoff_rate = 0.001
    sim.weather.rain()
    sim.step(round(8 / tick_seconds))
    assert sim.water.ledger["sources"] * sim.water.unit == pytest.approx(2, rel=1e-4)
    assert sim.water.ledger["rain"] * sim.water.unit == pytest.approx(6.4, rel=1e-3)


@pytest.mark.parametrize("tick_seconds", LENGTHS)
def test_snow_settles_everywhere_in_the_same_time(tick_seconds):
    sim = ow.Simulation(ow.World.flat(40, 20), tick_seconds=tick_seconds)
    sim.weather.snow()
    sim.step(round(8 / tick_seconds))
    assert np.all(sim.world.snow() == 2)


def test_advance_counts_in_ticks_of_that_length():
    sim = ow.Simulation(ow.World.flat(4, 4), tick_seconds=10)
    sim.advance(25)
    assert sim.tick == 2
    sim.advance(5)
    assert sim.tick == 3


def test_a_copy_keeps_the_length():
    sim = ow.Simulation(ow.World.flat(4, 4), tick_seconds=10)
    copy = pickle.loads(pickle.dumps(sim))
    assert copy.tick_seconds == 10
    assert copy.state_hash() == sim.state_hash() != ow.Simulation(ow.World.flat(4, 4)).state_hash()


@pytest.mark.parametrize("bad", [0, -1, 1e9, float("nan"), "1"])
def test_a_bad_length_is_refused(bad):
    with pytest.raises(ow.OrbwayError, match="tick_seconds"):
        ow.Simulation(ow.World.flat(4, 4), tick_seconds=bad)


@pytest.mark.parametrize("seed", range(4))
def test_movers_that_meet_at_the_edge_of_bushes_get_past_in_long_ticks(seed):
    random = np.random.default_rng(seed)
    sim = ow.Simulation(ow.World.from_costs(random.choice([10, 14], (12, 12))), tick_seconds=1)
    sim.movers.send(sim.movers.spawn(random.integers(0, 12, (30, 2)), speed=1), random.integers(0, 12, (30, 2)))
    assert len(sim.step(60).arrived) == 30
