"""Movers among other movers."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import orbway as ow
from orbway import MoverState, Tile
from tests.routing.worlds import drawn
from tests.simulation.crowds import all_arrived, finish, visited


def swap(world, ends, speed=1.4, walker=None):
    sim = ow.Simulation(world)
    sim.movers.send(sim.movers.spawn(ends, speed, walker=walker), ends[::-1])
    return sim


def positions_until_done(sim, most=9000):
    """Indexed [tick, mover]."""
    positions = [sim.movers.positions]
    while (sim.movers.states == MoverState.MOVING).any():
        assert sim.tick < most
        sim.step()
        positions.append(sim.movers.positions)
    return np.array(positions)


@pytest.mark.parametrize("drawing", ["...../.....", "....."])
def test_two_movers_swap_ends_and_pass_apart(drawing):
    sim = swap(drawn(drawing), [(0, 0), (4, 0)])
    positions = positions_until_done(sim)
    assert all_arrived(sim)
    assert sim.movers.cells[:, 0].tolist() == [4, 0]
    assert np.linalg.norm(positions[:, 0] - positions[:, 1], axis=1).min() > 0.3


def test_a_mover_steps_round_one_that_stands_and_leaves_it_where_it_is():
    sim = ow.Simulation(ow.World.flat(9, 3))
    sim.movers.send(sim.movers.spawn([(0, 1), (4, 1)])[0], (8, 1))
    positions = positions_until_done(sim)
    assert np.linalg.norm(positions[:, 0] - positions[:, 1], axis=1).min() > 0.3
    assert (positions[:, 1] == (4, 1, 0)).all()
    assert positions[-1, 0] == pytest.approx((8, 1, 0))


@pytest.mark.parametrize("saved", [False, True])
def test_nobody_queues_behind_a_mover_whose_speed_is_zero(saved):
    sim = ow.Simulation(ow.World.flat(9, 1))
    sim.movers.send(sim.movers.spawn([(0, 0), (4, 0)]), (8, 0))
    sim.step()
    sim.movers.set_speed(1, 0)
    sim = pickle.loads(pickle.dumps(sim)) if saved else sim
    sim.step(round(1.1 * 60 * 8 / 1.4))
    assert sim.movers.states.tolist() == [MoverState.ARRIVED, MoverState.MOVING]


def test_movers_that_start_in_a_heap_spread_out():
    sim = ow.Simulation(ow.World.flat(60, 5))
    sim.movers.send(sim.movers.spawn([(0, 2)] * 10), (59, 2))
    sim.step(600)
    assert pdist(sim.movers.positions).min() > 0.3


def doorway(spacing):
    world = ow.World.flat(25, 11)
    world.paint([(12, y) for y in range(11) if y != 5], Tile.WALL)
    sim = swap(world, [(x, y) for x in (1, 2, 3, 4, 20, 21, 22, 23) for y in range(1, 10)])
    sim.movers.spacing = spacing
    positions = positions_until_done(sim)
    assert all_arrived(sim)
    return world, positions


def test_two_crowds_get_through_a_doorway_and_bump_far_less_than_without_avoidance():
    (world, steered), (_, unsteered) = doorway(0.6), doorway(0)
    bumps = [sum((pdist(tick) < 0.2).sum() for tick in positions[::5]) for positions in (steered, unsteered)]
    assert bumps[0] < bumps[1] / 3
    assert len(steered) < 2.5 * len(unsteered)
    assert (world.move_cost(np.floor(steered[..., :2] + 0.5).reshape(-1, 2)) > 0).all()
    assert np.linalg.norm(np.diff(steered, axis=0), axis=2).max() < 1.4 / 60 * 1.05


@pytest.mark.parametrize("planet", [False, True])
@pytest.mark.parametrize("edge", ["wall", "water", "cliff", "dear"])
def test_a_throng_on_a_narrow_way_pushes_nobody_off_it(edge, planet):
    world = ow.World.planet(16 / np.pi, 8) if planet else ow.World.flat(8, 8)
    corners = [(4, 2, 6), (0, 3, 7), (2, 4, 4)] if planet else [(0, 1), (6, 2), (5, 7)]
    navigator = ow.Navigator(world, ow.Walker(diagonals=False))
    way = np.concatenate([navigator.route(*corners[at : at + 2]).cells for at in range(2)])
    off = np.ones(world.shape, bool)
    off[(*way.T[:-3], way[:, -2], way[:, -3])] = False
    if edge == "water":
        world.set_ground(off, -0.01)
        world.paint(~off, Tile.DOOR)
        world.set_water(off, 6)
    elif edge == "cliff":
        world.set_ground(off, -50)
    else:
        world.set_cost(off, 0 if edge == "wall" else 255)
    # A diagonal step of the route itself may clip a dear cell where a planet's cells are skewed.
    walker = ow.Walker(diagonals=not (planet and edge == "dear"))
    sim = swap(world, [corners[0]] * 25 + [corners[2]] * 25, np.linspace(2, 5, 50), walker)
    while not all_arrived(sim):
        sim.step()
        assert sim.tick < 2000
        cells, places = sim.movers.cells, world.cell_at([ow.Point(*place) for place in sim.movers.positions])
        assert visited(cells) | visited(places) <= visited(way)


def test_a_crowd_sent_to_one_cell_all_arrives_in_it():
    sim = ow.Simulation(ow.World.flat(21, 21))
    sim.movers.send(sim.movers.spawn(np.ones((21, 21), bool), 4), (10, 10))
    finish(sim, most=800)
    assert visited(sim.movers.cells) == {(10, 10)}


def test_a_swerving_mover_stays_out_of_a_wall_that_is_built_on_its_waypoint():
    sim = ow.Simulation(ow.World.flat(9, 9))
    sim.movers.send(sim.movers.spawn([(0, 4)] * 30), (8, 4))
    roster = sim._traffic.roster
    while not ((roster.legs["rail"] == roster.orders["goal"]) & (roster.bodies["node"] != roster.legs["rail"])).any():
        assert sim.tick < 900
        sim.step()
    # With plans scarce, only the check of the way ahead can stop it in time.
    sim.movers.plan_budget = 1
    sim.world.paint((8, 4), Tile.WALL)
    assert (8, 4) not in visited(finish(sim))
