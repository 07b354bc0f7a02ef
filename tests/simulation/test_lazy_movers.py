"""Movers on an Earth of one-metre cells."""

import numpy as np

import orbway as ow
from orbway import MoverState, Tile
from tests.simulation.crowds import all_arrived, cell, finish, journey

CELLS = 10_000_000
LAST = CELLS - 1


def hills(directions):
    return 2 * np.sin(directions[:, 0] * 4e5) * np.cos(directions[:, 1] * 3e5)


def earth(**options):
    return ow.World.planet(6_371_000, CELLS, heights=hills, **options)


def test_a_mover_crosses_a_seam_in_the_time_of_its_smoothed_cost():
    start, goal = (4, LAST - 90, LAST - 40), (0, 80, LAST - 10)
    sim = journey(earth(), start, goal, speed=30)
    while len(sim.movers.waiting):
        sim.step()
    assert sim.tick < 20
    ticks = len(finish(sim))
    assert cell(sim) == (*goal, 0)
    assert abs(ticks / 60 * 30 / sim.navigator.route(start, goal).smooth_cost - 1) < 0.02


def test_a_walled_in_mover_waits_and_goes_on_and_a_buried_one_gets_out():
    world, ring = earth(), [(4, 500 + u, 500 + v) for u in range(-2, 3) for v in range(-2, 3) if 2 in (abs(u), abs(v))]
    world.paint(ring, Tile.WALL)
    sim = journey(world, (4, 500, 500), (4, 520, 500), speed=20)
    sim.movers.spawn((4, 502, 500))
    assert sim.step(10).stuck.tolist() == [0]
    assert sim.navigator.is_walkable(sim.movers.cells).all()
    world.paint(ring, Tile.AIR)
    assert sim.step(200).arrived.tolist() == [0]
    assert sim.movers.states.tolist() == [MoverState.ARRIVED, MoverState.IDLE]


def test_a_run_is_the_same_whatever_was_loaded_dropped_or_saved(tmp_path):
    hashes = []
    for disturbed in (False, True):
        sim, random = ow.Simulation(earth()), np.random.default_rng(0)
        starts, goals = np.c_[np.full(60, 2), random.integers(1000, 1090, (60, 2))].reshape(2, 30, 3)
        goals[10:] = goals[10]
        sim.movers.send(sim.movers.spawn(starts, 25), goals)
        sim.weather.rain()
        for turn in range(6):
            sim.step(15)
            sim.world.paint([(2, 1010 + 12 * turn, v) for v in range(1030, 1050)], Tile.WALL)
            if disturbed and turn % 3 == 2:
                ow.save(sim, tmp_path / "earth.orbway")
                sim = ow.load(tmp_path / "earth.orbway", heights=hills)
            elif disturbed:
                sim.navigator.route((1, 50, 50 + 100 * turn), (1, 90, 70 + 100 * turn))
                sim.world._store.begin_use()
                sim.world._store.drop_oldest(most=10**9)
        sim.step(100)
        hashes.append(sim.state_hash())
    assert hashes[0] == hashes[1]
    finish(sim)
    assert all_arrived(sim)
