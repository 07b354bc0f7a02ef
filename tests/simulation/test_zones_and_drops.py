"""Movers that avoid zones, and that jump down."""

import pickle

import numpy as np
import pytest

import orbway as ow
from tests.routing.worlds import drawn
from tests.simulation.crowds import journey

WARY = ow.Walker(avoid={"fire": 10, "door": None})


def walk(sim, most=3000):
    """The cell and the height of the one mover after each tick, until it has arrived."""
    trail = []
    while sim.movers.states[0] != ow.MoverState.ARRIVED:
        assert len(trail) < most
        sim.step()
        trail.append((*sim.movers.cells[0].tolist(), *sim.movers.positions[0].tolist()))
    return np.array(trail)


def test_a_zone_slows_no_mover_on_the_ground_a_ladder_or_a_link():
    ticks = []
    for walker in (None, WARY):
        world = drawn("..H...", "..H_._")
        world.add_link((3, 0, 1), (5, 0, 1), 2)
        for level in world.levels:
            world.add_zone("fire", np.ones(world.shape, bool), level=level)
        ticks.append(len(walk(journey(world, (0, 0), (5, 0, 1), 4, walker))))
    assert ticks[0] == ticks[1] == pytest.approx(6 / 4 * 60, abs=1)


@pytest.mark.parametrize("zone", ["fire", "door"])
def test_a_mover_goes_round_a_zone_that_appears_on_its_way(zone):
    world = ow.World.flat(30, 9)
    sim = journey(world, (0, 4), (29, 4), 6, WARY)
    sim.step(20)
    world.add_zone(zone, [(x, y) for x in range(18, 21) for y in range(1, 8)])
    copy, trail = pickle.loads(pickle.dumps(sim)), walk(sim)
    assert not set(world.zones[zone]) & set(map(tuple, trail[:, :3].tolist()))
    assert np.array_equal(walk(copy), trail)


def test_a_stuck_mover_goes_on_when_its_door_is_unlocked():
    world = drawn("..D..")
    world.add_zone("door", (2, 0))
    sim = journey(world, (0, 0), (4, 0), 4, WARY)
    sim.step(30)
    assert sim.movers.states[0] == ow.MoverState.STUCK
    world.remove_zone("door")
    assert walk(sim)[-1, 0] == 4


@pytest.mark.parametrize("off", ["cliff", "floor"])
def test_a_mover_falls_only_past_the_edge_and_cant_come_back(off):
    world = ow.World.flat(6, 1, heights=[[2, 2, 2, 0, 0, 0]]) if off == "cliff" else drawn("###...", "......")
    start = (0, 0, int(off == "floor"))
    sim = journey(world, start, (5, 0), 2, ow.Walker(max_drop=2))
    x, _, z = walk(sim)[:, 3:].T
    assert len(x) == pytest.approx(5 / 2 * 60, abs=1)
    assert (z[x < 2.5] == 2).all()
    assert (z[x >= 3] == 0).all()
    assert (np.diff(z) <= 0).all()
    sim.movers.send(0, start)
    sim.step(5)
    assert sim.movers.states[0] == ow.MoverState.STUCK
