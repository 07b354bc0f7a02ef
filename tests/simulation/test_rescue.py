"""Movers that are built on or flooded, one at a time and by the thousand."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import orbway as ow
from orbway import MoverState, Status, Tile
from tests.routing.worlds import drawn
from tests.simulation.crowds import all_arrived, cell, finish, journey


def test_a_mover_in_a_sealed_room_that_floods_is_put_outside_and_reported():
    sim = ow.Simulation(drawn(".###./.#.#./.###."))
    sim.movers.spawn([(0, 0), (2, 1)])
    assert len(sim.step().displaced) == 0
    sim.world.set_water((2, 1), 7)
    assert sim.step(5).displaced.tolist() == [1]
    assert cell(sim, 1) in [(0, 1, 0), (4, 1, 0)]


def test_without_rescue_movers_stay_stuck_until_they_can_stand_and_then_go_on_as_before():
    sim = ow.Simulation(ow.World.flat(30, 3), rescue=False)
    ids = sim.movers.spawn([(0, 0), (0, 1), (0, 2)], 3)
    sim.movers.send(ids[1:], [(0, 1), (29, 2)])
    sim.step(5)
    states, cells, places = sim.movers.states, sim.movers.cells, sim.movers.positions
    sim.world.paint(cells, Tile.WALL)
    events = sim.step()
    assert (events.stuck.tolist(), events.displaced.tolist()) == ([0, 1, 2], [])
    assert {sim.movers.why_stuck(id) for id in ids} == {Status.START_BLOCKED}
    sim.movers.stop(0)
    assert sim.step(50).stuck.tolist() == [0]
    assert (sim.movers.positions == places).all()
    sim.world.paint(cells, Tile.AIR)
    sim = pickle.loads(pickle.dumps(sim))
    assert not any(map(len, vars(sim.step(10)).values()))
    assert (sim.movers.states == states).all()
    assert sim.step(600).arrived.tolist() == [2]
    assert sim.rescue is False


def flooded(count, size=160, **options):
    """A crowd in a lake that has just risen, each with a goal on the east shore."""
    sim, random = ow.Simulation(ow.World.flat(size, size), **options), np.random.default_rng(0)
    y, x = np.indices((size, size)) - size / 2
    lake = np.hypot(x, 1.2 * y) < 0.45 * size
    ids = sim.movers.spawn(random.choice(sim.world.cell_at(lake), count))
    sim.step()
    sim.movers.send(ids, [(size - 1, id % size) for id in ids])
    sim.world.set_cost(lake, 0)
    return sim, lake


def test_a_flooded_crowd_is_moved_within_the_budget_each_to_its_nearest_shore():
    sim, lake = flooded(2500)
    before, displaced = sim.movers.cells, []
    for _ in range(4):
        events = sim.step()
        displaced.append(events.displaced)
        assert len(events.stuck) == 0
    assert list(map(len, displaced)) == [0, 1000, 1000, 500]
    assert sorted(np.concatenate(displaced)) == list(range(2500))
    steps = ndimage.distance_transform_cdt(lake, "taxicab")[before[:, 1], before[:, 0]]
    moved = np.abs(sim.movers.cells - before).sum(axis=1)
    walked = np.isin(sim.movers.ids, sim.movers.waiting, invert=True)
    assert (moved == steps)[~walked].all()
    assert (np.abs(moved - steps) <= 1).all()
    assert sim.navigator.is_walkable(sim.movers.cells).all()


def test_where_a_mover_is_put_does_not_depend_on_the_others_or_on_a_reload():
    places = []
    for budget in (10**6, 200):
        sim, _ = flooded(300, 64)
        sim.movers.set_speed(sim.movers.ids, 0)
        sim.movers.plan_budget = budget
        for _ in range(8):
            sim.step()
            sim = pickle.loads(pickle.dumps(sim))
        places.append(sim.movers.cells.tolist())
    assert places[0] == places[1]


def test_a_crowd_that_is_built_on_steps_out_on_the_sides_of_its_goals():
    sim = ow.Simulation(ow.World.flat(5, 200))
    line = [(2, y) for y in range(200)]
    sim.movers.send(sim.movers.spawn(line, 0), [(4 * (y % 2), 0) for y in range(200)])
    sim.world.paint(line, Tile.WALL)
    assert len(sim.step().displaced) == 200
    assert sim.movers.cells[:, 0].tolist() == [1, 3] * 100


@pytest.mark.parametrize("rescue", [True, False])
def test_a_crowd_with_nowhere_to_stand_is_stuck_within_half_a_second(rescue):
    sim, _ = flooded(3000, 64, rescue=rescue)
    sim.world.set_cost(np.ones((64, 64), bool), 0)
    events = sim.step(30)
    assert (len(events.stuck), len(events.displaced)) == (3000, 0)


def test_those_that_are_put_where_they_have_no_way_are_stuck_while_others_still_wait_to_be_moved():
    sim, _ = flooded(3000, 64)
    sim.world.set_cost([(62, y) for y in range(64)], 0)
    for events in (sim.step() for _ in range(4)):
        assert events.stuck.tolist() == events.displaced.tolist()
    assert (sim.movers.states == MoverState.STUCK).all()


def test_movers_get_out_of_a_flood_over_a_cube_corner_and_out_of_deep_rock():
    planet = ow.World.planet(20, 32)
    sim = journey(planet, (4, 31, 31), (5, 16, 16), speed=60)
    cells = planet.cell_at(np.ones(planet.shape, bool))
    planet.set_cost(cells[np.linalg.norm(planet.position(cells) - sim.movers.positions, axis=1) < 12], 0)
    assert sim.step().displaced.tolist() == [0]
    finish(sim)
    assert all_arrived(sim)
    sim = ow.Simulation(drawn("#" * 150 + "."))
    sim.movers.spawn((0, 0))
    assert (sim.step().displaced.tolist(), cell(sim)) == ([0], (150, 0, 0))


def test_on_a_lazy_planet_those_with_no_way_out_do_not_hold_up_the_others():
    world = ow.World.planet(6_371_000, 10_000_000)
    world.paint([(4, u, v) for u in range(400, 601) for v in range(400, 601)], Tile.WALL)
    sim = ow.Simulation(world)
    sim.movers.send(sim.movers.spawn([(4, 500, 500)] * 100 + [(4, 400, 500)] * 5), (4, 399, 500))
    events = sim.step(30)
    assert sorted(events.displaced) == list(range(100, 105))
    assert (sim.movers.states[:100] == MoverState.STUCK).all()
